//! A submit file that is given to `condor_submit` by itself.

use std::path::Path;

use super::DagJob;
use super::assembly::Assembly;
use super::files::Files;
use super::submit::{Context, Description, FaultKind, Key, Submitter};
use crate::cause::Cause;
use crate::policy::Directives;
use crate::read::{Format, Submission};
use crate::source::Source;
use crate::units::Slots;
use crate::{Error, Result};

/// The jobs are named after the file: `sweep[0]`, `sweep[1]`, ... for `sweep.sub`.
pub(super) fn read(source: &Source, directory: &Path, files: &mut Files) -> Result<DagJob> {
    let mut directives = Directives::default();
    for (number, line) in source.lines() {
        directives.read_line(line).map_err(|cause| source.error(number, cause))?;
    }
    let path = source.path();
    let mut submitter = Submitter::new(files);
    let description = Description::of_file(source, &mut submitter.macros)?;
    submitter
        .macros
        .set(Key::SUBMIT_FILE, &path.strip_prefix(directory).unwrap_or(path).to_string_lossy());
    let mut assembly = Assembly::new(files);
    let Assembly { files, builder, .. } = &mut assembly;
    let mut context = Context { directory, priority: 0, appended: &[], files, builder };
    match submitter.submit(&description, &mut context) {
        Ok(()) => {}
        Err(fault) if fault.kind == FaultKind::Invalid => return Err(fault.error),
        Err(fault) => assembly.tolerate(&fault)?,
    }
    let cluster = &submitter.cluster;
    assembly.note_traits(cluster);
    if let Some(cause) = &cluster.traits.bad_hint {
        assembly.warn(Error::in_file(path, cause));
    }
    if cluster.traits.runs_dagman {
        let reason =
            Error::in_file(path, "this file only starts DAGMan; give the DAG file instead");
        assembly.cannot_count(Cause::UnknownCount, &reason);
    }
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    assembly.jobs(&name, cluster, None).map_err(|error| Error::in_file(path, error))?;
    let user_limit = cluster.max_materialize.map(Slots);
    let job = assembly.finish(path, Format::Submit, &submitter.requirements)?;
    Ok(DagJob { submission: Submission { user_limit, directives, ..job.submission }, ..job })
}
