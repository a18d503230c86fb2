//! Reads a batch from files.

use std::path::Path;

use anyhow::{Result, ensure};
use ndarray::Array2;

use super::{Batch, Reference, count};
use crate::feed::{Feed, FeedOptions, OutputFiles, Step};
use crate::frame::Region;
use crate::source::{Rows, is_table, redact};

/// How to read a batch, and what to keep of its frames.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The format of raw frames, and where the model's outputs come from.
    pub feed: FeedOptions,
    /// Parts of the picture to leave out of the fingerprints. A baseline brings its own.
    pub ignore: Vec<Region>,
    /// Stop after so many samples. A live source needs it.
    pub limit: Option<usize>,
    /// Keep each frame at this width and height, for tests on pixels and for error maps.
    pub thumbnails: Option<[u32; 2]>,
    /// With the thumbnails, keep a larger copy. A report shows pictures only of such a batch.
    pub previews: bool,
}

impl Batch {
    /// Reads a folder, a video or a table, with a model's outputs if `options` names any. `sources`
    /// may then be empty. A query is read as its `reference` was: with the same ignored regions,
    /// preprocessing and order of classes.
    pub fn read(
        sources: &[String],
        options: &ReadOptions,
        reference: Option<Reference>,
    ) -> Result<Self> {
        let Some(path) = sources.iter().find(|source| is_table(source)) else {
            return Self::read_feed(sources, options, reference);
        };
        let name = redact(path);
        ensure!(
            sources.len() == 1,
            "{name} is a table, which must be the only SOURCE; join the tables first"
        );
        ensure!(
            options.feed.model.model.is_none(),
            "{name} is a table, but --model needs frames; give --logits instead"
        );
        let table = Self::read_table(Path::new(path), options.limit)?;
        if options.feed.outputs == OutputFiles::default() {
            return Ok(table);
        }
        let mut batch = Self::read_feed(&[], options, reference)?;
        let (rows, outputs) = (table.len(), batch.len());
        ensure!(
            rows == outputs,
            "{name} has {rows} rows, but its outputs or labels have {outputs}; give one for each row"
        );
        batch.table = table.table;
        Ok(batch)
    }

    fn read_table(path: &Path, limit: Option<usize>) -> Result<Self> {
        let mut rows = Rows::open(path)?;
        // A header may claim any length, so only so much is set aside.
        let claimed = (rows.length().unwrap_or(0) as usize).saturating_mul(rows.width());
        let (mut values, mut len) = (Vec::with_capacity(claimed.min(1 << 24)), 0);
        while Some(len) != limit
            && let Some(row) = rows.next_row()?
        {
            values.extend(row.iter().map(|&value| value as f32));
            len += 1;
        }
        Self::from_table(
            Array2::from_shape_vec((len, rows.width()), values)?,
            rows.names().map(<[_]>::to_vec),
        )
    }

    fn read_feed(
        sources: &[String],
        options: &ReadOptions,
        reference: Option<Reference>,
    ) -> Result<Self> {
        let baseline = match reference {
            Some(Reference::Baseline(baseline)) => Some(baseline),
            _ => None,
        };
        let ignore = baseline.map_or(&options.ignore[..], |baseline| &baseline.origin.ignore);
        let mut feed = Feed::open(sources, &options.feed, ignore, baseline)?;
        if let Some(Reference::Batch(batch)) = reference
            && !batch.recipe.class_names.is_empty()
        {
            feed.order_classes(&batch.recipe.class_names)?;
        }
        ensure!(
            !feed.is_live() || options.limit.is_some(),
            "a live source never ends; add --limit N"
        );
        let (mut batch, bar) = (Self::default(), feed.progress("Reading"));
        while Some(batch.len()) != options.limit {
            let item = match feed.next()? {
                Step::Item(item) => item,
                Step::Idle => continue,
                Step::End => break,
            };
            batch.push(&item.observation, item.label)?;
            if let Some(name) = item.name {
                batch.names.resize(batch.len() - 1, None);
                batch.names.push(Some(name.to_owned()));
            }
            if let Some((frame, size)) = item.frame.zip(options.thumbnails) {
                batch.pictures.push(&frame, ignore, size, options.previews)?;
            }
            bar.inc(1);
        }
        if feed.skipped() > 0 {
            let (files, from) = (
                count(feed.skipped() as usize, "file"),
                sources.iter().map(|source| redact(source)),
            );
            batch.warnings.push(format!(
                "Skipped {files} of {} as unreadable.",
                Vec::from_iter(from).join(", ")
            ));
        }
        batch.recipe = feed.model_recipe();
        Ok(batch)
    }
}
