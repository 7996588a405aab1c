//! What the referee found over many cases.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::bed::Answers;
use super::{Case, Harm, Verdict};

/// For each cause, the commonest.
const REASONS_SHOWN: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Share {
    pub rewritten: usize,
    pub accepted: usize,
}

#[derive(Default)]
pub struct Tally {
    pub submitted: usize,
    /// Of the cases that Slurm accepts without dagfit.
    pub all: Share,
    pub plainly_too_large: Share,
    /// The CPUs that those cases ask for, without dagfit and with it.
    cpus: (u32, u32),
    /// Why the accepted cases that were not rewritten were left, in dagfit's words: by cause,
    /// then by reason.
    left: BTreeMap<String, BTreeMap<String, usize>>,
    /// Rewritten cases that ran in both arms, and did all their work without dagfit.
    pub compared: usize,
    without_baseline: usize,
    harms: BTreeMap<Harm, usize>,
    /// The names of the harmed cases. Each is printed in full when it is found.
    pub harmed: Vec<String>,
}

impl Tally {
    pub(super) fn count_submission(&mut self, case: &Case, answers: &Answers, reason: &str) {
        self.submitted += 1;
        self.count_harms(case, &answers.harms(), &answers.comment);
        let Ok(without) = &answers.without else { return };
        let plain = Some(&mut self.plainly_too_large).filter(|_| case.is_plainly_too_large);
        for share in plain.into_iter().chain([&mut self.all]) {
            share.accepted += 1;
            share.rewritten += usize::from(answers.is_rewritten());
        }
        let Ok(with) = &answers.with else { return };
        self.cpus.0 += without.count("NumCPUs").unwrap_or(0);
        self.cpus.1 += with.count("NumCPUs").unwrap_or(0);
        if !answers.is_rewritten() {
            let reasons = self.left.entry(answers.comment.clone()).or_default();
            *reasons.entry(gist(reason)).or_default() += 1;
        }
    }

    pub(super) fn count_run(&mut self, case: &Case, verdict: &Verdict) {
        match verdict.has_baseline(case) {
            true => self.compared += 1,
            false => self.without_baseline += 1,
        }
        let Verdict { without, with, harms } = verdict;
        let context = format!("nodes {} -> {}\n{}", without.nodes, with.nodes, with.output);
        self.count_harms(case, harms, &context);
    }

    fn count_harms(&mut self, case: &Case, harms: &[(Harm, String)], context: &str) {
        if harms.is_empty() {
            return;
        }
        let mut finding = format!("=== {case}");
        for (harm, change) in harms {
            *self.harms.entry(*harm).or_default() += 1;
            _ = writeln!(finding, "!!! {harm:?}: {}", change.trim());
        }
        println!("{finding}{context}");
        self.harmed.push(case.name.clone());
    }
}

/// The first clause without its numbers and paths, so that like reasons are counted together.
fn gist(reason: &str) -> String {
    let clause = reason.split([';', '(']).next().unwrap_or_default();
    let words = clause
        .split_whitespace()
        .map(|word| if word.contains(|c: char| c == '/' || c.is_numeric()) { "#" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = 100.0 * self.rewritten as f64 / self.accepted.max(1) as f64;
        write!(f, "{} of {} ({percent:.0}%)", self.rewritten, self.accepted)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "submitted in both arms: {}", self.submitted)?;
        writeln!(f, "rewritten, of those that Slurm accepts without dagfit: {}", self.all)?;
        writeln!(f, "rewritten, of the plainly too large: {}", self.plainly_too_large)?;
        writeln!(f, "CPUs asked for: {} -> {}", self.cpus.0, self.cpus.1)?;
        for (cause, reasons) in &self.left {
            writeln!(f, "{:6} {cause}", reasons.values().sum::<usize>())?;
            let mut reasons = Vec::from_iter(reasons);
            reasons.sort_by_key(|&(_, count)| Reverse(count));
            for (reason, count) in reasons.into_iter().take(REASONS_SHOWN) {
                writeln!(f, "{count:12} {reason}")?;
            }
        }
        writeln!(f, "rewritten, run in both arms and compared: {}", self.compared)?;
        writeln!(f, "also run, but broken without dagfit: {}", self.without_baseline)?;
        writeln!(f, "harmed: {} {:?} {:?}", self.harmed.len(), self.harms, self.harmed)
    }
}
