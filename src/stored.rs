//! What the stored formats share: a hash that never changes, and the check of a file's version.

use serde::Deserialize;

/// FNV-1a, spelt out because its values are stored and compared across releases.
pub fn stable_hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}

/// [`stable_hash`], mixed so that its high bits differ even for names that are much alike.
pub(crate) fn spread_hash(name: &str) -> u64 {
    let hash = stable_hash(name.bytes());
    (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// A file's version alone. It is read first, because a newer file may hold keys unknown here.
#[derive(Deserialize)]
pub(crate) struct Versioned {
    version: Option<u32>,
}

impl Versioned {
    /// Refuses any version but `known`. Whether it may be left out is for the format to say.
    pub(crate) fn expect(self, format: &str, known: u32) -> Result<(), String> {
        match self.version {
            Some(version) if version != known => {
                Err(format!("{format} version {version}; this dagfit reads version {known}"))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hashes_never_change() {
        assert_eq!(stable_hash(*b"a"), 0xaf63_dc4c_8601_ec8c);
        assert_eq!(spread_hash("a"), 0x82b1_9d9c_4c2a_ffc0);
    }
}
