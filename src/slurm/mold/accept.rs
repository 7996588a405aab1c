//! The half that runs in slurmctld: checking a mold, and wording it as Slurm's fields.

use super::{Mold, NoMold, Part, Setting};
use crate::site::NodeClass;
use crate::units::{Nodes, Slots};

/// What to write into the job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Molded {
    pub nodes: Nodes,
    /// `None` if the job had only one place to go.
    pub partition: Option<String>,
    /// A hard constraint, since the mapping holds only on these nodes. `None` if all are alike.
    pub constraint: Option<String>,
    /// The value of [`MAPPING_VARIABLE`](super::MAPPING_VARIABLE): `FEATURE:NODES:ROWS` for each
    /// class, joined by commas, where the feature `*` stands for any node.
    pub mapping: String,
}

impl Mold {
    /// Accepts only nodes that exist, in a number and a partition that the job may have.
    pub fn accept(&self, setting: &Setting<'_>) -> Result<Molded, NoMold> {
        let partitions = setting.partitions()?;
        if !partitions.contains(&self.partition.as_str()) {
            return Err(NoMold::Invalid);
        }
        let venue = setting.venue(&self.partition)?;
        let mut stock: Vec<_> = venue.stock.iter().collect();
        let mut features = Vec::new();
        for Part { class, nodes, .. } in &self.parts {
            let found = stock.iter().position(|stock| stock.class.name == *class);
            let found = stock.swap_remove(found.ok_or(NoMold::Invalid)?);
            if !(1..=found.nodes).contains(&nodes.0) {
                return Err(NoMold::Invalid);
            }
            features.push(NodeClass::any_of([found.class]));
        }
        let nodes = self.parts.iter().map(|part| part.nodes.0).fold(0, u32::saturating_add);
        if !venue.slots.contains(&Slots(nodes)) {
            return Err(NoMold::Invalid);
        }
        let entry = |(part, feature): (&Part, &Option<String>)| {
            format!("{}:{}:{}", feature.as_deref().unwrap_or("*"), part.nodes, part.rows)
        };
        Ok(Molded {
            nodes: Nodes(nodes),
            partition: (partitions.len() > 1).then(|| self.partition.clone()),
            constraint: self.constraint(&features)?,
            mapping: self.parts.iter().zip(&features).map(entry).collect::<Vec<_>>().join(","),
        })
    }

    /// One feature, or Slurm's counted form `[fast*4&mid*2]`.
    fn constraint(&self, features: &[Option<String>]) -> Result<Option<String>, NoMold> {
        if let [only] = features {
            return Ok(only.clone());
        }
        let counted = |(part, feature): (&Part, &Option<String>)| {
            Some(format!("{}*{}", feature.as_ref()?, part.nodes))
        };
        let counts: Option<Vec<_>> = self.parts.iter().zip(features).map(counted).collect();
        let text = counts.map(|counts| format!("[{}]", counts.join("&")));
        text.filter(|text| text.len() <= crate::site::MAX_CONSTRAINT_BYTES)
            .map(Some)
            .ok_or(NoMold::Invalid)
    }
}
