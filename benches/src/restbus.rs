//! How evenly 200 cyclic messages go out, by the kernel's stamps in candump's log.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, ensure};
use rigd_rigfile::RealtimeConfig;
use rigd_testkit::{Bench, count, workspace};
use serde_json::json;

use crate::figure::{Figure, Target, Unit};
use crate::guest::Receiver;

const BUS: &str = "vcan0";
const MESSAGES: u32 = 200;
/// Together they take about half of a 500 kbit/s bus.
const PERIOD: Duration = Duration::from_millis(100);
/// Of each message.
const INTERVALS: u32 = 100;
/// Frames of each message that are not counted, since the others are still being started.
const WARM_UP: u32 = 3;
const SPAN: Duration = PERIOD.saturating_mul(INTERVALS + WARM_UP + 3);

struct Timing {
    /// Of the message whose mean period is furthest off, in percent.
    mean_error: f64,
    /// How far an interval is from the period, in microseconds.
    p99: f64,
    worst: f64,
}

pub fn p99(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * 99).div_ceil(100) - 1]
}

/// Of the frames that candump logs while `send` runs.
fn timing(send: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<Timing> {
    let Receiver::Candump(mut candump, folder) = Receiver::candump(&[BUS])? else { unreachable!() };
    send()?;
    candump.terminate();
    let log = fs::read_dir(&folder)?.next().context("candump wrote no log")??;
    let mut stamps = BTreeMap::<String, Vec<i64>>::new();
    for line in fs::read_to_string(log.path())?.lines() {
        let fields = Vec::from_iter(line.split([' ', '#']));
        let micros = fields[0].replace(['(', '.', ')'], "").parse()?;
        stamps.entry(fields[2].to_owned()).or_default().push(micros);
    }
    ensure!(stamps.len() == MESSAGES as usize, "candump saw {} messages", stamps.len());
    let (period, mut errors, mut mean_error) = (PERIOD.as_micros() as f64, Vec::new(), 0.0_f64);
    for (id, stamps) in &stamps {
        let counted = stamps.get(WARM_UP as usize..=(WARM_UP + INTERVALS) as usize);
        let counted = counted.with_context(|| format!("{id} came only {} times", stamps.len()))?;
        let mean = (counted[counted.len() - 1] - counted[0]) as f64 / f64::from(INTERVALS);
        mean_error = mean_error.max((mean / period - 1.0).abs() * 100.0);
        errors.extend(counted.windows(2).map(|pair| ((pair[1] - pair[0]) as f64 - period).abs()));
    }
    let p99 = p99(&mut errors);
    Ok(Timing { mean_error, p99, worst: errors[errors.len() - 1] })
}

/// Each message has a sine, a counter and a checksum, and the recorder is on.
fn rigd() -> anyhow::Result<()> {
    let mut rig = format!("permissions.can_write = true\n[can.{BUS}]\ndbc = ['rest.dbc']\n");
    let (mut dbc, mut signals) = (String::new(), serde_json::Map::new());
    for id in 1..=MESSAGES {
        writeln!(dbc, "BO_ {id} M{id}: 8 Rest")?;
        for (signal, place) in [("Crc", "0|8"), ("Alive", "8|4"), ("Level", "16|16")] {
            writeln!(dbc, " SG_ {signal} : {place}@1+ (1,0) [0|0] \"\" Dut")?;
        }
        let keys = "counter = 'Alive', checksum = 'Crc', algorithm = 'e2e_p01'";
        writeln!(rig, "protect.M{id} = {{ {keys}, data_id = {id} }}")?;
        let sine = json!({"sine": {"min": 0, "max": 1000, "period": "3s"}});
        signals.insert(format!("M{id}.Level"), sine);
    }
    let bench = Bench::new(&rig);
    fs::write(bench.path("rest.dbc"), dbc)?;
    let daemon = bench.start();
    let period = PERIOD.as_secs_f64();
    daemon.ok("sim_start", json!({"node": "Rest", "period": period, "signals": signals}));
    thread::sleep(SPAN);
    let job = daemon.status()["restbus"][0].take();
    let is_sound = job["real_time"] == true && count(&job["missed"]) + count(&job["refused"]) == 0;
    ensure!(is_sound, "sends were lost, or had no real-time priority: {job}");
    Ok(())
}

fn output_of(command: &mut Command) -> anyhow::Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn python_can() -> anyhow::Result<()> {
    let numbers = [f64::from(MESSAGES), PERIOD.as_secs_f64(), SPAN.as_secs_f64()];
    let mut python = Command::new("python3");
    python.arg(workspace().join("benches/peers/send_periodic.py")).arg(BUS);
    output_of(python.args(numbers.map(|number| number.to_string()))).map(drop)
}

/// In microseconds, for as many wake-ups as the transmit thread has, at its pace and priority.
fn cyclictest_p99() -> anyhow::Result<f64> {
    let wakeups = MESSAGES * INTERVALS;
    let report = output_of(Command::new("cyclictest").args([
        "--mlockall".to_owned(),
        "--nsecs".to_owned(),
        "--verbose".to_owned(),
        format!("--priority={}", RealtimeConfig::default().priority + 1),
        format!("--interval={}", (PERIOD / MESSAGES).as_micros()),
        format!("--loops={wakeups}"),
    ]))?;
    let latency = |line: &str| {
        let fields: Option<Vec<f64>> = line.split(':').map(|it| it.trim().parse().ok()).collect();
        Some(fields?.get(2)? / 1000.0)
    };
    let mut latencies = Vec::from_iter(report.lines().filter_map(latency));
    ensure!(latencies.len() >= wakeups as usize * 9 / 10, "cyclictest said: {report:.500}");
    Ok(p99(&mut latencies))
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let (ours, theirs, floor) = (timing(rigd)?, timing(python_can)?, cyclictest_p99()?);
    let (what, peer) = (format!("{MESSAGES} messages every {PERIOD:?}"), "send_periodic");
    let error =
        |peer| Figure::new(format!("{what}: p99 error"), Unit::Microseconds, ours.p99, peer);
    let mean = format!("{what}: error of the mean period, at worst");
    Ok(vec![
        Figure::new(mean, Unit::Percent, ours.mean_error, (peer, theirs.mean_error))
            .target(Target::AtMost(0.1)),
        error(("cyclictest", floor)).target(Target::WithinPercent(50.0)),
        error((peer, theirs.p99))
            .target(Target::Less)
            .note(format!("the worst interval was off by {} and {} µs", ours.worst, theirs.worst)),
    ])
}
