//! Whose time is judged, when a verdict is complete, and whose fault a failure is. The rules that
//! need no live rig are tested in libs/suite.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use rigd_testkit::{Daemon, Pty, items, run, text, wait_until, workspace};
use serde_json::{Value, json};

use crate::support::{adapter_rig, lease, mock_bridge, serial_rig};

/// Starts a run of `steps` on the real clock, and returns its id.
fn start_run(daemon: &Daemon, steps: Value) -> Value {
    daemon.ok("run_test_suite", json!({"steps": steps, "clock": "real"}))["run_id"].take()
}

fn result_of(daemon: &Daemon, run_id: &Value) -> Value {
    daemon.ok("get_run_summary", json!({"run_id": run_id, "wait": "50s"}));
    daemon.ok("get_results", json!({"run_id": run_id}))["results"][0].take()
}

fn demand(percent: u32) -> Value {
    json!({"signal": "Demand", "value": percent})
}

#[test]
fn nobody_is_judged_from_the_stimulus_of_another() {
    let daemon = Daemon::demo();
    for token in [None, Some("leased")] {
        let (mut driver, token) = (daemon.client(), token.map(|name| lease(&daemon, name, "1m")));
        let mut call = |tool: &str, mut arguments: Value| {
            arguments["lease"] = json!(token);
            driver.ok(tool, arguments)
        };
        call("signal_set", demand(0));
        call("expect", json!({"signal": "Pressure", "equals": 0, "within": "30s"}));
        call("signal_set", demand(80));
        let mut onlooker = daemon.client();
        let pressure = json!({"signal": "Pressure"});
        wait_until("80 bar", || daemon.ok("signal_read", pressure.clone())["value"] == 80.0);
        let low = json!({"signal": "Pressure", "max": 5, "within": "30s"});
        let asked = onlooker.begin_call("expect", low.clone());
        // The driver's own expectation does look back to its stimulus.
        assert!(call("expect", low)["elapsed"].as_f64().unwrap() < 0.05);
        let released = call("signal_set", demand(0))["cursor"].take();
        assert!(onlooker.finish_call(asked)["cursor"].as_u64() > released.as_u64());
    }
}

#[test]
fn a_later_command_goes_on_from_the_one_before_however_long_never_was_not_asked() {
    let daemon = Daemon::demo();
    daemon.ok("uart_read", json!({"port": "console", "until": "ready", "wait": "30s"}));
    daemon.ok("channel_set", json!({"channel": "ecu.voltage", "value": 8}));
    daemon.ok("uart_read", json!({"port": "console", "until": "low voltage", "wait": "30s"}));
    let never = json!({"pattern": "low voltage", "never": "1ms"});
    daemon.client().fails("expect", never, "expectation_failed");
    let banner = json!({"port": "console", "until": "ready", "wait": "10ms"});
    daemon.client().fails("uart_read", banner, "timeout");
}

#[test]
fn holds_and_silence_begin_after_a_step_that_has_waited_for_text() {
    let daemon = Daemon::demo();
    // The pressure sweeps up from 0 as the ECU starts, and is near 50 bar after a second.
    let high = json!({"signal": "Pressure", "min": 10, "holds": "30ms"});
    for rule in [high, json!({"port": "console", "silence": "1ms"})] {
        let steps = json!([
            {"fault_inject": {"fault": "power_cycle", "duration": "10ms"}},
            {"uart_read": {"port": "console", "until": "up 1 s.*\n> ", "wait": "10s"}},
            {"expect": rule},
        ]);
        let result = result_of(&daemon, &start_run(&daemon, steps));
        assert_eq!(result["status"], "pass", "{result}");
    }
}

#[test]
fn the_first_frame_of_a_message_counts_for_the_call_that_starts_it() {
    let daemon = Daemon::demo();
    let mut client = daemon.client();
    for _ in 0..5 {
        let cursor = client.ok("signal_set", demand(33))["cursor"].take();
        let first = json!({"bus": "can0", "cursor": cursor, "ids": ["0x110"], "wait": "20s"});
        let first = client.ok("can_read", first)["frames"][0]["seq"].take();
        let own = json!({"signal": "Demand", "equals": 33, "own": true, "within": "20s"});
        assert_eq!(client.ok("expect", own)["cursor"].as_u64(), first.as_u64().map(|seq| seq + 1));
        client.ok("job_stop", json!({}));
    }
}

#[test]
#[ignore = "needs QEMU"]
fn the_first_test_of_a_run_sees_its_firmware_start() {
    let daemon =
        Daemon::start(&fs::read_to_string(workspace().join("rigs/virtual-mcu.toml")).unwrap());
    let never = "[sleep: 300ms, expect: {port: console, pattern: ready, never: 20s}]";
    let suite = format!(
        "suite: {{name: s}}\ntests:\n- id: first\n  steps: {never}\n- id: second\n  steps:\n  \
         - expect: {{port: console, pattern: ready, within: 50ms}}\n"
    );
    fs::write(daemon.bench.path("s.yaml"), suite).unwrap();
    let mut hilctl = daemon.hilctl();
    hilctl.current_dir(daemon.bench.folder()).args(["run", "s.yaml", "--firmware"]);
    assert_eq!(run(hilctl.arg(workspace().join("rigs/virtual-mcu/app.elf"))).code, Some(1));
    let results = daemon.ok("get_results", json!({"run_id": "latest"}));
    let reasons = Vec::from_iter(items(&results["results"]).iter().map(|it| text(&it["reason"])));
    assert!(reasons[0].contains("but it did after"), "{results}");
    assert!(reasons[1].contains("within 50ms, but"), "{results}");
    let results = daemon.ok("get_results", json!({"run_id": "latest", "details": true}));
    let console = &results["results"][0]["details"]["attempts"][0]["evidence"]["console"];
    assert!(console.to_string().contains("ready"), "{results}");
}

#[test]
fn text_that_was_still_coming_before_a_flashers_reset_is_inconclusive() {
    let daemon = Daemon::start(
        "uart.console.driver = 'virtual'
        can.can0.driver = 'virtual'
        ecu.old.console.lines = [{ every = '100ms', text = 'ready' }]
        permissions.reset = true
        [target.mcu]
        driver = 'command'
        flash = ['0x0..0x10000']
        commands = { flash = ['true'], reset = ['sleep', '0.2'] }",
    );
    let mut client = daemon.client();
    client.fails("reset_target", json!({"until": "ready", "wait": "10ms"}), "inconclusive");
    client.ok("reset_target", json!({}));
    client.fails("expect", json!({"pattern": "ready", "within": "30s"}), "inconclusive");
    client.fails("uart_read", json!({"port": "console", "until": "ready"}), "inconclusive");
}

#[test]
fn a_banner_that_comes_once_for_each_reset_of_a_flasher_counts() {
    let daemon = Daemon::start(
        "uart.console = { driver = 'virtual', loopback = true }
        permissions = { reset = true, uart_write = true }
        [target.mcu]
        driver = 'command'
        flash = ['0x0..0x10000']
        commands = { flash = ['true'], reset = ['touch', 'reset'] }",
    );
    let mut client = daemon.client();
    for _ in 0..4 {
        let reset = client.begin_call("reset_target", json!({"until": "ready", "wait": "50s"}));
        wait_until("the reset", || fs::remove_file(daemon.bench.path("reset")).is_ok());
        daemon.ok("uart_write", json!({"port": "console", "text": "ready\n"}));
        assert_eq!(client.finish_call(reset)["ok"], true);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_bridge_that_hangs_passes_for_no_quiet_bus() {
    let command = mock_bridge();
    let daemon = Daemon::start(&format!(
        "permissions.can_write = true
        can.body = {{ driver = 'bridge', command = {command}, timeout = '50s' }}"
    ));
    fs::write(daemon.bench.path("trick"), "dawdle").unwrap();
    let mut sender = daemon.client();
    sender.begin_call("can_send", json!({"bus": "body", "id": 1}));
    wait_until("the hang", || !daemon.bench.path("trick").exists());
    let mut client = daemon.client();
    client.fails("expect", json!({"id": 2, "silence": "10ms"}), "inconclusive");
    assert_eq!(client.ok("can_read", json!({"bus": "body"}))["gaps"][0]["cause"], "unplugged");
    fs::write(daemon.bench.path("go"), "").unwrap();
}

#[test]
fn text_that_came_while_rigd_stood_still_does_not_slip_past_never() {
    let mut device = Pty::open();
    let mut daemon = Daemon::start(&serial_rig(&device));
    let mut client = daemon.client();
    let cursor = daemon.status()["cursor"].take();
    let asked = client.begin_call("expect", json!({"pattern": "panic", "never": "500ms"}));
    // A read on the same connection ends only after the expectation has begun.
    client.ok("uart_read", json!({"port": "console", "cursor": cursor, "wait": "50ms"}));
    daemon.process.pause();
    device.write(b"panic\n");
    sleep(Duration::from_millis(600));
    daemon.process.resume();
    let reply = client.finish_call(asked);
    assert_eq!(reply["ok"], false, "{reply}");
}

#[test]
fn a_device_that_answers_a_stall_of_the_restbus_is_not_blamed() {
    let mut daemon = Daemon::demo();
    let holds = json!({"signal": "Pressure", "min": 75, "within": "10s", "holds": "20s"});
    let run_id = start_run(&daemon, json!([{"signal_set": demand(80)}, {"expect": holds}]));
    daemon.wait_for_status("the demand", |status| !items(&status["restbus"]).is_empty());
    daemon.ok(
        "expect",
        json!({"signal": "Pressure", "equals": 80, "within": "30s", "holds": "50ms"}),
    );
    daemon.process.pause();
    sleep(Duration::from_millis(300));
    daemon.process.resume();
    let result = result_of(&daemon, &run_id);
    assert_eq!(result["status"], "error", "{result}");
    assert!(text(&result["reason"]).contains("cyclic send"), "{result}");
}

#[test]
fn a_helper_that_has_died_makes_a_failure_an_error_and_one_that_is_done_does_not() {
    for (status, expected) in [(3, "error"), (0, "fail")] {
        let daemon = Daemon::start(&format!(
            "permissions.process = true
            uart.console.driver = 'virtual'
            process.helper.command = ['sh', '-c', 'echo up; until [ -e end ]; do sleep 0.01; done; exit {status}']
            process.helper.ready = 'up'
            process.helper.restart = 'never'"
        ));
        let token = lease(&daemon, "a test", "1m");
        let call = |tool: &str, mut arguments: Value| {
            arguments["lease"] = json!(token);
            daemon.client().call(tool, arguments)
        };
        let run_id =
            call("open_run", json!({"suite_name": "s", "framework": "f"}))["run_id"].take();
        call("process_start", json!({"process": "helper"}));
        fs::write(daemon.bench.path("end"), "").unwrap();
        daemon.wait_for_status("its end", |status| items(&status["jobs"]).is_empty());
        call("begin_test", json!({"run_id": run_id, "test_id": "t"}));
        let failed = call("expect", json!({"port": "console", "pattern": "a", "within": "10ms"}));
        assert_eq!(failed["verdict"], expected, "{failed}");
    }
}

#[test]
#[ignore = "needs Python"]
fn an_adapter_that_has_lost_its_fault_makes_a_failure_an_error() {
    let daemon = Daemon::start(&format!("{}uart.console.driver = 'virtual'", adapter_rig()));
    let token = lease(&daemon, "a test", "5m");
    let call = |tool: &str, mut arguments: Value| {
        arguments["lease"] = json!(token);
        daemon.client().call(tool, arguments)
    };
    let run_id = call("open_run", json!({"suite_name": "s", "framework": "f"}))["run_id"].take();
    call("begin_test", json!({"run_id": run_id, "test_id": "t"}));
    assert_eq!(call("fault_inject", json!({"fault": "open"}))["ok"], true);
    let warning = json!({"pattern": "open circuit", "within": "10ms"});
    assert_eq!(call("expect", warning.clone())["verdict"], "fail");
    let bears_it = json!({"pattern": "panic", "never": "1ms"});
    assert_eq!(call("expect", bears_it.clone())["verdict"], "pass");
    let pid = fs::read_to_string(daemon.bench.path("pid")).unwrap();
    run(Command::new("sh").args(["-c", &format!("kill -9 {pid}")])).success();
    daemon.wait_for_status("its gap", |status| !items(&status["gaps"]).is_empty());
    assert_eq!(call("expect", warning)["verdict"], "error");
    assert_eq!(call("expect", bears_it)["verdict"], "error");
}

#[test]
fn an_audit_of_the_rigs_own_frames_proves_nothing() {
    let daemon = Daemon::demo();
    let steps = json!([
        {"power.off": "ecu"},
        {"sim_start": "BrakeDemand"},
        {"bus_audit": {"bus": "can0", "duration": "100ms", "tolerance": 100_000, "own": true}},
    ]);
    let result = result_of(&daemon, &start_run(&daemon, steps));
    assert_eq!(result["status"], "error", "{result}");
    assert!(text(&result["reason"]).contains("sign of life"), "{result}");
}

#[test]
fn the_time_before_the_recording_is_a_gap_to_an_audit_and_not_to_a_plain_read() {
    let daemon = Daemon::demo();
    for (tool, mut arguments) in [
        ("can_read", json!({"bus": "can0"})),
        ("uart_read", json!({"port": "console"})),
        ("signal_read", json!({"signal": "Pressure"})),
        ("timeline", json!({})),
    ] {
        assert_eq!(daemon.ok(tool, arguments.clone())["gaps"], json!([]), "{tool}");
        arguments["since"] = "1h".into();
        assert_eq!(daemon.ok(tool, arguments)["gaps"], json!([]), "{tool}");
    }
    let audit = json!({"bus": "can0", "since": "1h", "tolerance": 100_000});
    let audited = daemon.client().call("bus_audit", audit);
    assert_eq!((&audited["ok"], &audited["gaps"]), (&json!(false), &json!(1)), "{audited}");
}

#[test]
fn a_step_that_begins_in_the_middle_of_a_line_sees_no_start_of_a_line() {
    let daemon = Daemon::start(
        "uart.console = { driver = 'virtual', loopback = true }
        permissions.uart_write = true",
    );
    let write = json!({"uart_write": {"port": "console", "text": "NOT OK\n"}});
    let expect = |pattern: &str| json!({"expect": {"pattern": pattern, "within": "200ms"}});
    let until = |it: &str| json!({"uart_read": {"port": "console", "until": it, "wait": "200ms"}});
    for (steps, status) in [
        (json!([write, expect("^NOT "), expect("^OK")]), "fail"),
        (json!([write, expect("^NOT "), expect(r"\bOK")]), "pass"),
        (json!([write, until("^NOT "), until("^OK")]), "fail"),
        (json!([write, until("^NOT "), until(r"\bOK")]), "pass"),
    ] {
        let result = result_of(&daemon, &start_run(&daemon, steps.clone()));
        assert_eq!(result["status"], status, "{steps}: {result}");
    }
}

#[test]
fn forbidden_text_does_not_slip_between_two_steps() {
    let mut device = Pty::open();
    let daemon = Daemon::start(&serial_rig(&device));
    let mut client = daemon.client();
    let cursor = daemon.status()["cursor"].take();
    device.write(b"pan");
    let begun = json!({"pattern": "pan", "cursor": cursor, "within": "30s"});
    let cursor = client.ok("expect", begun)["cursor"].take();
    device.write(b"ic\n");
    let never = json!({"pattern": "panic", "cursor": cursor, "never": "20s"});
    client.fails("expect", never, "expectation_failed");
}

#[test]
fn a_process_that_has_died_or_was_never_started_passes_no_never() {
    let daemon = Daemon::start(
        "permissions.process = true
        process.dies = { command = ['sh', '-c', 'echo up; until [ -e end ]; do sleep 0.01; done; exit 3'], ready = 'up', restart = 'never' }
        process.done = { command = ['echo', 'up'], ready = 'up' }",
    );
    let never = |port: &str| json!({"port": port, "pattern": "panic", "never": "1ms"});
    let mut client = daemon.client();
    client.fails("expect", never("dies"), "inconclusive");
    client.ok("process_start", json!({"process": "done"}));
    client.ok("expect", never("done"));
    client.ok("process_start", json!({"process": "dies"}));
    client.ok("expect", never("dies"));
    fs::write(daemon.bench.path("end"), "").unwrap();
    daemon.wait_for_status("its end", |status| items(&status["jobs"]).is_empty());
    client.fails("expect", never("dies"), "inconclusive");
}

#[test]
#[ignore = "needs Python"]
fn firmware_on_this_computer_that_crashes_or_hangs_fails_its_test() {
    let quiet = json!({"expect": {"id": 9, "silence": "10ms"}});
    let rig = |command: &str| {
        Daemon::start(&format!(
            "can.can0.driver = 'virtual'
            permissions.can_write = true
            ecu.firmware = {{ command = {command}, timeout = '3s' }}"
        ))
    };
    let daemon = rig(&mock_bridge());
    for (trick, status) in [("", "pass"), ("die", "fail"), ("hang", "fail"), ("", "pass")] {
        daemon.wait_for_status("its start", |status| status["ecus"][0]["state"] == "running");
        fs::write(daemon.bench.path("trick"), trick).unwrap();
        let steps = json!([{"can_send": {"bus": "can0", "id": 1}}, quiet]);
        let result = result_of(&daemon, &start_run(&daemon, steps));
        assert_eq!(result["status"], status, "{trick}: {result}");
    }
    let daemon = rig("['./not-built']");
    let result = result_of(&daemon, &start_run(&daemon, json!([quiet])));
    assert_eq!(result["status"], "error", "{result}");
}

#[test]
#[ignore = "needs Python"]
fn an_adapters_overload_or_truth_value_is_no_measurement() {
    let daemon = Daemon::start(&adapter_rig());
    for trick in ["overload", "affirm"] {
        daemon.ok("channel_read", json!({"channel": "box.sense"}));
        fs::write(daemon.bench.path("trick"), trick).unwrap();
        let measure = json!({"channel": "box.level", "limit": {"low": 0.5}});
        assert_eq!(daemon.client().call("measure", measure)["outcome"], "errored", "{trick}");
    }
}
