//! Yields, the trend, retests and time lost.

use std::collections::BTreeMap;

use rigd_api::ops::{MetricRow, RunGroup, Yields};
use rigd_measure::Outcome;

use super::of_measurements::Judged;
use super::{Counted, percent, ratio};
use crate::columns::rounded;

const MILLION: f64 = 1e6;

fn grouped<'a, Key: Ord>(
    runs: impl IntoIterator<Item = &'a Counted>,
    key: impl Fn(&'a Counted) -> Key,
) -> BTreeMap<Key, Vec<&'a Counted>> {
    let mut groups = BTreeMap::<Key, Vec<_>>::new();
    runs.into_iter().for_each(|run| groups.entry(key(run)).or_default().push(run));
    groups
}

fn rows(
    runs: &[Counted],
    row: impl Fn(RunGroup, &[&Counted]) -> Option<MetricRow>,
) -> Vec<MetricRow> {
    let groups = grouped(runs, |run| &run.group).into_iter();
    groups.filter_map(|(group, runs)| row(group.clone(), &runs)).collect()
}

fn count(runs: &[&Counted], is: impl Fn(&Counted) -> bool) -> u64 {
    runs.iter().filter(|run| is(run)).count() as u64
}

const fn passed(run: &Counted) -> bool {
    matches!(run.outcome, Outcome::Passed)
}

/// How often each unit was run.
fn executions(runs: &[&Counted]) -> Vec<u64> {
    let named = runs.iter().copied().filter(|run| run.serial.is_some());
    grouped(named, |run| &run.serial).values().map(|runs| runs.len() as u64).collect()
}

fn first_pass_yield(runs: &[&Counted]) -> Option<f64> {
    ratio(count(runs, |run| run.is_first && passed(run)), count(runs, |run| run.is_first))
}

fn rolled_yield(runs: &[&Counted]) -> Option<f64> {
    let phases = grouped(runs.iter().copied(), |run| &run.group.phase);
    phases.values().filter_map(|runs| first_pass_yield(runs)).reduce(|a, b| a * b)
}

/// `runs` must not be empty.
fn yields(runs: &[&Counted], rty: Option<f64>, judged: &Judged) -> Yields {
    let mut durations = Vec::from_iter(runs.iter().map(|run| run.duration));
    durations.sort_by(f64::total_cmp);
    let rank = 0.95 * (durations.len() - 1) as f64;
    let (below, above) = (durations[rank.floor() as usize], durations[rank.ceil() as usize]);
    let of_runs = runs.iter().filter_map(|run| judged.get(&run.id));
    let (defects, chances) =
        of_runs.fold((0, 0), |sum, tally| (sum.0 + tally.failed, sum.1 + tally.total));
    let total_runs = runs.len() as u64;
    let failed = count(runs, |run| run.outcome == Outcome::Failed);
    let final_total = count(runs, |run| run.is_last);
    let final_passed = count(runs, |run| run.is_last && passed(run));
    Yields {
        total_runs,
        passed: count(runs, passed),
        failed,
        errored: count(runs, |run| run.outcome == Outcome::Errored),
        unique_serials: executions(runs).len() as u64,
        first_pass_total: count(runs, |run| run.is_first),
        first_pass_passed: count(runs, |run| run.is_first && passed(run)),
        final_total,
        final_passed,
        first_pass_yield: first_pass_yield(runs),
        final_yield: ratio(final_passed, final_total),
        rty,
        dpmo: ratio(defects, chances).map(|share| share * MILLION),
        dppm: ratio(failed, total_runs).map(|share| share * MILLION),
        avg_duration_s: durations.iter().sum::<f64>() / durations.len() as f64,
        p95_duration_s: below + (above - below) * rank.fract(),
        min_duration_s: durations[0],
        max_duration_s: durations[durations.len() - 1],
    }
}

pub fn overall(runs: &[Counted], judged: &Judged) -> Option<Yields> {
    let runs = Vec::from_iter(runs);
    (!runs.is_empty()).then(|| yields(&runs, rolled_yield(&runs), judged))
}

pub fn in_words(yields: &Yields) -> Option<String> {
    let (first, last) = (yields.first_pass_yield? * 100.0, yields.final_yield? * 100.0);
    Some(format!("first-pass yield {first:.1} %, final yield {last:.1} %"))
}

pub fn summary(runs: &[Counted], judged: &Judged) -> Vec<MetricRow> {
    let any_phase = |group: &RunGroup| RunGroup { phase: None, ..group.clone() };
    let across_phases = grouped(runs, |run| any_phase(&run.group));
    rows(runs, |group, runs| {
        let yields = yields(runs, rolled_yield(&across_phases[&any_phase(&group)]), judged);
        Some(MetricRow::Summary { group, yields })
    })
}

pub fn trend(runs: &[Counted]) -> Vec<MetricRow> {
    rows(runs, |group, runs| {
        let (total, passed) = (runs.len() as u64, count(runs, passed));
        Some(MetricRow::Trend { group, total, passed, yield_pct: percent(passed, total) })
    })
}

pub fn retest(runs: &[Counted]) -> Vec<MetricRow> {
    rows(runs, |group, runs| {
        let executions = executions(runs);
        let total_serials = executions.len() as u64;
        let retested_count = executions.iter().filter(|&&times| times > 1).count() as u64;
        let avg_retries = ratio(executions.iter().sum::<u64>() - total_serials, total_serials)?;
        let retest_rate = percent(retested_count, total_serials);
        Some(MetricRow::Retest { group, total_serials, retested_count, retest_rate, avg_retries })
    })
}

pub fn time_loss(runs: &[Counted]) -> Vec<MetricRow> {
    rows(runs, |group, runs| {
        let time = |outcome: Option<Outcome>| {
            let chosen =
                runs.iter().filter(|run| outcome.is_none_or(|outcome| outcome == run.outcome));
            rounded(chosen.fold(0.0, |sum, run| sum + run.duration))
        };
        Some(MetricRow::TimeLoss {
            group,
            total_time_s: time(None),
            pass_time_s: time(Some(Outcome::Passed)),
            fail_time_s: time(Some(Outcome::Failed)),
            error_time_s: time(Some(Outcome::Errored)),
        })
    })
}
