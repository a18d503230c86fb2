//! lenswatch watches a camera and its vision model, and says whether the camera broke, the scene
//! changed or the model got worse.
//!
//! With no feature, the crate is the core: no `std`, heap, clock or I/O. A module imports only
//! from those declared above it.

#![cfg_attr(not(any(feature = "agent", test)), no_std)]
#![deny(unsafe_code)]
#![warn(missing_docs)]

pub mod stats;

pub mod frame;

pub mod outputs;

pub mod baseline;

pub mod monitor;

#[cfg(feature = "agent")]
pub mod calibrate;

#[cfg(feature = "agent")]
pub mod source;

#[cfg(feature = "agent")]
pub mod model;

#[cfg(feature = "agent")]
pub mod feed;

#[cfg(feature = "agent")]
pub mod message;

#[cfg(feature = "analysis")]
pub mod analysis;

#[cfg(feature = "analysis")]
mod rehearse;

#[cfg(feature = "agent")]
pub mod integrations;

#[cfg(feature = "agent")]
pub mod agent;

#[cfg(feature = "fleet")]
pub mod fleet;

#[cfg(feature = "demo")]
#[doc(hidden)]
pub mod demo;

#[cfg(feature = "agent")]
#[doc(hidden)]
pub mod cli;
