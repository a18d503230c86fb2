//! Which images are dark, clipped, flat, blurred or unreadable?

use std::fmt;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{count, printable};
use crate::feed::{Feed, FeedOptions, Step};
use crate::frame::Fingerprint;
use crate::monitor::camera::{Measure, Measures, PEDESTAL};

/// With fewer grey levels than this, rounding hides whether edges are crisp.
const MIN_RANGE: f32 = 24.0;

/// The limits of a sound image. None depends on its resolution.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct AuditOptions {
    /// too_dark: the 95th percentile of luma is under this, from 0 to 255
    #[arg(long, value_name = "LEVEL", default_value_t = Self::default().min_highlights)]
    pub min_highlights: f32,
    /// too_bright: a larger share of the picture is white, from 0 to 1
    #[arg(long, value_name = "SHARE", default_value_t = Self::default().max_clipped)]
    pub max_clipped: f32,
    /// low_contrast: the 5th and 95th percentiles of luma differ by less than this share of the 95th
    #[arg(long, value_name = "SHARE", default_value_t = Self::default().min_contrast)]
    pub min_contrast: f32,
    /// too_blurry: edges are less crisp than this, where a step from one point to the next is 1
    #[arg(long, value_name = "RATIO", default_value_t = Self::default().min_sharpness)]
    pub min_sharpness: f32,
}

impl Default for AuditOptions {
    fn default() -> Self {
        Self { min_highlights: 50.0, max_clipped: 0.3, min_contrast: 0.23, min_sharpness: 0.43 }
    }
}

/// What is wrong with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    /// Even its highlights are dark.
    TooDark,
    /// Much of it is clipped to white.
    TooBright,
    /// It is flat, as in fog or behind a cover.
    LowContrast,
    /// Its edges are soft.
    TooBlurry,
    /// The file is damaged, or no image.
    Unreadable,
}

/// The figures that [`AuditOptions`] limits.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Quality {
    pub highlights: f32,
    pub clipped: f32,
    pub contrast: f32,
    pub sharpness: f32,
}

/// One image or frame.
#[derive(Clone, Debug, Serialize)]
pub struct AuditedImage {
    /// Its place in the source, from 0.
    pub index: usize,
    /// Its file, if it has one of its own.
    pub name: Option<String>,
    /// Empty if it is sound.
    pub problems: Vec<Problem>,
    /// `None` if it is unreadable.
    pub quality: Option<Quality>,
    /// Why it is unreadable.
    pub error: Option<String>,
}

/// Every image with its problems. It serializes as `lenswatch audit --json` prints it, and displays
/// as text.
#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    /// How many images have a problem.
    pub problem_n: usize,
    /// In the source's order.
    pub samples: Vec<AuditedImage>,
}

/// Judges each image of `sources` on its own, with no reference.
pub fn audit(sources: &[String], input: &FeedOptions, options: &AuditOptions) -> Result<Audit> {
    options.validate()?;
    let mut feed = Feed::open(sources, input, &[], None)?;
    ensure!(
        !feed.is_live(),
        "a live source never ends; audit a recording, or watch it with `lenswatch run`"
    );
    feed.yield_unreadable();
    let (mut samples, bar) = (Vec::new(), feed.progress("Auditing"));
    loop {
        let item = match feed.next()? {
            Step::Item(item) => item,
            Step::Idle => continue,
            Step::End => break,
        };
        let quality = item.observation.fingerprint.map(Quality::of);
        samples.push(AuditedImage {
            index: samples.len(),
            name: item.name.map(str::to_owned),
            problems: quality
                .map_or(vec![Problem::Unreadable], |quality| options.problems(quality)),
            error: item.unreadable.map(str::to_owned),
            quality,
        });
        bar.inc(1);
    }
    ensure!(!samples.is_empty(), "the source has no frames");
    Ok(Audit {
        problem_n: samples.iter().filter(|image| !image.problems.is_empty()).count(),
        samples,
    })
}

impl Quality {
    /// Measures one frame.
    pub fn of(fingerprint: &Fingerprint) -> Self {
        let measures = Measures::of(fingerprint);
        let ratio = |measure| measures[measure].exp2();
        Self {
            highlights: (ratio(Measure::Highlights) - PEDESTAL).round().min(255.0),
            clipped: measures[Measure::Clipped],
            contrast: ratio(Measure::Contrast),
            sharpness: ratio(Measure::SharpAcross).min(ratio(Measure::SharpDown)),
        }
    }
}

impl AuditOptions {
    /// What is wrong with an image of this quality.
    pub fn problems(&self, quality: Quality) -> Vec<Problem> {
        // A black or white picture is also flat, and a flat one has no edges to judge.
        let causes = [
            (Problem::TooDark, quality.highlights < self.min_highlights),
            (Problem::TooBright, quality.clipped > self.max_clipped),
            (Problem::LowContrast, quality.contrast < self.min_contrast),
        ];
        let cause = causes.into_iter().find(|&(_, holds)| holds).map(|(problem, _)| problem);
        let has_edges = quality.contrast * quality.highlights >= MIN_RANGE;
        let blur =
            (has_edges && quality.sharpness < self.min_sharpness).then_some(Problem::TooBlurry);
        cause.into_iter().chain(blur).collect()
    }

    fn validate(&self) -> Result<()> {
        let limits = [
            ("min-highlights", self.min_highlights, 255.0),
            ("max-clipped", self.max_clipped, 1.0),
            ("min-contrast", self.min_contrast, 1.0),
            ("min-sharpness", self.min_sharpness, 1.0),
        ];
        for (flag, limit, most) in limits {
            ensure!((0.0..=most).contains(&limit), "--{flag} is {limit}; give 0 to {most}");
        }
        Ok(())
    }
}

impl AuditedImage {
    fn describe(&self) -> String {
        let Some(Quality { highlights, clipped, contrast, sharpness }) = self.quality else {
            return format!(
                "unreadable ({})",
                printable(self.error.as_deref().unwrap_or("no frame"))
            );
        };
        let words = self.problems.iter().map(|problem| match problem {
            Problem::TooDark => format!("too_dark (highlights at {highlights} of 255)"),
            Problem::TooBright => format!("too_bright ({:.0} % is white)", 100.0 * clipped),
            Problem::LowContrast => format!("low_contrast ({contrast:.2})"),
            _ => format!("too_blurry (sharpness {sharpness:.2})"),
        });
        Vec::from_iter(words).join(", ")
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A video's frames are listed as runs with the same problems.
        let is_alike = |a: &AuditedImage, b: &AuditedImage| {
            a.name.is_none() && b.name.is_none() && a.problems == b.problems
        };
        for run in self.samples.chunk_by(is_alike).filter(|run| !run[0].problems.is_empty()) {
            let first = &run[0];
            match (&first.name, run.len()) {
                (Some(name), _) => write!(f, "{}", printable(name))?,
                (None, 1) => write!(f, "frame {}", first.index)?,
                (None, len) => write!(f, "frames {} to {}", first.index, first.index + len - 1)?,
            }
            writeln!(f, ": {}", first.describe())?;
        }
        writeln!(f, "Problems in {} of {}.", self.problem_n, count(self.samples.len(), "image"))
    }
}
