//! The set of offsets that a group has already drawn, for sampling without replacement.

use graph_core::Key;

/// A set of offsets whose cost in time and memory depends on the number of picks, however long the
/// group is.
#[derive(Default)]
pub struct Seen {
    /// A bit for each offset, or a hash table of offsets plus one.
    words: Vec<u64>,
    hashed: bool,
}

impl Seen {
    /// Empties the set, for at most `picks` offsets in `0..len`.
    pub fn reset(&mut self, picks: usize, len: u64) {
        let (bitmap, table) = (len.div_ceil(64) as usize, (4 * picks).next_power_of_two());
        self.hashed = table < bitmap;
        self.words.clear();
        self.words.resize(bitmap.min(table), 0);
    }

    /// Adds `offset`, and tells whether it is new.
    #[inline(always)]
    pub fn insert(&mut self, offset: u64) -> bool {
        if !self.hashed {
            let (word, bit) = (&mut self.words[(offset / 64) as usize], 1 << (offset % 64));
            return std::mem::replace(word, *word | bit) & bit == 0;
        }
        let mask = self.words.len() - 1;
        let mut slot = Key::new(offset).bits() as usize & mask;
        while ![0, offset + 1].contains(&self.words[slot]) {
            slot = (slot + 1) & mask;
        }
        std::mem::replace(&mut self.words[slot], offset + 1) == 0
    }
}
