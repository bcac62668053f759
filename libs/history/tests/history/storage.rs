use std::fs;

use rigd_api::runs::Status::{Fail, Pass};
use rigd_api::runs::{RunId, RunRef, RunStatus};
use rigd_base::ErrorType;
use rigd_history::{Sources, SuiteEntry, sha256};
use rusqlite::Connection;
use serde_json::json;

use crate::{Store, on, parsed, ratchet, result};

#[test]
fn an_unfinished_run_keeps_its_results_and_is_marked_at_the_next_start() {
    let store = Store::new();
    assert!(!store.exists());
    let flaky = result("a", &[Fail, Pass]);
    store.begin(on(1), [flaky.clone()]);
    let store = store.restarted();
    let run = store.run(RunRef::Latest).unwrap();
    assert_eq!((run.status, run.totals.passed, run.totals.flaky), (RunStatus::Interrupted, 1, 1));
    assert!(!run.gate.unwrap().passed);
    let rows = store.list_results(&parsed(json!({"run_id": 1, "details": true}))).unwrap().results;
    let outcome = Some(rigd_measure::Outcome::Passed);
    assert_eq!(rows[0].details.as_deref(), Some(&rigd_api::runs::TestResult { outcome, ..flaky }));
}

#[test]
fn a_database_of_version_1_is_still_read() {
    let store = Store::new();
    Connection::open(store.path()).unwrap().execute_batch(include_str!("version1.sql")).unwrap();
    let run = store.run(RunId(1).into()).unwrap();
    assert_eq!((&*run.origin.project, run.totals.passed, run.totals.failed), ("door", 1, 1));
    let failure = store.describe_failure(&parsed(json!({"run_id": 1}))).unwrap();
    assert_eq!(failure.failed_step.unwrap().tool, "expect");
    assert!(failure.signal_traces.contains_key("BrakeStatus.Pressure"));
    assert_eq!(store.list_quarantine(&parsed(json!({}))).unwrap().tests.len(), 1);
    assert_eq!(store.list_schedules(&parsed(json!({}))).unwrap().schedules.len(), 1);
    assert_eq!(store.poll_events(&parsed(json!({}))).unwrap().events.len(), 2);
    assert_eq!(store.verdicts(on(1), &[("a", Pass)]).run_id, RunId(2));

    let record = |run: u32| store.record_baseline(&parsed(json!({"run_id": run}))).unwrap().tests;
    assert!(record(2).is_empty(), "the migration itself excuses nothing");
    assert_eq!(Vec::from_iter(record(1).into_iter().map(|test| test.test_id)), ["peaks"]);
}

#[test]
fn metrics_still_leave_out_the_virtual_runs_of_version_1() {
    for was_virtual in [true, false] {
        let store = Store::new();
        let old = Connection::open(store.path()).unwrap();
        old.execute_batch(include_str!("version1.sql")).unwrap();
        let mark = "UPDATE runs SET body = json_set(body, '$.virtual', json(?))";
        old.execute(mark, [was_virtual.to_string()]).unwrap();
        drop(old);
        let run = store.run(RunId(1).into()).unwrap();
        assert_eq!([run.is_virtual, run.origin.measures_virtually], [was_virtual; 2]);
    }
}

#[test]
fn a_later_or_damaged_database_is_refused_and_left_alone() {
    let store = Store::new();
    Connection::open(store.path()).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let later = fs::read(store.path()).unwrap();
    Connection::open(store.path()).unwrap().pragma_update(None, "user_version", 0).unwrap();
    for (content, told) in [
        (fs::read(store.path()).unwrap(), "emptied"),
        (later, "version 99"),
        (vec![7; 9000], "not a database"),
        (Vec::new(), "emptied"),
    ] {
        fs::write(store.path(), &content).unwrap();
        let failure = store.create_run(on(1), &Sources::default()).unwrap_err();
        assert_eq!(failure.error_type, ErrorType::HistoryFailed);
        assert!(failure.summary.contains(told), "{failure}");
        assert_eq!(fs::read(store.path()).unwrap(), content);
    }
}

#[test]
fn a_database_that_is_emptied_or_deleted_while_in_use_is_not_begun_anew() {
    let store = Store::new();
    store.verdicts(on(1), &[("a", Pass)]);
    let assert_refused = |store: &rigd_history::History, told| {
        let written = store.create_run(on(1), &Sources::default());
        for failure in [written.unwrap_err(), store.run(RunRef::Latest).unwrap_err()] {
            assert!(failure.summary.contains(told), "{failure}");
        }
    };
    fs::write(store.path(), "").unwrap();
    assert_refused(&store, "emptied");
    fs::remove_file(store.path()).unwrap();
    assert_refused(&store, "deleted");
    // After a crash, the log that is left tells that there was a history.
    assert_refused(&rigd_history::History::at(store.path(), |_| {}), "deleted");
}

#[test]
fn events_never_crowd_out_the_runs() {
    let store = Store::new();
    store.set_max_bytes(256 << 10);
    (0..400).for_each(|_| drop(store.verdicts(on(1), &[("a", Fail)])));
    assert!(store.run(RunId(380).into()).is_ok());
    assert!(!store.poll_events(&parsed(json!({}))).unwrap().events.is_empty());
}

#[test]
fn growth_is_bounded_and_costs_the_details_of_passes_first() {
    let store = Store::new();
    store.set_max_bytes(1 << 20);
    let wordy = |id: &str, status| {
        let mut result = result(id, &[status]);
        result.attempts[0].logs = vec!["x".repeat(20_000)];
        result
    };
    store.complete(on(1), [wordy("broken", Fail), wordy("once", Pass)]);
    store.complete(on(1), (0..200).map(|_| wordy("soak", Pass)));
    let logs =
        |test| store.describe_failure(&parsed(json!({"run_id": 1, "test_id": test}))).unwrap().logs;
    assert!(logs("broken")[0].starts_with("xxx"));
    assert!(logs("once")[0].contains("deleted"));

    (0..150).for_each(|_| drop(store.complete(on(1), [wordy("soak", Pass)])));
    assert_eq!(store.run(RunId(1).into()).unwrap_err().error_type, ErrorType::NotFound);
    assert!(fs::metadata(store.path()).unwrap().len() < 1200 << 10);
    let run = store.verdicts(ratchet(), &[("soak", Pass), ("once", Fail)]);
    assert!(!run.gate.unwrap().passed, "the ratchet outlasts the results");
}

#[test]
fn a_run_replaces_a_projects_suite_unless_that_was_stored() {
    let store = Store::new();
    let version = |text: &str| Sources {
        suites: vec![SuiteEntry {
            name: "locks".into(),
            path: "a.yaml".into(),
            tests: vec![text.into()],
        }],
        files: [("a.yaml".into(), text.into())].into(),
        ..Sources::default()
    };
    let after_run_of = |text| {
        store.create_run(on(1), &version(text)).unwrap();
        let suite =
            store.list_suites(&parsed(json!({"project": "door"}))).unwrap().suites.remove(0);
        assert_eq!(suite.sha256, Some(sha256(suite.tests[0].as_bytes())));
        suite.tests.concat()
    };
    assert_eq!([after_run_of("one"), after_run_of("two")], ["one", "two"]);
    store.pin("door", &version("stored")).unwrap();
    assert_eq!(after_run_of("branch"), "stored");
    assert_eq!(store.file(sha256(b"branch")).unwrap().unwrap(), b"branch");
}

#[test]
fn pages_follow_each_other() {
    let store = Store::new();
    (0..3).for_each(|_| drop(store.verdicts(on(1), &[("a", Fail), ("b", Pass), ("c", Fail)])));
    let first = store.list_runs(&parsed(json!({"limit": 2, "suite_name": "locks"}))).unwrap();
    let rest = store.list_runs(&parsed(json!({"cursor": first.cursor}))).unwrap();
    let ids = Vec::from_iter(first.runs.iter().chain(&rest.runs).map(|run| run.run_id.0));
    assert_eq!((ids, rest.cursor), (vec![3, 2, 1], None));
    assert!(store.list_runs(&parsed(json!({"suite_name": "lock"}))).unwrap().runs.is_empty());
    assert!(
        store.list_runs(&parsed(json!({"project": "dor"}))).unwrap_err().summary.contains("`door`")
    );

    let page = |cursor| json!({"run_id": 2, "status": "fail", "limit": 1, "cursor": cursor});
    let first = store.list_results(&parsed(page(0))).unwrap();
    let rest = store.list_results(&parsed(page(first.cursor))).unwrap();
    assert_eq!((&*first.results[0].test_id, first.truncated), ("a", true));
    assert_eq!((&*rest.results[0].test_id, rest.truncated), ("c", false));
}
