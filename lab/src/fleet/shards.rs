//! Splitting a run's tests between benches. A test is known by its index in the plan.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rigd_api::ops::PlannedTest;

/// A test that has never run counts as this many seconds, if no other has run either.
const UNKNOWN_DURATION: f64 = 1.0;

/// For each test, the earlier ones on which it depends. A sweep's id stands for all its points.
fn prerequisites(tests: &[PlannedTest]) -> Vec<Vec<usize>> {
    let mut by_id = HashMap::<(&str, &str), Vec<usize>>::new();
    let mut all = Vec::new();
    for (index, test) in tests.iter().enumerate() {
        let named = test.depends_on.iter().filter_map(|id| by_id.get(&(&*test.suite_name, &**id)));
        all.push(named.flatten().copied().collect());
        let sweep = test.test_id.split_once('[').map(|(sweep, _)| sweep);
        for id in sweep.into_iter().chain([&*test.test_id]) {
            by_id.entry((&*test.suite_name, id)).or_default().push(index);
        }
    }
    all
}

/// Adds to `wanted` all that they depend on, directly or through others.
pub fn with_prerequisites(tests: &[PlannedTest], mut wanted: BTreeSet<usize>) -> BTreeSet<usize> {
    for (index, earlier) in prerequisites(tests).into_iter().enumerate().rev() {
        if wanted.contains(&index) {
            wanted.extend(earlier);
        }
    }
    wanted
}

/// The sets of tests that are linked by dependencies.
fn groups(tests: &[PlannedTest]) -> Vec<Vec<usize>> {
    let mut parent = Vec::from_iter(0..tests.len());
    let root = |parent: &[usize], mut index: usize| {
        while parent[index] != index {
            index = parent[index];
        }
        index
    };
    for (index, earlier) in prerequisites(tests).into_iter().enumerate() {
        for other in earlier {
            let (own, theirs) = (root(&parent, index), root(&parent, other));
            parent[own.max(theirs)] = own.min(theirs);
        }
    }
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    (0..tests.len()).for_each(|index| groups.entry(root(&parent, index)).or_default().push(index));
    groups.into_values().collect()
}

/// Makes at most `shards` parts of about the same length, by giving the longest group that is left to
/// the shortest part. `durations` has the seconds of the tests that have run, by suite and id.
pub fn split(
    tests: &[PlannedTest],
    durations: &BTreeMap<(String, String), f64>,
    shards: usize,
) -> Vec<BTreeSet<usize>> {
    let recorded =
        |test: &PlannedTest| durations.get(&(test.suite_name.clone(), test.test_id.clone()));
    let mut known = Vec::from_iter(tests.iter().filter_map(recorded).copied());
    known.sort_by(f64::total_cmp);
    let median = known.get(known.len() / 2).copied().unwrap_or(UNKNOWN_DURATION);
    let seconds = |&index: &usize| match &tests[index] {
        // No test takes no time, or all of them would go to one part.
        test if test.runs => recorded(test).unwrap_or(&median).max(1e-3) * test.times as f64,
        _ => 0.0,
    };
    let timed = groups(tests).into_iter().map(|group| (group.iter().map(seconds).sum(), group));
    let mut timed: Vec<(f64, Vec<usize>)> = timed.collect();
    timed.sort_by(|a, b| b.0.total_cmp(&a.0));
    // A bench is not flashed for tests that are only skipped.
    let with_work = timed.iter().filter(|(seconds, _)| *seconds > 0.0).count();
    let mut parts = vec![(0.0_f64, BTreeSet::new()); shards.min(with_work).max(1)];
    for (seconds, group) in timed {
        let shortest =
            parts.iter_mut().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a part");
        shortest.0 += seconds;
        shortest.1.extend(group);
    }
    parts.into_iter().map(|(_, tests)| tests).collect()
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Each test is written as its id, and then those on which it depends.
    pub fn plan(tests: &[&str]) -> Vec<PlannedTest> {
        let planned = |words: &&str| PlannedTest {
            suite_name: "s".into(),
            test_id: words.split(' ').next().unwrap().into(),
            runs: !words.starts_with("off"),
            gates: true,
            reason: None,
            depends_on: words.split(' ').skip(1).map(String::from).collect(),
            times: 1,
        };
        tests.iter().map(planned).collect()
    }

    fn parts(tests: &[&str], durations: &[(&str, f64)], shards: usize) -> Vec<Vec<usize>> {
        let durations = durations.iter().map(|&(id, time)| (("s".into(), id.into()), time));
        split(&plan(tests), &durations.collect(), shards).into_iter().map(Vec::from_iter).collect()
    }

    #[test]
    fn parts_are_balanced_by_recorded_durations() {
        let durations = [("a", 1.0), ("b", 1.0), ("c", 1.0), ("long", 4.0)];
        assert_eq!(
            parts(&["a", "b", "long", "c", "new"], &durations, 2),
            [vec![2], vec![0, 1, 3, 4]]
        );
    }

    #[test]
    fn dependent_tests_stay_together_and_the_points_of_a_lone_sweep_do_not() {
        let tests = ["a", "v[x=1]", "v[x=2]", "b a", "c v b", "w[x=1]", "w[x=2]"];
        assert_eq!(parts(&tests, &[], 9), [vec![0, 1, 2, 3, 4], vec![5], vec![6]]);
        assert_eq!(with_prerequisites(&plan(&tests), [3].into()), [0, 3].into());
        assert_eq!(with_prerequisites(&plan(&tests), [4].into()), [0, 1, 2, 3, 4].into());
    }

    #[test]
    fn no_part_has_only_skipped_tests() {
        assert_eq!(parts(&["off1", "a", "off2"], &[], 3), [vec![0, 1, 2]]);
    }
}
