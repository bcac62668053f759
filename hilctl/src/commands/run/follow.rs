//! Following a run to its end, and cancelling it on a signal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rigd_api::ops::{CancelRun, GetRunSummary};
use rigd_api::runs::{RunId, RunStatus};
use rigd_base::Failure;
use rigd_base::text::printable;
use rigd_base::values::Span;
use rigd_report::{Report, Results};
use tokio::signal::unix::SignalKind;

use super::show;
use crate::error::{Error, Result};
use crate::output;
use crate::reports::Unread;
use crate::signals::Stop;
use crate::target::Target;

/// How often the progress is brought up to date while no result comes.
const GLANCE: Span = Span(Duration::from_millis(500));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnSignal {
    Cancel,
    Leave,
}

/// It is made before the run is asked for, so that no signal falls between the two.
pub struct Follower<'a> {
    pub target: &'a Target,
    pub stop: Stop,
    on_signal: OnSignal,
    /// Whether stdout is kept for one JSON result.
    pub json: bool,
    /// For a trial, whose failures are meant: nothing is shown, and no file is left.
    pub quiet: bool,
}

pub fn catch_signals() -> Result<Stop> {
    Stop::on(&[SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()])
}

impl<'a> Follower<'a> {
    pub fn new(target: &'a Target, on_signal: OnSignal, json: bool) -> Result<Self> {
        Ok(Self { target, stop: catch_signals()?, on_signal, json, quiet: false })
    }

    pub async fn follow(&self, run_id: RunId) -> Result<Report> {
        let style = ProgressStyle::with_template("[{bar:24}] {pos}/{len} {elapsed} {wide_msg}");
        let style = style.expect("it is valid").progress_chars("=> ");
        let bar = if self.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let bar = bar.with_style(style);
        let later = format!("`hilctl report {run_id} --wait` shows how it ends");
        let outcome = tokio::select! {
            report = self.watch(run_id, &bar) => report.map_err(|lost| lost.or_cause(later).into()),
            heeded = self.heed_signals(run_id, &bar) => {
                heeded.and(Err(Error::Local(format!("run {run_id} goes on; {later}"))))
            }
        };
        bar.finish_and_clear();
        outcome
    }

    pub async fn cancel(&self, run_id: RunId) {
        let request = CancelRun { run_id: run_id.into() };
        // It may have ended by itself, and a daemon that is lost is told of by the watch.
        let _ = async { self.target.connect().await?.call(&request).await }.await;
    }

    /// Returns once the user will wait no longer.
    async fn heed_signals(&self, run_id: RunId, bar: &ProgressBar) -> Result<()> {
        self.stop.requested().await;
        if self.on_signal == OnSignal::Cancel {
            let again = catch_signals()?;
            let note = format!("Cancelling run {run_id}, and waiting for its teardown");
            bar.suspend(|| output::note(&note));
            tokio::select! {
                () = self.cancel(run_id) => again.requested().await,
                () = again.requested() => {}
            }
        }
        Ok(())
    }

    async fn watch(
        &self,
        run_id: RunId,
        bar: &ProgressBar,
    ) -> std::result::Result<Report, Failure> {
        let mut connection = self.target.connect().await?;
        let summary = GetRunSummary { run_id: run_id.into(), wait: None };
        let (mut unread, mut results) = (Unread::all_of(run_id), Results::default());
        let mut waits_for = None;
        loop {
            let (more, list) = unread.next(&mut connection, Some(GLANCE)).await?;
            let lines: Vec<String> = more.iter().filter_map(show::result).collect();
            if !self.json && !lines.is_empty() {
                bar.suspend(|| show::line(&lines.join("\n")));
            }
            bar.inc(more.len() as u64);
            more.into_iter().for_each(|result| results.push(result));
            let is_over = list.run_status.is_over() && !list.truncated;
            if !is_over && bar.is_hidden() && list.run_status != RunStatus::Queued {
                continue;
            }
            let state = connection.call(&summary).await?;
            if is_over {
                return Ok(Report { run: state.run, results });
            }
            bar.set_length(state.planned.unwrap_or(state.run.totals.total));
            bar.set_message(printable(state.current.as_deref().unwrap_or_default()));
            if !self.quiet && state.run.status == RunStatus::Queued && state.current != waits_for {
                bar.suspend(|| output::note(&state.summary));
                waits_for = state.current;
            }
        }
    }
}
