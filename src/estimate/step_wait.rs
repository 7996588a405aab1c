//! Taking the wait for a free step out of a runner's times.
//!
//! GNU parallel times the whole `srun`. Where it starts more of them than the job can run, that
//! includes their wait, which would make equal tasks look like a few long ones among short ones.

use std::collections::BTreeSet;

use crate::units::{Seconds, Slots};

/// Steps that are started within this time of each other may reach Slurm in any order.
const RACE_SECONDS: f64 = 2.0;

/// How many steps today's job runs at once, at the size that it asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StepRoom {
    /// They differ where it depends on something that is not known.
    pub fewest: Slots,
    pub most: Slots,
    /// How many the runner keeps started, if that is in proportion to the job's size.
    pub started: Option<Slots>,
    /// Whether each step takes all that the job has of its node.
    pub takes_node: bool,
}

/// When an `srun` was started and when it ended, in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub started: f64,
    pub ended: f64,
}

impl StepRoom {
    pub(crate) fn may_keep_waiting(&self, tasks: usize) -> bool {
        self.started.map_or(tasks, |started| tasks.min(started.0 as usize)) > self.fewest.0 as usize
    }

    /// How long each step of a past run held its slot. `None` if that cannot be told.
    pub fn held(&self, spans: &[Span]) -> Option<Vec<Seconds>> {
        let peak = peak(spans);
        // The run may have had another size. A runner that had more to start shows which.
        let then = |today: Slots| {
            let today = today.0 as usize;
            let slots = match self.started.map(|started| started.0.max(1) as usize) {
                Some(started) if peak < spans.len() || peak > started => {
                    (today * peak).div_ceil(started)
                }
                _ => today,
            };
            slots.min(peak).max(1)
        };
        (then(self.fewest) == then(self.most)).then(|| share_out(spans, then(self.most)))
    }
}

/// The most spans that overlap.
fn peak(spans: &[Span]) -> usize {
    let mut changes: Vec<_> = spans.iter().flat_map(|s| [(s.started, 1), (s.ended, -1)]).collect();
    changes.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let counts = changes.iter().scan(0isize, |count, (_, change)| {
        *count += change;
        Some(*count)
    });
    counts.max().unwrap_or(0).max(0) as usize
}

/// Replays the run on `slots` slots. The log does not tell which waiting step got a free one, so
/// it goes to the step that ends first. That keeps the sum of the times, and invents no long task.
fn share_out(spans: &[Span], slots: usize) -> Vec<Seconds> {
    let mut by_end: Vec<usize> = (0..spans.len()).collect();
    by_end.sort_by(|&a, &b| spans[a].ended.total_cmp(&spans[b].ended));
    // From here on, a step is known by its rank among the ends.
    let span = |step: usize| spans[by_end[step]];
    let mut arrivals: Vec<usize> = (0..spans.len()).collect();
    arrivals.sort_by(|&a, &b| span(a).started.total_cmp(&span(b).started));
    let mut arrivals = arrivals.into_iter().peekable();
    let mut began: Vec<f64> = (0..spans.len()).map(|step| span(step).started).collect();
    let (mut running, mut waiting) = (BTreeSet::new(), BTreeSet::new());
    let mut held = vec![Seconds::ZERO; spans.len()];
    for step in 0..spans.len() {
        let now = span(step).ended;
        while let Some(new) = arrivals.next_if(|&new| span(new).started <= now) {
            running.insert(new);
            if running.len() > slots {
                let is_rival = |&&last: &&usize| span(new).started - began[last] < RACE_SECONDS;
                let loser = running.last().filter(is_rival).copied().unwrap_or(new);
                running.remove(&loser);
                waiting.insert(loser);
            }
        }
        running.remove(&step);
        // It must have had a slot that was thought to be another's.
        if let Some(loser) = waiting.remove(&step).then(|| running.pop_last()).flatten() {
            began[step] = began[step].max(began[loser]);
            waiting.insert(loser);
        }
        held[by_end[step]] = Seconds(now - began[step]);
        if let Some(next) = waiting.pop_first() {
            began[next] = now;
            running.insert(next);
        }
    }
    held
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    /// The log of a runner that keeps `started` steps started, of which `slots` run in their order.
    fn logged(seconds: &[f64], started: usize, slots: usize) -> Vec<Span> {
        let (mut spans, mut ends) = (Vec::new(), Vec::<f64>::new());
        for (task, seconds) in seconds.iter().enumerate() {
            let free = |count| task.checked_sub(count).map_or(0.0, |earlier| ends[earlier]);
            let span = Span { started: free(started), ended: free(slots.min(started)) + seconds };
            ends.insert(ends.partition_point(|&end| end < span.ended), span.ended);
            spans.push(span);
        }
        spans
    }

    fn room(slots: u32, started: u32) -> StepRoom {
        let (fewest, most) = (Slots(slots), Slots(slots));
        StepRoom { fewest, most, started: Some(Slots(started)), takes_node: false }
    }

    fn held(room: StepRoom, spans: &[Span]) -> Vec<f64> {
        room.held(spans).unwrap().iter().map(|seconds| seconds.0).collect()
    }

    #[test]
    fn steps_that_took_turns_get_their_own_times_back() {
        assert_eq!(held(room(2, 8), &logged(&[4.0; 8], 8, 2)), [4.0; 8]);
        let mut first_is_long = logged(&[17.0, 1.0, 1.0, 1.0, 1.0], 8, 2);
        first_is_long[0].started -= 3.0;
        assert_eq!(held(room(2, 8), &first_is_long), [20.0, 1.0, 1.0, 1.0, 1.0]);
        let mut overtaken = logged(&[4.0; 4], 8, 2);
        overtaken.iter_mut().take(2).for_each(|span| span.started += 0.5);
        assert_eq!(held(room(2, 8), &overtaken), [3.5, 3.5, 4.0, 4.0]);
        let slow_to_ask = [(0.0, 9.0), (3.0, 5.0)].map(|(started, ended)| Span { started, ended });
        assert_eq!(held(room(1, 2), &slow_to_ask), [4.0, 2.0]);
    }

    #[test]
    fn a_run_of_another_size_is_known_by_the_steps_that_it_kept_started() {
        assert_eq!(held(room(8, 32), &logged(&[4.0; 40], 8, 2)), [4.0; 40]);
        assert_eq!(held(room(1, 4), &logged(&[4.0; 16], 16, 4)), [4.0; 16]);
    }

    #[test]
    fn nothing_is_learned_where_it_is_not_known_how_many_ran() {
        let doubtful = StepRoom { most: Slots(8), ..room(2, 8) };
        assert_eq!(doubtful.held(&logged(&[4.0; 8], 8, 2)), None);
        assert_eq!(held(doubtful, &logged(&[4.0; 2], 8, 2)), [4.0; 2]);
    }

    #[test]
    fn the_sum_is_kept_and_a_step_that_did_not_wait_keeps_its_time() {
        let mut random = Pcg64::seed_from_u64(1);
        for _ in 0..200 {
            let seconds: Vec<_> =
                (0..30).map(|_| f64::from(random.random_range(1..50) * 10)).collect();
            let (started, slots) = (random.random_range(1..40), random.random_range(1..12));
            let spans = logged(&seconds, started as usize, slots as usize);
            let held = held(room(slots, started), &spans);
            assert_eq!(held.iter().sum::<f64>(), seconds.iter().sum::<f64>(), "{started} {slots}");
            assert!(started > slots || held == seconds, "{started} {slots}");
        }
    }
}
