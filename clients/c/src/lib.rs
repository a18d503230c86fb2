//! The calls of `include/lenswatch.h`, which documents them.
//!
//! # Safety
//!
//! In every call, a pointer is null or valid as that header describes.
#![allow(clippy::missing_safety_doc)]

mod arguments;
mod control;
mod memory;
mod sender;
// The agent's own encoder, without the rest of the agent.
#[allow(dead_code)]
#[path = "../../../src/source/sidecar/wire.rs"]
mod wire;

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow};
use lenswatch::{frame, outputs};

use arguments::{CFrame, COutputs, array, name, path};
use sender::Sender;

/// What C holds.
pub struct Handle {
    sender: Sender,
    last_error: CString,
}

/// Turns a panic into an error, since one that reached C would abort the app.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("a bug in lenswatch")))
}

fn attempt(handle: Option<&mut Handle>, work: impl FnOnce(&mut Sender) -> Result<()>) -> bool {
    let Some(handle) = handle else { return false };
    let outcome = guarded(|| work(&mut handle.sender));
    if let Err(error) = &outcome {
        handle.last_error = CString::new(format!("{error:#}")).unwrap_or_default();
    }
    outcome.is_ok()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_open(socket: *const c_char) -> Option<Box<Handle>> {
    let sender = guarded(|| Sender::new(unsafe { path(socket) }?)).ok()?;
    Some(Box::new(Handle { sender, last_error: CString::default() }))
}

#[unsafe(no_mangle)]
pub extern "C" fn lenswatch_close(handle: Option<Box<Handle>>) {
    drop(handle);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_set_model_id(
    handle: Option<&mut Handle>,
    id: *const c_char,
) -> bool {
    attempt(handle, |sender| unsafe { name(id) }.map(|id| sender.model_id = id))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_set_context(
    handle: Option<&mut Handle>,
    context: *const c_char,
) -> bool {
    attempt(handle, |sender| unsafe { name(context) }.map(|context| sender.context = context))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_set_class_names(
    handle: Option<&mut Handle>,
    names: *const *const c_char,
    count: usize,
) -> bool {
    attempt(handle, |sender| {
        let names = unsafe { array(names, count, outputs::MAX_CLASSES, "class names") }?;
        let read = |&text| unsafe { name(text) }?.context("a class name is NULL");
        sender.set_class_names(names.unwrap_or_default().iter().map(read).collect::<Result<_>>()?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_send(
    mut handle: Option<&mut Handle>,
    frame: Option<&CFrame>,
    outputs: Option<&COutputs>,
) -> bool {
    let sent = attempt(handle.as_deref_mut(), |sender| {
        let mut boxes = Vec::new();
        let frame = frame.map(|frame| unsafe { frame.read() }).transpose()?;
        let outputs = outputs.map(|outputs| unsafe { outputs.read(&mut boxes) }).transpose()?;
        sender.send(frame, outputs)
    });
    if let Some(handle) = handle {
        handle.sender.count(sent);
    }
    sent
}

#[unsafe(no_mangle)]
pub extern "C" fn lenswatch_sent(handle: Option<&Handle>) -> u64 {
    handle.map_or(0, |handle| handle.sender.sent)
}

#[unsafe(no_mangle)]
pub extern "C" fn lenswatch_dropped(handle: Option<&Handle>) -> u64 {
    handle.map_or(0, |handle| handle.sender.dropped)
}

#[unsafe(no_mangle)]
pub extern "C" fn lenswatch_last_error(handle: Option<&Handle>) -> *const c_char {
    handle.map_or(c"the sender is NULL", |handle| &handle.last_error).as_ptr()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let mut handle = unsafe { lenswatch_open(c"nowhere.sock".as_ptr()) }.unwrap();
        assert!(!attempt(Some(&mut handle), |_| panic!("on purpose")));
        assert_eq!(handle.last_error, c"a bug in lenswatch");
    }
}
