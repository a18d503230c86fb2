//! What the camera has lately seen, for `accept`.
//!
//! Frames are kept in contiguous blocks. When all are taken, one from before the trouble goes, or
//! else the one whose neighbours are closest, so the rest spread over the whole trouble at any
//! frame rate. Blocks are reused, so once they are all taken nothing is allocated.

use anyhow::Result;

use super::sample::Sample;
use crate::calibrate::Recorder;
use crate::monitor::Observation;

const BLOCK_LEN: usize = 24;
const BUDGET_BYTES: usize = 1 << 20;
const FEWEST_BLOCKS: usize = 8;
const MOST_BLOCKS: usize = 128;
/// While nothing is wrong, "lately" is ten minutes, or more if the blocks reach further.
const LATELY_MILLIS: u64 = 600_000;

#[derive(Default)]
pub struct Recent {
    /// Oldest first.
    blocks: Vec<Block>,
    most_blocks: usize,
}

#[derive(Default)]
struct Block {
    first_frame: u64,
    len: usize,
    samples: Vec<Sample>,
}

impl Block {
    fn end(&self) -> u64 {
        self.first_frame + self.len as u64
    }
}

impl Recent {
    /// `trouble_since` is the first frame that an `accept` would now take, if anything is wrong.
    pub fn push(
        &mut self,
        frame: u64,
        seen: &Observation,
        faulty: bool,
        trouble_since: impl FnOnce() -> Option<u64>,
    ) {
        if self.blocks.last().is_none_or(|last| last.len == BLOCK_LEN || last.end() != frame) {
            let samples = self.spare_samples(seen, trouble_since());
            self.blocks.push(Block { first_frame: frame, len: 0, samples });
        }
        let Some(block) = self.blocks.last_mut() else { return };
        if block.len == block.samples.len() {
            block.samples.push(Sample::default());
        }
        block.samples[block.len].store(seen, faulty);
        block.len += 1;
    }

    /// A camera fault turns out to have begun at `frame`.
    pub fn mark_faulty_since(&mut self, frame: u64) {
        for block in &mut self.blocks {
            let before = frame.saturating_sub(block.first_frame) as usize;
            block.samples.iter_mut().skip(before).for_each(|sample| sample.faulty = true);
        }
    }

    /// A reference made of the frames from `since` on.
    pub fn replay(&self, since: u64, with_faults: bool) -> Result<Recorder> {
        let mut recorder = Recorder::default();
        let mut expected = 0;
        for block in &self.blocks {
            for (frame, sample) in (block.first_frame..block.end()).zip(&block.samples) {
                if frame >= since && (with_faults || !sample.faulty) {
                    if frame != expected {
                        recorder.interrupt();
                    }
                    recorder.push(&sample.observation(), None)?;
                    expected = frame + 1;
                }
            }
        }
        Ok(recorder)
    }

    fn spare_samples(&mut self, seen: &Observation, trouble_since: Option<u64>) -> Vec<Sample> {
        if self.blocks.is_empty() {
            self.most_blocks = MOST_BLOCKS;
        }
        let affordable = BUDGET_BYTES / (BLOCK_LEN * Sample::bytes_for(seen));
        self.most_blocks = self.most_blocks.min(affordable.max(FEWEST_BLOCKS));
        let mut spare = None;
        while self.blocks.len() >= self.most_blocks {
            let index =
                if self.oldest_is_stale(seen, trouble_since) { 0 } else { self.most_crowded() };
            spare = Some(self.blocks.remove(index).samples);
        }
        spare.unwrap_or_else(|| Vec::with_capacity(BLOCK_LEN))
    }

    fn oldest_is_stale(&self, seen: &Observation, trouble_since: Option<u64>) -> bool {
        let oldest = &self.blocks[0];
        match (trouble_since, seen.time, oldest.samples[0].observation().time) {
            (Some(since), ..) => oldest.end() <= since,
            (None, Some(now), Some(then)) => now.0.abs_diff(then.0) > LATELY_MILLIS,
            (None, ..) => true,
        }
    }

    fn most_crowded(&self) -> usize {
        let gap =
            |&index: &usize| self.blocks[index + 1].first_frame - self.blocks[index - 1].end();
        (1..self.blocks.len() - 1).min_by_key(gap).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Fingerprint;
    use crate::monitor::Millis;

    fn after(frames: u64, trouble_since: u64) -> Recent {
        let (mut recent, fingerprint) = (Recent::default(), Fingerprint::default());
        for frame in 0..frames {
            let time = Some(Millis(frame * 33));
            let seen =
                Observation { time, fingerprint: Some(&fingerprint), ..Observation::default() };
            recent.push(frame, &seen, false, || (frame >= trouble_since).then_some(trouble_since));
        }
        recent
    }

    #[test]
    fn blocks_spread_over_the_whole_trouble_and_nothing_before_it() {
        let recent = after(1_100_000, 100_000);
        let starts: Vec<_> = recent.blocks.iter().map(|block| block.first_frame).collect();
        assert!(recent.blocks[0].end() > 100_000 && starts.len() <= MOST_BLOCKS);
        let even = 1_000_000 / starts.len() as u64;
        assert!(starts.windows(2).all(|pair| pair[1] - pair[0] < 3 * even), "{starts:?}");
    }

    #[test]
    fn frames_of_a_camera_fault_are_left_out_unless_they_are_asked_for() {
        let mut recent = after(100, 0);
        recent.mark_faulty_since(70);
        assert_eq!(recent.replay(10, false).unwrap().frames(), 60);
        assert_eq!(recent.replay(10, true).unwrap().frames(), 90);
    }
}
