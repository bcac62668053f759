//! Costly calls and absurd files leave the daemon answering, and within its memory.

use std::fs;
use std::time::Duration;

use rigd_testkit::{Bench, Daemon, Process, binary, items, run, text, wait_until};
use serde_json::{Value, json};

use crate::support::{FLOOD, QUIET_RIG, SMALL_MEMORY, flood, lease};

const MIB: u64 = 1 << 20;
const SMALL_BUDGET: &str = "limits.memory = '16MiB'\n";

fn suite(manifest: &str, others: &[(&str, &str)]) -> Value {
    let files = [("s.yaml", manifest)].into_iter().chain(others.iter().copied());
    let files = Vec::from_iter(files.map(|(path, text)| json!({"path": path, "text": text})));
    json!({"suite_path": "s.yaml", "files": files})
}

/// On [`QUIET_RIG`], each of its points passes.
fn sweep(points: usize) -> Value {
    let manifest = format!(
        "suite: {{name: s}}\ntests: [{{id: t, sweeps: [{{a: {{linspace: [0, 1, {points}]}}}}], \
         steps: [{{uart_write: {{port: console, text: 'x${{a}}'}}}}, {{expect: {{pattern: x}}}}]}}]"
    );
    suite(&manifest, &[])
}

/// On [`QUIET_RIG`], each of its tests passes. A plan holds all their steps.
fn many_tests(count: usize) -> Value {
    let tests = (0..count).map(|index| format!("- {{id: t{index}, steps: [use: b]}}\n"));
    let manifest = format!(
        "suite: {{name: s}}\nblocks: {{b: [{{uart_write: {{port: console, text: x}}}}, \
         {{expect: {{pattern: x}}}}]}}\ntests:\n{}",
        String::from_iter(tests)
    );
    suite(&manifest, &[])
}

/// Messages with one signal each, whose ids are extended.
fn dbc(messages: u32) -> String {
    let message = |index: u32| {
        let id = (1 << 31) + index;
        format!("BO_ {id} M{index}: 8 A\n SG_ S{index} : 0|16@1+ (1,0) [0|0] \"\" A\n\n")
    };
    (0..messages).map(message).collect()
}

/// Waits until the process has used next to no processor time for a while.
fn wait_until_idle(process: &Process) {
    wait_until("the work to stop", || {
        let before = process.cpu_time();
        std::thread::sleep(Duration::from_millis(500));
        process.cpu_time() - before <= Duration::from_millis(30)
    });
}

#[test]
fn a_costly_pattern_holds_up_no_stop_and_ends_with_its_caller() {
    let daemon = Daemon::start(QUIET_RIG);
    for _ in 0..8 {
        let text = "0123456789 °C\n".repeat(4000);
        daemon.ok("uart_write", json!({"port": "console", "text": text, "timeout": "30s"}));
    }
    let (mut client, before) = (daemon.client(), daemon.process.cpu_time());
    // Each of these would take many minutes.
    let pattern = r"(?s)\d.{0,1000}\bready\b";
    client.begin_call("expect", json!({"pattern": pattern, "cursor": 0, "within": "5m"}));
    client.begin_call("uart_read", json!({"port": "console", "cursor": 0, "until": pattern}));
    wait_until("the search", || daemon.process.cpu_time() > before + Duration::from_secs(1));

    daemon.ok("rig_stop", json!({}));
    client.ok("rig_stop", json!({}));
    daemon.ok("uart_read", json!({"port": "console", "cursor": 0, "until": "89"}));
    drop(client);
    wait_until_idle(&daemon.process);
}

#[test]
fn a_stop_gets_through_a_connection_whose_slots_are_all_taken() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    for _ in 0..32 {
        client.begin_call("can_read", json!({"bus": "body", "wait": "300s"}));
    }
    client.ok("rig_stop", json!({}));
}

#[test]
fn large_reads_of_one_late_reader_take_turns_and_give_their_memory_back() {
    let daemon = Daemon::start(&format!("{QUIET_RIG}{SMALL_MEMORY}"));
    for id in 0..2 {
        flood(&daemon, id);
        daemon.wait_for_sync();
    }
    let read = json!({"bus": "body", "cursor": 0, "limit": FLOOD});
    daemon.ok("can_read", json!({"bus": "body", "cursor": 0}));
    let (mut client, before) = (daemon.client(), daemon.process.resident_bytes());
    let calls = Vec::from_iter((0..8).map(|_| client.begin_call("can_read", read.clone())));
    wait_until_idle(&daemon.process);
    // The calls run side by side, so their answers come in any order.
    for _ in calls {
        let answer = client.receive().unwrap();
        let result: Value = text(&answer["result"]["content"][0]["text"]).parse().unwrap();
        assert_eq!(items(&result["frames"]).len() as u64, FLOOD);
    }
    let peak = daemon.process.peak_resident_bytes();
    assert!(peak < before + 64 * MIB, "it grew from {before} to {peak} bytes");
    wait_until("the memory to be given back", || {
        daemon.process.resident_bytes() < before + 10 * MIB
    });
}

#[test]
fn a_queued_run_keeps_no_plan_and_still_runs_all_of_it() {
    let daemon = Daemon::start(&format!("{QUIET_RIG}{SMALL_BUDGET}"));
    let (held, mut client) = (lease(&daemon, "a person", "5m"), daemon.client());
    // Their plans together would take twice the budget.
    let runs = Vec::from_iter((0..16).map(|_| client.ok("run_test_suite", many_tests(1000))));
    for run in &runs[1..] {
        client.ok("cancel_run", json!({"run_id": run["run_id"]}));
    }
    client.ok("lease_release", json!({"lease": held}));
    let run = client.ok("get_run_summary", json!({"run_id": runs[0]["run_id"], "wait": "50s"}));
    assert_eq!(run["passed"], 1000, "{run}");
}

#[test]
fn a_sweep_whose_steps_would_not_fit_together_runs_on_both_clocks() {
    let daemon = Daemon::start(&format!("{QUIET_RIG}{SMALL_BUDGET}"));
    let mut client = daemon.client();
    // On the real clock each point takes a sync of the disk, so that run is cut short.
    let mut real = sweep(8000);
    real["clock"] = json!("real");
    let started = client.ok("run_test_suite", real);
    let summary = json!({"run_id": started["run_id"]});
    wait_until("three points to pass", || {
        client.ok("get_run_summary", summary.clone())["passed"].as_u64() >= Some(3)
    });
    client.ok("cancel_run", summary);

    let mut simulated = sweep(8000);
    simulated["clock"] = json!("simulated");
    let summary =
        json!({"run_id": client.ok("run_test_suite", simulated)["run_id"], "wait": "20s"});
    let mut run = Value::Null;
    // How long it takes depends on the machine, so it only has to get on.
    while run["status"] != "completed" {
        let later = client.ok("get_run_summary", summary.clone());
        assert_ne!(later, run);
        run = later;
    }
    assert_eq!(run["passed"], 8000, "{run}");
}

#[test]
fn a_plan_or_a_request_that_is_too_large_is_refused_and_the_next_is_served() {
    let daemon = Daemon::start(&format!("{QUIET_RIG}{SMALL_BUDGET}"));
    let mut client = daemon.client();
    let refusal = client.fails("run_test_suite", many_tests(15_000), "out_of_memory");
    assert!(refusal["likely_causes"].to_string().contains("[limits]"), "{refusal}");
    let params = json!({"name": "can_read", "arguments": {"ids": vec![0; 200_000]}});
    let refusal = client.request("tools/call", params);
    assert!(text(&refusal["error"]["message"]).contains("150000 values"), "{refusal}");
    client.ok("run_test_suite", sweep(10));
}

#[test]
fn a_dbc_that_many_suites_name_is_held_once() {
    let daemon = Daemon::start(&format!("{QUIET_RIG}{SMALL_BUDGET}"));
    let names = Vec::from_iter((0..40).map(|index| format!("{index}.yaml")));
    let manifest = |name: &String| {
        let text = format!(
            "suite: {{name: {name}}}\ndefinitions: {{can_dbc: x.dbc}}\n\
             tests: [{{id: t, steps: [{{expect: {{message: M7}}}}]}}]"
        );
        json!({"path": name, "text": text})
    };
    // Forty copies of it would take three times the budget.
    let files = names.iter().map(manifest).chain([json!({"path": "x.dbc", "text": dbc(2000)})]);
    let call = json!({"suites": names, "files": Vec::from_iter(files), "dry_run": true});
    assert_eq!(items(&daemon.ok("run_test_suite", call)["tests"]).len(), 40);
}

#[test]
fn absurd_numbers_in_a_suite_and_its_dbc_are_no_bug() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    for number in ["1e22", "1.8e19", "1e308", "-1", "1e-300", "18446744073709551615"] {
        let dbc = format!("{}BA_ \"GenMsgCycleTime\" BO_ 2147483648 {number};\n", dbc(1));
        for steps in [
            "{expect: {message: M0}}".to_owned(),
            format!("{{sleep: {number}}}, {{sleep: {number}}}, {{expect: {{message: M0}}}}"),
            format!("{{expect: {{message: M0, cycle_time: {number}}}}}"),
            format!("{{expect: {{signal: S0, min: 1, within: {number}, holds: {number}}}}}"),
        ] {
            let manifest = format!(
                "suite: {{name: s}}\ndefinitions: {{can_dbc: x.dbc}}\n\
                 tests: [{{id: t, steps: [{steps}]}}]"
            );
            let mut call = suite(&manifest, &[("x.dbc", &dbc)]);
            call["dry_run"] = true.into();
            let reply = client.call("run_test_suite", call);
            assert!(reply["ok"] == true || reply["error_type"] == "suite_invalid", "{reply}");
        }
    }
    client.ok("can_read", json!({"bus": "body", "since": format!("{}s", 0.1 + 0.2)}));
}

#[test]
fn a_rig_file_that_no_bench_can_carry_is_refused_by_the_check() {
    let outputs = (0..64).map(|index| format!("ecu.e.output.M{index}.period = '1ms'\n"));
    let chatty = format!("{{ text = '{}', every = '1ms' }},", "x".repeat(4000)).repeat(2);
    let chatty = format!("ecu.e = {{ step = '1ms', console.lines = [{chatty}] }}\n");
    for (tables, messages, problem) in [
        (outputs.collect(), 64, "64000 frames a second"),
        (chatty, 1, "they can print"),
        (SMALL_BUDGET.to_owned(), 30_000, "limits.memory"),
    ] {
        let bench = Bench::new(&format!(
            "can.body = {{ driver = 'virtual', dbc = ['x.dbc'] }}\n\
             uart.console.driver = 'virtual'\n{tables}"
        ));
        fs::write(bench.path("x.dbc"), dbc(messages)).unwrap();
        let ended = run(bench.rigd().arg("--check"));
        assert!(ended.code == Some(2) && ended.stderr.contains(problem), "{ended:?}");
    }
}

#[test]
fn with_no_descriptor_left_calls_fail_or_work_and_the_daemon_goes_on() {
    let launcher = ["prlimit".into(), "--nofile=128".into(), binary("rigd")];
    let mut daemon = Bench::new(QUIET_RIG).launched_by(launcher).start();
    let mut client = daemon.client();
    // The limit is lowered to below what is open, so that nothing more can be opened.
    let pid = daemon.process.id().to_string();
    let limit = |soft: &str| run(std::process::Command::new("prlimit").args(["--pid", &pid, soft]));
    limit("--nofile=3:").success();
    let held = client.ok("lease_acquire", json!({"holder": "x"}))["lease"].clone();
    client.ok("lease_release", json!({"lease": held}));
    for (tool, arguments) in [
        ("list_runs", json!({})),
        ("artifact_upload", json!({"name": "a.bin", "data": "AAAA"})),
        ("run_test_suite", sweep(2)),
        ("rig_status", json!({})),
    ] {
        let reply = client.call(tool, arguments);
        assert_ne!(reply["error_type"], "internal_error", "{reply}");
    }
    client.ok("rig_stop", json!({}));
    limit("--nofile=128:").success();
    daemon.ok("list_runs", json!({}));
    assert!(daemon.process.is_running());
}
