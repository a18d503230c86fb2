//! Every kind of input, and the commands `baseline` and `inspect`.
#![cfg(feature = "agent")]

#[path = "../common/mod.rs"]
mod common;

mod commands;
mod files;
mod frames;
mod images;
mod outputs;
mod pipes;
mod programs;
mod sidecar;
mod tables;
