//! Slurm's host ranges, such as `gpu[01-04,07],login`.

use std::collections::{BTreeMap, BTreeSet};

/// Several times the largest cluster, and small enough to hold in memory.
pub const MAX_HOSTS: usize = 1_000_000;

/// DNS allows no longer name.
const MAX_NAME_BYTES: usize = 255;

/// Every name in `list`, in order.
pub fn expand(list: &str) -> Result<Vec<String>, String> {
    let mut inside = false;
    let separates = |letter: char| {
        inside = (inside || letter == '[') && letter != ']';
        !inside && (letter == ',' || letter.is_whitespace())
    };
    let mut hosts = Vec::new();
    for pattern in list.split(separates).filter(|pattern| !pattern.is_empty()) {
        let names = expand_one(pattern, MAX_HOSTS - hosts.len());
        hosts.extend(names.map_err(|why| format!("the host range {pattern:?} {why}"))?);
    }
    Ok(hosts)
}

fn expand_one(mut rest: &str, room: usize) -> Result<Vec<String>, String> {
    let too_many = || format!("takes the list past {MAX_HOSTS} hosts");
    let mut names = vec![String::new()];
    while let Some((text, tail)) = rest.split_once('[') {
        let (ranges, tail) = tail.split_once(']').ok_or("lacks a ]")?;
        let mut numbers = Vec::new();
        for range in ranges.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let bounds = first.parse::<u64>().ok().zip(last.parse::<u64>().ok());
            let bounds = bounds.filter(|(low, high)| low <= high);
            let (low, high) =
                bounds.ok_or_else(|| format!("has {range:?}, which is not N or N-M"))?;
            if high - low >= (room / names.len() - numbers.len()) as u64 {
                return Err(too_many());
            }
            numbers.extend((low..=high).map(|number| format!("{number:00$}", first.len())));
        }
        if names[0].len()
            + text.len()
            + numbers[0].len()
            + tail.split('[').next().map_or(0, str::len)
            > MAX_NAME_BYTES
        {
            return Err(format!("gives names of over {MAX_NAME_BYTES} bytes"));
        }
        let longer = |name| numbers.iter().map(move |number| format!("{name}{text}{number}"));
        names = names.iter().flat_map(longer).collect();
        rest = tail;
    }
    if names.len() > room {
        return Err(too_many());
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

/// The shortest list that this knows for `hosts`: names that differ in their first label's last
/// number share a range.
pub fn compress<'a>(hosts: impl IntoIterator<Item = &'a str>) -> String {
    let mut families: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let mut plain = BTreeSet::new();
    for host in hosts {
        let (label, domain) = host.split_at(host.find('.').unwrap_or(host.len()));
        let (stem, digits) =
            label.split_at(label.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        match digits.parse::<u32>() {
            Ok(number) => {
                families.entry((stem, domain)).or_default().insert((digits.len(), number))
            }
            Err(_) => plain.insert(host),
        };
    }
    let list =
        |((stem, domain), numbers): ((&str, &str), BTreeSet<(usize, u32)>)| match numbers.len() {
            1 => format!("{stem}{}{domain}", ranges(numbers)),
            _ => format!("{stem}[{}]{domain}", ranges(numbers)),
        };
    let lists = plain.into_iter().map(String::from).chain(families.into_iter().map(list));
    lists.collect::<Vec<_>>().join(",")
}

/// `numbers` come with the width to which they are padded.
fn ranges(numbers: BTreeSet<(usize, u32)>) -> String {
    let mut runs: Vec<(usize, u32, u32)> = Vec::new();
    for (width, number) in numbers {
        match runs.last_mut() {
            Some((padding, _, last))
                if last.checked_add(1) == Some(number)
                    && format!("{number:0padding$}").len() == width =>
            {
                *last = number;
            }
            _ => runs.push((width, number, number)),
        }
    }
    let text = |(width, first, last): (usize, u32, u32)| match first == last {
        true => format!("{first:0width$}"),
        false => format!("{first:0width$}-{last:0width$}"),
    };
    runs.into_iter().map(text).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_padding_and_may_repeat() {
        assert_eq!(expand("a[09-10,3],b").unwrap(), ["a09", "a10", "a3", "b"]);
        assert_eq!(expand("r[1-2]n[0-1].x").unwrap(), ["r1n0.x", "r1n1.x", "r2n0.x", "r2n1.x"]);
    }

    #[test]
    fn a_broken_or_endless_range_is_refused_at_once() {
        for list in ["a[1-", "a[3-1]", "a[x]", "a[0-18446744073709551615]", "a[0-9999]b[0-9999]"] {
            assert!(expand(list).unwrap_err().starts_with("the host range"), "{list}");
        }
    }

    #[test]
    fn compressing_undoes_expanding() {
        for list in ["e[1-12].x.org", "login,n[0001-0003,0007]", "n,n5", "n[9,010]"] {
            assert_eq!(compress(expand(list).unwrap().iter().map(String::as_str)), list);
        }
    }
}
