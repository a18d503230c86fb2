//! Requests to a running agent: one line of JSON each way, over a socket in its state folder.

use std::ffi::c_char;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::net::{SendFlags, SocketType};
use serde_json::{Value, json};

use crate::arguments::path;
use crate::guarded;
use crate::sender::connect;

/// An `accept` calibrates before it answers, which takes a while on a small board.
const PATIENCE: Duration = Duration::from_secs(120);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_status(
    state_dir: *const c_char,
    reply: *mut u8,
    capacity: usize,
) -> bool {
    unsafe { ask(state_dir, json!({"action": "status"}), reply, capacity) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_pause(
    state_dir: *const c_char,
    seconds: f64,
    reply: *mut u8,
    capacity: usize,
) -> bool {
    let request = json!({"action": "pause", "seconds": unless_zero(seconds)});
    unsafe { ask(state_dir, request, reply, capacity) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_resume(
    state_dir: *const c_char,
    reply: *mut u8,
    capacity: usize,
) -> bool {
    unsafe { ask(state_dir, json!({"action": "resume"}), reply, capacity) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_accept(
    state_dir: *const c_char,
    force: bool,
    reply: *mut u8,
    capacity: usize,
) -> bool {
    unsafe { ask(state_dir, json!({"action": "accept", "force": force}), reply, capacity) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_relearn(
    state_dir: *const c_char,
    model_only: bool,
    seconds: f64,
    reply: *mut u8,
    capacity: usize,
) -> bool {
    let request =
        json!({"action": "relearn", "model_only": model_only, "seconds": unless_zero(seconds)});
    unsafe { ask(state_dir, request, reply, capacity) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenswatch_rollback(
    state_dir: *const c_char,
    reply: *mut u8,
    capacity: usize,
) -> bool {
    unsafe { ask(state_dir, json!({"action": "rollback"}), reply, capacity) }
}

/// JSON would turn NaN into null, and so into a pause without end. As text, the agent refuses it.
fn unless_zero(seconds: f64) -> Option<Value> {
    (seconds != 0.0)
        .then(|| if seconds.is_finite() { json!(seconds) } else { json!(seconds.to_string()) })
}

unsafe fn ask(state_dir: *const c_char, request: Value, reply: *mut u8, capacity: usize) -> bool {
    let stream = guarded(|| hand_over(unsafe { path(state_dir) }?, &request));
    if reply.is_null() {
        return stream.is_ok();
    }
    let answer = guarded(|| receive(stream?).context("the agent gave no answer"));
    let answer = answer.unwrap_or_else(|error| json!({"ok": false, "error": format!("{error:#}")}));
    if let Some(room) = capacity.checked_sub(1) {
        let text = answer.to_string();
        let length = text.floor_char_boundary(room);
        // SAFETY: the caller's buffer has `capacity` bytes, and `length` is less.
        unsafe {
            reply.copy_from_nonoverlapping(text.as_ptr(), length);
            reply.add(length).write(0);
        }
    }
    answer["ok"] == true
}

fn hand_over(state_dir: &Path, request: &Value) -> Result<UnixStream> {
    let socket = connect(&state_dir.join("control.sock"), SocketType::STREAM)?;
    let line = format!("{request}\n");
    let sent = rustix::net::send(&socket, line.as_bytes(), SendFlags::NOSIGNAL)?;
    ensure!(sent == line.len(), "the agent took only part of the request");
    Ok(socket.into())
}

fn receive(stream: UnixStream) -> Result<Value> {
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
