//! A multimeter behind the kernel's driver for USB instruments.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rigd_testkit::{Daemon, wait_until};
use serde_json::{Value, json};

use crate::usb::{Device, Endpoints, Identity, Interface, Request};

in_guest![
    a_slow_reply_is_awaited_past_the_kernels_own_timeout,
    a_reply_that_was_given_up_is_cleared_and_an_unplugged_meter_comes_back,
];

const HEADER_BYTES: usize = 12;
const DEV_DEP_MSG_OUT: u8 = 1;
const DEV_DEP_MSG_IN: u8 = 2;
const INITIATE_CLEAR: u8 = 5;
const STATUS_SUCCESS: u8 = 1;

#[derive(Default)]
struct State {
    /// How long a resistance takes to measure.
    slowness: Duration,
    /// The reply to the last query, and when it is ready.
    reply: Option<(&'static str, Instant)>,
    /// The tag of the request that waits for a reply. As on a real instrument, a transfer that the
    /// host has not aborted or cleared stays open, and later requests do not replace it.
    request: Option<u8>,
    clears: u32,
}

struct Meter {
    device: Device,
    state: Arc<Mutex<State>>,
}

impl Meter {
    fn plug_in(slowness: Duration) -> Self {
        let state = Arc::new(Mutex::new(State { slowness, ..State::default() }));
        let identity = Identity {
            vendor_id: 0x2a8d,
            product_id: 0x1301,
            product: "34461A",
            serial: "MY1",
            ..Identity::default()
        };
        let interface = Interface { class: [0xfe, 3, 1], name: "USBTMC", driver: Some("usbtmc") };
        let controlled = Arc::clone(&state);
        let device = Device::plug_in(identity, interface, move |Request { request, .. }| {
            if request == INITIATE_CLEAR {
                let mut state = controlled.lock();
                (state.reply, state.request, state.clears) = (None, None, state.clears + 1);
            }
            [&[STATUS_SUCCESS][..], &[0; 23]].concat()
        });
        for serve in [receive, send] {
            let (endpoints, state) = (device.endpoints(), Arc::clone(&state));
            thread::spawn(move || serve(&endpoints, &state));
        }
        Self { device, state }
    }

    fn daemon(&self, timeout: &str) -> Daemon {
        let name = self.device.name_on_host("usbmisc", "usbtmc");
        let daemon = Daemon::start(&format!(
            "instrument.dmm = {{ profile = 'multimeter', device = '/dev/{name}', timeout = '{timeout}' }}"
        ));
        wait_until("a first reading", || read(&daemon, "dmm.voltage")["value"] == 1.25);
        daemon
    }
}

fn receive(endpoints: &Endpoints, state: &Mutex<State>) {
    while let Some(packet) = endpoints.receive() {
        let (header, body) = packet.split_at(HEADER_BYTES);
        let mut state = state.lock();
        if header[0] != DEV_DEP_MSG_OUT {
            state.request.get_or_insert(header[1]);
            continue;
        }
        // The padding of these replies counts as a part of them, as it does on some models.
        let (reply, takes) = match body[..header[4].into()].trim_ascii() {
            b"*IDN?" => ("Keysight Technologies,34461A,MY1,A.03.01\n\0", Duration::ZERO),
            b"SYST:ERR?" => ("+0,\"No error\"\n\0\0\0", Duration::ZERO),
            b"MEAS:VOLT:DC?" => ("+1.25000000E+00", Duration::ZERO),
            b"MEAS:RES?" => ("+4.70000000E+03\n", state.slowness),
            _ => continue,
        };
        state.reply = Some((reply, Instant::now() + takes));
    }
}

fn send(endpoints: &Endpoints, state: &Mutex<State>) {
    while !endpoints.is_unplugged() {
        thread::sleep(Duration::from_millis(5));
        let mut state = state.lock();
        let (Some(tag), Some((reply, ready))) = (state.request, state.reply) else { continue };
        if Instant::now() >= ready {
            (state.request, state.reply) = (None, None);
            drop(state);
            let header = [DEV_DEP_MSG_IN, tag, !tag, 0, reply.len() as u8, 0, 0, 0, 1, 0, 0, 0];
            let mut message = [&header, reply.as_bytes()].concat();
            message.resize(message.len().next_multiple_of(4), 0);
            endpoints.send(&message);
        }
    }
}

fn read(daemon: &Daemon, channel: &str) -> Value {
    daemon.client().call("channel_read", json!({"channel": channel}))
}

fn a_slow_reply_is_awaited_past_the_kernels_own_timeout() {
    let meter = Meter::plug_in(Duration::from_millis(5500));
    let daemon = meter.daemon("50s");
    assert_eq!(read(&daemon, "dmm.resistance")["value"], 4700.0);
    assert_eq!(meter.state.lock().clears, 0);
}

fn a_reply_that_was_given_up_is_cleared_and_an_unplugged_meter_comes_back() {
    let meter = Meter::plug_in(Duration::from_secs(3600));
    let daemon = meter.daemon("2s");
    assert_eq!(read(&daemon, "dmm.resistance")["error_type"], "instrument_timeout");
    let next = read(&daemon, "dmm.voltage");
    assert_eq!(next["value"], 1.25, "{next}");

    drop(meter);
    assert_eq!(read(&daemon, "dmm.voltage")["error_type"], "instrument_unavailable");
    let _meter = Meter::plug_in(Duration::ZERO);
    wait_until("its return", || read(&daemon, "dmm.resistance")["value"] == 4700.0);
}
