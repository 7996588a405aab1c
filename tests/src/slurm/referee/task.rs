//! The referee's end of the line to a running `task` program.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};

/// A task that has started, and waits to be told to end.
pub struct Started {
    line: UnixStream,
    pub name: String,
    environment: HashMap<String, String>,
}

impl Started {
    /// The next task that has called, if `listener`, which does not block, has one.
    pub fn accept(listener: &UnixListener) -> Option<Self> {
        let (line, _) = listener.accept().ok()?;
        let mut words = (BufReader::new(&line).split(0).map_while(Result::ok))
            .take_while(|word| !word.is_empty())
            .map(|word| String::from_utf8_lossy(&word).into_owned());
        let name = words.next()?;
        let pair = |entry: String| entry.split_once('=').map(|(a, b)| (a.into(), b.into()));
        let environment = words.filter_map(pair).collect();
        Some(Self { line, name, environment })
    }

    fn variable(&self, name: &str) -> &str {
        self.environment.get(name).map_or("", String::as_str)
    }

    pub fn node(&self) -> &str {
        self.variable("SLURMD_NODENAME")
    }

    /// Empty for a command of the batch script itself.
    pub fn step(&self) -> &str {
        self.variable("SLURM_STEPID")
    }

    /// How many threads it has been told to start.
    pub fn threads(&self) -> u32 {
        self.variable("OMP_NUM_THREADS").parse().unwrap_or(1)
    }

    /// Lets it end, and returns its name unless it had been killed.
    pub fn finish(mut self) -> Option<String> {
        self.line.write_all(b".").and_then(|()| self.line.read_exact(&mut [0])).ok()?;
        Some(self.name)
    }
}
