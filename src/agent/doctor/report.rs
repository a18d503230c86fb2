//! What the doctor found.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

/// What was tried, in order.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    checks: Vec<Check>,
}

#[derive(Debug, Serialize)]
struct Check {
    check: &'static str,
    result: Verdict,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    Skipped,
    Failed,
}

impl Report {
    /// Whether anything needs fixing.
    pub fn has_failures(&self) -> bool {
        self.checks.iter().any(|check| check.result == Verdict::Failed)
    }

    pub(super) fn add(&mut self, check: &'static str, outcome: Result<String>) {
        let (result, message) = match outcome {
            Ok(message) => (Verdict::Ok, message),
            Err(error) => (Verdict::Failed, format!("{error:#}")),
        };
        self.checks.push(Check { check, result, message });
    }

    pub(super) fn skip(&mut self, check: &'static str, reason: &str) {
        self.checks.push(Check { check, result: Verdict::Skipped, message: reason.into() });
    }

    /// Notes an outcome whose value later checks need.
    pub(super) fn take<T>(
        &mut self,
        check: &'static str,
        outcome: Result<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        let (value, outcome) = match outcome {
            Ok(value) => {
                let message = describe(&value);
                (Some(value), Ok(message))
            }
            Err(error) => (None, Err(error)),
        };
        self.add(check, outcome);
        value
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.checks.iter().try_for_each(|Check { check, result, message }| {
            writeln!(f, "{:7} {check:13} {message}", ["ok", "skipped", "FAILED"][*result as usize])
        })
    }
}
