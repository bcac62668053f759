//! Shows on the terminal what the project's work reports.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rigd_api::ops::RunState;
use rigd_api::runs::TestResult;
use rigd_base::text::printable;
use rigd_project::{Notice, Observer, RunObserver};

use super::{messages, runs};

pub struct Terminal {
    /// This is false if stdout is kept for one JSON result.
    pub lists_results: bool,
}

impl Observer for Terminal {
    fn tell(&self, notice: Notice<'_>) {
        match notice {
            Notice::Error(summary, remedy) => messages::error(summary, &[remedy.to_owned()]),
            Notice::Warning(text) => messages::warn(text),
            Notice::Note(text) => messages::note(text),
            Notice::Remark(text) => messages::remark(text),
        }
    }

    fn follow_run(&self) -> Box<dyn RunObserver> {
        let style = ProgressStyle::with_template("[{bar:24}] {pos}/{len} {elapsed} {wide_msg}");
        let style = style.expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        Box::new(RunBar { bar, lists_results: self.lists_results })
    }
}

struct RunBar {
    bar: ProgressBar,
    lists_results: bool,
}

impl RunObserver for RunBar {
    fn results(&self, results: &[TestResult]) {
        let lines: Vec<String> = results.iter().filter_map(runs::result).collect();
        if self.lists_results && !lines.is_empty() {
            self.bar.suspend(|| runs::line(&lines.join("\n")));
        }
        self.bar.inc(results.len() as u64);
    }

    fn console(&self, line: &str) {
        let show =
            || if self.lists_results { runs::line(&printable(line)) } else { messages::note(line) };
        self.bar.suspend(show);
    }

    fn wants_progress(&self) -> bool {
        !self.bar.is_hidden()
    }

    fn progress(&self, state: &RunState) {
        self.bar.set_length(state.planned.unwrap_or(state.run.totals.total));
        self.bar.set_message(printable(state.current.as_deref().unwrap_or_default()));
    }

    fn note(&self, text: &str) {
        self.bar.suspend(|| messages::note(text));
    }
}
