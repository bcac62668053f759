//! The methods of a bridge that carries CAN, and a frame as their JSON has it.

use std::time::Duration;

use rigd_base::Failure;
use rigd_base::values::{Hex, IdNumber};
use rigd_frames::{CanFrame, CanId, FrameFormat, Name};
use rigd_rigfile::CanConfig;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Bridge;

/// HardCI's default, which bridges may count on.
const USUAL_BITRATE: u32 = 500_000;
const FRAMES_PER_READ: usize = 1024;

/// The parameters of `open`.
pub fn settings(config: &CanConfig, bus: &Name, poll: Duration) -> Value {
    json!({
        "channel": config.interface(bus),
        "bitrate": config.bitrate.unwrap_or(USUAL_BITRATE),
        "fd": config.wants_fd() == Some(true),
        "data_bitrate": config.data_bitrate,
        "receive_own_messages": false,
        "listen_only": config.listen_only == Some(true),
        "clear_rx_queue": false,
        "poll_interval_ms": poll.as_millis() as u64,
    })
}

pub async fn read(bridge: &mut Bridge, wait: Duration) -> Result<Vec<Value>, Failure> {
    let params = json!({"max_frames": FRAMES_PER_READ, "wait_timeout_s": wait.as_secs_f64()});
    match bridge.call("read", params).await?.remove("frames") {
        Some(Value::Array(frames)) => Ok(frames),
        _ => Err(bridge.reject("answered `read` with no list of `frames`").await),
    }
}

#[derive(Deserialize)]
struct Received {
    id: Option<IdNumber>,
    frame_id: Option<IdNumber>,
    data_hex: Option<Hex>,
    hex: Option<Hex>,
    data: Option<Hex>,
    dlc: Option<u8>,
    extended: Option<bool>,
    rtr: Option<bool>,
    fd: Option<bool>,
    brs: Option<bool>,
}

pub fn frame_from_json(json: &Value) -> Option<CanFrame> {
    let Received { id, frame_id, data_hex, hex, data, dlc, extended, rtr, fd, brs } =
        Received::deserialize(json).ok()?;
    let (IdNumber(number), Hex(data)) =
        (id.or(frame_id)?, data_hex.or(hex).or(data).unwrap_or_default());
    let id = CanId::new(number, extended == Some(true) || number > CanId::MAX_STANDARD).ok()?;
    if rtr == Some(true) {
        CanFrame::with_dlc(id, FrameFormat::Remote, dlc.unwrap_or(0), &[]).ok()
    } else if dlc.is_some_and(|dlc| !describes(dlc, data.len())) {
        None
    } else if fd == Some(true) || data.len() > 8 {
        CanFrame::unpadded_fd(id, brs == Some(true), false, &data).ok()
    } else {
        CanFrame::new(id, FrameFormat::Classic, &data).ok()
    }
}

/// Bridges give a count of bytes, or the code on the wire.
fn describes(dlc: u8, len: usize) -> bool {
    usize::from(dlc) == len
        || CanFrame::fd_len(dlc).is_some_and(|coded| [coded, coded.min(8)].contains(&len))
}

pub fn frame_to_json(frame: &CanFrame) -> Value {
    let (id, remote) = (frame.id(), frame.format() == FrameFormat::Remote);
    let mut json = json!({
        "id": id.number(),
        "id_hex": format!("{:#x}", id.number()),
        "extended": id.is_extended(),
        "rtr": remote,
        "data_hex": hex::encode(frame.data()),
        "dlc": if remote { frame.dlc().into() } else { frame.data().len() },
    });
    if let FrameFormat::Fd { brs, .. } = frame.format() {
        (json["fd"], json["brs"]) = (true.into(), brs.into());
    }
    json
}
