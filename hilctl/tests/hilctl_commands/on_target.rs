//! Tests that firmware runs by itself, on the virtual MCU.

use std::fs;

use rigd_testkit::{Daemon, Finished, Process, Pty, hilctl, items, run, wait_until, workspace};
use serde_json::json;

use crate::{Words, assert_fails, on_demo, rig_on};

// These are the commands of `on_target/player.c`.
const TO_RTT: &[u8] = b"\xf0";
const FAULT: &[u8] = b"\xf1";
const EXIT: &[u8] = b"\xf2";
const RESTART_ONCE: &[u8] = b"\xf3";
/// It goes on once it is sent a byte.
const PAUSE: &[u8] = b"\xf4";
/// The next byte is the exit code.
const EXIT_WITH: &[u8] = b"\xf5";
const BKPT: &[u8] = b"\xf6";

const FIRST: &[u8] = b"a.c:1:one:PASS\n";
const REST: &[u8] = b"a.c:2:two:PASS\n\n2 Tests 0 Failures 0 Ignored \nOK\n";

struct Mcu(Daemon);

impl Mcu {
    fn start() -> Self {
        let rig = fs::read_to_string(workspace().join("rigs/virtual-mcu.toml")).unwrap();
        Self(Daemon::start(&rig.replace("[permissions]", "[permissions]\ntriage = true")))
    }

    /// Writes firmware that plays `script`, on an RTT channel of this name if it turns to that.
    fn write(&self, name: &str, channel: &[u8; 8], script: &[&[u8]]) {
        let mut elf = include_bytes!("on_target/player.elf").to_vec();
        let script = [&script.concat()[..], b"\xff"].concat();
        for (mark, bytes) in [(&b"SCRIPT GOES HERE"[..], &script[..]), (b"Terminal", channel)] {
            let at = elf.windows(mark.len()).position(|found| found == mark).unwrap();
            elf[at..][..bytes.len()].copy_from_slice(bytes);
        }
        fs::write(self.0.bench.path(name), elf).unwrap();
    }

    fn spawn(&self, line: &str) -> Process {
        Process::spawn(self.0.hilctl().current_dir(self.0.bench.folder()).words(line))
    }

    fn hilctl(&self, line: &str) -> Finished {
        self.spawn(line).finish()
    }

    fn play(&self, script: &[&[u8]], options: &str) -> Finished {
        self.write("unit.elf", b"Terminal", script);
        self.hilctl(&format!("run unit.elf {options}"))
    }

    fn results(&self) -> Vec<String> {
        let results = self.0.ok("get_results", json!({"run_id": "latest"}));
        let shown = |result: &serde_json::Value| {
            format!("{} {}/{}", result["status"], result["suite_name"], result["test_id"])
        };
        items(&results["results"]).iter().map(|result| shown(result).replace('"', "")).collect()
    }
}

#[track_caller]
fn assert_failed(finished: &Finished, why: &str) {
    assert!(finished.code == Some(1) && finished.stdout.contains(why), "{finished:?}");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn each_case_of_the_real_unity_has_its_own_result_history_and_quarantine() {
    let mcu = Mcu::start();
    fs::copy(workspace().join("rigs/virtual-mcu/unity.elf"), mcu.0.bench.path("unity.elf"))
        .unwrap();
    let failed = mcu.hilctl("run unity.elf --report-dir reports");
    assert_failed(&failed, "3 Tests 1 Failures 1 Ignored\n");
    assert_failed(&failed, "        Expected 0 Was 1\n        at unity.c:24\n");
    let expected = [
        "pass unity/test_heats_when_cold",
        "fail unity/test_idles_at_the_setpoint",
        "skip unity/test_cools_when_warm",
    ];
    assert_eq!(mcu.results(), expected);
    let junit = fs::read_to_string(mcu.0.bench.path("reports/junit.xml")).unwrap();
    assert_eq!(junit.matches("<testcase ").count(), 3);
    let described = mcu.0.ok("describe_failure", json!({"run_id": "latest"})).to_string();
    assert!(described.contains("Expected 0 Was 1") && described.contains(":PASS"), "{described}");

    mcu.hilctl("quarantine test_idles_at_the_setpoint --reason known").success();
    assert!(mcu.hilctl("run unity.elf").success().contains("1 failure excused"));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_crash_a_restart_a_hang_and_no_cases_are_no_pass() {
    let mcu = Mcu::start();
    assert_failed(&mcu.play(&[FIRST, FAULT, REST], ""), "HardFault");
    assert_eq!(mcu.results(), ["pass unit/one", "fail unit/unit"]);
    assert_failed(&mcu.play(&[FIRST, REST, FAULT], ""), "HardFault");
    // The output of its second life is flawless.
    assert_failed(&mcu.play(&[RESTART_ONCE, FIRST, REST], ""), "mcu was reset");
    assert_failed(&mcu.play(&[FIRST], "--timeout 300ms"), "300ms");
    assert_failed(&mcu.play(&[b"0 Tests 0 Failures 0 Ignored\n", EXIT], ""), "no case was run");
    assert_failed(&mcu.play(&[REST, EXIT], ""), "its summary counts 2 passed");
    mcu.play(&[TO_RTT, FIRST, REST, BKPT], "").success();
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn an_exit_by_semihosting_is_called_one_and_its_code_counts() {
    let mcu = Mcu::start();
    mcu.play(&[FIRST, REST, EXIT], "").success();
    assert!(mcu.0.status()["targets"][0]["problem"].is_null());
    let events = mcu.0.ok("timeline", json!({"since": "10m"})).to_string();
    assert!(events.contains("mcu exited with 0 in semihost") && !events.contains("HardFault"));

    assert_failed(&mcu.play(&[FIRST, EXIT], ""), "mcu exited with 0");
    assert_failed(&mcu.play(&[FIRST, REST, EXIT_WITH, b"\x03"], ""), "mcu exited with 3");
    // The case that failed accounts for the code, so its quarantine could excuse the run.
    mcu.play(&[b"a.c:2:two:FAIL\n1 Tests 1 Failures 0 Ignored\n", EXIT_WITH, b"\x01"], "");
    assert_eq!(mcu.results(), ["fail unit/two"]);
    assert!(mcu.0.bench.path("rigd-reports/run-4/captures/run4_1.two.core").exists());
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn as_cargos_runner_it_judges_defmt_test_and_takes_its_exit_for_no_crash() {
    let mcu = Mcu::start();
    let (heats, idles) = (b"\x01\0\x01\0\0\0\x02\0\0\0", b"\x02\0\x02\0\0\0\x02\0\0\0");
    mcu.write("heater-3fa9c0e1d2b4a5f6", b"defmt\0\0\0", &[TO_RTT, heats, idles, b"\x03\0", EXIT]);
    let printed = mcu.hilctl("run heater-3fa9c0e1d2b4a5f6").success();
    assert!(printed.contains("(2/2) running `idles`...\nall tests passed!\n"), "{printed}");
    assert_eq!(mcu.results(), ["pass heater/heats", "pass heater/idles"]);

    mcu.write("heater-00a9c0e1d2b4a5f6", b"defmt\0\0\0", &[TO_RTT, heats, idles, b"\x04\0", FAULT]);
    assert_failed(&mcu.hilctl("run heater-00a9c0e1d2b4a5f6"), "  panicked at tests/heater.rs:21:9");
    assert_eq!(mcu.results(), ["pass heater/heats", "fail heater/idles"]);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn the_output_is_printed_while_the_tests_run_and_a_signal_cancels_them() {
    let mcu = Mcu::start();
    mcu.write("unit.elf", b"Terminal", &[b"\x1b[32m", FIRST]);
    let mut running = mcu.spawn("run unit.elf --timeout 1h");
    wait_until("the first case", || running.stdout().starts_with("a.c:1:one:PASS\n"));
    assert_failed(&running.interrupt(), "cancelled");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_suite_goes_on_after_a_failed_case_and_its_timeout_bounds_the_step() {
    let mcu = Mcu::start();
    let failing = b"a.c:2:two:FAIL: cold\n2 Tests 1 Failures 0 Ignored\n";
    mcu.write("unit.elf", b"Terminal", &[PAUSE, FIRST, failing, PAUSE, b"bye\n", FIRST]);
    let manifest = "
suite: {name: board}
tests:
  - id: unit
    steps:
      - flash_firmware: unit.elf
      - uart_write: {port: console, text: t}
      - expect_tests
      - uart_write: {port: console, text: q, until: 'bye[^$]*PASS', wait: 20s}
  - id: hangs
    timeout: 200ms
    steps:
      - expect_tests
";
    fs::write(mcu.0.bench.path("board.yaml"), manifest).unwrap();
    assert_failed(&mcu.hilctl("run board.yaml"), "nothing was printed");
    let expected =
        ["pass board/unit::one", "fail board/unit::two", "pass board/unit", "fail board/hangs"];
    assert_eq!(mcu.results(), expected);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_failed_case_causes_a_retry_and_verify_takes_its_test_as_a_whole() {
    let mcu = Mcu::start();
    mcu.write(
        "unit.elf",
        b"Terminal",
        &[FIRST, b"a.c:2:two:FAIL\n2 Tests 1 Failures 0 Ignored\n", EXIT],
    );
    let test = "{id: unit, retries: 1, steps: [flash_firmware: unit.elf, expect_tests]}";
    fs::write(mcu.0.bench.path("a.yaml"), format!("suite: {{name: a}}\ntests: [{test}]")).unwrap();
    assert_failed(&mcu.hilctl("run a.yaml"), "1 passed, 1 failed");
    let results = mcu.0.ok("get_results", json!({"run_id": "latest"}));
    let attempts = items(&results["results"]).iter().map(|result| result["attempts"].clone());
    assert_eq!(Vec::from_iter(attempts), [1, 2]);
    assert_failed(&mcu.hilctl("verify a.yaml"), "unit: not verified, since its baseline is `fail`");
}

#[test]
fn flawless_output_on_a_port_that_has_a_gap_is_no_pass() {
    let mut device = Pty::open();
    let daemon = Daemon::start(&rig_on(&device));
    let cursor = daemon.status()["cursor"].clone();
    device.write(&[FIRST, REST].concat());
    daemon.ok("uart_read", json!({"cursor": cursor, "until": "OK\n", "wait": "50s"}));
    assert_eq!(items(&daemon.ok("expect_tests", json!({"cursor": cursor}))["cases"]).len(), 2);
    drop(device);
    daemon.wait_for_status("the gap", |status| status["ports"][0]["gaps"] != 0);
    daemon.client().fails("expect_tests", json!({"cursor": cursor}), "inconclusive");
}

#[test]
fn options_and_rigs_that_do_not_fit_an_elf_are_refused() {
    let mut suite = on_demo("run rigs/suites/brake.yaml --timeout 1s");
    assert_fails(&run(suite.current_dir(workspace())), 2, "for an ELF with tests");
    let mut elf = hilctl();
    elf.current_dir(workspace()).words("--rig demo run rigs/virtual-mcu/unity.elf");
    assert_fails(&run(&mut elf), 2, "the rig has no target");
}
