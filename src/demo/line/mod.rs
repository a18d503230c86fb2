//! A production line, rendered: flanges on a belt, and a camera that takes a picture of each.

mod camera;
mod machine;
mod part;

use std::collections::VecDeque;

use fastrand::Rng;

use crate::frame::{Frame, Layout, PixelFormat};
use camera::Camera;
pub use camera::Condition;
use machine::Machine;
pub use part::CLASSES;
use part::Part;

const WIDTH: usize = 160;
const HEIGHT: usize = 120;

/// Pixels from one part to the next, which is how far the belt moves between two pictures.
const PITCH: usize = 56;

/// Red, green and blue, on the scale of a byte.
type Color = [f32; 3];

/// The same seed always gives the same pictures.
pub struct Line {
    rng: Rng,
    machine: Machine,
    camera: Camera,
    /// The three in view, from left to right. The model judges the middle one.
    parts: VecDeque<Part>,
    travelled: usize,
    scene: Vec<Color>,
    pixels: Vec<u8>,
}

impl Line {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            machine: Machine::new(),
            camera: Camera::new(rng.fork()),
            parts: (0..3).map(|_| Part::new(&mut rng)).collect(),
            rng,
            travelled: 0,
            scene: vec![Color::default(); WIDTH * HEIGHT],
            pixels: vec![0; WIDTH * HEIGHT * 3],
        }
    }

    /// The picture of the next part, and that part's true class.
    pub fn next(&mut self, condition: Condition) -> (Frame<'_>, u32) {
        self.parts.pop_back();
        self.parts.push_front(Part::new(&mut self.rng));
        self.travelled += PITCH;
        self.machine.paint(&mut self.scene, self.travelled);
        for (slot, part) in self.parts.iter().enumerate() {
            part.paint(&mut self.scene, WIDTH / 2 + slot * PITCH - PITCH, HEIGHT / 2);
        }
        self.camera.expose(&mut self.scene, condition, &mut self.pixels);
        let frame = Layout::new(WIDTH as u32, HEIGHT as u32, PixelFormat::Rgb24)
            .and_then(|layout| Frame::new(layout, &self.pixels))
            .expect("the pixels have the layout's size");
        (frame, self.parts[1].class)
    }
}

fn mix(under: Color, over: Color, share: f32) -> Color {
    std::array::from_fn(|channel| under[channel] + (over[channel] - under[channel]) * share)
}

fn shade(color: Color, gain: f32) -> Color {
    color.map(|value| value * gain)
}

fn length(x: f32, y: f32) -> f32 {
    (x * x + y * y).sqrt()
}

/// How much of a pixel a shape covers, from the pixel's distance outside its edge.
fn coverage(distance: f32) -> f32 {
    (0.5 - distance).clamp(0.0, 1.0)
}

/// A random number from `-reach` to `reach`.
fn spread(rng: &mut Rng, reach: f32) -> f32 {
    (rng.f32() * 2.0 - 1.0) * reach
}
