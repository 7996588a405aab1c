//! Adjacency lists in two flat arrays (compressed sparse rows).

use std::ops::Range;

use super::VertexId;

#[derive(Clone, Debug)]
pub(super) struct Rows {
    starts: Vec<u32>,
    entries: Vec<VertexId>,
}

impl Rows {
    /// Groups `(row, entry)` pairs by row, keeping their order within each row.
    pub(super) fn group(
        rows: usize,
        pairs: impl Iterator<Item = (VertexId, VertexId)> + Clone,
    ) -> Self {
        let mut starts = vec![0u32; rows + 1];
        pairs.clone().for_each(|(row, _)| starts[row as usize + 1] += 1);
        for row in 0..rows {
            starts[row + 1] += starts[row];
        }
        let mut next = starts.clone();
        let mut entries = vec![0; starts[rows] as usize];
        pairs.for_each(|(row, entry)| {
            entries[next[row as usize] as usize] = entry;
            next[row as usize] += 1;
        });
        Self { starts, entries }
    }

    /// The same edges seen from their other end. Each row comes out in ascending order.
    pub(crate) fn transposed(&self) -> Self {
        let rows = self.starts.len() - 1;
        let flipped = |row| self.row(row).iter().map(move |&entry| (entry, row));
        Self::group(rows, (0..rows as u32).flat_map(flipped))
    }

    /// Puts each row in ascending order, without repeats.
    pub(crate) fn sort_and_dedup(&mut self) {
        let (mut kept, mut start) = (0, 0);
        for row in 1..self.starts.len() {
            let (first, end) = (kept, self.starts[row] as usize);
            self.entries[start..end].sort_unstable();
            for position in start..end {
                if kept == first || self.entries[kept - 1] != self.entries[position] {
                    self.entries[kept] = self.entries[position];
                    kept += 1;
                }
            }
            start = end;
            self.starts[row] = kept as u32;
        }
        self.entries.truncate(kept);
    }

    pub(super) fn entries(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn lengths(&self) -> impl Iterator<Item = u32> + '_ {
        self.starts.windows(2).map(|bounds| bounds[1] - bounds[0])
    }

    pub(super) fn span(&self, row: VertexId) -> Range<usize> {
        self.starts[row as usize] as usize..self.starts[row as usize + 1] as usize
    }

    pub(super) fn row(&self, row: VertexId) -> &[VertexId] {
        &self.entries[self.span(row)]
    }
}
