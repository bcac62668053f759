//! A run's files, and the DBCs that it brings.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rigd_testkit::{Daemon, column, items, text};
use serde_json::{Value, json};

use super::{finished, run_through, short_suite, start};
use crate::support::{QUIET_RIG, lease};

pub fn upload(daemon: &Daemon, name: &str, content: &[u8]) -> Value {
    let file = json!({"name": name, "data": STANDARD.encode(content)});
    daemon.ok("artifact_upload", file)["artifact"].take()
}

#[test]
fn files_come_as_text_or_as_artifacts() {
    let daemon = Daemon::start(QUIET_RIG);
    let artifact = upload(&daemon, "tests/SHORT.YML", short_suite().as_bytes());
    assert_eq!(upload(&daemon, "again.yaml", short_suite().as_bytes()), artifact);
    let call = |files: Value| json!({"suite_path": "a.yaml", "files": files});
    let run = run_through(&daemon, call(json!([{"path": "a.yaml", "artifact": artifact}])));
    assert_eq!((&run["suite_name"], &run["passed"]), (&json!("short"), &json!(1)), "{run}");

    let good = json!({"path": "a.yaml", "text": short_suite()});
    for (files, error_type, words) in [
        (json!([]), "invalid_argument", "hilctl"),
        (json!([good, good]), "invalid_argument", "twice"),
        (json!([{"path": "a.yaml"}]), "invalid_argument", "`text`"),
        (json!([{"path": "a.yaml", "artifact": "00".repeat(32)}]), "artifact_not_found", "upload"),
    ] {
        let refusal = daemon.client().fails("run_test_suite", call(files), error_type);
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
}

const OWN_DBC: &[u8] = b"BO_ 1445 Own: 1 Rig\n SG_ Heat : 0|8@1+ (1,0) [0|255] \"\xb0C\" Device\n";

fn with_own_dbc(daemon: &Daemon, last_step: &str, lease: &str) -> Value {
    let manifest = format!(
        "suite: {{name: own}}
definitions: {{can_dbc: own.dbc}}
tests:
  - id: heats
    timeout: 3600
    steps:
      - signal_set: {{signal: Own.Heat, value: 40}}
      - expect: {{signal: Own.Heat, equals: 40, own: true, within: 30s}}
      - {last_step}"
    );
    let dbc = json!({"path": "own.dbc", "artifact": upload(daemon, "own.dbc", OWN_DBC)});
    let files = json!([{"path": "own.yaml", "text": manifest}, dbc]);
    json!({"suite_path": "own.yaml", "files": files, "clock": "real", "lease": lease})
}

#[test]
fn a_suites_own_dbc_is_in_force_for_its_lease_and_run_only() {
    let mut daemon = Daemon::start("can.body.driver = 'virtual'\npermissions.can_write = true");
    let held = lease(&daemon, "me", "5m");
    let knows_it = |daemon: &Daemon, lease: &str| {
        daemon.client().call("list_signals", json!({"lease": lease})).to_string().contains("Heat")
    };
    let run = run_through(&daemon, with_own_dbc(&daemon, "sleep: 1ms", &held));
    assert_eq!(
        (&run["passed"], column(items(&run["dbcs"]), "file")),
        (&json!(1), json!(["own.dbc"])),
        "{run}"
    );
    assert!(!knows_it(&daemon, &held));

    let id = start(&daemon, with_own_dbc(&daemon, "sleep: 30m", &held));
    daemon.wait_for_status("its message", |status| status["jobs"] != json!([]));
    assert_eq!([&*held, ""].map(|lease| knows_it(&daemon, lease)), [true, false]);
    daemon.process.hang_up();
    let run = finished(&daemon, &id);
    assert!(text(&run["problem"]).contains("reloaded"), "{run}");
    assert_eq!(daemon.status()["jobs"], json!([]));
}
