//! The `[alerts.NAME]` tables.

use serde::{Deserialize, Serialize};

use super::Span;
use crate::monitor::{Rule, Severity};

/// What the user changes in a preset's rule for one alert.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertOptions {
    /// Whether it is raised at all.
    pub enabled: Option<bool>,
    /// How long the trouble must last.
    pub hold: Option<Span>,
    /// Passed on in its events.
    pub severity: Option<Severity>,
}

impl AlertOptions {
    pub(super) fn applied_to(&self, rule: Rule) -> Rule {
        Rule {
            enabled: self.enabled.unwrap_or(rule.enabled),
            hold: self.hold.map_or(rule.hold, Into::into),
            severity: self.severity.unwrap_or(rule.severity),
        }
    }
}
