//! Progress on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar on stderr that counts frames and vanishes when dropped. It shows only on a terminal.
pub fn progress_bar(doing: &'static str, length: Option<u64>) -> ProgressBar {
    let template = match length {
        Some(_) => "{msg} [{bar:30}] {human_pos} of {human_len}, {eta} left",
        None => "{msg} {human_pos} frames in {elapsed}",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style.progress_chars("=> "))
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear)
}
