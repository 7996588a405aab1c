//! Spreading independent experiments over the machine's cores.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

/// Runs experiments on several threads, and tells someone how far they are.
#[derive(Clone, Copy)]
pub struct Workers<'a> {
    pub threads: NonZero<usize>,
    /// Called with the items done and the items in all.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

impl Workers<'_> {
    /// One thread, and no report.
    pub const QUIET: Self = Self { threads: NonZero::<usize>::MIN, progress: &|_, _| () };

    /// `work` applied to each item, in the items' order whichever thread took them.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let done = AtomicUsize::new(0);
        let report = |_: &R| (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, items.len());
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.threads.get().min(items.len()).max(1));
        // Items differ widely in cost, so none is bound to wait behind its neighbour.
        let results = items.par_iter().with_max_len(1).map(&work).inspect(report);
        pool.build().expect("threads can be started").install(|| results.collect())
    }
}
