//! A flange with four bolt holes, and what can be wrong with one.

use std::f32::consts::TAU;

use fastrand::Rng;

use super::{Color, WIDTH, coverage, length, mix, shade, spread};

/// What the model tells apart, in the order of its outputs.
pub const CLASSES: [&str; 4] = ["good", "cracked", "chipped", "rusty"];
const CRACKED: u32 = 1;
const CHIPPED: u32 = 2;
const RUSTY: u32 = 3;

const RADIUS: f32 = 20.0;
const BORE: f32 = 6.0;
/// The side of the square that holds a part and its shadow, wherever the part has slid.
const SIDE: usize = 48;

const METAL: Color = [176.0, 178.0, 184.0];
const RUST: Color = [150.0, 92.0, 48.0];

pub struct Part {
    pub class: u32,
    /// For each pixel, the light that the part gives and the share of the belt that still shows.
    sprite: Vec<(Color, f32)>,
}

impl Part {
    pub fn new(rng: &mut Rng) -> Self {
        let class = if rng.bool() { 0 } else { rng.u32(CRACKED..=RUSTY) };
        let flange = Flange {
            class,
            flaw: 0.25 + 0.75 * rng.f32().sqrt(),
            flaw_offset: spread(rng, 2.0),
            polish: 1.0 + spread(rng, 0.08),
            turn: libm::sincosf(rng.f32() * TAU),
        };
        let [left, top] = [0; 2].map(|_| SIDE as f32 / 2.0 - 1.0 + spread(rng, 1.5));
        let pixel = |at: usize| flange.pixel((at % SIDE) as f32 - left, (at / SIDE) as f32 - top);
        Self { class, sprite: (0..SIDE * SIDE).map(pixel).collect() }
    }

    /// Lays the part on the scene with its middle at `x`, `y`.
    pub fn paint(&self, scene: &mut [Color], x: usize, y: usize) {
        let rows = scene.chunks_exact_mut(WIDTH).skip(y - SIDE / 2);
        for (row, sprite) in rows.zip(self.sprite.chunks_exact(SIDE)) {
            for (pixel, (light, behind)) in row[x - SIDE / 2..].iter_mut().zip(sprite) {
                *pixel = std::array::from_fn(|channel| light[channel] + pixel[channel] * behind);
            }
        }
    }
}

struct Flange {
    class: u32,
    /// How plain the defect is, up to 1.
    flaw: f32,
    flaw_offset: f32,
    polish: f32,
    /// The sine and cosine of the angle at which it lies.
    turn: (f32, f32),
}

impl Flange {
    fn pixel(&self, x: f32, y: f32) -> (Color, f32) {
        let radius = length(x, y);
        let shadow = 1.0 - 0.55 * coverage((length(x - 1.5, y - 1.5) - RADIUS) / 2.0);
        if radius > RADIUS + 0.5 {
            return (Color::default(), shadow);
        }
        // The holes lie on the diagonals of the part's own axes, and its defect along the first.
        let (sin, cos) = self.turn;
        let (along, across) = (x * cos + y * sin, y * cos - x * sin);
        let hole = length(along.abs() - 10.0, across.abs() - 10.0) - 2.4;
        let mut solid = coverage((radius - RADIUS).max(BORE - radius).max(-hole));
        let mut color = shade(METAL, self.polish * gleam(x, y, radius));
        let across = across - self.flaw_offset;
        match self.class {
            CRACKED if along > 0.0 => {
                let zigzag = ((along * 0.3).fract() - 0.5).abs() * 2.4 - 0.6;
                color =
                    shade(color, 1.0 - 0.7 * self.flaw * coverage((across - zigzag).abs() - 0.55));
            }
            CHIPPED => solid *= coverage(4.6 * self.flaw - length(along - RADIUS, across * 0.8)),
            RUSTY => {
                let spot = length(along - 14.0, across) - 3.0 * self.flaw;
                color = mix(color, RUST, 0.8 * self.flaw * coverage(spot / 2.0));
            }
            _ => {}
        }
        (shade(color, solid), shadow * (1.0 - solid))
    }
}

/// Turned metal under a lamp at the top left: a bow tie of light, and bevels at the rim and hub.
fn gleam(x: f32, y: f32, radius: f32) -> f32 {
    let facing = -(x + y) / (radius.max(1.0) * 2f32.sqrt());
    let bevel = coverage(RADIUS - 1.5 - radius) + coverage((radius - 9.5).abs() - 0.7);
    0.84 + 0.2 * facing * facing + 0.2 * facing * bevel
}
