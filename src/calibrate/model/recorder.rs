//! A bounded sample of the model's outputs.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::baseline::model::OTHER_CLASSES;
use crate::calibrate::{Notes, Place, Reservoir};
use crate::monitor::Observation;
use crate::monitor::model::Silence;
use crate::outputs::embedding::{self, FOLDED_WIDTH};
use crate::outputs::{
    Classes, Detection, MAX_CLASSES, MAX_EMBEDDING, Mismatch, Outputs, Scale, Signature,
    class_count,
};
use crate::stats::numeric::{median, thinned};

/// The most memory that the sample takes.
const MOST_BYTES: usize = 16 << 20;
/// Frames are kept in unbroken runs of this many, which show how much neighbours repeat each other.
pub(super) const BLOCK: usize = 128;
/// Of a crowd, an even sample of so many detections is kept.
const MOST_DETECTIONS: usize = 16;
/// The longest silences are noted apart, since the sample may miss them.
const MOST_SILENCES: usize = 64;
const LONGEST_MODEL_ID: usize = 256;

/// A bounded sample of the model's outputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::calibrate) struct ModelRecorder {
    sample: Option<(Signature, Reservoir<Row>)>,
    model_id: Option<String>,
    /// How many outputs were unusable, and why the last was.
    skipped: Option<(u64, Mismatch)>,
    silence: Silence,
    silences: Vec<(f32, Place)>,
    last_place: Option<Place>,
}

/// One frame's outputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Row {
    pub place: Place,
    pub label: Option<u32>,
    /// The frames for which a detector has been silent.
    silence: f32,
    said: Said,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Said {
    /// `values` has the scores, the folded embedding, then any variances.
    Classes {
        scale: Scale,
        values: Box<[f32]>,
        scores: u16,
        folded: u16,
    },
    Detections {
        sample: Box<[Detection]>,
        found: u32,
    },
}

/// What is known of the stream from which one normal's rows were sampled.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    /// The usual time between frames in milliseconds, or 0 if they had no time.
    pub period: f32,
    /// How many frames each row stands for.
    pub stride: f32,
    /// In frames.
    pub longest_silence: f32,
}

impl Row {
    pub fn outputs(&self) -> Outputs<'_> {
        match &self.said {
            Said::Detections { sample, .. } => Outputs::Detections(sample),
            &Said::Classes { scale, ref values, scores, folded } => {
                let (scores, rest) = values.split_at(scores.into());
                let (embedding, variances) = rest.split_at(folded.into());
                let [embedding, variances] =
                    [embedding, variances].map(|part| (!part.is_empty()).then_some(part));
                Outputs::Classes(Classes { scores, scale, embedding, variances })
            }
        }
    }

    /// How many predictions the model made.
    pub fn found(&self) -> usize {
        if let Said::Detections { found, .. } = self.said { found as usize } else { 1 }
    }
}

impl Said {
    /// Keeps no more than `signature` has.
    fn new(outputs: &Outputs, signature: Signature) -> Self {
        match *outputs {
            Outputs::Detections(found) => Self::Detections {
                sample: thinned(found, MOST_DETECTIONS).into(),
                found: found.len() as u32,
            },
            Outputs::Classes(Classes { scores, scale, embedding, variances }) => {
                let folded = embedding::fold(embedding.unwrap_or_default());
                let variances = variances.filter(|_| signature.has_variances()).unwrap_or_default();
                let values = [scores, &folded, variances].concat().into();
                Self::Classes {
                    scale,
                    values,
                    scores: scores.len() as u16,
                    folded: folded.len() as u16,
                }
            }
        }
    }
}

impl ModelRecorder {
    /// Called for each observation that has outputs.
    pub fn push(&mut self, place: Place, seen: &Observation, label: Option<u32>) -> Result<()> {
        let Some(outputs) = &seen.outputs else { return Ok(()) };
        if let Err(why) = outputs.check_values() {
            self.skipped = Some((self.skipped.map_or(0, |(count, _)| count) + 1, why));
            return Ok(());
        }
        self.admit(outputs, seen.model_id, label)
            .with_context(|| format!("cannot learn from the outputs of frame {}", place.frame))?;
        if let Outputs::Detections(found) = outputs {
            self.note_silence(found.len(), place);
        }
        let silence = self.silence.0;
        if let Some((signature, rows)) = &mut self.sample {
            rows.push(|| Row { place, label, silence, said: Said::new(outputs, *signature) });
        }
        Ok(())
    }

    /// Refuses outputs that are past the limits, or unlike the first.
    fn admit(&mut self, outputs: &Outputs, id: Option<&str>, label: Option<u32>) -> Result<()> {
        let signature = Signature::of(outputs);
        check_limits(outputs, label)?;
        if let Some(id) = id.filter(|&id| self.model_id.as_deref() != Some(id)) {
            ensure!(!id.starts_with(OTHER_CLASSES), "{}", Mismatch::OtherClasses);
            ensure!(id.len() <= LONGEST_MODEL_ID, "model_id is over {LONGEST_MODEL_ID} bytes");
            if let Some(first) = &self.model_id {
                bail!("the model changed from {first:?} to {id:?}; record one model at a time");
            }
            self.model_id = Some(id.to_owned());
        }
        let first = self.sample.get_or_insert_with(|| (signature, reservoir(signature))).0;
        Ok(first.admits(signature)?)
    }

    fn note_silence(&mut self, detections: usize, place: Place) {
        let length = self.silence.0;
        self.silence.add(detections, 1.0);
        self.last_place = Some(place);
        if detections == 0 || length < BLOCK as f32 {
            return;
        }
        let at = self.silences.partition_point(|&(longer, _)| longer >= length);
        self.silences.insert(at, (length, place));
        self.silences.truncate(MOST_SILENCES);
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.sample.iter().flat_map(|(_, rows)| rows.items())
    }

    pub(super) fn signature(&self) -> Option<Signature> {
        self.sample.as_ref().map(|&(signature, _)| signature)
    }

    pub(super) fn model_id(&self) -> Option<&str> {
        self.model_id.as_deref()
    }

    /// Of the normal that has `rows`, and every place that `is_own`.
    pub(super) fn stream(&self, rows: &[&Row], is_own: impl Fn(&Place) -> bool) -> Stream {
        // Over a few frames at a time, since times are rounded to milliseconds.
        let intervals = rows.chunks(16).filter_map(|run| {
            let (first, last) = (run.first()?.place, run.last()?.place);
            let millis = last.time?.0.saturating_sub(first.time?.0);
            Some(millis as f32 / last.frame.saturating_sub(first.frame) as f32)
        });
        let seen = self.sample.as_ref().map_or(0, |(_, rows)| rows.seen());
        // A normal of a few moments has not shown its own lulls, so it takes the whole reference's.
        let is_own = |place: &Place| rows.len() < 4 * BLOCK || is_own(place);
        let sampled = self.rows().filter(|row| is_own(&row.place));
        let unfinished = self.last_place.map(|place| (self.silence.0, place));
        let noted = self
            .silences
            .iter()
            .chain(&unfinished)
            .filter(|(_, place)| is_own(place))
            .map(|noted| noted.0);
        Stream {
            period: median(intervals),
            stride: seen as f32 / self.rows().count().max(1) as f32,
            longest_silence: sampled.map(|row| row.silence).chain(noted).fold(0.0, f32::max),
        }
    }

    /// Warns of unusable outputs, and fails if they were most.
    pub(super) fn note_skipped(&self, notes: &mut Notes) -> Result<()> {
        let Some((count, why)) = self.skipped else { return Ok(()) };
        let usable = self.sample.as_ref().map_or(0, |(_, rows)| rows.seen());
        let fix = match why {
            Mismatch::NotProbabilities => "pass logits as logits, and scores on a scale of 0 to 1",
            _ => "check the model and its preprocessing",
        };
        let problem = format!("In {count} of {} frames, {why}", count + usable);
        ensure!(usable > count, "{problem}; {fix}");
        notes.warnings.push(format!("{problem}. They were left out."));
        Ok(())
    }
}

fn check_limits(outputs: &Outputs, label: Option<u32>) -> Result<()> {
    let classes = match outputs {
        Outputs::Classes(classes) => classes,
        Outputs::Detections(found) => {
            let last = found.iter().map(|one| one.class as usize).max().unwrap_or(0);
            ensure!(last < MAX_CLASSES, "class {last} is past the limit of {MAX_CLASSES} classes");
            return Ok(());
        }
    };
    let (count, width) =
        (class_count(classes.scores.len()), classes.embedding.map_or(0, <[_]>::len));
    ensure!((1..=MAX_CLASSES).contains(&count), "{count} classes is outside 1 to {MAX_CLASSES}");
    ensure!(width <= MAX_EMBEDDING, "an embedding of {width} is past the limit of {MAX_EMBEDDING}");
    if let Some(variances) = classes.variances.filter(|v| v.len() != classes.scores.len()) {
        bail!("{} variances do not match {} scores", variances.len(), classes.scores.len());
    }
    if let Some(label) = label.filter(|&label| label as usize >= count) {
        bail!("its label is {label}, but the model's classes are 0 to {}", count - 1);
    }
    Ok(())
}

fn reservoir(signature: Signature) -> Reservoir<Row> {
    let outputs = match signature {
        Signature::Detector => MOST_DETECTIONS * size_of::<Detection>(),
        Signature::Classifier { scores, has_variances, .. } => {
            size_of::<f32>() * (scores as usize * (1 + usize::from(has_variances)) + FOLDED_WIDTH)
        }
    };
    Reservoir::new(BLOCK, MOST_BYTES / (BLOCK * (size_of::<Row>() + outputs)))
}
