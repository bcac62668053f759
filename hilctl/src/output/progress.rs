//! The progress of a long call.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rigd_base::progress::{self, Progress};
use rigd_base::text::printable;

/// The bar is drawn on stderr if that is a terminal, and only once the call reports.
pub async fn with_progress<T>(call: impl Future<Output = T>) -> T {
    let style = ProgressStyle::with_template("{msg:12} [{bar:40}] {percent:>3}%");
    let style = style.expect("the template is valid").progress_chars("=> ");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let draw = |Progress { stage, done, total }| {
        bar.set_length(total.unwrap_or(done + 1));
        bar.set_position(done);
        bar.set_message(printable(&stage));
        std::future::ready(())
    };
    progress::watched(call, draw).await
}
