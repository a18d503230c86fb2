//! Times one `drift` or `ood` method through the Rust API, on tables that are already in memory.
//! `batch.py` calls it with the arguments of the command, and reads its line of JSON.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use lenswatch::analysis::{Batch, DriftOptions, OodOptions, Reference, drift, ood};
use ndarray::Array2;

const RUNS: usize = 9;

#[derive(Parser)]
struct Arguments {
    reference: PathBuf,
    query: PathBuf,
    #[command(subcommand)]
    method: Method,
}

#[derive(clap::Subcommand)]
enum Method {
    Drift(Box<DriftOptions>),
    Ood(Box<OodOptions>),
}

fn table(path: &Path) -> Result<Array2<f32>> {
    let file = npyz::NpyFile::new(std::io::BufReader::new(File::open(path)?))?;
    let shape = [0, 1].map(|axis| file.shape()[axis] as usize);
    Ok(Array2::from_shape_vec(shape, file.into_vec()?)?)
}

fn main() -> Result<()> {
    // A plain `cargo bench` has no tables to give.
    if std::env::args().any(|argument| argument == "--bench") {
        println!("Run `python3 benches/run.py --only batch`.");
        return Ok(());
    }
    let arguments = Arguments::parse();
    let tables = [table(&arguments.reference)?, table(&arguments.query)?];
    let (mut seconds, mut found) = (f64::MAX, true);
    for _ in 0..RUNS {
        let ([reference, query], start) = (tables.clone(), Instant::now());
        let (reference, query) =
            (Batch::from_table(reference, None)?, Batch::from_table(query, None)?);
        let reference = Reference::Batch(&reference);
        found &= match &arguments.method {
            Method::Drift(options) => drift(reference, &query, options)?.is_drifted,
            Method::Ood(options) => 2 * ood(reference, &query, options)?.ood_n > tables[1].nrows(),
        };
        seconds = seconds.min(start.elapsed().as_secs_f64());
    }
    println!("{}", serde_json::json!({ "seconds": seconds, "found": found }));
    Ok(())
}
