//! The rig's one clock, and the way from the kernel's wall-time stamps to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use nix::time::{ClockId, ClockNanosleepFlags, clock_nanosleep};
use rigd_frames::{MonoTime, WallOffset, WallTime};

/// A smaller change of the offset is the noise of reading two clocks one after the other.
const SMALLEST_STEP: Duration = Duration::from_micros(100);
/// How long before a turn a frame may have been stamped and yet have missed that turn.
const DELIVERY_SLACK: Duration = Duration::from_millis(10);

/// `CLOCK_MONOTONIC`, shifted so that it carries on from the time before a reboot.
#[derive(Clone, Debug)]
pub struct Clock {
    shift: Duration,
    wall_offset: Arc<AtomicI64>,
}

impl Clock {
    pub fn shifted_by(shift: Duration) -> Self {
        let clock = Self { shift, wall_offset: Arc::default() };
        let samples = std::iter::repeat_with(|| clock.sample()).take(8);
        let (offset, _) = samples.min_by_key(|&(_, doubt)| doubt).unwrap_or_default();
        clock.wall_offset.store(offset.as_micros(), Ordering::Relaxed);
        clock
    }

    pub fn now(&self) -> MonoTime {
        let now = ClockId::CLOCK_MONOTONIC.now().expect("Linux always has a monotonic clock");
        MonoTime::default() + Duration::from(now) + self.shift
    }

    /// A signal can end it early.
    pub(crate) fn sleep_until(&self, deadline: MonoTime) {
        let deadline = deadline.since(MonoTime::default() + self.shift).into();
        let flags = ClockNanosleepFlags::TIMER_ABSTIME;
        let _ = clock_nanosleep(ClockId::CLOCK_MONOTONIC, flags, &deadline);
    }

    /// The offset in force now. Every thread gets the same value until the wall clock is stepped;
    /// slewing moves both clocks alike.
    pub fn wall_offset(&self) -> WallOffset {
        let known = self.wall_offset.load(Ordering::Relaxed);
        let (offset, doubt) = self.sample();
        if Duration::from_micros(offset.as_micros().abs_diff(known)) <= SMALLEST_STEP + doubt {
            return WallOffset::from_micros(known);
        }
        // The first sample may have been interrupted for long, and the value has to last.
        let better = Self::shifted_by(self.shift).wall_offset.load(Ordering::Relaxed);
        let swapped =
            self.wall_offset.compare_exchange(known, better, Ordering::Relaxed, Ordering::Relaxed);
        WallOffset::from_micros(swapped.map_or_else(|other| other, |_| better))
    }

    /// The offset, and how wrong it can be.
    fn sample(&self) -> (WallOffset, Duration) {
        let before = self.now();
        let wall = WallTime::now();
        let doubt = self.now().since(before);
        (WallOffset::between(wall, before + doubt / 2), doubt)
    }
}

/// A time that one thread announces and others read, without a lock. It never goes back.
#[derive(Clone, Debug)]
pub struct SharedTime(Arc<AtomicI64>);

impl Default for SharedTime {
    fn default() -> Self {
        Self(Arc::new(MonoTime::MIN.as_micros().into()))
    }
}

impl SharedTime {
    #[inline]
    pub fn get(&self) -> MonoTime {
        MonoTime::from_micros(self.0.load(Ordering::Acquire))
    }

    pub fn raise(&self, time: MonoTime) {
        self.0.fetch_max(time.as_micros(), Ordering::AcqRel);
    }
}

/// Converts the stamps of queued frames, some of which may be from before a step of the wall clock.
pub(crate) struct Stamper {
    clock: Clock,
    window: Window,
}

/// The time in which the queued frames can have arrived, and the offsets that held in it.
struct Window {
    earliest: MonoTime,
    latest: MonoTime,
    offset: WallOffset,
    offset_before: WallOffset,
}

impl Stamper {
    pub fn new(clock: Clock) -> Self {
        let (now, offset) = (clock.now(), clock.wall_offset());
        let earliest = now - DELIVERY_SLACK;
        Self { clock, window: Window { earliest, latest: now, offset, offset_before: offset } }
    }

    pub fn now(&mut self) -> MonoTime {
        let offset = self.clock.wall_offset();
        if offset != self.window.offset {
            self.window.offset_before = std::mem::replace(&mut self.window.offset, offset);
        }
        self.window.latest = self.clock.now();
        self.window.latest
    }

    /// Every frame from before `time` has been read.
    pub fn passed(&mut self, time: MonoTime) {
        self.window.earliest = time - DELIVERY_SLACK;
    }

    #[inline(always)]
    pub fn convert(&mut self, stamp: WallTime) -> MonoTime {
        let time = self.window.offset.to_mono(stamp);
        if (self.window.earliest..=self.window.latest).contains(&time) {
            return time;
        }
        self.now();
        self.window.likeliest(stamp)
    }
}

impl Window {
    fn likeliest(&self, stamp: WallTime) -> MonoTime {
        let distance = |time: MonoTime| self.earliest.since(time) + time.since(self.latest);
        let (time, before) = (self.offset.to_mono(stamp), self.offset_before.to_mono(stamp));
        let nearer = if distance(before) < distance(time) { before } else { time };
        // A frame can be held up on its way to the socket, but not for seconds: then the clock
        // was stepped twice, and no offset that we know fits.
        nearer.clamp(self.earliest - Duration::from_secs(1), self.latest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000_000;

    #[test]
    fn frames_from_both_sides_of_a_step_keep_their_times() {
        for step in [-HOUR, HOUR] {
            let window = Window {
                earliest: MonoTime::from_micros(1_000),
                latest: MonoTime::from_micros(9_000),
                offset_before: WallOffset::from_micros(5 * HOUR),
                offset: WallOffset::from_micros(5 * HOUR + step),
            };
            let time = |stamp| window.likeliest(WallTime::from_micros(stamp)).as_micros();
            assert_eq!(time(5 * HOUR + 2_000), 2_000);
            assert_eq!(time(5 * HOUR + step + 8_000), 8_000);
            assert_eq!(time(9 * HOUR), 9_000, "never in the future");
        }
    }

    #[test]
    fn the_offset_holds_still_between_steps() {
        let clock = Clock::shifted_by(Duration::from_secs(7));
        let first = clock.wall_offset();
        assert!((0..10_000).all(|_| clock.wall_offset() == first));
    }
}
