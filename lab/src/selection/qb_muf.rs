//! Lozano and Rivera's comparison of QB-MUF with least laxity and FIFO (section 4).
//!
//! The paper gives the number of jobs, their arrival rate and the chances of failure. The rest is
//! assumed, so that the queue is far overloaded and drains well after 16,000 s, as theirs does.

use dagfit::policy::selection::Urgency;
use dagfit::select::urgency::Factors;
use dagfit::units::{Fraction, Seconds};
use rand::{Rng, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_pcg::Pcg64;

use crate::report::mean;

pub const JOBS: usize = 1000;
const ARRIVALS_PER_SECOND: f64 = 0.35;

/// Assumed: the machines' speeds, the jobs' sizes, and the most slack that a deadline leaves.
const SPEEDS: [f64; 4] = [0.5, 1.0, 1.0, 1.5];
const MEAN_SIZE: f64 = 100.0;
const SIZE_DEVIATION: f64 = 25.0;
const MOST_SLACK: f64 = 25_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discipline {
    Fifo,
    LeastLaxity,
    QbMuf,
}

#[derive(Clone, Copy, Debug)]
pub struct Job {
    arrival: f64,
    /// Seconds at speed 1.
    size: f64,
    deadline: f64,
    criticity: u8,
    wanted_speed: f64,
    /// What the scheduler is told.
    failure: f64,
    /// What happens, at the end of the run, whatever the discipline.
    fails: bool,
}

/// A job that ran and did not fail.
#[derive(Clone, Copy, Debug)]
pub struct Success {
    pub wait: f64,
    pub end: f64,
    pub in_time: bool,
}

/// The paper's workload. A job can fail in two independent ways.
pub fn workload(seed: u64) -> Vec<Job> {
    let (mut random, mut arrival) = (Pcg64::seed_from_u64(seed), 0.0);
    let job = |_| {
        arrival += random.sample::<f64, _>(Exp1) / ARRIVALS_PER_SECOND;
        let size = (MEAN_SIZE + SIZE_DEVIATION * random.sample::<f64, _>(StandardNormal)).max(1.0);
        let failure =
            1.0 - (1.0 - random.random_range(0.40..0.55)) * (1.0 - random.random_range(0.20..0.40));
        Job {
            arrival,
            size,
            deadline: arrival + size + random.random_range(0.0..MOST_SLACK),
            criticity: random.random_range(0..=100),
            wanted_speed: random.random_range(0.5..1.5),
            failure,
            fails: random.random_bool(failure),
        }
    };
    (0..JOBS).map(job).collect()
}

impl Discipline {
    pub const ALL: [Self; 3] = [Self::Fifo, Self::LeastLaxity, Self::QbMuf];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fifo => "FIFO",
            Self::LeastLaxity => "least laxity",
            Self::QbMuf => "QB-MUF",
        }
    }

    /// Whenever a machine is free, it takes the waiting job that ranks highest at that moment.
    /// `jobs` are in order of arrival.
    pub fn run(self, jobs: &[Job]) -> Vec<Success> {
        let (mut to_come, mut waiting) = (jobs.iter().peekable(), Vec::<&Job>::new());
        let (mut free_at, mut successes, mut now) = ([0.0_f64; SPEEDS.len()], Vec::new(), 0.0_f64);
        for _ in jobs {
            let machine = (0..SPEEDS.len())
                .fold(0, |first, at| if free_at[at] < free_at[first] { at } else { first });
            let next_arrival =
                to_come.peek().filter(|_| waiting.is_empty()).map_or(0.0, |job| job.arrival);
            now = now.max(free_at[machine]).max(next_arrival);
            waiting.extend(std::iter::from_fn(|| to_come.next_if(|job| job.arrival <= now)));

            let ranks = waiting.iter().map(|job| self.rank(job, now, SPEEDS[machine])).zip(0..);
            let (_, first) = ranks.max_by(|a, b| a.0.total_cmp(&b.0)).expect("a job has arrived");
            let job = waiting.remove(first);
            let end = now + job.size / SPEEDS[machine];
            free_at[machine] = end;
            successes.extend((!job.fails).then_some(Success {
                wait: now - job.arrival,
                end,
                in_time: end <= job.deadline,
            }));
        }
        successes
    }

    fn rank(self, job: &Job, now: f64, speed: f64) -> f64 {
        let laxity = job.deadline - (now + job.size / speed);
        let factors = Factors {
            criticity: job.criticity,
            laxity: Some(Seconds(laxity)),
            qos_match: Fraction(speed / job.wanted_speed),
            failure: Fraction(job.failure),
        };
        match self {
            Self::Fifo => -job.arrival,
            Self::LeastLaxity => -laxity,
            Self::QbMuf => factors.urgency(Urgency::default().horizon),
        }
    }
}

/// The means of one discipline over several workloads.
#[derive(Clone, Debug)]
pub struct Outcome {
    runs: Vec<Vec<Success>>,
}

impl Outcome {
    pub fn of(discipline: Discipline, workloads: u32, seed: u64) -> Self {
        let run = |number| discipline.run(&workload(seed.wrapping_add(u64::from(number))));
        Self { runs: (0..workloads).map(run).collect() }
    }

    pub fn successes_by(&self, time: f64) -> f64 {
        self.count(|success| success.end <= time)
    }

    /// The successes that also met their deadline.
    pub fn in_time(&self) -> f64 {
        self.count(|success| success.in_time)
    }

    /// The paper's second metric: from arrival to start, over the successful jobs.
    pub fn mean_wait(&self) -> f64 {
        mean(self.runs.iter().flatten().map(|success| success.wait))
    }

    fn count(&self, counts: impl Fn(&Success) -> bool) -> f64 {
        mean(
            self.runs.iter().map(|run| run.iter().filter(|success| counts(success)).count() as f64),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_changes_when_jobs_succeed_but_not_how_many_do() {
        let jobs = workload(1);
        let sound = jobs.iter().filter(|job| !job.fails).count();
        assert!((300..=500).contains(&sound), "the paper's joint failure rate is 50% to 70%");
        for discipline in Discipline::ALL {
            let successes = discipline.run(&jobs);
            assert!(
                successes.len() == sound && successes.iter().all(|success| success.wait >= 0.0)
            );
        }
    }

    #[test]
    fn qb_muf_runs_the_job_that_is_likelier_to_succeed_first() {
        let job = Job { arrival: 0.0, fails: false, ..workload(1)[0] };
        let mut jobs = vec![Job { failure: 0.7, fails: true, ..job }; 9];
        jobs.insert(4, Job { failure: 0.5, ..job });
        assert_eq!(Discipline::QbMuf.run(&jobs)[0].wait, 0.0);
        assert!(Discipline::Fifo.run(&jobs)[0].wait > 0.0);
    }
}
