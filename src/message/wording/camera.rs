//! Sentences about the picture.

use super::{Account, advice};
use crate::frame::{CELL_NAMES, COLUMNS, ROWS, TILE_SIDE, TILES};
use crate::monitor::Alert;
use crate::monitor::camera::{CameraDetail, Measure};

pub fn account(alert: Alert, detail: CameraDetail) -> Account {
    let mut account = Account::default();
    let finding = match detail {
        CameraDetail::Change { measure, change } => match alert {
            Alert::Moved => "The view no longer lines up with the baseline.".to_owned(),
            _ => change_in_words(measure, change),
        },
        CameraDetail::Patch(tiles) if tiles != 0 => {
            let (region, percent) = (region(tiles), tiles.count_ones() as usize * 100 / TILES);
            account.region = Some(region.to_owned());
            match region {
                "whole" => "Nearly all of the picture is hidden.".to_owned(),
                _ => format!(
                    "About {percent} % of the picture is hidden, at the {}.",
                    region.replace('_', " ")
                ),
            }
        }
        CameraDetail::Patch(_) => "Nothing of the scene can be seen.".to_owned(),
        CameraDetail::Blank if alert == Alert::TooDark => "The picture is black.".to_owned(),
        CameraDetail::Blank => "The picture is unlike the baseline.".to_owned(),
        CameraDetail::Repeated(frames) => {
            format!("The picture has not changed for {frames} frames.")
        }
        CameraDetail::Drift(drift) => {
            account.top_drift_features = drift.top.map(|feature| feature.to_string()).into();
            account.wasserstein_distance = Some((drift.wasserstein * 1e4).round() / 1e4);
            account.mmd_score = Some((drift.mmd * 1e4).round() / 1e4);
            format!("The scene is unlike the baseline, most of all in {}.", drift.top[0])
        }
        CameraDetail::Spells(count) => {
            format!("The picture has lately turned strange about {count:.0} times.")
        }
    };
    Account { message: format!("{finding} {}", advice(alert)), ..account }
}

fn change_in_words(measure: Measure, change: f32) -> String {
    use Measure::*;
    let percent = 100.0 * change.exp2();
    let either = |less, more| if change < 0.0 { less } else { more };
    match measure {
        Level | Highlights => format!("Brightness is {percent:.0} % of normal."),
        Clipped => format!("Another {:.0} % of the picture is white.", 100.0 * change),
        Contrast => format!("Contrast is {percent:.0} % of normal."),
        SharpAcross | SharpDown | Fineness => format!("Sharpness is {percent:.0} % of normal."),
        NoiseAcross | NoiseDown | Grain => {
            format!("Noise is {:.1} times the normal level.", (change / 2.0).exp2())
        }
        Warmth => format!("The picture has turned {}.", either("blue", "orange")),
        Green => format!("The picture has turned {}.", either("magenta", "green")),
        Structure | Likeness | Layout | Cover | Novelty => {
            "The picture is unlike the baseline.".to_owned()
        }
    }
}

/// Where the middle of some tiles lies, in the names of the fingerprint's cells.
fn region(tiles: u64) -> &'static str {
    const ACROSS: usize = COLUMNS / TILE_SIDE;
    let count = tiles.count_ones() as usize;
    let third = |part: fn(usize) -> usize, len: usize| {
        let sum: usize = (0..TILES).filter(|tile| tiles >> tile & 1 == 1).map(part).sum();
        let share = (sum as f32 / count as f32 + 0.5) / len as f32;
        usize::from(share > 0.4) + usize::from(share > 0.6)
    };
    if count >= TILES * 5 / 6 {
        return "whole";
    }
    CELL_NAMES
        [3 * third(|tile| tile / ACROSS, ROWS / TILE_SIDE) + third(|tile| tile % ACROSS, ACROSS)]
}
