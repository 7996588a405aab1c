use super::*;
use crate::Policy;
use crate::policy::{Directives, Requester};
use crate::units::{Bytes, Cores};

/// On 4 nodes, an hour's work takes 1 h for 4 in `cheap`, and 30 min for 10 in `quick`.
const SITE: &str = "made_at = 0
    class = [
      { name = 'old', nodes = 8, idle_nodes = 8, speed = 1, price = 1, partitions = ['cheap', 'shut'] },
      { name = 'new', nodes = 8, idle_nodes = 4, speed = 2, price = 5, partitions = ['quick', 'club'], group = 'far' },
      { name = 'twin', nodes = 8, speed = 1.99, price = 4, partitions = ['twin'] },
      { name = 'odd', nodes = 8, partitions = ['odd'] }]
    partition = [{ name = 'cheap', default = true }, { name = 'quick', queue_wait = '2h' },
                 { name = 'shut', closed = true }, { name = 'club', restricted = true }]
    link = [{ between = ['storage', 'far'], bandwidth = 1 }]";

struct Case {
    wishes: &'static str,
    listed: &'static str,
    nodes: u32,
    job: Job<'static>,
    now: u64,
}

fn case(wishes: &'static str) -> Case {
    let job = Job { cores: Cores(1), ..Job::default() };
    Case { wishes, listed: "", nodes: 4, job, now: 0 }
}

impl Case {
    fn auction(self) -> Auction {
        let mut directives = Directives::default();
        directives.read_line(&format!("#DAGFIT {}", self.wishes)).unwrap();
        let terms = Policy::default().terms(&Requester::default(), &directives);
        let broker = Broker { partitions: vec!["quick".into()], ..Broker::default() };
        let listed: Vec<_> = self.listed.split_terminator(',').map(String::from).collect();
        let job = Job { partitions: &listed, ..self.job };
        auction(&Site::from_toml(SITE), &broker, &terms, &job, UnixTime(self.now), |room| {
            let expected = Seconds(3600.0 / room.speed);
            Some(Run { slots: Slots(self.nodes), expected, time_needed: expected * 1.5 })
        })
    }

    fn winner(self) -> String {
        self.auction().outcome.map_or_else(|why| format!("{why:?}"), |award| award.venue)
    }
}

#[test]
fn a_deadline_buys_only_the_speed_that_it_needs() {
    assert_eq!(case("deadline=45m").winner(), "quick");
    assert_eq!(case("deadline=2h").winner(), "cheap");
}

#[test]
fn an_impossible_deadline_gets_the_fastest_and_says_so() {
    let award = case("deadline=1m").auction().outcome.unwrap();
    assert_eq!(award.to_string(), "quick is the fastest, and no bid meets the deadline");
    assert_eq!(award.offer.cost, 10.0);
}

#[test]
fn nearly_as_fast_and_cheaper_wins_only_under_the_third_criterion() {
    assert_eq!(Case { listed: "cheap,quick,twin", ..case("goal=fastest") }.winner(), "quick");
    let both = case("goal=fastest-then-cheapest");
    assert_eq!(Case { listed: "cheap,quick,twin", ..both }.winner(), "twin");
}

#[test]
fn the_queue_and_the_data_count_against_a_fast_partition() {
    assert_eq!(Case { nodes: 5, ..case("goal=fastest") }.winner(), "cheap");
    let mut heavy = case("goal=fastest");
    heavy.job.data = Bytes(1801);
    assert_eq!(heavy.winner(), "cheap");
}

#[test]
fn a_budget_rules_out_dear_bids() {
    assert_eq!(case("goal=fastest budget=9").winner(), "cheap");
}

#[test]
fn brokers_that_cannot_bid_do_not_stop_the_others() {
    let auction = Case { listed: "gone,shut,club,odd,quick", ..case("goal=cheapest") }.auction();
    let refusals: Vec<_> = auction.bids.iter().filter_map(|bid| bid.offer.err()).collect();
    use NoOffer::*;
    assert_eq!(refusals, [Unknown, Closed, Restricted, UnknownSpeed]);
    assert_eq!(auction.outcome.unwrap().venue, "quick");
}

#[test]
fn a_cheaper_partition_must_still_meet_the_time_limit() {
    let mut short = case("deadline=2h");
    short.job.time_limit = Some(Seconds(3600.0));
    assert_eq!(short.winner(), "quick");
}

#[test]
fn a_job_is_not_moved_on_doubt_or_against_its_own_choice() {
    assert_eq!(case("").winner(), "NoGoal");
    assert_eq!(Case { listed: "cheap", ..case("deadline=45m") }.winner(), "NoChoice");
    assert_eq!(Case { now: 9999, ..case("deadline=45m") }.winner(), "Stale");
    assert_eq!(Case { nodes: 9, ..case("deadline=45m") }.winner(), "NoOffers");
    let mut tied = case("deadline=45m");
    tied.job.tied = true;
    assert_eq!(tied.winner(), "Tied");
}

#[test]
fn every_bid_is_shown() {
    insta::assert_snapshot!(Case { listed: "cheap,quick,shut", ..case("deadline=45m") }.auction(), @r"
    bidder      size      wait  delivery       run     total      cost
    cheap          4        0s        0s     1h00m     1h00m     4.000
    quick          4        0s        0s    30m00s    30m00s    10.000
    shut     no bid: it starts no ordinary jobs
    quick is the cheapest that is fast enough
    ");
}
