//! What the integration tests share: a rendered scene, and calls to the binary.
#![allow(dead_code)]

pub mod road;

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// A fixed camera's view of boxes on a textured ground, with a passer-by and sensor noise.
pub struct Scene {
    pub width: usize,
    pub height: usize,
    backdrop: Vec<[u8; 3]>,
    noise: fastrand::Rng,
    frame: usize,
}

impl Scene {
    /// 160×120. Each seed is another place.
    pub fn new(seed: u64) -> Self {
        Self::sized(seed, 160, 120)
    }

    pub fn sized(seed: u64, width: usize, height: usize) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut backdrop = vec![[110; 3]; width * height];
        for index in 0..900 {
            let reach = if index < 40 { 3 } else { 16 };
            let (left, top) = (rng.usize(..width), rng.usize(..height));
            let right = width.min(left + 1 + rng.usize(..=width / reach));
            let bottom = height.min(top + 1 + rng.usize(..=height / reach));
            let grey = rng.u8(20..180);
            let color = [0; 3].map(|_| grey + rng.u8(..40));
            for y in top..bottom {
                backdrop[y * width..][left..right].fill(color);
            }
        }
        Self { width, height, backdrop, noise: rng, frame: 0 }
    }

    /// The next frame, as packed RGB.
    pub fn frame(&mut self) -> Vec<u8> {
        let mut pixels = self.backdrop.clone();
        let size = self.width / 10;
        let left = self.frame * self.width / 80 % (self.width - size);
        for y in self.height / 2..self.height / 2 + self.height / 8 {
            pixels[y * self.width + left..][..size].fill([200, 70, 60]);
        }
        self.frame += 1;
        let mut bytes = pixels.into_flattened();
        let mut grain = vec![0; bytes.len()];
        self.noise.fill(&mut grain);
        bytes.iter_mut().zip(grain).for_each(|(byte, grain)| *byte += grain % 4);
        bytes
    }

    /// The next `count` frames, one after another.
    pub fn frames(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.frame()).collect::<Vec<_>>().concat()
    }

    /// The value of `--raw` for these frames.
    pub fn raw(&self) -> String {
        format!("{}x{}:rgb24", self.width, self.height)
    }
}

/// The same frames with every value multiplied by `gain`.
pub fn scaled(frames: &[u8], gain: f32) -> Vec<u8> {
    frames.iter().map(|&value| (f32::from(value) * gain + 0.5) as u8).collect()
}

/// The binary under test.
pub fn lenswatch() -> Command {
    Command::new(env!("CARGO_BIN_EXE_lenswatch"))
}

/// Runs a command to its end with `input` on stdin.
pub fn output(command: &mut Command, input: &[u8]) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A command that refuses its input closes the pipe early.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}

/// Each line that a command prints under `--json`. It must not end in an error.
pub fn json_lines(command: &mut Command, input: &[u8]) -> Vec<Value> {
    let output = output(command.arg("--json"), input);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}: {stderr}", output.status);
    let stdout = String::from_utf8(output.stdout).unwrap();
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The message of a command that must end in an error.
pub fn refusal(command: &mut Command, input: &[u8]) -> String {
    let output = output(command, input);
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{stderr}");
    stderr
}
