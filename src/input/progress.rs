//! A progress bar on stderr for a file that takes a while.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A file that is done sooner shows no bar.
const DELAY: Duration = Duration::from_millis(500);
const TEMPLATE: &str = "{wide_bar} {percent:>3}% of {decimal_total_bytes}, {eta} left";

/// Dropping it clears the bar.
pub(crate) struct Progress {
    bar: ProgressBar,
    is_due: bool,
}

impl Progress {
    pub(super) fn of(file: &File) -> Self {
        let length = file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        let style = ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(length, ProgressDrawTarget::hidden()).with_style(style);
        Self { bar, is_due: length.is_some() && io::stderr().is_terminal() }
    }

    pub(super) fn count(&self, file: File) -> impl Read + Send + use<> {
        self.bar.wrap_read(file)
    }

    /// Shows no bar if stdout is a pipe: the program behind it may write to the terminal at any moment.
    pub(crate) fn yield_to_pipe(&mut self) {
        let stdout = io::stdout().as_fd().try_clone_to_owned().and_then(|fd| File::from(fd).metadata());
        let kind = stdout.map(|stdout| stdout.file_type());
        self.is_due &= kind.is_ok_and(|kind| !kind.is_fifo() && !kind.is_socket());
    }

    /// Takes the bar off the terminal while `print` runs. Call it for each chunk, as it also brings the bar up.
    pub(crate) fn make_way<T>(&mut self, print: impl FnOnce() -> T) -> T {
        if self.is_due && self.bar.elapsed() >= DELAY {
            self.is_due = false;
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        // Suspending takes a lock that the reading thread needs too.
        if self.bar.is_hidden() { print() } else { self.bar.suspend(print) }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
