//! Virtual ECUs on a SocketCAN interface. They have a socket of their own, so that they hear the
//! rig as they hear any other node, and a thread, since a real bus cannot be sent to in the past.

use std::collections::VecDeque;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use rigd_frames::{Body, CanFrame, MonoTime, Name, Origin};
use rigd_timeline::Arrivals;
use rt_core::Clock;
use socketcan::{CanFdSocket, Socket as _};

use super::Ecus;

/// Something can become due while the thread sleeps, as when a rail comes on.
const LONGEST_SLEEP: Duration = Duration::from_millis(5);
const REOPEN_AFTER: Duration = Duration::from_millis(200);
/// A frame that the interface has not taken by then is given up.
const STALE: Duration = Duration::from_millis(500);
/// How many frames may await their echo, and how many are read before others get a turn.
const MOST_FRAMES: usize = 4096;

#[derive(Default)]
pub(super) struct Socket {
    interface: String,
    /// Its thread ends when this is dropped.
    _alive: Arc<()>,
    open: Option<Arc<OwnedFd>>,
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
        let mut socket = Self { interface: interface.to_owned(), _alive: alive, ..Self::default() };
        socket.reopen();
        socket
    }

    pub fn interface(&self) -> &str {
        &self.interface
    }

    fn reopen(&mut self) {
        let open = || -> io::Result<OwnedFd> {
            let socket = CanFdSocket::open(&self.interface)?;
            socket.set_nonblocking(true)?;
            socket.as_fd().try_clone_to_owned()
        };
        match open() {
            Ok(socket) => self.open = Some(Arc::new(socket)),
            Err(error) => self.refusal = Some(error.to_string()),
        }
    }

    pub fn queue(&mut self, due: MonoTime, frame: CanFrame) {
        self.outgoing.push_back((due, frame));
    }

    pub fn discard_queued(&mut self) {
        self.outgoing.clear();
    }

    pub fn exchange(&mut self, clock: &Clock, mut hear: impl FnMut(&CanFrame)) {
        let (mut buffer, now) = ([0; CanFrame::FD_MTU], clock.now());
        while self.outgoing.pop_front_if(|(due, _)| now.since(*due) > STALE).is_some() {
            self.unsent += 1;
        }
        let Some(socket) = self.open.clone() else { return };
        while let Some(&(_, frame)) = self.outgoing.front() {
            let outcome = nix::unistd::write(&socket, frame.to_socketcan(&mut buffer));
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
        for _ in 0..MOST_FRAMES {
            match nix::unistd::read(&socket, &mut buffer) {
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
            socket.reopen();
        }
        socket.open.clone()
    });
    drop(shared);
    let Some(socket) = open else { return thread::sleep(REOPEN_AFTER) };
    let _ = ppoll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], Some(pause.into()), None);
}

impl Ecus {
    /// Whether virtual ECUs send on the interface of `bus`.
    pub fn use_interface_of(&self, bus: &Name) -> bool {
        self.shared.lock().wiring.sockets.contains_key(bus)
    }

    /// Gives the frames of virtual ECUs among `arrivals`, from the index `first` on, the origin of
    /// a device. The kernel says that they are from a local process.
    pub fn claim(&self, bus: &Name, arrivals: &mut Arrivals, first: usize) {
        let mut shared = self.shared.lock();
        let Some(Socket { awaited, .. }) = shared.wiring.sockets.get_mut(bus) else { return };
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
