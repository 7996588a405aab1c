//! What one `condor_dagman` reads when it starts: DAG files, configuration and a rescue file.

use std::path::{Path, PathBuf};

use super::config::Config;
use super::dag::{Dag, Parser};
use super::files::{Files, rescue_file, unreadable};
use super::submit::FaultKind;
use super::{Invocation, Rescue};
use crate::read::with_suffix;
use crate::source::Source;
use crate::{Error, Result};

pub(super) struct Loaded {
    pub dag: Dag,
    /// With the command line and `SET_JOB_ATTR` taken in. A limit is never zero.
    pub config: Config,
}

/// `opened` stands for the first of the invocation's files, if the caller has it already.
pub(super) fn load(
    invocation: &Invocation,
    opened: Option<&Source>,
    files: &mut Files,
) -> Result<Loaded> {
    let mut parser = Parser::new();
    let mut first = None;
    for (number, file) in invocation.files.iter().enumerate() {
        let owned;
        let source = match opened.filter(|_| number == 0) {
            Some(source) => source,
            None => {
                owned = files.open(&invocation.directory.join(file))?;
                &owned
            }
        };
        let directory =
            if invocation.use_dag_dir { source.folder() } else { &invocation.directory };
        let prefix = if invocation.files.len() > 1 { format!("{number}.") } else { String::new() };
        parser.read(source, directory, prefix, files)?;
        first.get_or_insert_with(|| source.path().to_owned());
    }
    let first =
        first.ok_or_else(|| Error::in_file(&invocation.directory, "no DAG file is named"))?;
    let (mut config, config_trouble) = read_config(invocation, parser.dag(), files)?;
    if let Some(path) = rescue(invocation, &first, &config, files) {
        parser.read_rescue(&files.open(&path)?, files)?;
    }
    let mut dag = parser.finish()?;
    if let Some(error) = dag.illegal_name.take().filter(|_| !config.allows_any_name) {
        return Err(error);
    }
    dag.not_understood = dag.not_understood.or(config_trouble);
    let first_limit = |limits: &[Option<u32>]| limits.iter().flatten().copied().find(|&n| n > 0);
    config.max_jobs =
        first_limit(&[invocation.max_jobs.map(|n| n.0), dag.max_jobs, config.max_jobs]);
    config.max_idle = first_limit(&[invocation.max_idle.map(|n| n.0), config.max_idle]);
    Ok(Loaded { dag, config })
}

/// The configuration, and what in it could not be followed.
fn read_config(
    invocation: &Invocation,
    dag: &Dag,
    files: &mut Files,
) -> Result<(Config, Option<Error>)> {
    let source = match (&dag.config, &invocation.config) {
        (Some((path, place)), _) => {
            let cause = |error| dag.error(*place, unreadable("configuration file", &error));
            files.open_shared(path).map_err(cause)?
        }
        (None, Some(path)) => files.open_shared(&invocation.directory.join(path))?,
        (None, None) => return Ok((Config::default(), None)),
    };
    match Config::read(&source, files) {
        Ok(config) => Ok((config, None)),
        Err(fault) if fault.kind == FaultKind::TooLarge => Err(fault.error),
        Err(fault) => Ok((Config::default(), Some(fault.error))),
    }
}

fn rescue(
    invocation: &Invocation,
    first: &Path,
    config: &Config,
    files: &mut Files,
) -> Option<PathBuf> {
    let stem = with_suffix(first, if invocation.files.len() > 1 { "_multi" } else { "" });
    match &invocation.rescue {
        Rescue::Never => None,
        Rescue::Newest if config.ignores_rescue_files => None,
        Rescue::Newest => files.newest_rescue(&stem),
        Rescue::Number(number) => Some(rescue_file(&stem, *number)),
        Rescue::File(name) => {
            // A save file without a folder lies in save_files/, beside the DAG.
            let saved = first.with_file_name("save_files").join(name);
            let is_saved = name.parent() == Some(Path::new("")) && files.exists(&saved);
            Some(if is_saved { saved } else { invocation.directory.join(name) })
        }
    }
}
