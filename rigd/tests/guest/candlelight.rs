//! A CAN FD adapter behind the kernel's `gs_usb`, and the one other node on its bus.
//!
//! It is our own model of the candleLight firmware. The layouts are those of the kernel's driver.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rigd_testkit::{Daemon, wait_for};

use crate::bus::{BUS, Receive};
use crate::usb::{Device, Identity, Interface, Request};

const CLOCK_HZ: u32 = 40_000_000;
const MAILBOXES: usize = 3;
const ERROR_FLAG: u32 = 0x2000_0000;
const EXTENDED_FLAG: u32 = 0x8000_0000;
const FD_LENGTHS: [usize; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 20, 24, 32, 48, 64];
/// The `echo_id` of a frame from the bus.
const RECEIVED: u32 = u32::MAX;
const FLAG_OVERFLOW: u8 = 1;
const FLAG_FD: u8 = 2;
const FLAG_BRS: u8 = 4;

pub const NO_ACK: &str = "200000A8#0000000000000800";
pub const PASSIVE: &str = "20000004#0030000000008000";
pub const BUS_OFF: &str = "20000040#0000000000000000";

/// When the adapter gives a frame back to the host.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Echo {
    /// It does so once the frame is in a mailbox, as candleLight does.
    #[default]
    Early,
    /// It does so once the other node has acknowledged the frame.
    OnTheWire,
    /// It does so when [`Firmware::release_echoes`] is called.
    Held,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    pub bitrate: u32,
    pub phase_seg2: u32,
    pub sjw: u32,
}

/// A `struct gs_host_frame` without its timestamp.
#[derive(Clone)]
struct HostFrame {
    echo_id: u32,
    id: u32,
    flags: u8,
    data: Vec<u8>,
}

pub struct Firmware {
    pub echo: Echo,
    /// What the other node has received, as candump writes it.
    pub wire: Vec<String>,
    pub timing: Timing,
    pub data_timing: Timing,
    pub terminated: bool,
    /// How often the host has started the controller.
    pub starts: u32,
    node_is_on: bool,
    is_passive: bool,
    waiting: VecDeque<HostFrame>,
    mailboxes: VecDeque<HostFrame>,
    held: Vec<HostFrame>,
    powered: Instant,
    to_host: mpsc::Sender<Vec<u8>>,
}

/// Dropping it unplugs it.
pub struct Adapter {
    pub interface: String,
    firmware: Arc<Mutex<Firmware>>,
    _device: Device,
}

impl Adapter {
    /// The other node is on, and says nothing unless it is told to.
    pub fn plug_in() -> Self {
        let (to_host, outgoing) = mpsc::channel::<Vec<u8>>();
        let firmware = Arc::new(Mutex::new(Firmware::new(to_host)));
        let identity = Identity { vendor_id: 0x1d50, product_id: 0x606f, ..Identity::default() };
        let interface = Interface { class: [0xff; 3], name: "gs_usb", driver: Some("gs_usb") };
        let controlled = Arc::clone(&firmware);
        let device =
            Device::plug_in(identity, interface, move |request| controlled.lock().answer(&request));
        let (endpoints, fed) = (device.endpoints(), Arc::clone(&firmware));
        thread::spawn(move || {
            while let Some(packet) = endpoints.receive() {
                fed.lock().take(&packet);
            }
        });
        let endpoints = device.endpoints();
        thread::spawn(move || outgoing.iter().all(|packet| endpoints.send(&packet)));
        Self { interface: device.name_on_host("net", "can"), firmware, _device: device }
    }

    /// The settings of [`BUS`] on this adapter, followed by `more`.
    pub fn settings(&self, more: &str) -> String {
        format!("interface = '{}'\n{more}", self.interface)
    }

    /// Starts a rig that may write to this adapter, on the path that rigd chooses.
    pub fn start(&self, more: &str) -> Daemon {
        Daemon::start(&format!(
            "permissions.can_write = true\n[can.{BUS}]\n{}",
            self.settings(more)
        ))
    }

    pub fn start_on(&self, receive: Receive, more: &str) -> Daemon {
        receive.start(&self.settings(more))
    }

    pub fn firmware(&self) -> MutexGuard<'_, Firmware> {
        self.firmware.lock()
    }

    /// What the other node has received, once that is at least this many frames.
    #[track_caller]
    pub fn wire(&self, frames: usize) -> Vec<String> {
        wait_for(&format!("{frames} frames on the wire"), || {
            Some(self.firmware().wire.clone()).filter(|wire| wire.len() >= frames)
        })
    }
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Firmware {
    fn new(to_host: mpsc::Sender<Vec<u8>>) -> Self {
        Self {
            echo: Echo::default(),
            wire: Vec::new(),
            timing: Timing::default(),
            data_timing: Timing::default(),
            terminated: false,
            starts: 0,
            node_is_on: true,
            is_passive: false,
            waiting: VecDeque::new(),
            mailboxes: VecDeque::new(),
            held: Vec::new(),
            powered: Instant::now(),
            to_host,
        }
    }

    /// The controller's clock, which runs 100 ppm fast.
    pub fn now(&self) -> Duration {
        self.powered.elapsed().mul_f64(1.0001)
    }

    fn answer(&mut self, request: &Request) -> Vec<u8> {
        const BITTIMING: u8 = 1;
        const MODE: u8 = 2;
        const BT_CONST: u8 = 4;
        const DEVICE_CONFIG: u8 = 5;
        const TIMESTAMP: u8 = 6;
        const DATA_BITTIMING: u8 = 10;
        const SET_TERMINATION: u8 = 12;
        const GET_TERMINATION: u8 = 13;
        // These are listen-only, timestamps, FD and termination.
        const FEATURES: u32 = 1 | 1 << 4 | 1 << 8 | 1 << 11;
        let given = words(&request.data);
        let timing = || {
            let &[prop_seg, phase_seg1, phase_seg2, sjw, prescaler] = given.as_slice() else {
                panic!("a bit timing has five words");
            };
            let bitrate = CLOCK_HZ / prescaler / (1 + prop_seg + phase_seg1 + phase_seg2);
            Timing { bitrate, phase_seg2, sjw }
        };
        match request.request {
            // The limits are those of the two segments, the jump width and the prescaler.
            BT_CONST => return bytes(&[FEATURES, CLOCK_HZ, 1, 256, 1, 128, 128, 1, 512, 1]),
            // It has one channel, and the versions 2 and 1.
            DEVICE_CONFIG => return bytes(&[0, 2, 1]),
            TIMESTAMP => return bytes(&[self.now().as_micros() as u32]),
            GET_TERMINATION => return bytes(&[self.terminated.into()]),
            SET_TERMINATION => self.terminated = given[0] == 1,
            BITTIMING => self.timing = timing(),
            DATA_BITTIMING => self.data_timing = timing(),
            MODE if given[0] == 1 => self.starts += 1,
            MODE => {
                self.waiting.clear();
                self.mailboxes.clear();
                self.held.clear();
                self.is_passive = false;
            }
            _ => {}
        }
        Vec::new()
    }

    fn take(&mut self, packet: &[u8]) {
        let (header, dlc, flags) = (words(&packet[..8]), packet[8], packet[10]);
        let data = packet[12..][..FD_LENGTHS[usize::from(dlc)]].to_vec();
        self.waiting.push_back(HostFrame { echo_id: header[0], id: header[1], flags, data });
        self.transmit();
    }

    /// Fills the mailboxes, and empties them onto the bus if the other node acknowledges.
    fn transmit(&mut self) {
        loop {
            if self.mailboxes.len() < MAILBOXES
                && let Some(frame) = self.waiting.pop_front()
            {
                if self.echo == Echo::Early {
                    self.tell_host(&frame, self.now());
                }
                self.mailboxes.push_back(frame);
            } else if let Some(frame) = self.mailboxes.pop_front_if(|_| self.node_is_on) {
                self.wire.push(frame.text());
                match self.echo {
                    Echo::Early => {}
                    Echo::OnTheWire => self.tell_host(&frame, self.now()),
                    Echo::Held => self.held.push(frame),
                }
            } else {
                break;
            }
        }
        let is_stuck = !self.mailboxes.is_empty();
        match (std::mem::replace(&mut self.is_passive, is_stuck), is_stuck) {
            (false, true) => [NO_ACK, PASSIVE].into_iter().for_each(|error| self.receive(error)),
            (true, false) => self.receive("20000004#0040000000000000"),
            _ => {}
        }
    }

    pub fn switch_node(&mut self, on: bool) {
        self.node_is_on = on;
        self.transmit();
    }

    /// Gives back the frames whose echoes were held, the newest first.
    pub fn release_echoes(&mut self) {
        while let Some(frame) = self.held.pop() {
            self.tell_host(&frame, self.now());
        }
    }

    /// Hands the host a frame or an error frame, which is written as for cansend.
    pub fn receive(&self, frame: &str) {
        self.receive_stamped(frame, self.now());
    }

    pub fn receive_stamped(&self, frame: &str, stamp: Duration) {
        self.tell_host(&HostFrame::parse(frame), stamp);
    }

    /// As [`Self::receive`], for the first frame after some that the adapter had no room for.
    pub fn receive_after_overflow(&self, frame: &str) {
        self.tell_host(&HostFrame { flags: FLAG_OVERFLOW, ..HostFrame::parse(frame) }, self.now());
    }

    fn tell_host(&self, frame: &HostFrame, stamp: Duration) {
        let dlc = FD_LENGTHS.iter().position(|&length| length == frame.data.len()).unwrap();
        let mut packet = bytes(&[frame.echo_id, frame.id]);
        packet.extend([dlc as u8, 0, frame.flags, 0]);
        packet.extend(&frame.data);
        packet.resize(12 + if frame.flags & FLAG_FD == 0 { 8 } else { 64 }, 0);
        packet.extend(bytes(&[stamp.as_micros() as u32]));
        let _ = self.to_host.send(packet);
    }
}

impl HostFrame {
    fn parse(text: &str) -> Self {
        let (digits, rest) = text.split_once('#').unwrap();
        let id = u32::from_str_radix(digits, 16).unwrap();
        let extended = if digits.len() == 8 && id & ERROR_FLAG == 0 { EXTENDED_FLAG } else { 0 };
        let (flags, data) =
            rest.strip_prefix("#1").map_or((0, rest), |data| (FLAG_FD | FLAG_BRS, data));
        Self { echo_id: RECEIVED, id: id | extended, flags, data: hex::decode(data).unwrap() }
    }

    fn text(&self) -> String {
        let digits = if self.id & EXTENDED_FLAG == 0 { 3 } else { 8 };
        let fd = match (self.flags & FLAG_FD != 0, self.flags & FLAG_BRS != 0) {
            (false, _) => "",
            (true, false) => "#0",
            (true, true) => "#1",
        };
        format!("{:0digits$X}#{fd}{}", self.id & !EXTENDED_FLAG, hex::encode_upper(&self.data))
    }
}
