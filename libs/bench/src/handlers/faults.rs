//! `fault_inject` and `fault_clear`. The kind of a fault decides what applies it.

use std::collections::BTreeSet;

use async_trait::async_trait;
use rigd_api::ops::faults::{
    Kind, channels_called, check_arguments, faulted_message, held_value, kind_of, on_adapter,
    refuse_unused,
};
use rigd_api::ops::{
    ChannelFault, FaultClear, FaultInject, FaultInjected, FaultsCleared, JobId, MessageFault,
};
use rigd_base::Failure;
use rigd_base::text::counted;
use rigd_bus::restbus::effect_of;
use rigd_frames::Name;
use rigd_rigfile::RigFile;

use crate::bench::{Bench, ChannelHold, DeviceFaults, Injection, JobInfo, MessageDisturbance};
use crate::handler::Handler;

/// No job has this id.
const NO_JOB: JobId = JobId(0);

/// A fault's job, and the summary.
type Injected = Result<(JobId, String), Failure>;

#[async_trait]
impl Handler for FaultInject {
    fn check_offline(&self, rig: &RigFile, resource: &Name) -> Result<(), Failure> {
        match checked_kind(rig, self)? {
            Kind::Message(fault) => {
                effect_of(rig, faulted_message(rig, self)?, fault, self)?;
            }
            Kind::Channel(_) => {
                if let Some(value) = &self.value {
                    rig.channels[resource].admit(value.for_channel()?)?;
                }
            }
            Kind::Adapter => {
                on_adapter(rig, resource, Some(&self.fault), self.channel.as_ref())?;
            }
        }
        Ok(())
    }

    async fn run(&self, bench: &dyn Bench) -> Result<FaultInjected, Failure> {
        let kind = checked_kind(bench.rig(), self)?;
        let (job, summary) = if bench.lens().is_some_and(|lens| lens.withholds(self)) {
            (NO_JOB, format!("{} was withheld, since the lease is a trial", self.fault))
        } else {
            match kind {
                Kind::Message(fault) => disturb(bench, fault, self).await?,
                Kind::Channel(fault) => hold_channel(bench, fault, self).await?,
                Kind::Adapter => inject_on_adapter(bench, self).await?,
            }
        };
        Ok(FaultInjected { summary, job, cursor: bench.cursor() })
    }
}

fn checked_kind(rig: &RigFile, request: &FaultInject) -> Result<Kind, Failure> {
    let kind = kind_of(rig, &request.fault, request.adapter.as_ref())?;
    check_arguments(kind, request)?;
    Ok(kind)
}

async fn disturb(bench: &dyn Bench, fault: MessageFault, request: &FaultInject) -> Injected {
    let found = faulted_message(bench.rig(), request)?;
    let effect = effect_of(bench.rig(), found, fault, request)?;
    let duration = request.duration.unwrap_or(FaultInject::DEFAULT_DURATION);
    let subject = match &request.signal {
        Some(signal) => found.signal(signal)?.to_string(),
        None => found.message.name.clone(),
    };
    let disturbance =
        MessageDisturbance { fault, found, subject: &subject, effect, duration: duration.0 };
    let job = bench.inject(Injection::Message(disturbance)).await?;
    Ok((job, format!("{} on {subject} for {duration}", fault.name())))
}

async fn hold_channel(bench: &dyn Bench, fault: ChannelFault, request: &FaultInject) -> Injected {
    let name = bench.resource();
    let channel = bench.rig().channel(name)?;
    let (present, _) = bench.read_channel(name).await?;
    let value = held_value(fault, request, (name, channel), present)?;
    let duration = request.duration.unwrap_or(FaultInject::DEFAULT_DURATION);
    let hold = ChannelHold {
        fault: &request.fault,
        channel: name,
        value,
        restore: present,
        duration: duration.0,
    };
    let job = bench.inject(Injection::Channel(hold)).await?;
    let unit = channel.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
    Ok((job, format!("{}: {name} is held at {value}{unit} for {duration}", fault.name())))
}

async fn inject_on_adapter(bench: &dyn Bench, request: &FaultInject) -> Injected {
    let (adapter, fault) = (bench.resource(), &request.fault);
    refuse_unused(request, &[("value", request.value.is_some())])?;
    let channel = on_adapter(bench.rig(), adapter, Some(fault), request.channel.as_ref())?;
    let duration = request.duration.map(|duration| duration.0);
    let job = bench.inject(Injection::Adapter { adapter, fault, channel, duration }).await?;
    let end = match request.duration {
        Some(duration) => format!("for {duration}"),
        None => "until it is cleared".to_owned(),
    };
    Ok((job, format!("{adapter} applies the fault {fault} {end}")))
}

#[async_trait]
impl Handler for FaultClear {
    fn check_offline(&self, rig: &RigFile, _: &Name) -> Result<(), Failure> {
        selected_channel(rig, self).map(drop)
    }

    async fn run(&self, bench: &dyn Bench) -> Result<FaultsCleared, Failure> {
        let (rig, fault) = (bench.rig(), self.fault.as_ref());
        let (only_device, part) = selected_channel(rig, self)?;
        let mut cleared = Vec::new();
        if only_device.is_none() {
            let is_named = |kind: MessageFault| fault.is_none_or(|name| kind.name() == &**name);
            cleared = bench.stop_jobs(&|job: JobInfo| job.fault.is_some_and(is_named)).await;
        }
        // An adapter is told even if it has no fault that we know of, since it may have kept one.
        let adapters = rig.adapter.iter();
        let adapters =
            adapters.filter(|(_, config)| fault.is_none_or(|fault| config.faults.contains(fault)));
        let mut devices = BTreeSet::from_iter(adapters.map(|(name, _)| name.clone()));
        devices.extend(bench.device_faults().into_iter().map(|job| job.resource));
        devices.retain(|device| only_device.is_none_or(|only| only == device));
        // A device that fails does not keep the others' faults applied.
        let mut outcome = Ok(());
        for device in &devices {
            let chosen = DeviceFaults { device, fault, channel: part.as_ref(), job: None };
            let ended = bench.clear_device_faults(chosen).await;
            outcome = outcome.and(ended.map(|jobs| cleared.extend(jobs)));
        }
        let summary = match cleared.len() {
            0 => "no such fault was applied".to_owned(),
            count => format!("cleared {}", counted(count, "fault")),
        };
        outcome.map(|()| FaultsCleared { summary, cleared, cursor: bench.cursor() })
    }
}

/// The device to which the call keeps, and that device's name for the channel.
fn selected_channel<'a>(
    rig: &'a RigFile,
    request: &'a FaultClear,
) -> Result<(Option<&'a Name>, Option<Name>), Failure> {
    let FaultClear { fault, adapter, channel } = request;
    if let Some(adapter) = adapter {
        return Ok((Some(adapter), on_adapter(rig, adapter, fault.as_ref(), channel.as_ref())?));
    }
    if let Some(fault) = fault {
        kind_of(rig, fault, None)?;
    }
    let Some(channel) = channel else { return Ok((None, None)) };
    let (device, part) = channels_called(rig, channel)?;
    Ok((Some(device), part.cloned()))
}
