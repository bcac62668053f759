//! How long a frame takes through a gateway, by the kernel's stamps on its two buses. rigd records
//! both buses, whoever forwards.

use std::io::IoSliceMut;
use std::os::fd::AsRawFd;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, bail, ensure};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::{TimeSpec, TimeValLike};
use rigd_frames::{CanFrame, CanId, FrameFormat};
use rigd_rigfile::RealtimeConfig;
use rigd_testkit::{Bench, Daemon, Process, run, wait_until, workspace};
use socketcan::{CanSocket, Socket};

use crate::figure::{Figure, Target, Unit};
use crate::restbus::p99;

const BUSES: [&str; 2] = ["car", "dut"];
const FRAMES: u16 = 3000;
/// This is no divisor of any of rigd's own periods, so frames meet it in every state.
const PAUSE: Duration = Duration::from_micros(937);
const JOINED: &str = "[gateway.between]\nbuses = ['car', 'dut']\n";

fn recording(gateway: &str) -> anyhow::Result<Daemon> {
    let protect = "protect.BrakeDemand = { checksum = 'Checksum', algorithm = 'crc8_sae_j1850' }";
    let buses = format!("[can.dut]\n[can.car]\ndbc = ['demo.dbc']\n{protect}");
    let bench = Bench::new(&format!("permissions.can_write = true\n{buses}\n{gateway}"));
    fs::copy(workspace().join("rigs/demo.dbc"), bench.path("demo.dbc"))?;
    Ok(bench.start())
}

/// The demand in the frame that waits on `socket`, and its stamp in nanoseconds.
fn receive(socket: &CanSocket) -> anyhow::Result<(u16, i64)> {
    let (mut frame, mut control) = ([0; 16], nix::cmsg_space!(TimeSpec));
    let mut parts = [IoSliceMut::new(&mut frame)];
    let flags = MsgFlags::MSG_DONTWAIT;
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut parts, Some(&mut control), flags)?;
    let Some(ControlMessageOwned::ScmTimestampns(stamp)) = message.cmsgs()?.next() else {
        bail!("a frame has no stamp");
    };
    Ok((u16::from_le_bytes([frame[8], frame[9]]), stamp.num_nanoseconds()))
}

/// The 99th percentile in microseconds. Each frame must come out once, its demand times `gain`.
fn delay(gain: u16) -> anyhow::Result<f64> {
    let (sender, near, far) =
        (CanSocket::open(BUSES[0])?, CanSocket::open(BUSES[0])?, CanSocket::open(BUSES[1])?);
    socketcan::SocketOptions::set_filter_drop_all(&sender)?;
    for socket in [&near, &far] {
        setsockopt(socket.as_raw_socket(), sockopt::ReceiveTimestampns, &true)?;
    }
    // The kernel begins to stamp a moment after it is first asked to.
    thread::sleep(Duration::from_millis(100));
    let (id, mut buffer, mut delays) = (CanId::new(0x110, false)?, [0; CanFrame::FD_MTU], vec![]);
    for demand in (0..FRAMES).map(|number| number % 500) {
        let frame = CanFrame::new(id, FrameFormat::Classic, &u32::from(demand).to_le_bytes())?;
        sender.as_raw_socket().send(frame.to_socketcan(&mut buffer))?;
        thread::sleep(PAUSE);
        let (_, sent) = receive(&near)?;
        let (forwarded, came) = receive(&far).context("a frame has not come through")?;
        ensure!(forwarded == demand * gain, "{demand} came through as {forwarded}");
        delays.push((came - sent) as f64 / 1000.0);
    }
    ensure!(receive(&near).is_err() && receive(&far).is_err(), "a frame came twice");
    Ok(p99(&mut delays))
}

fn through_rigd(gateway: &str, gain: u16) -> anyhow::Result<f64> {
    let _daemon = recording(gateway)?;
    delay(gain)
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    for bus in BUSES {
        run(Command::new("ip").args(["link", "add", bus, "up", "type", "vcan"])).success();
    }
    let plain = through_rigd(JOINED, 1)?;
    let doubling = format!("{JOINED}message.BrakeDemand.signals.Demand = 'Demand * 2'");
    let changing = through_rigd(&doubling, 2)?;

    let daemon = recording("")?;
    let (source, program) = (workspace().join("benches/peers/forward.c"), daemon.bench.path("c"));
    run(Command::new("cc").arg("-O2").arg(source).arg("-o").arg(&program)).success();
    let priority = (RealtimeConfig::default().priority + 1).to_string();
    let mut forwarder = Process::spawn(Command::new(program).args(BUSES).arg(priority));
    wait_until("the forwarder to wait for a frame", || crate::guest::is_asleep(forwarder.id()));
    let bare = ("a bare forwarder in C", delay(1)?);
    forwarder.terminate();
    run(Command::new("cangw").args(["-A", "-s", BUSES[0], "-d", BUSES[1], "-e"])).success();
    let kernel = ("the kernel's cangw", delay(1)?);

    let figure = |what: &str, ours, peer| Figure::new(what, Unit::Microseconds, ours, peer);
    Ok(vec![
        figure("p99 delay of a frame", plain, bare).target(Target::WithinPercent(50.0)),
        figure("p99 delay of a frame", plain, kernel),
        figure("p99 delay with a signal and the checksum changed", changing, bare),
    ])
}
