//! The model alone against the verified search, on real executions and ideal hosts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dagfit::formats::Input;
use dagfit::policy::Predictor;
use dagfit::read::Submission;
use dagfit::{Error, Planner, Policy, Result};

use crate::parallel::Workers;
use crate::plot::{Chart, Scale};
use crate::report::{Report, Table, Value, mean};

const PREDICTORS: [(Predictor, &str); 2] =
    [(Predictor::Verified, "verified"), (Predictor::Model, "model alone")];

/// A plan against asking for the width: as a ratio of host-seconds, and as added time.
#[derive(Clone, Copy, Debug)]
struct Outcome {
    cost: f64,
    slowdown: f64,
}

/// Plans every `.json` file under `folder` with the default policy. Rows are by subfolder.
pub fn corpus(folder: &Path, model_file: Option<&Path>, workers: Workers) -> Result<Report> {
    let planner = |(predictor, _)| {
        let mut policy = Policy::default();
        policy.keys_mut().predictor = predictor;
        policy.keys_mut().model_file = model_file.map(Path::to_owned);
        Ok(Planner::new(policy)?.ideal(true))
    };
    let planners = PREDICTORS.into_iter().map(planner).collect::<Result<Vec<_>>>()?;
    let files = json_files(folder)?;
    let planned = workers.map(&files, |path| {
        let submission = dagfit::formats::submission(path)?;
        planners.iter().map(|planner| outcome(planner, &submission)).collect::<Result<Vec<_>>>()
    });
    let all = planned.into_iter().collect::<Result<Vec<_>>>()?;

    let mut groups: BTreeMap<String, Vec<Vec<Outcome>>> = BTreeMap::new();
    for (path, outcomes) in files.iter().zip(&all) {
        let name = path.parent().and_then(Path::file_name).unwrap_or_default();
        groups.entry(name.display().to_string()).or_default().push(outcomes.clone());
    }
    let title = "Real workflows at a 2% threshold, against asking for the width";
    #[rustfmt::skip]
    let mut table = Table::new(title, [
        "Workflows", "Count", "Predictor", "Cost", "Mean slowdown", "Over 2%", "Over 5%", "Worst",
    ]);
    for (name, group) in groups.iter().map(|(name, group)| (&**name, group)).chain([("all", &all)])
    {
        for (column, (_, predictor)) in PREDICTORS.into_iter().enumerate() {
            let outcomes: Vec<_> = group.iter().map(|both| both[column]).collect();
            let labels = [Value::text(name), Value::count(group.len()), Value::text(predictor)];
            table.row(labels.into_iter().chain(summary(&outcomes)));
        }
    }
    Ok(Report { tables: vec![table], plots: vec![("corpus".into(), plot(&all))] })
}

fn json_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        let unreadable = |why| Error::in_file(&folder, why);
        for entry in folder.read_dir().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if entry.file_type().map_err(unreadable)?.is_dir() {
                folders.push(entry.path());
            } else if entry.path().extension().is_some_and(|extension| extension == "json") {
                files.push(entry.path());
            }
        }
    }
    files.sort();
    if files.is_empty() { Err(Error::in_file(folder, "holds no .json file")) } else { Ok(files) }
}

/// Under either predictor, a decision's time is that of simulating the size that it names.
fn outcome(planner: &Planner, submission: &Submission) -> Result<Outcome> {
    let decision = planner.plan_input(&Input::Plain(submission.clone()))?.decision;
    let slots = decision.slots.zip(decision.baseline_slots);
    let times = decision.predicted_seconds.zip(decision.baseline_seconds);
    let Some(((slots, width), (time, baseline))) = slots.zip(times.filter(|t| t.1.0 > 0.0)) else {
        return Err(Error::in_file(&submission.path, "has no runtimes to replay"));
    };
    let ratio = time.0 / baseline.0;
    Ok(Outcome { cost: ratio * f64::from(slots.0) / f64::from(width.0), slowdown: ratio - 1.0 })
}

/// The cost is a geometric mean.
fn summary(outcomes: &[Outcome]) -> [Value; 5] {
    let slowdowns = || outcomes.iter().map(|outcome| outcome.slowdown);
    let over = |bound: f64| Value::count(slowdowns().filter(|&s| s > bound + 1e-9).count());
    [
        Value::Number(mean(outcomes.iter().map(|outcome| outcome.cost.ln())).exp(), 3),
        Value::Share(mean(slowdowns())),
        over(0.02),
        over(0.05),
        Value::Share(slowdowns().fold(f64::NEG_INFINITY, f64::max)),
    ]
}

fn plot(all: &[Vec<Outcome>]) -> String {
    let series = [0, 1].map(|column| {
        let points = all.iter().map(|both| (both[column].cost, 1.0 + both[column].slowdown));
        (PREDICTORS[column].1.to_owned(), points.collect())
    });
    let title = "Real workflows, against asking for the width";
    Chart { title, x: Scale::Log("cost ratio"), y: Scale::Linear("time ratio") }.points(&series)
}
