//! How long it takes to read a variable by its type from a large firmware.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use rigd_testkit::{Daemon, run, workspace};
use serde_json::json;

use crate::figure::{Figure, Target, Unit};

const PEER: &str = "gdb-multiarch on QEMU's own stub";
const ROUNDS: usize = 3;
const READS: usize = 200;
const COMPILER_FLAGS: &str = "-mcpu=cortex-m0 -mthumb -Os -g -fno-exceptions -ffunction-sections \
    -fdata-sections -DRTT_CHANNEL=\"Terminal\" -Irigs/virtual-mcu -Trigs/virtual-mcu/link.ld \
    -nostartfiles --specs=nano.specs --specs=nosys.specs -Wl,--nmagic,--gc-sections \
    benches/firmware/large.cpp rigs/virtual-mcu/board.c -lstdc++ -lm -o";

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let folder = tempfile::tempdir()?;
    let elf = folder.path().join("large.elf");
    let mut compiler = Command::new("arm-none-eabi-gcc");
    run(compiler.current_dir(workspace()).args(COMPILER_FLAGS.split_whitespace()).arg(&elf))
        .success();
    let megabytes = fs::metadata(&elf)?.len() as f64 / 1e6;
    ensure!(megabytes > 3.0, "this toolchain's libraries have no debug information");
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(with_rigd(&elf)?);
        theirs.push(with_gdb(&elf)?);
    }
    let stages = [
        (format!("debug_start and the first typed read, on an ELF of {megabytes:.1} MB"), 1000.0),
        (format!("A later read of a structure, mean of {READS}"), 20.0),
    ];
    let figures = stages.into_iter().enumerate().map(|(stage, (what, most))| {
        let [ours, theirs] = [&ours, &theirs].map(|rounds| {
            let mut times = Vec::from_iter(rounds.iter().map(|round| round[stage]));
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        });
        Figure::new(what, Unit::Milliseconds, ours, (PEER, theirs)).target(Target::AtMost(most))
    });
    Ok(figures.collect())
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}

/// Starting a session may already index the ELF, so it counts towards the first read.
fn with_rigd(elf: &Path) -> anyhow::Result<[f64; 2]> {
    let daemon = Daemon::start(&fs::read_to_string(workspace().join("rigs/virtual-mcu.toml"))?);
    run(daemon.hilctl().arg("flash").arg(elf).args(["--until", "ready"])).success();
    let mut client = daemon.client();
    let start = Instant::now();
    client.ok("debug_start", json!({}));
    let first = client.ok("debug_read_symbol", json!({"symbol": "cfg.setpoint"}));
    let (first_time, start) = (milliseconds_since(start), Instant::now());
    ensure!(first["value"] == 215, "rigd read {first}");
    for _ in 0..READS {
        let read = client.ok("debug_read_symbol", json!({"symbol": "cfg"}));
        ensure!(read["value"]["limits"][3] == 4, "rigd read {read}");
    }
    Ok([first_time, milliseconds_since(start) / READS as f64])
}

/// The first read includes loading the ELF, and not the start of gdb or of QEMU.
fn with_gdb(elf: &Path) -> anyhow::Result<[f64; 2]> {
    let qemu = "qemu-system-arm -M microbit -display none -serial null -monitor none -S -gdb stdio";
    let mut gdb = Command::new("gdb-multiarch");
    gdb.current_dir(elf.parent().context("it is in a folder")?).args(["-nx", "-batch"]);
    for command in [
        "python from timeit import timeit",
        "python took = lambda line, times: timeit(lambda: gdb.execute(line), number=times) * 1000 / times",
        "python first = took('file large.elf', 1) + took('break main', 1)",
        &format!("target remote | {qemu} -kernel large.elf"),
        "continue",
        "python first += took('print cfg.setpoint', 1)",
        &format!("python later = took('print cfg', {READS})"),
        "python print([first, later])",
        "kill",
    ] {
        gdb.args(["-ex", command]);
    }
    let printed = run(&mut gdb).stdout;
    ensure!(printed.contains("$1 = 215"), "gdb printed {printed}");
    printed.lines().find_map(|line| serde_json::from_str(line).ok()).context("gdb gave no times")
}
