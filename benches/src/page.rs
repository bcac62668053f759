//! The page of `hilctl ui` in Chromium, which `benches/page.py` drives.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::process::{Command, Stdio};

use anyhow::ensure;
use rigd_testkit::{Bench, Daemon, binary, workspace};
use serde_json::{Map, json};

use crate::figure::{Figure, Target, Unit};
use crate::long_history::daemon_with;

const FRAMES_A_DAY: usize = 400_000_000;
const MESSAGES: usize = 250;
const SIGNALS_EACH: usize = 8;

pub fn short() -> anyhow::Result<Vec<Figure>> {
    Ok([zoom("2.4 hours", FRAMES_A_DAY / 10)?, load(40)?].into_iter().flatten().collect())
}

pub fn day() -> anyhow::Result<Vec<Figure>> {
    zoom("a day", FRAMES_A_DAY)
}

pub fn ten_minutes() -> anyhow::Result<Vec<Figure>> {
    load(600)
}

fn in_browser(what: &str, daemon: &Daemon, rest: &[&str]) -> anyhow::Result<BTreeMap<String, f64>> {
    let mut python = Command::new("python3");
    python.arg(workspace().join("benches/page.py")).arg(what);
    python.arg(binary("hilctl")).arg(daemon.bench.socket()).args(rest);
    let output = python
        .env("PYTHONPATH", workspace().join("python/src"))
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the browser's script failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn zoom(length: &str, frames: usize) -> anyhow::Result<Vec<Figure>> {
    let daemon = daemon_with(frames, |_| Ok(()))?;
    let ms = in_browser("zoom", &daemon, &["SPEED", "RPM"])?;
    let zoom = format!("A zoom anywhere in {length} of history, with two signals; median of 61");
    Ok(vec![
        Figure::new(
            "The first view; median of 5",
            Unit::Milliseconds,
            ms["first_view"],
            ("a page of plain text", ms["refusal"]),
        )
        .target(Target::AtMost(1000.0)),
        Figure::new(zoom, Unit::Milliseconds, ms["zoom"], ("its call alone", ms["call"]))
            .note(format!(
                "{:.0} ms at the 95th percentile, and {:.0} ms for all of it",
                ms["zoom_p95"], ms["all"]
            ))
            .target(Target::AtMost(300.0)),
    ])
}

/// The restbus sends 8,000 frames a second, in which the first byte is noise.
fn busy_daemon() -> anyhow::Result<Daemon> {
    let bench = Bench::new(
        "can.can0 = { driver = 'virtual', dbc = ['large.dbc'] }\npermissions.can_write = true",
    );
    let (mut dbc, mut noise) = ("BU_: Car\n".to_owned(), Map::new());
    for message in 0..MESSAGES {
        writeln!(dbc, "BO_ {} Message{message:03}: 8 Car", 0x100 + message)?;
        for signal in 0..SIGNALS_EACH {
            writeln!(
                dbc,
                " SG_ S{message}_{signal} : {}|8@1+ (0.1,0) [0|25.5] \"V\" Car",
                8 * signal
            )?;
        }
        noise.insert(
            format!("S{message}_0"),
            json!({"noise": {"min": 0, "max": 25, "seed": message}}),
        );
    }
    fs::write(bench.path("large.dbc"), dbc)?;
    let daemon = bench.start();
    daemon.ok("sim_start", json!({"node": "Car", "period": "31.25ms", "signals": noise}));
    Ok(daemon)
}

fn load(seconds: u32) -> anyhow::Result<Vec<Figure>> {
    let all = in_browser("load", &busy_daemon()?, &[&seconds.to_string()])?;
    let time = |what: &str, name: &str, peer: (&str, f64)| {
        Figure::new(
            format!("{what}, at 8,000 frames/s; 95th percentile"),
            Unit::Milliseconds,
            all[&format!("{name}_p95")],
            peer,
        )
        .note(format!("{:.0} ms at the median", all[name]))
        .target(Target::AtMost(100.0))
    };
    let memory = |whose: &str, name: &str| {
        let early = ("after a quarter of that", all[&format!("{name}_early")]);
        Figure::new(
            format!("{whose} after {seconds} s"),
            Unit::Mebibytes,
            all[&format!("{name}_late")],
            early,
        )
        .target(Target::WithinPercent(20.0))
    };
    let frozen = "Another client's rig_status, beside a frozen page; median of 50";
    Ok(vec![
        time("From can_send to the frame on screen", "frame", ("can_send alone", all["echo"])),
        time("From typing a filter to the filtered table", "input", ("its median", all["input"])),
        memory("The page's heap", "page"),
        memory("hilctl's resident memory", "server"),
        Figure::new(
            frozen,
            Unit::Milliseconds,
            all["beside_frozen"],
            ("with no page", all["alone"]),
        )
        .target(Target::WithinPercent(100.0)),
    ])
}
