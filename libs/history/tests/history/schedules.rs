use rigd_api::runs::{RunStatus, ScheduleId};
use serde_json::json;

use crate::{Store, on, parsed};

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
/// 2027-01-01, in UTC.
const MIDNIGHT: f64 = 1_798_761_600.0;
const TWO: f64 = MIDNIGHT + 2.0 * HOUR;

fn nightly() -> Store {
    let store = Store::new();
    let settings = parsed(json!({"cron": "0 2 * * *", "timezone": "utc"}));
    assert_eq!(store.create_schedule(&settings, "me", MIDNIGHT).unwrap().next_at, TWO);
    store
}

fn fires(store: &Store, now: f64) -> bool {
    !store.take_due(now).unwrap().runs.is_empty()
}

fn problem(store: &Store) -> String {
    store
        .list_schedules(&parsed(json!({})))
        .unwrap()
        .schedules
        .remove(0)
        .problem
        .unwrap_or_default()
}

#[test]
fn it_fires_once_across_restarts() {
    let store = nightly().restarted();
    assert!(!fires(&store, TWO - 0.1) && fires(&store, TWO + 0.1));
    let store = store.restarted();
    assert!(!fires(&store, TWO + 0.2));
    assert_eq!(store.take_due(TWO + 1.0).unwrap().next_at, Some(TWO + DAY));
}

#[test]
fn missed_firings_make_one_run_if_it_is_not_too_late_and_else_a_problem() {
    let store = nightly();
    assert!(fires(&store, TWO + 5.0 * DAY + 600.0) && !fires(&store, TWO + 5.0 * DAY + 601.0));
    assert!(!fires(&store, TWO + 6.0 * DAY + 8.0 * HOUR));
    assert!(problem(&store).contains("2027-01-07 02:00:00"), "{}", problem(&store));
}

#[test]
fn a_step_of_the_clock_neither_repeats_a_run_nor_stalls_the_schedule() {
    let store = nightly();
    assert!(fires(&store, TWO));
    assert!(!fires(&store, TWO - 600.0) && !fires(&store, TWO + 1.0), "set back a little");
    assert!(!fires(&store, 60.0) && !fires(&store, TWO + 600.0), "booted with no time");
    assert!(!fires(&store, MIDNIGHT + 3000.0 * DAY), "years ahead");
    assert!(!fires(&store, MIDNIGHT + DAY) && fires(&store, TWO + DAY), "put right");
}

#[test]
fn runs_do_not_pile_up() {
    let store = nightly();
    assert!(fires(&store, TWO));
    let run = store.begin(on(1), []).run_id;
    store.note_firing(ScheduleId(1), Ok(run)).unwrap();
    assert!(!fires(&store, TWO + DAY) && problem(&store).contains("not over"));
    store.finish_run(run, RunStatus::Completed, None).unwrap();
    assert!(fires(&store, TWO + 2.0 * DAY));
}

#[test]
fn what_would_never_fire_is_refused() {
    let store = Store::new();
    for (cron, zone, told) in [
        ("every day", "UTC", "cannot be read"),
        ("61 * * * *", "UTC", "cannot be read"),
        ("*/0 * * * *", "UTC", "cannot be read"),
        ("é ß 🚗 # L", "UTC", "cannot be read"),
        ("0 0 30 2 *", "UTC", "never due"),
        ("@daily", "../../etc/passwd", "no time zone"),
    ] {
        let settings = parsed(json!({"cron": cron, "timezone": zone}));
        let refusal = store.create_schedule(&settings, "me", MIDNIGHT).unwrap_err();
        assert!(refusal.summary.contains(told), "{refusal}");
    }
}
