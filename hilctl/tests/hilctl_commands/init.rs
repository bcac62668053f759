use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rigd_testkit::{Finished, binary, hilctl, run};
use tempfile::TempDir;

use crate::{Words, assert_fails, json};

/// Runs `line` in a folder whose hilctl has this shell script for its rigd.
fn beside_script(script: &str, line: &str) -> (Finished, TempDir) {
    let built = binary("hilctl");
    let folder = tempfile::tempdir_in(built.parent().unwrap()).unwrap();
    fs::hard_link(&built, folder.path().join("hilctl")).unwrap();
    // A file that this process had open for writing could be busy in another test's child.
    let write = r#"printf '#!/bin/sh\n%s\n' "$0" > rigd && chmod +x rigd"#;
    run(Command::new("sh").args(["-c", write, script]).current_dir(&folder)).success();
    let mut command = Command::new(folder.path().join("hilctl"));
    (run(command.current_dir(&folder).words(line)), folder)
}

#[test]
fn the_file_is_valid_and_replaced_only_by_force() {
    let folder = TempDir::new().unwrap();
    let here = |line| run(hilctl().current_dir(&folder).words(line));
    let said = here("init").success();
    assert!(said.contains("sudo install -D -m 644 rig.toml /etc/rigd/rig.toml"), "{said}");
    here("check rig.toml").success();
    let file = folder.path().join("rig.toml");
    let written = fs::read_to_string(&file).unwrap();
    assert_eq!(here("init -").success(), written);

    fs::write(&file, "mine").unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    assert_fails(&here("init"), 2, "add --force");
    assert_eq!(fs::read_to_string(&file).unwrap(), "mine");
    assert_eq!(json(&here("--json init --force").success())["ok"], true);
    assert_eq!(fs::read_to_string(&file).unwrap(), written);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_fails(&here("init . --force"), 2, "not a regular file");
    assert_fails(&here("--rig demo init other.toml"), 2, "the computer that it runs on");
}

#[test]
fn with_no_hardware_the_examples_in_the_comments_are_valid() {
    let (finished, folder) = beside_script(r#"echo '{"can":[],"uart":[],"probes":[]}'"#, "init");
    assert!(finished.success().contains("found 0 CAN interfaces"));
    let file = folder.path().join("rig.toml");
    let check = || run(hilctl().arg("check").arg(&file)).success();
    assert!(check().contains("0 buses and 0 ports"));
    let mut text = fs::read_to_string(&file).unwrap();
    for start in ["[", "bitrate", "device", "baud", "can_write", "uart_write"] {
        text = text.replace(&format!("\n# {start}"), &format!("\n{start}"));
    }
    fs::write(&file, text).unwrap();
    assert!(check().contains("1 bus and 1 port"));
}

#[test]
fn a_rigd_that_cannot_discover_leaves_no_file() {
    for script in ["exit 2", "echo nonsense"] {
        let (finished, folder) = beside_script(script, "init");
        assert_fails(&finished, 1, "--discover` failed");
        assert!(!folder.path().join("rig.toml").exists());
    }
}
