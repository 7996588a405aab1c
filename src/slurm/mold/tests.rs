use super::*;
use crate::Policy;
use crate::policy::{Directives, Requester};
use crate::select::search::TimeBalancer;
use crate::source::Source;
use crate::units::{Bytes, Cores};

const SITE: &str = "made_at = 0
    class = [
      { name = 'old', feature = 'slow', nodes = 4, idle_nodes = 4, speed = 1, partitions = ['main'] },
      { name = 'new', feature = 'fast', nodes = 2, idle_nodes = 0, speed = 3, partitions = ['main', 'vip'] }]
    partition = [{ name = 'main', default = true }, { name = 'vip' }]";

/// A row of `farm` takes a second and 80 bytes, and nothing is exchanged.
const MODEL: &str = "[[model]]
    name = 'farm'
    dimensions = 1
    iterations = 1
    seconds_per_cell = 1
    bytes_per_cell = 80
    exchange = 'none'";

/// Runs `act` on a job with this `#DAGFIT` line, under a policy that starts with `keys`.
fn with<T>(
    keys: &str,
    line: &str,
    job: Job<'_>,
    act: impl Fn(&Setting<'_>, Result<Mold, NoMold>) -> T,
) -> T {
    let policy = Policy::parse(&Source::from_text("p", format!("{keys}\n{MODEL}"))).unwrap();
    let mut wishes = Directives::default();
    wishes.read_line(&format!("#DAGFIT {line}")).unwrap();
    let terms = policy.terms(&Requester::default(), &wishes);
    let site = Site::from_toml(SITE).with(policy.site_additions());
    let (broker, job) = (&policy.keys().broker, Job { cores: Cores(1), ..job });
    let setting = Setting { site: &site, broker, terms: &terms, job: &job, now: UnixTime(0) };
    let strips = strips_for(&wishes.model.unwrap(), &policy.keys().models);
    act(&setting, strips.and_then(|strips| propose(&setting, &TimeBalancer(strips), &strips)))
}

fn molded(keys: &str, line: &str, job: Job<'_>) -> String {
    with(keys, line, job, |setting, mold| match mold.and_then(|mold| mold.accept(setting)) {
        Ok(molded) => format!("{} {} {}", molded.nodes, molded.constraint.unwrap(), molded.mapping),
        Err(why) => why.to_string(),
    })
}

#[test]
fn work_without_exchanges_takes_every_class_in_proportion() {
    let found = molded("", "model=farm size=1000", Job::default());
    assert_eq!(found, "6 [slow*4&fast*2] slow:4:400,fast:2:600");
}

#[test]
fn a_small_jacobi_stays_on_one_fast_node() {
    assert_eq!(molded("", "model=jacobi size=100", Job::default()), "1 fast fast:1:100");
}

#[test]
fn the_jobs_own_memory_request_limits_each_node() {
    let job = Job { memory: Some(Bytes(20_000)), ..Job::default() };
    let found = molded("", "model=farm size=1000", job.clone());
    assert_eq!(found, "6 [slow*4&fast*2] slow:4:600,fast:2:400");
    assert_eq!(molded("", "model=farm size=1201", job), "no group of nodes holds the problem");
}

#[test]
fn the_policys_bound_holds() {
    assert_eq!(
        molded("max_slots = 2", "model=farm size=1000", Job::default()),
        "2 fast fast:2:1000"
    );
}

#[test]
fn mistakes_in_the_model_line_are_named() {
    let why = |line| molded("", line, Job::default());
    assert_eq!(
        why("model=jakobi"),
        "#DAGFIT model: \"jakobi\" is not farm, jacobi, life or workflow"
    );
    assert_eq!(why("model=life size=2.5"), "#DAGFIT model: needs size=N, a whole number");
    assert!(why("model=life size=2 rows=3").contains("\"rows\" is not size"));
}

#[test]
fn a_forged_mold_is_refused() {
    let forgeries: [fn(&mut Mold); 6] = [
        |mold| mold.partition = "vip".into(),
        |mold| mold.parts[0].nodes = Nodes(5),
        |mold| mold.parts[0].nodes = Nodes(0),
        |mold| mold.parts[0].class = "x|y".into(),
        |mold| mold.parts.push(mold.parts[0].clone()),
        |mold| mold.parts.clear(),
    ];
    with("", "model=farm size=1000", Job::default(), |setting, mold| {
        for forge in forgeries {
            let mut mold = mold.clone().unwrap();
            forge(&mut mold);
            assert_eq!(mold.accept(setting), Err(NoMold::Invalid), "{mold:?}");
        }
        let later = Setting { now: UnixTime(9999), ..*setting };
        assert_eq!(mold.unwrap().accept(&later), Err(NoMold::Stale));
    });
}
