use dagfit_tests::artefacts::{dagfit, json, stdout_of};
use dagfit_tests::htcondor::{Pool, on_each_version};

#[test]
fn both_formats_measure_back_as_asked() {
    let folder = tempfile::tempdir().unwrap();
    let asked = "generate random --tasks 400 --parallelism 0.5 --density 0.25 --regularity -0.5 \
                 --ccr 0.3 --mean-runtime 2m";
    for (format, output, file, ccr) in
        [("wfformat", "w.json", "w.json", 0.3), ("dagman", "w", "w/random.dag", 0.0)]
    {
        let output = folder.path().join(output);
        stdout_of(dagfit().args(asked.split(' ')).args(["--to", format, "-o"]).arg(output));
        let measured = json(&[&"inspect", &folder.path().join(file)]);
        for (key, value) in [
            ("tasks", 400.0),
            ("parallelism", 0.5),
            ("density", 0.25),
            ("regularity", -0.5),
            ("ccr", ccr),
            ("mean_seconds", 120.0),
        ] {
            let found = measured[key].as_f64().unwrap();
            assert!((found - value).abs() < 0.02, "{format}: {key} is {found}");
        }
    }
}

#[test]
fn a_generated_dag_runs_to_its_end_under_dagman() {
    on_each_version(|version| {
        let pool = Pool::builder(version).without_dagfit().start();
        let user = pool.user();
        let generate = "generate random --tasks 6 --to dagman --time-scale 0.001 -o .";
        stdout_of(user.dagfit().args(generate.split(' ')));
        let dag = user.submit_dag(&["random.dag"]);
        dag.complete();
        assert_eq!(user.read("random.dag.nodes.log").matches("(return value 0)").count(), 6);
    });
}
