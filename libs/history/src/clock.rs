//! Times, which the history keeps as seconds since the Unix epoch.

use std::cell::Cell;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use rigd_frames::WallTime;

thread_local! {
    static AS_OF: Cell<Option<f64>> = const { Cell::new(None) };
}

/// The present time, in seconds since the Unix epoch.
pub fn now() -> f64 {
    AS_OF.get().unwrap_or_else(|| WallTime::now().as_secs_f64())
}

/// Has the history take `time` for the present during `work`. So the same changes give the same
/// history, whenever they are made again.
pub fn as_of<T>(time: f64, work: impl FnOnce() -> T) -> T {
    let outer = AS_OF.replace(Some(time));
    let outcome = work();
    AS_OF.set(outer);
    outcome
}

pub fn timestamp(seconds: f64) -> Timestamp {
    Timestamp::from_second(seconds as i64).unwrap_or_default()
}

pub fn date_in_utc(seconds: f64) -> Date {
    TimeZone::UTC.to_datetime(timestamp(seconds)).date()
}
