//! Messages on standard error, and a progress line when that is a terminal.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// One line. Unlike `eprintln!`, this survives a closed standard error.
pub(crate) fn say(message: impl Display) {
    let line = format!("swpipe: {message}").replace(char::is_control, " ");
    writeln!(std::io::stderr(), "{line}").ok();
}

/// indicatif draws only on a terminal, and the line is cleared when the result is dropped.
pub(crate) fn line(template: &str, total: u64, quiet: bool) -> ProgressBar {
    let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new(total) };
    let style = ProgressStyle::with_template(&format!("swpipe: {template}"))
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar
}
