//! A rendered production line, watched from end to end.

mod broker;
mod line;
mod report;
mod story;
mod subscriber;

pub use broker::start_broker;
pub(crate) use line::{Condition, Line};
pub(crate) use story::play;
