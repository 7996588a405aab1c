//! The saving on real executions. `DAGFIT_CORPUS` names a folder that holds `wfformat/`.

use std::fs;
use std::path::PathBuf;

use crate::reference::replay_plan;

#[test]
#[ignore = "needs DAGFIT_CORPUS"]
fn real_workflows_cost_at_most_half_of_their_width() {
    let corpus = PathBuf::from(std::env::var_os("DAGFIT_CORPUS").expect("DAGFIT_CORPUS is set"));
    let entries = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let applications =
        entries(corpus.join("wfformat")).filter(|path| !path.ends_with("helloworld"));
    let (mut logs, mut worst) = (Vec::new(), 0.0f64);
    for path in applications.flat_map(entries) {
        let (slowdown, cost) = replay_plan(&path);
        assert!(slowdown <= 0.02 + 1e-9, "{} is slowed by {slowdown}", path.display());
        worst = worst.max(slowdown);
        logs.push(cost.ln());
    }
    let cost = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
    println!("{} workflows: cost {cost:.4}, worst slowdown {:.3}%", logs.len(), worst * 100.0);
    assert!(cost <= 0.5);
}
