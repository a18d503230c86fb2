//! What goes into the monitor and what comes out.

use serde::{Deserialize, Serialize};

use super::camera::CameraDetail;
use super::model::ModelDetail;
use super::{Alert, Severity};
use crate::frame::{Fingerprint, PixelFormat};
use crate::outputs::Outputs;

/// A duration, or a time since any fixed start, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Millis(pub u64);

impl Millis {
    /// So many seconds.
    pub const fn seconds(seconds: u64) -> Self {
        Self(seconds.saturating_mul(1000))
    }
}

/// One frame, as far as it is known. It owes nothing to any baseline.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observation<'a> {
    /// When it was taken. Without a time, holds count in frames.
    pub time: Option<Millis>,
    /// The picture.
    pub fingerprint: Option<&'a Fingerprint>,
    /// What the model said.
    pub outputs: Option<Outputs<'a>>,
    /// Which model said it.
    pub model_id: Option<&'a str>,
    /// What the app is doing, such as the product on the line. It selects the normals.
    pub context: Option<&'a str>,
}

impl Observation<'_> {
    /// The time since an earlier observation: 0 for the first, and `None` if this one has no time.
    pub(crate) fn elapsed_since(&self, earlier: Option<Millis>) -> Option<Millis> {
        self.time.map(|now| Millis(now.0.saturating_sub(earlier.unwrap_or(now).0)))
    }
}

/// Whether an incident began or ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Change {
    Raised,
    Cleared,
}

/// The start or end of an incident, in numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Start or end.
    pub change: Change,
    /// What happened.
    pub alert: Alert,
    /// As the settings have it.
    pub severity: Severity,
    /// The frame that decided it, counted from 0.
    pub frame: u64,
    /// The frame on which the trouble began.
    pub since_frame: u64,
    /// The evidence, on a scale where 1 is the threshold.
    pub score: f32,
    /// The camera fault that explains it, if one does.
    pub cause: Option<Alert>,
    /// The figures behind it.
    pub detail: Detail,
}

/// The figures behind an event, from which its sentence is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Detail {
    #[default]
    None,
    Camera(CameraDetail),
    Model(ModelDetail),
    /// Nothing at all has arrived for so long.
    Silence(Millis),
    /// Frames arrive, but the model's outputs do not.
    NoOutputs,
    /// Frames are not of the baseline's size.
    FrameSize {
        expected: [u32; 2],
        actual: [u32; 2],
    },
    /// Frames no longer come in the format that they began in.
    FrameFormat {
        expected: PixelFormat,
        actual: PixelFormat,
    },
}

/// The events of one step: at most one an alert.
pub type Events = heapless::Vec<Event, { Alert::COUNT }>;

/// What the watchers make of one observation.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Findings([Option<Finding>; Alert::COUNT]);

/// A watcher's view of one alert. It is present when the score is over 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Finding {
    pub score: f32,
    pub detail: Detail,
}

impl Findings {
    /// Of two reports on one alert the higher stands. With no report, its incident stays as it is.
    pub fn report(&mut self, alert: Alert, score: f32, detail: Detail) {
        let slot = &mut self.0[alert as usize];
        if !score.is_nan() && slot.is_none_or(|held| score > held.score) {
            *slot = Some(Finding { score: score.clamp(0.0, 1000.0), detail });
        }
    }

    /// Keeps an alert from being present, because something else explains it.
    pub fn explain(&mut self, alert: Alert) {
        if let Some(finding) = &mut self.0[alert as usize] {
            finding.score = finding.score.min(1.0);
        }
    }

    pub fn get(&self, alert: Alert) -> Option<Finding> {
        self.0[alert as usize]
    }

    pub fn is_present(&self, alert: Alert) -> bool {
        self.get(alert).is_some_and(|finding| finding.score > 1.0)
    }
}
