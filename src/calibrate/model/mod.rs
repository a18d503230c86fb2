//! Model outputs become the model's tables: the VBLL head, the D3M table and each normal's levels.

mod distributions;
mod levels;
mod limits;
mod normal;
mod prototypes;
mod recorder;
mod tables;
mod vbll;

use anyhow::{Context, Result};

use super::{Notes, Place};
use crate::baseline::model::{ModelNormal, ModelTables, Preprocessing};
#[cfg(feature = "analysis")]
pub(crate) use normal::is_grouped;
pub(super) use recorder::ModelRecorder;

/// What is known of the model besides its outputs, and D3M's settings.
#[derive(Clone, Debug, Default)]
pub struct ModelRecipe {
    /// How `--model` prepared the frames.
    pub preprocessing: Option<Preprocessing>,
    /// By class index, or empty.
    pub class_names: Vec<String>,
    /// D3M's settings.
    pub d3m: D3mOptions,
}

/// D3M's settings.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "D3M")]
pub struct D3mOptions {
    /// The sampling temperature τ [default: chosen from the scale of the logits]
    #[arg(long, value_name = "T", value_parser = temperature)]
    pub tau: Option<f32>,
    /// The posterior draws K over which d3m-max takes its maximum [default: 5000]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub draws: Option<u32>,
    /// The bootstrap rounds T behind the quantile table [default: 4000]
    #[arg(long, value_name = "T", value_parser = clap::value_parser!(u32).range(100..=100_000))]
    pub rounds: Option<u32>,
}

fn temperature(text: &str) -> Result<f32, &'static str> {
    let tau = text.parse().ok().filter(|tau| (0.001..=1000.0).contains(tau));
    tau.ok_or("give a number from 0.001 to 1000")
}

/// Which normal each observation belongs to.
pub(super) struct Split<'a> {
    pub normals: usize,
    /// `None` for an observation that is left out, because the camera was faulty.
    pub normal_of: &'a dyn Fn(&Place) -> Option<usize>,
}

/// The storage behind a [`ModelTables`].
pub(super) struct OwnedTables(Vec<u8>);

/// The storage behind a [`ModelNormal`].
pub(super) struct OwnedNormal(Vec<u8>);

impl OwnedTables {
    pub fn view(&self) -> ModelTables<'_> {
        postcard::from_bytes(&self.0).expect("the bytes were written from the same type")
    }
}

impl OwnedNormal {
    pub fn view(&self) -> ModelNormal<'_> {
        postcard::from_bytes(&self.0).expect("the bytes were written from the same type")
    }
}

impl ModelRecorder {
    /// What all normals share, or `None` if there were no outputs.
    pub fn tables(
        &self,
        recipe: &ModelRecipe,
        split: &Split,
        notes: &mut Notes,
    ) -> Result<Option<OwnedTables>> {
        self.note_skipped(notes)?;
        let rows: Vec<_> =
            self.rows().filter(|row| (split.normal_of)(&row.place).is_some()).collect();
        let Some(signature) = self.signature().filter(|_| !rows.is_empty()) else {
            return Ok(None);
        };
        tables::fit(&rows, signature, self.model_id(), recipe, notes).map(Some)
    }

    /// One entry for each normal of `split`, scored by `tables`, which may be an older baseline's.
    pub fn normals(
        &self,
        tables: &ModelTables,
        split: &Split,
        budget: f32,
        notes: &mut Notes,
    ) -> Result<Vec<Option<OwnedNormal>>> {
        if let Some(signature) = self.signature() {
            let agreement = tables.admits(signature, self.model_id());
            agreement.context("the baseline does not fit this model; relearn the model's part")?;
        }
        let normal = |index| {
            let is_own = |place: &Place| (split.normal_of)(place) == Some(index);
            let rows: Vec<_> = self.rows().filter(|row| is_own(&row.place)).collect();
            let stream = self.stream(&rows, is_own);
            (!rows.is_empty())
                .then(|| normal::fit(&rows, tables, stream, budget, notes))
                .transpose()
        };
        (0..split.normals).map(normal).collect()
    }
}
