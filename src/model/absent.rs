//! Stands in for the ONNX runtime in builds that leave it out.

use std::path::Path;

use anyhow::{Result, bail};

use super::ModelOptions;
use crate::baseline::model::Preprocessing;
use crate::frame::Frame;
use crate::outputs::Outputs;

pub(super) enum Network {}

impl Network {
    pub fn new(
        _: &[u8],
        _: Option<&Path>,
        _: &ModelOptions,
        _: Option<&Preprocessing>,
    ) -> Result<Self> {
        bail!(
            "this build of lenswatch cannot run models; use the full build, \
             or let your app send the model's outputs"
        )
    }

    pub fn run(&mut self, _: &Frame) -> Result<Outputs<'_>> {
        match *self {}
    }

    pub fn preprocessing(&self) -> &Preprocessing {
        match *self {}
    }

    pub fn classes(&self) -> Option<usize> {
        match *self {}
    }
}
