//! What happens to the simulated cameras of a freight depot.

use crate::message::Mode;
use crate::monitor::Alert;

/// The passing troubles come round again after so many seconds.
const CYCLE: i64 = 300;
const SITES: [&str; 4] = ["dock", "gate", "line", "yard"];
const HOUR: i64 = 3600;

/// One camera's part in the story.
pub struct Part {
    pub name: String,
    pub mode: Mode,
    pub faults: Vec<Fault>,
    /// When its link is down.
    pub absence: Option<Spell>,
}

pub struct Fault {
    pub alert: Alert,
    pub spell: Spell,
    /// What was measured. The advice follows it.
    pub finding: &'static str,
    pub cause: Option<Alert>,
}

/// In seconds from the moment at which the page opens.
#[derive(Clone, Copy)]
pub enum Spell {
    Since(i64),
    Recurring { start: i64, length: i64 },
}

impl Spell {
    /// When it began, if it holds at `second`.
    pub fn began(self, second: i64) -> Option<i64> {
        match self {
            Self::Since(start) => (second >= start).then_some(start),
            Self::Recurring { start, length } => {
                let age = (second - start).rem_euclid(CYCLE);
                (age < length).then_some(second - age)
            }
        }
    }
}

/// Fog crosses the yard, a few cameras have troubles of their own, and most are well.
pub fn part(index: usize, fleet: usize, rng: &mut fastrand::Rng) -> Part {
    use {Alert::*, Spell::*};
    let (site, number) = (SITES[index % SITES.len()], index / SITES.len() + 1);
    let fault = |alert, spell, finding| Fault { alert, spell, finding, cause: None };
    let mut part = Part {
        name: format!("{site}-{number}"),
        mode: Mode::Watching,
        faults: Vec::new(),
        absence: None,
    };
    match (site, number) {
        ("gate", 3) => {
            let blur = fault(TooBlurry, Since(-150), "Sharpness is 12 % of normal.");
            let harm = fault(ModelDegraded, Since(-135), "Estimated accuracy fell to about 70 %.");
            part.faults = vec![blur, Fault { cause: Some(TooBlurry), ..harm }];
        }
        ("line", 4) => {
            part.faults.push(fault(
                LabelShift,
                Since(-3 * HOUR - 700),
                "\"dented\" is 9 % of parts, up from 1 %.",
            ));
        }
        ("dock", 7) => {
            let lorry = Recurring { start: 12, length: 70 };
            part.faults.push(fault(Obstructed, lorry, "80 % of the picture is covered."));
        }
        ("yard", _) if number <= (fleet / 50).max(8) => {
            let fog = Recurring { start: -90 + rng.i64(0..50), length: 210 };
            part.faults.push(fault(LowContrast, fog, "Contrast is 35 % of normal."));
        }
        ("gate", 6) => part.absence = Some(Since(-200)),
        ("dock", 2) => part.absence = Some(Recurring { start: 30, length: 20 }),
        ("line", 8) => part.mode = Mode::Paused,
        ("line", 9) => part.mode = Mode::Learning,
        (_, 11..) if rng.u8(..100) == 0 => {
            let (alert, finding) = [
                (TooDark, "Brightness is 8 % of normal."),
                (Frozen, "The picture has stopped changing."),
                (Moved, "The view has shifted to the left."),
                (SceneDrift, "The scene differs from the baseline."),
            ][rng.usize(..4)];
            part.faults.push(fault(alert, Since(-rng.i64(HOUR..72 * HOUR)), finding));
        }
        _ => {}
    }
    part
}
