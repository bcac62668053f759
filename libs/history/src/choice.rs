//! Which runs a question about measurements is asked of.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rigd_api::ops::RunChoice;
use rigd_base::Failure;
use rigd_base::values::Span;
use rusqlite::Connection;

use crate::clock::now;
use crate::columns::{DbResult, brief};
use crate::filter::Filter;
use crate::tables::projects;

/// A run of several suites has their names with commas between them.
pub const HAS_SUITE: &str = "instr(', ' || runs.suite_name || ',', ', ' || ? || ',')";
/// As a `phase`, it stands for every one.
const ALL_PHASES: &str = "all";
const DAY_SECONDS: f64 = 86_400.0;
/// Nobody looks back thirty years, so a larger number is a timestamp.
const EARLIEST_TIMESTAMP: f64 = 1e9;

/// The condition on the table `runs` for all of the choice but its times.
pub fn filter<'a>(db: &Connection, choice: RunChoice<'a>) -> DbResult<Filter<'a>> {
    projects::check_known(db, choice.project)?;
    let given = |text: Option<&'a str>| text.map(str::trim).filter(|text| !text.is_empty());
    let phase = given(choice.phase).filter(|phase| !phase.eq_ignore_ascii_case(ALL_PHASES));
    Ok(Filter::default()
        .and("runs.project = ?", choice.project)
        .and(HAS_SUITE, given(choice.suite_name))
        .and("runs.body ->> 'product' = ?", given(choice.product))
        .and("runs.body ->> 'rig_id' = ?", given(choice.station))
        .and("runs.body ->> 'phase' = ? COLLATE NOCASE", phase)
        .and("runs.body ->> 'serial' = ?", given(choice.serial)))
}

/// When the runs began, in seconds since the Unix epoch.
pub fn window(choice: RunChoice<'_>) -> Result<RangeInclusive<f64>, Failure> {
    let since = choice.since.map_or(Ok(f64::MIN), |text| moment("since", text, 0.0))?;
    let end_of_day = DAY_SECONDS - 1e-6;
    let until = choice.until.map_or(Ok(f64::MAX), |text| moment("until", text, end_of_day))?;
    if since > until {
        return Err(Failure::invalid_argument("`since` is later than `until`", "swap them"));
    }
    Ok(since..=until)
}

/// A bare date stands for `into_day` seconds after its start.
fn moment(argument: &str, text: &str, into_day: f64) -> Result<f64, Failure> {
    let text = text.trim();
    let seconds = |time: Timestamp| time.as_duration().as_secs_f64();
    let stamp =
        || text.parse().ok().filter(|number| (EARLIEST_TIMESTAMP..f64::MAX).contains(number));
    let civil = || {
        let time = TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok()?;
        Some(seconds(time) + if text.contains([' ', 'T', 't']) { 0.0 } else { into_day })
    };
    let ago = || text.parse::<Span>().ok().map(|span| now() - span.0.as_secs_f64());
    text.parse().ok().map(seconds).or_else(stamp).or_else(civil).or_else(ago).ok_or_else(|| {
        Failure::invalid_argument(
            format!("`{argument}` is \"{}\", which is no date and no duration", brief(text, 64)),
            "write it as 2026-03-01, 2026-03-01T08:00:00Z or 7d",
        )
    })
}
