//! The counters and checksums of the frames that `can_send` sends.

use std::collections::HashMap;

use rigd_api::ops::CanSend;
use rigd_api::rig::RigFile;
use rigd_base::Failure;
use rigd_frames::{CanFrame, CanId, Name};
pub use rigd_signals::protect::{ChecksumError, Protection}; // SHIM

/// Of the messages that `can_send` has sent.
pub type NextCounters = HashMap<(Name, CanId), u64>;

/// `frame` with the counter and checksum that the rig file declares, unless the call gives them.
pub fn frames_of(
    rig: &RigFile,
    request: &CanSend,
    frame: CanFrame,
    counters: &mut NextCounters,
) -> Result<Vec<CanFrame>, Failure> {
    let Some(name) = &request.message else { return Ok(vec![frame]) };
    let found = rig.catalog.message(Some(&request.bus), name)?;
    let protection = rig.protection(found.bus, found.message);
    let given =
        Vec::from_iter(request.signals.keys().flat_map(|it| found.signal(it)).map(|it| it.index));
    let is_ours = |signal: Option<usize>| signal.is_some_and(|index| !given.contains(&index));
    let counts = is_ours(protection.counter_signal());
    let next = counters.entry((request.bus.clone(), frame.id())).or_default();
    let make = |_| {
        let mut data = frame.data().to_vec();
        if counts {
            protection.write_counter(&mut data, *next);
        }
        *next = protection.counter_in(&data).map_or(0, |sent| protection.counter_after(sent));
        if is_ours(protection.checksum_signal()) {
            protection.write_checksum(&mut data);
        }
        CanFrame::new(frame.id(), frame.format(), &data).expect("its length is as it was")
    };
    Ok((0..request.count.filter(|_| counts).unwrap_or(1)).map(make).collect())
}
