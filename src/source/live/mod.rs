//! Sources that do not wait for their reader.

mod newest;
mod reconnect;
mod v4l2;

pub(super) use newest::Newest;
pub(super) use reconnect::Reconnecting;
pub(super) use v4l2::{Camera, is_camera};
