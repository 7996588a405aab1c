//! Training the models: schedule the observation set, part by part, then fit.
//!
//! A part depends on the settings alone, so any split over threads, runs or machines gives the
//! same model, byte for byte.

pub(super) mod fit;
pub(super) mod observe;
mod parts;

use std::path::Path;
use std::str::FromStr;

use dagfit::predict::model::Model;
use dagfit::{Error, Result};
pub use observe::Settings;
use parts::Parts;
pub use parts::write_whole;

use crate::parallel::Workers;

/// One of several shares of the work, written `2/8` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, count: 1 };
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
        let shard = numbers.map(|(number, count)| Self { number, count });
        let valid = shard.filter(|shard| (1..=shard.count).contains(&shard.number));
        valid.ok_or("write I/N, with I from 1 to N")
    }
}

/// Makes the parts of `shard` that `folder` lacks, and tells how many those were.
pub fn observe(
    settings: &Settings,
    folder: &Path,
    shard: Shard,
    workers: Workers,
) -> Result<usize> {
    std::fs::create_dir_all(folder).map_err(|why| Error::in_file(folder, why))?;
    let parts = Parts { folder, settings };
    // Dealing by size gives every shard as many large DAGs.
    let mut dealt: Vec<_> = settings.shapes().into_iter().enumerate().collect();
    dealt.sort_by_key(|(_, shape)| shape.tasks);
    let mut own: Vec<_> = dealt.into_iter().skip(shard.number - 1).step_by(shard.count).collect();
    own.sort_by_key(|&(position, _)| position);

    let mut missing = Vec::new();
    for (_, shape) in own {
        if parts.load(shape)?.is_none() {
            missing.push(shape);
        }
    }
    let stored = workers.map(&missing, |&shape| parts.store(&settings.observe(shape)));
    stored.into_iter().collect::<Result<()>>().map(|()| missing.len())
}

/// Fits the model to the parts in `folder`, which must all be there.
pub fn merge(settings: &Settings, folder: &Path) -> Result<Model> {
    let (parts, shapes) = (Parts { folder, settings }, settings.shapes());
    let loaded = shapes.iter().map(|&shape| parts.load(shape)).collect::<Result<Vec<_>>>()?;
    if let Some(first) = loaded.iter().position(Option::is_none) {
        let (missing, all) = (loaded.iter().filter(|part| part.is_none()).count(), shapes.len());
        let cause = format!("missing, as are {missing} of the {all} parts in all");
        return Err(Error::in_file(parts.path(shapes[first]), cause));
    }
    let observations: Vec<_> = loaded.into_iter().flatten().collect();
    Model::new(fit::tables(settings, &observations)).map_err(|why| Error::in_file(folder, why))
}
