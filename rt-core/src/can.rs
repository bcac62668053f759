//! One SocketCAN interface: a receive thread on either of two paths, and a socket to send on.

mod batched;
mod claims;
mod controller_clock;
pub mod interface;
mod packet;
mod senders;

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType};
use rigd_frames::{CanFrame, Gap, GapCause, MonoTime, Origin};

pub use self::batched::BUFFER_BYTES_PER_FRAME;
use self::batched::BatchedReader;
use self::claims::Claimant;
use self::packet::PacketReader;
use crate::receiver::{LONGEST_PAUSE, Turn};
use crate::{Clock, Receiver, Record, Refusal, Scheduling, SharedTime, sys};

/// The kernel's buffer is the headroom; this ring has only to bridge two turns of its owner.
const RING_FRAMES: usize = 8192;
const SHORTEST_PAUSE: Duration = Duration::from_micros(250);
/// The shortest frame at 1 Mbit/s.
const FASTEST_FRAME: Duration = Duration::from_micros(47);

pub type Received = (CanFrame, Origin);

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to try the packet ring, which needs `CAP_NET_RAW`, before `recvmmsg`.
    pub packet_ring: bool,
    /// `IFF_ECHO`: the driver gives a local frame back once it is done with it. Without it the
    /// kernel does so at once, even if the frame is still queued.
    pub driver_echoes: bool,
    /// Whether the frames that the controller holds are discarded when it restarts after a bus-off.
    pub restart_discards: bool,
    pub buffer_frames: usize,
    pub scheduling: Scheduling,
}

pub struct Opened {
    pub receiver: Receiver<Received>,
    pub sender: Sender,
    /// The transmit thread has its own sender, and so shares nothing with calls but the socket.
    pub cyclic_sender: Sender,
    pub packet_ring: bool,
    /// The frames that the kernel can hold while the thread does not run.
    pub buffer_frames: usize,
    /// Whether a frame has come with a timestamp of its controller. Only `recvmmsg` can take those,
    /// because mapping them needs the kernel's stamp too and a packet ring has room for only one.
    pub controller_stamps: Arc<AtomicBool>,
    /// The owner announces here that all frames which were queued before a time are discarded.
    pub discarded: SharedTime,
}

/// Starts to receive from the interface with this index, whether it is up or not. Reception
/// resumes by itself after the interface has been down.
pub fn open(name: &str, interface: u32, options: Options, clock: &Clock) -> io::Result<Opened> {
    let Options { buffer_frames: wanted, scheduling, .. } = options;
    let start = clock.now();
    let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
    let socket = socket::socket(AddressFamily::Can, SockType::Raw, flags, SockProtocol::CanRaw)?;
    sys::set_option(&socket, libc::SOL_CAN_RAW, libc::CAN_RAW_FD_FRAMES, 1)?;
    // This also makes the kernel stamp frames on arrival for the packet ring.
    sys::set_option(&socket, libc::SOL_SOCKET, libc::SO_TIMESTAMPNS, 1)?;

    let mut refusals = Vec::new();
    let (controller_stamps, discarded) = (Arc::<AtomicBool>::default(), SharedTime::default());
    let open_ring = || PacketReader::open(interface, options, discarded.clone(), clock);
    let ring = options.packet_ring.then(open_ring);
    let ring = ring.and_then(|ring| ring.map_err(|e| refusals.push(Refusal::PacketRing(e))).ok());
    let packet_ring = ring.is_some();
    let (receiver, claimants, buffer_frames) = if let Some((reader, claimants)) = ring {
        let no_filters: [u32; 0] = [];
        sys::set_option(&socket, libc::SOL_CAN_RAW, libc::CAN_RAW_FILTER, no_filters)?;
        bind(&socket, interface)?;
        let frames = reader.buffer_frames();
        let receiver = Receiver::spawn(name, reader, RING_FRAMES, scheduling, refusals, start)?;
        (receiver, claimants.map(Some), frames)
    } else {
        let stamped = Arc::clone(&controller_stamps);
        let (reader, frames) = BatchedReader::open(socket.try_clone()?, wanted, stamped, clock)?;
        bind(&socket, interface)?;
        refusals.extend((frames < wanted).then_some(Refusal::Buffer(frames)));
        (
            Receiver::spawn(name, reader, RING_FRAMES, scheduling, refusals, start)?,
            [None, None],
            frames,
        )
    };
    let [claimant, cyclic] = claimants;
    let cyclic_sender = Sender { socket: socket.try_clone()?, claimant: cyclic };
    Ok(Opened {
        receiver,
        sender: Sender { socket, claimant },
        cyclic_sender,
        packet_ring,
        buffer_frames,
        controller_stamps,
        discarded,
    })
}

fn bind(socket: &OwnedFd, interface: u32) -> nix::Result<()> {
    let mut address: libc::sockaddr_can = sys::zeroed();
    address.can_family = libc::AF_CAN as libc::sa_family_t;
    address.can_ifindex = interface as c_int;
    sys::bind(socket, address)
}

pub struct Sender {
    socket: OwnedFd,
    /// A packet ring cannot tell which local socket sent a frame, so it is told beforehand.
    claimant: Option<Claimant>,
}

impl Sender {
    /// Queues `frame`. It comes back through the receiver, with [`Origin::Rig`], once it has been
    /// on the bus. `EAGAIN` and `ENOBUFS` mean that the queue is full.
    pub fn try_send(&mut self, frame: &CanFrame) -> Result<(), Errno> {
        let mut buffer = [0; CanFrame::FD_MTU];
        let bytes = frame.to_socketcan(&mut buffer);
        let send = || {
            // An error that is pending from an earlier outage would fail this frame.
            sys::option::<c_int>(&self.socket, libc::SOL_SOCKET, libc::SO_ERROR)?;
            socket::send(self.socket.as_raw_fd(), bytes, MsgFlags::empty()).map(drop)
        };
        match &mut self.claimant {
            Some(claimant) => claimant.claim(frame, send),
            None => send(),
        }
    }
}

/// Chooses pauses that are long, to save wake-ups, and yet let the kernel's buffer fill only so far.
struct Pace {
    buffer_frames: usize,
    pause: Duration,
    last_turn: MonoTime,
    last_frame: MonoTime,
    /// The time since which turns have ended on a full ring. Drops after that are the fault of its
    /// owner.
    behind_since: Option<MonoTime>,
}

impl Pace {
    fn new(buffer_frames: usize, now: MonoTime) -> Self {
        Self {
            buffer_frames,
            pause: SHORTEST_PAUSE,
            last_turn: now,
            last_frame: now,
            behind_since: None,
        }
    }

    /// Ends a turn that began at `start` and took `frames`. If the ring filled, `stuck_at` is the
    /// time of the last frame that fitted.
    fn turn(&mut self, start: MonoTime, frames: usize, stuck_at: Option<MonoTime>) -> Turn {
        let elapsed = start.since(std::mem::replace(&mut self.last_turn, start));
        self.behind_since = stuck_at.and(self.behind_since.or(Some(start)));
        if let Some(complete) = stuck_at {
            self.pause = SHORTEST_PAUSE;
            let pause = Duration::from_millis(1);
            return Turn { complete, behind: true, pause, wake_on_data: false };
        }
        let quarter = (self.buffer_frames / 4) as u32;
        let (pause, wake_on_data) = if frames == 0 {
            // After a silence anything may follow, and on a virtual bus at any speed.
            if start.since(self.last_frame) >= LONGEST_PAUSE {
                self.pause = SHORTEST_PAUSE;
            }
            (LONGEST_PAUSE, true)
        } else {
            self.last_frame = start;
            let at_this_rate = elapsed.max(self.pause) * quarter / frames as u32;
            let at_full_load = FASTEST_FRAME * 2 * quarter;
            let longest = at_this_rate.min(at_full_load).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            self.pause = (self.pause * 2).min(longest);
            (self.pause, false)
        };
        Turn { complete: start, behind: false, pause, wake_on_data }
    }

    fn loss(&self, lost: u32, from: MonoTime, to: MonoTime) -> Record<Received> {
        let behind = self.behind_since.is_some_and(|since| since <= from);
        let cause = if behind { GapCause::RingOverrun } else { GapCause::SocketOverflow };
        Record::Loss(Gap { cause, from: from.min(to), to: Some(to), lost: Some(lost.into()) })
    }
}

#[cold]
const fn unsupported_frame(time: MonoTime) -> Record<Received> {
    Record::Loss(Gap { cause: GapCause::CanXl, from: time, to: Some(time), lost: Some(1) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pause that steady traffic settles on.
    fn settled(buffer_frames: usize, frames_per_second: f64) -> Duration {
        let mut now = MonoTime::default();
        let mut pace = Pace::new(buffer_frames, now);
        let mut pause = SHORTEST_PAUSE;
        for _ in 0..20 {
            now = now + pause;
            let frames = (pause.as_secs_f64() * frames_per_second).ceil() as usize;
            pause = pace.turn(now, frames, None).pause;
        }
        pause
    }

    #[test]
    fn pauses_are_as_long_as_the_buffer_allows() {
        assert_eq!(settled(16_384, 8_000.0), LONGEST_PAUSE);
        assert_eq!(settled(16_384, 1_024_000.0).as_millis(), 4);
        assert_eq!(settled(256, 100.0).as_millis(), 6, "a sudden full load must fit too");
    }
}
