//! Times, which the history keeps as seconds since the Unix epoch.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use rigd_frames::WallTime;

/// The present time, in seconds since the Unix epoch.
pub fn now() -> f64 {
    WallTime::now().as_secs_f64()
}

pub fn timestamp(seconds: f64) -> Timestamp {
    Timestamp::from_second(seconds as i64).unwrap_or_default()
}

pub fn date_in_utc(seconds: f64) -> Date {
    TimeZone::UTC.to_datetime(timestamp(seconds)).date()
}
