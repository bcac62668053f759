//! Writing to a port whose TX is joined to its RX, and seeing what comes back.

use std::time::Duration;

use rigd_api::ops::{PortStatus, UartWrite};
use rigd_base::{ErrorType, Failure};
use rigd_client::Bench;
use rigd_frames::{Body, Event, Name, Origin, Seq};
use serde::Serialize;

use super::figures::{Delivery, Numbered, Spread, delays};
use super::watching::{events_from, gaps_in};

/// The port may be a device's console after all. So nothing that is written has a line end, and
/// this ends in Ctrl-U, which makes a shell erase the line where a loop gives it back unchanged.
const PROBE: &str = "#selftest\x15";
/// A record is `#`, its number in six digits, and `;`.
const RECORD_BYTES: u32 = 8;
const SINGLE_WRITES: u64 = 20;
const MOST_IN_A_BURST: u64 = 2000;
const BITS_OF_A_BYTE: u32 = 10;

/// What a port has received of its own bytes. It counts records of eight bytes.
#[derive(Clone, Debug, Serialize)]
pub struct Loopback {
    pub port: Name,
    pub delivery: Delivery,
    /// The time from writing a record to the timestamp of its last byte.
    pub latency: Option<Spread>,
    /// How much of that the record needs on the line, in seconds.
    pub line_time: f64,
    /// How far the latency strays from its median.
    pub timestamp_jitter: Option<Spread>,
}

/// Each byte that went one way, with the event that it was in.
fn bytes_of(events: &[Event], way: Origin) -> impl Iterator<Item = (u8, &Event)> {
    events.iter().flat_map(move |event| {
        let bytes = match &event.body {
            Body::Uart { bytes, origin } if *origin == way => &bytes[..],
            _ => &[],
        };
        bytes.iter().map(move |&byte| (byte, event))
    })
}

/// A record that is damaged gets a number that was never sent.
fn records(events: &[Event], way: Origin) -> Vec<Numbered> {
    let (mut records, mut text) = (Vec::new(), String::new());
    for (byte, event) in bytes_of(events, way) {
        if byte != b';' {
            text.push(byte.into());
            continue;
        }
        let digits = text.strip_prefix('#').filter(|digits| digits.len() == 6);
        let number = digits.and_then(|digits| digits.parse().ok()).unwrap_or(u64::MAX);
        records.push(Numbered { number, time: event.time });
        text.clear();
    }
    records
}

/// Writes `text`, and returns the events until as many bytes have come back.
async fn exchange(bench: &Bench, port: &Name, text: String) -> Result<Vec<Event>, Failure> {
    let length = text.len();
    let write = UartWrite { port: Some(port.clone()), text: Some(text), ..UartWrite::default() };
    let cursor: Seq = bench.call(&write).await?.cursor;
    let all_came = |events: &[Event]| bytes_of(events, Origin::Device).count() >= length;
    events_from(bench, std::slice::from_ref(port), cursor, all_came).await
}

pub async fn measure(
    bench: &Bench,
    port: &PortStatus,
    duration: Duration,
) -> Result<Loopback, Failure> {
    let name = &port.name;
    let probed = exchange(bench, name, PROBE.to_owned()).await?;
    if !bytes_of(&probed, Origin::Device).map(|(byte, _)| byte).eq(PROBE.bytes()) {
        let why = "what was written did not come back unchanged";
        return Err(Failure::new(ErrorType::NothingMeasured, why, "join its TX to its RX"));
    }
    let record = |number: u64| format!("#{number:06};");
    let line_time = Duration::from_secs((RECORD_BYTES * BITS_OF_A_BYTE).into()) / port.baud.max(1);
    let mut singles = Vec::new();
    for number in 0..SINGLE_WRITES {
        singles.extend(exchange(bench, name, record(number)).await?);
    }
    let count = (duration.div_duration_f64(line_time) as u64).clamp(1, MOST_IN_A_BURST);
    let burst = exchange(bench, name, (0..count).map(record).collect()).await?;

    let mut delivery = Delivery::default();
    for part in [&singles, &burst] {
        delivery.add(&records(part, Origin::Rig), &records(part, Origin::Device));
        delivery.gaps += gaps_in(part, &[name]);
    }
    let latencies = delays(&records(&singles, Origin::Rig), &records(&singles, Origin::Device));
    Ok(Loopback {
        port: name.clone(),
        delivery,
        latency: Spread::of_micros(latencies.clone()),
        line_time: line_time.as_secs_f64(),
        timestamp_jitter: Spread::of_deviations(latencies),
    })
}
