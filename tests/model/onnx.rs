//! Loading and running ONNX models.

use lenswatch::baseline::model::{Channels, Head, Resize};
use lenswatch::frame::{Frame, Layout, PixelFormat};
use lenswatch::model::{Model, ModelOptions};
use lenswatch::outputs::{Detection, Outputs, Scale};

use crate::graph::{FLOAT, Graph, INT8, UINT8};

const ORANGE: [u8; 3] = [255, 102, 0];

fn load(file: &[u8], options: &ModelOptions) -> Model {
    Model::from_bytes(file, options, None).unwrap()
}

fn refusal(file: &[u8], options: &ModelOptions) -> String {
    format!("{:#}", Model::from_bytes(file, options, None).err().expect("it loaded"))
}

/// The scores, their scale and the embedding, for a picture of two rows.
fn classify(model: &mut Model, row: &[[u8; 3]]) -> (Vec<f32>, Scale, Option<Vec<f32>>) {
    let (layout, pixels) = (Layout::new(row.len() as u32, 2, PixelFormat::Rgb24), row.repeat(2));
    let frame = Frame::new(layout.unwrap(), pixels.as_flattened()).unwrap();
    let Outputs::Classes(classes) = model.run(&frame).unwrap() else { panic!("it found boxes") };
    (classes.scores.into(), classes.scale, classes.embedding.map(Vec::from))
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32]) {
    let close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.01);
    assert!(close && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}

/// Its scores are its input.
fn mirror(datum: u64, shape: &[u64]) -> Vec<u8> {
    let graph = Graph::new(datum, shape).node_with("Cast", &["x"], "float", &[("to", FLOAT)]);
    graph.node("Flatten", &["float"], "y").file(&["y"])
}

/// `logits` are 4 R + 1 and 10 G − 1 of the picture's mean, `pooled`.
fn linear(shape: &[u64]) -> Graph {
    Graph::new(FLOAT, shape)
        .floats("weights", &[3, 2], &[4.0, 0.0, 0.0, 10.0, 0.0, 0.0])
        .floats("bias", &[2], &[1.0, -1.0])
        .node("GlobalAveragePool", &["x"], "mean")
        .node("Flatten", &["mean"], "pooled")
        .node("MatMul", &["pooled", "weights"], "product")
        .node("Add", &["bias", "product"], "scores")
}

#[test]
fn other_preprocessing_makes_another_model_and_the_same_spelt_out_does_not() {
    let file = mirror(FLOAT, &[1, 3, 1, 2]);
    let id = |mean| load(&file, &ModelOptions { mean, ..ModelOptions::default() }).id().to_owned();
    assert_eq!(id(None), id(Some([0.0; 3])));
    assert_ne!(id(None), id(Some([0.5; 3])));
}

#[test]
fn pixels_arrive_in_the_layout_order_and_type_that_the_model_takes() {
    let (plain, row) = (ModelOptions::default(), [ORANGE, [0, 0, 51]]);
    let bgr = ModelOptions { channels: Some(Channels::Bgr), ..plain.clone() };
    let scaled =
        ModelOptions { mean: Some([0.5, 0.0, 0.0]), std: Some([0.5, 0.2, 1.0]), ..bgr.clone() };
    for (datum, shape, options, expected) in [
        (FLOAT, [1, 3, 1, 2], &plain, &[1.0, 0.0, 0.4, 0.0, 0.0, 0.2][..]),
        (FLOAT, [1, 3, 1, 2], &scaled, &[0.0, 0.2, 2.0, 0.0, 1.0, -1.0]),
        (FLOAT, [1, 2, 2, 3], &plain, &[1.0, 0.4, 0.0, 0.0, 0.0, 0.2].repeat(2)),
        (FLOAT, [1, 1, 1, 2], &plain, &[0.534, 0.023]),
        (UINT8, [1, 3, 1, 2], &bgr, &[0.0, 51.0, 102.0, 0.0, 255.0, 0.0]),
        (INT8, [1, 3, 1, 2], &plain, &[127.0, -128.0, -26.0, -128.0, -128.0, -77.0]),
    ] {
        assert_close(&classify(&mut load(&mirror(datum, &shape), options), &row).0, expected);
    }
}

#[test]
fn a_frame_is_stretched_cropped_or_letterboxed() {
    let row = [0, 40, 80, 120].map(|grey| [grey; 3]);
    for (resize, height, expected) in [
        (Resize::Stretch, 2, &[20.0, 100.0, 20.0, 100.0][..]),
        (Resize::Crop, 2, &[40.0, 80.0, 40.0, 80.0]),
        (Resize::Letterbox, 3, &[114.0, 114.0, 20.0, 100.0, 114.0, 114.0]),
    ] {
        let options = ModelOptions { resize: Some(resize), ..ModelOptions::default() };
        let mut model = load(&mirror(UINT8, &[1, 1, height, 2]), &options);
        assert_close(&classify(&mut model, &row).0, expected);
    }
}

#[test]
fn the_logits_and_the_embedding_are_found_behind_a_softmax_and_a_quantizer() {
    let quantized = |from| {
        let graph = linear(&[1, 3, 4, 4]).node("Softmax", &["scores"], "chances");
        let graph = graph.floats("step", &[], &[0.05]).raw("zero", UINT8, &[], &[100]);
        graph.node("QuantizeLinear", &[from, "step", "zero"], "y").file(&["y"])
    };
    for file in [linear(&[1, 3, 4, 4]).file(&["scores"]), quantized("chances"), quantized("scores")]
    {
        let (scores, scale, embedding) = classify(&mut load(&file, &Default::default()), &[ORANGE]);
        assert_close(&scores, &[5.0, 3.0]);
        assert_close(&embedding.unwrap(), &[1.0, 0.4, 0.0]);
        assert_eq!(scale, Scale::Logits);
    }
}

#[test]
fn a_single_sigmoid_gives_its_logit() {
    let graph = linear(&[1, 3, 4, 4]).floats("gap", &[2, 1], &[1.0, -1.0]);
    let file =
        graph.node("Gemm", &["scores", "gap"], "z").node("Sigmoid", &["z"], "y").file(&["y"]);
    let (scores, scale, _) = classify(&mut load(&file, &Default::default()), &[ORANGE]);
    assert_close(&scores, &[2.0]);
    assert_eq!(scale, Scale::Logits);
}

#[test]
fn a_softmax_with_no_linear_layer_before_it_gives_probabilities() {
    let pooled =
        || Graph::new(FLOAT, &[1, 3, 1, 1]).node("Relu", &["x"], "r").node("Flatten", &["r"], "z");
    let sigmoid = Graph::new(FLOAT, &[1, 1, 1, 1]).node("Sigmoid", &["x"], "y").file(&["y"]);
    for file in [pooled().node("Softmax", &["z"], "y").file(&["y"]), sigmoid] {
        assert_eq!(
            classify(&mut load(&file, &Default::default()), &[ORANGE]).1,
            Scale::Probabilities
        );
    }
}

#[test]
fn the_embedding_can_be_named_or_left_out_and_the_baseline_remembers() {
    let file = linear(&[1, 3, 4, 4]).file(&["scores"]);
    let named = |name: &str| ModelOptions {
        embedding_node: Some(name.into()),
        std: Some([0.5; 3]),
        ..ModelOptions::default()
    };
    let stored = load(&file, &named("product")).preprocessing().clone();
    let mut later = Model::from_bytes(&file, &ModelOptions::default(), Some(&stored)).unwrap();
    assert_close(&classify(&mut later, &[ORANGE]).2.unwrap(), &[8.0, 8.0]);
    assert_eq!(classify(&mut load(&file, &named("none")), &[ORANGE]).2, None);
    assert!(refusal(&file, &named("nowhere")).contains("--embedding-node"));
}

#[test]
fn an_open_batch_is_one_and_an_open_size_must_be_given() {
    let sized = ModelOptions { input_size: Some([8, 6]), ..ModelOptions::default() };
    let [batch, all] = [[0, 3, 32, 32], [0, 3, 0, 0]].map(|shape| linear(&shape).file(&["scores"]));
    assert_close(&classify(&mut load(&batch, &Default::default()), &[ORANGE]).0, &[5.0, 3.0]);
    assert!(refusal(&all, &Default::default()).contains("--input-size"));
    assert_close(&classify(&mut load(&all, &sized), &[ORANGE]).0, &[5.0, 3.0]);
    assert!(refusal(&batch, &sized).contains("fixed at 32x32"));
}

#[test]
fn an_operator_that_tract_lacks_is_named_with_a_way_out() {
    let file = Graph::new(UINT8, &[1, 3, 4, 4]).node("com.microsoft:QLinearAdd", &["x"], "sum");
    let message = refusal(&file.file(&["sum"]), &ModelOptions::default());
    for part in ["sum_node", "QLinearAdd", "com.microsoft", "float model", "--logits"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_convolution_of_unsigned_pixels_and_signed_weights_runs() {
    let graph =
        Graph::new(UINT8, &[1, 3, 1, 1]).raw("w", INT8, &[2, 3, 1, 1], &[1, 255, 0, 0, 2, 0]);
    let file = graph.node("ConvInteger", &["x", "w"], "y").file(&["y"]);
    assert_close(&classify(&mut load(&file, &Default::default()), &[ORANGE]).0, &[153.0, 204.0]);
}

#[test]
fn a_bad_file_or_option_is_refused_with_its_cause() {
    let (plain, good) = (ModelOptions::default(), linear(&[1, 3, 4, 4]).file(&["scores"]));
    let misfit = linear(&[1, 1, 4, 4]).file(&["scores"]);
    let of_255 = ModelOptions { mean: Some([123.7; 3]), ..plain.clone() };
    for (file, options, cause) in [
        (&b""[..], &plain, "not an ONNX file"),
        (&good[..good.len() / 2], &plain, "not an ONNX file"),
        (&misfit, &plain, "product_node"),
        (&mirror(FLOAT, &[1, 20]), &plain, "[1, 20]"),
        (&mirror(FLOAT, &[1, 3, 100_000, 100_000]), &plain, "4096"),
        (&mirror(FLOAT, &[1, 3, 64, 64]), &plain, "12288 classes"),
        (&good, &of_255, "scale of 0 to 1"),
    ] {
        assert!(refusal(file, options).contains(cause), "{}", refusal(file, options));
    }
}

/// What a detector with a 32×32 input and this constant output finds.
fn detect(shape: &[u64], values: &[f32], head: Option<Head>) -> Vec<Detection> {
    let graph = Graph::new(FLOAT, &[1, 3, 32, 32]).floats("found", shape, values);
    let file = graph.node("Identity", &["found"], "y").file(&["y"]);
    let mut model = load(&file, &ModelOptions { head, ..ModelOptions::default() });
    let frame = Frame::new(Layout::new(1, 1, PixelFormat::Gray).unwrap(), &[0]).unwrap();
    let Outputs::Detections(found) = model.run(&frame).unwrap() else { panic!("it classified") };
    found.into()
}

#[test]
fn the_common_yolo_layouts_give_the_same_boxes() {
    let expected = [(1, 0.75), (0, 0.5)];
    let expected =
        expected.map(|(class, score)| Detection { class, score, bounds: [8.0, 7.0, 4.0, 6.0] });
    // The second overlaps the first and is of its class; the third is of another.
    let candidates = [
        [10.0, 10.0, 4.0, 6.0, 0.0, 0.75],
        [10.5, 10.0, 4.0, 6.0, 0.0, 0.7],
        [10.0, 10.0, 4.0, 6.0, 0.5, 0.1],
    ];
    let field = |anchor: usize, field: usize| candidates.get(anchor).map_or(0.1, |one| one[field]);
    let v8 = Vec::from_iter((0..6 * 21).map(|at| field(at % 21, at / 21)));
    assert_eq!(detect(&[1, 6, 21], &v8, None), expected);
    let v5 = Vec::from_iter((0..63 * 7).map(|at| match at % 7 {
        4 => 0.5,
        class @ 5.. => 2.0 * field(at / 7, class - 1),
        side => field(at / 7, side),
    }));
    assert_eq!(detect(&[1, 63, 7], &v5, None), expected);
    let finals = [[8.0, 7.0, 12.0, 13.0, 0.75, 1.0], [8.0, 7.0, 12.0, 13.0, 0.5, 0.0], [0.0; 6]];
    assert_eq!(detect(&[1, 3, 6], finals.as_flattened(), None), expected);
    let cells = [[0.0, 1.0], [0.0; 2], [0.0; 2], [0.0; 2], [0.0; 2], [0.0; 2], [1.0; 2]];
    let in_grid = Detection { class: 1, score: 1.0, bounds: [0.25, -0.25, 0.5, 0.5] };
    assert_eq!(detect(&[1, 7, 1, 2], cells.as_flattened(), Some(Head::Grid)), [in_grid]);
}
