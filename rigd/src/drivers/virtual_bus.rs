//! A bus that exists only in this process. It has no thread: its device is asked what is due.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::Failure;
use rigd_api::ops::{BusLink, BusState};
use rigd_api::rig::CanConfig;
use rigd_frames::{Body, CanFrame, MonoTime, Origin};
use rt_core::Clock;

use super::demo::{Powered, Traffic};
use super::link::insert_in_order;
use super::{CanBus, Surroundings};
use crate::timeline::{Arrival, Arrivals, Poll, Source};

const QUEUE_FRAMES: usize = 4096;

type Queue = Arc<Mutex<Vec<Arrival>>>;

struct Bus {
    link: BusLink,
    sent: Queue,
    clock: Clock,
}

struct Wire {
    sent: Queue,
    device: Option<Powered<Traffic>>,
}

pub fn open(config: &CanConfig, around: Surroundings) -> (Box<dyn CanBus>, Box<dyn Source>) {
    let link = BusLink {
        state: BusState::Up,
        bitrate: config.bitrate,
        data_bitrate: config.data_bitrate,
        sample_point: config.sample_point,
        data_sample_point: config.data_sample_point,
        fd: config.wants_fd() != Some(false),
        listen_only: config.listen_only == Some(true),
        ..BusLink::default()
    };
    let sent = Queue::default();
    let device = around.demo.map(|supply| Powered::new(supply, Traffic::starting_at));
    (
        Box::new(Bus { link, sent: Arc::clone(&sent), clock: around.clock }),
        Box::new(Wire { sent, device }),
    )
}

impl CanBus for Bus {
    fn link(&self) -> BusLink {
        self.link.clone()
    }

    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure> {
        let mut sent = self.sent.lock();
        let fits = sent.len() < QUEUE_FRAMES;
        if fits {
            let body = Body::Can { frame: *frame, origin: Origin::Rig };
            sent.push(Arrival { time: self.clock.now(), body });
        }
        Ok(fits)
    }
}

impl Source for Wire {
    fn poll(&mut self, Poll { now, .. }: Poll, arrivals: &mut Arrivals) -> MonoTime {
        let mut traffic = self.device.as_mut().and_then(|device| {
            device.follow_supply(now);
            device.running.as_mut()
        });
        while let Some((time, frame)) = traffic.as_mut().and_then(|it| it.next_due(now)) {
            insert_in_order(
                arrivals,
                Arrival { time, body: Body::Can { frame, origin: Origin::Device } },
            );
        }
        self.sent.lock().drain(..).for_each(|sent| insert_in_order(arrivals, sent));
        now
    }

    fn finish(mut self: Box<Self>, now: MonoTime, arrivals: &mut Arrivals) {
        self.poll(Poll { now, urgent: false }, arrivals);
    }
}
