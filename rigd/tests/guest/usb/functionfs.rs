//! A USB device with one interface and a pair of bulk endpoints, whose firmware is the test.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};

use super::gadget::{Gadget, Identity, entry_in};
use crate::system::{Undo, exec};

/// The size of a bulk packet at high speed, which is the speed of `dummy_hcd`.
const PACKET_BYTES: u16 = 512;

#[derive(Clone, Copy)]
pub struct Interface {
    /// The class, the subclass and the protocol.
    pub class: [u8; 3],
    pub name: &'static str,
    /// The kernel's module that is to bind. The guest has no udev to load it.
    pub driver: Option<&'static str>,
}

/// A control request of a class or a vendor.
pub struct Request {
    pub request: u8,
    pub value: u16,
    /// What the host has sent with it.
    pub data: Vec<u8>,
}

pub struct Device {
    gadget: Gadget,
    endpoints: Endpoints,
    control: Option<JoinHandle<()>>,
    /// The host's folder of the interface in sysfs.
    interface: PathBuf,
    _mount: Undo,
}

/// The bulk endpoints: 0x02 from the host, which is listed first, and 0x81 to it. One thread may
/// receive while another sends.
#[derive(Clone)]
pub struct Endpoints(Arc<Pipes>);

struct Pipes {
    from_host: File,
    to_host: File,
    unplugged: AtomicBool,
}

impl Device {
    /// `answer` is called for each control request, on a thread of its own. What it returns goes
    /// to the host if the request reads. A request that writes has been acknowledged by then.
    pub fn plug_in(
        identity: Identity,
        interface: Interface,
        answer: impl FnMut(Request) -> Vec<u8> + Send + 'static,
    ) -> Self {
        let mut gadget = Gadget::new(identity, "ffs");
        if let Some(driver) = interface.driver {
            exec(&format!("modprobe {driver}"));
        }
        let folder = Path::new("/run/functionfs").join(&gadget.name);
        fs::create_dir_all(&folder).unwrap();
        exec(&format!("mount -t functionfs {} {}", gadget.name, folder.display()));
        let mount = Undo(format!("umount --lazy {}", folder.display()));
        // Without this flag, a transfer that begins after the unplugging would wait for ever.
        let open = |name: &str| {
            let mut options = File::options();
            options.read(true).write(true).custom_flags(libc::O_NONBLOCK);
            options.open(folder.join(name)).unwrap()
        };
        let mut control = open("ep0");
        control.write_all(&descriptors(interface.class)).unwrap();
        control.write_all(&strings(interface.name)).unwrap();
        let pipes = Pipes { from_host: open("ep1"), to_host: open("ep2"), unplugged: false.into() };
        let endpoints = Endpoints(Arc::new(pipes));
        let control = thread::spawn({
            let endpoints = endpoints.clone();
            move || serve_control(&control, &endpoints, answer)
        });
        let interface = gadget.plug_in();
        Self { gadget, endpoints, control: Some(control), interface, _mount: mount }
    }

    pub fn endpoints(&self) -> Endpoints {
        self.endpoints.clone()
    }

    /// Waits for what the driver makes of the device, and returns its name. That is `can2` for
    /// `("net", "can")`, `usbtmc0` for `("usbmisc", "usbtmc")` and `ttyUSB0` for `("", "ttyUSB")`.
    pub fn name_on_host(&self, folder: &str, prefix: &str) -> String {
        entry_in(&self.interface.join(folder), prefix)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.gadget.unplug();
        self.endpoints.0.unplugged.store(true, Ordering::SeqCst);
        let _ = self.control.take().map(JoinHandle::join);
    }
}

impl Endpoints {
    /// Waits for one packet of up to 512 bytes. Returns `None` once the device is unplugged.
    pub fn receive(&self) -> Option<Vec<u8>> {
        let mut packet = vec![0; PACKET_BYTES.into()];
        let length = self.transfer(|| (&self.0.from_host).read(&mut packet))?;
        packet.truncate(length);
        Some(packet)
    }

    /// Waits until the host has taken `bytes`. Returns false once the device is unplugged.
    pub fn send(&self, bytes: &[u8]) -> bool {
        self.transfer(|| (&self.0.to_host).write(bytes)).is_some()
    }

    pub fn is_unplugged(&self) -> bool {
        self.0.unplugged.load(Ordering::SeqCst)
    }

    /// A transfer fails while the host has not configured the device, or resets it.
    fn transfer(&self, mut attempt: impl FnMut() -> io::Result<usize>) -> Option<usize> {
        while !self.is_unplugged() {
            match attempt() {
                Ok(length) => return Some(length),
                Err(_) => thread::sleep(Duration::from_millis(10)),
            }
        }
        None
    }
}

fn serve_control(
    mut control: &File,
    endpoints: &Endpoints,
    mut answer: impl FnMut(Request) -> Vec<u8>,
) {
    const FUNCTIONFS_SETUP: u8 = 4;
    const USB_DIR_IN: u8 = 0x80;
    while !endpoints.is_unplugged() {
        let _ = poll(&mut [PollFd::new(control.as_fd(), PollFlags::POLLIN)], 100_u8);
        // A `struct usb_functionfs_event` is the setup packet, and then the kind of event.
        let mut event = [0; 12];
        if control.read(&mut event).is_err() || event[8] != FUNCTIONFS_SETUP {
            continue;
        }
        let word = |at: usize| u16::from_le_bytes([event[at], event[at + 1]]);
        let mut request = Request { request: event[1], value: word(2), data: Vec::new() };
        let length = usize::from(word(6));
        // The data stage fails if the host has given the request up.
        if event[0] & USB_DIR_IN != 0 {
            let mut reply = answer(request);
            reply.truncate(length);
            let _ = control.write(&reply);
        } else {
            request.data.resize(length, 0);
            if control.read(&mut request.data).is_ok() {
                answer(request);
            }
        }
    }
}

/// Both of FunctionFS's blocks begin with their kind and their length.
fn block(magic: u32, words: &[u32], rest: &[u8]) -> Vec<u8> {
    let length = (2 + words.len()) * 4 + rest.len();
    let header = [magic, length as u32].into_iter().chain(words.iter().copied());
    header.flat_map(u32::to_le_bytes).chain(rest.iter().copied()).collect()
}

fn descriptors([class, subclass, protocol]: [u8; 3]) -> Vec<u8> {
    const DESCRIPTORS_MAGIC_V2: u32 = 3;
    const HAS_FULL_AND_HIGH_SPEED: u32 = 1 | 2;
    const ALL_CTRL_RECIP: u32 = 64;
    const BULK: u8 = 2;
    let at_speed = |packet_bytes: u16| {
        let [low, high] = packet_bytes.to_le_bytes();
        let endpoint = |address| [7, 5, address, BULK, low, high, 0];
        [&[9, 4, 0, 0, 2, class, subclass, protocol, 1][..], &endpoint(0x02), &endpoint(0x81)]
            .concat()
    };
    // There are three descriptors for each speed.
    let words = [HAS_FULL_AND_HIGH_SPEED | ALL_CTRL_RECIP, 3, 3];
    block(DESCRIPTORS_MAGIC_V2, &words, &[at_speed(64), at_speed(PACKET_BYTES)].concat())
}

fn strings(name: &str) -> Vec<u8> {
    const STRINGS_MAGIC: u32 = 2;
    const ENGLISH: u16 = 0x409;
    // There is one string, in one language.
    block(STRINGS_MAGIC, &[1, 1], &[&ENGLISH.to_le_bytes(), name.as_bytes(), &[0]].concat())
}
