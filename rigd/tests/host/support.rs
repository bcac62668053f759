use std::process::Command;

use rigd_testkit::{Daemon, Pty, workspace};
use serde_json::json;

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
