//! Starting a core that is held, and telling what it sends from what came before.

use rigd_api::ops::{Boot, UartRead};
use rigd_base::values::rounded_seconds;
use rigd_frames::WallTime;
use rigd_judge::quiet::Quiet;
use rigd_judge::recurrence::LEAST_RECORDED;
use rigd_judge::start::StartPoint;

use crate::hw::targets::{Board, Target};
use crate::ops::prelude::*;

const DEFAULT_WAIT: Span = Span(Duration::from_secs(10));
/// A port that talks on for this long is not fed by the halted core.
const LONGEST_DRAIN: Duration = Duration::from_secs(1);

/// The moment just before the core starts.
#[derive(Clone, Copy)]
pub struct Mark {
    pub cursor: Seq,
    time: WallTime,
}

pub struct Console<'a> {
    call: &'a Call<'a>,
    port: Option<&'a Name>,
    until: Option<&'a str>,
    wait: Span,
    /// Whether the restart is a flasher's command or a diagnostic request, whose moment nobody sees.
    is_unseen: bool,
}

impl<'a> Console<'a> {
    /// Refuses what could otherwise fail only after the chip has been changed.
    pub async fn of(
        call: &'a Call<'a>,
        target: &Name,
        port: Option<&'a Name>,
        until: Option<&'a str>,
        wait: Option<Span>,
    ) -> Result<Self, Failure> {
        let port = port.or_else(|| call.setup.file.console_of(target));
        if let Some(until) = until {
            call.setup.port(port.ok_or_else(|| {
                Failure::invalid_argument(
                    format!("{target} has no console on which to look for `until`"),
                    format!(
                        "give `port`, or set `console` under [target.{target}] in the rig file"
                    ),
                )
            })?)?;
            rigd_bench::text::compile(until).await?;
        }
        let is_unseen = !call.setup.target(target)?.facts.config.driver.has_probe();
        Ok(Self { call, port, until, wait: wait.unwrap_or(DEFAULT_WAIT), is_unseen })
    }

    /// Waits until the old firmware's last bytes have left the queues between it and us.
    pub async fn mark(&self) -> Result<Mark, Failure> {
        let timeline = LiveBench::reading(self.call);
        if let Some(port) = self.port.filter(|port| self.call.setup.ports.contains_key(*port)) {
            if self.is_unseen && (self.until.is_some() || self.call.token.is_some()) {
                // Only a recording of some length shows what the old firmware keeps printing.
                timeline.sleep_until(timeline.started() + LEAST_RECORDED).await;
            }
            let mut scan =
                Scan::begin(&timeline, std::slice::from_ref(port), Start::Now, None).await?;
            let mut quiet = Quiet::after(timeline.now()).at_most(LONGEST_DRAIN);
            while scan.wait_for_quiet(&mut quiet).await? {
                scan.run(&mut |_| ControlFlow::Continue(())).await?;
            }
        }
        let cursor = timeline.settle().await?;
        if self.is_unseen {
            self.call.anchors.restarts_unseen(StartPoint::at(cursor, timeline.now()));
        }
        Ok(Mark { cursor, time: WallTime::now() })
    }

    /// Waits for `until`, if there is one, and adds the outcome to a result's `summary` and `boot`.
    pub async fn wait(
        &self,
        mark: Mark,
        summary: &mut String,
        boot: &mut Option<Boot>,
    ) -> Result<(), Failure> {
        let (Some(port), Some(until)) = (self.port, self.until) else { return Ok(()) };
        let request = UartRead {
            port: Some(port.clone()),
            since: None,
            cursor: Some(mark.cursor),
            until: Some(until.to_owned()),
            wait: Some(self.wait),
            limit: None,
        };
        match request.answer(self.call).await {
            Ok(read) => {
                let after_mark =
                    |time: f64| Duration::from_secs_f64((time - mark.time.as_secs_f64()).max(0.0));
                let elapsed = read.matched_at.map(after_mark).map(rounded_seconds);
                *summary += &format!(", and {}", read.summary);
                *boot =
                    Some(Boot { port: port.clone(), text: read.text, elapsed, gaps: read.gaps });
                Ok(())
            }
            Err(mut failure) => {
                let mut so_far = std::mem::take(&mut *failure.details);
                so_far.insert("port".to_owned(), port.to_string().into());
                *boot = serde_json::from_value(so_far.into()).ok();
                if let Some(first) = failure.likely_causes.first_mut() {
                    *first = first.replace("`text`", "`boot.text`");
                }
                failure.summary = format!("{summary}, but {}", failure.summary);
                if failure.error_type == ErrorType::Inconclusive {
                    return Err(failure);
                }
                Err(failure
                    .or_cause("the firmware faults or hangs as it starts; debug_start shows where"))
            }
        }
    }
}

/// The start that a held core is owed, even if its call is cancelled.
pub struct OwedStart<'a>(Option<&'a Target>);

impl<'a> OwedStart<'a> {
    pub fn new(target: &'a Target, is_to_run: bool) -> Self {
        Self(is_to_run.then_some(target))
    }

    pub async fn after_quiet(self, console: &Console<'_>) -> Result<Mark, Failure> {
        let mark = console.mark().await?;
        if let Some(target) = self.0 {
            target.run(Board::release).await?;
        }
        Ok(mark)
    }
}

impl Drop for OwedStart<'_> {
    fn drop(&mut self) {
        if let Some(target) = self.0 {
            target.post(|board| drop(board.release()));
        }
    }
}
