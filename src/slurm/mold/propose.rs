//! The half that runs in `sbatch`: the site as the search sees it, and the choice among its finds.

use super::{Mold, NoMold, Part, Setting};
use crate::policy::selection::{DeclaredModel, Information};
use crate::policy::{Goal, ModelChoice};
use crate::select::broker::local::{Stock, Venue};
use crate::select::broker::{Bid, Criterion, Offer};
use crate::select::search::{
    self, Grid, Machines, Mapper, Path, PerformanceModel, Schedule, Strips,
};
use crate::site::Positive;
use crate::units::{Bandwidth, Nodes, Seconds, Slots};

/// The network within a group of machines that no `[[link]]` describes.
const ASSUMED_PATH: Path = Path { bandwidth: Bandwidth::REFERENCE, latency: Seconds(50e-6) };

/// A group that is not the fastest must fit the time limit this many times over, since a model's
/// constants are rough.
const TIME_MARGIN: f64 = 2.0;

/// The model that a `#DAGFIT model` line names, with the line's numbers.
pub(crate) fn strips_for(
    choice: &ModelChoice,
    declared: &[DeclaredModel],
) -> Result<Strips, NoMold> {
    let known = || declared.iter().cloned().chain(DeclaredModel::built_in());
    let mut model = known().find(|model| model.name == choice.name).ok_or_else(|| {
        let names: Vec<_> = known().map(|model| model.name).collect();
        NoMold::BadModel(format!("{:?} is not {} or workflow", choice.name, names.join(", ")))
    })?;
    let mut size = None;
    for (key, &value) in &choice.parameters {
        match key.as_str() {
            "size" => size = Some(value as u64).filter(|&size| size as f64 == value),
            "iterations" => model.iterations = Positive(value),
            "seconds_per_cell" => model.seconds_per_cell = Positive(value),
            _ => {
                let why = format!("{key:?} is not size, iterations or seconds_per_cell");
                return Err(NoMold::BadModel(why));
            }
        }
    }
    let size = size.ok_or_else(|| NoMold::BadModel("needs size=N, a whole number".into()))?;
    Ok(Strips::new(&model, size))
}

/// Searches each partition that the job may use, and lets the central broker pick among all the
/// groups found. Unless a goal says otherwise, that is the cheapest that is as fast as any.
pub(crate) fn propose<M: Mapper<Mapping = Vec<u64>>>(
    setting: &Setting<'_>,
    mapper: &M,
    model: &impl PerformanceModel<Vec<u64>>,
) -> Result<Mold, NoMold> {
    let Setting { terms, broker, .. } = *setting;
    let mut venues: Vec<_> =
        setting.partitions()?.into_iter().map(|p| (p, setting.venue(p))).collect();
    if let Some((_, Err(why))) = venues.first().filter(|_| venues.iter().all(|v| v.1.is_err())) {
        return Err(why.clone());
    }
    let mut found: Vec<(Mold, Offer, Option<Seconds>)> = Vec::new();
    for (name, venue) in venues.drain(..).filter_map(|(name, venue)| Some((name, venue.ok()?))) {
        let sizes = venue.slots.start().0..=venue.slots.end().0;
        for &information in informations(&venue, broker.information) {
            let grid = grid(setting, &venue, information);
            for schedule in search::schedules(&grid, sizes.clone(), mapper, model) {
                let offer = offer(setting, &venue, &schedule);
                found.push((mold(name, &venue, schedule), offer, venue.time_limit));
            }
        }
    }
    let fastest = found.iter().map(|(_, offer, _)| offer.run.0).fold(f64::INFINITY, f64::min);
    found.retain(|(_, offer, limit)| {
        let safe = limit.is_none_or(|limit| offer.run * TIME_MARGIN <= limit);
        let slowdown = if safe { terms.max_user_slowdown } else { terms.tolerance.expected };
        offer.run.0 <= fastest * (1.0 + slowdown.0)
    });
    let criterion = Criterion::of(terms, broker);
    let criterion = criterion.unwrap_or(Criterion::for_goal(Goal::FastestThenCheapest, terms));
    let bid = |(mold, offer, _): &(Mold, Offer, _)| Bid {
        venue: mold.partition.clone(),
        offer: Ok(*offer),
    };
    let award = criterion.award(&found.iter().map(bid).collect::<Vec<_>>());
    let award = award.ok_or(NoMold::NothingFits)?;
    let won = found
        .into_iter()
        .find(|(mold, offer, _)| mold.partition == award.venue && *offer == award.offer);
    won.map(|(mold, ..)| mold).ok_or(NoMold::NothingFits)
}

/// Dynamic information adds the groups that could start now to those that may have to wait.
fn informations(venue: &Venue<'_>, allowed: Information) -> &'static [Information] {
    let busy =
        venue.stock.iter().any(|stock| stock.idle_nodes.is_some_and(|idle| idle < stock.nodes));
    match allowed {
        Information::Dynamic if busy => &[Information::Static, Information::Dynamic],
        _ => &[Information::Static],
    }
}

/// One kind of machine for each of the venue's classes: all its nodes, or only the idle ones.
fn grid(setting: &Setting<'_>, venue: &Venue<'_>, information: Information) -> Grid {
    let mut groups: Vec<_> = venue.stock.iter().map(|stock| stock.class.group_name()).collect();
    groups.sort_unstable();
    groups.dedup();
    // Slurm reads a request for no memory as one for all of it.
    let granted = setting.job.memory_in(&venue.partition).filter(|memory| memory.0 > 0);
    let machines = |stock: &Stock<'_>| {
        let dynamic = setting.broker.information == Information::Dynamic;
        let taken = stock.class.background_load.filter(|_| dynamic).map_or(0.0, |load| load.0);
        Machines {
            count: stock
                .idle_nodes
                .filter(|_| information == Information::Dynamic)
                .unwrap_or(stock.nodes),
            cores: setting.job.cores.0,
            speed: stock.speed.unwrap_or(1.0) * (1.0 - taken).max(0.01),
            memory: granted.or(stock.class.memory),
            site: groups.partition_point(|&group| group < stock.class.group_name()),
        }
    };
    let path = |from: &str, to: &str| match setting.site.link(from, to) {
        Some(link) => Some(Path { bandwidth: link.bandwidth, latency: link.latency }),
        None => (from == to).then_some(ASSUMED_PATH),
    };
    Grid {
        machines: venue.stock.iter().map(machines).collect(),
        paths: groups.iter().map(|from| groups.iter().map(|to| path(from, to)).collect()).collect(),
    }
}

fn offer(setting: &Setting<'_>, venue: &Venue<'_>, schedule: &Schedule<Vec<u64>>) -> Offer {
    let members = || schedule.group.iter().map(|member| (&venue.stock[member.kind], member.count));
    let price = |(stock, count): (&Stock<'_>, u32)| {
        f64::from(count) * setting.job.slot_price(stock.class, &venue.partition)
    };
    let starts_now = setting.broker.information == Information::Dynamic
        && members().all(|(stock, count)| stock.idle_nodes.is_some_and(|idle| idle >= count));
    Offer {
        slots: Slots(schedule.size()),
        wait: venue.wait(starts_now, setting.broker),
        delivery: venue.delivery(setting.job),
        run: schedule.time,
        cost: members().map(price).sum::<f64>() * schedule.time.0 / 3600.0,
    }
}

fn mold(partition: &str, venue: &Venue<'_>, schedule: Schedule<Vec<u64>>) -> Mold {
    let part = |(member, rows): (&search::Member, u64)| Part {
        class: venue.stock[member.kind].class.name.clone(),
        nodes: Nodes(member.count),
        rows,
    };
    let parts = schedule.group.iter().zip(schedule.mapping).map(part).collect();
    Mold { partition: partition.to_owned(), parts, predicted: schedule.time }
}
