//! The history and the toolset `triage`, over real runs on the demo rig.

use std::fs;
use std::sync::Barrier;

use rigd_testkit::{Bench, Daemon, column, count, float, items, text, wait_for};
use serde_json::{Value, json};

use crate::support::QUIET_RIG;

const BLOCKS: &str = "
blocks:
  brake:
    params: {demand: 80}
    steps: [{signal_set: {signal: BrakeDemand.Demand, value: $demand}}]
";

/// `rises` passes, and `peaks` does if `demand` is 90 or more.
fn suite(demand: u32) -> String {
    format!(
        "suite: {{name: brake}}
include: [blocks.yaml]
tests:
  - id: rises
    steps: [{{use: brake}}, {{expect: {{signal: BrakeStatus.Pressure, min: 75, within: 1s}}}}]
  - id: peaks
    steps:
      - use: {{block: brake, with: {{demand: {demand}}}}}
      - sleep: 200ms
      - expect: {{signal: BrakeStatus.Pressure, min: 90, within: 300ms}}
"
    )
}

pub fn run_suite(daemon: &Daemon, demand: u32) -> Value {
    let files = json!([{"path": "brake.yaml", "text": suite(demand)}, {"path": "blocks.yaml", "text": BLOCKS}]);
    let run = json!({"project": "door", "suite_path": "brake.yaml", "files": files, "wait": "60s"});
    daemon.client().call("run_test_suite", run)
}

#[test]
fn one_call_shows_why_a_test_failed() {
    let daemon = Daemon::demo();
    let run = run_suite(&daemon, 50)["run_id"].clone();
    let told = daemon.ok("describe_failure", json!({"run_id": run, "test_id": "peaks"}));
    assert_eq!(told["failed_step"]["place"], "brake.yaml:10", "{told}");
    assert!(text(&told["failed_step"]["seen"]).contains("50"), "{told}");
    assert_eq!(
        items(&told["signal_traces"]["BrakeStatus.Pressure"]).last().unwrap()["value"],
        50.0
    );
    let passed = daemon.ok("describe_failure", json!({"run_id": run, "test_id": "rises"}));
    assert!(passed["console"].to_string().contains("following the demand"), "{passed}");
    daemon.ok("capture_export", json!({"capture": told["capture"]["id"]}));
    let failed = daemon.ok("get_results", json!({"run_id": run, "status": "fail"}));
    assert_eq!(column(items(&failed["results"]), "test_id"), json!(["peaks"]));
}

#[test]
fn a_signal_that_no_test_named_is_decoded_with_the_runs_own_dbcs() {
    let rigs = rigd_testkit::workspace().join("rigs");
    let demo = fs::read_to_string(rigs.join("demo.toml")).unwrap();
    let mut daemon =
        Daemon::start(&demo.replace("\"demo.dbc\"", &format!("{:?}", rigs.join("demo.dbc"))));
    run_suite(&daemon, 95);
    let trace = |daemon: &Daemon, signal| {
        daemon.ok(
            "get_signal_trace",
            json!({"run_id": "1", "signal_name": signal, "test_id": "peaks"}),
        )
    };
    let (kept, decoded) =
        (trace(&daemon, "BrakeStatus.Pressure"), trace(&daemon, "brakestatus.state"));
    let times = |trace: &Value| column(items(&trace["tests"][0]["samples"]), "t");
    assert_eq!(times(&kept), times(&decoded));
    assert_eq!(items(&decoded["tests"][0]["samples"]).last().unwrap()["value"], 1.0);
    let misspelt = trace(&daemon, "BrakeStatus.Presure");
    assert_eq!(misspelt["found"], false);
    assert!(text(&misspelt["summary"]).contains("did you mean `BrakeStatus.Pressure`"));

    fs::write(daemon.bench.path("rig.toml"), QUIET_RIG).unwrap();
    daemon.restart();
    assert_eq!(trace(&daemon, "BrakeStatus.State"), decoded);
}

#[test]
fn quarantine_and_comparison_work_on_real_runs() {
    let daemon = Daemon::demo();
    assert_eq!(run_suite(&daemon, 95)["gate"]["passed"], true);
    assert_eq!(run_suite(&daemon, 50)["gate"]["passed"], false);
    let compared = daemon.ok("compare_runs", json!({"base": 1, "head": 2}));
    assert_eq!(column(items(&compared["tests"]), "change"), json!(["regressed", "same"]));
    assert!(float(&compared["tests"][1]["timings"][0]["base"]) > 0.0, "{compared}");
    assert_eq!(daemon.ok("search_history", json!({"pattern": "following the"}))["count"], 2);

    daemon.ok("quarantine_case", json!({"test_id": "peaks"}));
    let dry = daemon.ok("trigger_run", json!({"project": "door", "dry_run": true}));
    assert_eq!(column(items(&dry["tests"]), "gates"), json!([true, false]));
    let run = daemon.ok("trigger_run", json!({"project": "door", "wait": "60s"}));
    assert_eq!(json!([run["failed"], run["excused"], run["gate"]["passed"]]), json!([1, 1, true]));
    let audit = crate::support::events(&daemon, "action");
    assert!(audit.iter().any(|entry| entry["tool"] == "quarantine_case"));
}

#[test]
fn twenty_clients_claiming_one_event_give_one_winner() {
    let daemon = Daemon::demo();
    let mut waiting = daemon.client();
    let poll = waiting.begin_call("poll_events", json!({"kinds": ["gate_failed"], "wait": "60s"}));
    run_suite(&daemon, 50);
    let event = waiting.finish_call(poll)["events"][0].clone();
    assert_eq!(event["test_id"], "peaks");
    let (id, start) = (&event["event_id"], &Barrier::new(20));
    let replies: Vec<Value> = std::thread::scope(|scope| {
        let claim = |mut client: rigd_testkit::Client| {
            scope.spawn(move || {
                start.wait();
                client.call("claim_event", json!({"event_id": id}))
            })
        };
        let threads = Vec::from_iter((0..20).map(|_| claim(daemon.client())));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let (won, lost): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply["ok"] == true);
    assert_eq!(won.len(), 1);
    assert!(lost.iter().all(|reply| reply["error_type"] == "event_taken"));
    waiting.fails("resolve_event", json!({"event_id": id}), "event_taken");

    let first = &won[0]["claim"];
    waiting.ok("claim_event", json!({"event_id": id, "claim": first, "ttl": "10ms"}));
    let again = waiting.ok("poll_tenant_events", json!({"kinds": ["gate_failed"], "wait": "60s"}));
    assert_eq!(&again["events"][0]["event_id"], id, "the claim has run out");
    let second = waiting.ok("claim_event", json!({"event_id": id}))["claim"].clone();
    waiting.fails("resolve_event", json!({"event_id": id, "claim": first}), "event_taken");
    waiting.ok("resolve_event", json!({"event_id": id, "claim": second, "notes": "too weak"}));
    waiting.fails("claim_event", json!({"event_id": id}), "event_taken");
    assert_eq!(
        waiting.ok("poll_events", json!({"state": "resolved"}))["events"][0]["notes"],
        "too weak"
    );
}

#[test]
fn a_stored_suite_runs_by_its_schedule_after_a_crash() {
    let mut daemon = Daemon::demo();
    let every_second = json!({"cron": "* * * * * *"});
    daemon.client().fails("create_schedule", every_second.clone(), "not_found");
    let steps = json!([{"signal_set": {"signal": "BrakeDemand.Demand", "value": "$demand"}}]);
    daemon.ok("create_block", json!({"name": "brake", "params": {"demand": 80}, "steps": steps}));
    assert_eq!(daemon.ok("get_block", json!({"name": "brake"}))["steps"], steps);
    let stored = |text: String| json!({"suite_path": "brake.yaml", "text": text});
    daemon.client().fails("create_suite", stored(suite(95)), "suite_invalid");
    daemon.ok("create_suite", stored(suite(95).replace("blocks.yaml", "blocks/brake.yaml")));
    let id = daemon.ok("create_schedule", every_second)["schedule_id"].clone();

    daemon.process.kill();
    let down = rigd_history::now();
    daemon.restart();
    let run = wait_for("a scheduled run", || {
        let runs = daemon.ok("list_runs", json!({"status": "completed"}));
        items(&runs["runs"]).iter().find(|run| float(&run["queued_at"]) > down).cloned()
    });
    assert_eq!(json!([run["passed"], run["triggered_by"]]), json!([2, "schedule 1"]));
    daemon.ok("delete_schedule", json!({"schedule_id": id}));
    assert_eq!(daemon.ok("list_schedules", json!({}))["schedules"], json!([]));
}

#[test]
fn the_console_is_searched_by_lines_across_restarts() {
    let mut daemon = Daemon::start(QUIET_RIG);
    for text in ["boot\r\nerr", "or 7\r\nerror 9\r\n"] {
        daemon.ok("uart_write", json!({"port": "console", "text": text}));
    }
    daemon.process.terminate();
    daemon.restart();
    daemon.ok("uart_write", json!({"port": "console", "text": "error 7"}));
    let found = daemon.ok("search_console", json!({"pattern": r"^error (\d)$", "limit": 2}));
    assert_eq!((count(&found["count"]), count(&found["searched"])), (3, 4));
    assert_eq!(column(items(&found["matches"]), "text"), json!(["error 9", "error 7"]));
    assert_eq!(found["counts"][0], json!({"key": "7", "count": 2}));
    assert_eq!(found["gaps"][0]["cause"], "daemon_down");
    assert!(!daemon.bench.state().join("history.db").exists(), "nothing needed it");
}

#[test]
#[ignore = "needs Python: run tools/test"]
fn another_program_can_back_the_history_up_between_runs() {
    let daemon = Daemon::demo();
    let back_up = "import sqlite3
copy = sqlite3.connect(':memory:')
sqlite3.connect('history.db', timeout=50).backup(copy)
print(*copy.execute('SELECT count(*) FROM runs').fetchone())";
    for runs in ["1\n", "2\n"] {
        run_suite(&daemon, 95);
        let mut python = std::process::Command::new("python3");
        python.args(["-c", back_up]).current_dir(daemon.bench.state());
        assert_eq!(rigd_testkit::run(&mut python).success(), runs);
    }
}

#[test]
fn a_damaged_history_stops_runs_and_not_capture() {
    let bench = Bench::demo();
    fs::create_dir_all(bench.state()).unwrap();
    fs::write(bench.state().join("history.db"), [7; 9000]).unwrap();
    let daemon = bench.start();
    assert_eq!(run_suite(&daemon, 95)["error_type"], "history_failed");
    assert!(
        !items(&daemon.ok("can_read", json!({"bus": "can0", "wait": "10s"}))["frames"]).is_empty()
    );
}
