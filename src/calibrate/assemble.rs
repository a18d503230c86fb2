//! The four ways in which a recorded reference becomes a baseline.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use serde::Serialize;

use super::camera::OwnedFeatures;
use super::model::{ModelRecipe, Split};
use super::plan::Plan;
use super::{Recorder, StoredBaseline};
use crate::baseline::model::ModelTables;
use crate::baseline::{Baseline, MAX_NORMALS, Normal, Origin};
use crate::frame::{MAX_REGIONS, Region};
use crate::monitor::ASSUMED_FRAME;

/// The most lightings in a first reference, and in one that extends it. The rest is room to grow.
const FIRST_LIGHTINGS: usize = 5;
const FURTHER_LIGHTINGS: usize = 3;
/// With fewer independent frames, a spread is too poorly known to reach into its tail.
const ENOUGH_FRAMES: f32 = 60.0;

/// What a baseline needs besides its observations.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// False incidents a month to aim for.
    pub budget: f32,
    /// The regions that the scanner left out.
    pub ignore: Vec<Region>,
    /// What is known of the model.
    pub model: ModelRecipe,
}

impl Default for Recipe {
    fn default() -> Self {
        Self { budget: 1.0, ignore: Vec::new(), model: ModelRecipe::default() }
    }
}

/// Sentences for the user.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Notes {
    /// What was learned.
    pub learned: Vec<String>,
    /// What the reference cannot support.
    pub warnings: Vec<String>,
}

/// A new baseline.
#[derive(Clone, Debug)]
pub struct Calibrated {
    /// Ready to use or save.
    pub baseline: StoredBaseline,
    /// What to tell the user.
    pub notes: Notes,
}

impl Recorder {
    /// A baseline from this reference alone.
    pub fn calibrate(&self, recipe: &Recipe) -> Result<Calibrated> {
        self.assemble(&Baseline::default(), &[], recipe)
    }

    /// The model's tables from `desk`, with its calibrated accuracy, under normals learned here.
    pub fn settle(&self, desk: &Baseline, recipe: &Recipe) -> Result<Calibrated> {
        self.assemble(&Baseline { model: desk.model.clone(), ..Baseline::default() }, &[], recipe)
    }

    /// `old` with this reference as further normals, which come last. Where they do not all fit,
    /// the first of `least_used`, which lists `old`'s normals by index, go, and then the oldest.
    pub fn extend(
        &self,
        old: &Baseline,
        least_used: &[usize],
        recipe: &Recipe,
    ) -> Result<Calibrated> {
        if let (Some([w, h]), Some([width, height])) =
            (old.origin.frame_size, self.camera.frame_size())
        {
            ensure!(
                [w, h] == [width, height],
                "these frames are {width}x{height}, but the baseline's are {w}x{h}; record a new baseline"
            );
        }
        self.assemble(old, least_used, recipe)
    }

    /// `old` with all that it knows of the model learned anew, and the camera's part kept.
    pub fn replace_model(&self, old: &Baseline, recipe: &Recipe) -> Result<Calibrated> {
        let mut notes = Notes::default();
        let split =
            Split { normals: self.contexts.len(), normal_of: &|place| Some(place.context.into()) };
        let Some(tables) = self.model.tables(&recipe.model, &split, &mut notes)? else {
            bail!("no model outputs arrived, so there is nothing to learn the model from");
        };
        let model = tables.view();
        let budget = recipe.budget / if old.features.is_some() { 2.0 } else { 1.0 };
        let parts = self.model.normals(&model, &split, budget, &mut notes)?;
        let mut baseline = Baseline { model: Some(model), ..old.clone() };
        baseline.normals.retain(|normal| normal.camera.is_some());
        baseline.normals.iter_mut().for_each(|normal| normal.model = None);
        // These outputs were not sorted by light, so they get a normal that holds in any.
        for ((context, frames), part) in self.contexts.iter().zip(&parts) {
            let (context, model) = (context.as_deref(), part.as_ref().map(|part| part.view()));
            let own = |normal: &&mut Normal| normal.context == context;
            if baseline.normals.iter_mut().filter(own).count() == 1 || baseline.normals.is_full() {
                baseline
                    .normals
                    .iter_mut()
                    .filter(own)
                    .for_each(|normal| normal.model = model.clone());
            } else {
                let _ =
                    baseline.normals.push(Normal { context, frames: *frames, camera: None, model });
            }
        }
        Ok(Calibrated { baseline: StoredBaseline::new(baseline.to_bytes())?, notes })
    }

    fn assemble(
        &self,
        old: &Baseline,
        least_used: &[usize],
        recipe: &Recipe,
    ) -> Result<Calibrated> {
        ensure!(self.frames() > 0, "the reference is empty");
        ensure!(
            recipe.budget > 0.0 && recipe.budget.is_finite(),
            "the budget of false incidents must be more than 0"
        );
        let mut notes = Notes::default();
        let millis =
            if self.observed().0 > 0 { self.observed().0 } else { self.frames() * ASSUMED_FRAME.0 };
        let reference = self.camera.reference(millis as f32 / 1000.0, &mut notes);
        let most = if old.normals.is_empty() { FIRST_LIGHTINGS } else { FURTHER_LIGHTINGS };
        // The camera and the model share the one budget.
        let budget =
            recipe.budget / if reference.is_some() && self.has_outputs { 2.0 } else { 1.0 };
        let plan = Plan::new(self, reference.as_ref(), most, budget, &mut notes);
        notes.learned.extend(describe(&plan));

        let split = Split { normals: plan.groups, normal_of: &|place| plan.group_of(place) };
        let tables = match old.model {
            Some(_) => None,
            None => self.model.tables(&recipe.model, &split, &mut notes)?,
        };
        let model: Option<ModelTables> =
            old.model.clone().or_else(|| tables.as_ref().map(|tables| tables.view()));
        let parts = match &model {
            Some(model) => self.model.normals(model, &split, budget, &mut notes)?,
            None => Vec::new(),
        };

        let kept = keep(old, MAX_NORMALS - plan.normals.len(), least_used, &mut notes);
        let features = reference.map(|reference| {
            OwnedFeatures::new(&reference, old.features.as_ref(), [kept.len(), plan.normals.len()])
        });
        if let (Some(features), None) = (&features, &old.features) {
            self.judge_length(features.view().effective_frames, recipe.budget, &mut notes);
        }
        let added = plan.normals.iter().map(|planned| Normal {
            context: planned.context,
            frames: planned.frames,
            camera: planned.camera.as_ref().map(|camera| camera.view()),
            model: planned.group.and_then(|group| Some(parts.get(group)?.as_ref()?.view())),
        });
        let baseline = Baseline {
            id: 0,
            origin: self.origin(old, recipe)?,
            normals: kept.into_iter().chain(added).collect(),
            features: features.as_ref().map(OwnedFeatures::view).or_else(|| old.features.clone()),
            model,
        };
        Ok(Calibrated { baseline: StoredBaseline::new(baseline.to_bytes())?, notes })
    }

    fn origin(&self, old: &Baseline, recipe: &Recipe) -> Result<Origin> {
        let too_many = |_| anyhow!("at most {MAX_REGIONS} regions can be ignored; join some");
        Ok(Origin {
            frames: old.origin.frames.saturating_add(self.frames()),
            millis: old.origin.millis.saturating_add(self.observed().0),
            frame_size: if old.features.is_some() {
                old.origin.frame_size
            } else {
                self.camera.frame_size()
            },
            ignore: heapless::Vec::from_slice(&recipe.ignore).map_err(too_many)?,
            budget: recipe.budget,
        })
    }

    fn judge_length(&self, independent: f32, budget: f32, notes: &mut Notes) {
        const DAY: Duration = Duration::from_secs(86_400);
        let observed = Duration::from_secs(self.observed().0 / 1000);
        let worth = format!("The pictures are worth about {independent:.0} independent frames");
        if independent < ENOUGH_FRAMES {
            notes.warnings.push(format!(
                "{worth}. That is too short to vouch for {budget} false incident(s) a month: the limits \
                 rest on built-in margins. Record {:.0} times as much, or more.",
                (ENOUGH_FRAMES / independent).ceil()
            ));
        } else {
            notes.learned.push(format!("{worth}, enough for {budget} false incident(s) a month in the conditions that they show."));
        }
        if !observed.is_zero() && observed < DAY {
            notes.learned.push(format!(
                "They cover {}. Where the light changes through the day, record a whole one.",
                humantime::format_duration(observed)
            ));
        }
    }
}

/// The old normals that there is room for, in their order.
fn keep<'a>(
    old: &Baseline<'a>,
    room: usize,
    least_used: &[usize],
    notes: &mut Notes,
) -> Vec<Normal<'a>> {
    let mut kept: Vec<usize> = (0..old.normals.len()).collect();
    for index in least_used.iter().copied().chain(0..old.normals.len()) {
        if kept.len() > room && kept.contains(&index) {
            kept.retain(|&other| other != index);
            notes
                .warnings
                .push(format!("The baseline was full, so its normal {} was dropped.", index + 1));
        }
    }
    kept.into_iter().map(|index| old.normals[index].clone()).collect()
}

fn describe(plan: &Plan) -> impl Iterator<Item = String> {
    plan.normals.iter().filter_map(|normal| {
        let context = normal.context.map(|name| format!(" for {name:?}")).unwrap_or_default();
        Some(format!(
            "A normal{context} from {} frames: {}.",
            normal.frames,
            normal.camera.as_ref()?.describe()
        ))
    })
}
