//! Our failures under HardCI's names.

use rigd_api::ops::Problem;
use rigd_base::text::shortened;
use rigd_base::{ErrorType, Failure, Reply, suggest};
use rigd_frames::Name;
use serde_json::{Value, json};

/// What a tool works on. HardCI's name for one of our errors depends on that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    Firmware,
    Debug,
    Dump,
    Reports,
    Com,
    ComWrite,
    Can,
    CanSend,
    Adapter,
}

pub struct Refusal {
    pub failure: Failure,
    /// HardCI's `error_type`, where ours does not tell it.
    name: Option<&'static str>,
    /// This is false for what only HardCI takes for an error.
    pub concerns_bench: bool,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self { failure, name: None, concerns_bench: true }
    }
}

impl Refusal {
    pub fn named(name: &'static str, failure: Failure) -> Self {
        Self { failure, name: Some(name), concerns_bench: true }
    }

    pub fn of_problem(name: &'static str, ours: ErrorType, problem: &Problem) -> Self {
        Self::named(name, Failure::new(ours, &problem.what, &problem.remedy))
    }

    pub fn into_fields(self, area: Area) -> Value {
        let ours = self.failure.error_type;
        let mut fields = Reply::from(self.failure).into_json();
        let own = fields["backend_error_type"].as_str().filter(|_| ours == ErrorType::BridgeError);
        let theirs = self.name.or(own).or(translated(ours, area)).unwrap_or(ours.name()).to_owned();
        fields["error_type"] = theirs.into();
        if self.name.is_none() {
            fields["rigd_error_type"] = ours.name().into();
        }
        fields
    }
}

/// What a name can stand for.
pub struct Kind {
    pub noun: &'static str,
    /// HardCI's error for a name that is not one of them, and the field that lists those that are.
    pub unknown: &'static str,
    pub listed_as: &'static str,
}

impl Kind {
    pub fn pick<'a, T>(
        &self,
        typed: &str,
        all: &'a [T],
        name_of: impl Fn(&T) -> &Name,
    ) -> Result<&'a T, Refusal> {
        all.iter().find(|item| &**name_of(item) == typed).ok_or_else(|| {
            let names: Vec<&str> = all.iter().map(|item| &**name_of(item)).collect();
            let guess = suggest::did_you_mean(typed, names.iter().copied());
            let failure = Failure::new(
                ErrorType::UnknownResource,
                format!("there is no {} {:?}{guess}", self.noun, shortened(typed, 64)),
                format!("the rig file lists [{}]", names.join(", ")),
            );
            Refusal::named(self.unknown, failure.with_details(&json!({self.listed_as: names})))
        })
    }
}

/// HardCI's name for our error, or `None` where the name is the same, or HardCI has no such error.
fn translated(ours: ErrorType, area: Area) -> Option<&'static str> {
    use Area::{Adapter, Can, CanSend, Com, ComWrite, Debug, Dump, Firmware};
    use ErrorType as Our;
    Some(match (ours, area) {
        (Our::PathNotAllowed, Dump) => "output_validation_failed",
        (
            Our::PathNotAllowed
            | Our::ArtifactInvalid
            | Our::WrongArchitecture
            | Our::OutsideFlash
            | Our::ProtectedRange,
            _,
        ) => "artifact_validation_failed",
        (Our::UnknownChip, _) => "debugger_config_not_found",
        (Our::ProbeUnavailable | Our::ProbeLost, _) => "adapter_not_found",
        (Our::UnknownResource | Our::CommandFailed, Firmware | Debug | Dump) => {
            "debugger_not_found"
        }
        (Our::NoDebugSession, _) => "session_not_active",
        (Our::DebugInfoUnreadable, _) => "symbol_resolution_failed",
        (Our::BreakpointFailed | Our::CoreNotHalted, _) => "debugger_error",
        (Our::UnknownResource, Com | ComWrite) => "com_port_not_configured",
        (Our::PortUnavailable | Our::SendQueueFull, ComWrite) => "serial_write_failed",
        (Our::CaptureStalled | Our::RecorderFailed, Com) => "serial_read_failed",
        (Our::UnknownResource, Can | CanSend) => "can_bus_not_configured",
        (Our::BusUnavailable | Our::BusOff | Our::SendQueueFull | Our::SendUnconfirmed, _) => {
            "can_send_failed"
        }
        (Our::CaptureStalled | Our::RecorderFailed, Can) => "can_read_failed",
        (Our::BridgeStartFailed, Adapter) => "adapter_bridge_process_start_failed",
        (Our::BridgeExited, Adapter) => "adapter_bridge_process_exited",
        (Our::BridgeTimeout, Adapter) => "adapter_bridge_timeout",
        (Our::BridgeInvalidResponse, Adapter) => "adapter_bridge_invalid_response",
        (Our::BridgeError, Adapter) => "adapter_bridge_error",
        (Our::BridgeStartFailed, _) => "can_adapter_process_start_failed",
        (Our::BridgeExited, _) => "can_adapter_process_exited",
        (Our::BridgeTimeout, _) => "can_adapter_timeout",
        (Our::BridgeInvalidResponse, _) => "can_adapter_invalid_response",
        (Our::BridgeError, _) => "can_adapter_error",
        _ => return None,
    })
}
