//! Alerts in the conventions of other tools.
