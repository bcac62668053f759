//! Test projects, Litmus's station and fixture files, and matching.

use std::fs;

use rigd_testkit::{Finished, hilctl, run};
use serde_json::json;
use tempfile::TempDir;

use crate::{Words, assert_fails, json};

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        project.run("init --project").success();
        project
    }

    fn run(&self, line: &str) -> Finished {
        run(hilctl().current_dir(&self.0).words(line))
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn a_new_project_passes_and_replaces_nothing() {
    let project = Project::new();
    let said = project.run("--rig rig.toml run suites").success();
    assert!(said.contains("6 passed"), "{said}");
    project.write("README.md", "mine");
    assert_eq!(json(&project.run("--json init --project").success())["created_files"], json!([]));
    assert_eq!(project.read("README.md"), "mine");
}

#[test]
fn a_match_names_each_channel_or_what_is_missing() {
    let project = Project::new();
    let line = "--json --rig rig.toml match regulator";
    for line in [line, &format!("{line} --fixture regulator")] {
        let needs = &json(&project.run(line).success())["needs"];
        assert_eq!([&needs[0]["channel"], &needs[1]["channel"]], ["psu.voltage", "dmm.voltage"]);
    }
    project.write("rig.toml", &project.read("rig.toml").replace("max = 14", "max = 9"));
    let fixture = project.read("fixtures/regulator.yaml");
    project.write("fixtures/other.yaml", &fixture.replace("dmm, dut_pin", "scope, uut_pin"));
    let finished = project.run(&format!("{line} --fixture other"));
    assert_eq!(finished.code, Some(1));
    let missing = [
        "vin: it needs 12 V, and psu.voltage ends at 9 V",
        "vout: the rig has no instrument `scope`",
    ];
    assert_eq!(json(&finished.stdout)["missing"], json!(missing));
    project.write("fixtures/other.yaml", &fixture.replace("dut_pin: VOUT", "dutpin: VOUT"));
    assert_fails(&project.run(&format!("{line} --fixture other")), 2, ":5: unknown key `dutpin`");
}

const STATION: &str = "\u{feff}id: bench_1\r
name: Bench 1\r
instruments:\r
  dmm: {type: dmm, resource: 'TCPIP0::meter.invalid::5555::SOCKET', mock_config: {measure_dc_voltage: 3.31}}\r
  psu: {type: psu, resource: 'USB0::0x2A8D::0x1102::MY123::INSTR', mock_config: {measure_voltage: 5.0}}\r
  eload: {type: eload, resource: 'ASRL/dev/ttyUSB7::INSTR'}\r
  old: {type: dmm, resource: 'GPIB0::5::INSTR'}\r
";

#[test]
fn a_station_becomes_instruments_and_what_is_left_out_is_named() {
    let project = Project::new();
    project.write("station.yaml", STATION);
    let imported = json(&project.run("--json import station.yaml").success());
    let rig: toml::Table = imported["text"].as_str().unwrap().parse().unwrap();
    let instruments = json!(rig["instrument"]);
    assert_eq!(instruments["dmm"]["address"], "meter.invalid:5555");
    assert_eq!(instruments["eload"]["device"], "/dev/ttyUSB7");
    assert_eq!(instruments["psu"]["identity"], "MY123");
    assert_eq!(instruments["psu"]["channels"]["voltage"]["max"], 0);
    assert!(imported["notes"].to_string().contains("instruments.old: left out"));

    project.run("import station.yaml --virtual -o mock.toml").success();
    let read = project.run(r#"--rig mock.toml call channel_read {"channel":"dmm.voltage"}"#);
    assert_eq!(json(&read.success())["value"], 3.31);
}

#[test]
fn each_file_of_a_project_has_a_schema_and_is_checked() {
    let project = Project::new();
    let fixture = project.read("fixtures/regulator.yaml");
    project.write("test_it.py", "");
    for (kind, file, text, key) in [
        ("fixture", "wiring.yaml", fixture.as_str(), "product_id"),
        ("station", "bench.yaml", STATION, "name"),
        ("sidecar", "test_it.yaml", "characteristics: [a]\nlimits: {a: {high: 1}}", "limits"),
        ("project", "litmus.yaml", "default_station: bench", "default_station"),
    ] {
        let schema = json(&project.run(&format!("schema {kind}")).success());
        assert!(schema["properties"][key].is_object(), "{schema}");
        project.write(file, text);
        let said = project.run(&format!("check {file}")).success();
        assert!(said.contains(&format!("{file} is a valid {kind}")), "{said}");
        project.write(file, &text.replacen(key, &format!("{key}x"), 1));
        assert_fails(&project.run(&format!("check {file}")), 2, &format!("unknown key `{key}x`"));
    }
    let said = project.run("check products fixtures").success();
    assert!(said.contains("valid specification; fixtures/regulator.yaml is a valid"), "{said}");
}

#[test]
fn an_agent_is_offered_the_way_from_a_datasheet_to_a_test() {
    let (mut client, _server) = crate::mcp::serve(&mut crate::on_demo("mcp"));
    let prompt = client.request("prompts/get", json!({"name": "datasheet-to-test"})).to_string();
    assert!(prompt.contains("save_specification") && prompt.contains("match_product"), "{prompt}");
}
