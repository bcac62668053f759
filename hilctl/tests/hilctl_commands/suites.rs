//! Checking, listing, saving and importing what suites need.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Finished, hilctl, run, workspace};
use serde_json::json;

use crate::mcp::serve;
use crate::{Words, assert_fails, json};

const ALIVE: &str = "\
suite: {name: alive}
tests:
  - id: sends
    steps:
      - expect: {signal: BrakeStatus.Pressure, min: 0}
";

fn write(folder: &Path, path: &str, text: &str) -> PathBuf {
    let path = folder.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

/// With no daemon at the usual place.
fn within(folder: &Path, line: &str) -> Finished {
    run(hilctl().current_dir(folder).env("RIGD_SOCKET", folder.join("none.sock")).words(line))
}

#[test]
fn a_suite_is_checked_as_far_as_there_is_a_rig() {
    let daemon = Daemon::demo();
    let folder = daemon.bench.folder();
    write(folder, "tests/alive.yaml", ALIVE);
    write(folder, "slip.yaml", &ALIVE.replace("Pressure", "Presure"));
    write(folder, "lacking.yaml", &format!("{ALIVE}hardware:\n  required: [can9]\n"));
    write(
        folder,
        "idle.yaml",
        &ALIVE.replace("expect: {", "signal_read: {").replace(", min: 0", ""),
    );
    assert!(within(folder, "check slip.yaml").success().contains("were not checked"));
    assert_fails(
        &within(folder, "check idle.yaml"),
        2,
        "idle.yaml:3: the test sends asserts nothing",
    );
    assert_fails(&within(folder, "check absent.yaml"), 2, "cannot read absent.yaml");
    assert_fails(&within(folder, "--socket none.sock check tests"), 3, "no rigd is running");
    for rig in ["--rig demo".to_owned(), format!("--socket {}", daemon.bench.socket().display())] {
        let check = |file| within(folder, &format!("{rig} check {file}"));
        assert!(check("tests").success().contains("tests/alive.yaml is valid for the rig demo"));
        assert_fails(&check("slip.yaml"), 2, "slip.yaml:5: there is no signal called");
        assert_fails(&check("lacking.yaml"), 2, "lacking.yaml:7: the suite requires `can9`");
        assert_eq!(json(&check("--json slip.yaml").stdout)["problems"][0]["line"], 5);
    }
}

#[test]
fn the_tests_of_a_project_are_listed() {
    let bench = Bench::new("");
    let folder = bench.folder();
    write(folder, "a/alive.yaml", &format!("{ALIVE}  - {{id: later, enabled: false}}\n"));
    write(folder, "b/other.yml", &ALIVE.replace("alive", "other"));
    write(folder, "b/compose.yaml", "services: {}\n");
    write(folder, "target/copy.yaml", ALIVE);
    write(folder, "target/CACHEDIR.TAG", "");
    let (mut client, _server) = serve(hilctl().current_dir(folder).words("--rig demo mcp"));
    let one = client.ok("list_tests", json!({"suite_path": "a/alive.yaml"}));
    assert_eq!(
        json!([one["suite_name"], one["test_count"], one["enabled_count"]]),
        json!(["alive", 2, 1])
    );
    assert_eq!(json!([one["tests"][0]["id"], one["tests"][0]["timeout"]]), json!(["sends", 30.0]));
    let page = client.ok("list_tests", json!({"offset": 1, "limit": 1}));
    assert_eq!(
        json!([page["test_count"], page["tests"][0]["id"], page["next_offset"]]),
        json!([3, "later", 2])
    );
    client.fails("list_tests", json!({"suite_path": "../alive.yaml"}), "path_not_allowed");
    write(folder, "c/leak.yaml", &format!("{ALIVE}include: ../../outside.yaml\n"));
    client.fails("list_tests", json!({"suite_path": "c/leak.yaml"}), "path_not_allowed");
}

#[test]
fn a_suite_is_saved_only_if_it_is_valid_and_in_the_project() {
    let bench = Bench::new("");
    let project = bench.path("project");
    let pipeline = write(&project, ".gitlab-ci.yml", "stages: [test]\n");
    let (mut client, _server) = serve(hilctl().current_dir(&project).words("--rig demo mcp"));
    let save = |path, content: &str| json!({"suite_path": path, "content": content});
    let with = |mut arguments: serde_json::Value, flag: &str| {
        arguments[flag] = true.into();
        arguments
    };
    let slip = ALIVE.replace("Pressure", "Presure");
    client.fails("save_suite", save("t/a.yaml", &slip), "suite_invalid");
    let dry = client.ok("save_suite", with(save("t/a.yaml", ALIVE), "dry_run"));
    assert_eq!(json!([dry["written"], dry["checked_against_rig"]]), json!([false, true]));
    assert!(!project.join("t").exists());

    client.ok("save_suite", save("t/a.yaml", ALIVE));
    let changed = ALIVE.replace("min: 0", "min: 1");
    client.fails("save_suite", save("t/a.yaml", &changed), "invalid_argument");
    assert_eq!(fs::read_to_string(project.join("t/a.yaml")).unwrap(), ALIVE);
    client.ok("save_suite", with(save("t/a.yaml", &changed), "overwrite"));
    assert_eq!(fs::read_to_string(project.join("t/a.yaml")).unwrap(), changed);
    client.ok("save_suite", save("t/blocks.yaml", "blocks: {wait: [sleep: 1s]}"));

    client.fails("save_suite", save("../a.yaml", ALIVE), "path_not_allowed");
    client.fails("save_suite", save("build.rs", ALIVE), "invalid_argument");
    client.fails(
        "save_suite",
        with(save(".gitlab-ci.yml", ALIVE), "overwrite"),
        "path_not_allowed",
    );
    assert_eq!(fs::read_to_string(pipeline).unwrap(), "stages: [test]\n");
}

const CRUCIHIL_RIG: &str = r#"
[rig]
name = "pump_bench"
platform = "imx8"
backend = "virtual"
[rig.can.main]
interface = "can0"
bitrate = 250000
backend = "virtual"
[rig.ethernet.eth0]
interface = "eth0"
[rig.power.pump]
backend = "virtual_power"
default = "on"
[rig.power.psu]
backend = "bench_psu"
[rig.gpio.ignition]
pin = 17
direction = "out"
[rig.ecus.pump_ecu]
name = "Pump"
logical_address = 0x7E1
transport = "can_isotp"
can_interface = "main"
[rig.definitions]
can_dbc = "defs/pump.dbc"
[rig.cloud]
url = "https://example.com"
api_key = "not-for-copying"
"#;

#[test]
fn crucihils_rig_is_imported_and_fits_its_suite() {
    let bench = Bench::new("");
    let folder = bench.folder();
    write(folder, "defs/pump.dbc", &fs::read_to_string(workspace().join("rigs/demo.dbc")).unwrap());
    write(folder, "rigs/theirs.toml", CRUCIHIL_RIG);
    let imported =
        json(&within(folder, "--json import rigs/theirs.toml -o rigs/ours.toml").success());
    let (text, notes) = (imported["text"].as_str().unwrap(), imported["notes"].to_string());
    for line in
        ["bitrate = 250000", r#"dbc = ["../defs/pump.dbc"]"#, "safe = true", "response_id = 0x7e9"]
    {
        assert!(text.contains(line), "{text}");
    }
    assert!(
        ["rig.ethernet", "rig.power.psu", "rig.cloud"].iter().all(|it| notes.contains(it)),
        "{notes}"
    );
    assert!(!imported.to_string().contains("not-for-copying"));

    let setup = "    setup: [power.on: pump, gpio.set: {pin: 17, value: true}, sim.start: Lamp]\n";
    write(folder, "suite.yaml", &format!("{ALIVE}{setup}"));
    within(folder, "--rig rigs/ours.toml check suite.yaml").success();
    write(folder, "broken.toml", &CRUCIHIL_RIG.replace("pin = 17", "pin = \"x\""));
    assert_fails(&within(folder, "import broken.toml"), 2, "broken.toml: line 18");
}

#[test]
#[ignore = "needs Python"]
fn the_schemas_take_every_example_and_refuse_a_slip() {
    let bench = Bench::new("");
    let refused = |kind: &str, files: Vec<PathBuf>| {
        let schema = run(hilctl().args(["schema", kind])).success();
        let script = workspace().join("hilctl/tests/python/validate.py");
        let schema = write(bench.folder(), "schema.json", &schema);
        run(Command::new("python3").arg(script).arg(schema).args(files)).success()
    };
    let examples = |folder: &str, extension: &str| {
        let all = fs::read_dir(workspace().join(folder)).unwrap().map(|it| it.unwrap().path());
        let all = Vec::from_iter(all.filter(|it| it.extension().is_some_and(|it| it == extension)));
        assert!(all.len() >= 3);
        all
    };
    assert_eq!(refused("rig", examples("rigs", "toml")), "");
    assert_eq!(refused("suite", examples("rigs/suites", "yaml")), "");
    let slip = write(bench.folder(), "slip.toml", "can.can0.bitrat = 1");
    assert!(refused("rig", vec![slip]).contains("bitrat"));
    for (right, wrong) in [("min", "minn"), ("expect", "expct"), ("steps", "step")] {
        let slip = write(bench.folder(), "slip.yaml", &ALIVE.replace(right, wrong));
        assert!(refused("suite", vec![slip]).contains(wrong));
    }
}

#[test]
fn the_example_suites_fit_their_rigs() {
    for rig in ["demo", "rigs/slow-brake.toml", "rigs/virtual-mcu.toml"] {
        within(&workspace(), &format!("--rig {rig} check rigs/suites")).success();
    }
}

#[test]
fn the_brake_suite_tells_a_sound_ecu_from_a_slow_one() {
    let bench = Bench::new("");
    let suite = workspace().join("rigs/suites/brake.yaml");
    let on = |rig: &Path| {
        run(hilctl().current_dir(bench.folder()).arg("--rig").arg(rig).arg("run").arg(&suite))
    };
    on(Path::new("demo")).success();
    let slow = on(&workspace().join("rigs/slow-brake.toml"));
    let said = format!("{}{}", slow.stdout, slow.stderr);
    assert!(slow.code == Some(1) && said.contains("at least 75 bar within 200ms"), "{slow:?}");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn the_firmware_suite_flashes_the_virtual_mcu_and_reads_its_console() {
    let bench = Bench::new("");
    let [rig, suite] = ["rigs/virtual-mcu.toml", "rigs/suites/firmware.yaml"];
    let mut command = hilctl();
    command.current_dir(bench.folder()).arg("--rig").arg(workspace().join(rig));
    let printed = run(command.words("--json run").arg(workspace().join(suite))).success();
    assert_eq!(json(&printed)["passed"], 3, "{printed}");
}
