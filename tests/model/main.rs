//! A model's outputs, from calibration to alerts and batch tests.
#![cfg(feature = "agent")]

#[path = "../common/mod.rs"]
mod common;

#[cfg(feature = "analysis")]
mod batch;
mod classifier;
mod d3m;
mod detector;
mod file;
#[cfg(feature = "model")]
mod graph;
mod mismatch;
mod normals;
#[cfg(feature = "model")]
mod onnx;
mod world;
