//! The device of the demo rig. It is told the time and says what is due, and never reads a clock.

use std::f64::consts::TAU;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rigd_frames::{CanFrame, CanId, FrameFormat, MonoTime};

/// A virtual power rail. It counts how often it was switched, so an odd count means on.
#[derive(Clone, Default)]
pub struct Supply(Arc<AtomicU64>);

impl Supply {
    pub fn switch(&self, on: bool) {
        let switched = |count| ((count % 2 == 1) != on).then_some(count + 1);
        let _ = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, switched);
    }
}

/// A part of the device, which starts afresh whenever its supply comes on.
pub struct Powered<T> {
    supply: Supply,
    seen: u64,
    boot: fn(MonoTime) -> T,
    pub running: Option<T>,
}

impl<T> Powered<T> {
    pub const fn new(supply: Supply, boot: fn(MonoTime) -> T) -> Self {
        Self { supply, seen: 0, boot, running: None }
    }

    pub fn follow_supply(&mut self, now: MonoTime) {
        let count = self.supply.0.load(Ordering::Relaxed);
        if std::mem::replace(&mut self.seen, count) != count {
            self.running = (count % 2 == 1).then(|| (self.boot)(now));
        }
    }
}

struct Message {
    id: u32,
    period: Duration,
    format: FrameFormat,
    /// The data of the nth frame, sent this many seconds after the start.
    data: fn(u32, f64) -> Vec<u8>,
}

/// A value that swings between 0 and `top` once in `seconds`.
fn swing(time: f64, seconds: f64, top: f64) -> [u8; 2] {
    (((1.0 - (TAU * time / seconds).cos()) / 2.0 * top).round() as u16).to_le_bytes()
}

/// `demo.dbc` in rigd-api describes these.
const MESSAGES: [Message; 4] = [
    Message {
        id: 0x100,
        period: Duration::from_millis(10),
        format: FrameFormat::Classic,
        data: |count, time| [&[count as u8][..], &swing(time, 4.0, 1000.0), &[0; 5]].concat(),
    },
    Message {
        id: 0x200,
        period: Duration::from_millis(20),
        format: FrameFormat::Classic,
        data: |_, time| [swing(time, 20.0, 12_000.0), swing(time, 7.0, 6000.0)].concat(),
    },
    Message {
        id: 0x18fe_f100,
        period: Duration::from_millis(100),
        format: FrameFormat::Classic,
        data: |_, time| [&[0xff][..], &swing(time, 20.0, 120.0 * 256.0), &[0xff; 5]].concat(),
    },
    Message {
        id: 0x300,
        period: Duration::from_millis(50),
        format: FrameFormat::Fd { brs: true, esi: false },
        data: |_, time| {
            (1..=8).flat_map(|cell| swing(time + f64::from(cell), 30.0, 4200.0)).collect()
        },
    },
];

pub struct Traffic {
    start: MonoTime,
    sent: [u32; MESSAGES.len()],
}

impl Traffic {
    pub const fn starting_at(start: MonoTime) -> Self {
        Self { start, sent: [0; MESSAGES.len()] }
    }

    pub fn next_due(&mut self, now: MonoTime) -> Option<(MonoTime, CanFrame)> {
        // Staggered, since a bus carries one frame at a time.
        let due = |index: usize| {
            MESSAGES[index].period * self.sent[index] + Duration::from_millis(2) * index as u32
        };
        let index = (0..MESSAGES.len()).min_by_key(|&index| due(index))?;
        let (after, Message { id, format, data, .. }) = (due(index), &MESSAGES[index]);
        if self.start + after > now {
            return None;
        }
        let data = data(self.sent[index], after.as_secs_f64());
        self.sent[index] = self.sent[index].checked_add(1)?;
        let id = CanId::new(*id, *id > CanId::MAX_STANDARD).ok()?;
        Some((self.start + after, CanFrame::new(id, *format, &data).ok()?))
    }
}

const FIRMWARE: &str = "demo firmware 1.0.0";
const PROMPT: &str = "> ";
const LINE_BYTES: usize = 256;
const BOOT_TIME: Duration = Duration::from_millis(50);

pub struct Console {
    boot: MonoTime,
    /// The banner is the first line to be due, and a status line each one after it.
    printed: u32,
    line: Vec<u8>,
    after_return: bool,
}

impl Console {
    pub const fn starting_at(boot: MonoTime) -> Self {
        Self { boot, printed: 0, line: Vec::new(), after_return: false }
    }

    pub fn next_due(&mut self, now: MonoTime) -> Option<(MonoTime, String)> {
        let seconds = self.printed;
        let time = self.boot + Duration::from_secs(seconds.into());
        if time > now {
            return None;
        }
        self.printed += 1;
        let text = match seconds {
            0 => format!(
                "{FIRMWARE}\r\nself-test passed\r\ncan0 up at 500 kbit/s\r\nready\r\n{PROMPT}"
            ),
            _ => {
                let celsius = 24.0 + f64::from(seconds % 20) / 10.0;
                format!("status: up {seconds} s, {celsius:.1} °C\r\n{PROMPT}")
            }
        };
        Some((time, text))
    }

    /// The echo of `input`, and the output of the commands that it completes.
    pub fn answer(&mut self, now: MonoTime, input: &[u8]) -> Vec<u8> {
        let mut output = Vec::new();
        for &byte in input {
            let after_return = std::mem::replace(&mut self.after_return, byte == b'\r');
            match byte {
                _ if self.printed == 0 => {}
                b'\n' if after_return => {}
                b'\r' | b'\n' => {
                    let line = std::mem::take(&mut self.line);
                    output.extend(
                        format!("\r\n{}", self.run(now, &String::from_utf8_lossy(&line))).bytes(),
                    );
                }
                0x08 | 0x7f => output.extend(self.line.pop().map_or(&b""[..], |_| b"\x08 \x08")),
                _ if self.line.len() < LINE_BYTES => {
                    self.line.push(byte);
                    output.push(byte);
                }
                _ => {}
            }
        }
        output
    }

    fn run(&mut self, now: MonoTime, line: &str) -> String {
        let output = match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
            ("", _) => return PROMPT.to_owned(),
            ("help", _) => "commands: help, version, uptime, echo TEXT, reboot".to_owned(),
            ("version", _) => FIRMWARE.to_owned(),
            ("uptime", _) => format!("{:.3} s", now.since(self.boot).as_secs_f64()),
            ("echo", text) => text.to_owned(),
            ("reboot", _) => {
                *self = Self::starting_at(now + BOOT_TIME);
                return "rebooting\r\n".to_owned();
            }
            (command, _) => format!("unknown command {command}; try help"),
        };
        format!("{output}\r\n{PROMPT}")
    }
}
