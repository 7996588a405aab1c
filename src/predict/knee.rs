//! The search for a knee: the least size whose time is good enough.

use super::Point;
use super::trials::Trials;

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
    let mut next = guess;
    let mut gaps = [u32::MAX; 2];
    while bad + 1 < good && !trials.exhausted() {
        let steps = next.clamp(bad + 1, good - 1);
        *if passes(trials.at(steps).as_ref()) { &mut good } else { &mut bad } = steps;
        // Interpolation can creep, so the gap must halve in every two trials or be halved for it.
        let creeping = good - bad > gaps[0] / 2;
        gaps = [gaps[1], good - bad];
        let middle = (f64::from(bad.max(1)) * f64::from(good)).sqrt().round() as u32;
        next = interpolate(trials, bad, good, goal.seconds).filter(|_| !creeping).unwrap_or(middle);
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
