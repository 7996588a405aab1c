//! A forked child with limits on time and memory, in which a plugin reads the user's files.
//!
//! Whatever the child does, the host process carries on: it only ever sees bytes or a [`Failure`].
//! The host must have one thread, as DAGMan and `sbatch` have when they call us.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use crate::Policy;
use crate::units::{Bytes, Seconds};

/// The largest answer. A profile or an order table is far smaller.
const MAX_ANSWER_BYTES: usize = 16 << 20;

/// How long a killed child gets to vanish. One that is stuck on a dead file server never does.
const REAP_WITHIN: Duration = Duration::from_secs(1);

const ANSWERED: u8 = b'A';
const PANICKED: u8 = b'P';

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Seconds,
    /// Beyond what the host process already has mapped.
    pub memory: Bytes,
}

impl Limits {
    pub fn of(policy: &Policy) -> Self {
        Self { time: policy.keys().plan_timeout, memory: policy.keys().plan_memory }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("planning could not start: {0}")]
    System(#[from] io::Error),
    #[error("planning took longer than {0}")]
    TimedOut(Seconds),
    #[error("planning panicked: {0}")]
    Panicked(String),
    #[error("planning crashed or ran out of memory")]
    Died,
}

/// Runs `work` in a child process, and returns what it returns.
pub fn run(limits: Limits, work: impl FnOnce() -> Vec<u8>) -> Result<Vec<u8>, Failure> {
    let (reader, writer) = io::pipe()?;
    // SAFETY: the caller has one thread, so the child inherits no lock that is held.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error().into()),
        0 => {
            _ = panic::catch_unwind(AssertUnwindSafe(|| answer(limits, work, writer)));
            // SAFETY: `_exit` ends the child without running the host's exit handlers.
            unsafe { libc::_exit(0) }
        }
        child => {
            drop(writer);
            let received = receive(reader, limits.time);
            reap(child, received.is_err());
            unwrap_message(received?)
        }
    }
}

/// The child's side. The message is a payload, its length and a tag, so that a cut one is known
/// without the exit status, which a host that ignores SIGCHLD never gets.
fn answer(limits: Limits, work: impl FnOnce() -> Vec<u8>, mut pipe: PipeWriter) -> io::Result<()> {
    confine(limits)?;
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        #[cfg(debug_assertions)]
        inject_fault();
        work()
    }));
    let (mut message, tag) = match outcome {
        Ok(answer) => (answer, ANSWERED),
        Err(panic) => (panic_text(&*panic).into(), PANICKED),
    };
    message.extend((message.len() as u64).to_le_bytes());
    message.push(tag);
    pipe.write_all(&message)
}

/// The message that a caught panic carries.
pub(crate) fn panic_text(panic: &(dyn std::any::Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

fn unwrap_message(mut message: Vec<u8>) -> Result<Vec<u8>, Failure> {
    let tag = message.pop();
    let (payload, length) = message.split_last_chunk().ok_or(Failure::Died)?;
    match tag.filter(|_| u64::from_le_bytes(*length) == payload.len() as u64) {
        Some(ANSWERED) => Ok(payload.to_vec()),
        Some(PANICKED) => Err(Failure::Panicked(String::from_utf8_lossy(payload).into_owned())),
        _ => Err(Failure::Died),
    }
}

fn confine(limits: Limits) -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let memory = mapped_bytes().saturating_add(limits.memory.0);
    // SAFETY: these calls take plain values, or a pointer to a local that outlives them.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        // The child must not eat a script on standard input, or print to the user.
        for standard in 0..=2 {
            libc::dup2(null.as_raw_fd(), standard);
        }
        // The host's crash handlers would report our crash as the host's.
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGFPE] {
            libc::signal(signal, libc::SIG_DFL);
        }
        // Raising a limit fails, which leaves the stricter one in force.
        for (resource, most) in [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_AS, memory)] {
            libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most });
        }
    }
    Ok(())
}

fn mapped_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")?.strip_suffix("kB"));
    size.and_then(|kibibytes| kibibytes.trim().parse::<u64>().ok()).unwrap_or(0) << 10
}

/// Reads until the child closes the pipe. The deadline is kept here because the hosts block
/// nearly every signal, so an alarm in the child would not fire.
fn receive(mut pipe: PipeReader, time: Seconds) -> Result<Vec<u8>, Failure> {
    let began = Instant::now();
    let (mut message, mut chunk) = (Vec::new(), [0; 1 << 14]);
    while message.len() <= MAX_ANSWER_BYTES {
        let left = time.0 - began.elapsed().as_secs_f64();
        if left <= 0.0 {
            return Err(Failure::TimedOut(time));
        }
        let mut watched = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: `watched` is one valid pollfd.
        if unsafe { libc::poll(&mut watched, 1, (left * 1e3).ceil() as i32) } > 0 {
            match pipe.read(&mut chunk) {
                Ok(0) => return Ok(message),
                Ok(count) => message.extend_from_slice(&chunk[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
    Err(Failure::Died)
}

fn reap(child: libc::pid_t, still_running: bool) {
    if still_running {
        // SAFETY: the child holds the pipe open, so the process id is still its own.
        unsafe { libc::kill(child, libc::SIGKILL) };
    }
    let began = Instant::now();
    // SAFETY: a null status pointer is allowed.
    while unsafe { libc::waitpid(child, std::ptr::null_mut(), libc::WNOHANG) } == 0
        && began.elapsed() < REAP_WITHIN
    {
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// Lets the live tests break the planner on purpose. Release builds do not hold this.
#[cfg(debug_assertions)]
fn inject_fault() {
    match std::env::var("DAGFIT_FAULT").as_deref() {
        Ok("panic") => panic!("injected fault"),
        Ok("crash") => std::process::abort(),
        Ok("loop") => loop {
            std::thread::sleep(Duration::from_millis(1));
        },
        Ok("memory") => loop {
            std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(64 << 20)));
        },
        _ => {}
    }
}
