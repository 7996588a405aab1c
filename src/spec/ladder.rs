//! Alternative specifications (VII.5): at each speed the best size, then fewer hosts, and only
//! then the next slower speed.

use super::{Application, Floor, Language, Specification};
use crate::policy::slurm::Steering;
use crate::site::{Need, Place, Site};
use crate::slurm::request::{Layout, SlurmRequest};
use crate::units::{Fraction, Slots, UnixTime};

/// The clock of the dissertation's reference host, for a site that gives none.
const REFERENCE_CLOCK_GHZ: f64 = 3.5;

/// The slower clocks of Table VII-2.
const SLOWER_CLOCKS_GHZ: [f64; 3] = [3.0, 2.5, 2.0];

/// What the alternatives are made from.
#[derive(Clone, Copy, Debug)]
pub struct Ladder<'a> {
    pub application: &'a Application,
    /// The plan's size.
    pub hosts: Slots,
    /// For each speed in turn, the size below which slower hosts do better. The last holds for
    /// all further speeds.
    pub thresholds: &'a [Slots],
    /// The first floor, as a share of the fastest host's speed.
    pub speed_floor: Fraction,
    pub steering: Steering,
    pub site: &'a Site,
    pub now: UnixTime,
}

impl<'a> Ladder<'a> {
    /// The specifications in the order in which to try them. The first has the plan's size, and
    /// the last takes hosts of any speed.
    pub fn rungs(&self, language: Language) -> Vec<Specification<'a>> {
        let mut rungs = Vec::new();
        for (step, share) in self.floor_shares().into_iter().map(Some).chain([None]).enumerate() {
            for hosts in [self.hosts, self.fewest(step)] {
                let floor = share.map_or(Some(Floor::Any), |s| self.floor(s, hosts, language));
                let (application, best_hosts) = (self.application, self.hosts);
                let rung =
                    floor.map(|floor| Specification { application, hosts, best_hosts, floor });
                let may_follow = !rungs.is_empty() || hosts == self.hosts;
                rungs.extend(rung.filter(|rung| may_follow && !rungs.contains(rung)));
            }
        }
        rungs
    }

    fn layout(&self) -> Option<Layout> {
        Layout::of(self.application.slurm.as_ref()?)
    }

    fn fewest(&self, step: usize) -> Slots {
        let threshold = self.thresholds.get(step).or(self.thresholds.last());
        let per_node = self.layout().map_or(1, |layout| layout.step().0);
        let whole_nodes = threshold.and_then(|size| size.0.checked_next_multiple_of(per_node));
        whole_nodes.map_or(self.hosts, Slots).min(self.hosts)
    }

    fn clocks(&self) -> impl Iterator<Item = f64> {
        self.site.classes.iter().filter_map(|class| Some(class.clock_ghz?.0))
    }

    /// The policy's floor and each slower speed that there is, as shares of the fastest.
    fn floor_shares(&self) -> Vec<f64> {
        let mut speeds: Vec<_> = self.site.speeds().into_iter().flatten().collect();
        if speeds.is_empty() {
            speeds = [REFERENCE_CLOCK_GHZ].into_iter().chain(SLOWER_CLOCKS_GHZ).collect();
        }
        speeds.sort_by(|a, b| b.total_cmp(a));
        let slower =
            speeds.iter().map(|speed| speed / speeds[0]).filter(|&s| s < self.speed_floor.0);
        [self.speed_floor.0].into_iter().chain(slower).filter(|&share| share > 0.0).collect()
    }

    /// `None` if the language cannot say this floor, or the site has too few hosts above it.
    fn floor(&self, share: f64, hosts: Slots, language: Language) -> Option<Floor> {
        let at_site = |need| self.site.speed_floor(Fraction(share), &need, self.now).ok();
        let has_only_mips =
            self.clocks().next().is_none() && self.site.classes.iter().any(|c| c.mips.is_some());
        match language {
            Language::Sbatch => {
                let features = at_site(self.slurm_need(hosts))?.constraint()?;
                let request = self.application.slurm.as_ref();
                let is_placed =
                    |r: &SlurmRequest| r.constraint.is_some() || r.narrowed_by.is_some();
                match self.steering {
                    _ if request.is_some_and(is_placed) => None,
                    Steering::Prefer => Some(Floor::Preferred(features)),
                    Steering::Require => Some(Floor::Required(features)),
                    Steering::None => None,
                }
            }
            Language::Submit => at_site(self.pool_need(hosts))?.mips().map(Floor::Mips),
            Language::Gangmatch if has_only_mips => self.floor(share, hosts, Language::Submit),
            Language::Gangmatch | Language::Sword | Language::Vgdl => {
                let fastest = self.clocks().reduce(f64::max).unwrap_or(REFERENCE_CLOCK_GHZ);
                Some(Floor::ClockGhz((share * fastest * 1e3).round() / 1e3))
            }
        }
    }

    fn pool_need(&self, slots: Slots) -> Need<'a> {
        let Application { cores, memory, .. } = *self.application;
        Need { place: Place::Pool, slots, cores, memory: memory.unwrap_or_default(), gpus: 0 }
    }

    /// Where Slurm may spread the tasks as it likes, each is taken to need a node.
    fn slurm_need(&self, tasks: Slots) -> Need<'a> {
        let request = self.application.slurm.as_ref();
        let place = Place::Partitions(request.map_or(&[], |request| &request.partitions));
        let spread = Need { place, ..self.pool_need(tasks) };
        let packed = || {
            let layout = self.layout()?.resized(tasks);
            let (nodes, each) = (layout.nodes?, layout.fullest_node()?);
            let memory = layout.memory_of(each, request?).unwrap_or_default();
            Some(Need { slots: Slots(nodes.0), cores: layout.cores_of(each), memory, ..spread })
        };
        packed().unwrap_or(spread)
    }
}
