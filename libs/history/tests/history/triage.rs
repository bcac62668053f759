use rigd_api::ops::{Change, EventKind, FoundIn};
use rigd_api::runs::Status::{Fail, Pass, Skip};
use rigd_base::ErrorType;
use rigd_frames::Seq;
use serde_json::json;

use crate::{Store, on, parsed, result};

#[test]
fn only_flips_on_one_firmware_are_flakes_and_a_spike_is_told_once() {
    let store = Store::new();
    let rounds = [
        (1, Pass, Pass),
        (2, Fail, Pass),
        (1, Pass, Fail),
        (2, Fail, Fail),
        (1, Pass, Pass),
        (2, Fail, Pass),
    ];
    for (firmware, regressed, loose) in rounds {
        store.verdicts(on(firmware), &[("regressed", regressed), ("loose", loose)]);
    }
    store.complete(on(1), [result("retried", &[Fail, Fail, Pass])]);
    let stats = store.flake_stats(&parsed(json!({}))).unwrap();
    let scores =
        Vec::from_iter(stats.tests.iter().map(|flake| (&*flake.test_id, flake.flips, flake.score)));
    assert_eq!((scores, stats.scored), (vec![("loose", 4, 1.0), ("retried", 1, 0.5)], 3));
    let spikes = store.poll_events(&parsed(json!({"kinds": ["flake_spike"]}))).unwrap().events;
    assert_eq!(
        Vec::from_iter(spikes.iter().map(|spike| spike.test_id.as_deref())),
        [Some("loose")]
    );
}

#[test]
fn a_comparison_leads_with_regressions() {
    let store = Store::new();
    store.verdicts(on(1), &[("a", Pass), ("b", Fail), ("c", Pass), ("d", Pass), ("e", Fail)]);
    store.verdicts(on(2), &[("a", Pass), ("b", Pass), ("c", Skip), ("d", Fail), ("e", Fail)]);
    store.verdicts(on(2), &[("d", Pass), ("f", Pass)]);
    let compare = |base, head| store.compare(&parsed(json!({"base": base, "head": head})));
    let compared = compare("01".repeat(32), "02".repeat(6)).unwrap();
    let changes = Vec::from_iter(compared.tests.iter().map(|test| (&*test.test_id, test.change)));
    use Change::*;
    assert_eq!(
        changes,
        [
            ("d", Regressed),
            ("c", Skipped),
            ("b", Fixed),
            ("e", StillFailing),
            ("f", Added),
            ("a", Same)
        ]
    );
    let fewer = compare("1".into(), "3".into()).unwrap();
    assert_eq!((fewer.regressed, fewer.tests[0].change), (0, Removed));
    assert_eq!(compare("1".into(), "03".repeat(6)).unwrap_err().error_type, ErrorType::NotFound);
}

#[test]
fn a_search_counts_more_than_it_lists() {
    let store = Store::new();
    for code in [7, 9, 7] {
        let mut noisy = result("boots", &[Pass]);
        noisy.attempts[0].logs = vec![format!("{} error {code}", "-".repeat(5000))];
        store.complete(on(code), [noisy, result("quiet", &[Fail])]);
    }
    let search = |arguments| store.search(&parsed(arguments));
    let found = search(json!({"pattern": r"error (\d)", "group_by": "match", "limit": 1})).unwrap();
    assert_eq!((found.count, found.searched, found.matches.len()), (3, 6, 1));
    assert_eq!(json!(found.counts), json!([{"key": "7", "count": 2}, {"key": "9", "count": 1}]));
    let (latest, text) = (&found.matches[0], found.matches[0].text.as_ref().unwrap());
    assert_eq!((latest.run_id.0, latest.found_in), (3, Some(FoundIn::Log)));
    assert!(text.ends_with("error 7") && text.len() < 200);
    let failures = search(json!({"status": "fail", "since": "1h"})).unwrap();
    assert_eq!(json!(failures.counts), json!([{"key": "locks/quiet", "count": 3}]));
    assert_eq!(search(json!({"pattern": "("})).unwrap_err().error_type, ErrorType::InvalidArgument);
}

#[test]
fn a_bus_has_one_open_event() {
    let store = Store::new();
    let bus_off = |at| store.note_bus_off(None, &"can0".parse().unwrap(), Seq(at)).unwrap();
    let open = || {
        let events = store.poll_events(&parsed(json!({}))).unwrap().events;
        Vec::from_iter(events.iter().map(|event| (event.kind, event.cursor, event.count)))
    };
    [5, 6].into_iter().for_each(bus_off);
    assert_eq!(open(), [(EventKind::BusOff, Some(Seq(5)), 2)]);
    store.claim_event(&parsed(json!({"event_id": 1}))).unwrap();
    bus_off(7);
    assert_eq!(open(), [(EventKind::BusOff, Some(Seq(7)), 1)]);
}

#[test]
fn flakes_tell_a_bad_bench_from_a_flaky_test() {
    let store = Store::new();
    for round in 0..9 {
        let bench = ["b1", "b2", "b3"][round % 3];
        let verdicts = [("wired", bench != "b2"), ("loose", round % 2 == 0), ("once", round != 4)];
        let results = verdicts.map(|(id, passed)| rigd_api::runs::TestResult {
            bench: bench.parse().ok(),
            ..result(id, &[if passed { Pass } else { Fail }])
        });
        store.complete(on(1), results);
    }
    let flakes = store.flake_stats(&parsed(json!({}))).unwrap().tests;
    let blamed = flakes.iter().map(|flake| (&*flake.test_id, flake.bad_benches.join(",")));
    let expected = [("loose", ""), ("wired", "b2"), ("once", "")].map(|(id, on)| (id, on.into()));
    assert_eq!(Vec::from_iter(blamed), expected);
}

#[test]
fn an_assignment_gets_one_run_also_after_a_restart() {
    let origin = || rigd_api::runs::RunOrigin { assignment: Some("f3-1-1".into()), ..on(1) };
    let store = Store::new();
    let first = store.begin(origin(), []).run_id;
    let store = store.restarted();
    assert!(store.create_run(origin(), &rigd_history::Sources::default()).is_err());
    assert_eq!(store.run_of_assignment("f3-1-1").unwrap(), Some(first));
    assert_eq!(store.run_of_assignment("f3-1").unwrap(), None);
}

#[test]
fn each_bench_of_a_lab_has_its_own_event_for_a_bus() {
    let (store, bus) = (Store::new(), "can0".parse().unwrap());
    for bench in ["b1", "b2", "b1"] {
        store.note_bus_off(bench.parse().ok().as_ref(), &bus, Seq(1)).unwrap();
    }
    let events = store.poll_events(&parsed(json!({}))).unwrap().events;
    let told = Vec::from_iter(events.iter().map(|event| (&*event.message, event.count)));
    assert_eq!(told, [("can0 went bus-off on b1", 2), ("can0 went bus-off on b2", 1)]);
}
