//! The rolling counters and checksums of the messages that `can_send` sends by name.

use std::collections::HashMap;

use parking_lot::Mutex;
use rigd_api::ops::CanSend;
use rigd_base::Failure;
use rigd_frames::{CanFrame, CanId, Name};
use rigd_rigfile::RigFile;

/// The counter that the next frame of each message gets.
#[derive(Debug, Default)]
pub struct Counters(Mutex<HashMap<(Name, CanId), u64>>);

impl Counters {
    /// Gives `frame` the counter and checksum that the rig file declares, unless the call gives
    /// them. Returns one frame for each send if they differ, and else one frame for all.
    pub fn frames_of(
        &self,
        rig: &RigFile,
        request: &CanSend,
        frame: CanFrame,
    ) -> Result<Vec<CanFrame>, Failure> {
        let Some(name) = &request.message else { return Ok(vec![frame]) };
        let found = rig.catalog.received_message(Some(&request.bus), name)?;
        let protection = rig.protection(found.bus, found.message);
        let given = request.signals.keys().flat_map(|name| found.signal(name));
        let given = Vec::from_iter(given.map(|signal| signal.index));
        let is_ours = |signal: Option<usize>| signal.is_none_or(|index| !given.contains(&index));
        let counts = protection.has_counter() && is_ours(protection.counter_signal());
        let mut counters = self.0.lock();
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
        let count = if counts { request.count.unwrap_or(1) } else { 1 };
        Ok((0..count).map(make).collect())
    }
}
