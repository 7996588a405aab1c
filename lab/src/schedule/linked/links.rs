//! The paper's table of engaged links, in continuous time.

use super::Network;
use crate::schedule::heuristic::HostId;

#[derive(Clone, Copy, Debug)]
struct Booking {
    start: f64,
    end: f64,
    peer: HostId,
}

/// The bookings of one link of one host: those that it sends, and those that it receives. Each
/// list is in order of time and has no overlaps.
type Link = [Vec<Booking>; 2];

const SENT: usize = 0;
const RECEIVED: usize = 1;

pub struct Links {
    /// `None` if no transfer ever waits.
    limit: Option<usize>,
    duplex: bool,
    /// The links of each host that have been used.
    hosts: Vec<Vec<Link>>,
    /// The host, link, direction and position of each booking since the last `keep` or `undo`.
    trial: Vec<[usize; 4]>,
}

impl Links {
    pub fn new(network: &Network, hosts: u32) -> Self {
        Self {
            limit: network.links.map(|links| links.get() as usize),
            duplex: network.duplex,
            hosts: vec![Vec::new(); hosts as usize],
            trial: Vec::new(),
        }
    }

    pub fn are_limited(&self) -> bool {
        self.limit.is_some()
    }

    /// Books the first `seconds`, from `ready` on, for which both hosts have a link. Returns when.
    pub fn book(&mut self, from: HostId, to: HostId, ready: f64, seconds: f64) -> f64 {
        let Some(limit) = self.limit.filter(|_| seconds > 0.0) else { return ready };
        let mut start = ready;
        loop {
            let wanted = |start, peer| Booking { start, end: start + seconds, peer };
            let (sending, out) = self.first_free(from, SENT, wanted(start, to), seconds, limit);
            let (receiving, into) =
                self.first_free(to, RECEIVED, wanted(sending, from), seconds, limit);
            start = receiving;
            if receiving == sending {
                self.insert(from, out, SENT, wanted(start, to));
                self.insert(to, into, RECEIVED, wanted(start, from));
                return start;
            }
        }
    }

    /// Makes the trial bookings final.
    pub fn keep(&mut self) {
        self.trial.clear();
    }

    /// Takes the trial bookings back.
    pub fn undo(&mut self) {
        while let Some([host, link, direction, position]) = self.trial.pop() {
            self.hosts[host][link][direction].remove(position);
        }
    }

    /// The earliest start to which `wanted` can be put off on a link of `host`, and that link.
    fn first_free(
        &self,
        host: HostId,
        direction: usize,
        wanted: Booking,
        seconds: f64,
        limit: usize,
    ) -> (f64, usize) {
        let used = &self.hosts[host as usize];
        let gaps = used.iter().map(|link| self.first_gap(link, direction, wanted, seconds));
        let unused = (used.len() < limit).then_some(wanted.start);
        let starts = gaps.chain(unused).zip(0..);
        starts.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((wanted.start, 0))
    }

    fn first_gap(&self, link: &Link, direction: usize, wanted: Booking, seconds: f64) -> f64 {
        let mut start = wanted.start;
        loop {
            let before = start;
            for (other_direction, bookings) in link.iter().enumerate() {
                let opposite = self.duplex && other_direction != direction;
                for booking in &bookings[bookings.partition_point(|booking| booking.end <= start)..]
                {
                    if booking.start >= start + seconds {
                        break;
                    }
                    if !(opposite && booking.peer == wanted.peer) {
                        start = booking.end;
                    }
                }
            }
            if start == before {
                return start;
            }
        }
    }

    fn insert(&mut self, host: HostId, link: usize, direction: usize, booking: Booking) {
        let links = &mut self.hosts[host as usize];
        if link == links.len() {
            links.push(Link::default());
        }
        let bookings = &mut links[link][direction];
        let position = bookings.partition_point(|other| other.end <= booking.start);
        bookings.insert(position, booking);
        self.trial.push([host as usize, link, direction, position]);
    }
}
