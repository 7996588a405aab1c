//! vgDL: one TightBag, whose closeness stands for the network's needs (VII.4.1).

use super::{Floor, Specification};

pub(super) fn write(spec: &Specification) -> String {
    let Specification { application, hosts, best_hosts, floor } = spec;
    let mut needs = Vec::new();
    if let Floor::ClockGhz(clock) = floor {
        needs.push(format!("Clock >= {:.0}", clock * 1e3));
    }
    needs.push("Load == 0".into());
    needs.extend((application.cores.0 > 1).then(|| format!("Cpus >= {}", application.cores)));
    needs.extend(application.memory.map(|memory| format!("Memory >= {}", memory.mebibytes())));
    needs.extend(application.requirements.iter().map(|requirement| requirement.expression("")));
    let needs = needs.join(") && (");
    format!(
        "VG =\n{{\n  TightBagOf(nodes) [{hosts}:{best_hosts}]\n  {{\n    nodes = [({needs})]\n  }}\n}}\n"
    )
}
