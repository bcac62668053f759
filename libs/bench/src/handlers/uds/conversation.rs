//! One exchange with an ECU.

use std::time::Duration;

use rigd_api::view::GapView;
use rigd_base::{ErrorType, Failure};
use rigd_diag::{Exchange, Outcome, UdsConfig};
use rigd_frames::Name;
use rigd_rigfile::ResourceKind;

use crate::bench::Bench;
use crate::conversation::Venue;

/// The ECU that a call acts on.
pub struct Ecu<'a> {
    pub bench: &'a dyn Bench,
    pub name: &'a Name,
    pub config: &'a UdsConfig,
    pub bus_name: &'a Name,
}

/// An exchange that has ended, and the gaps in the capture meanwhile.
pub struct Heard {
    pub exchange: Exchange,
    pub outcome: Outcome,
    pub gaps: Vec<GapView>,
}

impl<'a> Ecu<'a> {
    pub fn of(bench: &'a dyn Bench) -> Result<Self, Failure> {
        let (rig, name) = (bench.rig(), bench.resource());
        let config = rig.uds.get(name).ok_or_else(|| rig.unknown(name, Some(ResourceKind::Ecu)))?;
        let bus_name = config.bus.as_ref().expect("the rig file's check requires it");
        let link = bench.bus(bus_name)?.link();
        if config.fd && !link.fd && link.problem.is_none() {
            return Err(Failure::new(
                ErrorType::BusUnavailable,
                format!("{bus_name} carries classic CAN only, and {name} is reached with FD"),
                format!("set `data_bitrate` under [can.{bus_name}], or take `fd` from the ECU"),
            ));
        }
        Ok(Self { bench, name, config, bus_name })
    }

    /// The caller has the ECU's turn.
    pub async fn ask(&self, request: &[u8], limit: Duration) -> Result<Heard, Failure> {
        let mut exchange = Exchange::new(self.config, request, self.bench.now(), limit);
        let frame_timeout = self.config.frame_timeout.0;
        let venue = Venue { frame_timeout, ..Venue::new(self.bench, self.bus_name, self.name) };
        let gaps = venue.hold(&mut exchange).await?.gaps;
        let outcome = exchange.outcome().cloned().expect("its dialogue is over");
        Ok(Heard { exchange, outcome, gaps })
    }
}
