//! A person is told of commands and flags, and an agent of tools and arguments.

use rigd_testkit::{Bench, Daemon, hilctl, run, workspace};

use crate::{QUIET_RIG, Words, assert_fails, json, on_demo};

#[test]
fn a_refusal_names_what_a_person_can_type() {
    let daemon = Daemon::demo();
    for (line, status, message) in [
        ("sim start BrakeDemand --period 0s", 2, "error: --period is 0s"),
        ("uds brake --read F190 --status-mask 01", 2, "error: --status-mask needs --dtcs"),
        ("measure ecu.voltage", 1, "give --record-only"),
        ("expect BrakeStatus.Pressure", 2, "--min or --max"),
        ("expect BrakeStatus.Pressure", 2, "- `hilctl expect --help` has examples"),
        ("expect BrakeStatus.Pressure --min 500 --within 20ms", 1, "`hilctl call timeline` shows"),
        ("send can0 Lamp Nothing=1", 2, "- `hilctl signals` shows"),
        ("send Lamp Mode=Foo", 2, "; a frame such as 123#DEADBEEF sends any bytes"),
        ("expect", 2, "one of SIGNAL, --message, --bus, and --port"),
        ("expect Pressure", 2, "needs --equals, --min or --max,"),
        ("measure ecu.voltage", 1, "it has no limit, and no characteristic of a product"),
        ("measure ecu.voltage --record-only --low 1", 2, "--record-only and a limit such as --low"),
        ("generate rigs/x --device Device", 2, "error: NAME is \"rigs/x\""),
        ("export -o table.txt", 2, "or give --format"),
    ] {
        assert_fails(&run(daemon.hilctl().words(line)), status, message);
    }
}

#[test]
fn a_failed_boot_points_to_the_text_that_was_printed() {
    let line = "--rig rigs/virtual-mcu.toml flash rigs/virtual-mcu/app.elf --until zzz --wait 1s";
    let finished = run(hilctl().current_dir(workspace()).words(line));
    assert_fails(&finished, 1, "see its text above, and mind that --until is");
    assert_fails(&finished, 1, "`hilctl debug start` shows where");
}

#[test]
fn the_users_own_words_and_the_keys_of_files_stay() {
    let daemon = Daemon::demo();
    assert_fails(&run(daemon.hilctl().words("sim start period")), 2, "called `period`");
    let suite = "suite: {name: s}\ntests:\n  - {id: t, steps: [{rig_status: {wait: 1s}}]}\n";
    std::fs::write(daemon.bench.path("s.yaml"), suite).unwrap();
    let refused = run(daemon.hilctl().current_dir(daemon.bench.folder()).words("run s.yaml"));
    assert_fails(&refused, 2, "s.yaml:3");
    assert!(!refused.stderr.contains("--wait") && !refused.stderr.contains("hilctl status"));
}

#[test]
fn json_and_call_keep_the_terms_of_the_tools() {
    let by_flag = run(&mut on_demo("--json sim start BrakeDemand --period 0s"));
    let by_call = run(&mut on_demo(r#"call sim_start {"message":"BrakeDemand","period":"0s"}"#));
    for finished in [by_flag, by_call] {
        assert_fails(&finished, 2, "`period` is 0s");
        assert!(json(&finished.stdout)["summary"].as_str().unwrap().contains("`period` is 0s"));
    }
}

#[test]
fn a_pattern_is_repeated_as_it_was_typed() {
    let daemon = Daemon::start(QUIET_RIG);
    let expect = |options: &str, pattern: &str| {
        run(daemon.hilctl().words("expect --port echo").words(options).args(["--pattern", pattern]))
    };
    let pattern = "use `within` or rig_status";
    assert_fails(&expect("--within 50ms", pattern), 1, pattern);
    assert!(expect("--never 50ms", pattern).success().contains(pattern));
    let refused = run(on_demo("expect --min 1").arg(pattern));
    assert_fails(&refused, 2, pattern);
}

#[test]
fn a_devices_text_and_a_dbcs_labels_stay() {
    let bench = Bench::new(
        &format!("{QUIET_RIG}can.body = {{ driver = 'virtual', dbc = ['b.dbc'] }}")
            .replace(r#"["can0"]"#, r#"["body"]"#),
    );
    let dbc = "BO_ 1 Lamp: 1 Ecu\n SG_ Mode : 0|4@1+ (1,0) [0|15] \"\" Rig\n\
               VAL_ 1 Mode 0 \"rig_status\" 1 \"On\";\n";
    std::fs::write(bench.path("b.dbc"), dbc).unwrap();
    let daemon = bench.start();
    assert_fails(&run(daemon.hilctl().words("send Lamp Mode=Foo")), 2, "(rig_status, On)");
    let printed = "use `within` or rig_status";
    run(daemon.hilctl().args(["send", "echo", printed])).success();
    let seen =
        run(daemon.hilctl().words("expect --port echo --since 1m --within 61s --pattern zzz"));
    assert_fails(&seen, 1, printed);
}

#[test]
fn a_remedy_is_told_once_in_its_readers_terms() {
    let daemon = Daemon::demo();
    std::fs::write(daemon.bench.path("a.log"), "(1.0) can0 100#00\n").unwrap();
    let suite = "suite: {name: s}\ntests:\n  - {id: t, steps: [{expect: {signal: No, min: 1}}]}\n";
    std::fs::write(daemon.bench.path("s.yaml"), suite).unwrap();
    let hilctl = |line: &str| run(daemon.hilctl().current_dir(daemon.bench.folder()).words(line));
    assert_fails(&hilctl("run s.yaml"), 2, "; `hilctl signals` shows what the DBCs have");
    assert_fails(
        &hilctl("generate g --device Device -o a.log --force"),
        2,
        "a.log is not a folder",
    );
    let replay = "replay can0 a.log --channel x";
    assert_fails(&hilctl(replay), 2, "- name one as --channel\n");
    assert_fails(&hilctl(&format!("--json {replay}")), 2, "- name one as `log_channel`\n");

    daemon.ok("lease_acquire", serde_json::json!({"holder": "another"}));
    let by_flag = hilctl("send can0 123#00");
    assert_fails(&by_flag, 3, "- queue for it with `hilctl lease --wait 10m -- COMMAND`\n");
    assert_fails(&by_flag, 3, "pass its token in $RIGD_LEASE\n");
    let by_call = hilctl(r#"call can_send {"bus":"can0","id":1,"data":"00"}"#);
    assert_fails(&by_call, 3, "- queue for it with lease_acquire's `wait`\n");
    assert_fails(&by_call, 3, "pass its token as `lease`\n");
}

#[test]
fn debug_and_verify_name_what_is_typed_for_them() {
    let in_workspace = |line| run(hilctl().current_dir(workspace()).words(line));
    let refused = in_workspace("--rig rigs/virtual-mcu.toml debug start");
    assert_fails(&refused, 2, "the firmware's ELF, as in `hilctl debug start app.elf`");
    let verified = in_workspace("--rig demo verify rigs/suites/brake-response.yaml --max-runs 1");
    assert!(verified.stdout.contains("; --max-runs left out"), "{verified:?}");
}
