//! An event's numbers as a sentence that an operator can act on.

mod camera;
mod model;

use serde::{Deserialize, Serialize};

use crate::baseline::Baseline;
use crate::monitor::{Alert, Detail, Event};

/// What a raised event says beyond its alert. A field that does not apply is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// The frame on which the trouble began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since_frame: Option<u64>,
    /// What was found, and what to do about it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// The score at which it counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f32>,
    /// The camera fault that explains it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Alert>,
    /// The part of the picture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The colour moments that moved most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub top_drift_features: Vec<String>,
    /// Of recent frames' colour moments from the reference's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wasserstein_distance: Option<f32>,
    /// The maximum mean discrepancy of the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mmd_score: Option<f32>,
    /// The classes whose share moved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<String>,
    /// From 0 to 1, estimated without labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_accuracy: Option<f32>,
    /// Its lower and upper bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_accuracy_interval: Option<[f32; 2]>,
}

/// The account of a raised event.
pub fn account(event: &Event, baseline: &Baseline) -> Account {
    let says = |message: String| Account { message, ..Account::default() };
    let account = match event.detail {
        Detail::None => says(advice(event.alert).to_owned()),
        Detail::Camera(detail) => camera::account(event.alert, detail),
        Detail::Model(detail) => model::account(event, detail, baseline),
        Detail::Silence(silence) => {
            says(format!("No frame for {} s. {}", silence.0 / 1000, advice(event.alert)))
        }
        Detail::NoOutputs => says(
            "Frames arrive, but the model's outputs do not. Check that the model is running."
                .into(),
        ),
        Detail::FrameSize { expected: [w, h], actual: [width, height] } => says(format!(
            "Frames are {width}x{height}, but the baseline's were {w}x{h}. \
             Restore the camera's settings, or relearn."
        )),
        Detail::FrameFormat { expected, actual } => says(format!(
            "Frames changed from {expected} to {actual}. Restore the camera's settings, or restart lenswatch."
        )),
    };
    let score = Some((event.score * 100.0).round() / 100.0);
    Account {
        since_frame: Some(event.since_frame),
        score,
        threshold: Some(1.0),
        cause: event.cause,
        ..account
    }
}

/// What to do about an alert.
pub fn advice(alert: Alert) -> &'static str {
    match alert {
        Alert::TooDark => "Check the lights, the exposure and the lens cap.",
        Alert::TooBright => "Check for glare, and the camera's exposure.",
        Alert::TooBlurry => "Clean or refocus the lens.",
        Alert::LowContrast => "Check for fog, condensation or dust on the lens.",
        Alert::Noisy => "Check the light, the camera's gain and its cable.",
        Alert::ColorShift => "Check the white balance, the infrared filter and the lamps.",
        Alert::Obstructed => "Clear the camera's view.",
        Alert::Frozen => "Restart the camera or its stream.",
        Alert::Moved => "Aim the camera again, or relearn.",
        Alert::SceneDrift => "Look at the scene, and accept it if it is as it should be.",
        Alert::LabelShift => "Look at what the camera sees, and accept it if it is expected.",
        Alert::Outliers => "Look at what passes the camera.",
        Alert::ModelDegraded => "Do not trust the model until it has been checked.",
        Alert::SignalLoss => {
            "Check the camera's power and cable, and the app that feeds lenswatch."
        }
        Alert::InputMismatch => "Restore the set-up, or relearn.",
    }
}
