//! Sentences about the model.

use super::{Account, advice};
use crate::baseline::Baseline;
use crate::monitor::Event;
use crate::monitor::model::{ModelDetail, Move};

/// An event stays small however a class is named.
const LONGEST_NAME: usize = 48;

pub fn account(event: &Event, detail: ModelDetail, baseline: &Baseline) -> Account {
    let mut account = Account::default();
    let finding = match detail {
        ModelDetail::Confidence { now, normal, accuracy, picture_is_normal, .. } => {
            let rounded = |value: f32| (value * 1000.0).round() / 1000.0;
            account.estimated_accuracy = accuracy.map(|estimate| rounded(estimate.value));
            account.estimated_accuracy_interval =
                accuracy.map(|estimate| [estimate.low, estimate.high].map(rounded));
            let accuracy = accuracy.map(|estimate| {
                let [value, low, high] = [estimate.value, estimate.low, estimate.high].map(percent);
                format!(" Its accuracy is estimated at {value} % ({low} to {high} %).")
            });
            let has_labels =
                baseline.model.as_ref().is_some_and(|tables| tables.accuracy.is_some());
            let unknown =
                || " Its accuracy cannot be estimated on frames so unlike the baseline's.".into();
            let accuracy = accuracy.or(has_labels.then(unknown));
            let picture = if picture_is_normal { " The picture is unchanged." } else { "" };
            format!("{}{}{picture}", confidence(now, normal), accuracy.unwrap_or_default())
        }
        ModelDetail::Silence { frames, longest } => format!(
            "The detector has found next to nothing for {frames} frames; \
             its usual lulls last up to {longest}."
        ),
        ModelDetail::Mix(moves) => {
            let moves = moves.iter().flatten();
            account.classes = moves.clone().map(|moved| class_name(moved, baseline)).collect();
            let parts = moves.zip(&account.classes).map(|(Move { now, normal, .. }, name)| {
                format!("{name} is {now} % (normally {normal} %)")
            });
            format!("The mix of classes changed: {}.", parts.collect::<Vec<_>>().join(", "))
        }
        ModelDetail::Count { now, normal } => {
            format!("The detector finds {now:.2} objects a frame, normally {normal:.2}.")
        }
        ModelDetail::Outliers { share, .. } => {
            format!("{} % of recent frames are unlike any in the baseline.", percent(share))
        }
        ModelDetail::Mismatch(mismatch) => {
            let mut sentence = format!("{mismatch}.");
            sentence[..1].make_ascii_uppercase();
            sentence
        }
    };
    Account { message: format!("{finding} {}", advice(event.alert)), ..account }
}

fn confidence(now: f32, normal: f32) -> String {
    let [now, normal] = [now, normal].map(percent);
    if now < normal {
        format!("The model's confidence is {now} %, normally {normal} %.")
    } else {
        format!("The model answers unlike it normally does, with a confidence of {now} %.")
    }
}

fn percent(share: f32) -> u8 {
    (100.0 * share).round() as u8
}

fn class_name(moved: &Move, baseline: &Baseline) -> String {
    let class = usize::from(moved.class);
    let Some(tables) = &baseline.model else { return format!("class {class}") };
    tables.class_label(class).chars().take(LONGEST_NAME).collect()
}
