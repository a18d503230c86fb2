//! Whether the mix of classes changed: of the true labels where both sides have them, else of the
//! model's predictions.

use std::ops::Range;

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::scored::Scored;
use super::yardstick::Yardstick;
use super::{each, mildest, nothing_to_test};
use crate::analysis::drift::{Evidence, FeatureResult};
use crate::analysis::{Batch, DriftOptions, Reference};
use crate::outputs::MAX_CLASSES;
use crate::stats::dependence::Dependence;
use crate::stats::shares::Share;

/// Classes that the smaller sample should hold fewer of than this are tested in groups.
const FEWEST_EXPECTED: f32 = 5.0;
/// The most classes that the sentence names.
const MOST_NAMED: usize = 3;

/// Each class's share of a sample that is worth so many independent items.
struct Mix {
    shares: Vec<f32>,
    worth: f32,
}

impl Mix {
    fn new(weights: impl Iterator<Item = (usize, f32)>, worth: f64) -> Self {
        let mut sums = Vec::new();
        for (class, weight) in weights {
            sums.resize(sums.len().max(class + 1), 0.0);
            sums[class] += f64::from(weight);
        }
        let total: f64 = sums.iter().sum();
        Self { shares: sums.iter().map(|sum| (sum / total) as f32).collect(), worth: worth as f32 }
    }

    fn of_labels(labels: &[u32], dependence: Dependence) -> Self {
        let weights = labels.iter().map(|&label| (MAX_CLASSES.min(label as usize), 1.0));
        Self::new(weights, dependence.effective(labels.len()))
    }

    fn share(&self, classes: &[usize]) -> Share {
        Share { value: classes.iter().filter_map(|&c| self.shares.get(c)).sum(), of: self.worth }
    }
}

/// The true labels of both sides.
pub(super) struct Truth<'a> {
    reference: Mix,
    dependence: Dependence,
    query: &'a [u32],
    names: Vec<String>,
}

pub(super) fn of_truth<'a>(reference: Reference, query: &'a Batch) -> Option<Truth<'a>> {
    let query = Some(&query.labels[..]).filter(|labels| !labels.is_empty())?;
    let (reference, dependence, names) = match reference {
        Reference::Batch(batch) => {
            let labels = Some(&batch.labels).filter(|labels| !labels.is_empty())?;
            let dependence = dependence_of(labels);
            (Mix::of_labels(labels, dependence), dependence, batch.recipe.class_names.clone())
        }
        Reference::Baseline(baseline) => {
            let tables = baseline.model.as_ref()?;
            let accuracy = tables.accuracy?;
            let mix =
                Mix { shares: accuracy.label_shares.values().collect(), worth: accuracy.labels };
            (mix, dependence_of(query), tables.class_names.lines().map(str::to_owned).collect())
        }
    };
    Some(Truth { reference, dependence, query, names })
}

/// Labels that come class by class are a sorted folder, whose order says nothing.
fn dependence_of(labels: &[u32]) -> Dependence {
    if crate::calibrate::model::is_grouped(labels) {
        return Dependence::NONE;
    }
    Dependence::of(&Vec::from_iter(labels.iter().map(|&label| label as f32)))
}

impl Truth<'_> {
    pub fn test(&self, rows: Range<usize>, options: &DriftOptions) -> Evidence {
        let is_whole = rows.len() == self.query.len();
        let query = Mix::of_labels(&self.query[rows], self.dependence);
        let name = |class: usize| {
            self.names.get(class).cloned().unwrap_or_else(|| format!("class {class}"))
        };
        compare(&self.reference, &query, is_whole.then_some(("true", &name)), options)
    }
}

pub(super) fn of_predictions(
    scored: &Scored,
    spans: &[Range<usize>],
    options: &DriftOptions,
) -> Vec<Evidence> {
    let references = Yardstick::all(scored).into_iter().map(|yardstick| {
        let share = |class| yardstick.mean(|normal| normal.mix.shares.at(class));
        let shares = (0..scored.tables.classes.into()).map(share).collect();
        let worth = yardstick.mean(|normal| normal.mix.effective_frames);
        (Mix { shares, worth }, yardstick.mean(|normal| normal.mix.dependence))
    });
    let references: Vec<_> = references.collect();
    let name = |class| scored.tables.class_label(class);
    each(spans, |rows| {
        let naming = (rows.len() == scored.rows.len()).then_some(("predicted", &name as _));
        let frames = scored.frames(rows);
        let parts = frames.clone().flat_map(|frame| frame.reading.class_weights());
        mildest(references.iter().map(|(reference, dependence)| {
            let query =
                Mix::new(parts.clone(), scored.effective(frames.clone().count(), *dependence));
            compare(reference, &query, naming, options)
        }))
    })
}

/// What kind of classes they are, and what each is called.
type Naming<'a> = (&'a str, &'a dyn Fn(usize) -> String);

/// The likelihood-ratio χ² test of two samples, with Williams' correction for small ones.
fn compare(
    reference: &Mix,
    query: &Mix,
    naming: Option<Naming>,
    options: &DriftOptions,
) -> Evidence {
    if query.shares.is_empty() {
        return nothing_to_test();
    }
    let total = reference.worth + query.worth;
    let pooled = |classes: &[usize]| {
        [reference, query]
            .map(|mix| mix.share(classes).value * mix.worth / total)
            .iter()
            .sum::<f32>()
    };
    let classes = reference.shares.len().max(query.shares.len());
    let present: Vec<_> = (0..classes).filter(|&class| pooled(&[class]) > 0.0).collect();
    let groups = groups(&present, |classes| pooled(classes) * reference.worth.min(query.worth));
    let (mut statistic, mut effect, mut rarity) = (0.0, 0.0_f32, -1.0);
    for group in &groups {
        let ([usual, now], expected) =
            ([reference, query].map(|mix| mix.share(group)), pooled(group));
        statistic += 2.0 * (usual.surprise(expected) + now.surprise(expected));
        effect = effect.max(now.effect(usual));
        rarity += 1.0 / expected;
    }
    let freedom = groups.len().saturating_sub(1) as f32;
    let smallness = 1.0 / reference.worth + 1.0 / query.worth - 1.0 / total;
    let corrected = statistic / (1.0 + rarity * smallness / (6.0 * freedom));
    let mut evidence = Evidence {
        statistic: statistic.max(0.0).into(),
        p_value: Some(tail(corrected, freedom)),
        effect: effect.into(),
        is_material: f64::from(effect) >= options.min_effect,
        ..Evidence::default()
    };
    if let Some(naming) = naming {
        name_classes(&mut evidence, [reference, query], &present, naming, options);
    }
    evidence
}

fn tail(chi_squared: f32, freedom: f32) -> f64 {
    let distribution = ChiSquared::new(freedom.into()).ok().filter(|_| chi_squared > 0.0);
    distribution.map_or(1.0, |distribution| distribution.sf(chi_squared.into()))
}

/// Common classes stand alone. Rare ones gather until enough of them are `expected`.
fn groups(classes: &[usize], expected: impl Fn(&[usize]) -> f32) -> Vec<Vec<usize>> {
    let (mut groups, mut open, mut gathered) = (Vec::new(), Vec::new(), 0.0);
    for &class in classes {
        let own = expected(&[class]);
        if own >= FEWEST_EXPECTED {
            groups.push(vec![class]);
            continue;
        }
        open.push(class);
        gathered += own;
        if gathered >= FEWEST_EXPECTED {
            groups.push(std::mem::take(&mut open));
            gathered = 0.0;
        }
    }
    groups.extend((!open.is_empty()).then_some(open));
    groups
}

fn name_classes(
    evidence: &mut Evidence,
    mixes: [&Mix; 2],
    classes: &[usize],
    (kind, name): Naming,
    options: &DriftOptions,
) {
    let mut moved = Vec::new();
    for &class in classes {
        let [usual, now] = mixes.map(|mix| mix.share(&[class]));
        let (statistic, effect) = (now.chi_squared(usual), f64::from(now.effect(usual)));
        let p_value = tail(statistic, 1.0);
        let is_drifted =
            p_value * classes.len() as f64 <= options.alpha && effect >= options.min_effect;
        moved.extend(is_drifted.then_some((statistic, class, now.value, usual.value)));
        evidence.features.push(FeatureResult {
            name: name(class),
            statistic: Some(statistic.into()),
            p_value: Some(p_value),
            effect: Some(effect),
            is_drifted: Some(is_drifted),
        });
    }
    moved.sort_by(|a, b| b.0.total_cmp(&a.0));
    let named = moved.iter().take(MOST_NAMED).map(|&(_, class, now, usual)| {
        format!("{} is {:.0} % (normally {:.0} %)", name(class), 100.0 * now, 100.0 * usual)
    });
    evidence.reading = match named.collect::<Vec<_>>().join(", ") {
        named if named.is_empty() => format!("No one {kind} class has clearly moved."),
        named => format!("Of the {kind} classes, {named}."),
    };
}
