//! The Montage mosaics of Table V-8, with the runtimes of Table IV-2.
//!
//! The tables give the levels. The edges follow Montage itself: a difference is fitted for each
//! pair of overlapping images, and each tile of the mosaic gathers a run of corrected images.

use dagfit::units::{Bytes, Seconds};
use dagfit::workflow::{BuildError, Builder, Vertex, VertexId, Workflow};

use super::output_size;

/// The two ends of the range of file sizes in IV.3.1.
const IMAGE: Bytes = Bytes(4_000_000);
const TABLE: Bytes = Bytes(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Montage {
    images: usize,
    overlaps: usize,
    tiles: usize,
}

/// A task as its children see it.
type Output = (VertexId, Bytes);

impl Montage {
    /// Three square degrees: 1,629 tasks.
    pub const SMALL: Self = Self { images: 334, overlaps: 935, tiles: 12 };
    /// Five square degrees: 4,469 tasks.
    pub const LARGE: Self = Self { images: 892, overlaps: 2633, tiles: 25 };

    /// With a `ccr`, each output is sized from its task's runtime and not as in Montage.
    pub fn generate(self, ccr: Option<f64>) -> Workflow {
        self.build(ccr).expect("Montage is a small DAG with distinct names")
    }

    fn build(self, ccr: Option<f64>) -> Result<Workflow, BuildError> {
        let mut builder = Builder::new();
        let mut level = |name: &str, seconds, size, inputs: Vec<Vec<Output>>| {
            let runtime = Seconds(seconds);
            let vertex = Vertex { program: builder.program(name), ..Vertex::lasting(runtime) };
            let size = ccr.map_or(size, |ccr| output_size(runtime, ccr));
            let mut outputs = Vec::new();
            for (number, inputs) in inputs.into_iter().enumerate() {
                let id = builder.add(&format!("{name}_{number}"), vertex)?;
                inputs.into_iter().try_for_each(|(from, size)| builder.transfer(from, id, size))?;
                outputs.push((id, size));
            }
            Ok::<Vec<Output>, BuildError>(outputs)
        };

        let projected = level("mProject", 8.2, IMAGE, vec![Vec::new(); self.images])?;
        let pairs = self.overlapping().map(|(a, b)| vec![projected[a], projected[b]]);
        let fits = level("mDiffFit", 2.0, TABLE, pairs.collect())?;
        let all_fits = level("mConcatFit", 68.0, TABLE, vec![fits])?;
        let model = level("mBgModel", 56.0, TABLE, vec![all_fits])?[0];
        let with_model = projected.iter().map(|&image| vec![image, model]);
        let corrected = level("mBackground", 1.0, IMAGE, with_model.collect())?;
        let edge = |tile: usize| tile * self.images / self.tiles;
        let tiles = (0..self.tiles).map(|tile| corrected[edge(tile)..edge(tile + 1)].to_vec());
        let tables = level("mImgtbl", 6.0, TABLE, tiles.collect())?;
        level("mAdd", 40.0, IMAGE, tables.into_iter().map(|table| vec![table]).collect())?;
        builder.build()
    }

    /// The images lie in rows, and overlap their neighbours beside, below and diagonally.
    fn overlapping(self) -> impl Iterator<Item = (usize, usize)> {
        let row = self.images.isqrt();
        let neighbours = move |a| [1, row, row + 1, row - 1].map(|step| (a, a + step));
        let mut pairs: Vec<_> = (0..self.images).flat_map(neighbours).collect();
        pairs.retain(|&(_, b)| b < self.images);
        pairs.sort_by_key(|&(a, b)| (b - a == row - 1, b - a));
        pairs.truncate(self.overlaps);
        pairs.sort_unstable();
        pairs.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use dagfit::workflow::{Characteristics, Levels};

    use super::*;

    #[test]
    fn the_levels_are_those_of_table_v_8() {
        let sizes = |montage: Montage| Levels::of(&montage.generate(None)).sizes().to_vec();
        assert_eq!(sizes(Montage::SMALL), [334, 935, 1, 1, 334, 12, 12]);
        assert_eq!(sizes(Montage::LARGE), [892, 2633, 1, 1, 892, 25, 25]);
    }

    #[test]
    fn a_given_ccr_measures_back_and_the_regularity_is_negative() {
        let measured = Characteristics::of(&Montage::SMALL.generate(Some(2.0)));
        assert!((measured.ccr - 2.0).abs() < 1e-9);
        assert!(measured.regularity < 0.0);
    }
}
