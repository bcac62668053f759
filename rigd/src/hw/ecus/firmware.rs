//! An ECU that is a program: firmware built for this computer, which speaks the CAN bridge protocol.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;

use rigd_api::ops::{EcuState, Problem};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, CanFrame, Gap, GapCause, MonoTime, Name, Origin};
use rigd_rigfile::{CanConfig, EcuConfig, PROGRAM_TIMEOUT, RigFile};
use rigd_sim::rail::{Channels, Rail};
use rigd_suite::executor::Crashed;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Ecus, QUEUE};
use crate::hw::bridge::{self, Bridge, can};
use crate::hw::problem::log_change;
use crate::hw::retry::Retry;

/// How long one `read` may wait, which is also how late the firmware may hear a frame.
const POLL: Duration = Duration::from_millis(2);
/// Frames that it is handed before it is read again.
const BURST: usize = 64;

pub(super) struct Firmware {
    config: EcuConfig,
    bus: Name,
    settings: Value,
    rail: Rail,
    /// Its task ends when this is dropped.
    powered: watch::Sender<bool>,
    task: JoinHandle<()>,
    inbox: VecDeque<CanFrame>,
    pub state: EcuState,
    pub problem: Option<Problem>,
    /// Frames that it did not hear because it was too far behind.
    pub missed: u64,
    /// When it was asked for the latest `read` that it has answered.
    answered: MonoTime,
    /// Its latest failure, unless that was an end with the status 0, which stands for a reset.
    crash: Option<(MonoTime, Failure)>,
}

fn bus_of(name: &Name, file: &RigFile) -> Option<(Name, Value)> {
    let bus = file.ecu.get(name)?.bus_in(file)?;
    let config =
        CanConfig { fd: Some(file.can[bus].wants_fd() != Some(false)), ..file.can[bus].clone() };
    Some((bus.clone(), can::settings(&config, bus, POLL)))
}

impl Firmware {
    pub fn start(name: &Name, file: &RigFile, ecus: &Ecus) -> Self {
        let config = file.ecu[name].clone();
        let (bus, settings) = bus_of(name, file).expect("the rig file's check requires a bus");
        let (powered, power) = watch::channel(false);
        let runner = Runner { name: name.clone(), bus: bus.clone(), ecus: ecus.clone() };
        let task = tokio::spawn(runner.run(config.clone(), settings.clone(), power));
        Self {
            rail: Rail::of(&config),
            config,
            bus,
            settings,
            powered,
            task,
            inbox: VecDeque::new(),
            state: EcuState::Off,
            problem: None,
            missed: 0,
            answered: MonoTime::MIN,
            crash: None,
        }
    }

    pub fn fits(&self, name: &Name, file: &RigFile) -> bool {
        file.ecu.get(name) == Some(&self.config)
            && bus_of(name, file)
                .is_some_and(|(bus, settings)| bus == self.bus && settings == self.settings)
    }

    pub async fn stop(self) {
        drop(self.powered);
        let _ = self.task.await;
    }

    pub fn follow(&mut self, channels: &Channels) {
        let on = self.rail.feeds(channels);
        if self.powered.send_if_modified(|was| std::mem::replace(was, on) != on) {
            self.state = if on { EcuState::Booting } else { EcuState::Off };
            (self.problem, self.missed) = (None, 0);
            self.inbox.clear();
        }
    }

    pub fn hear(&mut self, bus: &Name, frame: &CanFrame) {
        if self.state != EcuState::Running || self.bus != *bus {
            return;
        }
        if self.inbox.len() < QUEUE {
            self.inbox.push_back(*frame);
        } else {
            self.missed += 1;
        }
    }
}

impl Ecus {
    /// The programs that have crashed or hung since `began`, or are still down. It waits until
    /// each has answered for the present, since one that hangs looks like a quiet one until then.
    pub async fn crashes_since(&self, began: MonoTime) -> Vec<Crashed> {
        let now = self.clock.now();
        let is_in_doubt = |firmware: &Firmware| {
            matches!(firmware.state, EcuState::Booting | EcuState::Running)
                && firmware.answered < now
        };
        loop {
            let must_wait = self.shared.lock().wiring.firmware.values().any(is_in_doubt);
            if !must_wait {
                break;
            }
            sleep(POLL).await;
        }
        let shared = self.shared.lock();
        let crashes = shared.wiring.firmware.iter().filter_map(|(name, firmware)| {
            let (time, failure) = firmware.crash.as_ref()?;
            let is_inherited = *time < began;
            (!is_inherited || firmware.state == EcuState::Failed).then(|| Crashed {
                summary: format!("the firmware of ECU {name} failed: {}", failure.summary),
                is_inherited,
                never_ran: failure.error_type == ErrorType::BridgeStartFailed,
            })
        });
        crashes.collect()
    }
}

struct Runner {
    name: Name,
    bus: Name,
    ecus: Ecus,
}

impl Runner {
    async fn run(self, config: EcuConfig, settings: Value, mut power: watch::Receiver<bool>) {
        while power.wait_for(|&on| on).await.is_ok() {
            // Dropping it kills it, as a loss of power should.
            let mut running = None;
            let is_stopping = tokio::select! {
                biased;
                changed = power.changed() => changed.is_err(),
                never = self.keep_running(&config, &settings, &mut running) => match never {},
            };
            if is_stopping {
                if let Some(bridge) = running {
                    bridge.close().await;
                }
                return;
            }
        }
    }

    async fn keep_running(
        &self,
        config: &EcuConfig,
        settings: &Value,
        running: &mut Option<Bridge>,
    ) -> Infallible {
        let program = config.command.as_ref().expect("that makes it firmware");
        let timeout = config.timeout.unwrap_or(PROGRAM_TIMEOUT);
        let mut retry = Retry::default();
        loop {
            let opening = Bridge::open(&self.name, program, timeout, settings.clone());
            let Err(failure) = async { self.serve(running.insert(opening.await?)).await }.await;
            *running = None;
            let mut problem = Problem::from(&failure);
            if let Some(said) = failure.details.get("stderr_tail").and_then(Value::as_str) {
                let last = said.lines().rfind(|line| !line.trim().is_empty());
                problem.remedy =
                    last.map_or(problem.remedy, |line| format!("it last said: {line}"));
            }
            let is_reset = failure.details.get("exit_code").and_then(Value::as_i64) == Some(0);
            let crash = (!is_reset).then(|| (self.ecus.clock.now(), failure));
            self.change(|firmware| firmware.crash = crash.or(firmware.crash.take()));
            self.set_state(EcuState::Failed, Some(problem));
            sleep_until(retry.failed()).await;
        }
    }

    fn change(&self, change: impl FnOnce(&mut Firmware)) {
        if let Some(firmware) = self.ecus.present().wiring.firmware.get_mut(&self.name) {
            change(firmware);
        }
    }

    fn set_state(&self, state: EcuState, problem: Option<Problem>) {
        self.change(|firmware| {
            log_change(&self.name, firmware.problem.as_ref(), problem.as_ref());
            (firmware.state, firmware.problem) = (state, problem);
            firmware.inbox.clear();
        });
    }

    fn next_heard(&self) -> Option<CanFrame> {
        self.ecus.present().wiring.firmware.get_mut(&self.name)?.inbox.pop_front()
    }

    async fn serve(&self, bridge: &mut Bridge) -> Result<Infallible, Failure> {
        self.set_state(EcuState::Running, None);
        loop {
            let mut handed = 0;
            while handed < BURST
                && let Some(frame) = self.next_heard()
            {
                handed += 1;
                // It may decline a frame, as an acceptance filter does.
                let outcome =
                    bridge.call("send", json!({"frame": can::frame_to_json(&frame)})).await;
                outcome.err().filter(bridge::is_fatal).map_or(Ok(()), Err)?;
            }
            let wait = if handed == 0 { POLL } else { Duration::ZERO };
            let until = Instant::now() + wait;
            let asked = self.ecus.clock.now();
            let frames = can::read(bridge, wait).await?;
            self.put_on_bus(&frames);
            self.change(|firmware| firmware.answered = asked);
            // Some answer at once, whatever they are told about waiting.
            sleep_until(until).await;
        }
    }

    fn put_on_bus(&self, frames: &[Value]) {
        let (mut shared, mut lost) = (self.ecus.present(), frames.len() as u64);
        for frame in frames.iter().filter_map(can::frame_from_json) {
            shared.put_on_bus(&self.bus, frame, Origin::Device, Some(&self.name));
            lost -= 1;
        }
        if lost > 0 {
            let now = shared.network.now();
            let gap = Gap { cause: GapCause::BadFrame, from: now, to: Some(now), lost: Some(lost) };
            shared.wiring.carry(now, &self.bus, Body::Gap(gap), None);
        }
    }
}
