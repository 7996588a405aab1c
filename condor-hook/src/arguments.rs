//! Reading `condor_dagman`'s command line.

use std::ffi::OsString;
use std::path::PathBuf;

use dagfit::htcondor::dagman::{Invocation, Rescue};
use dagfit::units::Slots;

/// The options that take a value which does not concern us, and might itself look like an option.
const SKIPPED: [&str; 7] =
    ["batch-name", "batch-id", "dagman", "lockfile", "outfile_dir", "insert_env", "priority"];

/// `arguments` excludes the program's name. DAGMan ignores the case of its options.
pub fn invocation(directory: PathBuf, arguments: impl IntoIterator<Item = OsString>) -> Invocation {
    let mut invocation = Invocation { directory, ..Invocation::default() };
    let (mut arguments, mut named_rescue) = (arguments.into_iter(), None);
    while let Some(argument) = arguments.next() {
        let argument = argument.to_string_lossy().to_lowercase();
        let Some(option) = argument.strip_prefix('-') else { continue };
        let mut path = || arguments.next().map(PathBuf::from);
        let number = |value: Option<PathBuf>| value?.to_str()?.parse::<u32>().ok();
        match option {
            "dag" => invocation.files.extend(path()),
            "maxjobs" => invocation.max_jobs = number(path()).map(Slots),
            "maxidle" => invocation.max_idle = number(path()).map(Slots),
            "config" => invocation.config = path(),
            "usedagdir" => invocation.use_dag_dir = true,
            "autorescue" if number(path()) == Some(0) => invocation.rescue = Rescue::Never,
            "dorescuefrom" => {
                named_rescue =
                    number(path()).filter(|&n| n > 0).map(Rescue::Number).or(named_rescue);
            }
            "load_save" | "rescuefile" => named_rescue = path().map(Rescue::File),
            _ if SKIPPED.contains(&option) => _ = path(),
            _ => {}
        }
    }
    Invocation { rescue: named_rescue.unwrap_or(invocation.rescue), ..invocation }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Invocation {
        invocation("/work".into(), line.split(' ').map(OsString::from))
    }

    #[test]
    fn what_condor_submit_dag_passes_is_understood() {
        let invocation = read(
            "-p 0 -f -l . -Lockfile a.dag.lock -AutoRescue 1 -DoRescueFrom 0 -Dag a.dag -DAG b.dag \
             -MaxJobs 6 -UseDagDir -Batch-Name -MaxIdle -Dagman /usr/bin/condor_dagman",
        );
        let expected = Invocation {
            directory: "/work".into(),
            files: vec!["a.dag".into(), "b.dag".into()],
            max_jobs: Some(Slots(6)),
            use_dag_dir: true,
            ..Invocation::default()
        };
        assert_eq!(invocation, expected);
    }

    #[test]
    fn a_named_rescue_file_outranks_automatic_rescue() {
        assert_eq!(read("-AutoRescue 0").rescue, Rescue::Never);
        assert_eq!(read("-DoRescueFrom 2 -AutoRescue 0").rescue, Rescue::Number(2));
    }
}
