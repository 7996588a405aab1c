//! How Slurm writes counts, times and sizes.

use crate::slurm::shell::Options;
use crate::units::{Bytes, Seconds};

/// A count above zero, where `k` stands for 1024.
pub(crate) fn count(text: &str) -> Option<u32> {
    let (number, factor) = text.strip_suffix(['k', 'K']).map_or((text, 1), |number| (number, 1024));
    number.parse::<u32>().ok()?.checked_mul(factor).filter(|&count| count > 0)
}

/// Whether a job or a step takes a whole core for each CPU that it asks for.
pub(crate) fn counts_cores(options: &Options) -> bool {
    let is_single = |hint: &str| {
        hint.split(',')
            .any(|hint| matches!(hint, "nomultithread" | "compute_bound" | "memory_bound"))
    };
    options.value("threads-per-core") == Some("1") || options.value("hint").is_some_and(is_single)
}

/// The least of `N`, `MIN-MAX` or a list of sizes, and whether it is the only one.
pub(crate) fn node_count(text: &str) -> Option<(u32, bool)> {
    let counts = text.split(['-', ',', ':']).map(count).collect::<Option<Vec<_>>>()?;
    Some((counts[0], counts.iter().all(|&count| count == counts[0])))
}

/// A time limit, rounded up to minutes. Zero is no limit.
pub(crate) fn time(text: &str) -> Option<Seconds> {
    if ["-1", "infinite", "unlimited"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return Some(UNLIMITED);
    }
    let minutes = (Seconds::from_clock(text).filter(|_| !text.contains('.'))?.0 / 60.0).ceil();
    Some(if minutes == 0.0 { UNLIMITED } else { Seconds(minutes * 60.0) })
}

/// Slurm's own stand-in for no limit: the most minutes that it can count.
const UNLIMITED: Seconds = Seconds(u32::MAX as f64 * 60.0);

/// Mebibytes, or a number with `K`, `M`, `G` or `T`.
pub(crate) fn memory(text: &str) -> Option<Bytes> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.to_ascii_uppercase().as_str() {
        "K" | "KB" => 10,
        "" | "M" | "MB" => 20,
        "G" | "GB" => 30,
        "T" | "TB" => 40,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(1 << shift).map(Bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_time_is_read() {
        let minutes = |text| time(text).map(|time| time.0 / 60.0);
        let forms = ["70", "1:30", "1:30:00", "2-12", "2-12:30", "1-0:0:1"];
        assert_eq!(forms.map(minutes), [70.0, 2.0, 90.0, 3600.0, 3630.0, 1441.0].map(Some));
        assert_eq!(["0", "UNLIMITED"].map(time), [Some(UNLIMITED); 2]);
        assert_eq!(["1h", "1:2:3:4", ""].map(time), [None; 3]);
    }
}
