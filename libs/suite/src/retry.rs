//! Bringing the rig back to where a failed attempt began, so that a retry inherits nothing.

use std::time::Duration;

use rigd_api::ops::{Request, ResetTarget};
use rigd_base::Reply;
use rigd_frames::{ChannelValue, Name};
use rigd_rigfile::{Permission, RAIL_CHANNEL, RigFile, SwitchDriver, TargetDriver};

use crate::driven::{Driven, set_channel};
use crate::executor::{Executor, Limit, Stop};

/// A board's capacitors must run down, or it would ride out the cut.
const OFF_TIME: Duration = Duration::from_millis(500);
/// The time that a device gets to start, beyond the `boot_time` of virtual ECUs.
const START_TIME: Duration = Duration::from_secs(1);
/// Each call has a time limit of its own, so this only ends one that hangs.
const CALL_TIME: Duration = Duration::from_secs(300);

/// What a rig needs for a retry, as the end of a sentence.
pub const NEEDED: &str = "a retry must restart the device, and the rig has no rail that tests may \
                          switch and no target that they may reset";

/// The switches of the rails that clients may switch, and that may feed the device.
fn rails(rig: &RigFile) -> impl Iterator<Item = Name> {
    let feeds_device = move |rail: &&Name| {
        let is_virtual =
            rig.power.get(*rail).is_some_and(|rail| rail.driver == SwitchDriver::Virtual);
        let mut supplies = rig.ecu.values().map(|ecu| ecu.power.as_ref());
        !is_virtual || rig.ecu.is_empty() || supplies.any(|supply| supply == Some(*rail))
    };
    let switch = |rail: &Name| format!("{rail}.{RAIL_CHANNEL}").parse::<Name>().ok();
    let is_writable = move |switch: &Name| {
        rig.channels.contains_key(switch) && rig.allows(Permission::ChannelWrite, switch)
    };
    rig.rails().filter(feeds_device).filter_map(switch).filter(is_writable)
}

/// The targets that clients may reset.
fn targets(rig: &RigFile) -> impl Iterator<Item = &Name> {
    rig.target.iter().filter_map(move |(name, target)| {
        let can_reset = target.driver != TargetDriver::Command || target.commands.reset.is_some();
        (can_reset && rig.allows(Permission::Reset, name)).then_some(name)
    })
}

pub fn can_restart(rig: &RigFile) -> bool {
    rails(rig).next().is_some() || targets(rig).next().is_some()
}

struct Restart<'a, 'plan>(&'a mut dyn Executor<'plan>);

fn why(stop: Stop) -> String {
    match stop {
        Stop::TimedOut => "a call did not return".to_owned(),
        Stop::Cancelled => "the run was cancelled".to_owned(),
        Stop::Lost(why) => why,
    }
}

impl Restart<'_, '_> {
    fn limit(&self, time: Duration) -> Limit {
        Limit { deadline: self.0.now() + time + CALL_TIME, cancellable: true }
    }

    async fn attempt(&mut self, request: &Request) -> Result<Reply, String> {
        let limit = self.limit(Duration::ZERO);
        self.0.call(request, limit).await.map_err(why)
    }

    async fn call(&mut self, request: &Request) -> Result<(), String> {
        let reply = self.attempt(request).await?;
        if reply.is_ok() { Ok(()) } else { Err(reply.summary().to_owned()) }
    }

    async fn sleep(&mut self, time: Duration) -> Result<(), String> {
        let limit = self.limit(time);
        self.0.sleep(time, limit).await.map_err(why)
    }

    async fn run(&mut self, rig: &RigFile, earlier: &Driven) -> Result<(), String> {
        let (on, off) = (ChannelValue::Switch(true), ChannelValue::Switch(false));
        for stop in self.0.driven().stops_since(earlier) {
            self.attempt(&stop).await?;
        }
        // The rails go off first and on last, so that the device never sees the attempt's inputs.
        let rails = Vec::from_iter(rails(rig));
        for rail in &rails {
            self.call(&set_channel(rail, off)).await?;
        }
        let is_of_rail = |call: &Request| matches!(call, Request::ChannelSet(set) if rails.contains(&set.channel));
        let (mut early, mut late) = (Vec::new(), Vec::new());
        for call in self.0.driven().back_to(earlier, rig) {
            // On a real bus, nobody may acknowledge a frame while the device is off.
            match call {
                Request::SimStart(_) => late.push(call),
                _ if is_of_rail(&call) => {}
                _ => early.push(call),
            }
        }
        for call in &early {
            self.call(call).await?;
        }
        if !rails.is_empty() {
            self.sleep(OFF_TIME).await?;
        }
        let powered =
            Vec::from_iter(rails.iter().filter(|rail| earlier.value_of(rig, rail) == Some(on)));
        for rail in &powered {
            self.call(&set_channel(rail, on)).await?;
        }
        for call in &late {
            self.call(call).await?;
        }
        let boot_times = rig.ecu.values().filter_map(|ecu| ecu.boot_time);
        let start_time = START_TIME + boot_times.max().unwrap_or_default().0;
        let targets = Vec::from_iter(targets(rig));
        if !powered.is_empty() && !targets.is_empty() {
            self.sleep(start_time).await?;
        }
        for target in targets {
            let target = Some(target.clone());
            let reset = Request::ResetTarget(ResetTarget { target, ..ResetTarget::default() });
            // A target whose rail the test itself switches on has no power now, and is restarted.
            if powered.len() < rails.len() {
                self.attempt(&reset).await?;
            } else {
                self.call(&reset).await?;
            }
        }
        self.sleep(start_time).await
    }
}

/// Undoes what has been driven since `earlier`, and restarts the device. The error says why there
/// can be no retry.
pub async fn prepare(
    executor: &mut dyn Executor<'_>,
    rig: &RigFile,
    earlier: &Driven,
) -> Result<(), String> {
    let outcome = if can_restart(rig) {
        Restart(executor).run(rig, earlier).await
    } else if executor.driven().has_driven_since(earlier) {
        Err(NEEDED.to_owned())
    } else {
        Ok(())
    };
    outcome.map_err(|why| format!("it was not retried: {why}"))
}
