//! Flashing and resetting an ECU through its diagnostics, for a target whose driver is `uds`.

use std::time::Duration;

use rigd_api::ops::UdsRequest;
use rigd_base::progress::{Progress, Reporter};
use rigd_base::values::{Hex, Span};
use rigd_base::{BytePattern, ErrorType, Failure, limits};
use rigd_diag::Outcome;
use rigd_diag::uds::sequence::Action;
use rigd_diag::uds::service::{self, POSITIVE, ROUTINE_CONTROL};
use rigd_frames::{MonoTime, Name};

use super::answer;
use super::conversation::{Ecu, Heard};
use crate::bench::{Bench, Turn};
use crate::handlers::codes::shown;

/// An ECU that has agreed to a reset may go on answering for a moment.
const RESET_DELAY: Duration = Duration::from_millis(100);
/// A booting ECU is asked at this pace whether it is back.
const LOOK: Duration = Duration::from_millis(200);
const LONGEST_BOOT: Duration = Duration::from_secs(30);

/// No other request reaches the ECU until this is dropped.
pub struct Flasher<'a> {
    ecu: Ecu<'a>,
    timeout: Span,
    deadline: MonoTime,
    _turn: Turn,
}

impl<'a> Flasher<'a> {
    /// All that it does must end within `timeout`.
    pub async fn of(bench: &'a dyn Bench, ecu: &'a Name, timeout: Span) -> Result<Self, Failure> {
        let ecu = Ecu::named(bench, ecu)?;
        let _turn = ecu.take_turn(timeout.0).await?;
        Ok(Self { ecu, timeout, deadline: bench.now() + timeout.0, _turn })
    }

    fn time_left(&self) -> Result<Duration, Failure> {
        let left = Some(self.deadline.since(self.ecu.bench.now())).filter(|left| !left.is_zero());
        left.ok_or_else(|| {
            let summary = format!("{} was not done within {}", self.ecu.name, self.timeout);
            Failure::new(
                ErrorType::Timeout,
                summary,
                "give the target a longer `timeout` in the rig file",
            )
        })
    }

    /// The positive answer, which is empty if it was suppressed.
    fn accepted(&self, request: &[u8], heard: Heard) -> Result<Vec<u8>, Failure> {
        if let Outcome::Positive(answer) = heard.outcome {
            return Ok(answer);
        }
        let asked = UdsRequest { data: Some(Hex(request.to_vec())), ..UdsRequest::default() };
        answer::of(&self.ecu, &asked, self.timeout.0, heard).map(|_| Vec::new())
    }

    async fn demand(&self, request: &[u8]) -> Result<Vec<u8>, Failure> {
        self.accepted(request, self.ecu.ask(request, self.time_left()?).await?)
    }

    pub async fn flash(&self, actions: &[Action<'_>], progress: &Reporter) -> Result<(), Failure> {
        self.ecu.let_session_go().await;
        let size = |action: &Action<'_>| match action {
            Action::Download { data, .. } => data.len() as u64,
            _ => 0,
        };
        let (total, mut done) = (Some(actions.iter().map(size).sum()), 0);
        for action in actions {
            let report = |stage: &str, more: usize| {
                progress.report(Progress {
                    stage: stage.to_owned(),
                    done: done + more as u64,
                    total,
                });
            };
            match action {
                Action::Request { bytes, expect, optional } => {
                    report(if done == 0 { "preparing" } else { "checking" }, 0);
                    match self.demand(bytes).await {
                        Err(failure)
                            if *optional && failure.error_type == ErrorType::NegativeResponse => {}
                        answer => self.check(bytes, &answer?, expect.as_ref())?,
                    }
                }
                Action::Download { request, data } => {
                    self.download(request, data, &|sent| report("flashing", sent)).await?;
                }
                Action::Unlock(level) => {
                    let heard = self.ecu.unlock(*level, self.time_left()?).await?;
                    self.accepted(&[service::SECURITY_ACCESS, *level], heard)?;
                }
                Action::Wait(pause) => {
                    let bench = self.ecu.bench;
                    bench.sleep_until(self.deadline.min(bench.now() + *pause)).await;
                }
            }
            done += size(action);
        }
        Ok(())
    }

    fn check(
        &self,
        request: &[u8],
        answer: &[u8],
        expect: Option<&BytePattern>,
    ) -> Result<(), Failure> {
        let wanted = match (expect, answer) {
            (Some(expect), _) if !expect.matches(answer) => format!("the step expects {expect}"),
            (None, &[service, _, _, _, 1..=0xff, ..]) if service == ROUTINE_CONTROL + POSITIVE => {
                "the routine's status is not 0".to_owned()
            }
            _ => return Ok(()),
        };
        let [request, answer] = [request, answer].map(|bytes| shown(&hex::encode(bytes)));
        Err(Failure::new(
            ErrorType::FlashFailed,
            format!("{} answered {request} with {answer}, and {wanted}", self.ecu.name),
            "the image is not for this ECU, or the step needs another `expect`",
        ))
    }

    async fn download(
        &self,
        request: &[u8],
        data: &[u8],
        report: &(dyn Fn(usize) + Sync),
    ) -> Result<(), Failure> {
        let granted = self.demand(request).await?;
        let block_size = block_size(&granted).ok_or_else(|| {
            Failure::new(
                ErrorType::FlashFailed,
                format!(
                    "{} gave no usable block size in {}",
                    self.ecu.name,
                    shown(&hex::encode(&granted))
                ),
                "the ECU does not follow ISO 14229-1 here",
            )
        })?;
        for (index, block) in data.chunks(block_size).enumerate() {
            report(index * block_size);
            let request = [&[service::TRANSFER_DATA, (index + 1) as u8][..], block].concat();
            self.demand(&request).await.map_err(|mut failure| {
                failure.summary +=
                    &format!(", after {} of {} bytes", index * block_size, data.len());
                failure
            })?;
        }
        self.demand(&[service::TRANSFER_EXIT]).await.map(drop)
    }

    /// Returns once the ECU answers again.
    pub async fn reset(&self) -> Result<(), Failure> {
        let Ecu { bench, name, .. } = self.ecu;
        self.demand(&[service::ECU_RESET, 1]).await?;
        self.ecu.let_session_go().await;
        let began = bench.now();
        let mut next_look = began + RESET_DELAY;
        while next_look < began + LONGEST_BOOT {
            bench.sleep_until(next_look).await;
            next_look = bench.now() + LOOK;
            // Each try waits longer, in case the ECU is back and only slow.
            let limit = LOOK.max(bench.now().since(began) / 4);
            match self.ecu.ask(&[service::TESTER_PRESENT, 0], limit).await {
                Ok(Heard { outcome: Outcome::Positive(_) | Outcome::Negative(_), .. }) => {
                    return Ok(());
                }
                // While it boots, it neither acknowledges a frame nor takes a connection.
                _ => bench.check_access()?,
            }
        }
        Err(Failure::new(
            ErrorType::ResetFailed,
            format!(
                "{name} agreed to a reset, and has not answered for {} since",
                Span(LONGEST_BOOT)
            ),
            "its firmware does not start",
        ))
    }
}

/// How much data a block may have, by the answer to a RequestDownload.
fn block_size(granted: &[u8]) -> Option<usize> {
    let length = granted.get(2..2 + usize::from(granted.get(1)? >> 4))?;
    let longest =
        length.iter().fold(0_usize, |sum, &byte| sum.saturating_mul(256) | usize::from(byte));
    // The ECU's limit counts the service and the block's number too.
    longest.min(limits::UDS_BYTES).checked_sub(2).filter(|&size| size > 0)
}
