use std::fs;
use std::path::Path;
use std::process::Command;

use dagfit_tests::artefacts::{dagfit, json, repository, stdout_of};
use dagfit_tests::slurm::Cluster;

use crate::failure;

const TINY: [&str; 5] = ["train", "--sizes", "12", "--instances", "1"];
const MODEL: &str = "dagfit-model.jsonl";

fn train(folder: &Path) -> Command {
    let mut command = dagfit();
    command.current_dir(folder).args(TINY);
    command
}

#[test]
fn training_resumes_and_never_mixes_parts() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, part) = (folder.path(), "dagfit-model.parts/part-12-0.3-0.01.json");
    assert!(stdout_of(train(folder).args(["--shard", "1/3"])).starts_with("made 14 parts"));
    assert!(failure(train(folder).arg("--merge")).1.contains("28 of the 42 parts"));
    assert!(stdout_of(&mut train(folder)).starts_with("made 28 parts"));
    let model = fs::read_to_string(folder.join(MODEL)).unwrap();

    let (code, message) = failure(train(folder).args(["--seed", "5"]));
    assert!(code == 1 && message.contains(part) && message.contains("--seed 2007"), "{message}");
    fs::write(folder.join(part), "{\"version\": 1,").unwrap();
    assert!(failure(&mut train(folder)).1.contains(&format!("{part}: damaged")));
    assert!(fs::read_to_string(folder.join(MODEL)).unwrap() == model);
}

#[test]
fn a_sites_own_model_is_used_and_a_damaged_one_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let (model, policy) = (folder.path().join(MODEL), folder.path().join("dagfit.toml"));
    stdout_of(&mut train(folder.path()));
    let workflow = folder.path().join("w.json");
    stdout_of(dagfit().args(["generate", "montage", "-o"]).arg(&workflow));
    let slots = |keys: &str| {
        fs::write(&policy, format!("predictor = \"model\"\n{keys}")).unwrap();
        json(&[&"plan", &workflow, &"--ideal", &"--policy", &policy])["slots"].as_u64().unwrap()
    };
    assert_ne!(slots(""), slots(&format!("model_file = {model:?}")));

    fs::write(&model, fs::read_to_string(&model).unwrap().replacen("0.005", "0.006", 1)).unwrap();
    let example = repository().join("tests/cases/dissertation-example/example.json");
    let (code, message) = failure(dagfit().arg("plan").arg(example).arg("--policy").arg(&policy));
    assert!(code == 1 && message.contains(&format!("{MODEL}: the model is damaged")), "{message}");
}

#[test]
fn a_slurm_array_of_shards_makes_the_same_model_as_one_run() {
    let cluster = Cluster::builder().without_plugins().nodes_per_class(1).start();
    let user = cluster.user();
    let train = format!("{} {}", user.dagfit().get_program().display(), TINY.join(" "));
    let shard = format!("{train} --shard $SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT");
    let array = user.sbatch(&["--array=1-3", "--wrap", &shard]);
    let after = format!("--dependency=afterok:{}", array.id);
    user.sbatch(&[&after, "--kill-on-invalid-dep=yes", "--wrap", &format!("{train} --merge")])
        .complete();

    let folder = tempfile::tempdir().unwrap();
    stdout_of(&mut self::train(folder.path()));
    assert!(user.read(MODEL) == fs::read_to_string(folder.path().join(MODEL)).unwrap());
}
