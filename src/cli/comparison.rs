//! The arguments that `drift` and `ood` share: what is compared with what.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tracing::{info, warn};

use crate::analysis::{Batch, ReadOptions, Reference, Report};
use crate::calibrate::StoredBaseline;
use crate::feed::{FeedOptions, OutputFiles};
use crate::frame::Region;
use crate::source::parse_size;

/// What is compared with what, and where the result goes.
#[derive(clap::Args)]
pub struct Inputs {
    /// The batch: a folder, a video, .y4m, -, .npy frames, or a table (.npy, .csv, .tsv)
    #[arg(value_name = "SOURCE")]
    pub sources: Vec<String>,
    /// Compare with a baseline, from `lenswatch baseline`
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["reference", "ReferenceFiles"])]
    baseline: Option<PathBuf>,
    /// Compare with these samples, at full precision; every test works with it. May be repeated
    #[arg(long, value_name = "SOURCE")]
    reference: Vec<String>,
    /// Leave out a part of the picture, in percent: 0,0,40,8. May be repeated; a baseline has its own
    #[arg(long, value_name = "X,Y,W,H", conflicts_with = "baseline")]
    ignore: Vec<Region>,
    /// Read only so many samples of SOURCE; a live source needs it
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// The size at which pixels are compared and error maps are drawn
    #[arg(long, value_name = "WxH", default_value = "32x24", value_parser = thumbnail_size)]
    pub thumbnail: [u32; 2],
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Also write a report, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Leave all pictures out of the report
    #[arg(long, requires = "html")]
    no_images: bool,
}

/// How both sides are read.
#[derive(clap::Args)]
pub struct Feeds {
    #[command(flatten)]
    query: FeedOptions,
    #[command(flatten)]
    reference: ReferenceFiles,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The reference's outputs, in the same forms")]
struct ReferenceFiles {
    /// As --logits; --reference may then be left out
    #[arg(long, value_name = "FILE")]
    reference_logits: Option<PathBuf>,
    /// As --probabilities
    #[arg(long, value_name = "FILE")]
    reference_probabilities: Option<PathBuf>,
    /// As --embeddings
    #[arg(long, value_name = "FILE")]
    reference_embeddings: Option<PathBuf>,
    /// As --variances
    #[arg(long, value_name = "FILE")]
    reference_variances: Option<PathBuf>,
    /// As --detections
    #[arg(long, value_name = "FILE")]
    reference_detections: Option<PathBuf>,
    /// As --labels
    #[arg(long, value_name = "FILE")]
    reference_labels: Option<PathBuf>,
}

impl Inputs {
    /// Writes the page, if one was asked for, and says whether it shows frames.
    pub fn write_report(&self, make: impl FnOnce() -> Result<Report>) -> Result<()> {
        let Some(path) = &self.html else { return Ok(()) };
        let (report, name) = (make()?, path.display());
        std::fs::write(path, report.html).with_context(|| format!("cannot write {name}"))?;
        if report.has_pictures {
            warn!("{name} holds pictures from your footage; --no-images leaves them out");
        } else {
            info!("wrote {name}, which holds no pictures");
        }
        Ok(())
    }

    /// Reads both sides and hands them to `work`.
    pub fn compare<T>(
        &self,
        feeds: Feeds,
        needs_pixels: bool,
        work: impl FnOnce(Reference, &Batch) -> Result<T>,
    ) -> Result<T> {
        let previews = self.html.is_some() && !self.no_images;
        let thumbnails = (needs_pixels || previews).then_some(self.thumbnail);
        let options = ReadOptions {
            feed: feeds.query,
            ignore: self.ignore.clone(),
            limit: self.limit,
            thumbnails,
            previews,
        };
        let finish = |reference: Reference| {
            let query = Batch::read(&self.sources, &options, Some(reference))?;
            // Handing a small batch to other threads and waiting costs more than working along.
            rayon::ThreadPoolBuilder::new().use_current_thread().build_global().ok();
            work(reference, &query)
        };
        if let Some(path) = &self.baseline {
            return finish(Reference::Baseline(&StoredBaseline::load(path)?.view()));
        }
        let outputs = OutputFiles::from(feeds.reference);
        ensure!(
            !self.reference.is_empty() || outputs != OutputFiles::default(),
            "say what to compare with: --baseline FILE, or --reference SOURCE"
        );
        let feed = FeedOptions { outputs, live: None, ..options.feed.clone() };
        let reference = Batch::read(
            &self.reference,
            &ReadOptions { feed, limit: None, ..options.clone() },
            None,
        );
        finish(Reference::Batch(&reference.context("in the reference")?))
    }
}

impl From<ReferenceFiles> for OutputFiles {
    fn from(files: ReferenceFiles) -> Self {
        Self {
            logits: files.reference_logits,
            probabilities: files.reference_probabilities,
            embeddings: files.reference_embeddings,
            variances: files.reference_variances,
            detections: files.reference_detections,
            labels: files.reference_labels,
        }
    }
}

fn thumbnail_size(text: &str) -> Result<[u32; 2], &'static str> {
    let size = parse_size(text).filter(|size| size.iter().all(|side| (4..=128).contains(side)));
    size.ok_or("give a width and a height from 4 to 128, such as 64x48")
}
