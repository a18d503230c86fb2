//! What all normals share: τ, the VBLL head, and the calibration of accuracy.

use anyhow::{Result, ensure};

use super::recorder::Row;
use super::{ModelRecipe, OwnedTables, vbll};
use crate::baseline::model::{Accuracy, ModelTables};
use crate::calibrate::Notes;
use crate::outputs::{Classes, Logits, Mismatch, Outputs, Signature, class_count};
use crate::stats::dependence::Dependence;
use crate::stats::numeric::{sorted, thinned};
use crate::stats::table::OwnedTable;

const DRAWS: u32 = 5000;
const ROUNDS: u32 = 4000;
/// A fit that is repeated many times reads at most so many logits.
const MOST_LOGITS: usize = 200_000;
/// Where no prediction was wrong, those with more entropy than an 80:20 call are taken to be.
const DOUBTFUL_ENTROPY: f32 = 0.5;

pub(super) fn fit(
    rows: &[&Row],
    signature: Signature,
    model_id: Option<&str>,
    recipe: &ModelRecipe,
    notes: &mut Notes,
) -> Result<OwnedTables> {
    let outputs: Vec<_> = rows.iter().filter_map(|row| classes_of(row)).collect();
    let classes = count_classes(rows, signature, recipe.class_names.len());
    let sample: Vec<_> = within_most_logits(&outputs, classes);
    let head = (!signature.has_variances()).then(|| vbll::fit(&sample, outputs.len())).flatten();
    let labelled = rows.iter().filter_map(|row| Some((classes_of(row)?, row.label? as usize)));
    let labelled: Vec<_> =
        labelled.map(|(outputs, label)| (Logits::new(&outputs), label)).collect();
    let label_shares = shares(labelled.iter().map(|&(_, label)| (label, 1.0)), classes);
    let names = recipe.class_names.iter().map(|name| name.replace(['\r', '\n'], " "));
    let class_names = names.collect::<Vec<_>>().join("\n");
    let tables = ModelTables {
        model_id,
        preprocessing: recipe.preprocessing.clone(),
        class_names: &class_names,
        signature,
        classes: classes as u16,
        mislabelled_after: mislabelled_after(rows, signature)?,
        tau: recipe.d3m.tau.unwrap_or_else(|| choose_tau(&sample)),
        draws: recipe.d3m.draws.unwrap_or(DRAWS),
        rounds: recipe.d3m.rounds.unwrap_or(ROUNDS),
        head: head.as_ref().map(vbll::Head::view),
        accuracy: accuracy(&labelled, &label_shares),
    };
    describe(&tables, notes);
    Ok(OwnedTables(postcard::to_stdvec(&tables)?))
}

fn classes_of(row: &Row) -> Option<Classes<'_>> {
    if let Outputs::Classes(classes) = row.outputs() { Some(classes) } else { None }
}

fn within_most_logits<T: Copy>(items: &[T], classes: usize) -> Vec<T> {
    thinned(items, (MOST_LOGITS / classes).clamp(1, 4000))
}

fn count_classes(rows: &[&Row], signature: Signature, named: usize) -> usize {
    if let Signature::Classifier { scores, .. } = signature {
        return class_count(scores as usize);
    }
    let shown = rows.iter().filter_map(|row| match row.outputs() {
        Outputs::Detections(found) => found.iter().map(|one| one.class as usize + 1).max(),
        Outputs::Classes(_) => None,
    });
    shown.fold(named.min(crate::outputs::MAX_CLASSES), usize::max) + 1
}

/// Each class's share of the total weight.
pub(super) fn shares(weights: impl Iterator<Item = (usize, f32)>, classes: usize) -> OwnedTable {
    let mut sums = vec![0.0; classes];
    weights.for_each(|(class, weight)| sums[class] += f64::from(weight));
    let total = sums.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    sums.iter().map(|sum| (sum / total) as f32).collect()
}

/// How many logits in a row that look like probabilities are no accident.
fn mislabelled_after(rows: &[&Row], signature: Signature) -> Result<u16> {
    // A single logit often lies between 0 and 1.
    let run = if matches!(signature, Signature::Classifier { scores: 1, .. }) { 64 } else { 3 };
    let alike = rows.iter().filter(|row| row.outputs().may_be_mislabelled()).count();
    ensure!(
        alike < rows.len().max(run),
        "{}; pass them as probabilities (--probabilities, or --head probabilities)",
        Mismatch::NotLogits
    );
    Ok(if 4 * alike > rows.len() { 0 } else { run as u16 })
}

/// The temperature at which the mean disagreement is half of a blind guess's. There it neither
/// vanishes for sure predictions nor saturates for unsure ones.
fn choose_tau(sample: &[Classes]) -> f32 {
    let logits: Vec<_> = sample.iter().map(Logits::new).collect();
    let Some(first) = logits.first() else { return 1.0 };
    let target = 0.5 + 0.5 / first.classes() as f32;
    lowest_temperature([0.05, 200.0], |tau| {
        let confidence: f32 = logits.iter().map(|one| one.uncertainty(tau).confidence).sum();
        confidence <= target * logits.len() as f32
    })
}

/// Bisects on a logarithmic scale.
fn lowest_temperature([mut low, mut high]: [f32; 2], suffices: impl Fn(f32) -> bool) -> f32 {
    for _ in 0..10 {
        let middle = (low * high).sqrt();
        *if suffices(middle) { &mut high } else { &mut low } = middle;
    }
    high
}

/// Temperature scaling, then the threshold of average thresholded confidence (ATC).
fn accuracy<'a>(labelled: &[(Logits, usize)], shares: &'a OwnedTable) -> Option<Accuracy<'a>> {
    let sample = within_most_logits(labelled, labelled.first()?.0.classes());
    let loss = |temperature: f32| -> f64 {
        let losses = sample.iter().map(|(logits, label)| {
            let gap = (logits.at(logits.best()) - logits.at(*label)) / temperature;
            f64::from(gap - logits.uncertainty(temperature).confidence.ln())
        });
        losses.sum()
    };
    let temperature = lowest_temperature([0.5, 50.0], |at| loss(1.02 * at) >= loss(at));
    let hits = labelled.iter().map(|(logits, label)| f32::from(logits.best() == *label));
    let hits: Vec<_> = hits.collect();
    let right = hits.iter().sum::<f32>() as usize;
    let entropies = labelled.iter().map(|(logits, _)| logits.uncertainty(temperature).entropy);
    let entropies = sorted(&entropies.collect::<Vec<_>>());
    let last_right = right.checked_sub(1).map_or(-1.0, |at| entropies[at]);
    Some(Accuracy {
        reference: right as f32 / hits.len() as f32,
        labels: Dependence::of(&hits).effective(hits.len()) as f32,
        temperature,
        most_entropy: if right == hits.len() {
            last_right.max(DOUBTFUL_ENTROPY)
        } else {
            last_right
        },
        label_shares: shares.view(),
    })
}

fn describe(tables: &ModelTables, notes: &mut Notes) {
    let Signature::Classifier { has_variances, .. } = tables.signature else { return };
    let variances = match (has_variances, tables.head) {
        (true, _) => "the model's own variances",
        (_, Some(_)) => "variances fitted on its embeddings",
        _ => "no variances, as there are no embeddings",
    };
    let (classes, tau) = (tables.classes, tables.tau);
    notes
        .learned
        .push(format!("A classifier of {classes} classes: τ is {tau:.1}, with {variances}."));
    let Some(Accuracy { reference, labels, .. }) = tables.accuracy else { return };
    let percent = 100.0 * reference;
    notes
        .learned
        .push(format!("Its accuracy is {percent:.1} % on {labels:.0} independent labels."));
    if reference < 0.1 + 1.0 / f32::from(classes) {
        notes.warnings.push(format!(
            "An accuracy of {percent:.1} % is near chance. Check the preprocessing, and that the \
             labels number the classes as the model does."
        ));
    }
}
