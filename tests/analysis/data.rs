//! Tables and images with a known answer.

use std::path::Path;
use std::process::Command;

use image::RgbImage;
use lenswatch::analysis::{Batch, Drift, DriftOptions, Reference, Test, drift};
use lenswatch::stats::numeric::gaussian;
use ndarray::Array2;
use tempfile::TempDir;

use crate::common::{Scene, lenswatch};

pub const FEATURE_TESTS: [Test; 10] = {
    use Test::*;
    [Ks, Cvm, Mwu, Ad, Bws, Wasserstein, Mmd, Classifier, Knn, Reconstruction]
};

pub struct Tables(pub fastrand::Rng);

impl Tables {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// Independent standard normal values.
    pub fn noise(&mut self, rows: usize, columns: usize) -> Array2<f32> {
        Array2::from_shape_simple_fn((rows, columns), || gaussian(&mut self.0))
    }

    /// Twelve columns that follow two causes.
    pub fn related(&mut self, rows: usize) -> Array2<f32> {
        let mixing = Array2::from_shape_fn((2, 12), |(cause, column)| {
            (column as f32 + cause as f32 * std::f32::consts::FRAC_PI_2).sin()
        });
        self.noise(rows, 2).dot(&mixing) + self.noise(rows, 12) * 0.2
    }

    /// The same columns, each on its own.
    pub fn unrelated(&mut self, rows: usize) -> Array2<f32> {
        self.noise(rows, 12) * 1.02
    }

    /// Related columns whose neighbouring rows have a correlation of `memory`.
    pub fn video(&mut self, rows: usize, memory: f32) -> Array2<f32> {
        let mut values = self.related(rows);
        for row in 1..rows {
            let next =
                &values.row(row - 1) * memory + &values.row(row) * (1.0 - memory * memory).sqrt();
            values.row_mut(row).assign(&next);
        }
        values
    }
}

pub fn batch(values: &Array2<f32>) -> Batch {
    Batch::from_table(values.clone(), None).unwrap()
}

pub fn joined(first: Array2<f32>, second: Array2<f32>) -> Array2<f32> {
    ndarray::concatenate![ndarray::Axis(0), first, second]
}

/// With few trees, to keep the suite quick.
pub fn options(tests: &[Test]) -> DriftOptions {
    let mut options = DriftOptions { tests: tests.to_vec(), ..DriftOptions::default() };
    options.classifier.trees = 20;
    options
}

pub fn compare(reference: &Array2<f32>, query: &Array2<f32>, options: &DriftOptions) -> Drift {
    drift(Reference::Batch(&batch(reference)), &batch(query), options).unwrap()
}

pub fn picture(scene: &mut Scene) -> RgbImage {
    RgbImage::from_raw(scene.width as u32, scene.height as u32, scene.frame()).unwrap()
}

/// Paints a bright square into the bottom right ninth of a 160×120 picture.
pub fn paste(mut picture: RgbImage) -> RgbImage {
    let patch = RgbImage::from_pixel(30, 30, image::Rgb([250, 250, 0]));
    image::imageops::replace(&mut picture, &patch, 120, 85);
    picture
}

/// Saves as BMP, which is the quickest to write.
pub fn save_all(folder: &Path, pictures: impl Iterator<Item = RgbImage>) {
    std::fs::create_dir_all(folder).unwrap();
    for (index, picture) in pictures.enumerate() {
        picture.save(folder.join(format!("{index}.bmp"))).unwrap();
    }
}

/// The binary with these arguments, in a folder.
pub fn command(folder: &TempDir, words: &str) -> Command {
    let mut command = lenswatch();
    command.current_dir(folder).args(words.split(' '));
    command
}
