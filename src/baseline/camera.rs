//! The camera's part of a baseline.

use serde::{Deserialize, Serialize};

use crate::frame::{COLUMNS, FEATURES, ROWS, TILES};

/// The most reliefs and palettes in one normal. With every normal at these limits the file is
/// still within its budget, so adding a normal never thins another.
pub(crate) const MAX_RELIEFS: usize = 3;
pub(crate) const MAX_PALETTES: usize = 9;
/// How many measures a normal has limits for.
pub(crate) const MEASURES: usize = 17;

/// A high-passed sketch: where the picture has edges, whatever the light. 128 is flat.
pub(crate) type Relief = [u8; COLUMNS * ROWS];
/// The colour moments relative to the mean level, then the level of each tile.
pub(crate) type Palette = [u8; FEATURES + TILES];

/// How the picture looks in one normal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CameraNormal<'a> {
    /// Whether the view stood still, so that `moved` can be told.
    pub fixed: bool,
    /// The longest run of repeated frames that is healthy.
    pub repeats: Repeats,
    /// The share of frames on which a strange spell began.
    pub strange_rate: f32,
    /// A [`Band`] for each measure.
    pub(crate) bands: &'a [u8],
    /// A [`TileBands`] for each tile.
    pub(crate) tiles: &'a [u8],
    pub(crate) reliefs: &'a [u8],
    pub(crate) palettes: &'a [u8],
}

/// Runs of repeated frames, which codecs and slow cameras give while perfectly healthy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repeats {
    /// The most frames in a row that equalled the one before.
    pub frames: u32,
    /// The longest time that such a run took.
    pub millis: u32,
    /// Whether parts of the picture stood still while others changed.
    pub partial: bool,
}

impl Repeats {
    /// What is healthy in either.
    pub(crate) fn or(self, other: Self) -> Self {
        let (frames, millis) = (self.frames.max(other.frames), self.millis.max(other.millis));
        Self { frames, millis, partial: self.partial || other.partial }
    }
}

/// Where a measure usually lies, and where a fault begins.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Band {
    pub low: f32,
    pub usual: f32,
    pub high: f32,
}

impl Band {
    /// Codes in one unit.
    const SCALE: f32 = 1024.0;

    fn from_bytes([a, b, c, d, e, f]: [u8; 6]) -> Self {
        let [low, usual, high] =
            [[a, b], [c, d], [e, f]].map(|code| f32::from(i16::from_le_bytes(code)) / Self::SCALE);
        Self { low, usual, high }
    }

    #[cfg(feature = "agent")]
    pub fn to_bytes(self) -> [[u8; 2]; 3] {
        [self.low, self.usual, self.high]
            .map(|value| ((value * Self::SCALE).round() as i16).to_le_bytes())
    }
}

/// What one tile usually shows, in the codes of a palette's levels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct TileBands {
    /// The lowest, usual and highest level, once the frame's exposure is taken out.
    pub level: [u8; 3],
    /// The least detail, relative to the level.
    pub least_detail: u8,
}

impl TileBands {
    #[cfg(feature = "agent")]
    pub fn to_bytes(self) -> [u8; 4] {
        [self.level[0], self.level[1], self.level[2], self.least_detail]
    }
}

impl CameraNormal<'_> {
    pub(crate) fn band(&self, measure: usize) -> Band {
        Band::from_bytes(self.bands.as_chunks().0[measure])
    }

    pub(crate) fn tile(&self, index: usize) -> TileBands {
        let [low, usual, high, least_detail] = self.tiles.as_chunks().0[index];
        TileBands { level: [low, usual, high], least_detail }
    }

    pub(crate) fn reliefs(&self) -> &[Relief] {
        self.reliefs.as_chunks().0
    }

    pub(crate) fn palettes(&self) -> &[Palette] {
        self.palettes.as_chunks().0
    }

    pub(super) fn is_consistent(&self) -> bool {
        self.bands.len() == 6 * MEASURES
            && self.tiles.len() == 4 * TILES
            && (1..=MAX_RELIEFS).any(|count| self.reliefs.len() == count * size_of::<Relief>())
            && (1..=MAX_PALETTES).any(|count| self.palettes.len() == count * size_of::<Palette>())
    }
}

/// The most rows in a [`FeatureSummary`].
pub(crate) const MAX_FEATURE_ROWS: usize = 112;

/// A sample of the reference's colour moments, in time order, at one byte a moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeatureSummary<'a> {
    /// How many independent frames the reference is worth.
    pub effective_frames: f32,
    /// The median distance between two frames of the reference: the width of MMD's kernel.
    pub median_distance: f32,
    /// For each moment, the values of codes 0 and 255, as two `u16` fractions of 1.
    pub(crate) spans: &'a [u8],
    pub(crate) codes: &'a [u8],
}

impl FeatureSummary<'_> {
    /// The stored frames' moments.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = [f32; FEATURES]> + Clone {
        let rows = self.codes.as_chunks::<FEATURES>().0.iter();
        rows.map(|codes| core::array::from_fn(|feature| self.value(feature, codes[feature])))
    }

    pub(crate) fn column(&self, feature: usize) -> impl Iterator<Item = f32> {
        self.codes
            .as_chunks::<FEATURES>()
            .0
            .iter()
            .map(move |codes| self.value(feature, codes[feature]))
    }

    fn value(&self, feature: usize, code: u8) -> f32 {
        let [a, b, c, d] = self.spans.as_chunks().0[feature];
        let [low, high] = [[a, b], [c, d]].map(|end| f32::from(u16::from_le_bytes(end)) / 65535.0);
        low + (high - low) * f32::from(code) / 255.0
    }

    pub(super) fn is_consistent(&self) -> bool {
        self.spans.len() == 4 * FEATURES
            && (1..=MAX_FEATURE_ROWS).contains(&(self.codes.len() / FEATURES))
            && self.codes.len().is_multiple_of(FEATURES)
    }
}
