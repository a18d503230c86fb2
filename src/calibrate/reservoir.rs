//! A bounded, evenly spread sample of a stream, in contiguous blocks.

use serde::{Deserialize, Serialize};

/// Keeps every `stride`-th block of a stream. When it is full, every other block goes and the
/// stride doubles. No chance is involved, so a stream fed in several sittings gives the same sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reservoir<T> {
    blocks: Vec<Vec<T>>,
    block_len: usize,
    most_blocks: usize,
    stride: u64,
    seen: u64,
}

impl<T> Reservoir<T> {
    /// Holds up to `most_blocks` blocks of `block_len` items.
    pub fn new(block_len: usize, most_blocks: usize) -> Self {
        let (block_len, most_blocks) = (block_len.max(1), most_blocks.max(1).next_multiple_of(2));
        Self { blocks: Vec::new(), block_len, most_blocks, stride: 1, seen: 0 }
    }

    /// Counts the next item, and makes it only if it is kept.
    pub fn push(&mut self, make: impl FnOnce() -> T) {
        let (block, offset) =
            (self.seen / self.block_len as u64, self.seen % self.block_len as u64);
        self.seen += 1;
        if !block.is_multiple_of(self.stride) {
            return;
        }
        if offset == 0 {
            if self.blocks.len() == self.most_blocks {
                self.blocks = std::mem::take(&mut self.blocks).into_iter().step_by(2).collect();
                self.stride *= 2;
            }
            self.blocks.push(Vec::with_capacity(self.block_len));
        }
        if let Some(last) = self.blocks.last_mut() {
            last.push(make());
        }
    }

    /// The kept items, in the stream's order.
    pub fn items(&self) -> impl Iterator<Item = &T> + Clone {
        self.blocks.iter().flatten()
    }

    /// The same, by value.
    #[cfg(feature = "analysis")]
    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.blocks.into_iter().flatten()
    }

    /// How many items were offered.
    pub fn seen(&self) -> u64 {
        self.seen
    }
}
