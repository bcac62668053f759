//! A local `path` becomes an upload.

use std::fs;
use std::os::unix::fs::symlink;

use rigd_testkit::{Daemon, run};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::mcp::serve;
use crate::{Words, assert_fails};

/// The daemon's folder gets `outside.bin`, and a `project` with `top.bin` and `build/app.bin`.
fn with_project() -> (Daemon, std::path::PathBuf) {
    let daemon = Daemon::start("");
    let project = daemon.bench.path("project");
    fs::create_dir_all(project.join("build")).unwrap();
    for file in ["../outside.bin", "top.bin", "build/app.bin"] {
        fs::write(project.join(file), file).unwrap();
    }
    (daemon, project)
}

#[test]
fn a_file_that_a_person_names_is_sent_in_pieces_from_anywhere() {
    let (daemon, project) = with_project();
    let bytes: Vec<u8> = (0..700_000_u32).flat_map(u32::to_le_bytes).collect();
    fs::write(daemon.bench.path("big.bin"), &bytes).unwrap();
    let call = |path: &str| {
        let arguments = json!({"path": path}).to_string();
        run(daemon.hilctl().current_dir(&project).words("call artifact_upload").arg(arguments))
    };
    let stored = crate::json(&call("../big.bin").success());
    assert_eq!(stored["artifact"], hex::encode(Sha256::digest(&bytes)));
    assert_eq!((&stored["complete"], &stored["name"]), (&json!(true), &json!("big.bin")));
    assert_fails(&call("absent.elf"), 2, "cannot read absent.elf");
    assert_fails(&call("build"), 2, "not a regular file");
}

#[test]
fn no_path_of_an_agent_leads_out_of_the_working_folder() {
    let (daemon, project) = with_project();
    let outside = daemon.bench.path("outside.bin");
    symlink(&outside, project.join("link.bin")).unwrap();
    symlink(daemon.bench.folder(), project.join("up")).unwrap();
    symlink(daemon.bench.path("absent.bin"), project.join("dangling.bin")).unwrap();
    symlink("build/app.bin", project.join("latest.bin")).unwrap();
    let (mut client, _server) = serve(daemon.hilctl().current_dir(&project).arg("mcp"));
    for path in ["top.bin", "build/../top.bin", "latest.bin"] {
        client.ok("artifact_upload", json!({"path": path, "name": null}));
    }
    for path in [
        outside.to_str().unwrap(),
        "../outside.bin",
        "../absent.bin",
        "../project-2/app.bin",
        "absent/../../outside.bin",
        "link.bin",
        "up/outside.bin",
        "dangling.bin",
    ] {
        client.fails("artifact_upload", json!({"path": path}), "path_not_allowed");
    }
    client.fails("artifact_upload", json!({"path": "build/absent.bin"}), "artifact_not_found");
    client.fails("artifact_upload", json!({"path": "top.bin", "data": "AA"}), "invalid_argument");
    daemon.client().fails("artifact_upload", json!({"path": outside}), "invalid_argument");
}

#[test]
fn the_project_file_sets_the_roots_and_a_flag_overrides_it() {
    let (daemon, project) = with_project();
    let allowed = |line: &str| {
        let (mut client, _server) = serve(daemon.hilctl().current_dir(&project).words(line));
        ["../outside.bin", "top.bin", "build/app.bin"]
            .map(|path| client.call("artifact_upload", json!({"path": path}))["ok"] == true)
    };
    fs::write(project.join(".hilctl.toml"), "\u{feff}allowed_roots = ['build']\r\n").unwrap();
    assert_eq!(allowed("mcp"), [false, false, true]);
    assert_eq!(allowed("mcp --root .."), [true, true, true]);
    fs::write(project.join(".hilctl.toml"), "allowed_root = ['build']").unwrap();
    assert_fails(&run(daemon.hilctl().current_dir(&project).arg("mcp")), 2, "allowed_roots");
}

#[test]
fn a_server_that_was_started_in_the_top_folder_has_no_roots() {
    let (daemon, project) = with_project();
    let (mut client, _server) = serve(daemon.hilctl().current_dir("/").arg("mcp"));
    client.fails("artifact_upload", json!({"path": project.join("top.bin")}), "path_not_allowed");
}
