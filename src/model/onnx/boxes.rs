//! A detector's output tensor becomes a list of boxes.

use anyhow::{Result, bail, ensure};

use crate::baseline::model::Head;
use crate::outputs::Detection;

/// Of two boxes of one class that overlap by more than this, the weaker goes.
const MOST_OVERLAP: f32 = 0.45;
/// Only so many of the strongest candidates are compared, which bounds the time for a frame.
const MOST_CANDIDATES: usize = 1000;

/// The layout of an output of this shape, or `None` for a classifier's.
pub fn guess_head(shape: &[usize], [width, height]: [u32; 2]) -> Result<Option<Head>> {
    let cells = |stride: u32| (width.div_ceil(stride) * height.div_ceil(stride)) as usize;
    let anchors = cells(8) + cells(16) + cells(32);
    Ok(Some(match *shape {
        [0 | 2.., 6] | [1, 0, 6] => Head::Boxes,
        _ if shape.iter().filter(|&&length| length != 1).count() <= 1 => return Ok(None),
        [1, a, b] if a == 3 * anchors || b == 3 * anchors => Head::Yolov5,
        [1, a, b] if a == anchors || b == anchors => Head::Yolov8,
        [1, ..=1000, 6] => Head::Boxes,
        [1, a, b] if a < b => Head::Yolov8,
        [1, _, _] => Head::Yolov5,
        _ => bail!(
            "its output is {shape:?}, which is neither class scores nor a YOLO layout; name the \
             layout with --head, or pass decoded boxes with --detections"
        ),
    }))
}

/// Where the fields of each candidate lie in a detector's output.
pub struct Decoder {
    head: Head,
    fields: usize,
    /// Whether the tensor runs through all candidates for one field, then the next.
    by_field: bool,
    /// The columns of a grid.
    columns: usize,
    min_score: f32,
}

impl Decoder {
    pub fn new(head: Head, shape: &[usize], min_score: f32) -> Result<Self> {
        let (fields, by_field, columns) = match (head, shape) {
            (Head::Grid, &[1, fields, _, columns]) => (fields, true, columns),
            (Head::Boxes, &[.., 6]) => (6, false, 1),
            (Head::Yolov5 | Head::Yolov8, &[1, a, b]) => (a.min(b), a < b, 1),
            _ => (0, false, 0),
        };
        let decoder = Self { head, fields, by_field, columns, min_score };
        ensure!(
            fields > decoder.first_class() && columns > 0,
            "its output is {shape:?}, which is not the layout {head:?}; name another with --head"
        );
        Ok(decoder)
    }

    /// How many classes the detector knows, where its layout tells.
    pub fn classes(&self) -> Option<usize> {
        (self.head != Head::Boxes).then(|| self.fields - self.first_class())
    }

    fn first_class(&self) -> usize {
        if self.head == Head::Yolov8 { 4 } else { 5 }
    }

    /// Boxes are in the unit of the model's own output.
    pub fn decode(&self, values: &[f32], found: &mut Vec<Detection>) {
        let count = values.len() / self.fields;
        let (next_field, next_box) = if self.by_field { (count, 1) } else { (1, self.fields) };
        found.clear();
        for index in 0..count {
            let field = |field: usize| values[index * next_box + field * next_field];
            found.extend(self.candidate(field, index, count));
        }
        if self.head != Head::Boxes {
            suppress_overlaps(found);
        }
    }

    fn candidate(
        &self,
        field: impl Fn(usize) -> f32,
        index: usize,
        count: usize,
    ) -> Option<Detection> {
        let objectness = match self.head {
            Head::Yolov5 | Head::Boxes => field(4),
            Head::Grid => field(0).powf(0.6),
            _ => 1.0,
        };
        if objectness < self.min_score {
            return None;
        }
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| field(at + usize::from(self.head == Head::Grid)));
        if self.head == Head::Boxes {
            let bounds = [a, b, c - a, d - b];
            return Some(Detection { class: field(5) as u32, score: objectness, bounds });
        }
        let scores = (self.first_class()..self.fields).map(&field).zip(0..);
        let (best, class) =
            scores.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
        let (score, [x, y, width, height]) = if self.head == Head::Grid {
            let sigmoid = |value: f32| 1.0 / (1.0 + (-value).exp());
            let x = ((index % self.columns) as f32 + a.tanh()) / self.columns as f32;
            let y = ((index / self.columns) as f32 + b.tanh()) / (count / self.columns) as f32;
            (objectness * best.powf(0.4), [x, y, sigmoid(c), sigmoid(d)])
        } else {
            (objectness * best, [a, b, c, d])
        };
        let bounds = [x - width / 2.0, y - height / 2.0, width, height];
        (score >= self.min_score).then_some(Detection { class, score, bounds })
    }
}

fn suppress_overlaps(found: &mut Vec<Detection>) {
    found.sort_unstable_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept = 0;
    for index in 0..found.len().min(MOST_CANDIDATES) {
        let next = found[index];
        let hides = |stronger: &Detection| {
            stronger.class == next.class && overlap(stronger.bounds, next.bounds) > MOST_OVERLAP
        };
        if !found[..kept].iter().any(hides) {
            found[kept] = next;
            kept += 1;
        }
    }
    found.truncate(kept);
}

/// Intersection over union.
fn overlap(a: [f32; 4], b: [f32; 4]) -> f32 {
    let shared = |axis: usize| {
        ((a[axis] + a[axis + 2]).min(b[axis] + b[axis + 2]) - a[axis].max(b[axis])).max(0.0)
    };
    let both = shared(0) * shared(1);
    both / (a[2] * a[3] + b[2] * b[3] - both)
}
