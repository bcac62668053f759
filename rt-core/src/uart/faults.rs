//! Which of a serial driver's counts mean that bytes were lost.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rigd_frames::MonoTime;

use crate::Clock;
use crate::clock::SharedTime;
use crate::sys::SerialCounts;

/// A supply's capacitors hold the line up for a while after its rail has been switched off.
const FALL: Duration = Duration::from_secs(1);
const RISE: Duration = Duration::from_millis(100);
/// A line that falls or rises damages a character or two. More than this many in a second are
/// data, as from a device at a much lower baud rate, whose every zero bit is a break.
const MOST_EXCUSED: u32 = 4;
const EXCUSE_WINDOW: Duration = Duration::from_secs(1);

/// Whether the rig is switching one of its outputs, or has just done so.
#[derive(Clone, Default)]
pub struct Switching {
    under_way: Arc<AtomicU32>,
    settled_at: SharedTime,
}

/// The switching lasts until this is dropped, and a little longer.
pub struct Switch {
    switching: Switching,
    clock: Clock,
    on: bool,
}

impl Switching {
    pub fn begin(&self, on: bool, clock: &Clock) -> Switch {
        self.under_way.fetch_add(1, SeqCst);
        Switch { switching: self.clone(), clock: clock.clone(), on }
    }

    /// Whether there has been any switching since `time`.
    pub(super) fn since(&self, time: MonoTime) -> bool {
        self.under_way.load(SeqCst) > 0 || self.settled_at.get() >= time
    }
}

impl Drop for Switch {
    fn drop(&mut self) {
        self.switching.settled_at.raise(self.clock.now() + if self.on { RISE } else { FALL });
        self.switching.under_way.fetch_sub(1, SeqCst);
    }
}

pub(super) struct Faults {
    known: SerialCounts,
    excused: u32,
    window_ends: MonoTime,
}

pub(super) struct NewFaults {
    pub overrun: bool,
    pub damage: bool,
}

impl Faults {
    pub const fn after(known: SerialCounts) -> Self {
        Self { known, excused: 0, window_ends: MonoTime::MIN }
    }

    /// A transmit line that loses its power is a break, which many drivers count as a framing
    /// error too, and some only as that. No byte is lost by it.
    pub fn update(&mut self, counts: SerialCounts, switched: bool, now: MonoTime) -> NewFaults {
        let known = std::mem::replace(&mut self.known, counts);
        let damaged = counts.damaged.wrapping_sub(known.damaged);
        let breaks = counts.breaks.wrapping_sub(known.breaks);
        let suspect = damaged.max(breaks);
        if suspect > 0 && now >= self.window_ends {
            (self.excused, self.window_ends) = (0, now + EXCUSE_WINDOW);
        }
        self.excused = self.excused.saturating_add(suspect);
        let is_excused = (switched || damaged <= breaks) && self.excused <= MOST_EXCUSED;
        NewFaults { overrun: counts.overruns != known.overruns, damage: suspect > 0 && !is_excused }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step has its millisecond, its damaged bytes and its breaks.
    fn damage(switched: bool, steps: &[(i64, u32, u32)]) -> Vec<bool> {
        let mut counts = SerialCounts { overruns: 0, damaged: u32::MAX, breaks: 0 };
        let mut faults = Faults::after(counts);
        let step = |&(ms, damaged, breaks): &(i64, u32, u32)| {
            counts.damaged = counts.damaged.wrapping_add(damaged);
            counts.breaks += breaks;
            faults.update(counts, switched, MonoTime::from_micros(ms * 1000)).damage
        };
        steps.iter().map(step).collect()
    }

    #[test]
    fn a_line_that_falls_loses_nothing() {
        assert_eq!(damage(false, &[(0, 1, 1), (10, 0, 1), (20, 1, 0)]), [false, false, true]);
        assert_eq!(damage(true, &[(0, 1, 0), (10, 2, 1)]), [false, false]);
    }

    #[test]
    fn a_run_of_breaks_or_errors_is_lost_data() {
        for (switched, damaged, breaks) in [(false, 3, 3), (false, 0, 3), (true, 3, 0)] {
            let steps = [0, 500, 2000].map(|ms| (ms, damaged, breaks));
            assert_eq!(damage(switched, &steps), [false, true, false]);
        }
    }
}
