//! The fleet server, the payloads that it reads, and the integrations.
#![cfg(feature = "demo")]

#[path = "../common/mod.rs"]
mod common;

mod agent;
mod browser;
mod compact;
mod harness;
mod home_assistant;
mod load;
mod mavlink;
mod page;
mod prometheus;
mod samples;
mod server;
mod thin_edge;
