//! HardCI's tools for test adapters.

use std::sync::Arc;

use rigd_api::ops::{
    AdapterStatus, ChannelRead, ChannelReading, ChannelSet, FaultClear, FaultInject, Status,
};
use rigd_base::text::counted;
use rigd_frames::{ChannelValue, Name};
use serde_json::{Map, Value, json};

use super::refusal::{Area, Kind};
use super::sessions::{self, Session};
use super::{Call, Nothing, Outcome, Refusal, joined};

const ADAPTER: Kind =
    Kind { noun: "adapter", unknown: "adapter_not_configured", listed_as: "configured_adapters" };
const CHANNEL: Kind =
    Kind { noun: "channel", unknown: "channel_not_configured", listed_as: "configured_channels" };
const FAULT: Kind =
    Kind { noun: "fault", unknown: "fault_not_configured", listed_as: "configured_faults" };

arguments! {
    pub struct Named {
        adapter_id: String,
    }

    pub struct SetValue {
        adapter_id: String,
        channel: String,
        value: f64,
        /// If the rig file gives the channel a unit, it must be that.
        unit: Option<String>,
    }

    pub struct InjectFault {
        adapter_id: String,
        fault: String,
        channel: Option<String>,
    }

    pub struct ClearFault {
        adapter_id: String,
        /// Default: all.
        fault: Option<String>,
        channel: Option<String>,
    }

    pub struct Measure {
        adapter_id: String,
        channel: String,
    }
}

fn adapter<'a>(status: &'a Status, typed: &str) -> Result<&'a AdapterStatus, Refusal> {
    ADAPTER.pick(typed, &status.adapters, |adapter| &adapter.name)
}

async fn session(
    call: &mut Call<'_>,
    typed: &str,
) -> Result<(Arc<Session>, AdapterStatus), Refusal> {
    let adapter = adapter(&call.status().await?, typed)?.clone();
    let not_active = || sessions::not_active(&adapter.name, "hardci_adapter_session_start");
    Ok((call.sessions().active(Area::Adapter, typed).ok_or_else(not_active)?, adapter))
}

fn listed(kind: &Kind, typed: &str, names: &[Name]) -> Result<Name, Refusal> {
    kind.pick(typed, names, |name| name).cloned()
}

/// What the rig calls a channel of the adapter.
fn full_name(adapter: &AdapterStatus, typed: &str) -> Result<Name, Refusal> {
    let part = listed(&CHANNEL, typed, &adapter.channels)?;
    Ok(format!("{}.{part}", adapter.name).parse().expect("the rig file's check has seen to it"))
}

fn result_of(ChannelReading { summary, value, unit, .. }: ChannelReading) -> Value {
    let mut reading = json!({"value": value});
    if let Some(unit) = unit {
        reading["unit"] = unit.into();
    }
    let answer = joined(json!({"ok": true}), reading.clone());
    joined(json!({"summary": summary, "adapter_result": answer}), reading)
}

pub(super) async fn list(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let adapters = call.status().await?.adapters;
    let describe = |adapter: &AdapterStatus| {
        let fields = json!({
            "executable": null,
            "channels": adapter.channels,
            "faults": adapter.faults,
            "timeout_s": null,
            "session_active": call.sessions().active(Area::Adapter, &adapter.name).is_some(),
        });
        (adapter.name.to_string(), fields)
    };
    Ok(json!({
        "summary": format!("the rig has {}", counted(adapters.len(), "adapter")),
        "adapters": Map::from_iter(adapters.iter().map(describe)),
    }))
}

pub(super) async fn start(call: &mut Call<'_>, Named { adapter_id }: Named) -> Outcome {
    let status = call.status().await?;
    let adapter = adapter(&status, &adapter_id)?;
    // A problem may be only that it declined the last request. A gap says that it does not run.
    let is_out = status.gaps.iter().any(|gap| gap.resource == adapter.name && gap.to.is_none());
    if let Some(problem) = adapter.problem.as_ref().filter(|_| is_out) {
        let ours = rigd_base::ErrorType::BridgeStartFailed;
        return Err(Refusal::of_problem("adapter_bridge_process_start_failed", ours, problem));
    }
    let (session, already_active) =
        call.sessions().start(Area::Adapter, &adapter.name, false, &status);
    Ok(json!({
        "summary": format!("you have a session on {adapter_id}"),
        "already_active": already_active,
        "adapter_result": {"ok": true},
        "session": joined(session.describe(), json!({"bridge_status": {"active": !is_out}})),
    }))
}

/// HardCI ends the bridge here, and its users count on that to end a simulator's faults.
pub(super) async fn stop(call: &mut Call<'_>, Named { adapter_id }: Named) -> Outcome {
    let status = call.status().await?;
    let name = &adapter(&status, &adapter_id)?.name;
    let session = call.sessions().active(Area::Adapter, name);
    let in_force = status.jobs.iter().any(|job| job.resource == *name);
    if in_force && session.is_some_and(|session| session.state().faulted) {
        call.ask(FaultClear { adapter: Some(name.clone()), ..FaultClear::default() }).await?;
    }
    let mut result = call.sessions().stop(Area::Adapter, name);
    result["session"]["bridge_status"] = json!({"active": false});
    Ok(result)
}

pub(super) async fn set_value(call: &mut Call<'_>, arguments: SetValue) -> Outcome {
    let SetValue { adapter_id, channel, value, unit } = arguments;
    let channel = full_name(&session(call, &adapter_id).await?.1, &channel)?;
    Ok(result_of(call.ask(ChannelSet { channel, value: ChannelValue::Number(value), unit }).await?))
}

pub(super) async fn measure(call: &mut Call<'_>, arguments: Measure) -> Outcome {
    let channel = full_name(&session(call, &arguments.adapter_id).await?.1, &arguments.channel)?;
    Ok(result_of(call.ask(ChannelRead { channel }).await?))
}

pub(super) async fn inject_fault(call: &mut Call<'_>, arguments: InjectFault) -> Outcome {
    let (session, adapter) = session(call, &arguments.adapter_id).await?;
    let fault = listed(&FAULT, &arguments.fault, &adapter.faults)?;
    let channel =
        arguments.channel.map(|typed| listed(&CHANNEL, &typed, &adapter.channels)).transpose()?;
    let injected =
        call.ask(FaultInject { adapter: Some(adapter.name), channel, ..FaultInject::of(fault) });
    let summary = injected.await?.summary;
    session.state().faulted = true;
    Ok(json!({"summary": summary, "adapter_result": {"ok": true}}))
}

pub(super) async fn clear_fault(call: &mut Call<'_>, arguments: ClearFault) -> Outcome {
    let (_, adapter) = session(call, &arguments.adapter_id).await?;
    let fault = arguments.fault.map(|typed| listed(&FAULT, &typed, &adapter.faults)).transpose()?;
    let channel =
        arguments.channel.map(|typed| listed(&CHANNEL, &typed, &adapter.channels)).transpose()?;
    let cleared = call.ask(FaultClear { fault, adapter: Some(adapter.name), channel }).await?;
    Ok(json!({"summary": cleared.summary, "adapter_result": {"ok": true}}))
}
