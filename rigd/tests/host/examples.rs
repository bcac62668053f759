//! What the repository shows to users works.

use std::fs;
use std::path::{Path, PathBuf};

use rigd_testkit::{Daemon, hilctl, run, workspace};
use serde_json::Value;

use crate::support::lease;

#[test]
fn each_tools_example_in_the_manual_works_on_the_demo_rig() {
    let manual = fs::read_to_string(workspace().join("docs/tools.md")).unwrap();
    let mut shown = Vec::new();
    for example in manual.lines().filter_map(|line| line.strip_prefix("hilctl --rig demo call ")) {
        let (tool, quoted) = example.split_once(' ').unwrap();
        let mut command = hilctl();
        command.current_dir(workspace()).args(["--rig", "demo"]);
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
    let listed = Daemon::demo().client().tools();
    assert!(!listed.is_empty());
    for tool in listed {
        assert!(shown.contains(&tool), "docs/tools.md has no example of {tool}");
    }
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
