//! Merging error frames that repeat.
//!
//! One frame that nobody acknowledges causes thousands of error frames a second, which would push
//! the real history out of the recording. The first few of a kind are kept. After that the latest
//! one is recorded each second, with an entry that says how many there were.

use std::time::Duration;

use rigd_frames::{Action, Body, CanFrame, FrameFormat, MonoTime, Origin, Outcome};
use rigd_timeline::{Arrival, Arrivals, Poll};
use serde_json::json;

use crate::hw::actions::DAEMON;

/// The audit trail's name for the count of frames that were left out.
const MERGED: &str = "error_frames_merged";
const KEPT_OF_A_KIND: u32 = 3;
/// Any further kinds are merged as the last of these.
const MOST_KINDS: usize = 8;
const REPORT_EVERY: Duration = Duration::from_secs(1);
/// While a call waits, repeats are shown this often, so that a short audit cannot fall between two.
const SHOW_EVERY: Duration = Duration::from_millis(50);

struct Kind {
    first: CanFrame,
    kept: u32,
    /// The latest repeat, if it has not been recorded or counted yet.
    held: Option<(CanFrame, Origin)>,
    last_seen: MonoTime,
}

#[derive(Default)]
pub struct Flood {
    kinds: Vec<Kind>,
    /// How many frames have been left out in all.
    pub merged: u64,
    reported: u64,
    /// When the first repeat came that has not been reported.
    since: Option<MonoTime>,
    shown: MonoTime,
}

/// The last two bytes are the error counters, which rise with every repeat.
fn is_same_kind(one: &CanFrame, other: &CanFrame) -> bool {
    one.id() == other.id() && one.data().iter().take(6).eq(other.data().iter().take(6))
}

impl Flood {
    /// Takes the repeats out of `arrivals`, from the index `first` on.
    pub fn thin_out(&mut self, arrivals: &mut Arrivals, first: usize) {
        let mut new = arrivals.split_off(first);
        new.retain(|arrival| match &arrival.body {
            Body::Can { frame, origin } if frame.format() == FrameFormat::Error => {
                self.keeps(arrival.time, frame, *origin)
            }
            _ => true,
        });
        arrivals.append(&mut new);
    }

    fn keeps(&mut self, time: MonoTime, frame: &CanFrame, origin: Origin) -> bool {
        if frame.id().number() & (libc::CAN_ERR_BUSOFF | libc::CAN_ERR_RESTARTED) != 0 {
            return true;
        }
        self.kinds.retain(|kind| kind.held.is_some() || time.since(kind.last_seen) < REPORT_EVERY);
        let known = self.kinds.iter().position(|kind| is_same_kind(&kind.first, frame));
        if known.is_none() && self.kinds.len() < MOST_KINDS {
            self.kinds.push(Kind { first: *frame, kept: 0, held: None, last_seen: time });
        }
        let index = known.unwrap_or(self.kinds.len() - 1);
        let kind = &mut self.kinds[index];
        kind.last_seen = time;
        if kind.kept < KEPT_OF_A_KIND {
            kind.kept += 1;
            return true;
        }
        self.merged += u64::from(kind.held.replace((*frame, origin)).is_some());
        self.since.get_or_insert(time);
        false
    }

    /// Records what is due, at the time up to which the bus is `complete`.
    pub fn report(&mut self, poll: Poll, complete: MonoTime, arrivals: &mut Arrivals) {
        let Some(since) = self.since else { return };
        if poll.now.since(since) >= REPORT_EVERY {
            self.finish(complete, arrivals);
        } else if poll.urgent && poll.now.since(self.shown) >= SHOW_EVERY {
            self.shown = poll.now;
            self.show(complete, arrivals);
        }
    }

    /// Records all that is held back.
    pub fn finish(&mut self, time: MonoTime, arrivals: &mut Arrivals) {
        let Some(since) = self.since.take() else { return };
        let time = self.show(time, arrivals);
        let count = self.merged - std::mem::replace(&mut self.reported, self.merged);
        if count > 0 {
            let action = Action {
                tool: MERGED.to_owned(),
                caller: DAEMON.to_owned(),
                arguments: json!({"count": count, "seconds": time.since(since).as_secs_f64()})
                    .to_string(),
                outcome: Outcome::Allowed,
            };
            arrivals.push_back(Arrival { time, body: Body::Action(action.into()) });
        }
    }

    fn show(&mut self, time: MonoTime, arrivals: &mut Arrivals) -> MonoTime {
        let time = arrivals.back().map_or(time, |latest| latest.time.max(time));
        let held = self.kinds.iter_mut().filter_map(|kind| kind.held.take());
        arrivals.extend(
            held.map(|(frame, origin)| Arrival { time, body: Body::Can { frame, origin } }),
        );
        time
    }
}

#[cfg(test)]
mod tests {
    use rigd_logfiles::candump::parse_frame;

    use super::*;

    /// Returns how many frames are recorded, and the sum of the counts beside them.
    fn record(frames: impl Iterator<Item = (i64, String)>, urgent: bool) -> (u64, u64) {
        let (mut flood, mut arrivals) = (Flood::default(), Arrivals::new());
        let mut now = MonoTime::default();
        for (micros, text) in frames {
            now = MonoTime::from_micros(micros);
            let body = Body::Can { frame: parse_frame(&text).unwrap(), origin: Origin::Device };
            let first = arrivals.len();
            arrivals.push_back(Arrival { time: now, body });
            flood.thin_out(&mut arrivals, first);
            flood.report(Poll { now, urgent }, now, &mut arrivals);
        }
        flood.finish(now, &mut arrivals);
        assert!(arrivals.iter().is_sorted_by_key(|arrival| arrival.time));
        arrivals.iter().fold((0, 0), |(frames, counted), arrival| match &arrival.body {
            Body::Action(action) => {
                let entry: serde_json::Value = serde_json::from_str(&action.arguments).unwrap();
                (frames, counted + entry["count"].as_u64().unwrap())
            }
            _ => (frames + 1, counted),
        })
    }

    #[test]
    fn every_frame_of_a_flood_is_recorded_or_counted() {
        let flood = |kinds: i64| {
            (0..20_000).map(move |n| {
                (n * 250, format!("200000A8#{:02X}0000000000{:02X}00", n % kinds, n % 128))
            })
        };
        for (kinds, urgent, recorded) in
            [(1, false, 7..=9), (1, true, 90..=115), (200, false, 40..=80)]
        {
            let (frames, counted) = record(flood(kinds), urgent);
            assert_eq!(frames + counted, 20_000);
            assert!(recorded.contains(&frames), "{frames} of {kinds} kinds");
        }
    }

    #[test]
    fn rare_errors_and_every_bus_off_are_kept() {
        let rare = (0..10).map(|n| (n * 1_100_000, "20000088#0000040000000000".to_owned()));
        assert_eq!(record(rare, false), (10, 0));
        let off = (0..10).map(|n| (n, "20000040#0000000000000000".to_owned()));
        assert_eq!(record(off, false), (10, 0));
    }
}
