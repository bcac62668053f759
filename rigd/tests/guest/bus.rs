//! CAN interfaces, and can-utils on them.

use std::fs;

use rigd_testkit::{Daemon, Process, count, run, wait_for, wait_until};
use serde_json::Value;

use crate::system::{Undo, command, exec};

/// The bus under test, and its interface.
pub const BUS: &str = "dut";
/// The far end of [`BUS`], where it is a [`tunnel`].
pub const PEER: &str = "peer";

#[derive(Clone, Copy)]
pub enum Receive {
    PacketRing,
    Recvmmsg,
}

impl Receive {
    pub const fn name(self) -> &'static str {
        match self {
            Self::PacketRing => "packet_ring",
            Self::Recvmmsg => "recvmmsg",
        }
    }

    /// A rig that may write to [`BUS`]. `more` goes on in that bus's table.
    pub fn rig(self, more: &str) -> String {
        format!("permissions.can_write = true\n[can.{BUS}]\nreceive = '{}'\n{more}", self.name())
    }

    /// Starts that rig on an interface that is there.
    #[track_caller]
    pub fn start(self, more: &str) -> Daemon {
        let daemon = Daemon::start(&self.rig(more));
        let bus = &daemon.status()["buses"][0];
        assert_eq!(bus["receive"], self.name(), "{bus}");
        daemon
    }
}

/// An FD interface on which every frame is a local one.
pub fn vcan(name: &str) -> Undo {
    exec(&format!("ip link add {name} mtu 72 up type vcan"));
    Undo(format!("ip link delete {name}"))
}

/// [`BUS`] as an FD interface on which frames sent to [`PEER`] arrive as from a wire.
pub fn tunnel() -> Undo {
    exec(&format!("ip link add {BUS} type vxcan peer name {PEER}"));
    for end in [BUS, PEER] {
        exec(&format!("ip link set {end} mtu 72 up"));
    }
    Undo(format!("ip link delete {BUS}"))
}

pub fn cansend(interface: &str, frame: &str) {
    exec(&format!("cansend {interface} {frame}"));
}

/// Frames of one id that count up from 0.
#[derive(Clone, Copy)]
pub struct Burst {
    pub id: u16,
    pub frames: u64,
}

impl Burst {
    /// cangen's options for as fast as it can.
    pub const FLAT_OUT: &str = "-g 0";
    /// Eight frames, and then a pause that makes a millisecond of it.
    pub const AT_8000_A_SECOND: &str = "-c 8 -g 0.8";

    /// It stays on one CPU: the kernel keeps frames in order only within a CPU's backlog.
    pub fn send(self, pace: &str) {
        let Self { id, frames } = self;
        exec(&format!("taskset -c 0 cangen {BUS} {pace} -n {frames} -I {id:X} -L 8 -D i"));
    }

    /// As candump writes them.
    pub fn expected(self) -> impl Iterator<Item = String> {
        (0..self.frames).map(move |n| format!("{:03X}#{:016X}", self.id, n.swap_bytes()))
    }
}

/// The `ID#DATA` of each line of a candump log.
pub fn frames_in(log: &str) -> Vec<String> {
    log.lines().map(|line| line.split(' ').nth(2).expect(line).to_owned()).collect()
}

/// Shows the first difference, since the whole would be megabytes.
#[track_caller]
pub fn assert_frames(log: &str, expected: impl IntoIterator<Item = String>) {
    let (found, expected) = (frames_in(log), Vec::from_iter(expected));
    for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
        assert_eq!(found, expected, "frame {index}");
    }
    assert_eq!(found.len(), expected.len());
}

/// Waits until this many frames of [`BUS`] are recorded or reported lost, and returns its status.
#[track_caller]
pub fn account_for(daemon: &Daemon, sent: u64) -> Value {
    let known = |bus: &Value| count(&bus["frames"]) + count(&bus["lost"]);
    let bus = daemon.wait_for_bus(BUS, &format!("{sent} frames"), |bus| known(bus) >= sent);
    assert_eq!(known(&bus), sent, "{bus}");
    bus
}

/// The candump log of all that [`BUS`] has carried, which must have no gap.
#[track_caller]
pub fn captured(daemon: &Daemon) -> String {
    run(daemon.hilctl().args(["capture", BUS, "--since", "1h", "--no-follow"])).success()
}

/// A second opinion on what is on the wire.
pub struct Candump(Process);

impl Candump {
    /// Returns once it listens, to error frames too.
    pub fn start(interface: &str) -> Self {
        let listeners = || {
            let table = fs::read_to_string("/proc/net/can/rcvlist_err").unwrap();
            table.lines().filter(|line| line.split_whitespace().next() == Some(interface)).count()
        };
        let before = listeners();
        let line = format!("candump -L -r 16000000 {interface},0:0,#FFFFFFFF");
        let process = Process::spawn(&mut command(&line));
        wait_until("candump to listen", || listeners() > before);
        Self(process)
    }

    /// Its log, once that has at least this many frames.
    #[track_caller]
    pub fn log(&self, frames: usize) -> String {
        wait_for(&format!("{frames} frames from candump"), || {
            Some(self.0.stdout()).filter(|log| log.matches('\n').count() >= frames)
        })
    }
}
