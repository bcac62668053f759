//! Searching and counting results.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use regex::bytes::Regex;
use rigd_api::ops::{FoundIn, GroupCount, Grouping, HistoryMatch, HistoryMatches, SearchHistory};
use rigd_api::runs::{RunId, TestResult};
use rigd_base::text::{counted, shortened};
use rigd_base::{Failure, pattern};

use crate::clock::{date_in_utc, now};
use crate::columns::{DbResult, Word, signed};
use crate::database::History;
use crate::filter::Filter;
use crate::tables::{projects, results, runs};

const DEFAULT_MATCHES: usize = 20;
/// After so long, a search returns a cursor.
const TIME_LIMIT: Duration = Duration::from_secs(5);
/// An excerpt has so many bytes on each side of a match, and of the match itself.
const CONTEXT: usize = 150;

/// How often each key was met, in bounded memory.
#[derive(Default)]
pub struct Counts(BTreeMap<String, u64>);

impl Counts {
    const KEPT: usize = 10_000;
    const SHOWN: usize = 100;

    pub fn add(&mut self, key: &str) {
        let key = shortened(key, 200);
        let has_room = self.0.len() < Self::KEPT || self.0.contains_key(&key);
        *self.0.entry(if has_room { key } else { "(others)".to_owned() }).or_default() += 1;
    }

    /// Counts what `pattern`, or its first group, matches in `text`.
    pub fn add_match(&mut self, pattern: &Regex, text: &[u8]) {
        if let Some(found) = pattern.captures(text).and_then(|all| all.get(1).or(all.get(0))) {
            self.add(&String::from_utf8_lossy(found.as_bytes()));
        }
    }

    pub fn largest(self) -> Vec<GroupCount> {
        let mut all =
            Vec::from_iter(self.0.into_iter().map(|(key, count)| GroupCount { key, count }));
        all.sort_by_key(|group| Reverse(group.count));
        all.truncate(Self::SHOWN);
        all
    }
}

/// The part of `text` around the first match, if there is one.
pub fn excerpt(pattern: &Regex, text: &[u8]) -> Option<String> {
    let found = pattern.find(text)?;
    let end = (found.start() + found.len().min(CONTEXT) + CONTEXT).min(text.len());
    let start = found.start().saturating_sub(CONTEXT);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    let shown = String::from_utf8_lossy(&text[start..end]);
    Some(format!("{}{shown}{}", mark(start > 0), mark(end < text.len())))
}

impl History {
    pub fn search(&self, request: &SearchHistory) -> Result<HistoryMatches, Failure> {
        let pattern = request.pattern.as_ref().map(|text| pattern::compile("`pattern`", text));
        let pattern = pattern.transpose()?;
        let deadline = Instant::now() + TIME_LIMIT;
        self.read(|db| {
            let filter = filter(db, request)?;
            let mut query = db.prepare(&format!(
                "SELECT results.id, number, results.body, run, runs.project,
                     coalesce(firmware, 'unknown') FROM results CROSS JOIN runs ON runs.id = run CROSS JOIN tests ON tests.id = test
                 WHERE {filter} ORDER BY results.id DESC"))?;
            let mut rows = query.query(filter.values())?;
            let (mut count, mut searched) = (0, 0);
            let mut cursor = None;
            let mut counts = Counts::default();
            let mut matches = Vec::new();
            while let Some(row) = rows.next()? {
                if searched > 0 && Instant::now() > deadline {
                    cursor = Some(row.get::<_, i64>(0)?.unsigned_abs());
                    break;
                }
                searched += 1;
                let result = results::read(db, row, pattern.is_some())?.result;
                let run_id = RunId(row.get(3)?);
                let found = pattern.as_ref().and_then(|pattern| {
                    let (place, text) =
                        texts(&result).find(|(_, text)| pattern.is_match(text.as_bytes()))?;
                    Some((pattern, place, text.as_bytes()))
                });
                if pattern.is_some() && found.is_none() {
                    continue;
                }
                count += 1;
                match (request.group_by.unwrap_or(Grouping::Test), found) {
                    (Grouping::Match, Some((pattern, _, text))) => counts.add_match(pattern, text),
                    (Grouping::Test | Grouping::Match, _) => {
                        counts.add(&format!("{}/{}", result.suite_name, result.test_id));
                    }
                    (Grouping::Suite, _) => counts.add(&result.suite_name),
                    (Grouping::Project, _) => counts.add(&row.get::<_, String>(4)?),
                    (Grouping::Status, _) => counts.add(result.status.name()),
                    (Grouping::Run, _) => counts.add(&run_id.to_string()),
                    (Grouping::Firmware, _) => counts.add(&row.get::<_, String>(5)?),
(Grouping::Day, _) => counts.add(&date_in_utc(result.completed_at).to_string()),
                }
                if matches.len() < request.limit.unwrap_or(DEFAULT_MATCHES) {
                    matches.push(shown(run_id, &result, found));
                }
            }
            let mut summary = match count {
                0 => format!("no match in {}", counted(searched, "result")),
                _ => format!("{} in {}", counted(count, "match"), counted(searched, "result")),
            };
            if count > matches.len() as u64 {
                summary += &format!("; the latest {} are listed", matches.len());
            }
            if cursor.is_some() {
                summary += "; older results were not searched: call again with `cursor`";
            }
            let (counts, truncated) = (counts.largest(), cursor.is_some());
            Ok(HistoryMatches { summary, count, searched, counts, matches, truncated, cursor })
        })
    }
}

fn filter<'a>(db: &rusqlite::Connection, request: &'a SearchHistory) -> DbResult<Filter<'a>> {
    projects::check_known(db, request.project.as_deref())?;
    let run = request.run_id.map(|run| runs::load(db, run)).transpose()?;
    Ok(Filter::default()
        .and("results.id <= ?", request.cursor.map(signed))
        .and("run = ?", run.map(|run| run.run_id.0))
        .and("runs.project = ?", request.project.as_ref())
        .and("tests.suite_name = ?", request.suite_name.as_ref())
        .and("test_id = ?", request.test_id.as_ref())
        .and("firmware = ?", request.firmware.map(Word))
        .and("results.status = ?", request.status.map(Word))
        .and("completed_at >= ?", request.since.map(|since| now() - since.0.as_secs_f64())))
}

/// All that is searched of a result, the most telling first.
fn texts(result: &TestResult) -> impl Iterator<Item = (FoundIn, &String)> {
    let of_attempts = result.attempts.iter().flat_map(|attempt| {
        (attempt.errors.iter().map(|error| (FoundIn::Error, error)))
            .chain(attempt.evidence.console.iter().map(|line| (FoundIn::Console, &line.text)))
            .chain(attempt.logs.iter().map(|line| (FoundIn::Log, line)))
            .chain(attempt.steps.iter().map(|step| (FoundIn::Step, &step.summary)))
    });
    let reason = result.reason.iter().map(|reason| (FoundIn::Error, reason));
    reason.chain(of_attempts).chain([(FoundIn::TestId, &result.test_id)])
}

fn shown(
    run_id: RunId,
    result: &TestResult,
    found: Option<(&Regex, FoundIn, &[u8])>,
) -> HistoryMatch {
    HistoryMatch {
        run_id,
        suite_name: result.suite_name.clone(),
        test_id: result.test_id.clone(),
        iteration: result.iteration,
        status: result.status,
        completed_at: result.completed_at,
        found_in: found.map(|(_, place, _)| place),
        text: match found {
            Some((pattern, _, text)) => excerpt(pattern, text),
            None => result.reason.as_ref().map(|reason| shortened(reason, 2 * CONTEXT)),
        },
    }
}
