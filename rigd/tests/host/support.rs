use std::process::Command;

use rigd_testkit::{Daemon, Pty, items, text, workspace};
use serde_json::{Value, json};

/// Two buses and a port that carry only what a test sends. Tables can be appended.
pub const QUIET_RIG: &str = r#"
can.body = { driver = "virtual", fd = true }
can.chassis = { driver = "virtual", fd = false }
uart.console = { driver = "virtual", loopback = true }
permissions = { can_write = true, uart_write = true }
"#;

/// As little history in memory as a rig can have.
pub const SMALL_MEMORY: &str = "timeline.memory = '1MiB'\n";

/// Frames in one [`flood`], whose data alone is more than half of [`SMALL_MEMORY`].
pub const FLOOD: u64 = 10_000;

pub fn flood(daemon: &Daemon, id: u64) {
    let data = "a5".repeat(64);
    let call = json!({
        "bus": "body", "id": id, "data": data, "fd": true, "count": FLOOD, "timeout": "30s",
    });
    assert_eq!(daemon.ok("can_send", call)["sent"], FLOOD);
}

/// Sends one frame on `body` for each id.
pub fn send(daemon: &Daemon, ids: impl IntoIterator<Item = u32>) {
    let mut client = daemon.client();
    for id in ids {
        client.ok("can_send", json!({"bus": "body", "id": id, "timeout": "30s"}));
    }
}

/// A rig whose port `console` is `device`. Tables can be appended.
pub fn serial_rig(device: &Pty) -> String {
    format!("uart.console.device = {:?}\n", device.path())
}

pub fn python(script: &str) -> Command {
    let mut command = Command::new("python3");
    command.arg(workspace().join("rigd/tests/host/python").join(script));
    command
}

/// A rail that programs switch, by writing `on` or `off` to the file `rail`. It takes no `status`.
pub const FILE_RAIL: &str = r#"
power.ecu.driver = "command"
power.ecu.on = ["sh", "-c", "echo on > rail"]
power.ecu.off = ["sh", "-c", "echo off > rail"]
"#;

/// What [`FILE_RAIL`] is really at.
pub fn rail(daemon: &Daemon) -> String {
    std::fs::read_to_string(daemon.bench.path("rail")).unwrap().trim().to_owned()
}

/// The command of `python/bridge.py`, as TOML.
pub fn mock_bridge() -> String {
    format!("['python3', {:?}]", workspace().join("rigd/tests/host/python/bridge.py"))
}

/// The adapter `box`, on the mock bridge. Keys can be appended.
pub fn adapter_rig() -> String {
    format!(
        "adapter.box.command = {}
        adapter.box.faults = ['open', 'short']
        adapter.box.channels.level = {{ unit = 'V', min = 0, max = 12, safe = 1 }}
        adapter.box.channels.sense = {{ read_only = true }}
        permissions.channel_write = true
        permissions.fault_inject = true\n",
        mock_bridge()
    )
}

/// The requests that the mock bridge has had, but for CAN reads.
pub fn bridge_requests(daemon: &Daemon) -> Vec<Value> {
    let log = std::fs::read_to_string(daemon.bench.path("requests")).unwrap_or_default();
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

pub fn events(daemon: &Daemon, kind: &str) -> Vec<Value> {
    let all = json!({"cursor": 0, "kinds": [kind], "limit": 10_000});
    items(&daemon.ok("timeline", all)["events"]).to_vec()
}

/// Takes the lease, and returns its token.
pub fn lease(daemon: &Daemon, holder: &str, ttl: &str) -> String {
    text(&daemon.ok("lease_acquire", json!({"holder": holder, "ttl": ttl}))["lease"]).to_owned()
}
