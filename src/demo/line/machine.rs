//! What lies behind the parts: the machine's frame and the belt.

use std::ops::Range;

use fastrand::Rng;

use super::{Color, HEIGHT, WIDTH, coverage, length, mix, shade, spread};

const BELT: Range<usize> = 30..90;
/// The length of the belt's loop, in pixels.
const LOOP: usize = 900;

const RUBBER: Color = [44.0, 74.0, 66.0];
const PAINT: Color = [78.0, 104.0, 140.0];
const STEEL: Color = [172.0, 176.0, 182.0];
const YELLOW: Color = [216.0, 176.0, 44.0];
const BLACK: Color = [30.0, 30.0, 34.0];

pub struct Machine {
    frame: Vec<Color>,
    belt: Vec<Color>,
}

impl Machine {
    /// It is the same machine whatever the line's seed.
    pub fn new() -> Self {
        let mut rng = Rng::with_seed(0);
        let mut worn = |color, wear| shade(color, 1.0 + spread(&mut rng, wear));
        let frame =
            (0..WIDTH * HEIGHT).map(|at| worn(frame(at % WIDTH, at / WIDTH), 0.05)).collect();
        let belt = (0..LOOP * BELT.len()).map(|at| worn(belt(at % LOOP, at / LOOP), 0.1)).collect();
        Self { frame, belt }
    }

    pub fn paint(&self, scene: &mut [Color], travelled: usize) {
        scene.copy_from_slice(&self.frame);
        let rows = scene.chunks_exact_mut(WIDTH).skip(BELT.start);
        for (row, rubber) in rows.zip(self.belt.chunks_exact(LOOP)) {
            let passing = rubber.iter().cycle().skip(LOOP - travelled % LOOP);
            row.iter_mut().zip(passing).for_each(|(pixel, color)| *pixel = *color);
        }
    }
}

/// Ribbed, and in the rails' shadow at its edges.
fn belt(x: usize, y: usize) -> Color {
    let rib = [0.72, 1.22, 1.0, 1.0, 1.0, 1.0][x % 6];
    let from_rail = y.min(BELT.len() - 1 - y) as f32;
    shade(RUBBER, rib * (0.5 + from_rail / 8.0).min(1.0))
}

/// Outward from the belt: a bolted rail, warning stripes, and a painted housing.
fn frame(x: usize, y: usize) -> Color {
    let above = y < BELT.start;
    let out = if above { BELT.start - 1 - y } else { y.saturating_sub(BELT.end) };
    match out {
        0..8 => {
            let rail = shade(STEEL, [0.7, 1.15, 1.0, 0.95, 0.92, 0.9, 0.85, 0.55][out]);
            let bolt = length((x % 32) as f32 - 15.5, out as f32 - 3.5);
            mix(mix(rail, BLACK, 0.8 * coverage(bolt - 2.8)), STEEL, coverage(bolt - 1.6))
        }
        8..14 => mix(BLACK, YELLOW, coverage(((x + y) % 14).abs_diff(7) as f32 - 4.0)),
        14 => BLACK,
        _ if above => panel(x, y),
        _ => grille(x, y),
    }
}

/// A rating plate, vents and two lamps.
fn panel(x: usize, y: usize) -> Color {
    let lamp = |at: f32| length(x as f32 - at, y as f32 - 7.0);
    match (x, y) {
        (13..41, 5 | 7 | 9) if (x * y) % 11 > 1 => BLACK,
        (10..44, 3..12) => [214.0, 212.0, 200.0],
        (58..108, 3..12) if x % 5 < 2 => shade(PAINT, 0.35),
        _ => [(128.0, [70.0, 214.0, 96.0]), (143.0, [140.0, 40.0, 36.0])].iter().fold(
            PAINT,
            |under, &(at, glass)| {
                mix(mix(under, BLACK, coverage(lamp(at) - 5.0)), glass, coverage(lamp(at) - 3.5))
            },
        ),
    }
}

fn grille(x: usize, y: usize) -> Color {
    let hole = length(((x + y / 7 * 4) % 8) as f32 - 3.5, (y % 7) as f32 - 3.0);
    mix(PAINT, BLACK, 0.8 * coverage(hole - 1.9))
}
