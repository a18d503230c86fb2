//! `drift`, `ood`, `audit` and their report.
#![cfg(feature = "analysis")]

#[path = "../common/mod.rs"]
mod common;

mod audit;
mod data;
mod drift;
mod frames;
mod levels;
mod ood;
mod scipy;
mod tables;
