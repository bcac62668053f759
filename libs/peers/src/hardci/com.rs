//! HardCI's tools for serial ports.

use std::num::NonZeroUsize;
use std::sync::Arc;

use rigd_api::ops::{PortState, PortStatus, Status, UartRead, UartText, UartWrite};
use rigd_base::text::counted;
use rigd_base::values::{Hex, Span};
use rigd_base::{ErrorType, Failure, limits};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::refusal::{Area, Kind};
use super::sessions::{self, Place, Session};
use super::{Call, Nothing, Outcome, Refusal, joined};

const PORT: Kind =
    Kind { noun: "port", unknown: "com_port_not_configured", listed_as: "configured_ports" };
const USUAL_READ: usize = 65_536;

arguments! {
    pub struct Start {
        port_id: String,
        /// Default true. False goes on from your last session, or else looks back a minute.
        clear_buffer: Option<bool>,
    }

    pub struct Stop {
        port_id: String,
    }

    pub struct Write {
        port_id: String,
        /// Sent as UTF-8. No line end is added.
        text: Option<String>,
        /// Bytes, in place of `text`.
        hex: Option<Hex>,
    }

    pub struct Read {
        port_id: String,
        /// Default 65536.
        max_bytes: Option<NonZeroUsize>,
        /// Seconds to wait for a first byte, at most 60. Default 0.
        wait_timeout_s: Option<Span>,
    }
}

fn port<'a>(status: &'a Status, typed: &str) -> Result<&'a PortStatus, Refusal> {
    PORT.pick(typed, &status.ports, |port| &port.name)
}

async fn session(call: &mut Call<'_>, typed: &str) -> Result<Arc<Session>, Refusal> {
    if let Some(session) = call.sessions().active(Area::Com, typed) {
        return Ok(session);
    }
    Err(sessions::not_active(&port(&call.status().await?, typed)?.name, "hardci_com_session_start"))
}

fn data(bytes: &[u8]) -> Value {
    json!({"hex": hex::encode(bytes), "text": String::from_utf8_lossy(bytes), "encoding": "utf-8"})
}

fn bytes_of(read: &UartText) -> Vec<u8> {
    let exact = read.hex.as_ref().and_then(|exact| hex::decode(exact).ok());
    exact.unwrap_or_else(|| read.text.clone().into())
}

pub(super) async fn list(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let ports = call.status().await?.ports;
    let describe = |port: &PortStatus| {
        let fields = json!({
            "device": port.device,
            "baudrate": port.baud,
            "encoding": "utf-8",
            "max_buffer_bytes": limits::RESULT_BYTES,
            "max_write_bytes": limits::WRITE_BYTES,
            "session_active": call.sessions().active(Area::Com, &port.name).is_some(),
        });
        (port.name.to_string(), fields)
    };
    let open = ports.iter().filter(|port| port.state == PortState::Open);
    let devices = open.filter_map(|port| Some(json!({"device": port.device.as_ref()?})));
    Ok(json!({
        "summary": format!("the rig has {}", counted(ports.len(), "port")),
        "ports": Map::from_iter(ports.iter().map(describe)),
        "available_com_ports": {"ok": true, "ports": Vec::from_iter(devices)},
    }))
}

pub(super) async fn start(call: &mut Call<'_>, Start { port_id, clear_buffer }: Start) -> Outcome {
    let status = call.status().await?;
    let port = port(&status, &port_id)?;
    if let Some(problem) = port.problem.as_ref().filter(|_| port.state != PortState::Open) {
        let ours = ErrorType::PortUnavailable;
        return Err(Refusal::of_problem("com_port_open_failed", ours, problem));
    }
    let clear = clear_buffer.unwrap_or(true);
    let (session, already_active) = call.sessions().start(Area::Com, &port.name, clear, &status);
    Ok(json!({
        "summary": format!("you have a session on {port_id}"),
        "already_active": already_active,
        "session": joined(session.describe(), buffer(call, &session).await?),
    }))
}

pub(super) async fn stop(call: &mut Call<'_>, Stop { port_id }: Stop) -> Outcome {
    let name = port(&call.status().await?, &port_id)?.name.clone();
    let session = call.sessions().active(Area::Com, &name);
    let mut result = call.sessions().stop(Area::Com, &name);
    if let Some(session) = session {
        result["session"] = joined(session.describe(), buffer(call, &session).await?);
    }
    Ok(result)
}

async fn buffer(call: &mut Call<'_>, session: &Session) -> Result<Value, Failure> {
    let place = session.state().place;
    let waiting = unread(call, session, place).await?;
    Ok(json!({"rx_buffer_bytes": waiting, "overflow_bytes": session.state().lost}))
}

/// How many bytes wait after `place`, as far as one read can tell.
async fn unread(call: &mut Call<'_>, session: &Session, place: Place) -> Result<usize, Failure> {
    let rest = call.ask(request(session, place, limits::RESULT_BYTES, None)).await?;
    Ok(bytes_of(&rest).len())
}

fn request(session: &Session, place: Place, limit: usize, wait: Option<Span>) -> UartRead {
    let (since, cursor) = place.start();
    UartRead {
        port: Some(session.name.clone()),
        since,
        cursor,
        until: None,
        wait,
        limit: Some(limit),
    }
}

pub(super) async fn write(call: &mut Call<'_>, Write { port_id, text, hex }: Write) -> Outcome {
    let port = session(call, &port_id).await?.name.clone();
    let request = UartWrite { port: Some(port), text, hex, ..UartWrite::default() };
    let bytes = request.bytes().map_err(|_| {
        let summary = "hardci_com_write takes either `text` or `hex`, and not an empty one";
        Failure::invalid_argument(summary, r#"give "text": "help\n", or "hex": "7e01""#)
    })?;
    let data = data(bytes);
    let written = call.ask(request).await?;
    Ok(json!({"summary": written.summary, "bytes_written": written.written, "data": data}))
}

pub(super) async fn read(call: &mut Call<'_>, arguments: Read) -> Outcome {
    let deadline = Instant::now() + sessions::limited_wait(arguments.wait_timeout_s);
    let limit = arguments.max_bytes.map_or(USUAL_READ, usize::from).min(limits::RESULT_BYTES);
    let session = session(call, &arguments.port_id).await?;
    let _turn = session.reading.lock().await;
    let mut place = session.state().place;
    let mut gaps = Vec::new();
    let (bytes, more) = loop {
        let wait = Span(deadline.saturating_duration_since(Instant::now()));
        let read = call.ask(request(&session, place, limit, Some(wait))).await?;
        let bytes = bytes_of(&read);
        place = Place::At(read.cursor);
        sessions::gather(&mut gaps, read.gaps);
        // One call looks through only so much of a busy rig's history.
        if !bytes.is_empty() || !read.truncated {
            break (bytes, read.truncated);
        }
    };
    let remaining = if more { unread(call, &session, place).await? } else { 0 };
    let found = counted(bytes.len(), "byte");
    let mut result = json!({
        "summary": format!("{found} from {}{}", session.name, sessions::caveat(&gaps)),
        "bytes_read": bytes.len(),
        "buffer_remaining_bytes": remaining,
        "overflow_bytes": session.consume(place, &gaps),
        "data": data(&bytes),
        "gaps": gaps,
    });
    if let Some(outage) = gaps.iter().find(|gap| gap.to.is_none()) {
        result["reader_error"] =
            json!({"error_type": "serial_read_failed", "summary": outage.to_string()});
    }
    Ok(result)
}
