//! The search for a knee: the least size whose time is good enough.

use super::Point;
use super::trials::Trials;

/// After this many trials the curve has shown itself too rough to estimate, and the gap is halved.
const INTERPOLATED_TRIALS: u32 = 8;

/// A demand on the time at some size.
pub(super) struct Goal<'a> {
    pub met_by: &'a dyn Fn(&Point) -> bool,
    /// The expected time at which it is about to fail, which only steers the search.
    pub seconds: f64,
}

/// Simulates sizes until the least one that meets `goal` stands next to one that does not, and
/// returns it in steps. If the budget runs out first, the least that was verified is returned.
///
/// No size below `least` can meet the goal. More hosts can make a list schedule slightly longer,
/// so a still smaller size might pass by luck; such luck is not worth having.
pub(super) fn search(
    trials: &mut Trials<'_>,
    goal: &Goal<'_>,
    least: u32,
    guess: u32,
) -> Option<u32> {
    let passes = |point: Option<&Point>| point.is_some_and(goal.met_by);
    let beyond = trials.top() + 1;
    let mut good = trials.tried().find(|(_, p)| passes(*p)).map_or(beyond, |(steps, _)| steps);
    let below = trials.tried().map(|(steps, _)| steps).filter(|&steps| steps < good);
    let mut bad = below.last().unwrap_or(0).max(least.saturating_sub(1));
    // The model says nothing by answering with the baseline itself.
    let mut next = if guess < trials.top() { guess } else { least };
    // Passes in a row if positive, and failures if negative.
    let mut streak = 0i32;
    for trial in 1.. {
        if bad + 1 >= good || trials.exhausted() {
            break;
        }
        let steps = next.clamp(bad + 1, good - 1);
        if passes(trials.at(steps).as_ref()) {
            (good, streak) = (steps, streak.max(0) + 1);
        } else {
            (bad, streak) = (steps, streak.min(0) - 1);
        }
        let middle = (f64::from(bad.max(1)) * f64::from(good)).sqrt().round() as u32;
        next = match interpolate(trials, bad, good, goal.seconds) {
            _ if trial >= INTERPOLATED_TRIALS || streak > 1 => middle,
            None if trial == 1 && streak > 0 => least,
            None => middle,
            // Estimates from below creep up on a curve that flattens, so the stride doubles.
            Some(size) if streak < -2 => {
                let stride = (size - bad).saturating_mul(1 << (-2 - streak));
                bad.saturating_add(stride).min(middle.max(size))
            }
            Some(size) => size,
        };
    }
    (good < beyond).then_some(good)
}

/// Where time reaches `seconds`, if it were `a + b / size`.
///
/// The curve goes flat after the knee, so two sizes that are too small say more than a large one.
fn interpolate(trials: &Trials<'_>, bad: u32, good: u32, seconds: f64) -> Option<u32> {
    let known = trials.tried().filter_map(|(steps, point)| Some((steps, point?.seconds.0)));
    let known: Vec<_> = known.filter(|&(steps, _)| steps <= good).collect();
    let too_small = known.partition_point(|&(steps, _)| steps <= bad);
    let (near, time) = known[too_small.checked_sub(1)?];
    // With one point alone, all time is taken to be parallel work.
    let other = too_small.checked_sub(2).map(|index| known[index]);
    let (inverse, other_time) = other.map_or((0.0, 0.0), |(s, t)| (1.0 / f64::from(s), t));
    let slope = (time - other_time) / (1.0 / f64::from(near) - inverse);
    let size = 1.0 / (1.0 / f64::from(near) + (seconds - time) / slope);
    (size > f64::from(bad) && size < f64::from(good) + 1.0).then_some(size.ceil() as u32)
}
