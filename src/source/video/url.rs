//! A camera's address. Cameras take passwords before the host, in the path and in the query, so
//! only the scheme, host and port are ever shown.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Result, ensure};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// Holds the whole address while the command line holds only what may be shown.
pub(super) const HIDDEN_URL: &str = "LENSWATCH_CAMERA_URL";

/// What would end a word in ffmpeg's script or its log, and what would end a password too.
const ENDS_WORD: &AsciiSet = &CONTROLS.add(b' ').add(b'\'').add(b'"').add(b'\\');
const ENDS_PASSWORD: &AsciiSet = &ENDS_WORD.add(b'?').add(b'#').add(b'@');

/// An RTSP address. It has no `Display` or `Debug`, so that it cannot be logged by mistake.
#[derive(Clone)]
pub(crate) struct CameraUrl(String);

impl CameraUrl {
    pub fn parse(source: &str) -> Result<Self> {
        let whole = unhide(source);
        let (scheme, rest) = whole.split_once("://").unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        ensure!(
            scheme == "rtsp" || scheme == "rtsps",
            "only rtsp:// and rtsps:// addresses are read; \
             for another, pipe in `ffmpeg -i ADDRESS -f yuv4mpegpipe -` with --live"
        );
        let (login, place) = rest.split_at(rest.rfind('@').unwrap_or(0));
        ensure!(
            !login.contains('/'),
            "the address is ambiguous: write a / in the password as %2F, and an @ in the path as %40"
        );
        let (login, place) =
            (utf8_percent_encode(login, ENDS_PASSWORD), utf8_percent_encode(place, ENDS_WORD));
        Ok(Self(format!("{scheme}://{login}{place}")))
    }

    /// With its password. It is one word, with no quote in it.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

fn unhide(source: &str) -> String {
    let hidden = std::env::var(HIDDEN_URL).ok().filter(|whole| redact(whole) == source);
    hidden.unwrap_or_else(|| source.to_owned())
}

/// What tells a SOURCE from others, such as two channels of one recorder, and stays the same when
/// the login changes. It may hold a secret, so it is for hashing only.
pub fn identity(source: &str) -> String {
    let whole = unhide(source);
    whole.rsplit('@').next().filter(|_| is_url(source)).unwrap_or(source).to_owned()
}

pub(in crate::source) fn is_url(source: &str) -> bool {
    let is_scheme =
        |scheme: &str| scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric());
    source.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
}

/// A SOURCE as it may be shown: an address loses its login, path and query.
pub fn redact(source: &str) -> String {
    let Some((scheme, rest)) = source.split_once("://").filter(|_| is_url(source)) else {
        return source.to_owned();
    };
    let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
    // After a slash, the @ may be part of a password in the path, and so may what follows it.
    let place = if login.contains('/') { "" } else { place };
    let host = place.split(['/', '?', '#']).next().unwrap_or_default();
    if host == rest { source.to_owned() } else { format!("{scheme}://{host}/...") }
}

/// Starts this program anew with its RTSP address moved from the command line, which every user
/// can read, to the environment, which only its own can. It returns if there is nothing to hide.
pub fn hide_camera_url() {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let mut hidden = None;
    for argument in arguments.iter_mut().skip(1) {
        let Some(whole) = argument.to_str().map(str::to_owned) else { continue };
        if whole.to_ascii_lowercase().starts_with("rtsp") && redact(&whole) != whole {
            *argument = redact(&whole).into();
            hidden = Some(whole);
        }
    }
    if let (Some(whole), Ok(program)) = (hidden, std::env::current_exe()) {
        let error = Command::new(program)
            .arg0(&arguments[0])
            .args(&arguments[1..])
            .env(HIDDEN_URL, whole)
            .exec();
        eprintln!("warning: the camera's address stays in the process list: {error}");
    }
}

/// `text` with every address in it redacted.
pub(super) fn redact_all(text: &str) -> String {
    let words = text.split(' ').map(|word| match word.find("rtsp") {
        Some(start) if word.contains("://") => {
            format!("{}{}", &word[..start], redact(&word[start..]))
        }
        _ if word.contains("://") => "...".to_owned(),
        _ => word.to_owned(),
    });
    words.collect::<Vec<_>>().join(" ")
}
