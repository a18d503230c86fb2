//! Model outputs become the model's tables: the VBLL head, the D3M table and each normal's levels.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Place;
use crate::baseline::model::{ModelNormal, ModelTables, Preprocessing};
use crate::monitor::Observation;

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
#[derive(Clone, Debug, Default, clap::Args)]
pub struct D3mOptions {}

/// A bounded sample of the model's outputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ModelRecorder {}

/// Which normal each observation belongs to.
pub(super) struct Split<'a> {
    pub normals: usize,
    /// `None` for an observation that is left out, because the camera was faulty.
    pub normal_of: &'a dyn Fn(&Place) -> Option<usize>,
}

/// The storage behind a [`ModelTables`].
pub(super) struct OwnedTables {}

/// The storage behind a [`ModelNormal`].
pub(super) struct OwnedNormal {}

impl OwnedTables {
    pub fn view(&self) -> ModelTables<'_> {
        ModelTables { model_id: None, preprocessing: None, class_names: "" }
    }
}

impl OwnedNormal {
    pub fn view(&self) -> ModelNormal<'_> {
        ModelNormal { class_mix: &[] }
    }
}

impl ModelRecorder {
    /// Called for each observation that has outputs.
    pub fn push(&mut self, _place: Place, _seen: &Observation, _label: Option<u32>) -> Result<()> {
        Ok(())
    }

    /// What all normals share, or `None` if there were no outputs.
    pub fn tables(
        &self,
        _recipe: &ModelRecipe,
        _split: &Split,
        _notes: &mut super::Notes,
    ) -> Result<Option<OwnedTables>> {
        Ok(None)
    }

    /// One entry for each normal of `split`, scored by `tables`, which may be an older baseline's.
    pub fn normals(
        &self,
        _tables: &ModelTables,
        split: &Split,
        _budget: f32,
        _notes: &mut super::Notes,
    ) -> Result<Vec<Option<OwnedNormal>>> {
        Ok((0..split.normals).map(|_| None).collect())
    }
}
