//! The open incidents, as the watching thread knows them. They outlive any one monitor.

use crate::baseline::Baseline;
use crate::monitor::{Alert, Change, Event};

/// For each open incident, the frame on which its trouble began.
#[derive(Default)]
pub(super) struct Incidents([Option<u64>; Alert::COUNT]);

impl Incidents {
    /// Incidents that an earlier run left open.
    pub fn inherited(alerts: impl Iterator<Item = Alert>) -> Self {
        let mut incidents = Self::default();
        alerts.for_each(|alert| incidents.0[alert as usize] = Some(0));
        incidents
    }

    pub fn note(&mut self, event: &Event) {
        self.0[event.alert as usize] =
            (event.change == Change::Raised).then_some(event.since_frame);
    }

    pub fn is_open(&self, alert: Alert) -> bool {
        self.0[alert as usize].is_some()
    }

    pub fn open(&self) -> impl Iterator<Item = Alert> {
        Alert::ALL.into_iter().filter(|&alert| self.is_open(alert))
    }

    pub fn camera_fault(&self) -> Option<Alert> {
        self.open().find(|alert| alert.is_camera_fault())
    }

    /// When things became as they now are: the picture's latest change, or else the model's first.
    pub fn trouble_since(&self) -> Option<u64> {
        let began = |kind: fn(Alert) -> bool| {
            self.open().filter(move |&alert| kind(alert)).filter_map(|alert| self.0[alert as usize])
        };
        began(is_about_picture).max().or_else(|| began(is_about_model).min())
    }
}

pub(super) fn is_about_picture(alert: Alert) -> bool {
    alert.is_camera_fault() || alert == Alert::SceneDrift
}

pub(super) fn is_about_model(alert: Alert) -> bool {
    matches!(alert, Alert::LabelShift | Alert::Outliers | Alert::ModelDegraded)
}

/// Whether a monitor with this baseline could ever clear the alert.
pub(super) fn can_judge(baseline: &Baseline, has_outputs: bool, alert: Alert) -> bool {
    let knows_picture = baseline.normals.iter().any(|normal| normal.camera.is_some());
    let knows_model = has_outputs && baseline.model.is_some();
    match alert {
        Alert::TooDark | Alert::Frozen | Alert::SignalLoss => true,
        Alert::LabelShift | Alert::ModelDegraded => knows_model,
        Alert::Outliers | Alert::InputMismatch => knows_picture || knows_model,
        _ => knows_picture,
    }
}
