//! What Slurm demands of a smaller job: its time limit, and the partition's and QOS's minimums.

use super::Case;
use crate::request::layout::Layout;
use crate::request::slurm::SlurmRequest;
use crate::site::{Qos, Site};
use crate::units::{Nodes, Seconds, Slots};

/// The shortest time limit that the job may get in `partitions`. `None` if that is not known.
pub(crate) fn time_limit(
    site: &Site,
    request: &SlurmRequest,
    partitions: &[String],
    qos: Option<&str>,
) -> Option<Seconds> {
    let default_in = |name: &String| {
        let partition = site.partition(name)?;
        let of_qos =
            possible_qos(&site.qos, partition.qos.as_deref(), qos).filter_map(|q| q.max_time);
        Some(of_qos.fold(partition.time_for_unstated()?.0, |least, time| least.min(time.0)))
    };
    request.time_limit.or_else(|| {
        let defaults: Option<Vec<f64>> = partitions.iter().map(default_in).collect();
        defaults?.into_iter().reduce(f64::min).map(Seconds)
    })
}

/// The partition's QOS and the job's. A job that names none may have any as its default.
fn possible_qos<'a>(
    all: &'a [Qos],
    of_partition: Option<&'a str>,
    of_job: Option<&'a str>,
) -> impl Iterator<Item = &'a Qos> {
    let binds = move |qos: &&Qos| {
        of_partition == Some(&qos.name) || of_job.is_none_or(|name| name == qos.name)
    };
    all.iter().filter(binds)
}

/// The least size that meets the minimums of `qos`.
pub(crate) fn size_for_qos(qos: &Qos, layout: &Layout, request: &SlurmRequest) -> Slots {
    let by_nodes = qos.min_nodes.map(|nodes| layout.size_on(nodes));
    let by_cores = qos.min_cores.map(|cores| Slots(cores.0.div_ceil(layout.cpus_per_task.0)));
    let by_memory = qos.min_memory.map(|least| {
        let step = layout.step();
        let shrinks_evenly = layout.per_node.is_some() || request.memory_per_node.is_none();
        let each = layout.memory_of(step, request).filter(|_| shrinks_evenly);
        let steps = each.and_then(|each| u32::try_from(least.0.div_ceil(each.0)).ok());
        steps.map_or(layout.tasks, |steps| Slots(steps.saturating_mul(step.0)))
    });
    // How many GPUs come with a task is not known, so none may go.
    let has_gpus = request.narrowed_by.is_some();
    let by_gpus = qos.min_gpus.filter(|&gpus| gpus > 0 && has_gpus).map(|_| layout.tasks);
    [by_nodes, by_cores, by_memory, by_gpus].into_iter().flatten().max().unwrap_or_default()
}

impl Case<'_> {
    /// The least size that the runner and every one of `partitions` accept.
    pub(super) fn least_size(&self, layout: &Layout, partitions: &[String]) -> Slots {
        let Self { site, profile, request, .. } = *self;
        let described = site.partitions.iter().map(|p| (&p.name, p.min_nodes, &p.qos));
        let live = profile.live.partitions.iter().map(|p| (&p.name, p.min_nodes, &p.qos));
        let known = described.chain(live);
        let known = known.filter(|(name, ..)| partitions.is_empty() || partitions.contains(name));
        let min_nodes = known.clone().filter_map(|(_, min_nodes, _)| min_nodes);

        let own_qos = known.map(|(.., qos)| qos.as_deref()).chain([None]);
        let qos = own_qos.flat_map(|own| {
            [&site.qos, &profile.live.qos]
                .map(|all| possible_qos(all, own, self.who.qos.as_deref()))
        });
        let qos = qos.flatten();
        (min_nodes.filter(|&nodes| nodes > Nodes(1)).map(|nodes| layout.size_on(nodes)))
            .chain(qos.map(|qos| size_for_qos(qos, layout, request)))
            // A minimum that the request itself misses is not one that the job will run under.
            .filter(|&least| least.0 < layout.tasks.0.saturating_add(layout.size_on(Nodes(1)).0))
            .fold(profile.at_least, Slots::max)
    }
}
