//! Emptying the ring of a receive thread into a source's arrivals.
//!
//! These functions are neither generic nor inlined, so that their loops are compiled in this crate.

use rigd_frames::{Body, FrameFormat, MonoTime, Origin};
use rt_core::can::Received;
use rt_core::uart::Chunk;
use rt_core::{Receiver, Record};

use crate::source::{Arrival, Arrivals};

/// What the error frames among some frames say about their bus.
#[derive(Default)]
pub struct BusErrors {
    pub any: bool,
    /// The time of the first frame that reports bus-off.
    pub bus_off: Option<MonoTime>,
}

/// Returns the time before which nothing more will come, and what error frames there were.
#[inline(never)]
pub fn drain_can(
    receiver: &mut Receiver<Received>,
    arrivals: &mut Arrivals,
) -> (MonoTime, BusErrors) {
    let mut errors = BusErrors::default();
    let complete = receiver.drain(|records| {
        for record in records {
            if let Record::Data(time, (frame, _)) = record
                && frame.format() == FrameFormat::Error
            {
                errors.any = true;
                if frame.id().number() & libc::CAN_ERR_BUSOFF != 0 {
                    errors.bus_off.get_or_insert(*time);
                }
            }
        }
        arrivals.extend(records.iter().map(can_arrival));
    });
    (complete, errors)
}

/// Stops the receive thread, and takes all that had arrived.
pub fn finish_can(receiver: Receiver<Received>, arrivals: &mut Arrivals) {
    receiver.finish(|records| arrivals.extend(records.iter().map(can_arrival)));
}

#[inline]
pub fn can_arrival(record: &Record<Received>) -> Arrival {
    match *record {
        Record::Data(time, (frame, origin)) => Arrival { time, body: Body::Can { frame, origin } },
        Record::Loss(gap) => Arrival::of_gap(gap),
    }
}

/// Returns the time before which nothing more will come.
#[inline(never)]
pub fn drain_uart(receiver: &mut Receiver<Chunk>, arrivals: &mut Arrivals) -> MonoTime {
    receiver.drain(|records| records.iter().for_each(|record| add_chunk(record, arrivals)))
}

/// Stops the receive thread, and takes all that had arrived.
pub fn finish_uart(receiver: Receiver<Chunk>, arrivals: &mut Arrivals) {
    receiver.finish(|records| records.iter().for_each(|record| add_chunk(record, arrivals)));
}

/// The chunks of one read have one time, and become one event.
fn add_chunk(record: &Record<Chunk>, arrivals: &mut Arrivals) {
    match (record, arrivals.back_mut()) {
        (
            Record::Data(time, chunk),
            Some(Arrival { time: latest, body: Body::Uart { bytes, origin: Origin::Device } }),
        ) if latest == time => bytes.extend_from_slice(chunk.bytes()),
        (Record::Data(time, chunk), _) => {
            let body = Body::Uart { bytes: chunk.bytes().to_vec(), origin: Origin::Device };
            arrivals.push_back(Arrival { time: *time, body });
        }
        (Record::Loss(gap), _) => arrivals.push_back(Arrival::of_gap(*gap)),
    }
}
