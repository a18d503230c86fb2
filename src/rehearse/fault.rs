//! The faults that can be put into a picture, each at rising strengths.

use image::{Rgb, RgbImage, imageops};

use crate::monitor::Alert;
use crate::stats::numeric::gaussian;

/// One way for a camera to fail.
pub struct Fault {
    pub alert: Alert,
    /// Mildest first.
    pub strengths: &'static [f32],
    /// What a strength measures.
    pub unit: &'static str,
    /// `None` for a frozen picture, which is left as it is.
    pub inject: Option<fn(&RgbImage, f32, &mut fastrand::Rng) -> RgbImage>,
}

pub static FAULTS: [Fault; 9] = [
    Fault {
        alert: Alert::TooDark,
        strengths: &[70.0, 60.0, 50.0, 40.0, 25.0, 10.0],
        unit: "% of the light",
        inject: Some(|picture, percent, _| graded(picture, [percent / 100.0; 3], 0.0)),
    },
    Fault {
        alert: Alert::TooBright,
        strengths: &[130.0, 160.0, 200.0, 300.0, 500.0, 1000.0],
        unit: "% of the light",
        inject: Some(|picture, percent, _| graded(picture, [percent / 100.0; 3], 0.0)),
    },
    Fault {
        alert: Alert::TooBlurry,
        strengths: &[0.15, 0.25, 0.4, 0.6, 1.0, 2.0],
        unit: "% of the width (Gaussian σ)",
        inject: Some(|picture, percent, _| {
            imageops::blur(picture, picture.width() as f32 * percent / 100.0)
        }),
    },
    Fault {
        alert: Alert::LowContrast,
        strengths: &[15.0, 25.0, 40.0, 55.0, 70.0, 85.0],
        unit: "% haze",
        inject: Some(|picture, percent, _| {
            graded(picture, [1.0 - percent / 100.0; 3], 1.9 * percent)
        }),
    },
    Fault {
        alert: Alert::Noisy,
        strengths: &[3.0, 5.0, 8.0, 12.0, 20.0, 35.0],
        unit: "levels of noise (σ)",
        inject: Some(noisy),
    },
    Fault {
        alert: Alert::ColorShift,
        strengths: &[5.0, 10.0, 15.0, 20.0, 30.0, 50.0],
        unit: "% of green lost",
        inject: Some(|picture, percent, _| graded(picture, [1.0, 1.0 - percent / 100.0, 1.0], 0.0)),
    },
    Fault {
        alert: Alert::Obstructed,
        strengths: &[13.0, 25.0, 38.0, 50.0, 75.0, 100.0],
        unit: "% covered",
        inject: Some(covered),
    },
    Fault { alert: Alert::Frozen, strengths: &[100.0], unit: "% of frames repeated", inject: None },
    Fault {
        alert: Alert::Moved,
        strengths: &[1.0, 2.0, 4.0, 8.0, 16.0, 32.0],
        unit: "% of the width and height",
        inject: Some(moved),
    },
];

fn graded(picture: &RgbImage, gains: [f32; 3], offset: f32) -> RgbImage {
    let mut graded = picture.clone();
    for Rgb(pixel) in graded.pixels_mut() {
        *pixel = [0, 1, 2]
            .map(|channel| (f32::from(pixel[channel]) * gains[channel] + offset + 0.5) as u8);
    }
    graded
}

fn noisy(picture: &RgbImage, deviation: f32, rng: &mut fastrand::Rng) -> RgbImage {
    let draws = [0; 256].map(|_| gaussian(rng) * deviation + 0.5);
    let mut noisy = picture.clone();
    noisy
        .iter_mut()
        .for_each(|value| *value = (f32::from(*value) + draws[usize::from(rng.u8(..))]) as u8);
    noisy
}

/// By a dull cloth, from the left.
fn covered(picture: &RgbImage, percent: f32, rng: &mut fastrand::Rng) -> RgbImage {
    let width = (picture.width() as f32 * percent / 100.0).ceil() as u32;
    let cloth = noisy(&RgbImage::from_pixel(width, picture.height(), Rgb([84, 76, 68])), 1.5, rng);
    let mut covered = picture.clone();
    imageops::replace(&mut covered, &cloth, 0, 0);
    covered
}

/// What comes into view is a mirror image, so that it looks like the rest of the scene.
fn moved(picture: &RgbImage, percent: f32, _: &mut fastrand::Rng) -> RgbImage {
    let source =
        |at: u32, side: u32| at.abs_diff((side as f32 * percent / 100.0) as u32).min(side - 1);
    let (width, height) = picture.dimensions();
    RgbImage::from_fn(width, height, |x, y| *picture.get_pixel(source(x, width), source(y, height)))
}
