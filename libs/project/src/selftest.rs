//! Measuring the bench itself, through two buses that are wired together or a port that is looped
//! back. It makes only ordinary calls, so it drives only what the rig file allows.

mod figures;
mod loopback;
mod watching;
mod wire;

use std::time::Duration;

use rigd_api::ops::{BusStatus, PortStatus, RigStatus, Shortfall, Status};
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure, VERSION, suggest};
use rigd_client::Bench;
use rigd_frames::Name;
use serde::Serialize;

pub use self::figures::{Delivery, Spread};
pub use self::loopback::Loopback;
pub use self::wire::Wire;

pub const LONGEST: Duration = Duration::from_secs(60);
const IN_USE: &str = "it has had traffic in the last second, so a device may be connected";

#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub resource: Name,
    pub reason: String,
}

/// All that a reader of a bug report needs to know about the bench.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub summary: String,
    pub wires: Vec<Wire>,
    pub loopbacks: Vec<Loopback>,
    pub skipped: Vec<Skipped>,
    pub rigd: String,
    pub hilctl: &'static str,
    /// The bench's kernel, if that is this computer's.
    pub kernel: Option<String>,
    /// The status of the buses and ports after the test.
    pub buses: Vec<BusStatus>,
    pub ports: Vec<PortStatus>,
    pub shortfalls: Vec<Shortfall>,
    /// The resources that were named, and for which nothing was measured.
    #[serde(skip)]
    unmeasured: Vec<Name>,
}

/// The buses and ports that are to be tried.
pub struct Plan {
    named: Vec<Name>,
    senders: Vec<BusStatus>,
    receivers: Vec<Name>,
    ports: Vec<PortStatus>,
    skipped: Vec<Skipped>,
}

impl Plan {
    /// With none `named`, it has every bus and port that may be driven and is not in use.
    pub async fn of(bench: &Bench, named: &[Name]) -> Result<Self, Failure> {
        let plan = Self::new(&bench.call(&RigStatus {}).await?, named)?;
        if !plan.skipped.iter().any(|skipped| skipped.reason == IN_USE) {
            return Ok(plan);
        }
        // The traffic may have been that of the test before this one.
        tokio::time::sleep(Duration::from_millis(1100)).await;
        Self::new(&bench.call(&RigStatus {}).await?, named)
    }

    fn new(status: &Status, named: &[Name]) -> Result<Self, Failure> {
        let buses = status.buses.iter().map(|bus| &bus.name);
        let known = buses.clone().chain(status.ports.iter().map(|port| &port.name));
        if let Some(unknown) = named.iter().find(|name| !known.clone().any(|other| other == *name))
        {
            let guess = suggest::did_you_mean(unknown, known.map(|name| &**name));
            return Err(Failure::new(
                ErrorType::UnknownResource,
                format!("the rig has no bus or port {unknown}{guess}"),
                "`hilctl status` lists them",
            ));
        }
        let is_wanted = |name: &Name| named.is_empty() || named.contains(name);
        let mut plan = Self {
            named: named.to_vec(),
            senders: Vec::new(),
            receivers: buses.clone().filter(|name| is_wanted(name)).cloned().collect(),
            ports: Vec::new(),
            skipped: Vec::new(),
        };
        if plan.receivers.len() == 1 {
            plan.receivers = buses.cloned().collect();
        }
        for bus in status.buses.iter().filter(|bus| is_wanted(&bus.name)) {
            let problem = bus.link.problem.as_ref().map(|problem| &*problem.what);
            let allowed = bus.writable && !bus.link.listen_only;
            if plan.admits(&bus.name, allowed, problem, bus.frame_rate) {
                plan.senders.push(bus.clone());
            }
        }
        for port in status.ports.iter().filter(|port| is_wanted(&port.name)) {
            let problem = port.problem.as_ref().map(|problem| &*problem.what);
            if plan.admits(&port.name, port.writable, problem, port.byte_rate) {
                plan.ports.push(port.clone());
            }
        }
        Ok(plan)
    }

    fn admits(&mut self, name: &Name, allowed: bool, problem: Option<&str>, rate: f64) -> bool {
        let reason = if !allowed {
            "the rig file does not allow sending there"
        } else if let Some(problem) = problem {
            problem
        } else if rate > 0.0 {
            IN_USE
        } else {
            return true;
        };
        self.skipped.push(Skipped { resource: name.clone(), reason: reason.to_owned() });
        false
    }

    pub fn drives_nothing(&self) -> bool {
        self.senders.is_empty() && self.ports.is_empty()
    }

    /// Each part of the test takes about `duration`. `on_start` is told what is tried next.
    pub async fn run(
        self,
        bench: &Bench,
        duration: Duration,
        on_start: &dyn Fn(&Name),
    ) -> Result<Report, Failure> {
        let Self { named, senders, receivers, ports, mut skipped } = self;
        let (mut wires, mut loopbacks, mut broken) = (Vec::new(), Vec::new(), Vec::new());
        let mut skip = |name: &Name, failure: Failure| {
            if failure.error_type != ErrorType::NothingMeasured {
                broken.push(name.clone());
            }
            skipped.push(Skipped { resource: name.clone(), reason: failure.summary });
        };
        for bus in &senders {
            on_start(&bus.name);
            match wire::measure(bench, bus, &receivers, duration).await {
                Ok(measured) => wires.extend(measured),
                Err(failure) => skip(&bus.name, failure),
            }
        }
        for port in &ports {
            on_start(&port.name);
            match loopback::measure(bench, port, duration).await {
                Ok(measured) => loopbacks.push(measured),
                Err(failure) => skip(&port.name, failure),
            }
        }
        let is_measured = |name: &Name| {
            wires.iter().any(|wire| wire.from == *name || wire.to == *name)
                || loopbacks.iter().any(|loopback| loopback.port == *name)
        };
        let mut unmeasured = broken;
        unmeasured.extend(named.into_iter().filter(|name| !is_measured(name)));
        unmeasured.sort();
        unmeasured.dedup();
        let status = bench.call(&RigStatus {}).await?;
        let kernel = bench
            .connector()
            .local_socket()
            .and_then(|_| Some(std::fs::read_to_string("/proc/version").ok()?.trim().to_owned()));
        let mut report = Report {
            summary: String::new(),
            wires,
            loopbacks,
            skipped,
            rigd: status.version,
            hilctl: VERSION,
            kernel,
            buses: status.buses,
            ports: status.ports,
            shortfalls: status.shortfalls,
            unmeasured,
        };
        report.summary =
            report.failure().map_or_else(|| report.success(), |failure| failure.summary);
        Ok(report)
    }
}

impl Report {
    fn deliveries(&self) -> impl Iterator<Item = (String, &Delivery)> {
        let wires =
            self.wires.iter().map(|wire| (format!("{} to {}", wire.from, wire.to), &wire.delivery));
        wires.chain(self.loopbacks.iter().map(|looped| (looped.port.to_string(), &looped.delivery)))
    }

    fn success(&self) -> String {
        format!(
            "nothing was lost or out of order on {}",
            counted(self.deliveries().count(), "path")
        )
    }

    /// Times are reported and never judged, since what is good enough depends on the tests.
    pub fn failure(&self) -> Option<Failure> {
        let faults = self
            .deliveries()
            .filter_map(|(path, delivery)| Some(format!("{path}: {}", delivery.faults()?)));
        let faults = Vec::from_iter(faults);
        if !faults.is_empty() {
            return Some(Failure::new(
                ErrorType::ThresholdExceeded,
                faults.join("; "),
                "check the wiring, the termination and what `hilctl doctor` says",
            ));
        } else if self.unmeasured.is_empty() && self.deliveries().next().is_some() {
            return None;
        }
        let names = Vec::from_iter(self.unmeasured.iter().map(|name| &**name)).join(", ");
        Some(Failure::new(
            ErrorType::NothingMeasured,
            if names.is_empty() {
                "nothing was measured".to_owned()
            } else {
                format!("{names} could not be measured")
            },
            "wire two buses together or join a port's TX to its RX, disconnect the device, and \
             allow `can_write` or `uart_write` in the rig file",
        ))
    }
}
