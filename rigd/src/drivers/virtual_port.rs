//! A serial port that exists only in this process.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::Failure;
use rigd_api::ops::{PortState, Problem};
use rigd_api::rig::UartConfig;
use rigd_frames::{Body, MonoTime, Origin};
use rt_core::Clock;

use super::demo::{Console, Powered};
use super::{Surroundings, UartPort};
use crate::timeline::{Arrival, Arrivals, Poll, Source};

/// What is taken between two polls; as much as a tty's buffer.
const QUEUE_BYTES: usize = 4096;

type Queue = Arc<Mutex<Vec<(MonoTime, Vec<u8>)>>>;

enum FarEnd {
    Nothing,
    Loopback,
    Demo(Powered<Console>),
}

struct Port {
    written: Queue,
    clock: Clock,
}

struct Line {
    written: Queue,
    far_end: FarEnd,
}

pub fn open(config: &UartConfig, around: Surroundings) -> (Box<dyn UartPort>, Box<dyn Source>) {
    let far_end = match (around.demo, config.loopback) {
        (Some(supply), _) => FarEnd::Demo(Powered::new(supply, Console::starting_at)),
        (None, true) => FarEnd::Loopback,
        (None, false) => FarEnd::Nothing,
    };
    let written = Queue::default();
    let port = Port { written: Arc::clone(&written), clock: around.clock };
    (Box::new(port), Box::new(Line { written, far_end }))
}

impl UartPort for Port {
    fn state(&self) -> (PortState, Option<Problem>) {
        (PortState::Open, None)
    }

    fn try_write(&self, bytes: &[u8]) -> Result<usize, Failure> {
        let mut written = self.written.lock();
        let queued: usize = written.iter().map(|(_, bytes)| bytes.len()).sum();
        let count = bytes.len().min(QUEUE_BYTES - queued);
        if count > 0 {
            written.push((self.clock.now(), bytes[..count].to_vec()));
        }
        Ok(count)
    }
}

fn add(arrivals: &mut Arrivals, time: MonoTime, bytes: Vec<u8>, origin: Origin) {
    if !bytes.is_empty() {
        arrivals.push_back(Arrival { time, body: Body::Uart { bytes, origin } });
    }
}

impl Line {
    fn run_until(&mut self, now: MonoTime, arrivals: &mut Arrivals) {
        let FarEnd::Demo(device) = &mut self.far_end else { return };
        device.follow_supply(now);
        let Some(console) = &mut device.running else { return };
        while let Some((time, text)) = console.next_due(now) {
            add(arrivals, time, text.into_bytes(), Origin::Device);
        }
    }
}

impl Source for Line {
    fn poll(&mut self, Poll { now, .. }: Poll, arrivals: &mut Arrivals) -> MonoTime {
        let written = std::mem::take(&mut *self.written.lock());
        for (time, bytes) in written {
            self.run_until(time, arrivals);
            let answer = match &mut self.far_end {
                FarEnd::Nothing => Vec::new(),
                FarEnd::Loopback => bytes.clone(),
                FarEnd::Demo(device) => {
                    device.running.as_mut().map(|it| it.answer(time, &bytes)).unwrap_or_default()
                }
            };
            add(arrivals, time, bytes, Origin::Rig);
            add(arrivals, time, answer, Origin::Device);
        }
        self.run_until(now, arrivals);
        now
    }

    fn finish(mut self: Box<Self>, now: MonoTime, arrivals: &mut Arrivals) {
        self.poll(Poll { now, urgent: false }, arrivals);
    }
}
