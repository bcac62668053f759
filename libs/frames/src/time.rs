//! Times, all in microseconds: finer than the shortest CAN frame, and what candump prints.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

const MICROS_PER_SECOND: i64 = 1_000_000;

fn micros(duration: Duration) -> i64 {
    i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)
}

/// A time on the rig's monotonic clock. It never steps, and it carries on across reboots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MonoTime(i64);

impl MonoTime {
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);

    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub const fn as_micros(self) -> i64 {
        self.0
    }

    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / MICROS_PER_SECOND as f64
    }

    /// The time from `earlier` to this one, or zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

impl Add<Duration> for MonoTime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for MonoTime {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

/// Wall time minus monotonic time. It changes only when the wall clock is stepped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WallOffset(i64);

impl WallOffset {
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub const fn between(wall: WallTime, mono: MonoTime) -> Self {
        Self(wall.0.saturating_sub(mono.0))
    }

    pub const fn as_micros(self) -> i64 {
        self.0
    }

    pub const fn to_wall(self, time: MonoTime) -> WallTime {
        WallTime(time.0.saturating_add(self.0))
    }

    pub const fn to_mono(self, time: WallTime) -> MonoTime {
        MonoTime(time.0.saturating_sub(self.0))
    }

    /// How far the wall clock moved to get from `before` to this offset; negative is backwards.
    pub fn step_seconds_from(self, before: Self) -> f64 {
        self.0.saturating_sub(before.0) as f64 / MICROS_PER_SECOND as f64
    }
}

/// Time since the Unix epoch as the bench's clock showed it. For display, never for verdicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WallTime(i64);

impl WallTime {
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub const fn from_timespec(seconds: i64, nanos: i64) -> Self {
        Self(seconds * MICROS_PER_SECOND + nanos / 1000)
    }

    /// Takes a timestamp as results give it.
    pub fn from_secs_f64(seconds: f64) -> Self {
        Self((seconds * MICROS_PER_SECOND as f64).round() as i64)
    }

    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().map_or(0, micros))
    }

    pub const fn as_micros(self) -> i64 {
        self.0
    }

    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / MICROS_PER_SECOND as f64
    }
}

/// Seconds with six decimals.
impl fmt::Display for WallTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let micros = self.0.unsigned_abs();
        write!(f, "{sign}{}.{:06}", micros / 1_000_000, micros % 1_000_000)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wall_time_prints_six_decimals() {
        assert_eq!(WallTime::from_timespec(12, 3_999).to_string(), "12.000003");
        assert_eq!(WallTime::from_micros(-1_500_000).to_string(), "-1.500000");
    }

    #[test]
    fn arithmetic_saturates() {
        assert_eq!(MonoTime::from_micros(5) + Duration::MAX, MonoTime::MAX);
        assert_eq!(MonoTime::MIN - Duration::from_secs(1), MonoTime::MIN);
        assert_eq!(MonoTime::MIN.since(MonoTime::MAX), Duration::ZERO);
    }
}
