//! The camera's alerts, from pixels to events.
#![cfg(feature = "analysis")]

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/heap.rs"]
mod heap;

mod allocation;
mod calibration;
mod faults;
mod file;
mod incidents;
mod month;
mod pictures;
mod rehearse;
mod site;
