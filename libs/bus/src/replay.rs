//! Which frames of a log are played, and when.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rigd_api::ops::{CanReplay, JobId, Replay, ReplayState, Skipped};
use rigd_base::text::{counted, printable};
use rigd_base::values::IdFilter;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{CanFrame, CanId, FrameFormat, MonoTime, Seq};
use rigd_logfiles::Item;
use rigd_rigfile::RigFile;
use rigd_rigfile::rewrite::Rewrite;
use rigd_signals::SignalValue;

use crate::echoes::Counts;
use crate::log::{ChannelChoice, LogClock, on_one_channel};
use crate::time_text::shown;

/// The least pause between two passes.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);

/// What is known of a replay once its log has been read through.
#[derive(Clone, Debug)]
pub struct Plan {
    request: CanReplay,
    carries_fd: bool,
    choice: ChannelChoice,
    frames: u64,
    /// The time from the first frame of a pass to its last.
    duration: Duration,
    skipped: Skipped,
    rewrites: BTreeMap<CanId, Rewrite>,
}

/// One walk through the log.
struct Pass<'a> {
    request: &'a CanReplay,
    carries_fd: bool,
    clock: LogClock,
    first: Option<MonoTime>,
    skipped: Skipped,
}

impl<'a> Pass<'a> {
    fn new(request: &'a CanReplay, carries_fd: bool) -> Self {
        let (clock, skipped) = (LogClock::default(), Skipped::default());
        Self { request, carries_fd, clock, first: None, skipped }
    }

    /// The frame to play, with its time from the start of the pass.
    fn take(&mut self, item: &Item, choice: &mut ChannelChoice) -> Option<(Duration, CanFrame)> {
        let (CanReplay { ids, exclude, speed, .. }, skipped) = (self.request, &mut self.skipped);
        let record = match item {
            Item::Frame(record) => record,
            Item::Warning(warning) => {
                let elsewhere = warning.gap().and_then(|gap| choice.has_gap_of(&gap.resource));
                skipped.unreadable += u64::from(warning.lost_data() && elsewhere != Some(false));
                return None;
            }
        };
        let frame = &record.frame;
        let excluded = !exclude.is_empty() && IdFilter::any_selects(exclude, frame);
        let reason = if !choice.admits(&record.channel) {
            &mut skipped.other_channels
        } else if frame.format() == FrameFormat::Error {
            &mut skipped.error_frames
        } else if excluded || !IdFilter::any_selects(ids, frame) {
            &mut skipped.filtered
        } else if frame.is_fd() && !self.carries_fd {
            &mut skipped.fd_frames
        } else if let Some(frame) = sendable(frame) {
            let (time, _) = self.clock.advance(record.time);
            let logged = time.since(*self.first.get_or_insert(time));
            let played = Duration::try_from_secs_f64(logged.as_secs_f64() / speed.unwrap_or(1.0));
            return Some((played.unwrap_or(Duration::MAX), frame));
        } else {
            &mut skipped.invalid_frames
        };
        *reason += 1;
        None
    }
}

/// The frame without what a controller decides by itself: the ESI flag, and a DLC above 8.
fn sendable(frame: &CanFrame) -> Option<CanFrame> {
    let id = CanId::new(frame.id().number(), frame.id().is_extended()).ok()?;
    match frame.format() {
        FrameFormat::Remote => CanFrame::with_dlc(id, FrameFormat::Remote, frame.dlc().min(8), &[]),
        FrameFormat::Fd { brs, .. } => {
            CanFrame::new(id, FrameFormat::Fd { brs, esi: false }, frame.data())
        }
        format => CanFrame::new(id, format, frame.data()),
    }
    .ok()
}

impl Plan {
    /// Reads the log through, so that whatever is wrong with it is known before a frame is sent.
    pub fn survey<Items: Iterator<Item = Result<Item, Failure>>>(
        request: &CanReplay,
        carries_fd: bool,
        open: impl Fn() -> Result<Items, Failure>,
    ) -> Result<Self, Failure> {
        let ((frames, duration, skipped), choice) =
            on_one_channel(request.log_channel.as_ref(), &request.bus, |choice| {
                let mut pass = Pass::new(request, carries_fd);
                let (mut frames, mut duration) = (0, Duration::ZERO);
                for item in open()? {
                    if let Some((time, _)) = pass.take(&item?, choice) {
                        (frames, duration) = (frames + 1, time);
                    }
                }
                Ok((frames, duration, pass.skipped))
            })?;
        if frames == 0 {
            return Err(Failure::invalid_argument(
                format!("no frame of the log is left to play{}", describe(&skipped)),
                "check the filters; FD frames need `fd = true` for the bus in the rig file",
            ));
        }
        let (request, rewrites) = (request.clone(), BTreeMap::new());
        Ok(Self { request, carries_fd, choice, frames, duration, skipped, rewrites })
    }

    /// Takes on the request's `signals`, and returns the ids of the messages that they change.
    pub fn change_signals(
        &mut self,
        rig: &RigFile,
        items: impl Iterator<Item = Result<Item, Failure>>,
    ) -> Result<Vec<CanId>, Failure> {
        let mut played = BTreeSet::new();
        if !self.request.signals.is_empty() {
            self.visit_frames(items, |frame| _ = played.insert(frame.id()))?;
        }
        for (name, value) in &self.request.signals {
            let found = rig.catalog.signal(Some(&self.request.bus), name)?;
            let message = found.owner.message;
            let database = rig.catalog.of(&self.request.bus);
            let is_its = |id: &CanId| database.is_some_and(|it| it.listed_id(*id) == message.id);
            let ids = Vec::from_iter(played.iter().copied().filter(is_its));
            if ids.is_empty() {
                let summary =
                    format!("no frame of {} is played, so {found} cannot change", message.name);
                return Err(Failure::invalid_argument(summary, "check the log and the filters"));
            }
            let text = match value {
                SignalValue::Number(number) => number.to_string(),
                SignalValue::Text(text) => text.clone(),
            };
            let new = || Rewrite::new(message, rig.protection(&self.request.bus, message));
            for id in ids {
                let rewrite = self.rewrites.entry(id).or_insert_with(new);
                rewrite.add(found.owner, &found.signal.name, &text).map_err(bad_change)?;
            }
        }
        Ok(self.rewrites.keys().copied().collect())
    }

    /// Shows `visit` each frame that a pass through `items` would send.
    pub fn visit_frames(
        &self,
        items: impl Iterator<Item = Result<Item, Failure>>,
        mut visit: impl FnMut(&CanFrame),
    ) -> Result<(), Failure> {
        let (mut pass, mut choice) =
            (Pass::new(&self.request, self.carries_fd), self.choice.clone());
        for item in items {
            if let Some((_, frame)) = pass.take(&item?, &mut choice) {
                visit(&frame);
            }
        }
        Ok(())
    }

    fn passes(&self) -> Option<u32> {
        (!self.request.endless).then(|| self.request.repeat.unwrap_or(1))
    }

    /// The time from the start of one pass to that of the next, which follows after the mean
    /// interval.
    fn period(&self) -> Duration {
        let interval = self.duration / u32::try_from(self.frames - 1).unwrap_or(u32::MAX).max(1);
        self.duration.saturating_add(interval.max(SHORTEST_PAUSE))
    }

    /// How long all passes take, if they end.
    pub fn total(&self) -> Option<Duration> {
        Some(self.period().saturating_mul(self.passes()? - 1).saturating_add(self.duration))
    }

    /// Gives `send` each frame with its time from the start, until that returns false.
    pub fn play<Items: Iterator<Item = Result<Item, Failure>>>(
        &self,
        open: impl Fn() -> Result<Items, Failure>,
        mut send: impl FnMut(Duration, &CanFrame) -> Result<bool, Failure>,
    ) -> Result<(), Failure> {
        let (mut choice, mut start) = (self.choice.clone(), Duration::ZERO);
        for _ in 0..self.passes().map_or(u64::MAX, u64::from) {
            let mut pass = Pass::new(&self.request, self.carries_fd);
            for item in open()? {
                let Some((time, mut frame)) = pass.take(&item?, &mut choice) else { continue };
                let time = start.saturating_add(time);
                if let Some(rewrite) = self.rewrites.get(&frame.id()) {
                    frame = rewrite.apply(&frame, time).map_err(bad_change)?;
                }
                if !send(time, &frame)? {
                    return Ok(());
                }
            }
            start = start.saturating_add(self.period());
        }
        Ok(())
    }

    /// Whether every frame whose time came has been on the bus.
    pub fn verdict(&self, dropped: u64, unconfirmed: u64) -> Result<(), Failure> {
        if dropped > 0 {
            Err(Failure::new(
                ErrorType::RateNotReached,
                "the replay fell behind",
                "the bus cannot carry the log at this speed beside its other traffic",
            )
            .or_cause("the bench computer was held up; a longer `max_late` sends such frames late"))
        } else if unconfirmed > 0 {
            Err(Failure::new(
                ErrorType::SendUnconfirmed,
                "not every frame was seen on the bus",
                "capture had a gap, which `timeline` shows, or the controller discarded them",
            ))
        } else {
            Ok(())
        }
    }

    pub fn report(
        &self,
        name: &str,
        (job, cursor): (JobId, Seq),
        state: ReplayState,
        counts: &Counts,
    ) -> Replay {
        let (bus, sent) = (&self.request.bus, counted(counts.seen, "frame"));
        let mut summary = match state {
            ReplayState::Playing => {
                let again = match self.passes() {
                    Some(1) => String::new(),
                    Some(passes) => format!(", {passes} times"),
                    None => ", in a loop".to_owned(),
                };
                let (frames, duration) = (counted(self.frames, "frame"), shown(self.duration));
                format!("job {} is playing {name} on {bus}: {frames} in {duration}{again}", job.0)
            }
            ReplayState::Stopped => format!("stopped after {sent} of {name} on {bus}"),
            ReplayState::Finished | ReplayState::Failed => {
                format!("played {sent} of {name} on {bus}")
            }
        };
        if counts.seen > 0 {
            let (mean, worst) = (shown(counts.late_mean()), shown(counts.late_max));
            summary += &format!(", {mean} late on average and {worst} at worst");
        }
        if counts.dropped > 0 {
            summary += &format!("; dropped {} as too late", counted(counts.dropped, "frame"));
        }
        if counts.unconfirmed > 0 {
            summary += &format!("; {} queued and not seen", counted(counts.unconfirmed, "frame"));
        }
        Replay {
            summary: summary + &describe(&self.skipped),
            job,
            state,
            frames: self.frames,
            duration: self.duration.as_secs_f64(),
            skipped: self.skipped,
            sent: counts.seen,
            dropped: counts.dropped,
            unconfirmed: counts.unconfirmed,
            late_mean: counts.late_mean().as_secs_f64(),
            late_max: counts.late_max.as_secs_f64(),
            cursor,
        }
    }
}

fn bad_change(problem: String) -> Failure {
    let remedy = "give a number, a label, or an expression such as \"Speed * 2\"";
    Failure::invalid_argument(printable(&format!("`signals`: {problem}")), remedy)
}

/// The end of a summary.
fn describe(skipped: &Skipped) -> String {
    let parts = [
        (skipped.other_channels, "frame", " of other channels"),
        (skipped.filtered, "frame", " by id"),
        (skipped.error_frames, "error frame", ""),
        (skipped.fd_frames, "FD frame", " on a classic bus"),
        (skipped.invalid_frames, "frame", " that no bus carries"),
        (skipped.unreadable, "unreadable or lost part", ""),
    ];
    let some = parts.into_iter().filter(|&(count, ..)| count > 0);
    let some = Vec::from_iter(some.map(|(count, noun, rest)| counted(count, noun) + rest));
    if some.is_empty() { String::new() } else { format!("; skipped {}", some.join(", ")) }
}
