//! The safe state: nothing is being driven, no fault is applied, and outputs have their safe values.

use std::sync::atomic::Ordering::SeqCst;

use futures::future::join_all;
use rigd_api::ops::{LeaseToken, SAFE_STATE, StopStatus};
use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::Name;
use rigd_rigfile::RigFile;
use serde_json::json;
use tokio::time::Instant;

use super::Control;
use super::caller::Caller;
use super::lease::Ended;
use crate::hw::channels::{Device, DeviceConfig, Rest};
use crate::hw::{Setup, actions};

/// Every device is told at once, and does its part even if the future is dropped.
pub fn rest_devices(
    devices: Vec<&Device>,
    rest: Rest,
) -> impl Future<Output = Result<(), Failure>> + use<> {
    let resting = join_all(Vec::from_iter(devices.iter().map(|device| device.rest(rest))));
    async { all_reached(resting.await) }
}

/// Makes one failure of those of all devices.
fn all_reached(outcomes: Vec<Result<(), Failure>>) -> Result<(), Failure> {
    let failures: Vec<Failure> = outcomes.into_iter().filter_map(Result::err).collect();
    let Some(first) = failures.first() else { return Ok(()) };
    let summaries: Vec<&str> = failures.iter().map(|failure| &*failure.summary).collect();
    let mut likely_causes: Vec<String> =
        failures.iter().flat_map(|failure| failure.likely_causes.clone()).collect();
    likely_causes.dedup();
    Err(Failure {
        summary: format!("the rig may not be safe: {}", summaries.join("; ")),
        error_type: ErrorType::SafeStateFailed,
        likely_causes,
        details: first.details.clone(),
    })
}

/// Ends debug sessions, and waits for a flash in progress, but not for ever.
pub async fn rest_targets(setup: &Setup) {
    let resting = join_all(Vec::from_iter(setup.targets.values().map(|target| target.rest())));
    if tokio::time::timeout(limits::FLASH_GRACE, resting).await.is_err() {
        log::error!("a target is still busy after {:?}; going on without it", limits::FLASH_GRACE);
    }
}

async fn stop_driving(control: &Control, why: &'static str) {
    control.leases.interrupt(why);
    let setup = control.hw.setup();
    tokio::join!(control.jobs.stop_where(|_, _| true), rest_targets(&setup));
    withdraw_frames(&setup);
}

fn withdraw_frames(setup: &Setup) {
    setup.buses.values().for_each(|bus| bus.driver.withdraw());
}

/// Waits until no bus holds a frame that would reach the device when it is switched on.
async fn clear_buses(setup: &Setup) -> Result<(), Failure> {
    let clearing = Vec::from_iter(setup.buses.values().map(|bus| bus.driver.withdraw_all()));
    all_reached(join_all(clearing).await.into_iter().map(|outcome| outcome.map(drop)).collect())
}

/// Stops what is being driven, lets a flash finish, and then brings the devices to `rest`.
/// The rig file's own restbus then begins afresh.
pub async fn wind_down(control: &Control, rest: Rest, why: &'static str) -> Result<(), Failure> {
    if rest != Rest::JobsStopped {
        control.exercised.clear();
    }
    stop_driving(control, why).await;
    let setup = control.hw.setup();
    let outcome = rest_devices(setup.devices().collect(), rest).await;
    // A device that has just lost its power acknowledges nothing more.
    outcome.and(clear_buses(&setup).await).and(control.autostart(&control.hw.setup()))
}

/// As [`wind_down`], but the outputs wait for nothing: this is the emergency stop.
pub async fn force(control: &Control) -> Result<(), Failure> {
    let setup = control.hw.setup();
    control.leases.interrupt("the safe state was forced");
    control.exercised.clear();
    let outputs = rest_devices(setup.devices().collect(), Rest::Safe);
    let jobs = control.jobs.stop_where(|_, _| true);
    control.hw.ecus.set_muted(true);
    // The task goes on even if the caller leaves.
    let finishing = tokio::spawn(async move {
        let sending = async {
            jobs.await;
            withdraw_frames(&setup);
        };
        let (outcome, (), ()) = tokio::join!(outputs, sending, rest_targets(&setup));
        outcome.and(clear_buses(&setup).await)
    });
    finishing.await.unwrap_or_else(|error| {
        let summary = format!("the rig may not be safe: {error}");
        Err(Failure::new(ErrorType::SafeStateFailed, summary, "switch its outputs off by hand"))
    })
}

/// Ends a stop that was there at `asked`, and returns it. Unless a later one holds, the virtual ECUs
/// send on real buses again, and so does the rig file's own restbus.
pub fn take_over(control: &Control, asked: Instant) -> Option<StopStatus> {
    let ended = control.stop_latch.clear_as_of(asked);
    wake_ecus(control);
    if ended.is_some() {
        let _ = control.autostart(&control.hw.setup());
    }
    ended
}

/// Lets the virtual ECUs send on real buses again, unless the rig is stopped.
pub fn wake_ecus(control: &Control) {
    control.stop_latch.unless_set(|| control.hw.ecus.set_muted(false));
}

/// Takes over for a caller that is about to use the rig. Fails if somebody else has stopped it.
pub fn go_on(
    control: &Control,
    caller: &Caller,
    token: Option<&LeaseToken>,
) -> Result<(), Failure> {
    let now = Instant::now();
    control.stop_latch.check(caller, token)?;
    take_over(control, now);
    Ok(())
}

/// Lets no call drive from now on, and waits for a flash in progress.
pub async fn shut_down(control: &Control) {
    control.leases.close();
    control.restbus.is_closed.store(true, SeqCst);
    control.hw.ecus.set_muted(true);
    stop_driving(control, "rigd is stopping").await;
    if let Err(failure) = clear_buses(&control.hw.setup()).await {
        log::error!("{failure}");
    }
}

/// Runs `making_safe`, which no call has asked for, and records it with its reason.
pub async fn recorded(
    control: &Control,
    reason: &str,
    making_safe: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    let record = |failure: Option<&Failure>| {
        let (notes, arguments) = (&control.hw.timeline.notes, json!({"reason": reason}));
        drop(actions::record_own(notes, &Name::rig(), SAFE_STATE, arguments, failure));
    };
    record(None);
    let outcome = making_safe.await;
    if let Err(failure) = &outcome {
        log::error!("{failure}");
        record(Some(failure));
        control.last_error.set(failure, None, control.hw.timeline.end());
    }
    outcome
}

/// Applies the safe state whenever a lease ends. It is done here so that no client can cancel it.
pub async fn follow_leases(control: &Control) {
    loop {
        let Ended { holder, how, made_safe } = control.leases.next_end().await;
        let reason = format!("the lease of {holder} {how}");
        control.hw.ecus.set_muted(true);
        let outcome =
            recorded(control, &reason, wind_down(control, Rest::Safe, "its lease ended")).await;
        control.leases.cleared();
        let _ = made_safe.send(outcome);
    }
}

/// Applies the safe state with no daemon running, as after a crash.
pub async fn apply_alone(files: &[RigFile]) -> Result<(), Failure> {
    let mut devices = Vec::new();
    for file in files {
        devices.extend(DeviceConfig::all_in(file).into_iter().map(|device| (file, device)));
    }
    let rest = async |(file, (name, config)): &(&RigFile, (Name, DeviceConfig))| {
        let device = Device::start(name, config.clone(), file, None, None, Default::default());
        device.rest(Rest::Closed).await
    };
    let mut outcomes = join_all(devices.iter().map(&rest)).await;
    // What was lacking for all at once, such as descriptors, may be enough for one at a time.
    for (device, outcome) in devices.iter().zip(&mut outcomes) {
        if outcome.is_err() {
            *outcome = rest(device).await;
        }
    }
    all_reached(outcomes)
}
