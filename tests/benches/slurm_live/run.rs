//! What one job came to.

use dagfit_tests::slurm::{Job, User};

#[derive(Clone, Copy)]
pub struct Run {
    pub nodes: u32,
    pub makespan: f64,
    /// The most tasks that ran at once.
    pub peak: i32,
    pub predicted: f64,
}

impl Run {
    /// Waits for `job` to end.
    pub fn of(user: &User<'_>, job: &Job<'_>) -> Self {
        job.complete();
        let time = |text: &str| text.trim().parse::<f64>().unwrap();
        let outputs = (0..).map(|task| user.read(&format!("t{task}")));
        let mut events = Vec::new();
        for output in outputs.take_while(|output| !output.is_empty()) {
            events.extend(output.split(' ').map(time).zip([1, -1]));
        }
        assert_eq!(events.len(), 2 * user.read("flow.mf.runtimes.csv").lines().count());
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let running = events.iter().scan(0, |running, (_, step)| {
            *running += step;
            Some(*running)
        });
        Self {
            nodes: job.nodes(),
            makespan: time(&user.read("ended")) - time(&user.read("began")),
            peak: running.max().unwrap_or(0),
            predicted: job.record().decision.predicted_seconds.expect("the job was sized").0,
        }
    }
}
