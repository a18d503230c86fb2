//! The user's ONNX model, run through tract.
