//! Finds the input, the logits and the embedding in an ONNX graph.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use tract_onnx::pb::tensor_shape_proto::dimension::Value as Dimension;
use tract_onnx::pb::type_proto::Value;
use tract_onnx::pb::{GraphProto, NodeProto, ValueInfoProto};

use crate::outputs::Scale;

/// Operators that turn logits into the form in which a model hands them over.
const FINISHING: [&str; 7] =
    ["Softmax", "LogSoftmax", "Sigmoid", "QuantizeLinear", "DequantizeLinear", "Cast", "Identity"];
/// Operators that may lie between the last linear layer and the logits.
const PASSING: [&str; 8] =
    ["Add", "Mul", "Div", "Flatten", "Reshape", "Squeeze", "Transpose", "Dropout"];
const LINEAR: [&str; 7] =
    ["Gemm", "MatMul", "Conv", "QLinearMatMul", "QLinearConv", "MatMulInteger", "ConvInteger"];

/// The tensors to read, by name.
pub struct Taps {
    pub scores: String,
    /// What the scores are, where a softmax or sigmoid shows it.
    pub scale: Option<Scale>,
    pub embedding: Option<String>,
    pub variances: Option<String>,
}

/// The dimensions of the graph's one input; `None` for those that it leaves open.
pub fn input_shape(graph: &GraphProto) -> Result<Vec<Option<usize>>> {
    let weights: HashSet<_> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
    let inputs: Vec<_> = graph.input.iter().filter(|i| !weights.contains(&i.name)).collect();
    let [input] = inputs[..] else {
        let names: Vec<_> = inputs.iter().map(|input| &input.name).collect();
        bail!("its inputs are {names:?}; export it with the picture as its only input");
    };
    declared_shape(input).context("its input has no shape; export it with one")
}

fn declared_shape(tensor: &ValueInfoProto) -> Option<Vec<Option<usize>>> {
    let Value::TensorType(tensor) = tensor.r#type.as_ref()?.value.as_ref()?;
    let lengths = tensor.shape.as_ref()?.dim.iter().map(|dim| match dim.value {
        Some(Dimension::DimValue(length @ 1..)) => usize::try_from(length).ok(),
        _ => None,
    });
    Some(lengths.collect())
}

/// Follows the main output back to the last linear layer. Where `whole` is set, or there is no such
/// layer, the output is read as it stands.
pub fn taps(graph: &mut GraphProto, whole: bool) -> Result<Taps> {
    let named = |part: &str| {
        let names = graph.output.iter().map(|output| &output.name);
        names.into_iter().find(|name| name.to_lowercase().contains(part)).cloned()
    };
    let (variances, embedding) = (named("variance"), named("embed").or_else(|| named("feature")));
    let mut others = graph.output.iter().map(|output| output.name.clone());
    let output = named("logit")
        .filter(|name| Some(name) != variances.as_ref())
        .or_else(|| others.find(|name| ![&variances, &embedding].contains(&&Some(name.clone()))))
        .or_else(|| graph.output.first().map(|output| output.name.clone()))
        .context("it has no output")?;

    let producers = producers(graph);
    let path = path_back(graph, &producers, &output);
    let layer = path.last().filter(|node| !whole && LINEAR.contains(&&*node.op_type));
    let activation = path.iter().rfind(|node| FINISHING[..3].contains(&&*node.op_type));
    let scale = activation.map(|node| match (layer, &*node.op_type) {
        (Some(_), _) | (_, "LogSoftmax") => Scale::Logits,
        _ => Scale::Probabilities,
    });
    let activation = activation.filter(|_| layer.is_some());
    let scores = activation.and_then(|node| node.input.first()).unwrap_or(&output).clone();

    let embedding = layer.and_then(|node| node.input.first().cloned()).or(embedding);
    let restoring = producers.get(&*scores).and_then(|node| dequantizer(node));
    let scores = restoring.as_ref().map_or(scores, |node| node.output[0].clone());
    graph.node.extend(restoring);
    Ok(Taps { scores, scale, embedding, variances })
}

fn producers(graph: &GraphProto) -> HashMap<&str, &NodeProto> {
    graph.node.iter().flat_map(|node| node.output.iter().map(move |name| (&**name, node))).collect()
}

/// The nodes from `output` back to the first that does real work.
fn path_back<'a>(
    graph: &GraphProto,
    producers: &HashMap<&str, &'a NodeProto>,
    output: &str,
) -> Vec<&'a NodeProto> {
    let is_constant = |node: &NodeProto| {
        let of_weights = node.input.first().is_some_and(|name| !producers.contains_key(&**name));
        node.op_type == "Constant" || (node.op_type == "DequantizeLinear" && of_weights)
    };
    let before = |node: &&'a NodeProto| {
        let passes = FINISHING.iter().chain(&PASSING).any(|&op| op == node.op_type);
        let mut sources = node.input.iter().filter_map(|name| producers.get(&**name).copied());
        sources.find(|source| passes && !is_constant(source))
    };
    // The bound ends the walk on a graph with a cycle.
    std::iter::successors(producers.get(output).copied(), before).take(graph.node.len()).collect()
}

/// A node that turns the integers that `node` puts out back into the numbers that they stand for.
fn dequantizer(node: &NodeProto) -> Option<NodeProto> {
    let scale_at = match &*node.op_type {
        "QuantizeLinear" => 1,
        "QLinearMatMul" | "QLinearConv" => 6,
        _ => return None,
    };
    let integers = node.output.first()?;
    let scale_and_zero = node.input.iter().skip(scale_at).take(2);
    Some(NodeProto {
        op_type: "DequantizeLinear".into(),
        input: [integers].into_iter().chain(scale_and_zero).cloned().collect(),
        output: vec![format!("{integers}.dequantized")],
        ..NodeProto::default()
    })
}

/// Refuses a graph with an operator that `is_known` does not know, or an output that nothing makes.
pub fn check(graph: &GraphProto, is_known: impl Fn(&str) -> bool) -> Result<()> {
    if let Some(node) = graph.node.iter().find(|node| !is_known(&node.op_type)) {
        let name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
        let domain = if node.domain.is_empty() { "ai.onnx" } else { &node.domain };
        bail!(
            "node `{}` uses the operator {} of {domain}, which tract lacks; {}",
            name.map_or("", |name| name),
            node.op_type,
            super::OTHER_WAYS
        );
    }
    let producers = producers(graph);
    for output in &graph.output {
        let name = &output.name;
        ensure!(producers.contains_key(&**name), "no node makes its output `{name}`");
    }
    Ok(())
}
