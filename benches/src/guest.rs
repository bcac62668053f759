//! The guest kernel: starting a benchmark in it, and the sender and receivers on its vcan buses.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, ensure};
use nix::sys::time::TimeSpec;
use nix::time::{ClockId, ClockNanosleepFlags, clock_nanosleep};
use rigd_frames::CanFrame;
use rigd_testkit::{Daemon, Process, items, run, wait_until, workspace};
use socketcan::{CanSocket, Socket};
use tempfile::TempDir;

use crate::figure::Figure;
use crate::traffic::Traffic;

pub fn measure(bench: &str) -> anyhow::Result<Vec<Figure>> {
    let guest = Command::new(workspace().join("tools/in-guest"))
        .env("IN_GUEST_CPUS", "1")
        .env("IN_GUEST_QEMU", "-icount shift=0,sleep=off")
        .env("IN_GUEST_ENV", "RIGD_CORPUS")
        .env("IN_GUEST_TIMEOUT", "1800")
        .arg(env::current_exe()?)
        .args(["--in-guest", bench])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(guest.status.success(), "the guest ended with {}", guest.status);
    Ok(serde_json::from_slice(&guest.stdout)?)
}

/// Puts the same traffic on each of some buses.
pub struct Sender {
    buses: &'static [&'static str],
    traffic: Traffic,
    /// Frames on each bus since the last receiver was finished.
    sent: usize,
    sockets: Vec<CanSocket>,
}

impl Sender {
    /// Adds the interfaces that the guest does not have.
    pub fn open(buses: &'static [&'static str]) -> anyhow::Result<Self> {
        let mut sockets = Vec::new();
        for &bus in buses {
            if nix::net::if_::if_nametoindex(bus).is_err() {
                run(Command::new("ip").args(["link", "add", bus, "up", "type", "vcan"])).success();
            }
            let socket = CanSocket::open(bus)?;
            socketcan::SocketOptions::set_filter_drop_all(&socket)?;
            sockets.push(socket);
        }
        Ok(Self { buses, traffic: Traffic::laps()?, sent: 0, sockets })
    }

    /// From now on it sends random bytes. It must have sent nothing to a receiver yet.
    pub fn with_noise(self) -> Self {
        Self { traffic: self.traffic.noisy(), ..self }
    }

    /// Sends `rate` frames a second on each bus, evenly and on absolute deadlines. Returns the rate
    /// that was reached, and fails if that is more than 1% short.
    pub fn send(&mut self, rate: u32, span: Duration) -> anyhow::Result<f64> {
        let (clock, period) = (ClockId::CLOCK_MONOTONIC, Duration::from_secs(1) / rate);
        let frames = span.div_duration_f64(period).round() as u32;
        let (start, began) = (clock.now()?, Instant::now());
        let mut buffer = [0; CanFrame::FD_MTU];
        for index in 1..=frames {
            let deadline = start + TimeSpec::from(period * index);
            clock_nanosleep(clock, ClockNanosleepFlags::TIMER_ABSTIME, &deadline)?;
            let bytes = self.traffic.get(self.sent).1.to_socketcan(&mut buffer);
            for socket in &self.sockets {
                socket.as_raw_socket().send(bytes)?;
            }
            self.sent += 1;
        }
        let reached = f64::from(frames) / began.elapsed().as_secs_f64();
        ensure!(reached >= 0.99 * f64::from(rate), "sent {reached:.0} frames/s, not {rate}");
        Ok(reached)
    }

    /// Stops `receiver`, and fails unless it has stored every frame that was sent.
    pub fn finish(&mut self, receiver: Receiver) -> anyhow::Result<()> {
        let sent = std::mem::take(&mut self.sent);
        match receiver {
            Receiver::Rigd(mut daemon) => {
                daemon.process.terminate().success();
                self.traffic.check_recording(&daemon.bench.recordings(), self.buses, sent)
            }
            Receiver::Candump(mut process, folder) => {
                // It leaves at once on a signal, whatever its socket still holds.
                wait_until("candump to read the last frame", || is_asleep(process.id()));
                process.terminate();
                let log = fs::read_dir(&folder)?.next().context("candump wrote no log")??;
                let logged = fs::read_to_string(log.path())?.lines().count();
                let sent = sent * self.buses.len();
                ensure!(logged == sent, "candump logged {logged} of {sent} frames");
                Ok(())
            }
        }
    }
}

pub fn is_asleep(process: u32) -> bool {
    fs::read_to_string(format!("/proc/{process}/status")).is_ok_and(|s| s.contains("State:\tS"))
}

/// A program that is ready to store what comes on some buses.
pub enum Receiver {
    Rigd(Box<Daemon>),
    Candump(Process, TempDir),
}

impl Receiver {
    /// With default settings, but for the `receive` path.
    pub fn rigd(buses: &[&str], receive: &str) -> anyhow::Result<Self> {
        let table = |bus| format!("[can.{bus}]\nreceive = \"{receive}\"\n");
        let daemon = Daemon::start(&buses.iter().map(table).collect::<String>());
        let status = daemon.status();
        let on_path = items(&status["buses"]).iter().all(|bus| bus["receive"] == receive);
        ensure!(on_path, "rigd does not receive by {receive}: {status}");
        Ok(Self::Rigd(Box::new(daemon)))
    }

    pub fn candump(buses: &[&str]) -> anyhow::Result<Self> {
        let folder = TempDir::new()?;
        let process =
            Process::spawn(Command::new("candump").arg("-l").args(buses).current_dir(&folder));
        // It makes its log once its sockets are bound.
        wait_until("candump's log", || fs::read_dir(&folder).is_ok_and(|files| files.count() > 0));
        Ok(Self::Candump(process, folder))
    }

    pub fn process(&self) -> &Process {
        match self {
            Self::Rigd(daemon) => &daemon.process,
            Self::Candump(process, _) => process,
        }
    }
}
