//! A rendered production line, watched from end to end.

mod broker;
mod line;

pub use broker::start_broker;
pub(crate) use line::{Condition, Line};
