//! What the user may set for each alert.

use core::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use super::{Alert, Millis, Severity};

/// How long trouble must last before it is an incident.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// So long, and over several frames however slowly they come.
    Time(Millis),
    /// So many frames.
    Frames(u32),
}

/// How one alert is raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    /// Whether it is raised at all.
    pub enabled: bool,
    /// For `signal_loss`, this is the silence that is allowed.
    pub hold: Hold,
    /// Passed on in its events.
    pub severity: Severity,
}

/// Rules that suit a kind of site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "agent", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// Steady light: holds of seconds
    #[default]
    Indoor,
    /// Low sun, weather and waiting lorries: holds of minutes
    Outdoor,
    /// Tunnels, glare and a changing view: holds of half a minute, and no `moved`
    Vehicle,
    /// A frame for each part: holds in frames, and no `signal_loss`
    Triggered,
}

/// A [`Rule`] for each alert, indexed by [`Alert`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    rules: [Rule; Alert::COUNT],
    /// Whether frames that come without model outputs for long are a `signal_loss`.
    pub expects_outputs: bool,
    /// Whether a change of pixel format is an `input_mismatch`. A camera keeps its format, where
    /// the images of a folder need not.
    pub expects_one_format: bool,
}

impl Settings {
    /// The rules of a preset.
    pub fn new(preset: Preset) -> Self {
        Self {
            rules: Alert::ALL.map(|alert| rule(preset, alert)),
            expects_outputs: false,
            expects_one_format: false,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new(Preset::default())
    }
}

impl Index<Alert> for Settings {
    type Output = Rule;

    fn index(&self, alert: Alert) -> &Rule {
        &self.rules[alert as usize]
    }
}

impl IndexMut<Alert> for Settings {
    fn index_mut(&mut self, alert: Alert) -> &mut Rule {
        &mut self.rules[alert as usize]
    }
}

fn rule(preset: Preset, alert: Alert) -> Rule {
    use {Alert::*, Preset::*};
    let seconds = |seconds| Hold::Time(Millis::seconds(seconds));
    let hold = match (preset, alert) {
        (_, SignalLoss) => seconds(10),
        (_, InputMismatch) => Hold::Frames(3),
        // These gather their own evidence over many frames.
        (Indoor | Triggered, ModelDegraded | LabelShift | Outliers) => Hold::Frames(1),
        (Triggered, SceneDrift) => Hold::Frames(30),
        (Triggered, _) => Hold::Frames(10),
        (Indoor, SceneDrift) => seconds(8),
        (_, Frozen) => seconds(2),
        (Indoor, _) => seconds(4),
        (Outdoor, SceneDrift) => seconds(900),
        (Outdoor, _) => seconds(300),
        (Vehicle, SceneDrift) => seconds(300),
        (Vehicle, _) => seconds(30),
    };
    let severity = match alert {
        SignalLoss | Frozen | Obstructed => Severity::Critical,
        TooDark | TooBright | TooBlurry | Moved | ModelDegraded | InputMismatch => Severity::Major,
        LowContrast | Noisy | ColorShift => Severity::Minor,
        SceneDrift | LabelShift | Outliers => Severity::Warning,
    };
    let enabled = !matches!((preset, alert), (Vehicle, Moved) | (Triggered, SignalLoss));
    Rule { enabled, hold, severity }
}
