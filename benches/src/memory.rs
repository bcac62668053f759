//! Resident memory, which includes the mapped packet rings and the program's own pages.

use std::thread;
use std::time::Duration;

use anyhow::ensure;
use rigd_testkit::{Client, Daemon, Process, count};

use crate::figure::{Figure, Target, Unit};
use crate::guest::{Receiver, Sender};
use crate::startup;

const IDLE: Duration = Duration::from_secs(10);
const BUSES: &[&str] = &["vcan0", "vcan1", "vcan2", "vcan3"];
const RATE: u32 = 8000;
/// Twice what it takes to fill the timeline's memory.
const SHORT: Duration = Duration::from_millis(4500);
/// Memory rises and falls with the recorder's turns, so it is sampled throughout.
const SAMPLE_EVERY: Duration = Duration::from_millis(100);

fn mebibytes(process: &Process) -> f64 {
    process.resident_bytes() as f64 / f64::from(1 << 20)
}

pub fn idle() -> anyhow::Result<Vec<Figure>> {
    let daemon = Daemon::demo();
    let (mut client, peer) = Client::spawn_raw(&mut startup::python_server());
    client.initialize(startup::REVISION);
    thread::sleep(IDLE);
    let status = daemon.status();
    let is_working =
        count(&status["buses"][0]["frames"]) > 0 && count(&status["recorder"]["bytes"]) > 0;
    ensure!(is_working, "the demo rig has recorded nothing: {status}");
    let what = format!("the demo rig after {IDLE:?} and one call");
    let peer = (startup::PEER, mebibytes(&peer));
    let figure = Figure::new(what, Unit::Mebibytes, mebibytes(&daemon.process), peer);
    Ok(vec![figure.target(Target::AtMost(15.0))])
}

pub fn loaded() -> anyhow::Result<Vec<Figure>> {
    let mut sender = Sender::open(BUSES)?;
    let candump = Receiver::candump(BUSES)?;
    let peer = ("candump -l", highest_during(SHORT, &mut sender, &candump)?);
    sender.finish(candump)?;

    let rigd = Receiver::rigd(BUSES, "packet_ring")?;
    let tenths = (0..10).map(|_| highest_during(SHORT, &mut sender, &rigd));
    let tenths = tenths.collect::<anyhow::Result<Vec<f64>>>()?;
    let (short, long) = (tenths[0], tenths.iter().copied().fold(0.0, f64::max));
    sender.finish(rigd)?;
    let what = |span| format!("4 × {RATE} frames/s, the highest in {span:?}");
    Ok(vec![
        Figure::new(what(SHORT), Unit::Mebibytes, short, peer).target(Target::AtMost(64.0)),
        Figure::new(what(10 * SHORT), Unit::Mebibytes, long, ("the shorter run", short))
            .note(format!("in each tenth: {tenths:.1?}"))
            .target(Target::AtMost(64.0)),
        // A slow leak would stay below the limit. The heap takes the first tenths to settle.
        Figure::new("its last tenth", Unit::Mebibytes, tenths[9], ("its fifth", tenths[4]))
            .target(Target::WithinPercent(2.0)),
    ])
}

fn highest_during(span: Duration, sender: &mut Sender, receiver: &Receiver) -> anyhow::Result<f64> {
    thread::scope(|scope| {
        let sending = scope.spawn(|| sender.send(RATE, span));
        let mut highest = 0.0;
        while !sending.is_finished() {
            highest = mebibytes(receiver.process()).max(highest);
            thread::sleep(SAMPLE_EVERY);
        }
        sending.join().expect("the sender panicked").map(|_| highest)
    })
}
