//! `run`, `ctl` and `doctor`, through the binary.
#![cfg(feature = "demo")]

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/heap.rs"]
mod heap;

mod mock;
mod network;
mod site;

mod allocation;
mod configuration;
mod delivery;
mod device;
mod doctor;
mod learning;
mod models;
mod mosquitto;
mod operating;
mod traffic;
