//! What normal is: quantized tables, read in place from one file.

pub mod camera;
mod file;
pub mod model;

use serde::{Deserialize, Serialize};

use crate::frame::{MAX_REGIONS, Region};
use camera::{CameraNormal, FeatureSummary};
pub use file::{BaselineError, MAGIC, MAX_BYTES, VERSION};
use model::{ModelNormal, ModelTables};

/// The most normals that a baseline holds.
pub const MAX_NORMALS: usize = 8;

/// A baseline. Its tables borrow the bytes of its file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Baseline<'a> {
    /// The file's checksum, which identifies it.
    #[serde(skip)]
    pub id: u32,
    /// What it was made from.
    pub origin: Origin,
    /// The states that count as healthy, such as day and night, oldest first.
    #[serde(borrow)]
    pub normals: heapless::Vec<Normal<'a>, MAX_NORMALS>,
    /// The distribution of the reference's colour moments, if it had frames.
    pub features: Option<FeatureSummary<'a>>,
    /// What all normals share about the model, if the reference had its outputs.
    pub model: Option<ModelTables<'a>>,
}

/// What a baseline was made from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    /// Observations in the reference.
    pub frames: u64,
    /// The time that they cover, or 0 if they had no time.
    pub millis: u64,
    /// The width and height, if all frames had the same.
    pub frame_size: Option<[u32; 2]>,
    /// Parts of the picture that were left out, and must be left out again.
    pub ignore: heapless::Vec<Region, MAX_REGIONS>,
    /// The false incidents a month that the thresholds aim for.
    pub budget: f32,
}

/// One healthy state of the camera and the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Normal<'a> {
    /// The context that selects it, if the app named one.
    pub context: Option<&'a str>,
    /// Observations that it was made from.
    pub frames: u64,
    /// How the picture looks.
    #[serde(borrow)]
    pub camera: Option<CameraNormal<'a>>,
    /// How the model behaves.
    pub model: Option<ModelNormal<'a>>,
}

/// Some of a baseline's normals, by index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NormalSet(u8);

impl NormalSet {
    /// Whether normal `index` is in the set.
    pub fn contains(self, index: usize) -> bool {
        index < MAX_NORMALS && self.0 >> index & 1 == 1
    }

    pub(crate) fn insert(&mut self, index: usize) {
        self.0 |= Self::from_iter([index]).0;
    }

    /// Whether the set has no normal.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The indices, rising.
    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..MAX_NORMALS).filter(move |&index| self.contains(index))
    }
}

impl FromIterator<usize> for NormalSet {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        let indices = indices.into_iter().filter(|&index| index < MAX_NORMALS);
        Self(indices.fold(0, |bits, index| bits | 1 << index))
    }
}

impl Baseline<'_> {
    /// The normals of a context. One that has none of its own gets those without a context, and
    /// where there are none of those either, all.
    pub fn normals_for(&self, context: Option<&str>) -> NormalSet {
        let all = || 0..self.normals.len();
        let named = |name| all().filter(|&index| self.normals[index].context == name).collect();
        let choices: [NormalSet; 2] = [named(context), named(None)];
        choices.into_iter().find(|set| !set.is_empty()).unwrap_or_else(|| all().collect())
    }
}
