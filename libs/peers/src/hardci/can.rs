//! HardCI's tools for CAN buses.

use std::num::NonZeroUsize;
use std::sync::Arc;

use rigd_api::ops::{BusState, BusStatus, CanRead, CanSend, Status};
use rigd_api::view::{Direction, FrameView};
use rigd_base::text::counted;
use rigd_base::values::{Hex, IdNumber, Span};
use rigd_base::{ErrorType, Failure, limits};
use rigd_rigfile::CanDriver;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::refusal::{Area, Kind};
use super::sessions::{self, Place, Session};
use super::{Call, Nothing, Outcome, Refusal, joined};

const BUS: Kind =
    Kind { noun: "bus", unknown: "can_bus_not_configured", listed_as: "configured_buses" };
const USUAL_READ: usize = 1024;
const CLASSIC_BYTES: usize = 8;

arguments! {
    pub struct Start {
        bus_id: String,
        /// Default true. False goes on from your last session, or else looks back a minute.
        clear_rx_queue: Option<bool>,
    }

    pub struct Stop {
        bus_id: String,
    }

    pub struct Send {
        bus_id: String,
        /// An integer or "0x…".
        frame_id: IdNumber,
        /// A 29-bit id.
        #[serde(default)]
        extended: bool,
        /// A remote frame.
        #[serde(default)]
        rtr: bool,
        /// Such as "01a2ff". More than 8 bytes go as an FD frame.
        #[serde(default)]
        data_hex: Hex,
    }

    pub struct Read {
        bus_id: String,
        /// Default 1024.
        max_frames: Option<NonZeroUsize>,
        /// Seconds to wait for a first frame, at most 60. Default 0.
        wait_timeout_s: Option<Span>,
    }
}

fn bus<'a>(status: &'a Status, typed: &str) -> Result<&'a BusStatus, Refusal> {
    BUS.pick(typed, &status.buses, |bus| &bus.name)
}

const fn adapter_of(bus: &BusStatus) -> &'static str {
    match bus.driver {
        CanDriver::Socketcan => "socketcan",
        CanDriver::Bridge => "process",
        CanDriver::Virtual => "virtual",
    }
}

/// The session, and the fields that each result on its bus has.
async fn session(call: &mut Call<'_>, typed: &str) -> Result<(Arc<Session>, Value), Refusal> {
    let status = call.status().await?;
    let bus = bus(&status, typed)?;
    let session = call.sessions().active(Area::Can, typed);
    let session =
        session.ok_or_else(|| sessions::not_active(&bus.name, "hardci_can_session_start"))?;
    Ok((session, json!({"adapter": adapter_of(bus), "adapter_result": {"ok": true}})))
}

fn frame(id: u32, extended: bool, rtr: bool, data_hex: &str) -> Value {
    json!({
        "id": id,
        "id_hex": format!("{id:#x}"),
        "extended": extended,
        "rtr": rtr,
        "data_hex": data_hex,
        "dlc": data_hex.len() / 2,
    })
}

pub(super) async fn list(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let buses = call.status().await?.buses;
    let describe = |bus: &BusStatus| {
        let fields = json!({
            "adapter": adapter_of(bus),
            "channel": bus.link.interface,
            "bitrate": bus.link.bitrate,
            "fd": bus.link.fd,
            "listen_only": bus.link.listen_only,
            "max_buffer_frames": limits::RESULT_ITEMS,
            "max_frame_data_bytes": if bus.link.fd { 64 } else { CLASSIC_BYTES },
            "session_active": call.sessions().active(Area::Can, &bus.name).is_some(),
        });
        (bus.name.to_string(), fields)
    };
    Ok(json!({
        "summary": format!("the rig has {}", counted(buses.len(), "bus")),
        "buses": Map::from_iter(buses.iter().map(describe)),
        "supported_adapters": ["socketcan", "process", "virtual"],
    }))
}

pub(super) async fn start(call: &mut Call<'_>, Start { bus_id, clear_rx_queue }: Start) -> Outcome {
    let status = call.status().await?;
    let bus = bus(&status, &bus_id)?;
    let is_out = matches!(bus.link.state, BusState::Absent | BusState::Down);
    if let Some(problem) = bus.link.problem.as_ref().filter(|_| is_out) {
        let ours = ErrorType::BusUnavailable;
        return Err(Refusal::of_problem("can_adapter_open_failed", ours, problem));
    }
    let clear = clear_rx_queue.unwrap_or(true);
    let (session, already_active) = call.sessions().start(Area::Can, &bus.name, clear, &status);
    let adapter = adapter_of(bus);
    let link =
        json!({"adapter": adapter, "adapter_status": {"active": !is_out, "state": bus.link.state}});
    Ok(json!({
        "summary": format!("you have a session on {bus_id}"),
        "already_active": already_active,
        "adapter": adapter,
        "adapter_result": {"ok": true},
        "session": joined(session.describe(), link),
    }))
}

pub(super) async fn stop(call: &mut Call<'_>, Stop { bus_id }: Stop) -> Outcome {
    let status = call.status().await?;
    let bus = bus(&status, &bus_id)?;
    let mut result = call.sessions().stop(Area::Can, &bus.name);
    let link = json!({"adapter": adapter_of(bus), "adapter_status": {"active": false}});
    result["session"] = joined(result["session"].take(), link);
    Ok(result)
}

pub(super) async fn send(call: &mut Call<'_>, arguments: Send) -> Outcome {
    let Send { bus_id, frame_id, extended, rtr, data_hex } = arguments;
    let (session, common) = session(call, &bus_id).await?;
    let frame = frame(frame_id.0, extended, rtr, &hex::encode(&data_hex.0));
    let bare = CanSend::by_name(session.name.clone(), String::new(), Default::default());
    let (id, fd) = (Some(frame_id), data_hex.0.len() > CLASSIC_BYTES);
    let request = CanSend { id, message: None, data: data_hex, extended, fd, remote: rtr, ..bare };
    Ok(joined(json!({"summary": call.ask(request).await?.summary, "frame": frame}), common))
}

pub(super) async fn read(call: &mut Call<'_>, arguments: Read) -> Outcome {
    let deadline = Instant::now() + sessions::limited_wait(arguments.wait_timeout_s);
    let most = arguments.max_frames.map_or(USUAL_READ, usize::from).min(limits::RESULT_ITEMS);
    let (session, common) = session(call, &arguments.bus_id).await?;
    let _turn = session.reading.lock().await;
    let mut place = session.state().place;
    let mut gaps = Vec::new();
    let mut frames = Vec::<FrameView>::new();
    let mut errors = 0;
    // The rig's own frames and error frames are no answer, so they neither count nor end the wait.
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        let (since, cursor) = place.start();
        let wait = frames.is_empty().then_some(Span(left));
        let limit = Some(most - frames.len());
        let bus = session.name.clone();
        let read = call
            .ask(CanRead { bus, since, from: None, to: None, cursor, wait, limit, ids: Vec::new() })
            .await?;
        place = Place::At(read.cursor);
        sessions::gather(&mut gaps, read.gaps);
        errors += read.frames.iter().filter(|frame| frame.error).count();
        frames.extend(
            read.frames.into_iter().filter(|view| !view.error && view.direction == Direction::Rx),
        );
        let caught_up = !read.truncated && (!frames.is_empty() || left.is_zero());
        if caught_up || frames.len() == most || errors >= limits::RESULT_ITEMS {
            break;
        }
    }
    let mut summary = format!("{} on {}", counted(frames.len(), "frame"), session.name);
    if errors > 0 {
        summary += &format!(", and {}", counted(errors, "error frame"));
    }
    summary += &sessions::caveat(&gaps);
    let describe = |view: &FrameView| {
        let theirs = frame(view.id, view.extended, view.remote, &view.data);
        joined(theirs, json!({"fd": view.fd, "timestamp": view.timestamp}))
    };
    let result = json!({
        "summary": summary,
        "frames_read": frames.len(),
        "frames": Vec::from_iter(frames.iter().map(describe)),
        "error_frames": errors,
        "overflow_frames": session.consume(place, &gaps),
        "gaps": gaps,
    });
    if frames.is_empty() && gaps.iter().any(|gap| gap.to.is_none()) {
        let cause = "the bus is not being recorded now; `hilctl status` says why";
        let failure = Failure::new(ErrorType::BusUnavailable, summary, cause).with_details(&result);
        return Err(Refusal::named("can_read_failed", failure));
    }
    Ok(joined(result, common))
}
