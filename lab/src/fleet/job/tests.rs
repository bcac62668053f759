use proptest::prelude::*;
use rigd_api::runs::{About, Excuse, Status};

use super::*;
use crate::fleet::shards::tests::plan;

pub fn order() -> Order {
    Order {
        user: "ann".parse().unwrap(),
        key: "k".into(),
        request: RunTestSuite::default(),
        suite_name: "s".into(),
        selector: Selector::default(),
        borrowed: None,
    }
}

fn job_of(tests: &[&str], shards: usize) -> Job {
    let (mut job, tests) = (Job::new(order(), 0.0), plan(tests));
    let parts = shards::split(&tests, &BTreeMap::new(), shards);
    job.plan(Plan { clock: Clock::Real, tests, parts });
    job
}

fn result(id: &str, status: Status) -> TestResult {
    TestResult {
        test_id: id.into(),
        suite_name: "s".into(),
        iteration: 1,
        about: About::default(),
        bench: None,
        status,
        reason: None,
        excuse: None,
        outcome: None,
        started_at: 0.0,
        completed_at: 0.0,
        duration: 0.0,
        attempts: Vec::new(),
    }
}

fn place(job: &mut Job, part: usize) -> RunPart {
    job.place(part, "b1".parse().unwrap(), Excuses::new());
    job.parts[part].assignment.clone().unwrap().asked
}

#[test]
fn a_prerequisite_that_fails_when_it_is_run_again_keeps_the_run_from_passing() {
    let mut job = job_of(&["a", "other", "b a"], 1);
    place(&mut job, 0);
    job.record(0, 2, vec![result("a", Status::Pass), result("other", Status::Pass)]);
    let note = job.end_assignment(0, Outcome::Lost("off".into())).unwrap();
    assert_eq!(note, "b1 was lost (off), so 1 test went back into the queue");
    assert_eq!(place(&mut job, 0).tests.unwrap()["s"], ["a", "b"].map(String::from).into());
    let verdicts = job.record(0, 2, vec![result("a", Status::Fail), result("b", Status::Skip)]);
    assert_eq!(verdicts, [result("b", Status::Skip)]);
    job.end_assignment(0, Outcome::Completed);
    assert_eq!(job.ending().unwrap().status, RunStatus::Aborted);
}

#[test]
fn the_rest_of_a_health_suite_goes_to_no_other_bench() {
    let mut job = job_of(&["a", "b"], 1);
    job.order.request.project = Some(HEALTH_PROJECT.into());
    place(&mut job, 0);
    job.record(0, 1, vec![result("a", Status::Pass)]);
    assert_eq!(job.end_assignment(0, Outcome::Failed("no probe".into())), None);
    assert_eq!(job.ending(), Some(Ending::aborted("b1 could not go on (no probe)".into())));
}

#[test]
fn a_bench_that_completes_without_a_result_does_not_complete_the_run() {
    let mut job = job_of(&["a", "b"], 1);
    place(&mut job, 0);
    job.record(0, 1, vec![result("a", Status::Pass)]);
    job.end_assignment(0, Outcome::Completed);
    assert_eq!(job.ending(), Some(Ending::aborted("s/b has no result".into())));
}

#[test]
fn the_cases_of_a_test_stand_for_it_and_share_its_quarantine() {
    let mut job = job_of(&["a"], 1);
    let excused = [("a".to_owned(), Excuse::Quarantined)];
    job.place(0, "b1".parse().unwrap(), [("s".to_owned(), excused.into())].into());
    let about = About { part_of: Some("a".into()), ..About::default() };
    let verdicts = job.record(0, 1, vec![TestResult { about, ..result("a::one", Status::Fail) }]);
    assert_eq!(verdicts[0].excuse, Some(Excuse::Quarantined));
    job.end_assignment(0, Outcome::Completed);
    assert_eq!(job.ending(), Some(Ending::COMPLETED));
}

#[test]
fn a_bench_gives_no_verdict_on_the_tests_of_another() {
    let mut job = job_of(&["a", "b"], 2);
    place(&mut job, 0);
    let results = vec![result("b", Status::Pass), result("a", Status::Pass)];
    assert_eq!(job.record(0, 2, results), [result("a", Status::Pass)]);
}

#[test]
fn only_the_labs_excuses_count() {
    let mut job = job_of(&["a", "b", "c"], 1);
    let excused = ["a", "c"].map(|id| (id.to_owned(), Excuse::Quarantined));
    job.place(0, "b1".parse().unwrap(), [("s".to_owned(), excused.into())].into());
    let by_bench = TestResult { excuse: Some(Excuse::Quarantined), ..result("b", Status::Fail) };
    let results = vec![result("a", Status::Fail), by_bench, result("c", Status::Blocked)];
    let excuses = Vec::from_iter(job.record(0, 3, results).into_iter().map(|result| result.excuse));
    assert_eq!(excuses, [Some(Excuse::Quarantined), None, None]);
}

#[test]
fn a_test_whose_cases_were_cut_off_is_run_again_for_the_rest() {
    let case = |whole: &str, name: &str| TestResult {
        about: About { part_of: Some(whole.into()), ..About::default() },
        ..result(&format!("{whole}::{name}"), Status::Pass)
    };
    let mut job = job_of(&["a", "b"], 1);
    place(&mut job, 0);
    job.record(0, 3, vec![case("a", "x"), case("a", "y"), case("b", "x")]);
    job.end_assignment(0, Outcome::Lost("off".into()));
    assert_eq!(place(&mut job, 0).tests.unwrap()["s"], ["b".to_owned()].into());
    assert_eq!(job.record(0, 2, vec![case("b", "x"), case("b", "y")]), [case("b", "y")]);
    job.end_assignment(0, Outcome::Completed);
    assert_eq!(job.ending(), Some(Ending::COMPLETED));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each assignment is lost after so many tests, or completes if it has no more.
    #[test]
    fn no_test_has_two_verdicts_and_none_lacks_one_in_a_completed_run(
        shards in 1..4_usize,
        lost_after in proptest::collection::vec(0..8_usize, 12),
    ) {
        let mut job = job_of(&["a", "b a", "c", "d b", "e", "f e", "g", "off"], shards);
        let (mut verdicts, mut ids) = (Vec::new(), BTreeSet::new());
        for done in lost_after {
            let waiting = job.parts.iter().position(|part| !part.tests.is_empty());
            let Some(part) = waiting.filter(|_| job.ending().is_none()) else { break };
            let asked = place(&mut job, part);
            prop_assert!(ids.insert(asked.id.clone()));
            let tests = Vec::from_iter(job.tests.iter().filter(|test| asked.has("s", &test.test_id)));
            let mut needed = tests.iter().flat_map(|test| &test.depends_on);
            prop_assert!(needed.all(|id| asked.has("s", id)));
            let outcome = if done > tests.len() { Outcome::Completed } else { Outcome::Lost("".into()) };
            let results = tests.iter().take(done).map(|test| result(&test.test_id, Status::Pass)).collect();
            verdicts.extend(job.record(part, 0, results).into_iter().map(|result| result.test_id));
            job.end_assignment(part, outcome);
        }
        prop_assert_eq!(BTreeSet::from_iter(&verdicts).len(), verdicts.len());
        prop_assert_eq!(job.ending().unwrap() == Ending::COMPLETED, verdicts.len() == 8);
    }
}
