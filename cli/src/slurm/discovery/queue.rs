//! How long a job waits in a partition, judged from the queue.

use dagfit::units::{Seconds, UnixTime};

pub const ARGUMENTS: [&str; 4] =
    ["--all", "--noheader", "--states=PENDING,RUNNING", "--format=%T|%P|%V|%L|%r"];

/// The longer of two medians: the time that running jobs have left, which is when nodes come free,
/// and the age of the jobs that wait for nodes. `None` if there are no such jobs.
pub fn wait_in(queue: &str, partition: &str, now: UnixTime) -> Option<Seconds> {
    let (mut left, mut ages) = (Vec::new(), Vec::new());
    for row in queue.lines() {
        let [state, partitions, submitted, time_left, reason] =
            row.splitn(5, '|').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        match (state, reason) {
            _ if !partitions.split(',').any(|name| name == partition) => {}
            ("RUNNING", _) => left.extend(Seconds::from_clock(time_left)),
            (_, "Resources" | "Priority") => {
                ages.extend(submitted.parse().map(|at| now.since(UnixTime(at))))
            }
            _ => {}
        }
    }
    let longer = [left, ages].into_iter().filter_map(median).reduce(f64::max);
    longer.map(|seconds| Seconds(seconds.max(0.0)))
}

fn median(mut times: Vec<Seconds>) -> Option<f64> {
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    times.get(times.len() / 2).map(|time| time.0)
}
