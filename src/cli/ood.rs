//! `lenswatch ood`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use npyz::WriterBuilder;
use tracing::warn;

use super::Outcome;
use super::comparison::{Feeds, Inputs};
use crate::analysis::{self, FeatureKind, Method, Ood, OodOptions, Report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Write each sample's reconstruction error as .npy: N×H×W for pixels, otherwise N×D
    #[arg(long, value_name = "FILE")]
    error_maps: Option<PathBuf>,
    #[command(flatten)]
    options: OodOptions,
    #[command(flatten)]
    feed: Feeds,
}

pub fn run(Args { inputs, error_maps, mut options, feed }: Args) -> Result<Outcome> {
    options.error_maps = error_maps.is_some();
    options.validate()?;
    let needs_pixels = options
        .features
        .map_or(options.method == Method::Reconstruction, |kind| kind == FeatureKind::Pixels);
    inputs.compare(feed, needs_pixels, |reference, query| {
        let result = analysis::ood(reference, query, &options)?;
        result.warnings.iter().for_each(|warning| warn!("{warning}"));
        if let Some(path) = &error_maps {
            save_maps(path, &result, inputs.thumbnail)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        inputs.write_report(|| Report::of_ood(reference, query, &result, &options))?;
        super::print(inputs.json, &result)?;
        Ok(Outcome::found_if(result.ood_n > 0))
    })
}

fn save_maps(path: &Path, result: &Ood, [width, height]: [u32; 2]) -> Result<()> {
    let maps = result.error_maps.as_ref().context("there are no error maps")?;
    let shape = match result.features {
        FeatureKind::Pixels => vec![maps.nrows() as u64, height.into(), width.into()],
        _ => vec![maps.nrows() as u64, maps.ncols() as u64],
    };
    let file = std::io::BufWriter::new(std::fs::File::create(path)?);
    let mut writer =
        npyz::WriteOptions::<f32>::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
    writer.extend(maps.iter().copied())?;
    Ok(writer.finish()?)
}
