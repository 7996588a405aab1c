//! The small file through which the schedd learns what its transforms must no longer touch.
//!
//! A running DAGMan keeps sending its plan with each new job, so only the schedd can disregard it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::tools;
use crate::output;

const SCHEDD_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    /// Whether no job is changed at all.
    pub stopped: bool,
    /// The clusters of the DAGs whose plans are disregarded.
    pub freed: BTreeSet<u32>,
}

impl State {
    fn from_knobs(knob: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let freed = knob("DAGFIT_FREED")?;
        let freed = freed.split(',').filter_map(|id| id.trim().parse().ok()).filter(|&id| id > 0);
        Some(Self { stopped: knob("DAGFIT_STOPPED")? == "true", freed: freed.collect() })
    }

    /// As the files have it. `None` if dagfit is not in HTCondor's configuration.
    pub fn configured() -> Option<Self> {
        Self::from_knobs(tools::knob)
    }

    /// Writes the file, and returns once the schedd goes by it.
    pub fn publish(&self) -> anyhow::Result<()> {
        let path = PathBuf::from(tools::knob("DAGFIT_STATE").context("DAGFIT_STATE is not set")?);
        self.write(&path).with_context(|| format!("cannot write {}", path.display()))?;
        tools::run("condor_reconfig", &["-schedd"])?;
        let began = Instant::now();
        while Self::from_knobs(|name| tools::daemons_knob("-schedd", name)).as_ref() != Some(self) {
            ensure!(
                began.elapsed() < SCHEDD_PATIENCE,
                "the schedd has not read {}",
                path.display()
            );
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(())
    }

    /// By rename, because every HTCondor command reads the file and fails on half of one.
    fn write(&self, path: &Path) -> std::io::Result<()> {
        let freed: String = self.freed.iter().map(|id| format!(", {id}")).collect();
        let text = format!(
            "# Version 1. Written by `dagfit off` and `dagfit uncap`.\n\
             DAGFIT_STOPPED = {}\nDAGFIT_FREED = 0{freed}\n",
            self.stopped
        );
        output::replace(path, &text)
    }
}
