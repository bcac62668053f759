use rigd_api::runs::Status::{Blocked, Error, Fail, Pass, Skip};
use rigd_api::runs::{Excuse, Gate, GateMode, RunOrigin, RunStatus};
use rigd_base::ErrorType;
use serde_json::json;

use crate::{Store, on, parsed, ratchet, result};

#[test]
fn only_a_run_that_judged_something_and_found_nothing_wrong_passes() {
    let store = Store::new();
    for (tests, passes, reason) in [
        (&[("a", Pass), ("b", Skip)][..], true, "1 test passed"),
        (&[], false, "no test was executed"),
        (&[("a", Skip)], false, "no test was executed: 1 skipped"),
        (&[("a", Pass), ("b", Fail)], false, "1 test failed"),
        (&[("a", Pass), ("b", Error)], false, "1 test could not be judged"),
        (&[("a", Pass), ("b", Blocked)], false, "1 test was blocked"),
    ] {
        let expected = Gate { passed: passes, reason: reason.into(), no_verdict: false };
        assert_eq!(store.verdicts(on(1), tests).gate, Some(expected));
    }
}

#[test]
fn a_run_that_was_cut_short_never_passes_and_cannot_be_changed_afterwards() {
    let store = Store::new();
    let id = store.begin(on(1), [result("a", &[Pass])]).run_id;
    let cancelled = store.finish_run(id, RunStatus::Cancelled, Some("Ctrl-C".into())).unwrap();
    let reason = "the run was cancelled: Ctrl-C".into();
    let expected = Gate { passed: false, reason, no_verdict: false };
    assert_eq!(cancelled.gate, Some(expected));
    assert!(store.add_results(id, vec![result("b", &[Pass])]).is_err());
    assert_eq!(store.finish_run(id, RunStatus::Completed, None).unwrap(), cancelled);
}

#[test]
fn quarantine_excuses_a_failure_but_neither_a_block_nor_a_run_of_nothing_else() {
    let store = Store::new();
    let passes = |tests: &[_]| store.verdicts(on(1), tests).gate.unwrap().passed;
    assert!(!passes(&[("a", Pass), ("loose", Fail)]));
    let misspelt = store.quarantine(&parsed(json!({"test_id": "lose"})), "me").unwrap_err();
    assert_eq!(misspelt.error_type, ErrorType::NotFound);
    assert!(misspelt.summary.ends_with("did you mean `loose`?"), "{misspelt}");

    store.quarantine(&parsed(json!({"test_id": "loose", "reason": "wiring"})), "me").unwrap();
    assert!(passes(&[("a", Pass), ("loose", Fail)]));
    assert!(!passes(&[("a", Fail), ("loose", Fail)]));
    assert!(!passes(&[("a", Pass), ("loose", Blocked)]));
    assert!(!passes(&[("loose", Fail)]));
    let elsewhere = RunOrigin { project: "seat".into(), ..on(1) };
    assert!(!store.verdicts(elsewhere, &[("a", Pass), ("loose", Fail)]).gate.unwrap().passed);
    let listed = store.list_quarantine(&parsed(json!({}))).unwrap().tests;
    assert_eq!((listed.len(), listed[0].reason.as_deref()), (1, Some("wiring")));

    let mut lift = json!({"test_id": "loose", "quarantined": false});
    assert!(store.quarantine(&parsed(lift.clone()), "me").unwrap_err().summary.contains("several"));
    lift["project"] = "door".into();
    store.quarantine(&parsed(lift), "me").unwrap();
    assert!(!passes(&[("a", Pass), ("loose", Fail)]));
}

#[test]
fn a_ratchet_excuses_what_its_baseline_records_until_that_has_passed() {
    let store = Store::new();
    let passes = |tests: &[_]| store.verdicts(ratchet(), tests).gate.unwrap().passed;
    let record = || store.record_baseline(&parsed(json!({"run_id": "latest"}))).unwrap().test_count;
    let excuse =
        || store.excuses("door", GateMode::Ratchet).unwrap().remove("locks")?.remove("new");
    assert!(!passes(&[("a", Pass), ("new", Fail)]));
    assert_eq!(record(), 1);
    assert_eq!(excuse(), Some(Excuse::NeverPassed));
    assert!(passes(&[("a", Pass), ("new", Fail)]));
    assert!(!passes(&[("new", Fail)]));
    assert!(!passes(&[("a", Pass), ("renamed", Fail)]));
    assert!(passes(&[("a", Pass), ("new", Pass)]));
    assert_eq!(excuse(), None);
    assert!(!passes(&[("a", Pass), ("new", Fail)]));
    assert_eq!(record(), 0, "a regression cannot be recorded away");
    assert!(!passes(&[("a", Pass), ("new", Fail)]));
}

#[test]
fn a_lost_bench_leaves_no_verdict_unless_a_test_had_failed() {
    let store = Store::new();
    for (status, ending, no_verdict) in [
        (Pass, RunStatus::Aborted, true),
        (Error, RunStatus::Interrupted, true),
        (Fail, RunStatus::Aborted, false),
        (Error, RunStatus::Completed, false),
    ] {
        let id = store.begin(on(1), [result("a", &[status])]).run_id;
        let gate = store.finish_run(id, ending, None).unwrap().gate.unwrap();
        assert_eq!((gate.passed, gate.no_verdict), (false, no_verdict), "{status} {ending:?}");
    }
}
