//! What the repository shows to users works.

use std::fs;
use std::path::{Path, PathBuf};

use rigd_testkit::{Daemon, hilctl, run, workspace};
use serde_json::Value;

use crate::support::lease;

#[test]
fn each_tools_example_in_the_manual_works_on_the_demo_rig() {
    let manual = fs::read_to_string(workspace().join("docs/reference/tools.md")).unwrap();
    let mut shown = Vec::new();
    // Some examples write files.
    let project = tempfile::tempdir().unwrap();
    run(std::process::Command::new("cp")
        .arg("-R")
        .args(["rigs", "hilctl"].map(|folder| workspace().join(folder)))
        .arg(project.path()))
    .success();
    for example in manual.lines().filter_map(|line| line.strip_prefix("hilctl --rig demo call ")) {
        let (tool, quoted) = example.split_once(' ').unwrap();
        // The demo rig has no J1939 node that could answer.
        if tool == "j1939_request" {
            continue;
        }
        let mut command = hilctl();
        command.current_dir(project.path()).args(["--rig", "demo"]);
        let arguments = quoted.trim_matches('\'');
        let daemon = arguments.contains("TOKEN").then(Daemon::demo);
        let printed = match &daemon {
            Some(daemon) => {
                let arguments = arguments.replace("TOKEN", &lease(daemon, "a reader", "1m"));
                run(daemon.hilctl().args(["call", tool, &arguments]))
            }
            None => run(command.args(["call", tool, arguments])),
        };
        let result: Value = serde_json::from_str(&printed.success()).unwrap();
        assert_eq!(result["ok"], true, "{example}");
        shown.push(tool.to_owned());
    }
    shown.extend(show_those_with_history(&manual));
    let listed = Daemon::demo().client().tools();
    assert!(!listed.is_empty());
    for tool in listed {
        assert!(shown.contains(&tool), "docs/reference/tools.md has no example of {tool}");
    }
}

/// In the manual's order, after a run that failed. A reported run has a daemon of its own.
fn show_those_with_history(manual: &str) -> Vec<String> {
    let (triaged, reporting) = (Daemon::demo(), Daemon::demo());
    crate::triage::run_suite(&triaged, 50);
    let contracts = triaged.bench.path("contracts");
    let contract =
        r#"{"component": "BrakeController", "outputs": [{"signal": "BrakeStatus.Pressure"}]}"#;
    fs::create_dir(&contracts).unwrap();
    fs::write(contracts.join("BrakeController.json"), contract).unwrap();
    let token = lease(&reporting, "a reader", "5m");
    let examples = manual.lines().filter_map(|line| line.strip_prefix("hilctl call "));
    let examples = examples.filter_map(|example| example.split_once(' '));
    // These need a target, a run with Python tests, or a lab.
    let needs_more = |tool: &str| {
        tool.starts_with("debug_")
            || tool.starts_with("gdb_")
            || ["expect_crash", "expect_tests", "get_core_dump", "next_test"].contains(&tool)
            || ["register_rig", "lab_status", "drain_bench", "pick_bench"].contains(&tool)
    };
    let show = |(tool, quoted): (&str, &str)| {
        let arguments = quoted.trim_matches('\'').replace("TOKEN", &token);
        let daemon = match tool {
            "cancel_run" => {
                let endless =
                    serde_json::json!([{"expect": {"message": "BrakeDemand", "silence": "1h"}}]);
                let daemon = Daemon::demo();
                daemon.ok("run_test_suite", serde_json::json!({"steps": endless, "clock": "real"}));
                &{ daemon }
            }
            _ if quoted.contains("TOKEN") => &reporting,
            _ => &triaged,
        };
        run(daemon.hilctl().current_dir(daemon.bench.folder()).args(["call", tool, &arguments]))
            .success();
        tool.to_owned()
    };
    examples.filter(|(tool, _)| !needs_more(tool)).map(show).collect()
}

fn rig_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(rig_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "toml") {
            files.push(path);
        }
    }
    files
}

// They are only checked: starting one would set up a developer's real can0.
#[test]
fn every_example_rig_loads() {
    let files = rig_files(&workspace().join("rigs"));
    assert!(!files.is_empty());
    for file in files {
        run(hilctl().arg("check").arg(file)).success();
    }
}
