//! What a rehearsal found.

use std::fmt;

use serde::Serialize;

use crate::monitor::Alert;

#[derive(Serialize)]
pub struct Report {
    pub frames: u64,
    /// What the footage raised as it is.
    pub false_incidents: Vec<FalseIncident>,
    pub faults: Vec<Outcome>,
}

#[derive(Serialize)]
pub struct FalseIncident {
    pub alert: Alert,
    pub frame: u64,
}

/// How one kind of fault fared.
#[derive(Serialize)]
pub struct Outcome {
    pub fault: Alert,
    /// False where the camera is not fixed, or the preset has the alert off.
    pub watched: bool,
    pub unit: &'static str,
    pub mildest_caught: Option<Catch>,
}

/// A strength that was caught in every clip, and the slowest of those catches.
#[derive(Serialize)]
pub struct Catch {
    pub strength: f32,
    pub raised: Alert,
    pub delay_frames: u64,
    pub delay_seconds: Option<f64>,
}

impl Report {
    /// Whether the footage raised something, or a fault went unseen at every strength.
    pub fn found_something(&self) -> bool {
        !self.false_incidents.is_empty()
            || self.faults.iter().any(|outcome| outcome.watched && outcome.mildest_caught.is_none())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<14}{:<36}Delay", "Fault", "Mildest that is caught")?;
        for outcome in &self.faults {
            write!(f, "{:<14}", outcome.fault)?;
            let Some(catch) = &outcome.mildest_caught else {
                writeln!(
                    f,
                    "{}",
                    if outcome.watched {
                        "NOT CAUGHT at any strength"
                    } else {
                        "not watched for on this camera"
                    }
                )?;
                continue;
            };
            write!(f, "{:<36}", format!("{} {}", catch.strength, outcome.unit))?;
            match catch.delay_seconds {
                Some(seconds) if seconds < 600.0 => write!(f, "{seconds:.1} s")?,
                _ => write!(f, "{} frames", catch.delay_frames)?,
            }
            if catch.raised != outcome.fault {
                write!(f, ", as {}", catch.raised)?;
            }
            writeln!(f)?;
        }
        writeln!(
            f,
            "\nFalse incidents in {} untouched frames: {}",
            self.frames,
            self.false_incidents.len()
        )?;
        for FalseIncident { alert, frame } in &self.false_incidents {
            writeln!(f, "  {alert} at frame {frame}")?;
        }
        if !self.false_incidents.is_empty() {
            writeln!(
                f,
                "If those frames are healthy, add them with `lenswatch baseline --extend`."
            )?;
        }
        Ok(())
    }
}
