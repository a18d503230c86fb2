//! Distances between two samples.
