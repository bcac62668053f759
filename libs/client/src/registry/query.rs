//! Asking one bench how it is.

use std::time::Duration;

use rigd_api::ops::{Hardware, RigConfig, RigState, RigStatus, Status, Unreached};
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Name, WallTime};
use tokio::time::timeout;

use crate::Bench;

const STATUS_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn status_of(bench: &Bench) -> Result<Status, Failure> {
    timeout(STATUS_TIMEOUT, bench.call(&RigStatus {})).await.map_err(|_| {
        Failure::new(
            ErrorType::Timeout,
            format!("no answer within {STATUS_TIMEOUT:?}"),
            "the bench is off, out of reach or slow",
        )
    })?
}

pub fn described(status: Result<&Status, &Failure>, current: bool) -> (RigState, Option<Hardware>) {
    let state = RigState {
        connected: status.is_ok(),
        current,
        last_seen_at: status.is_ok().then(|| WallTime::now().as_secs_f64()),
        version: status.ok().map(|status| status.version.clone()),
        created_at: None,
        in_lab: None,
        problem: status.err().map(|failure| Unreached {
            error_type: failure.error_type,
            what: failure.summary.clone(),
            likely_causes: failure.likely_causes.clone(),
        }),
    };
    let hardware = status.ok().map(|status| Hardware {
        platform: None,
        can_interfaces: status.buses.iter().map(|bus| bus.name.clone()).collect(),
        uart_ports: status.ports.iter().map(|port| port.name.clone()).collect(),
        eth_interfaces: Vec::new(),
    });
    (state, hardware)
}

pub fn config_of(
    rig_name: String,
    rig_id: Option<Name>,
    state: RigState,
    hardware: Option<Hardware>,
) -> RigConfig {
    let summary = match (&hardware, &state.problem) {
        (Some(Hardware { can_interfaces, uart_ports, .. }), _) => format!(
            "{rig_name} is connected, with {} and {}.",
            counted(can_interfaces.len(), "bus"),
            counted(uart_ports.len(), "port")
        ),
        (None, problem) => {
            let why = problem.as_ref().map_or("", |problem| &problem.what);
            format!("{rig_name} is not connected: {why}")
        }
    };
    RigConfig { summary, rig_name, rig_id, state, hardware_summary: hardware }
}
