//! Statistics that the monitor, calibration and batch analysis share.

pub mod two_sample;
