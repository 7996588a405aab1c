//! An HTCondor pool, from `condor_status`.
//!
//! A static or partitionable slot counts as one machine, since no job is larger than a slot.
//! Dynamic slots are parts of a partitionable one, and show as its load.

use std::collections::BTreeMap;

use anyhow::Result;
use dagfit::site::{NodeClass, Site};
use dagfit::source::Source;
use dagfit::units::Bytes;
use serde_json::Value;

use crate::batch::classify::{Machine, classify};
use crate::batch::tool;

const ATTRIBUTES: &str = "Name,Machine,SlotType,DynamicSlot,PartitionableSlot,BackfillSlot,State,Offline,\
    Absent,Cpus,Memory,GPUs,TotalSlotCpus,TotalSlotMemory,TotalSlotGPUs,Mips,CpuFamily,CpuModelNumber,\
    TotalLoadAvg,TotalCondorLoadAvg,TotalCpus";

/// The attributes of one slot by their lower-case names, and the line on which they begin.
struct Ad {
    line: u32,
    values: BTreeMap<String, String>,
}

/// Asks the live pool.
pub fn discover(named: &[NodeClass]) -> Result<Site> {
    read(&[tool::output_of("condor_status", &["-long", "-attributes", ATTRIBUTES])?], named)
}

pub fn read(sources: &[Source], named: &[NodeClass]) -> Result<Site> {
    // A slot that is listed twice counts once.
    let mut slots = BTreeMap::new();
    for source in sources {
        let json = source.text().trim_start().starts_with('[');
        for ad in if json { json_ads(source)? } else { long_ads(source)? } {
            let machine = ad.machine().map_err(|cause| source.error(ad.line, cause))?;
            let name = ad.text("name").map_or_else(|| slots.len().to_string(), String::from);
            slots.extend(machine.map(|machine| (name, machine)));
        }
    }
    let machines: Vec<_> = slots.into_values().collect();
    let classes = classify(&machines, named)?.into_iter().map(|(class, _)| class).collect();
    Ok(Site { classes, ..Site::default() })
}

fn long_ads(source: &Source) -> dagfit::Result<Vec<Ad>> {
    let (mut ads, mut open) = (Vec::new(), None::<Ad>);
    for (line, text) in source.lines().filter(|(_, text)| !text.trim_start().starts_with('#')) {
        if text.trim().is_empty() {
            ads.extend(open.take());
            continue;
        }
        let cause = "not `Attribute = value`; save the pool with `condor_status -long` or `-json`";
        let (name, value) = text.split_once('=').ok_or_else(|| source.error(line, cause))?;
        let ad = open.get_or_insert_with(|| Ad { line, values: BTreeMap::new() });
        if ad
            .values
            .insert(name.trim().to_lowercase(), value.trim().trim_matches('"').into())
            .is_some()
        {
            let cause = format!("{} is set twice; slots are separated by empty lines", name.trim());
            return Err(source.error(line, cause));
        }
    }
    Ok(ads.into_iter().chain(open).collect())
}

fn json_ads(source: &Source) -> dagfit::Result<Vec<Ad>> {
    let attribute = |(name, value): (String, Value)| {
        (name.to_lowercase(), value.as_str().map_or_else(|| value.to_string(), String::from))
    };
    let ad = |object: BTreeMap<String, Value>| Ad {
        line: 1,
        values: object.into_iter().map(attribute).collect(),
    };
    Ok(source.json::<Vec<_>>()?.into_iter().map(ad).collect())
}

impl Ad {
    fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    fn is(&self, name: &str, value: &str) -> bool {
        self.text(name).is_some_and(|text| text.eq_ignore_ascii_case(value))
    }

    /// `None` also for an expression, or for the -1 of a benchmark that has not run.
    fn number(&self, name: &str) -> Option<f64> {
        self.text(name)?.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
    }

    /// `None` for a slot that shares the resources of another.
    fn machine(&self) -> Result<Option<Machine>, String> {
        let host = self.text("machine").or_else(|| self.text("name")?.rsplit('@').next());
        let host = host.ok_or("this is no slot: it has neither Machine nor Name")?;
        if self.is("dynamicslot", "true")
            || self.is("slottype", "dynamic")
            || self.is("backfillslot", "true")
        {
            return Ok(None);
        }
        let whole = |name: &str| self.number(&format!("totalslot{name}")).or(self.number(name));
        let cores =
            whole("cpus").ok_or_else(|| format!("a slot of {host} has no number of Cpus"))?;
        let partitionable =
            self.is("partitionableslot", "true") || self.is("slottype", "partitionable");
        let busy = match self.text("state") {
            _ if partitionable => self.number("cpus").map(|free| cores - free),
            Some(_) if self.is("state", "unclaimed") || self.is("state", "backfill") => Some(0.0),
            state => state.map(|_| cores),
        };
        let away =
            [("state", "owner"), ("state", "drained"), ("offline", "true"), ("absent", "true")];
        let processor = self.number("cpufamily").zip(self.number("cpumodelnumber"));
        Ok(Some(Machine {
            host: host.into(),
            cores: cores as u32,
            memory: whole("memory").map(|size| Bytes::from_mebibytes(size as u64)),
            gpus: whole("gpus").unwrap_or(0.0) as u32,
            mips: self.number("mips").map(|mips| mips as u32).filter(|&mips| mips > 0),
            processor: processor.map(|(family, model)| format!("f{family}m{model}")),
            working: !away.iter().any(|(name, value)| self.is(name, value)),
            busy_cores: busy.map(|cores| cores as u32),
            background_load: self.background_load(),
            ..Machine::default()
        }))
    }

    fn background_load(&self) -> Option<f64> {
        let others = self.number("totalloadavg")? - self.number("totalcondorloadavg")?;
        Some(others / self.number("totalcpus")?.max(1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classes(text: &str, named: &[NodeClass]) -> Vec<String> {
        let show = |class: NodeClass| {
            let (nodes, idle) = (class.nodes.unwrap(), class.idle_nodes.unwrap_or_default());
            format!("{} {} {nodes}/{idle} {:?}", class.name, class.hosts.unwrap(), class.mips)
        };
        read(&[Source::from_text("f", text)], named)
            .unwrap()
            .classes
            .into_iter()
            .map(show)
            .collect()
    }

    fn slots(mips: &[&str]) -> String {
        let slot = |(n, mips)| {
            format!("Name = \"slot1@e{n}.org\"\nCpus = 1\nState = \"Unclaimed\"\nMips = {mips}\n\n")
        };
        (1..).zip(mips).map(slot).collect()
    }

    #[test]
    fn a_partitionable_slot_counts_whole_and_its_children_not_at_all() {
        let text = r#"[
            {"Name": "slot1@a", "PartitionableSlot": true, "TotalSlotCpus": 8, "Cpus": 2,
             "TotalSlotMemory": 16000, "Memory": 100, "TotalSlotGPUs": 2, "GPUs": 0, "Mips": 900},
            {"Name": "slot1_1@a", "DynamicSlot": true, "Cpus": 6}]"#;
        assert_eq!(classes(text, &[]), ["8c-16g-2gpu a 1/0 Some(900)"]);
        let site = read(&[Source::from_text("f", text)], &[]).unwrap();
        assert_eq!(site.classes[0].load.unwrap().0, 0.75);
    }

    #[test]
    fn benchmark_noise_does_not_split_a_class_but_speed_and_silence_do() {
        let found = classes(&slots(&["3000", "2900", "1000", "undefined", "-1"]), &[]);
        let expected = [
            "1c e[1-2].org 2/2 Some(2900)",
            "1c-2 e3.org 1/1 Some(1000)",
            "1c-3 e[4-5].org 2/2 None",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn the_admin_names_a_class_by_its_short_host_names() {
        let lab =
            NodeClass { name: "lab".into(), hosts: Some("e[2-9]".into()), ..NodeClass::default() };
        let found = classes(&slots(&["3000", "2900", "1000"]), &[lab]);
        assert_eq!(found, ["lab e[2-3].org 2/2 Some(1000)", "1c e1.org 1/1 Some(3000)"]);
    }

    #[test]
    fn the_default_table_is_refused_with_what_to_run() {
        let error = read(&[Source::from_text("f", "\nName  OpSys  Arch\n")], &[]).unwrap_err();
        assert!(error.to_string().starts_with("f:2: not `Attribute = value`; save the pool with"));
    }
}
