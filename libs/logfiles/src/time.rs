//! Times as logs write them.

use std::io;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use rigd_frames::WallTime;

/// The zone of a time that does not say it, as the start of an ASC, BLF or TRC file does not.
/// The default is UTC.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let zone = match text.to_ascii_lowercase().as_str() {
            "utc" => Ok(TimeZone::UTC),
            "local" => TimeZone::try_system(),
            _ => DateTimeParser::new().parse_time_zone(text),
        };
        zone.map(Self).map_err(|cause| {
            format!("{cause}; give UTC, local, an offset such as +02:00, or a name such as Europe/Berlin")
        })
    }
}

impl From<TimeZone> for Zone {
    fn from(rules: TimeZone) -> Self {
        Self(rules)
    }
}

impl Zone {
    /// The zone of this computer, or UTC if it has none.
    pub fn local() -> Self {
        Self(TimeZone::system())
    }

    pub const fn rules(&self) -> &TimeZone {
        &self.0
    }

    /// Gives `time` in a format of `strftime`, or as seconds if it counts from the start of a log.
    pub fn in_words(&self, time: WallTime, format: &str) -> String {
        let civil = self.civil(time).ok().filter(|civil| civil.year() > 1970);
        civil.map_or_else(|| time.to_string(), |civil| civil.strftime(format).to_string())
    }

    pub(crate) fn instant(&self, civil: DateTime) -> Option<WallTime> {
        Some(WallTime::from_micros(self.0.to_timestamp(civil).ok()?.as_microsecond()))
    }

    pub(crate) fn civil(&self, time: WallTime) -> io::Result<DateTime> {
        let instant = Timestamp::from_microsecond(time.as_micros()).map_err(io::Error::other)?;
        Ok(self.0.to_datetime(instant))
    }
}

/// Rounds to the nearest microsecond.
#[inline]
pub(crate) const fn from_nanos(nanos: i64) -> WallTime {
    WallTime::from_micros(nanos.saturating_add(500).div_euclid(1000))
}

pub(crate) const fn after(start: WallTime, nanos: i64) -> WallTime {
    WallTime::from_micros(start.as_micros().saturating_add(from_nanos(nanos).as_micros()))
}

/// Appends what `Display` gives, several times as fast.
#[inline]
pub(crate) fn write_seconds(out: &mut Vec<u8>, time: WallTime) {
    if time.as_micros() < 0 {
        out.push(b'-');
    }
    let micros = time.as_micros().unsigned_abs();
    let mut digits = itoa::Buffer::new();
    out.extend_from_slice(digits.format(micros / 1_000_000).as_bytes());
    // A leading 1 keeps the zeros, and then makes way for the point.
    let point = out.len();
    out.extend_from_slice(digits.format(1_000_000 + micros % 1_000_000).as_bytes());
    out[point] = b'.';
}
