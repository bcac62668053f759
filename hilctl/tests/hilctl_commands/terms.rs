//! A person is told of commands and flags, and an agent of tools and arguments.

use rigd_testkit::{Daemon, hilctl, run, workspace};

use crate::{Words, assert_fails, json, on_demo};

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
