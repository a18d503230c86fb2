//! From the scene to pixels: the light, the lens and the sensor.

use fastrand::Rng;

use super::{Color, HEIGHT, WIDTH, length, mix, spread};

/// The state of the light and the lens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    /// The lamps are on and the lens is clean
    Healthy,
    /// Sun through a skylight: brighter and warmer
    Sunlit,
    /// The lamps have failed
    Dark,
    /// Grease on the lens
    Smeared,
}

impl Condition {
    fn light(self) -> Color {
        match self {
            Self::Healthy | Self::Smeared => [1.0; 3],
            Self::Sunlit => [1.14, 1.1, 1.03],
            Self::Dark => [0.05, 0.055, 0.07],
        }
    }
}

pub struct Camera {
    rng: Rng,
    /// The lamps' pool of light, for each pixel.
    falloff: Vec<f32>,
    grain: Vec<u8>,
}

impl Camera {
    pub fn new(rng: Rng) -> Self {
        let falloff = (0..WIDTH * HEIGHT).map(|at| 1.04 - 0.25 * off_axis(at).powi(2)).collect();
        Self { rng, falloff, grain: vec![0; WIDTH * HEIGHT * 3] }
    }

    pub fn expose(&mut self, scene: &mut [Color], condition: Condition, pixels: &mut [u8]) {
        if condition == Condition::Smeared {
            smear(scene);
        }
        let flicker = 1.0 + spread(&mut self.rng, 0.015);
        let light = condition.light().map(|gain| gain * flicker);
        for (color, falloff) in scene.iter_mut().zip(&self.falloff) {
            *color = std::array::from_fn(|channel| color[channel] * light[channel] * falloff);
        }
        self.rng.fill(&mut self.grain);
        for ((pixel, value), grain) in pixels.iter_mut().zip(scene.as_flattened()).zip(&self.grain)
        {
            // The difference of two nibbles is bell-shaped enough for sensor noise.
            let noise = f32::from(grain >> 4) - f32::from(grain & 15);
            *pixel = (value + 0.3 * noise + 0.5) as u8;
        }
    }
}

/// A pixel's distance from the middle of the picture: 1 in the corners.
fn off_axis(at: usize) -> f32 {
    let [x, y] = [WIDTH, HEIGHT].map(|side| side as f32 / 2.0);
    length((at % WIDTH) as f32 - x, (at / WIDTH) as f32 - y) / length(x, y)
}

/// A wipe of grease, thickest in the middle.
fn smear(scene: &mut [Color]) {
    let mut blurred = scene.to_vec();
    for step in [1, 1, 2, WIDTH, WIDTH] {
        let sharp = blurred.clone();
        let neighbours = sharp.as_flattened().iter().zip(sharp[2 * step..].as_flattened());
        for (value, (before, after)) in
            blurred[step..].as_flattened_mut().iter_mut().zip(neighbours)
        {
            *value = (before + *value + after) / 3.0;
        }
    }
    for (at, (color, blurred)) in scene.iter_mut().zip(blurred).enumerate() {
        *color = mix(*color, blurred, (1.3 - 0.55 * off_axis(at)).min(1.0));
    }
}
