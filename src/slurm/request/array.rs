//! The indices of a Slurm job array, as `--array` writes them: `1-100:2,200%10`.

use std::str::FromStr;

use crate::units::Slots;

/// The highest index that Slurm's `MaxArraySize` can be set to allow.
const MAX_INDEX: u32 = 4_000_000;

/// A set of indices, and how many of them may run at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// In ascending order of their first index. They may overlap.
    ranges: Vec<Range>,
    /// The user's `%N`. Slurm takes `%0` for no limit.
    pub limit: Option<Slots>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Range {
    first: u32,
    last: u32,
    step: u32,
}

impl Array {
    /// The number of tasks. An index that is named twice runs once.
    pub fn count(&self) -> u32 {
        if self.overlaps() { self.indices().count() as u32 } else { self.named() as u32 }
    }

    /// Each index once, in ascending order.
    pub fn indices(&self) -> impl Iterator<Item = u32> {
        let highest = self.ranges.iter().map(|range| range.last).max().unwrap_or(0);
        let mut named = vec![false; highest as usize + 1];
        for range in &self.ranges {
            for index in (range.first..=range.last).step_by(range.step as usize) {
                named[index as usize] = true;
            }
        }
        (0..).zip(named).filter_map(|(index, named)| named.then_some(index))
    }

    /// The text of an `--array` with its `%N` set to `limit`.
    pub fn throttled(text: &str, limit: Slots) -> String {
        let indices = text.split_once('%').map_or(text, |(indices, _)| indices);
        format!("{}%{limit}", without_brackets(indices))
    }

    fn overlaps(&self) -> bool {
        self.ranges.windows(2).any(|pair| pair[1].first <= pair[0].last)
    }

    /// The number of indices, counting repeats.
    fn named(&self) -> u64 {
        self.ranges.iter().map(|range| u64::from((range.last - range.first) / range.step) + 1).sum()
    }
}

impl FromStr for Array {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("{text:?} is not an array such as 1-100, 1,4,9 or 0-15:4%2");
        let (indices, limit) = without_brackets(text).split_once('%').unwrap_or((text, "0"));
        let limit = Slots(number(limit).ok_or_else(malformed)?);
        let ranges = indices.split(',').filter(|range| !range.is_empty()).map(range);
        let ranges = ranges.collect::<Option<Vec<_>>>().filter(|ranges| !ranges.is_empty());
        let mut ranges = ranges.ok_or_else(malformed)?;
        ranges.sort_unstable();
        let array = Self { ranges, limit: (limit.0 > 0).then_some(limit) };
        if array.ranges.iter().any(|range| range.last > MAX_INDEX) {
            return Err(format!("an index is over Slurm's limit of {MAX_INDEX}"));
        }
        // Overlapping ranges are counted index by index, and slurmctld must not wait for that.
        if array.named() > 2 * u64::from(MAX_INDEX) {
            return Err("the ranges repeat millions of indices".into());
        }
        Ok(array)
    }
}

fn without_brackets(text: &str) -> &str {
    text.trim().trim_start_matches('[').trim_end_matches(']')
}

fn number(text: &str) -> Option<u32> {
    text.trim().parse().ok()
}

fn range(text: &str) -> Option<Range> {
    let text = without_brackets(text);
    let Some((first, rest)) = text.split_once('-') else {
        return number(text).map(|index| Range { first: index, last: index, step: 1 });
    };
    let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
    let (first, last) = (number(first)?, number(without_brackets(last))?);
    let step = number(step).filter(|&step| step > 0)?;
    (first <= last).then_some(Range { first, last, step })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_form_is_counted() {
        for (text, count, limit) in [
            ("7", 1, None),
            ("0-31", 32, None),
            ("1,3,5,7", 4, None),
            ("1-7:2", 4, None),
            ("1-8:2", 4, None),
            ("0-15%4", 16, Some(4)),
            ("0,6,16-32:4%0", 7, None),
            ("[1-5%2]", 5, Some(2)),
            ("001-010", 10, None),
            ("1-10,5-12,3", 12, None),
            ("1-9:2,2-10:2", 10, None),
            ("0-4000000", 4_000_001, None),
        ] {
            let array: Array = text.parse().unwrap();
            assert_eq!((array.count(), array.limit), (count, limit.map(Slots)), "{text}");
        }
    }

    #[test]
    fn what_slurm_refuses_is_refused() {
        for text in ["", "%2", "5-1", "1-5:0", "1-", "-3", "a", "1-5%x", "3:2", "1-$N", "4000001"] {
            assert!(text.parse::<Array>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_throttle_replaces_the_one_before() {
        assert_eq!(Array::throttled("1-10", Slots(2)), "1-10%2");
        assert_eq!(Array::throttled("[1,4-9%5]", Slots(2)), "1,4-9%2");
    }
}
