//! Turns a source and a model into observations.
