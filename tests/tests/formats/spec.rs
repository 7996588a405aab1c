//! `dagfit spec`, judged by HTCondor's and Slurm's own parsers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dagfit_tests::artefacts::{dagfit, json, stdout_of};
use dagfit_tests::htcondor::Version;
use dagfit_tests::slurm::Cluster;

const AWKWARD_NAME: &str = "a \"b\" \\ $(c) <d> #e";

/// The test cluster's classes.
const SITE: &str = "
    class = [
      { name = 'slow', feature = 'slow', mips = 200, nodes = 8, cores = 2 },
      { name = 'mid', feature = 'mid', mips = 300, nodes = 8, cores = 2 },
      { name = 'fast', feature = 'fast', mips = 400, nodes = 8, cores = 2 }]";

fn write(folder: &Path, name: &str, text: &str) -> PathBuf {
    fs::write(folder.join(name), text).unwrap();
    folder.join(name)
}

/// Six equal tasks of two cores and 300 MiB, which need six hosts.
fn six_tasks(folder: &Path, name: &str) -> PathBuf {
    let tasks: String = (0..6).map(|task| format!("TASK t{task} -c 2 -m 300 fit\n")).collect();
    write(folder, name, &tasks)
}

fn spec(file: &Path, language: &str, flags: &[&str]) -> String {
    let site = write(file.parent().unwrap(), "site.toml", SITE);
    stdout_of(
        dagfit().arg("spec").arg(file).args(["--to", language, "--site"]).arg(site).args(flags),
    )
}

fn condor(program: &str) -> Command {
    let mut command = Command::new(Version::Sid.prefix().join("bin").join(program));
    command.env("CONDOR_CONFIG", "/dev/null");
    command
}

/// What HTCondor makes of `expression` in the ad.
fn evaluate(folder: &Path, ad: &str, expression: &str) -> String {
    let ad = write(folder, "request.ad", ad);
    let printed =
        stdout_of(condor("condor_status").arg("-ads:new").arg(ad).args(["-af", expression]));
    printed.trim_end_matches('\n').to_owned()
}

#[test]
fn htcondor_parses_the_gangmatch_ad_with_its_names_intact() {
    let folder = tempfile::tempdir().unwrap();
    let name = format!("{AWKWARD_NAME}\n]");
    let file = six_tasks(folder.path(), &name);
    let ad = spec(&file, "gangmatch", &["--require", "Arch=X86_64"]);
    let planned = json(&[&"plan", &file])["slots"].to_string();
    assert_eq!(evaluate(folder.path(), &ad, "size(Ports)"), planned);
    assert_eq!(evaluate(folder.path(), &ad, "Cmd"), name);

    for (mips, fits) in [(300, "true"), (200, "false")] {
        let machine = format!(
            r#"[ cpu = [Type = "Machine"; LoadAvg = 0; Mips = {mips}; Cpus = 2; Memory = 300;
                        Arch = "X86_64"];"#
        );
        let bound = ad.replacen('[', &machine, 1);
        assert_eq!(evaluate(folder.path(), &bound, "Ports[5].Constraint"), fits);
    }
}

#[test]
fn condor_submit_takes_the_lines_with_the_users_requirements() {
    let folder = tempfile::tempdir().unwrap();
    let job = "executable = /bin/true\nrequest_cpus = 2\nrequest_memory = 1GB\n\
               requirements = Site == \"a) b\" || HasData\nqueue 6\n";
    let lines = spec(&write(folder.path(), "job.sub", job), "submit", &["--require", "Disk>=9"]);
    assert!(lines.contains("max_materialize = 6\n"), "{lines}");

    let sized =
        write(folder.path(), "sized.sub", &format!("executable = /bin/true\n{lines}queue 9"));
    let ad = stdout_of(condor("condor_submit").args(["-dry-run", "-"]).arg(sized));
    for attribute in [
        "RequestCpus=2\n",
        "RequestMemory=1024\n",
        "Rank=TARGET.Mips\n",
        r#"(Site == "a) b" || HasData) && (TARGET.Disk >= 9) && (TARGET.Mips >= 300)"#,
    ] {
        assert!(ad.contains(attribute), "{attribute} is not in {ad}");
    }
}

#[test]
fn sbatch_takes_every_alternative_and_a_name_stays_text() {
    let cluster = Cluster::builder().without_plugins().start();
    let (user, folder) = (cluster.user(), tempfile::tempdir().unwrap());
    let write_job = |header: &str| user.write("job.sh", format!("#!/bin/sh\n{header}true\n"));

    let file = six_tasks(folder.path(), "w.dag");
    let answer: serde_json::Value = spec(&file, "sbatch", &["--json"]).parse().unwrap();
    let alternatives = answer["alternatives"].as_u64().unwrap();
    assert!(alternatives > 0);
    for number in 0..=alternatives {
        write_job(&spec(&file, "sbatch", &["--alternative", &number.to_string()]));
        stdout_of(user.command("sbatch").args(["--test-only", "job.sh"]));
    }
    write_job(&spec(&file, "sbatch", &["--require", "Class=mid"]));
    let job = user.sbatch(&["--hold", "job.sh"]);
    assert_eq!((job.tasks(), job.field("CPUs/Task")), (6, "2".into()));

    let script = format!(
        "#!/bin/sh\n#SBATCH -N 8 --ntasks-per-node=2 -t 10 -C 'mid|fast' -J '{}'\n\
         srun pegasus-mpi-cluster w.dag\n",
        AWKWARD_NAME.replace('\\', "\\\\")
    );
    write_job(&spec(&write(folder.path(), "farm.sh", &script), "sbatch", &[]));
    let job = user.sbatch(&["--hold", "job.sh"]);
    assert!(job.show().contains(&format!("JobName={AWKWARD_NAME}\n")), "{}", job.show());
    assert_eq!(job.field("Features"), "mid|fast");
}

#[test]
fn a_script_with_a_literal_rank_count_keeps_its_size() {
    let folder = tempfile::tempdir().unwrap();
    six_tasks(folder.path(), "w.dag");
    let script = "#!/bin/sh\n#SBATCH -n 16 -c 2\nmpirun -n 16 pegasus-mpi-cluster w.dag\n";
    let lines = spec(&write(folder.path(), "job.sh", script), "sbatch", &[]);
    assert!(lines.starts_with("#SBATCH --ntasks=16\n"), "{lines}");
}

#[test]
fn a_workflow_that_cannot_be_counted_has_no_specification() {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "w.mf", "a:\n\tMAKEFLOW inner.mf\n");
    let output = dagfit().arg("spec").arg(file).args(["--to", "vgdl"]).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert!(String::from_utf8_lossy(&output.stderr).contains("runs a workflow of its own"));
}
