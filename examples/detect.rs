//! Fits a baseline to healthy footage, saves it, loads it, and tests new footage against it.
//!
//! ```text
//! cargo run --release --example detect -- HEALTHY NEW BASELINE_FILE
//! ```

use std::path::Path;

use anyhow::{Result, bail};
use lenswatch::analysis::{Batch, DriftOptions, OodOptions, ReadOptions, Reference, drift, ood};
use lenswatch::calibrate::{Recipe, StoredBaseline};

fn main() -> Result<()> {
    let Ok([healthy, new, file]) =
        <[String; 3]>::try_from(Vec::from_iter(std::env::args().skip(1)))
    else {
        bail!("give a folder or video of healthy footage, one of new footage, and a file to write");
    };
    let options = ReadOptions::default();

    let fitted = Batch::read(&[healthy], &options, None)?.calibrate(&Recipe::default())?;
    fitted.baseline.save(Path::new(&file))?;

    let stored = StoredBaseline::load(Path::new(&file))?;
    let baseline = stored.view();
    let reference = Reference::Baseline(&baseline);
    let query = Batch::read(&[new], &options, Some(reference))?;

    let result = drift(reference, &query, &DriftOptions::default())?;
    println!("{result}");
    if result.is_drifted {
        for sample in ood(reference, &query, &OodOptions::default())?.strangest().take(3) {
            let name = sample.name.clone().unwrap_or_else(|| format!("frame {}", sample.index));
            println!("Look at {name}, which scored {:.3}.", sample.score);
        }
    }
    Ok(())
}
