//! How fast the machine was that a record comes from.

use super::Record;
use crate::site::Site;

/// No real machine is this many times faster or slower than the reference.
const MAX_RATIO: f64 = 20.0;

/// Speeds relative to the site's speed 1.
#[derive(Clone, Debug, Default)]
pub struct Speeds {
    reference_mips: Option<f64>,
    /// The host list and the speed of each class that has both.
    classes: Vec<(String, f64)>,
}

impl Speeds {
    /// `usual_mips` has speed 1 if the site's description does not relate Mips to speed.
    pub fn new(site: &Site, usual_mips: Option<f64>) -> Self {
        let known = || site.classes.iter().zip(site.speeds());
        let reference = known().find_map(|(class, speed)| Some(f64::from(class.mips?) / speed?));
        let classes = known().filter_map(|(class, speed)| class.hosts.clone().zip(speed));
        let reference_mips = reference.filter(|&mips| mips > 0.0).or(usual_mips);
        Self { reference_mips, classes: classes.collect() }
    }

    /// 1 for a machine of which nothing is known.
    pub fn of(&self, record: &Record) -> f64 {
        let by_mips = record.mips.zip(self.reference_mips).map(|(mips, usual)| mips / usual);
        let by_name = || {
            let host = record.host.as_deref()?;
            let names = [host, host.split('.').next()?];
            let holds = |list: &str| names.iter().any(|name| is_listed(list, name));
            self.classes.iter().find(|(list, _)| holds(list)).map(|&(_, speed)| speed)
        };
        by_mips.or_else(by_name).unwrap_or(1.0).clamp(MAX_RATIO.recip(), MAX_RATIO)
    }
}

/// Whether a list such as `login,n[01-16,20]` holds `host`.
fn is_listed(list: &str, host: &str) -> bool {
    let mut in_brackets = false;
    let mut entries = list.split(|letter| {
        in_brackets = (in_brackets || letter == '[') && letter != ']';
        letter == ',' && !in_brackets
    });
    entries.any(|entry| fits(entry.trim(), host).is_some())
}

fn fits(mut entry: &str, mut host: &str) -> Option<()> {
    while let Some((prefix, rest)) = entry.split_once('[') {
        let (ranges, after) = rest.split_once(']')?;
        let rest = host.strip_prefix(prefix)?;
        (entry, host) = (after, rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let number: u64 = rest[..rest.len() - host.len()].parse().ok()?;
        ranges.split(',').find_map(|range| {
            let (low, high) = range.split_once('-').unwrap_or((range, range));
            (low.parse().ok()?..=high.parse().ok()?).contains(&number).then_some(())
        })?;
    }
    (entry == host).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_is_known_by_its_mips_or_else_by_its_name() {
        let site = Site::from_toml(
            "class = [{ name = 'old', hosts = 'login,n[01-04,9]', speed = 0.5, mips = 1000 },
                      { name = 'new', hosts = 'r[1-2]n[5-8]', speed = 2 }]",
        );
        let speeds = Speeds::new(&site, Some(7.0));
        let on = |host: &str, mips| {
            speeds.of(&Record { host: Some(host.to_owned()), mips, ..Record::default() })
        };
        let named = ["n03.example.org", "n9", "login", "r2n5", "n05", "r3n5"];
        assert_eq!(named.map(|host| on(host, None)), [0.5, 0.5, 0.5, 2.0, 1.0, 1.0]);
        assert_eq!(on("n03", Some(3000.0)), 1.5);
    }
}
