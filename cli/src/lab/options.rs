//! Options that several of these commands share.

use std::num::NonZero;
use std::thread;

use dagfit_lab::parallel::Workers;
use indicatif::{ProgressBar, ProgressStyle};

/// A parser of the numbers from `low` to `high`.
pub fn between(low: f64, high: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| (low..=high).contains(number));
        number.ok_or_else(|| format!("must be a number from {low} to {high}"))
    }
}

#[derive(Debug, clap::Args)]
pub struct Threads {
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
}

impl Threads {
    /// Runs `work` under a progress bar, which shows only on a terminal.
    pub fn with_progress<T>(&self, label: &str, work: impl FnOnce(Workers) -> T) -> T {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len}, {eta} left");
        let bar = ProgressBar::no_length().with_prefix(label.to_owned());
        bar.set_style(style.expect("the template is valid"));
        let progress = |done: usize, all: usize| {
            bar.set_length(all as u64);
            bar.set_position(done as u64);
        };
        let cores = || thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        let threads = self.threads.unwrap_or_else(cores);
        let result = work(Workers { threads, progress: &progress });
        bar.finish_and_clear();
        result
    }
}
