//! A Gangmatch ClassAd, with a port for each host (VII.2.1).

use super::classad::{addressed_to, is_self_contained, quoted};
use super::{Floor, MAX_LOAD, Specification};

pub(super) fn write(spec: &Specification, left_out: &mut Vec<String>) -> String {
    let application = spec.application;
    let rank = if matches!(spec.floor, Floor::Mips(_)) { "Mips" } else { "Speed" };
    let constraint = constraints(spec, left_out).join(" &&\n        ");
    let port = format!(
        "    [ Label = cpu;\n      Rank = cpu.{rank};\n      Constraint = {constraint}\n    ]"
    );
    format!(
        "[ Type = \"Job\";\n  Owner = {};\n  Cmd = {};\n  Ports = {{\n{}\n  }}\n]\n",
        quoted(&application.owner),
        quoted(&application.name),
        vec![port.as_str(); spec.hosts.0 as usize].join(",\n"),
    )
}

fn constraints(spec: &Specification, left_out: &mut Vec<String>) -> Vec<String> {
    let application = spec.application;
    let mut all = vec!["cpu.Type == \"Machine\"".to_owned(), format!("cpu.LoadAvg <= {MAX_LOAD}")];
    match spec.floor {
        // Figure VII-3 compares with the string "2.45GHz", which would order "10GHz" below it.
        Floor::ClockGhz(clock) => all.push(format!("cpu.Speed >= {clock:?}")),
        Floor::Mips(mips) => all.push(format!("cpu.Mips >= {mips}")),
        _ => {}
    }
    all.extend((application.cores.0 > 1).then(|| format!("cpu.Cpus >= {}", application.cores)));
    all.extend(application.memory.map(|memory| format!("cpu.Memory >= {}", memory.mebibytes())));
    all.extend(application.requirements.iter().map(|requirement| requirement.expression("cpu.")));
    match &application.classad_requirements {
        Some(own) if is_self_contained(own) => all.push(format!("({})", addressed_to("cpu", own))),
        Some(own) => left_out.push(format!("requirements = {own}")),
        None => {}
    }
    all
}
