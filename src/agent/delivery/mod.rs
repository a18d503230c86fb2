//! The way of an event from the watching thread to the broker.

pub mod courier;
pub mod evidence;
pub mod mqtt;
pub mod outbox;
pub mod tray;
