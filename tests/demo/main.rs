//! `lenswatch demo` and `lenswatch manual`, as a user calls them.
#![cfg(feature = "demo")]

#[path = "../common/mod.rs"]
mod common;
mod footage;
#[cfg(feature = "manual")]
mod manual;
mod story;
