//! An ONNX file becomes something that answers frames.

mod boxes;
mod graph;
mod input;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tract_onnx::prelude::*;

use super::ModelOptions;
use crate::baseline::model::{Head, Preprocessing};
use crate::frame::{Frame, Layout, PixelFormat};
use crate::outputs::{
    self, Classes, Detection, MAX_CLASSES, MAX_EMBEDDING, Outputs, Scale, looks_like_probabilities,
};
use boxes::Decoder;
use graph::Taps;
use input::{Input, Shape};

const OTHER_WAYS: &str =
    "use the float model, or run it in your app and pass its outputs (--logits, --detections)";

/// How the main output is read.
enum Reading {
    Classes(Scale),
    Boxes(Decoder),
}

pub(super) struct Network {
    plan: Arc<TypedRunnableModel>,
    input: Input,
    preprocessing: Preprocessing,
    reading: Reading,
    /// The latest value of each tensor that is read. The scores come first.
    tensors: Vec<Vec<f32>>,
    embedding_at: Option<usize>,
    variances_at: Option<usize>,
    detections: Vec<Detection>,
}

impl Network {
    pub fn new(
        onnx: &[u8],
        folder: Option<&Path>,
        options: &ModelOptions,
        stored: Option<&Preprocessing>,
    ) -> Result<Self> {
        // tract asserts much of what it assumes about a graph.
        catch_unwind(AssertUnwindSafe(|| Self::build(onnx, folder, options, stored)))
            .unwrap_or_else(|_| bail!("tract failed on its graph; {OTHER_WAYS}"))
    }

    fn build(
        mut onnx: &[u8],
        folder: Option<&Path>,
        options: &ModelOptions,
        stored: Option<&Preprocessing>,
    ) -> Result<Self> {
        const NOT_ONNX: &str = "it is not an ONNX file, or is cut short; export it as ONNX";
        // Shapes noted inside the file may name the batch or size that is replaced here.
        let tract = tract_onnx::onnx().with_ignore_value_info(true).with_ignore_output_shapes(true);
        let mut proto = tract.proto_model_for_read(&mut onnx).ok().context(NOT_ONNX)?;
        let graph = proto.graph.as_mut().context(NOT_ONNX)?;
        graph::check(graph, |operator| tract.op_register.0.contains_key(operator))?;
        let size = options.input_size.or(stored.map(|stored| stored.size));
        let shape = Shape::new(&graph::input_shape(graph)?, size)?;
        let preprocessing = options.preprocessing(shape.size, stored)?;
        let whole = preprocessing.head.is_some_and(|head| head != Head::Logits);
        let mut taps = graph::taps(graph, whole)?;
        if let Some(name) = &preprocessing.embedding {
            taps.embedding = (name != "none").then(|| name.to_string());
        }

        let parsed = tract.parse(&proto, folder.and_then(Path::to_str)).map_err(refused)?;
        drop(proto);
        let mut model = parsed.model;
        let names = [Some(&taps.scores), taps.embedding.as_ref(), taps.variances.as_ref()];
        let outlets = names.into_iter().flatten().map(|name| {
            let of_node = || model.node_id_by_name(name).ok().map(OutletId::from);
            let outlet = parsed.outlets_by_name.get(name).copied().or_else(of_node);
            outlet.with_context(|| format!("it has no tensor `{name}`; check --embedding-node"))
        });
        let outlets = outlets.collect::<Result<Vec<_>>>()?;
        model.select_output_outlets(&outlets)?;
        let datum = model.input_fact(0)?.datum_type().unwrap_or(DatumType::F32);
        model.set_input_fact(0, InferenceFact::dt_shape(datum, shape.dimensions()))?;
        let plan = model.into_optimized().and_then(|typed| typed.into_runnable());

        let mut network = Self {
            plan: plan.map_err(refused)?,
            input: Input::new(shape, datum, &preprocessing)?,
            preprocessing,
            reading: Reading::Classes(Scale::Logits),
            tensors: vec![Vec::new(); outlets.len()],
            embedding_at: taps.embedding.is_some().then_some(1),
            variances_at: taps.variances.is_some().then_some(outlets.len() - 1),
            detections: Vec::new(),
        };
        network.try_out(&taps)?;
        Ok(network)
    }

    /// Runs a grey picture, and learns from the answer how to read the outputs.
    fn try_out(&mut self, taps: &Taps) -> Result<()> {
        let grey = Frame::new(Layout::new(1, 1, PixelFormat::Gray)?, &[128])?;
        let shape = self.infer(&grey).map_err(refused)?;
        let scores = &self.tensors[0];
        let head = match self.preprocessing.head {
            None => boxes::guess_head(&shape, self.preprocessing.size)?,
            named => named,
        };
        let sum_to_one = scores.len() > 1 && looks_like_probabilities(scores);
        let seeming = if sum_to_one { Scale::Probabilities } else { Scale::Logits };
        self.reading = match head {
            None => Reading::Classes(taps.scale.unwrap_or(seeming)),
            Some(Head::Logits) => Reading::Classes(Scale::Logits),
            Some(Head::Probabilities) => Reading::Classes(Scale::Probabilities),
            Some(head) => Reading::Boxes(Decoder::new(head, &shape, self.preprocessing.min_score)?),
        };
        let classes = self.classes().unwrap_or(1);
        ensure!(
            (1..=MAX_CLASSES).contains(&classes),
            "it has {classes} classes, outside the limit of 1 to {MAX_CLASSES}"
        );
        let width = self.embedding_at.map_or(0, |at| self.tensors[at].len());
        if width > MAX_EMBEDDING {
            ensure!(
                self.preprocessing.embedding.is_none(),
                "that embedding has {width} values, past the limit of {MAX_EMBEDDING}; \
                 name a tensor after the pooling with --embedding-node"
            );
            self.embedding_at = None;
        }
        self.variances_at = self.variances_at.filter(|&at| self.tensors[at].len() == scores.len());
        Ok(())
    }

    /// Fills `tensors`, and returns the shape of the first.
    fn infer(&mut self, frame: &Frame) -> Result<TVec<usize>> {
        let results = self.plan.run(tvec!(self.input.tensor(frame)?.into()))?;
        for (values, result) in self.tensors.iter_mut().zip(&results) {
            values.clear();
            values.extend_from_slice(result.cast_to::<f32>()?.try_as_plain_ram()?.as_slice()?);
        }
        Ok(results[0].shape().into())
    }

    pub fn run(&mut self, frame: &Frame) -> Result<Outputs<'_>> {
        self.infer(frame).context("the model failed on a frame")?;
        let tensor = |at: Option<usize>| at.map(|at| &self.tensors[at][..]);
        Ok(match &self.reading {
            &Reading::Classes(scale) => Outputs::Classes(Classes {
                scores: &self.tensors[0],
                scale,
                embedding: tensor(self.embedding_at),
                variances: tensor(self.variances_at),
            }),
            Reading::Boxes(decoder) => {
                decoder.decode(&self.tensors[0], &mut self.detections);
                Outputs::Detections(&self.detections)
            }
        })
    }

    pub fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    /// How many classes the model tells apart, where its output shows that.
    pub fn classes(&self) -> Option<usize> {
        match &self.reading {
            Reading::Classes(_) => Some(outputs::class_count(self.tensors[0].len())),
            Reading::Boxes(decoder) => decoder.classes(),
        }
    }
}

/// tract's errors name the node and its operator.
fn refused(error: anyhow::Error) -> anyhow::Error {
    anyhow!("tract cannot run it ({error:#}); {OTHER_WAYS}")
}
