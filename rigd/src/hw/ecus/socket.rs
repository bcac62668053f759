//! Virtual ECUs and gateways on a SocketCAN interface. They have a socket of their own, so that they hear the
//! rig as they hear any other node, and a thread, since a real bus cannot be sent to in the past.

use std::collections::VecDeque;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use nix::errno::Errno;
use nix::net::if_::if_nametoindex;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::socket::{MsgFlags, recv, send};
use rigd_frames::{Body, CanFrame, MonoTime, Name, Origin};
use rigd_timeline::Arrivals;
use socketcan::{CanFdSocket, Socket as _};

use super::Ecus;

/// Something can become due while the thread sleeps, as when a rail comes on.
const LONGEST_SLEEP: Duration = Duration::from_millis(5);
pub(super) const REOPEN_AFTER: Duration = Duration::from_millis(200);
/// A frame that the interface has not taken by then is given up.
const STALE: Duration = Duration::from_millis(500);
/// How many frames may await their echo, and how many are read before others get a turn.
const MOST_FRAMES: usize = 4096;
/// The kernel gives less if `net.core.rmem_max` is lower.
const RECEIVE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Socket {
    interface: String,
    /// Its thread ends when this is dropped.
    _alive: Arc<()>,
    open: Option<Arc<OwnedFd>>,
    index: Option<u32>,
    /// What the kernel dropped for the sockets that came before the open one.
    unheard_before: u64,
    outgoing: VecDeque<(MonoTime, CanFrame)>,
    /// Frames that were sent, and that the bus's source has not yet seen.
    awaited: VecDeque<(MonoTime, CanFrame)>,
    /// Why the last frame did not go out, until one does.
    pub refusal: Option<String>,
    pub unsent: u64,
}

impl Socket {
    pub fn start(bus: &Name, interface: &str, ecus: &Ecus) -> Self {
        let alive = Arc::new(());
        let (ecus, bus, is_alive) = (ecus.clone(), bus.clone(), Arc::downgrade(&alive));
        let serve = move || {
            while is_alive.strong_count() > 0 {
                turn(&ecus, &bus);
            }
        };
        thread::Builder::new().name("ecus".into()).spawn(serve).expect("cannot start a thread");
        Self { _alive: alive, ..Self::open(interface) }
    }

    /// One that has no thread of its own.
    pub fn open(interface: &str) -> Self {
        let mut socket = Self { interface: interface.to_owned(), ..Self::default() };
        socket.reopen_if_gone();
        socket
    }

    /// A `read` of it waits for up to [`REOPEN_AFTER`].
    pub fn descriptor(&self) -> Option<Arc<OwnedFd>> {
        self.open.clone()
    }

    /// How many frames the kernel had no room for.
    pub fn unheard(&self) -> u64 {
        let drops = self.open.as_ref().and_then(|socket| rt_core::socket_drops(socket).ok());
        self.unheard_before + u64::from(drops.unwrap_or(0))
    }

    pub fn interface(&self) -> &str {
        &self.interface
    }

    /// An interface that comes back has another index, to which the old socket is not bound.
    pub fn reopen_if_gone(&mut self) {
        let index = if_nametoindex(&*self.interface).ok();
        if self.open.is_some() && index == self.index {
            return;
        }
        let open = || -> io::Result<OwnedFd> {
            let socket = CanFdSocket::open(&self.interface)?;
            socket.set_read_timeout(REOPEN_AFTER)?;
            socket.as_raw_socket().set_recv_buffer_size(RECEIVE_BYTES)?;
            socket.as_fd().try_clone_to_owned()
        };
        let opened = open();
        self.unheard_before = self.unheard();
        self.refusal = opened.as_ref().err().map(ToString::to_string);
        (self.open, self.index) = (opened.ok().map(Arc::new), index);
    }

    pub fn queue(&mut self, due: MonoTime, frame: CanFrame) {
        self.outgoing.push_back((due, frame));
    }

    pub fn discard_queued(&mut self) {
        self.outgoing.clear();
    }

    /// Sends what the interface takes, and returns whether nothing is left.
    pub fn flush(&mut self, now: MonoTime) -> bool {
        while self.outgoing.pop_front_if(|(due, _)| now.since(*due) > STALE).is_some() {
            self.unsent += 1;
        }
        while let (Some(socket), Some(&(_, frame))) = (&self.open, self.outgoing.front()) {
            let mut buffer = [0; CanFrame::FD_MTU];
            let bytes = frame.to_socketcan(&mut buffer);
            let outcome = send(socket.as_raw_fd(), bytes, MsgFlags::MSG_DONTWAIT);
            self.refusal = outcome.err().map(|errno| errno.desc().to_owned());
            match outcome {
                Ok(_) => self.awaited.push_back((now, frame)),
                Err(Errno::EAGAIN | Errno::ENOBUFS) => break,
                Err(errno) => {
                    self.unsent += 1;
                    self.open.take_if(|_| matches!(errno, Errno::ENXIO | Errno::ENODEV));
                }
            }
            self.outgoing.pop_front();
        }
        self.awaited.drain(..self.awaited.len().saturating_sub(MOST_FRAMES));
        self.outgoing.is_empty()
    }

    pub fn exchange(&mut self, now: MonoTime, mut hear: impl FnMut(&CanFrame)) {
        self.flush(now);
        let Some(socket) = self.descriptor() else { return };
        let mut buffer = [0; CanFrame::FD_MTU];
        for _ in 0..MOST_FRAMES {
            match recv(socket.as_raw_fd(), &mut buffer, MsgFlags::MSG_DONTWAIT) {
                Ok(length) => {
                    CanFrame::from_socketcan(&buffer[..length]).iter().for_each(&mut hear)
                }
                Err(Errno::ENODEV) => return self.open = None,
                Err(_) => break,
            }
        }
    }
}

/// Runs the ECUs, and waits until they have something to hear or to do.
fn turn(ecus: &Ecus, bus: &Name) {
    let mut shared = ecus.present();
    let pause = shared.network.next_due().since(shared.network.now()).min(LONGEST_SLEEP);
    let open = shared.wiring.sockets.get_mut(bus).and_then(|socket| {
        if socket.open.is_none() {
            socket.reopen_if_gone();
        }
        socket.open.clone()
    });
    drop(shared);
    let Some(socket) = open else { return thread::sleep(REOPEN_AFTER) };
    let _ = ppoll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], Some(pause.into()), None);
}

impl Ecus {
    /// Whether virtual ECUs or gateways send on the interface of `bus`.
    pub fn use_interface_of(&self, bus: &Name) -> bool {
        let mut is_used = false;
        self.each_socket_on(bus, |_| is_used = true);
        is_used
    }

    /// Gives the frames of virtual ECUs and gateways among `arrivals`, from the index `first` on,
    /// the origin of a device. The kernel says that they are from a local process.
    pub fn claim(&self, bus: &Name, arrivals: &mut Arrivals, first: usize) {
        self.each_socket_on(bus, |socket| socket.claim(arrivals, first));
    }

    fn each_socket_on(&self, bus: &Name, mut visit: impl FnMut(&mut Socket)) {
        let wiring = &mut self.shared.lock().wiring;
        wiring.sockets.get_mut(bus).into_iter().for_each(&mut visit);
        for mut forwarder in wiring.forwarders.values().map(|forwarder| forwarder.lock()) {
            if let Some(side) = forwarder.gateway.routing().side_of(bus) {
                visit(&mut forwarder.sockets[side]);
            }
        }
    }
}

impl Socket {
    fn claim(&mut self, arrivals: &mut Arrivals, first: usize) {
        let awaited = &mut self.awaited;
        for arrival in arrivals.range_mut(first..) {
            if let Body::Can { frame, origin: origin @ Origin::Local } = &mut arrival.body
                && let Some(index) = awaited.iter().position(|(_, sent)| sent == frame)
            {
                awaited.remove(index);
                *origin = Origin::Device;
            }
        }
        // Their echoes were lost, and an equal frame of another process must not stand in for them.
        let latest = arrivals.back().map_or(MonoTime::MIN, |arrival| arrival.time);
        while awaited.pop_front_if(|(sent, _)| latest.since(*sent) > 10 * STALE).is_some() {}
    }
}
