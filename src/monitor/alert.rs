//! The alerts, and how grave each is.

use core::fmt;

use serde::{Deserialize, Serialize};

/// Something that an operator should know. Compact payloads carry its position, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Alert {
    TooDark,
    TooBright,
    TooBlurry,
    LowContrast,
    Noisy,
    ColorShift,
    Obstructed,
    Frozen,
    Moved,
    SceneDrift,
    LabelShift,
    Outliers,
    ModelDegraded,
    SignalLoss,
    InputMismatch,
}

impl Alert {
    /// How many alerts there are.
    pub const COUNT: usize = 15;

    /// Every alert, at the index that `alert as usize` gives.
    pub const ALL: [Self; Self::COUNT] = {
        use Alert::*;
        [
            TooDark,
            TooBright,
            TooBlurry,
            LowContrast,
            Noisy,
            ColorShift,
            Obstructed,
            Frozen,
            Moved,
            SceneDrift,
            LabelShift,
            Outliers,
            ModelDegraded,
            SignalLoss,
            InputMismatch,
        ]
    };

    /// The name in payloads and configuration.
    pub const fn name(self) -> &'static str {
        const NAMES: [&str; Alert::COUNT] = [
            "too_dark",
            "too_bright",
            "too_blurry",
            "low_contrast",
            "noisy",
            "color_shift",
            "obstructed",
            "frozen",
            "moved",
            "scene_drift",
            "label_shift",
            "outliers",
            "model_degraded",
            "signal_loss",
            "input_mismatch",
        ];
        NAMES[self as usize]
    }

    /// Whether it is one of the nine faults of the camera itself.
    pub fn is_camera_fault(self) -> bool {
        self <= Self::Moved
    }
}

impl fmt::Display for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How soon someone should act, least urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Severity {
    Warning,
    Minor,
    Major,
    Critical,
}

impl Severity {
    /// The name in payloads and configuration.
    pub const fn name(self) -> &'static str {
        ["warning", "minor", "major", "critical"][self as usize]
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
