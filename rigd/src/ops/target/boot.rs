//! Starting a core that is held, and telling what it sends from what came before.

use std::time::Duration;

use rigd_api::ops::{Boot, UartRead};
use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_frames::{Name, Seq, WallTime};
use tokio::time::sleep;

use crate::control::Control;
use crate::hw::Setup;
use crate::hw::targets::{Board, Target};
use crate::ops::uart;

const DEFAULT_WAIT: Span = Span(Duration::from_secs(10));
/// A USB adapter holds bytes back for up to 16 ms, unless it is set to more.
const QUIET: Duration = Duration::from_millis(50);
/// A port that talks on for so many pauses is not fed by the halted core.
const MOST_PAUSES: usize = 20;

/// The moment just before the core starts.
#[derive(Clone, Copy)]
pub struct Mark {
    pub cursor: Seq,
    time: WallTime,
}

pub struct Console<'a> {
    control: &'a Control,
    setup: &'a Setup,
    port: Option<&'a Name>,
    until: Option<&'a str>,
    wait: Span,
}

impl<'a> Console<'a> {
    /// Refuses what could otherwise fail only after the chip has been changed.
    pub async fn of(
        control: &'a Control,
        setup: &'a Setup,
        target: &Name,
        port: Option<&'a Name>,
        until: Option<&'a str>,
        wait: Option<Span>,
    ) -> Result<Self, Failure> {
        let port = port.or_else(|| setup.file.console_of(target));
        if let Some(until) = until {
            setup.port(port.ok_or_else(|| {
                Failure::invalid_argument(
                    format!("{target} has no console on which to look for `until`"),
                    format!(
                        "give `port`, or set `console` under [target.{target}] in the rig file"
                    ),
                )
            })?)?;
            uart::compile(until).await?;
        }
        Ok(Self { control, setup, port, until, wait: wait.unwrap_or(DEFAULT_WAIT) })
    }

    /// Waits until the old firmware's last bytes have left the queues between it and us.
    async fn mark(&self) -> Result<Mark, Failure> {
        let mut cursor = self.control.hw.timeline.settle().await?;
        if let Some(port) = self.port.and_then(|name| self.setup.ports.get(name)) {
            for _ in 0..MOST_PAUSES {
                let received = port.tally.get().items;
                sleep(QUIET).await;
                cursor = self.control.hw.timeline.settle().await?;
                if port.tally.get().items == received {
                    break;
                }
            }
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
            port: port.clone(),
            since: None,
            cursor: Some(mark.cursor),
            until: Some(until.to_owned()),
            wait: Some(self.wait),
            limit: None,
        };
        match uart::read(self.control, self.setup, &request).await {
            Ok(read) => {
                let elapsed = read.matched_at.map(|time| time - mark.time.as_secs_f64());
                let elapsed = elapsed.map(|seconds| (seconds.max(0.0) * 1e3).round() / 1e3);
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
                Err(failure
                    .or_cause("the firmware faults or hangs as it starts; debug_start shows where"))
            }
        }
    }
}

/// The start that a held core is owed, even if its call is cancelled.
pub struct Start<'a>(Option<&'a Target>);

impl<'a> Start<'a> {
    pub fn owed(target: &'a Target, is_to_run: bool) -> Self {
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

impl Drop for Start<'_> {
    fn drop(&mut self) {
        if let Some(target) = self.0 {
            target.post(|board| drop(board.release()));
        }
    }
}
