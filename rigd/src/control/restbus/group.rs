//! The messages that one job sends, and what became of their frames.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::JobId;
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use rigd_bus::restbus::{PlannedMessage, virtual_sender};
use rigd_frames::Name;
use rigd_rigfile::RigFile;
use rigd_rigfile::restbus::Declared;
use rigd_signals::Message;
use rigd_signals::protect::Protection;
use tokio_util::sync::CancellationToken;

use super::sending::Key;
use crate::hw::drivers::{CanBus, SendCounts};

pub struct Member {
    pub message: Message,
    pub protection: Protection,
    pub declared: Declared,
    pub period: Mutex<Duration>,
    pub key: Key,
    /// Whether it was stopped alone. Its counts stay part of the job's.
    pub stopped: AtomicBool,
}

impl Member {
    pub fn of(wanted: &PlannedMessage<'_>) -> Self {
        Self {
            message: wanted.message.clone(),
            protection: wanted.protection.clone(),
            declared: wanted.declared.clone(),
            period: wanted.period.into(),
            key: Key::default(),
            stopped: AtomicBool::new(false),
        }
    }
}

pub struct Group {
    pub bus: Name,
    pub members: Vec<Member>,
    pub job: JobId,
    pub stop: CancellationToken,
    /// What has been put on the timeline.
    pub reported: Mutex<Totals>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub sent: u64,
    pub missed: u64,
    pub stalls: u64,
    pub refused: u64,
}

impl Group {
    pub fn sending(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.stopped.load(SeqCst))
    }

    pub fn sum(&self, count: fn(&SendCounts) -> &AtomicU64) -> u64 {
        self.members.iter().map(|member| count(&member.key).load(SeqCst)).sum()
    }

    pub fn totals(&self) -> Totals {
        Totals {
            sent: self.sum(|counts| &counts.sent),
            missed: self.sum(|counts| &counts.missed),
            stalls: self.sum(|counts| &counts.stalls),
            refused: self.sum(|counts| &counts.refused),
        }
    }

    /// What has happened since the last report. A stall waits for the report that has its misses.
    pub fn take_news(&self) -> Totals {
        let (reported, mut totals) = (&mut *self.reported.lock(), self.totals());
        if totals.missed == reported.missed {
            totals.stalls = reported.stalls;
        }
        let before = std::mem::replace(reported, totals);
        Totals {
            sent: 0,
            missed: totals.missed - before.missed,
            stalls: totals.stalls - before.stalls,
            refused: totals.refused - before.refused,
        }
    }

    /// Whether `file` would have the rig send the same frames.
    pub fn fits(&self, file: &RigFile) -> bool {
        let messages = file.catalog.of(&self.bus).map_or(&[][..], |database| database.messages());
        self.sending().all(|Member { message, protection, declared, .. }| {
            messages.iter().find(|known| known.id == message.id) == Some(message)
                && file.protection(&self.bus, message) == *protection
                && file.restbus(&self.bus, message) == *declared
                && virtual_sender(file, &self.bus, message).is_none()
        })
    }
}

impl Totals {
    /// What did not go out, and the likely cause.
    pub fn shortfall(self, bus: &Name, driver: &dyn CanBus) -> Option<Failure> {
        let refused = format!("{bus} refused {}", counted(self.refused as usize, "cyclic frame"));
        let missed = format!("missed {} on {bus}", counted(self.missed as usize, "cyclic send"));
        let summary = match (self.refused, self.missed) {
            (0, 0) => return None,
            (0, _) => {
                let remedy = "this computer stalled for more than a period: run rigd as its \
                              systemd service, which gives it real-time priority, or lessen the load";
                return Some(Failure::new(ErrorType::SendsMissed, missed, remedy));
            }
            (_, 0) => refused,
            _ => format!("{refused}, and rigd {missed}"),
        };
        Some(match driver.link().problem {
            Some(problem) => Failure::new(ErrorType::BusUnavailable, summary, problem.remedy),
            None => Failure::new(
                ErrorType::SendQueueFull,
                summary,
                "no other node acknowledges: check its power, the bitrate and the termination",
            )
            .or_cause("the bus was down for a time, or is too slow for these periods"),
        })
    }
}
