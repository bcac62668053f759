//! What the way through a lab adds to a call, to a command and to a capture.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::ensure;
use rigd_testkit::{Client, Daemon, Lab, Process, run, wait_until};
use serde_json::json;

use crate::figure::{Figure, Target, Unit};
use crate::startup::REVISION;

const RIG: &str = "can.can0.driver = \"virtual\"\npermissions.can_write = true";
const PEER: &str = "on the socket";
const CALLS: usize = 2000;
const COMMANDS: usize = 50;
const RATE: usize = 8000;
const SECONDS: usize = 10;

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let lab = Lab::start();
    let user = lab.user("ann");
    let bench = lab.bench("b1", Daemon::start(RIG));
    let ways = || {
        let mut through_lab = lab.hilctl(&user);
        through_lab.args(["--bench", "b1"]);
        [through_lab, bench.daemon.hilctl()]
    };

    let mut agents = ways().map(|mut hilctl| Client::spawn_raw(hilctl.arg("mcp")));
    agents.iter_mut().for_each(|(agent, _)| drop(agent.initialize(REVISION)));
    let [ours, theirs] = in_turns(CALLS, |way| drop(agents[way].0.ok("last_error", json!({}))));
    let (median, tail) = (CALLS / 2, CALLS * 99 / 100);
    let what = format!("A call of an agent, median of {CALLS}");
    let call = Figure::new(what, Unit::Milliseconds, ours[median], (PEER, theirs[median]))
        .note(format!("at the 99th percentile {:.2} and {:.2} ms", ours[tail], theirs[tail]))
        .target(Target::AtMost(theirs[median] + 2.0));

    let [ours, theirs] = in_turns(COMMANDS, |way| {
        assert!(ways()[way].arg("status").output().unwrap().status.success());
    });
    let what = format!("hilctl status, which also logs in, median of {COMMANDS}");
    let command =
        Figure::new(what, Unit::Milliseconds, ours[COMMANDS / 2], (PEER, theirs[COMMANDS / 2]));

    let [through_lab, on_socket] = ways();
    let ours = lag(through_lab, &bench.daemon, &lab.path("lab.log"))?;
    let theirs = lag(on_socket, &bench.daemon, &lab.path("socket.log"))?;
    let what = format!("The lag of a capture after {SECONDS} s of {RATE} frames/s");
    let capture = Figure::new(what, Unit::Milliseconds, ours, (PEER, theirs));
    Ok(vec![call, command, capture.target(Target::AtMost(theirs + 100.0))])
}

/// Gives the sorted milliseconds of each of two ways, which take turns and so meet the same noise.
fn in_turns(rounds: usize, mut work: impl FnMut(usize)) -> [Vec<f64>; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for way in (0..2).cycle().take(2 * rounds) {
        let start = Instant::now();
        work(way);
        times[way].push(start.elapsed().as_secs_f64() * 1000.0);
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    times
}

/// Gives the milliseconds from the end of a load until the capture has all of its frames.
fn lag(mut hilctl: Command, daemon: &Daemon, log: &Path) -> anyhow::Result<f64> {
    let frames = RATE * SECONDS;
    hilctl.args(["capture", "can0", "--count", &frames.to_string(), "-o"]).arg(log);
    let mut capture = Process::spawn(&mut hilctl);
    wait_until("the capture to start", || log.exists());
    let load = format!("load can0 123#0011223344556677 --rate {RATE} --duration {SECONDS}s");
    run(daemon.hilctl().args(load.split(' '))).success();
    let end = Instant::now();
    let captured = capture.finish();
    let lag = end.elapsed();
    ensure!(captured.code == Some(0) && !captured.stderr.contains("reconnect"), "{captured:?}");
    let lines = fs::read_to_string(log)?.lines().count();
    ensure!(lines == frames, "the capture has {lines} of {frames} frames");
    Ok(lag.as_secs_f64() * 1000.0)
}
