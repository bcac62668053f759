//! The buses and ports of the live rig, as one call sends on them.

use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::BusLink;
use rigd_base::Failure;
use rigd_bench::{Bus, Port, SentCount, TimelineView};
use rigd_bus::echoes::Acknowledgement;
use rigd_frames::{CanFrame, CanId, MonoTime, Name};
use tokio::sync::MutexGuard;

use super::LiveBench;
use crate::hw;

pub struct LiveBus<'a> {
    bench: &'a LiveBench<'a>,
    name: &'a Name,
    bus: &'a hw::Bus,
    turn: Option<MutexGuard<'a, ()>>,
}

impl<'a> LiveBus<'a> {
    pub fn new(bench: &'a LiveBench<'a>, name: &'a Name) -> Result<Self, Failure> {
        Ok(Self { bench, name, bus: bench.setup.bus(name)?, turn: None })
    }
}

#[async_trait]
impl Bus for LiveBus<'_> {
    fn link(&self) -> BusLink {
        self.bus.driver.link()
    }

    fn echo_timeout(&self) -> Option<Duration> {
        self.bus.driver.send_timeout()
    }

    async fn take_turn(&mut self, timeout: Duration) -> bool {
        let bus = self.bus;
        let mut waiting = std::pin::pin!(bus.turn.lock());
        loop {
            let sent_before = bus.tally.get().own_frames;
            self.turn = tokio::time::timeout(timeout, &mut waiting).await.ok();
            if self.turn.is_some() || bus.tally.get().own_frames == sent_before {
                return self.turn.is_some();
            }
        }
    }

    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure> {
        self.bench.check_write()?;
        self.bus.driver.try_send(frame)
    }

    fn take_send_failure(&self) -> Option<Failure> {
        let is_ours = self.turn.is_some() || self.bus.turn.try_lock().is_ok();
        is_ours.then(|| self.bus.driver.take_send_failure())?
    }

    fn withdraw(&self) {
        self.bus.driver.withdraw();
    }

    async fn withdraw_all(&self) -> bool {
        self.bus.driver.withdraw_all().await.unwrap_or(false)
    }

    fn acknowledgement(&self, echoed: MonoTime) -> Acknowledgement {
        self.bus.driver.acknowledgement(echoed)
    }

    fn cyclic_count(&self, id: CanId) -> Option<SentCount> {
        let counts = self.bench.control.restbus.running(self.name, id)?.counts;
        Some(Box::new(move || counts.sent.load(Ordering::SeqCst)))
    }
}

pub struct LivePort<'a> {
    bench: &'a LiveBench<'a>,
    port: &'a hw::Port,
    _turn: MutexGuard<'a, ()>,
}

impl<'a> LivePort<'a> {
    pub async fn take(bench: &'a LiveBench<'a>, name: &Name) -> Result<Self, Failure> {
        let port = bench.setup.port(name)?;
        let turn = port.turn.lock().await;
        *port.last_driven.lock() = Some((bench.cursor, bench.now()));
        Ok(Self { bench, port, _turn: turn })
    }
}

impl Port for LivePort<'_> {
    fn try_write(&self, bytes: &[u8]) -> Result<usize, Failure> {
        self.bench.check_write()?;
        self.port.driver.try_write(bytes)
    }
}
