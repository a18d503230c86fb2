//! Fingerprints become the camera's normals.

mod clusters;
mod features;
mod normal;
mod recorder;
mod reference;

pub(super) use features::OwnedFeatures;
pub(super) use normal::OwnedNormal;
pub(super) use recorder::CameraRecorder;
pub(super) use reference::{Lighting, Reference};
