//! Where a span of the past begins or ends, as people write it.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use rigd_base::Failure;
use rigd_base::values::{Span, Typed, ValueError};
use rigd_frames::{Seq, WallTime};
use rigd_logfiles::Zone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A time of day that is no further ahead than this is today's, since two clocks never quite agree.
const SKEW: Duration = Duration::from_secs(60);
/// No clock that has been set shows less. It is a day in 2001.
const EARLIEST_SET_CLOCK: WallTime = WallTime::from_timespec(1_000_000_000, 0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Exact(Exact),
    /// It needs a time zone to mean something. With no `time` it is the whole day.
    Civil {
        day: Day,
        time: Option<Time>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exact {
    Ago(Duration),
    At(WallTime),
    Cursor(Seq),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Day {
    Unsaid,
    Today,
    Yesterday,
    Date(Date),
}

rigd_base::typed!(
    Moment,
    "number",
    "a time such as \"14:30\", \"yesterday 22:00\", \"2026-03-01 08:00\", \"10m\" for so long ago, \
     a result's timestamp, or \"cursor:123\""
);

impl Moment {
    pub const fn at(time: WallTime) -> Self {
        Self::Exact(Exact::At(time))
    }

    pub const fn cursor(cursor: Seq) -> Self {
        Self::Exact(Exact::Cursor(cursor))
    }

    pub const fn ago(Span(span): Span) -> Self {
        Self::Exact(Exact::Ago(span))
    }

    fn parse(text: &str) -> Option<Self> {
        if text == "now" {
            return Some(Self::ago(Span::default()));
        } else if let Some(number) = text.strip_prefix("cursor") {
            return Some(Self::cursor(Seq(number.trim_start_matches([':', ' ']).parse().ok()?)));
        } else if let Ok(seconds) = text.parse::<f64>() {
            return (0.0..2e11)
                .contains(&seconds)
                .then(|| Self::at(WallTime::from_secs_f64(seconds)));
        } else if let Ok(instant) = text.parse::<Timestamp>() {
            return Some(Self::at(WallTime::from_micros(instant.as_microsecond())));
        } else if let Ok(span) = text.trim_start_matches('-').trim_end_matches("ago").trim().parse()
        {
            return Some(Self::ago(span));
        }
        let dated = || Some((Day::Date(text.get(..10)?.parse().ok()?), &text[10..]));
        let (day, rest) = (text.strip_prefix("today").map(|rest| (Day::Today, rest)))
            .or_else(|| Some((Day::Yesterday, text.strip_prefix("yesterday")?)))
            .or_else(dated)
            .unwrap_or((Day::Unsaid, text));
        let time = match rest.trim_start_matches(['t', ' ']) {
            "" if day != Day::Unsaid => None,
            time => Some(time_of_day(time)?),
        };
        Some(Self::Civil { day, time })
    }
}

/// jiff would take `1430` too, and would pass over an offset in silence.
fn time_of_day(text: &str) -> Option<Time> {
    let (hour, rest) = text.split_once(':')?;
    let is_plain = rest.chars().all(|letter| letter.is_ascii_digit() || ":.".contains(letter));
    format!("{hour:0>2}:{rest}").parse().ok().filter(|_| is_plain && matches!(hour.len(), 1 | 2))
}

impl FromStr for Moment {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Self::parse(&text.trim().to_lowercase()).ok_or_else(|| Self::refuse(text))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exact(Exact::Ago(span)) => write!(f, "{} ago", Span(span)),
            Self::Exact(Exact::At(time)) => time.fmt(f),
            Self::Exact(Exact::Cursor(cursor)) => write!(f, "cursor:{cursor}"),
            Self::Civil { day, time } => {
                let day = match day {
                    Day::Unsaid => None,
                    Day::Today => Some("today".to_owned()),
                    Day::Yesterday => Some("yesterday".to_owned()),
                    Day::Date(date) => Some(date.to_string()),
                };
                let parts = day.into_iter().chain(time.map(|time| time.to_string()));
                f.write_str(&Vec::from_iter(parts).join(" "))
            }
        }
    }
}

/// The two ends of a span. It includes `from`, and stops short of `to`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline, description = "")]
pub struct Bounds {
    /// Where the span begins: "14:30", "2026-03-01 08:00", "10m" ago, a timestamp or "cursor:123".
    pub from: Option<Moment>,
    /// Where it ends. The default is now.
    pub to: Option<Moment>,
}

impl Bounds {
    /// For a tool that takes `since` and `cursor` too. A cursor goes on with a span that was begun.
    pub fn of(
        from: Option<Moment>,
        to: Option<Moment>,
        since: Option<Span>,
        cursor: Option<Seq>,
    ) -> Self {
        let start = cursor.map(Moment::cursor).or(from).or(since.map(Moment::ago));
        Self { from: start.filter(|_| from.or(to).is_some()), to }
    }

    /// Gives `from` and `to` with their days and their zone filled in. `recorded` ends at the
    /// present of a bench, or at the end of a log.
    pub fn exact(
        self,
        recorded: RangeInclusive<WallTime>,
        zone: &Zone,
    ) -> Result<(Option<Exact>, Option<Exact>), Failure> {
        let is_set = *recorded.end() > EARLIEST_SET_CLOCK;
        let calendar = Calendar { recorded, zone: zone.rules() };
        let exact = |moment: Moment, end: End| match moment {
            Moment::Exact(Exact::At(time)) if is_set && time < EARLIEST_SET_CLOCK => {
                let number = time.as_secs_f64();
                Err(Failure::invalid_argument(
                    format!("the timestamp {number} is decades before anything was recorded"),
                    format!("write `{number}s` for so long ago, or `cursor:{number}`"),
                ))
            }
            Moment::Exact(exact) => Ok(exact),
            Moment::Civil { day, time } => calendar.instant(day, time, end).ok_or_else(|| {
                let summary = format!("{moment} lies outside the calendar");
                Failure::invalid_argument(summary, "check the year")
            }),
        };
        let from = self.from.map(|from| exact(from, End::From)).transpose()?;
        let after = match from {
            Some(Exact::At(time)) => Some(time.as_micros()),
            Some(Exact::Ago(span)) => {
                Some(calendar.recorded.end().as_micros() - span.as_micros() as i64)
            }
            Some(Exact::Cursor(_)) | None => None,
        };
        Ok((from, self.to.map(|to| exact(to, End::To { after })).transpose()?))
    }

    /// The refusal of bounds that have turned out to be the wrong way round.
    pub fn reversed() -> Failure {
        Failure::invalid_argument(
            "`to` is not after `from`",
            "swap them; of two durations, `from` is the longer, since both count back from now",
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    From,
    To { after: Option<i64> },
}

struct Calendar<'a> {
    recorded: RangeInclusive<WallTime>,
    zone: &'a TimeZone,
}

impl Calendar<'_> {
    fn instant(&self, day: Day, time: Option<Time>, end: End) -> Option<Exact> {
        let (first, now) = (self.recorded.start().as_micros(), self.recorded.end().as_micros());
        let date_at =
            |micros| Some(self.zone.to_datetime(Timestamp::from_microsecond(micros).ok()?).date());
        let on = |date: Date| {
            let date =
                if time.is_none() && end != End::From { date.tomorrow().ok()? } else { date };
            let civil =
                self.zone.to_ambiguous_timestamp(date.to_datetime(time.unwrap_or_default()));
            // Of a time that daylight saving repeats or skips, the span gets the wider reading.
            let is_later = end != End::From && time.is_some();
            let instant = match (time, is_later) {
                (None, _) => civil.compatible(),
                (_, true) => civil.later(),
                (_, false) => civil.earlier(),
            };
            Some(instant.ok()?.as_microsecond())
        };
        let around = |micros| {
            let date = date_at(micros)?;
            let [a, b, c] = [-1, 0, 1].map(|days| on(date.checked_add(days.days()).ok()?));
            Some([a?, b?, c?])
        };
        let micros = match (day, end) {
            (Day::Date(date), _) => on(date)?,
            (Day::Today, _) => on(date_at(now)?)?,
            (Day::Yesterday, _) => on(date_at(now)?.yesterday().ok()?)?,
            (Day::Unsaid, End::To { after: Some(from) }) => {
                around(from)?.into_iter().find(|&each| each > from)?
            }
            (Day::Unsaid, _) => {
                let (candidates, present) = (around(now)?, now + SKEW.as_micros() as i64);
                let latest = candidates.into_iter().rfind(|&each| each <= present)?;
                // A time just after a log is not the one of the day before it.
                let is_nearer = |&next: &i64| first.saturating_sub(latest) > next - now;
                candidates
                    .into_iter()
                    .find(|&each| each > present)
                    .filter(is_nearer)
                    .unwrap_or(latest)
            }
        };
        Some(Exact::At(WallTime::from_micros(micros)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instant(text: &str) -> WallTime {
        WallTime::from_micros(text.parse::<Timestamp>().unwrap().as_microsecond())
    }

    /// The bounds in UTC, for somebody in central Europe.
    fn span(from: &str, to: &str, first: Option<&str>, now: &str) -> String {
        let zone = Zone::from(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
        let bounds = Bounds { from: from.parse().ok(), to: to.parse().ok() };
        let recorded = first.map_or(WallTime::default(), instant)..=instant(now);
        let (from, to) = bounds.exact(recorded, &zone).unwrap();
        let shown = |exact| match exact {
            Some(Exact::At(time)) => {
                Timestamp::from_microsecond(time.as_micros()).unwrap().strftime("%d %R").to_string()
            }
            _ => "-".to_owned(),
        };
        format!("{} {}", shown(from), shown(to))
    }

    #[test]
    fn a_time_of_day_is_the_latest_one_and_a_span_may_cross_midnight() {
        for (from, to, expected) in [
            ("7:30", "8:00", "10 06:30 10 07:00"),
            ("22:00", "06:00", "09 21:00 10 05:00"),
            ("00:10", "", "09 23:10 -"),
            ("", "23:00", "- 09 22:00"),
            ("10m", "8:55", "- 10 07:55"),
            ("yesterday 8:00", "9:00", "09 07:00 09 08:00"),
            ("2026-01-05", "2026-01-05", "04 23:00 05 23:00"),
            ("2026-01-05T10:00", "2026-01-05 12:00-03:00", "05 09:00 05 15:00"),
            ("Today", "", "09 23:00 -"),
        ] {
            assert_eq!(span(from, to, None, "2026-01-10T08:00Z"), expected, "{from} {to}");
        }
    }

    #[test]
    fn daylight_saving_moves_no_time_of_day_and_loses_no_hour() {
        assert_eq!(span("22:00", "6:00", None, "2026-03-29T08:00Z"), "28 21:00 29 04:00");
        assert_eq!(span("2:10", "2:20", None, "2026-10-25T08:00Z"), "25 00:10 25 01:20");
        assert_eq!(span("today", "today", None, "2026-10-25T08:00Z"), "24 22:00 25 23:00");
    }

    #[test]
    fn in_a_log_a_time_of_day_is_the_nearest_one() {
        let in_log = |from| span(from, "", Some("2026-01-09T22:30Z"), "2026-01-10T01:00Z");
        let expected = ["09 22:00 -", "10 00:00 -", "10 02:00 -"];
        assert_eq!(["23:00", "1:00", "3:00"].map(in_log), expected);
    }

    #[test]
    fn each_form_is_shown_as_it_can_be_typed_and_a_guess_is_refused() {
        for text in ["now", "-90s", "2h ago", "1767225600.000001", "cursor:7", "9:05:01.5", "today"]
        {
            let moment: Moment = text.parse().unwrap();
            assert_eq!(moment.to_string().parse(), Ok(moment), "{text}");
        }
        for text in ["", "25:00", "14:30+02:00", ":30", "-5", "nan", "2026-02-30", "cursor:", "ä"]
        {
            assert!(text.parse::<Moment>().is_err(), "{text}");
        }
        let bare = Bounds { from: "600".parse().ok(), to: None };
        let refusal = bare.exact(WallTime::default()..=WallTime::now(), &Zone::default());
        assert!(refusal.unwrap_err().likely_causes[0].contains("600s"));
    }
}
