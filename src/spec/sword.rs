//! A SWORD query for one group (VII.3.1), in the XML of Figure II-4.
//!
//! A range has five numbers: the least allowed, the least and the most preferred, the most
//! allowed, and the penalty for missing the preference.

use quick_xml::escape::escape;

use super::requirement::Bound;
use super::{Floor, MAX_LATENCY, MAX_LOAD, Specification};
use crate::units::Bandwidth;

/// Figure VII-4's penalty for a host that is not idle.
const LOAD_PENALTY: f64 = 100.0;

pub(super) fn write(spec: &Specification) -> String {
    let application = spec.application;
    let mut group = String::new();
    let mut add = |name: &str, content: String| {
        group += &format!("    <{name}>{content}</{name}>\n");
    };
    // XML has no way to write most control characters.
    let is_barred = |letter: char| letter.is_control() || matches!(letter, '\u{FFFE}' | '\u{FFFF}');
    add("name", escape(application.name.replace(is_barred, " ")).into());
    add("num_machines", spec.hosts.to_string());
    if let Floor::ClockGhz(clock) = spec.floor {
        add("cpu_speed", at_least(clock));
    }
    add("cpu_load", format!("0.0, 0.0, 0.0, {MAX_LOAD:?}, {LOAD_PENALTY:?}"));
    if application.cores.0 > 1 {
        add("num_cpus", at_least(application.cores.0.into()));
    }
    if let Some(memory) = application.memory {
        add("free_mem", at_least(memory.mebibytes() as f64));
    }
    let milliseconds = MAX_LATENCY.0 * 1e3;
    add("latency", format!("0.0, 0.0, {milliseconds:?}, {milliseconds:?}, 0.0"));
    add("bandwidth", at_least(Bandwidth::REFERENCE.0 * 8.0 / 1e9));
    for requirement in &application.requirements {
        let content = match &requirement.bound {
            Bound::Is(text) => format!("<value>{text}, 0.0</value>"),
            Bound::AtLeast(number) => at_least(*number),
        };
        add(&requirement.attribute, content);
    }
    format!("<request>\n  <group>\n{group}  </group>\n</request>\n")
}

fn at_least(least: f64) -> String {
    format!("{least:?}, {least:?}, MAX, MAX, 0.0")
}
