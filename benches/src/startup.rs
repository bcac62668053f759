//! How long an MCP client waits for a server that it has just started.

use std::process::Command;
use std::time::Instant;

use anyhow::ensure;
use rigd_testkit::{Client, hilctl, workspace};
use serde_json::json;

use crate::figure::{Figure, Target, Unit};

pub const PEER: &str = "a one-tool Python server";
pub const REVISION: &str = "2025-06-18";
const ROUNDS: usize = 15;
const STAGES: [&str; 2] = ["the answer to initialize", "the result of rig_status"];

pub fn python_server() -> Command {
    let mut command = Command::new("python3");
    command.arg(workspace().join("benches/peers/mcp_server.py"));
    command
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(milliseconds(hilctl().args(["--rig", "demo", "mcp"]))?);
        theirs.push(milliseconds(&mut python_server())?);
    }
    let figures = STAGES.iter().enumerate().map(|(stage, name)| {
        let [ours, theirs] = [&ours, &theirs].map(|rounds| {
            let mut times: Vec<f64> = rounds.iter().map(|round| round[stage]).collect();
            times.sort_by(f64::total_cmp);
            times
        });
        let what = format!("hilctl --rig demo mcp, to {name}, median of {ROUNDS}");
        Figure::new(what, Unit::Milliseconds, ours[ROUNDS / 2], (PEER, theirs[ROUNDS / 2]))
            .note(format!("from {:.1} to {:.1} ms", ours[0], ours[ROUNDS - 1]))
            .target(Target::AtMost(50.0))
    });
    Ok(figures.collect())
}

/// From the start of `server` to each of [`STAGES`].
fn milliseconds(server: &mut Command) -> anyhow::Result<[f64; STAGES.len()]> {
    let start = Instant::now();
    let (mut client, mut process) = Client::spawn_raw(server);
    let greeting = client.initialize(REVISION);
    let greeted = start.elapsed();
    let answer = client.request("tools/call", json!({"name": "rig_status", "arguments": {}}));
    let answered = start.elapsed();
    ensure!(greeting["protocolVersion"] == REVISION, "{server:?} began with {greeting}");
    let result = &answer["result"];
    let succeeded = result["content"].is_array() && result["isError"] != true;
    ensure!(succeeded, "{server:?} answered {answer}");
    drop(client);
    process.finish().success();
    Ok([greeted, answered].map(|time| time.as_secs_f64() * 1000.0))
}
