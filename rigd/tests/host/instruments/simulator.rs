//! A SCPI instrument that keeps what it is told, and misbehaves on request.

use std::collections::{BTreeMap, VecDeque};
use std::io::{ErrorKind, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rigd_testkit::Pty;

pub const IDENTITY: &str = "ACME,PS-1,SN42,1.0";
const TURN: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Tcp,
    Serial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// It does nothing, and says nothing.
    Ignore,
    /// It does nothing, and queues an error.
    Refuse,
    /// Its reply comes just before that of the next query.
    Late,
    HangUp,
}

#[derive(Default)]
pub struct Instrument {
    /// By header, without the `?`.
    pub values: BTreeMap<String, String>,
    pub quirks: BTreeMap<&'static str, Quirk>,
    pub heard: Vec<String>,
    errors: VecDeque<&'static str>,
    held: String,
}

/// What an instrument does with the lines that it gets.
pub trait Firmware: Send + 'static {
    /// Returns the reply, which may be empty. `None` hangs up.
    fn hear(&mut self, line: &str) -> Option<String>;

    /// Takes the whole lines out of `input`, and returns the replies.
    fn hear_all(&mut self, input: &mut String) -> Option<String> {
        let whole = String::from_iter(input.drain(..input.rfind('\n').map_or(0, |end| end + 1)));
        whole.lines().map(|line| self.hear(line)).collect()
    }
}

impl Firmware for Instrument {
    fn hear(&mut self, line: &str) -> Option<String> {
        self.heard.push(line.to_owned());
        let quirk = self.quirks.get(line).copied();
        match (quirk, line.strip_suffix('?'), line.split_once(' ')) {
            (Some(Quirk::HangUp), ..) => return None,
            (Some(Quirk::Ignore), ..) => {}
            (Some(Quirk::Refuse), ..) => self.errors.push_back("-222,\"Data out of range\""),
            (_, Some(header), _) => {
                self.held += match header {
                    "*IDN" => IDENTITY,
                    "SYST:ERR" => self.errors.pop_front().unwrap_or("+0,\"No error\""),
                    _ => self.values.get(header).map_or("0", String::as_str),
                };
                self.held += "\r\n";
                if quirk.is_none() {
                    return Some(std::mem::take(&mut self.held));
                }
            }
            (_, _, Some((header, value))) => drop(self.values.insert(header.into(), value.into())),
            _ => drop(self.values.remove(&line.replace(":CLE", ":TRIP"))),
        }
        Some(String::new())
    }
}

/// It serves until it is dropped.
pub struct Simulator<F = Instrument> {
    pub instrument: Arc<Mutex<F>>,
    /// The line of the rig file that reaches it.
    pub place: String,
    unplugged: Arc<AtomicBool>,
}

impl<F: Firmware> Simulator<F> {
    pub fn of(firmware: F, wire: Wire) -> Self {
        let (instrument, unplugged) = (Arc::new(Mutex::new(firmware)), Arc::default());
        let (served, gone) = (Arc::downgrade(&instrument), Arc::clone(&unplugged));
        let place = if wire == Wire::Tcp {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let place = format!("address = '{}'", listener.local_addr().unwrap());
            thread::spawn(move || serve_tcp(&listener, &served, &gone));
            place
        } else {
            let pty = Pty::open();
            let place = format!("device = {:?}", pty.path());
            thread::spawn(move || serve_pty(pty, &served, &gone));
            place
        };
        Self { instrument, place, unplugged }
    }

    /// A socket keeps its port, so that rigd cannot reach another test's. A terminal is gone for good.
    pub fn unplug(&self, unplugged: bool) {
        self.unplugged.store(unplugged, Ordering::SeqCst);
    }
}

impl Simulator {
    pub fn start(wire: Wire) -> Self {
        Self::of(Instrument::default(), wire)
    }

    pub fn put(&self, header: &str, value: &str) {
        self.instrument.lock().values.insert(header.into(), value.into());
    }

    pub fn value(&self, header: &str) -> String {
        self.instrument.lock().values[header].clone()
    }

    /// It takes the place of any earlier one.
    pub fn misbehave(&self, line: &'static str, quirk: Quirk) {
        self.instrument.lock().quirks = [(line, quirk)].into();
    }

    pub fn behave(&self) {
        self.instrument.lock().quirks.clear();
    }
}

fn serve_tcp(listener: &TcpListener, instrument: &Weak<Mutex<impl Firmware>>, gone: &AtomicBool) {
    listener.set_nonblocking(true).unwrap();
    while instrument.strong_count() > 0 {
        let Ok((mut stream, _)) = listener.accept() else {
            thread::sleep(TURN);
            continue;
        };
        stream.set_read_timeout(Some(TURN)).unwrap();
        let (mut input, mut chunk) = (String::new(), [0; 256]);
        while let Some(instrument) = instrument.upgrade().filter(|_| !gone.load(Ordering::SeqCst)) {
            match stream.read(&mut chunk) {
                Ok(count @ 1..) => input += &String::from_utf8_lossy(&chunk[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                _ => break,
            }
            let Some(replies) = instrument.lock().hear_all(&mut input) else { break };
            let _ = stream.write_all(replies.as_bytes());
        }
    }
}

fn serve_pty(mut pty: Pty, instrument: &Weak<Mutex<impl Firmware>>, gone: &AtomicBool) {
    let (mut input, mut seen) = (String::new(), 0);
    while let Some(instrument) = instrument.upgrade().filter(|_| !gone.load(Ordering::SeqCst)) {
        let received = pty.received();
        input += &String::from_utf8_lossy(&received[seen..]);
        seen = received.len();
        let Some(replies) = instrument.lock().hear_all(&mut input) else { return };
        pty.write(replies.as_bytes());
        thread::sleep(TURN);
    }
}
