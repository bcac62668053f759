//! The store of firmware files, as a plain MCP client uses it.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rigd_testkit::Daemon;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const HEX: &str = ":04000000DEADBEEFC4\n:02100000AABB89\n:00000001FF\n";

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn whole(name: &str, bytes: impl AsRef<[u8]>) -> Value {
    json!({"name": name, "data": STANDARD.encode(bytes)})
}

fn question(bytes: &[u8]) -> Value {
    json!({"name": "a.bin", "size": bytes.len(), "sha256": sha256(bytes)})
}

fn piece(bytes: &[u8], offset: usize, data: &[u8]) -> Value {
    let mut piece = question(bytes);
    piece["offset"] = offset.into();
    piece["data"] = STANDARD.encode(data).into();
    piece
}

fn has(daemon: &Daemon, bytes: &[u8]) -> bool {
    daemon.ok("artifact_upload", question(bytes))["complete"] == true
}

#[test]
fn an_upload_is_parsed_named_by_its_hash_and_outlasts_a_restart() {
    let mut daemon = Daemon::start("");
    let stored = daemon.ok("artifact_upload", whole("../../build/app.hex", HEX));
    assert_eq!(stored["artifact"], sha256(HEX.as_bytes()));
    assert_eq!((&stored["name"], &stored["format"]), (&json!("app.hex"), &json!("hex")));
    assert_eq!(
        stored["segments"],
        json!([{"address": "0x00000000", "size": 4}, {"address": "0x00001000", "size": 2}])
    );
    daemon.restart();
    assert!(has(&daemon, HEX.as_bytes()));
}

#[test]
fn what_is_not_firmware_is_refused_and_not_kept() {
    let daemon = Daemon::start("");
    for (name, bytes, expected) in [
        ("app.elf", &b"\x7fELF"[..], "cut short"),
        ("app.elf", b"hello", "does not begin as an ELF"),
        ("app.hex", HEX.replace("89", "88").as_bytes(), "line 2 has the checksum 88"),
        ("notes.txt", b"hello", "neither an ELF nor Intel HEX"),
        ("app.bin", b"", "empty"),
    ] {
        let refusal =
            daemon.client().fails("artifact_upload", whole(name, bytes), "artifact_invalid");
        assert!(refusal["summary"].as_str().unwrap().contains(expected), "{refusal}");
    }
    assert_eq!(fs::read_dir(daemon.bench.state().join("artifacts")).unwrap().count(), 0);
}

#[test]
fn pieces_may_repeat_but_not_skip_and_must_add_up_to_their_hash() {
    let daemon = Daemon::start("");
    let (mut client, file) = (daemon.client(), b"abcdef");
    assert_eq!(client.ok("artifact_upload", piece(file, 0, b"ab"))["received"], 2);
    let skipped = client.fails("artifact_upload", piece(file, 4, b"ef"), "invalid_argument");
    assert_eq!(skipped["received"], 2);
    client.fails("artifact_upload", piece(file, 2, b"cdeX"), "artifact_invalid");
    assert_eq!(client.ok("artifact_upload", question(file))["received"], 0);

    assert_eq!(client.ok("artifact_upload", piece(file, 0, b"abcd"))["complete"], false);
    assert_eq!(client.ok("artifact_upload", piece(file, 0, b"ab"))["received"], 4);
    assert_eq!(client.ok("artifact_upload", piece(file, 4, b"ef"))["complete"], true);
}

#[test]
fn the_store_keeps_to_its_limits_by_dropping_what_is_used_least() {
    let daemon = Daemon::start("artifacts = { max_size = '2KiB', max_total = '4KiB' }");
    daemon.client().fails("artifact_upload", question(&[0; 2049]), "artifact_too_large");
    let [first, second, third] = [1, 2, 3].map(|fill| [fill; 2048]);
    daemon.ok("artifact_upload", whole("a.bin", first));
    daemon.ok("artifact_upload", whole("a.bin", second));
    assert!(has(&daemon, &first));
    daemon.ok("artifact_upload", whole("a.bin", third));
    assert_eq!([first, second, third].map(|file| has(&daemon, &file)), [true, false, true]);
}

#[test]
fn a_copy_that_has_rotted_on_disk_is_asked_for_again() {
    let daemon = Daemon::start("");
    daemon.ok("artifact_upload", whole("a.bin", "abc"));
    fs::write(daemon.bench.state().join(format!("artifacts/{}.bin", sha256(b"abc"))), "abd")
        .unwrap();
    assert!(!has(&daemon, b"abc"));
}
