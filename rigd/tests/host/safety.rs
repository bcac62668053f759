//! The safe state under adverse conditions, the stop's latch, and each caller's rights.

mod agents;
mod callers;
mod outputs;
mod recovery;
mod secrets;
mod starved;
mod stop;

use std::fs;

use rigd_testkit::{Client, Daemon, Process, wait_until};
use serde_json::{Value, json};

use crate::support::FILE_RAIL;

fn rail_rig() -> String {
    format!("{FILE_RAIL}permissions.channel_write = true\n")
}

fn on() -> Value {
    json!({"channel": "ecu.on", "value": true})
}

fn with_lease(mut arguments: Value, token: &str) -> Value {
    arguments["lease"] = token.into();
    arguments
}

/// An agent that speaks MCP to `hilctl ARGUMENTS`.
fn agent(daemon: &Daemon, arguments: &str) -> (Client, Process) {
    let (mut client, server) = Client::spawn_raw(daemon.hilctl().args(arguments.split(' ')));
    client.initialize("2025-06-18");
    (client, server)
}

/// A client that is known by `name`, and takes no lease by itself.
fn named(daemon: &Daemon, name: &str) -> Client {
    let mut client = Client::connect_raw(&daemon.bench.socket());
    std::io::Write::write_all(&mut client.stream(), format!("\x01{name}\n").as_bytes()).unwrap();
    client.initialize("2025-06-18");
    client
}

/// Returns once `rig` is in force, and all that follows from that is done.
fn reload(daemon: &mut Daemon, rig: &str) {
    let count = |daemon: &Daemon| daemon.process.stderr().matches(": reloaded").count();
    let before = count(daemon);
    fs::write(daemon.bench.path("rig.toml"), rig).unwrap();
    daemon.process.hang_up();
    wait_until("the reload", || count(daemon) > before);
}
