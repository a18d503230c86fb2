//! Model outputs that were computed elsewhere, read in step with the frames.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::OutputFiles;
use crate::outputs::{MAX_CLASSES, MAX_EMBEDDING, Scale};
use crate::source::{Detections, Labels, Rows, Sample, match_names};

/// One file, by what its rows are.
enum Reader {
    Scores(Rows, Scale),
    Embeddings(Rows),
    /// With the place of each score's variance.
    Variances(Rows, Vec<usize>),
    Detections(Detections),
    Labels(Labels),
}

/// All the files of one feed.
#[derive(Default)]
pub(super) struct Files {
    readers: Vec<(PathBuf, Reader)>,
    class_names: Option<Arc<[String]>>,
    rows: u64,
}

impl Files {
    pub fn open(files: &OutputFiles, class_names: &[String]) -> Result<Self> {
        let mut this = Self::default();
        let logits = files.logits.as_ref().map(|path| (path, Scale::Logits));
        let probabilities = files.probabilities.as_ref().map(|path| (path, Scale::Probabilities));
        if let Some((path, scale)) = logits.or(probabilities) {
            let scores = open_rows(path, MAX_CLASSES)?;
            this.class_names = scores.names().map(Arc::from);
            if let Some(path) = &files.variances {
                let variances = open_rows(path, MAX_CLASSES)?;
                let order = pair_columns(&variances, &scores)?;
                this.add(path, Reader::Variances(variances, order))?;
            }
            this.add(path, Reader::Scores(scores, scale))?;
        }
        if let Some(path) = &files.embeddings {
            this.add(path, Reader::Embeddings(open_rows(path, MAX_EMBEDDING)?))?;
        }
        if let Some(path) = &files.detections {
            let detections = Detections::open(path).with_context(|| cannot_read(path))?;
            this.add(path, Reader::Detections(detections))?;
        }
        if let Some(path) = files.labels.as_ref().filter(|_| !files.labels_are_folders()) {
            let labels = Labels::open(path, class_names).with_context(|| cannot_read(path))?;
            this.add(path, Reader::Labels(labels))?;
        }
        Ok(this)
    }

    pub fn set_label_classes(&mut self, class_names: &[String]) {
        for (_, reader) in &mut self.readers {
            if let Reader::Labels(labels) = reader {
                labels.set_classes(class_names);
            }
        }
    }

    fn add(&mut self, path: &Path, reader: Reader) -> Result<()> {
        if let Some(rows) = reader.length() {
            self.check_length(rows, &path.display().to_string())?;
        }
        self.readers.push((path.to_owned(), reader));
        Ok(())
    }

    /// Refuses files that are known not to have `count` rows, as `other` has.
    pub fn check_length(&self, count: u64, other: &str) -> Result<()> {
        for (path, reader) in &self.readers {
            if let Some(rows) = reader.length().filter(|&rows| rows != count) {
                bail!("{} has {rows} rows, but {other} has {count}; {ONE_EACH}", path.display());
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.readers.is_empty()
    }

    pub fn has_outputs(&self) -> bool {
        self.readers.iter().any(|(_, reader)| !matches!(reader, Reader::Labels(..)))
    }

    pub fn class_names(&self) -> Option<&Arc<[String]>> {
        self.class_names.as_ref()
    }

    pub fn length(&self) -> Option<u64> {
        self.readers.iter().find_map(|(_, reader)| reader.length())
    }

    /// Puts the next row of each file into `sample`, and says whether there was one. Where frames
    /// set the pace, `has_frame` says whether there must be one.
    pub fn read(&mut self, sample: &mut Sample, has_frame: Option<bool>) -> Result<bool> {
        let mut pace = has_frame.map(|found| (Path::new("the source"), found));
        for (path, reader) in &mut self.readers {
            let found = reader.read(sample, path)?;
            let (leader, expected) = *pace.get_or_insert((path, found));
            if found != expected {
                let (short, long) = if found { (leader, &**path) } else { (&**path, leader) };
                let (short, long, rows) = (short.display(), long.display(), self.rows);
                bail!("{short} ends after {rows} rows, but {long} goes on; {ONE_EACH}");
            }
        }
        let Some((leader, found)) = pace else { return Ok(false) };
        ensure!(found || self.rows > 0, "{} has no rows", leader.display());
        self.rows += 1;
        Ok(found)
    }
}

const ONE_EACH: &str = "every file needs one row for each frame";

impl Reader {
    fn length(&self) -> Option<u64> {
        match self {
            Self::Scores(rows, _) | Self::Embeddings(rows) | Self::Variances(rows, _) => {
                rows.length()
            }
            Self::Detections(_) => None,
            Self::Labels(labels) => labels.length(),
        }
    }

    fn read(&mut self, sample: &mut Sample, path: &Path) -> Result<bool> {
        let outputs = &mut sample.outputs;
        let found = match self {
            Self::Scores(rows, scale) => {
                outputs.scale = Some(*scale);
                rows.next_row()?.map(|row| store(row.iter(), &mut outputs.scores))
            }
            Self::Embeddings(rows) => {
                rows.next_row()?.map(|row| store(row.iter(), &mut outputs.embedding))
            }
            Self::Variances(rows, order) => (rows.next_row()?)
                .map(|row| store(order.iter().map(|&at| &row[at]), &mut outputs.variances)),
            Self::Detections(detections) => {
                outputs.detections = detections.read().with_context(|| cannot_read(path))?;
                return Ok(outputs.detections.is_some());
            }
            Self::Labels(labels) => {
                return labels.read(&mut sample.label).with_context(|| cannot_read(path));
            }
        };
        Ok(found.is_some())
    }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

fn store<'a>(row: impl Iterator<Item = &'a f64>, into: &mut Vec<f32>) {
    into.clear();
    into.extend(row.map(|&value| value as f32));
}

fn open_rows(path: &Path, limit: usize) -> Result<Rows> {
    let rows = Rows::open(path)?;
    let width = rows.width();
    ensure!(width <= limit, "{} has {width} columns, past the limit of {limit}", path.display());
    Ok(rows)
}

/// The column of `variances` for each column of `scores`: by name if they share names.
fn pair_columns(variances: &Rows, scores: &Rows) -> Result<Vec<usize>> {
    let (ours, theirs) = (variances.width(), scores.width());
    let (file, other) = (variances.path().display(), scores.path().display());
    ensure!(ours == theirs, "{file} has {ours} columns, but {other} has {theirs} classes");
    let names = variances.names().zip(scores.names());
    let by_name = names.and_then(|(ours, theirs)| match_names(ours, theirs).ok());
    Ok(by_name.unwrap_or_else(|| (0..ours).collect()))
}
