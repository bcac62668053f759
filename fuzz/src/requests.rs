//! What people type and clients send.

use std::io::Cursor;
use std::str::FromStr;

use rigd_api::ops::{ClientRequest, Request};
use rigd_api::runs::RunsRef;
use rigd_api::stream::{Answer, Ask, Receiver};
use rigd_base::values::{AddressRange, Hex, IdFilter, Size, Span};
use rigd_base::{BytePattern, Reply};
use rigd_diag::uds::{Did, Dtc};
use rigd_frames::ChannelValue;
use rigd_logfiles::candump;
use rigd_mcp::{Backend, Listing};
use rigd_rigfile::condition::Condition;
use serde_json::Value;

use crate::demo;

const MESSAGE_BYTES: usize = 1 << 16;

/// Reads a text as each value that can be typed.
pub fn values(bytes: &[u8]) {
    fn parse<T: FromStr>(text: &str) {
        let _ = text.parse::<T>();
    }
    let text = String::from_utf8_lossy(bytes);
    let parsers = [
        parse::<Span>,
        parse::<Size>,
        parse::<AddressRange>,
        parse::<IdFilter>,
        parse::<Hex>,
        parse::<BytePattern>,
        parse::<Did>,
        parse::<Dtc>,
        parse::<RunsRef>,
        parse::<rigd_api::labels::Selector>,
        parse::<ChannelValue>,
        parse::<rigd_signals::Value>,
    ];
    parsers.iter().for_each(|parse| parse(&text));
    let _ = (candump::parse_frame(&text), Condition::parse(&text, &demo::RIG));
}

/// Takes the bytes for a lab file, and for the frames of a tunnel.
pub fn lab(bytes: &[u8]) {
    let _ = rigd_lab::LabFile::parse(&String::from_utf8_lossy(bytes));
    let mut flow = rigd_lab::tunnel::Flow::of_acceptor();
    for frame in bytes.split(|byte| *byte == b'\n') {
        let _ = (flow.receive(frame), flow.owes_credit());
        flow.frame(&frame[..frame.len().min(flow.room())], false);
    }
}

/// Parses and checks each call, and carries none out.
struct Checker;

#[rigd_mcp::async_trait]
impl Backend for Checker {
    async fn tools(&self) -> Vec<Listing> {
        Vec::new()
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        let _ = ClientRequest::parse(tool, arguments.clone());
        let checked = Request::parse(tool, arguments);
        checked.map_or_else(Reply::from, |_| Reply::success(&serde_json::json!({})))
    }
}

/// Takes the bytes for a connection in each protocol of the socket.
pub fn calls(bytes: &[u8]) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    runtime.expect("it needs no descriptor").block_on(async {
        let _ = Receiver::new(bytes, MESSAGE_BYTES).receive::<Ask>().await;
        let _ = Receiver::new(bytes, MESSAGE_BYTES).receive::<Answer>().await;
        rigd_mcp::serve(Checker, Cursor::new(bytes.to_vec()), tokio::io::sink()).await;
    });
}
