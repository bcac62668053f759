//! Measuring: the command, sweeps in runs, and the project's specifications.

use std::fs;

use rigd_testkit::{Daemon, hilctl, items, run, workspace};
use serde_json::{Value, json};

use crate::{Words, assert_fails, json};

fn product() -> String {
    fs::read_to_string(workspace().join("rigs/products/regulator.yaml")).unwrap()
}

fn results(daemon: &Daemon) -> Vec<Value> {
    let list = daemon.ok("get_results", json!({"run_id": "latest", "details": true}));
    items(&list["results"]).iter().map(|row| row["details"].clone()).collect()
}

#[test]
fn the_example_regulator_fails_in_one_corner_on_both_clocks() {
    let daemon =
        Daemon::start(&fs::read_to_string(workspace().join("rigs/regulator.toml")).unwrap());
    let example = || {
        let mut command = daemon.hilctl();
        command.current_dir(workspace()).words("run rigs/regulator.yaml");
        command
    };
    for clock in ["simulated", "real"] {
        let finished = run(example().args(["--clock", clock]));
        assert_eq!(finished.code, Some(1), "{finished:?}");
        let said = "vout at vin=4.5, load=1.5 is 3.05 V, and must be from 3.201 to 3.399 V";
        assert!(finished.stdout.contains(said), "{finished:?}");
        let all = results(&daemon);
        let bad = Vec::from_iter(all.iter().filter(|it| it["status"] != "pass"));
        assert_eq!((all.len(), bad.len()), (12, 1));
        assert_eq!(bad[0]["test_id"], "regulation[vin=4.5, load=1.5]");
        let attempt = &bad[0]["attempts"][0];
        assert!(attempt["evidence"]["capture"]["events"].as_u64().unwrap() > 0);
        let measurement = &attempt["steps"][4]["measurement"];
        assert_eq!(measurement["conditions"], json!({"vin": 4.5, "load": 1.5}));
        assert_eq!(measurement["instrument"]["virtual"], true);
    }
    let one = run(example().args(["--test", "regulation[vin=5, load=1]"])).success();
    assert!(one.contains("1 passed"), "{one}");
}

#[test]
fn what_was_not_judged_never_passes() {
    let daemon = Daemon::demo();
    let suite = "suite: s
tests:
  - id: banded
    sweeps: [{n: [1, 2]}]
    steps:
      - measure: {channel: ecu.voltage, limit: {bands: [{when: {n: 1}, low: 11}]}}
  - {id: after, depends_on: banded, steps: [measure: {value: 1, limit: {low: 0}}]}
  - {id: logs, steps: [measure: {channel: ecu.voltage, record_only: true}]}
  - {id: amps, steps: [measure: {channel: ecu.voltage, limit: {low: 0, unit: A}}]}
";
    fs::write(daemon.bench.path("s.yaml"), suite).unwrap();
    let within = |line: &str| run(daemon.hilctl().current_dir(daemon.bench.folder()).words(line));
    let checked = within("check s.yaml");
    assert_fails(&checked, 2, "s.yaml:6: ecu.voltage at n=2 cannot be judged");
    assert_fails(&checked, 2, "s.yaml:9: ecu.voltage is in V, and its limit in A");
    assert_eq!(within("run s.yaml --test banded,after,logs,amps").code, Some(1));
    let all = results(&daemon);
    let statuses = Vec::from_iter(all.iter().map(|it| &it["status"]));
    assert_eq!(statuses, ["pass", "error", "skip", "skip", "error"]);
    assert_eq!(all[3]["attempts"][0]["steps"][0]["measurement"]["outcome"], "done");
    assert_eq!(within("run s.yaml --test logs").code, Some(1));
}

#[test]
fn a_channel_is_measured_and_a_signal_of_our_own_only_if_asked() {
    let daemon = Daemon::demo();
    let measure = |line: &str| run(daemon.hilctl().arg("measure").words(line));
    let said = measure("ecu.voltage --nominal 12 --tolerance-pct 5 --unit V").success();
    assert!(said.contains("is 12 V, which is from 11.4 to 12.6 V"), "{said}");
    assert_fails(&measure("ecu.voltage --high 12 --comparator lt"), 1, "must be below 12 V");
    measure("--signal BrakeStatus.Pressure --low 0 --high 200 --within 30s").success();
    let steps = |own: bool, within: &str| {
        let limit = json!({"nominal": 40, "tolerance_pct": 10});
        json!([
            {"signal_set": {"signal": "BrakeDemand.Demand", "value": 40}},
            {"measure": {"signal": "BrakeDemand.Demand", "limit": limit, "own": own, "within": within}},
        ])
    };
    for clock in ["real", "simulated"] {
        for (own, within, status) in [(true, "10s", "pass"), (false, "100ms", "error")] {
            let started =
                daemon.ok("run_test_suite", json!({"steps": steps(own, within), "clock": clock}));
            daemon.ok("get_run_summary", json!({"run_id": started["run_id"], "wait": "60s"}));
            let result = &results(&daemon)[0];
            assert_eq!(result["status"], status, "{result}");
            assert_eq!(result["attempts"][0]["steps"][1]["measurement"]["own"], own);
        }
    }
}

#[test]
fn specifications_are_saved_listed_read_and_judged_by() {
    let daemon = Daemon::demo();
    let folder = daemon.bench.folder();
    let within = |line: &str| run(daemon.hilctl().current_dir(folder).words(line));
    let call = |tool: &str, arguments: Value| {
        let arguments = arguments.to_string();
        json(&run(daemon.hilctl().current_dir(folder).args(["call", tool, &arguments])).stdout)
    };
    fs::write(folder.join("draft.yaml"), product().replace("direction", "directon")).unwrap();
    assert_fails(&within("check draft.yaml"), 2, "draft.yaml:11: unknown key `directon`");
    assert_fails(&within("specs save draft.yaml"), 2, "draft.yaml:11: ");
    fs::write(folder.join("draft.yaml"), product()).unwrap();
    assert!(within("specs save draft.yaml").success().contains("products/regulator.yaml"));

    let variant = |revision| json!({"id": "hot", "base": "regulator", "revision": revision});
    assert_eq!(call("save_specification", json!({"content": variant("B")}))["written"], true);
    assert_eq!(call("save_specification", json!({"content": variant("C")}))["ok"], false);
    let outside = json!({"content": product(), "path": "../out.yaml"});
    assert_eq!(call("save_specification", outside)["error_type"], "path_not_allowed");
    let read = call("get_specification", json!({"id": "hot"}));
    assert_eq!(
        (&read["data"]["revision"], &read["data"]["name"]),
        (&json!("B"), &json!("3.3 V regulator"))
    );
    let again = json!({"content": read["data"], "overwrite": true});
    assert_eq!(call("save_specification", again)["replaces"], true);
    assert_eq!(call("get_specification", json!({"id": "hot"}))["data"], read["data"]);
    assert_eq!(
        call("list_specifications", json!({}))["items"][0]["characteristics"],
        json!(["vout"])
    );
    assert!(within("check products").success().contains("2 specifications are valid"));

    let conditions = json!({"vin": 5, "load": 1});
    let request =
        json!({"value": 3.39, "name": "vout", "product": "hot", "conditions": conditions});
    assert_eq!(call("measure", request)["outcome"], "passed");
    let line = "measure --value 3.39 --name vout --part hot --condition vin=5 --condition load=.1";
    assert_fails(&within(line), 1, "must be from 3.267 to 3.333 V");
    assert_eq!(json(&run(hilctl().words("schema part")).success())["title"], "rigd product");
}
