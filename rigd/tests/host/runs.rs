//! Runs, as the daemon's tools show them.

mod captures;
mod ending;
mod files;
mod queue;
mod reported;

use rigd_testkit::{Daemon, column, items, text, wait_for};
use serde_json::{Value, json};

use crate::support::{QUIET_RIG, events};

/// On [`QUIET_RIG`], it passes at once. A test's steps can be appended.
const PASSES: &str = "
    steps:
      - uart_write: {port: console, text: ping}
      - expect: {pattern: ping, within: 30s}";

/// On [`QUIET_RIG`]: `first` passes, `long` goes on until it is ended, and `last` would pass.
/// The setup of `long` sends the id 1, and its teardown the id 2.
fn long_suite() -> String {
    format!(
        "suite: {{name: long}}
tests:
  - id: first{PASSES}
  - id: long
    timeout: 3600
    setup:
      - can_send: {{bus: body, id: 1, timeout: 30s}}
    steps:
      - expect: {{pattern: never sent, within: 30m}}
    teardown:
      - can_send: {{bus: body, id: 2, timeout: 30s}}
  - id: last{PASSES}"
    )
}

fn short_suite() -> String {
    format!("suite: {{name: short}}\ntests:\n  - id: only{PASSES}")
}

/// The arguments that run `manifest`, on the real clock unless `more` says otherwise.
fn suite(manifest: &str, more: Value) -> Value {
    let files = json!([{"path": "suite.yaml", "text": manifest}]);
    with(json!({"suite_path": "suite.yaml", "files": files, "clock": "real"}), more)
}

fn with(mut arguments: Value, more: Value) -> Value {
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

#[track_caller]
fn start(daemon: &Daemon, arguments: Value) -> String {
    text(&daemon.ok("run_test_suite", arguments)["run_id"]).to_owned()
}

/// The run, once it is over.
#[track_caller]
fn finished(daemon: &Daemon, id: &str) -> Value {
    let run = daemon.ok("get_run_summary", json!({"run_id": id, "wait": "50s"}));
    assert!(run["gate"].is_object(), "{run}");
    run
}

#[track_caller]
fn run_through(daemon: &Daemon, arguments: Value) -> Value {
    finished(daemon, &start(daemon, arguments))
}

fn results(daemon: &Daemon, run: &Value) -> Vec<Value> {
    items(&daemon.ok("get_results", json!({"run_id": run["run_id"]}))["results"]).to_vec()
}

fn statuses(daemon: &Daemon, run: &Value) -> Value {
    column(&results(daemon, run), "status")
}

fn ids_sent(daemon: &Daemon) -> Value {
    let read = daemon.ok("can_read", json!({"bus": "body", "cursor": 0}));
    column(items(&read["frames"]), "id")
}

/// Starts [`long_suite`], and returns once the setup of `long` has been done.
fn in_the_middle(daemon: &Daemon, more: Value) -> String {
    let id = start(daemon, suite(&long_suite(), more));
    wait_for("the long test's setup", || (ids_sent(daemon) == json!([1])).then_some(id.clone()))
}

fn braking(within: &str) -> Value {
    json!([
        {"signal_set": {"signal": "BrakeDemand.Demand", "value": 80}},
        {"expect": {"signal": "BrakeStatus.State", "equals": 1, "within": within}},
    ])
}

#[test]
fn inline_steps_are_judged_on_either_clock() {
    let daemon = Daemon::demo();
    let arguments = json!({"steps": braking("20s"), "wait": "50s", "triggered_by": "nightly"});
    let run = daemon.ok("run_test_suite", arguments.clone());
    assert_eq!(
        (&run["clock"], &run["gate"]["passed"]),
        (&json!("simulated"), &json!(true)),
        "{run}"
    );
    assert!(text(&run["triggered_by"]).starts_with("nightly via uid"), "{run}");
    assert_eq!(run["dbcs"][0]["file"], "demo.dbc");
    let set = |daemon| events(daemon, "action").into_iter().find(|it| it["tool"] == "signal_set");
    assert_eq!(set(&daemon), None);

    let run = daemon.ok("run_test_suite", with(arguments, json!({"clock": "real"})));
    assert_eq!((&run["clock"], &run["passed"]), (&json!("real"), &json!(1)), "{run}");
    assert!(text(&set(&daemon).unwrap()["caller"]).starts_with("run 2 of uid"));
    let status = daemon.status();
    assert_eq!(
        [&status["lease"], &status["jobs"], &status["runs"]],
        [&json!(null), &json!([]), &json!([])]
    );

    let never =
        json!([{"expect": {"signal": "BrakeStatus.Pressure", "min": 150, "within": "50ms"}}]);
    for clock in ["real", "simulated"] {
        let run = run_through(&daemon, json!({"steps": never, "clock": clock}));
        assert_eq!((&run["failed"], &run["gate"]["passed"]), (&json!(1), &json!(false)), "{run}");
    }
}

#[test]
fn a_run_starts_from_the_safe_state_and_leaves_it_also_with_a_borrowed_lease() {
    let daemon = Daemon::demo();
    let lease = crate::support::lease(&daemon, "me", "5m");
    daemon.ok("channel_set", json!({"channel": "ecu.on", "value": false, "lease": lease}));
    let run =
        run_through(&daemon, json!({"steps": braking("20s"), "clock": "real", "lease": lease}));
    assert_eq!(run["passed"], 1, "{run}");
    let status = daemon.status();
    assert_eq!((&status["lease"]["holder"], &status["jobs"]), (&json!("me"), &json!([])));
}

#[test]
fn a_dry_run_lists_what_would_run_and_does_nothing() {
    let daemon = Daemon::start(QUIET_RIG);
    let dry = daemon
        .ok("run_test_suite", suite(&long_suite(), json!({"dry_run": true, "tests": ["last"]})));
    assert_eq!(column(items(&dry["tests"]), "test_id"), json!(["first", "long", "last"]));
    assert_eq!(column(items(&dry["tests"]), "runs"), json!([false, false, true]));
    assert_eq!(column(items(&dry["tests"]), "gates"), json!([false, false, true]));
    daemon.client().fails("get_run_summary", json!({"run_id": "latest"}), "not_found");
    assert_eq!(events(&daemon, "action"), Vec::<Value>::new());
}

#[test]
fn what_cannot_work_is_refused_before_it_is_queued() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    let python = "suite: {name: s}\ntests: [{id: a, module: m, function: f}]";
    let held = crate::support::lease(&daemon, "me", "5m");
    for (manifest, more, error_type, words) in [
        (&*long_suite(), json!({"tests": ["first", "lsat"]}), "invalid_argument", "`last`"),
        (&long_suite(), json!({"rig_name": "other"}), "unknown_resource", "other"),
        (&long_suite(), json!({"target": "mcu"}), "invalid_argument", "firmware"),
        (&long_suite(), json!({"firmware": "00".repeat(32)}), "unknown_resource", "target"),
        (&long_suite(), json!({"lease": "stale"}), "rig_leased", "leased to me"),
        (&long_suite(), json!({"queue": 0}), "rig_leased", "leased to me"),
        (python, json!({"python": true}), "invalid_argument", "lease"),
        (
            python,
            json!({"python": true, "lease": held, "clock": "simulated"}),
            "not_supported",
            "Python",
        ),
        ("suite: {name: s}\ntests: [{id: a, stepz: []}]", json!({}), "suite_invalid", "stepz"),
    ] {
        let refusal = client.fails("run_test_suite", suite(manifest, more), error_type);
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
    client.fails("get_run_summary", json!({"run_id": "latest"}), "not_found");
}

#[test]
fn a_run_in_which_nothing_is_executed_does_not_pass() {
    let daemon = Daemon::start(QUIET_RIG);
    let unmatched = suite(&short_suite(), json!({"tags": ["none"]}));
    daemon.client().fails("run_test_suite", unmatched, "invalid_argument");
    let elsewhere = short_suite().replace("tests:", "defaults: {hw_variants: [another]}\ntests:");
    let run = run_through(&daemon, suite(&elsewhere, json!({})));
    assert_eq!((&run["status"], &run["gate"]["passed"]), (&json!("completed"), &json!(false)));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn firmware_is_flashed_first_and_one_that_fails_ends_the_run() {
    let rigs = rigd_testkit::workspace().join("rigs");
    let rig = std::fs::read_to_string(rigs.join("virtual-mcu.toml")).unwrap();
    let daemon = Daemon::start(&rig.replace("[permissions]", "[permissions]\ntriage = true"));
    let app = files::upload(
        &daemon,
        "app.elf",
        &std::fs::read(rigs.join("virtual-mcu/app.elf")).unwrap(),
    );
    let steps = json!([{"reset_target": {"until": "ready", "wait": "25s"}}]);
    let run = run_through(&daemon, json!({"steps": steps, "firmware": app}));
    assert_eq!((&run["firmware"], &run["gate"]["passed"]), (&app, &json!(true)), "{run}");
    assert_eq!(run_through(&daemon, json!({"steps": steps}))["firmware"], app);

    let raw = files::upload(&daemon, "raw.bin", b"abcd");
    let run =
        run_through(&daemon, json!({"steps": steps, "firmware": raw, "address": "0x70000000"}));
    assert_eq!((&run["status"], &run["total"]), (&json!("aborted"), &json!(0)), "{run}");
    assert!(text(&run["problem"]).contains("not flashed"), "{run}");

    let suite = json!({"suite": {"name": "boots"}, "tests": [{"id": "it", "steps": steps}]});
    daemon.ok("create_suite", json!({"suite_path": "a.yaml", "text": suite.to_string()}));
    let mut changed = std::fs::read(rigs.join("virtual-mcu/app.elf")).unwrap();
    changed.push(0);
    let other = files::upload(&daemon, "other.elf", &changed);
    daemon.ok("create_schedule", json!({"cron": "* * * * * *", "firmware": other}));
    let run = rigd_testkit::wait_for("a scheduled run", || {
        let newest = daemon.ok("list_runs", json!({"status": "completed"}))["runs"][0].take();
        (newest["triggered_by"] == "schedule 1").then_some(newest)
    });
    assert_eq!((&run["firmware"], &run["passed"]), (&other, &json!(1)), "{run}");
}
