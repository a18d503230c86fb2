//! The user's ONNX model, run through tract.

#[cfg(not(feature = "model"))]
mod absent;
#[cfg(feature = "model")]
mod onnx;
mod options;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use crc::{CRC_32_ISO_HDLC, Crc, Table};

use crate::baseline::model::Preprocessing;
use crate::frame::Frame;
use crate::outputs::Outputs;
#[cfg(not(feature = "model"))]
use absent::Network;
#[cfg(feature = "model")]
use onnx::Network;
pub use options::ModelOptions;

/// Protocol buffers, and so ONNX files, end at 2 GiB.
const MAX_FILE_BYTES: u64 = 2 << 30;

/// A classifier or detector that is ready to run.
pub struct Model {
    network: Network,
    id: String,
    class_names: Vec<String>,
}

impl Model {
    /// Loads `options.model`, if there is one, and runs it once. Preprocessing that the options
    /// leave out comes from `stored`, a baseline's.
    pub fn load(options: &ModelOptions, stored: Option<&Preprocessing>) -> Result<Option<Self>> {
        let Some(path) = &options.model else { return Ok(None) };
        let load = || {
            let file = std::fs::metadata(path)?;
            ensure!(file.is_file(), "it is not a file");
            ensure!(file.len() <= MAX_FILE_BYTES, "it is past ONNX's limit of 2 GiB");
            Self::new(&std::fs::read(path)?, path.parent(), options, stored)
        };
        load().map(Some).with_context(|| format!("cannot use the model {}", path.display()))
    }

    /// Like [`Model::load`], from the bytes of an ONNX file. `options.model` is not read.
    pub fn from_bytes(
        onnx: &[u8],
        options: &ModelOptions,
        stored: Option<&Preprocessing>,
    ) -> Result<Self> {
        Self::new(onnx, None, options, stored)
    }

    /// `folder` is where weights that are kept outside the file are found.
    fn new(
        onnx: &[u8],
        folder: Option<&Path>,
        options: &ModelOptions,
        stored: Option<&Preprocessing>,
    ) -> Result<Self> {
        let network = Network::new(onnx, folder, options, stored)?;
        let class_names = options.read_class_names()?;
        if let Some(classes) = network.classes().filter(|_| !class_names.is_empty()) {
            let names = class_names.len();
            ensure!(names == classes, "it has {classes} classes, but --class-names lists {names}");
        }
        // Fed or read in another way, the same file is another model.
        let Preprocessing { mean, std, channels, size, resize, min_score, .. } =
            network.preprocessing();
        let crc = Crc::<u32, Table<16>>::new(&CRC_32_ISO_HDLC);
        let mut digest = crc.digest();
        digest.update(onnx);
        digest.update(&postcard::to_stdvec(&(mean, std, channels, size, resize, min_score))?);
        Ok(Self { network, id: format!("onnx:{:08x}", digest.finalize()), class_names })
    }

    /// What the model says about a frame.
    pub fn run(&mut self, frame: &Frame) -> Result<Outputs<'_>> {
        self.network.run(frame)
    }

    /// A checksum of the file and its preprocessing. Pass it as each observation's `model_id`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The preprocessing in use, for a baseline to store.
    pub fn preprocessing(&self) -> &Preprocessing {
        self.network.preprocessing()
    }

    /// By class index, or empty.
    pub fn class_names(&self) -> &[String] {
        &self.class_names
    }
}
