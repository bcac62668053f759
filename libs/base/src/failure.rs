//! How a call ends.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

macro_rules! error_types {
    ($($variant:ident $name:literal $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        pub enum ErrorType {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
            /// One that a later version of rigd knows.
            #[serde(other, rename = "unknown")]
            Unknown,
        }

        impl ErrorType {
            /// Every type with its meaning.
            pub const ALL: &[(Self, &str)] = &[$((Self::$variant, $meaning)),*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unknown => "unknown",
                }
            }
        }
    };
}

error_types! {
    InvalidArgument "invalid_argument" "An argument is unknown, missing, malformed or past a limit.";
    UnknownTool "unknown_tool" "No tool has this name.";
    UnknownResource "unknown_resource" "The rig has no resource of this name and kind.";
    PermissionDenied "permission_denied" "The rig file does not allow this to this caller, makes the bus listen-only, or gives the channel no bounds. Or a lab does not allow it to this key.";
    RigLeased "rig_leased" "Somebody else holds the lease.";
    RigStopped "rig_stopped" "Somebody has stopped the rig, and nobody has taken over since.";
    LeaseExpired "lease_expired" "The call's lease has run out, or was released or broken. The safe state has been applied since.";
    Interrupted "interrupted" "The call was stopped part-way, because a lease began or ended or the safe state was forced.";
    SafeStateFailed "safe_state_failed" "An output could not be put in its safe state, or a fault could not be cleared.";
    Timeout "timeout" "What the call waited for did not come in time.";
    BusUnavailable "bus_unavailable" "The CAN interface is absent, down, or not set up as the rig file says.";
    BusOff "bus_off" "The CAN controller has left the bus after too many errors.";
    SendQueueFull "send_queue_full" "The send queue stayed full until the timeout.";
    SendsMissed "sends_missed" "Cyclic sends were left out, because this computer was more than a period late.";
    SendUnconfirmed "send_unconfirmed" "A frame was queued but not seen on the bus; it may still go out.";
    RateNotReached "rate_not_reached" "A load fell short of its rate, or a replay dropped frames that were too late.";
    ThresholdExceeded "threshold_exceeded" "A latency, or the number of unanswered requests, is above its limit.";
    AuditFindings "audit_findings" "The traffic breaks the DBC's rules; `findings` says how.";
    ExpectationFailed "expectation_failed" "The device did not do what was expected, or sent nothing to judge.";
    OutOfLimits "out_of_limits" "A measured value is outside its limit.";
    LimitInvalid "limit_invalid" "A value cannot be judged: there is no limit, it has no bounds, no band fits, or the units differ.";
    NoValue "no_value" "There was no finite number to judge or record.";
    NothingMeasured "nothing_measured" "There was no frame or response to judge.";
    Inconclusive "inconclusive" "A gap or a limit hides data that could have changed the verdict.";
    PortUnavailable "port_unavailable" "The serial device is absent or cannot be opened.";
    GpioUnavailable "gpio_unavailable" "The GPIO line is absent, in use, or may not be opened.";
    CommandFailed "command_failed" "A program that the rig file names could not be run, failed or took too long.";
    ValueUnknown "value_unknown" "The channel cannot be measured, and the last attempt to set it failed.";
    InstrumentUnavailable "instrument_unavailable" "The instrument cannot be reached, was lost, or is not the one that the rig file expects.";
    InstrumentTimeout "instrument_timeout" "The instrument did not answer in time. A reply that comes later is dropped.";
    InstrumentError "instrument_error" "The instrument reported an error, gave a malformed reply, or read back another value than was set.";
    BridgeStartFailed "bridge_start_failed" "A bridge's program cannot be run.";
    BridgeExited "bridge_exited" "A bridge ended. It is started again.";
    BridgeTimeout "bridge_timeout" "A bridge did not answer in time. It is started again.";
    BridgeInvalidResponse "bridge_invalid_response" "A bridge printed something else than its answer. It is started again.";
    BridgeError "bridge_error" "A bridge answered with an error, whose own type is in `backend_error_type`.";
    CaptureStalled "capture_stalled" "A receive thread has stopped turning, so recent data is incomplete.";
    RecorderFailed "recorder_failed" "The recording could not be written or read. Live capture goes on.";
    DiskStalled "disk_stalled" "The call needs the disk of the state folder, which has stopped answering. A change that it had begun to store may yet be made.";
    PathNotAllowed "path_not_allowed" "A `path` leads out of the project's allowed roots.";
    ArtifactNotFound "artifact_not_found" "The rig has no artifact with this SHA-256, or the local file cannot be read.";
    ArtifactInvalid "artifact_invalid" "The file is damaged, cut short, or not the firmware or CAN log that is needed.";
    ArtifactTooLarge "artifact_too_large" "The file is past the rig's limit, or the store has no room for it.";
    ArtifactStoreFailed "artifact_store_failed" "The daemon cannot write or read its store of artifacts.";
    WrongArchitecture "wrong_architecture" "The ELF was built for another processor than the target's.";
    OutsideFlash "outside_flash" "Part of the image lies outside the chip's flash.";
    ProtectedRange "protected_range" "Part of the image lies in a range that the rig file protects.";
    UnknownChip "unknown_chip" "probe-rs does not know the rig file's `chip`.";
    ProbeUnavailable "probe_unavailable" "The debug probe is absent, in use or not permitted, or QEMU cannot be started.";
    ProbeLost "probe_lost" "The debug probe was unplugged during the call, or QEMU ended.";
    TargetNotDetected "target_not_detected" "The probe works, and the chip does not answer it.";
    ReadProtected "read_protected" "The chip is read-protected, and was left as it is.";
    FlashFailed "flash_failed" "Erasing or programming failed, or the flasher did.";
    VerifyFailed "verify_failed" "The flash does not hold what was written to it.";
    ResetFailed "reset_failed" "The chip could not be reset or started.";
    NotSupported "not_supported" "The target's driver cannot do this, or the rig file names no command for it.";
    NoDebugSession "no_debug_session" "The target has no debug session, or it ended while the call waited.";
    CoreNotHalted "core_not_halted" "The core runs, and this needs it halted.";
    SymbolNotFound "symbol_not_found" "The ELF has no such symbol, or no code for that file and line.";
    SymbolAmbiguous "symbol_ambiguous" "The name fits several symbols or source files.";
    BreakpointFailed "breakpoint_failed" "The chip has no breakpoint left, or cannot stop at that address.";
    MemoryReadFailed "memory_read_failed" "The chip refused to read a symbol's address.";
    DebugInfoUnreadable "debug_info_unreadable" "The ELF's symbols or debug information are damaged.";
    NegativeResponse "negative_response" "The ECU refused a diagnostic request, or a J1939 request. `nrc` and `nrc_name` say why.";
    IsotpFailed "isotp_failed" "A diagnostic message of several frames broke off, came out of order, or was too long for its receiver.";
    DoipFailed "doip_failed" "The connection to a DoIP ECU could not be made or broke off, or its gateway refused the tester or the message.";
    J1939Aborted "j1939_aborted" "A long J1939 message was aborted by one side, or its packets came out of order.";
    AddressTaken "address_taken" "Another J1939 node has claimed the address with a name of higher priority.";
    SuiteInvalid "suite_invalid" "A suite has mistakes; `problems` gives each with its line. Nothing was driven.";
    AuthoringFailed "authoring_failed" "No suite was written: the device did not answer, or the suite failed its baseline or was weak. `stage` says which.";
    GateFailed "gate_failed" "The run of `hilctl run` did not pass; `gate.reason` says why.";
    ProviderFailed "provider_failed" "The AI provider has no key, cannot be reached, or gave no usable answer.";
    NotFound "not_found" "The history has no such run, test, project, schedule or event.";
    HistoryFailed "history_failed" "The database of runs cannot be read or written.";
    EventTaken "event_taken" "Somebody else has claimed the event, or it is resolved.";
    Cancelled "cancelled" "The caller cancelled the call or went away while it was driving.";
    TooManyJobs "too_many_jobs" "As many jobs are running as the daemon takes.";
    TooManyClients "too_many_clients" "The daemon has as many connections as it accepts.";
    OutOfMemory "out_of_memory" "The daemon's budget of memory is spent, or is too small for this file or run.";
    StillRunning "still_running" "The call goes on, and the MCP client cannot wait any longer. `call_wait` gives its result.";
    InternalError "internal_error" "rigd met a bug of its own. It ends the lease and applies the safe state, and capture goes on.";
    DaemonUnreachable "daemon_unreachable" "hilctl cannot reach rigd or the lab, or the connection broke.";
    SshFailed "ssh_failed" "ssh cannot reach the bench or log in to it.";
    TunnelDropped "tunnel_dropped" "The way to the bench, through ssh or a lab, ended or fell silent. A call that was under way may have been carried out.";
    HistoryReplaced "history_replaced" "A capture reconnected to a rigd with another state folder, where its cursor means nothing.";
    VersionMismatch "version_mismatch" "hilctl and rigd speak different versions of the stream protocol.";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{summary}")]
pub struct Failure {
    pub summary: String,
    pub error_type: ErrorType,
    pub likely_causes: Vec<String>,
    /// What the call had found or done before it failed.
    #[serde(flatten)]
    pub details: Box<Map<String, Value>>,
}

impl Failure {
    pub fn new(
        error_type: ErrorType,
        summary: impl Into<String>,
        cause: impl Into<String>,
    ) -> Self {
        Self {
            summary: summary.into(),
            error_type,
            likely_causes: vec![cause.into()],
            details: Box::default(),
        }
    }

    pub fn invalid_argument(summary: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(ErrorType::InvalidArgument, summary, remedy)
    }

    #[must_use]
    pub fn or_cause(mut self, cause: impl Into<String>) -> Self {
        self.likely_causes.push(cause.into());
        self
    }

    /// Adds the fields of `partial`, a result as far as it got.
    #[must_use]
    pub fn with_details(mut self, partial: &impl Serialize) -> Self {
        self.details.extend(fields_of(partial).into_iter().filter(|(key, _)| key != "summary"));
        self
    }
}

fn fields_of(value: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => unreachable!("results are structs with string keys"),
    }
}

/// The result of a call as it crosses the socket: a JSON object with `ok` and `summary`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Reply(Map<String, Value>);

impl Reply {
    fn new(ok: bool, body: &impl Serialize) -> Self {
        let mut fields = Map::from_iter([("ok".to_owned(), Value::Bool(ok))]);
        fields.extend(fields_of(body));
        Self(fields)
    }

    pub fn success(response: &impl Serialize) -> Self {
        Self::new(true, response)
    }

    pub fn is_ok(&self) -> bool {
        self.0.get("ok") == Some(&Value::Bool(true))
    }

    pub fn summary(&self) -> &str {
        self.0.get("summary").and_then(Value::as_str).unwrap_or_default()
    }

    /// The position that the call gave, if it gave one.
    pub fn cursor(&self) -> Option<rigd_frames::Seq> {
        self.0.get("cursor").and_then(Value::as_u64).map(rigd_frames::Seq)
    }

    /// Adds news that is not of this call, as `notice` and at the end of the summary.
    #[must_use]
    pub fn with_notice(mut self, notice: &str) -> Self {
        self.0.insert("summary".into(), format!("{}. Note: {notice}", self.summary()).into());
        self.0.insert("notice".into(), notice.into());
        self
    }

    pub fn into_json(self) -> Value {
        Value::Object(self.0)
    }

    /// The typed result, or the failure that the reply holds.
    pub fn parse<T: DeserializeOwned>(mut self) -> Result<T, Failure> {
        let ok = self.is_ok();
        self.0.shift_remove("ok");
        let parsed = if ok {
            serde_json::from_value(self.into_json()).map(Ok)
        } else {
            serde_json::from_value(self.into_json()).map(Err)
        };
        parsed.unwrap_or_else(|error| {
            Err(Failure::new(
                ErrorType::VersionMismatch,
                format!("rigd's answer cannot be read: {error}"),
                "rigd and hilctl are of different releases; upgrade the older one",
            ))
        })
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        Self::new(false, &failure)
    }
}

impl std::fmt::Display for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&serde_json::to_string(&self.0).map_err(|_| std::fmt::Error)?)
    }
}
