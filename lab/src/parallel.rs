//! Spreading independent experiments over the machine's cores.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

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
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let take_turns = || {
            let mut results = Vec::new();
            loop {
                let position = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(position) else { return results };
                results.push((position, work(item)));
                (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, items.len());
            }
        };
        let mut results: Vec<(usize, R)> = thread::scope(|scope| {
            let count = self.threads.get().min(items.len());
            let threads: Vec<_> = (0..count).map(|_| scope.spawn(take_turns)).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined
                .flat_map(|r| r.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        results.sort_by_key(|&(position, _)| position);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
