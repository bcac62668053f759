//! Diagnostic requests to an ECU.

mod expectation;

use std::collections::BTreeMap;

use rigd_base::values::Hex;
use rigd_diag::UdsConfig;
use rigd_diag::obd::Obd;
use rigd_diag::uds::sequence::is_security_level;
use rigd_diag::uds::{Did, Dtc, ResetKind, Session, service};

pub(super) use self::expectation::check_codes;
pub use self::expectation::{AbsentCodes, UdsExpectation};
use super::JobId;
use super::prelude::*;

/// Every status bit but the two that only say that a test has not run.
const ANY_TROUBLE: u8 = 0xaf;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UdsRequest {
    /// The ECU to ask. The default is the only one.
    pub ecu: Option<Name>,
    /// Any request, from its service byte on, such as "22 f1 90".
    pub data: Option<Hex>,
    /// Read this data identifier, such as "F190".
    pub read_did: Option<Did>,
    /// Write `value` to this data identifier.
    pub write_did: Option<Did>,
    /// The bytes for `write_did`.
    pub value: Option<Hex>,
    /// List the trouble codes that have any bit of `status_mask`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_dtcs: bool,
    /// The status bits for `read_dtcs`. The default is 175 (0xAF), which leaves out codes whose
    /// test has merely not run.
    pub status_mask: Option<u8>,
    /// Clear all trouble codes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub clear_dtcs: bool,
    /// Enter a session: default, programming, extended, safety, or its number.
    pub session: Option<Session>,
    /// Whether a job keeps `session` alive with tester-present. The default is true.
    pub keep_alive: Option<bool>,
    /// Reset the ECU: hard, key_off_on, soft, or the number of a kind.
    pub reset: Option<ResetKind>,
    /// Unlock this level of security access, with the ECU's `key_program`.
    pub unlock: Option<u8>,
    /// Ask for this of OBD-II, such as rpm, speed, coolant_temp, vin or dtcs.
    pub obd: Option<Obd>,
    /// Send the request to all ECUs at once. Without `ecu`, each answer that comes is judged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub functional: bool,
    /// How long the whole request may take, however often the ECU says response-pending. The
    /// default is "30s".
    pub timeout: Option<Span>,
    /// What the answer must be: its `data`, its `text`, the `dtcs` or `no_dtcs` that it lists, or
    /// the `nrc` of a refusal. Only with this is the call an assertion of a test.
    pub expect: Option<UdsExpectation>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct UdsAnswer {
    pub summary: String,
    /// The whole answer in hex, from its service byte on. It is empty if the answer was suppressed.
    pub data: String,
    /// What `read_did` read, in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The same value as text without its padding, if it is ASCII.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The physical value that `obd` read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<f64>,
    /// The unit of `number`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The whole answer in hex of each ECU that has answered a functional request.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<Name, String>,
    /// What `read_dtcs` found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtcs: Option<Vec<TroubleCode>>,
    /// The job that keeps the session alive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<JobId>,
    /// The code of a `negative_response`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nrc: Option<u8>,
    /// That code's name in ISO 14229-1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nrc_name: Option<String>,
    /// How often the ECU said response-pending first.
    pub pending: u32,
    /// The seconds from the request's last frame to the answer's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<f64>,
    /// Where frames of the bus may have been lost meanwhile.
    pub gaps: Vec<GapView>,
    /// The position just before the request.
    pub cursor: Seq,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TroubleCode {
    /// The code, written as `P0123`, or `P0123-1A` with a failure type.
    #[schemars(with = "String")]
    pub code: Dtc,
    pub status: u8,
    /// The bits of `status`, by name.
    pub flags: Vec<String>,
}

impl UdsRequest {
    pub const DEFAULT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

    /// The bytes that each of the given arguments asks to send. `check` allows just one.
    fn asked(&self) -> impl Iterator<Item = Vec<u8>> {
        let value = self.value.as_ref().map_or(&[][..], |Hex(bytes)| bytes);
        let with_did =
            |service, Did(did), value| [&[service][..], &did.to_be_bytes(), value].concat();
        let mask = self.status_mask.unwrap_or(ANY_TROUBLE);
        let each = [
            self.data.clone().map(|Hex(bytes)| bytes),
            self.read_did.map(|did| with_did(service::READ_DATA, did, &[])),
            self.write_did.map(|did| with_did(service::WRITE_DATA, did, value)),
            self.read_dtcs.then(|| vec![service::READ_DTCS, service::DTCS_BY_STATUS, mask]),
            self.clear_dtcs.then(|| vec![service::CLEAR_DTCS, 0xff, 0xff, 0xff]),
            self.session.map(|Session(session)| vec![service::SESSION_CONTROL, session]),
            self.reset.map(|ResetKind(kind)| vec![service::ECU_RESET, kind]),
            self.unlock.map(|level| vec![service::SECURITY_ACCESS, level]),
            self.obd.map(Obd::request),
        ];
        each.into_iter().flatten()
    }

    /// What is sent to the ECU.
    pub fn bytes(&self) -> Vec<u8> {
        self.asked().next().unwrap_or_default()
    }

    /// The session that a job is to keep alive.
    pub fn kept_session(&self) -> Option<Session> {
        self.session
            .filter(|&session| session != Session::DEFAULT && self.keep_alive != Some(false))
    }

    /// Whether the ECU leaves its session if it accepts this.
    pub fn ends_session(&self) -> bool {
        matches!(self.bytes().first(), Some(&(service::SESSION_CONTROL | service::ECU_RESET)))
    }
}

impl Operation for UdsRequest {
    const SPEC: Spec = Spec::bench(
        "uds_request",
        "Send a diagnostic request to an ECU, and return its answer. Give one of data, \
         read_did, write_did, read_dtcs, clear_dtcs, session, reset, unlock and obd. A negative \
         response fails the call, unless `expect` asks for it.",
        r#"{"ecu": "brake", "data": "22 f1 90"}"#,
    )
    .on(ResourceKind::Ecu)
    .driving(Permission::UdsRead)
    .shorthand("data")
    .explaining(&["expect"]);
    type Response = UdsAnswer;
    acts_on!(ecu);

    fn resource_in(&self, rig: &RigFile) -> Result<Name, Failure> {
        let reaches_all = |(_, first): &(&Name, &UdsConfig)| {
            self.functional && rig.uds.values().all(|other| other.shares_functional_with(first))
        };
        let first = rig.uds.first_key_value().filter(reaches_all).map(|(name, _)| name);
        rig.named_or_only(self.ecu.as_ref().or(first), ResourceKind::Ecu)
    }

    fn implied_needs(&self, rig: &RigFile, ecu: &Name) -> Vec<Requirement> {
        if self.functional {
            Requirement::of_functional(rig, ecu, &self.bytes())
        } else {
            Vec::new()
        }
    }

    fn conceal(&self, _: &RigFile, arguments: &mut serde_json::Value) {
        crate::secrets::conceal_in_request(&self.bytes(), arguments);
    }

    fn further_permissions(&self) -> Vec<Permission> {
        rigd_rigfile::uds_permissions(&self.bytes()).to_vec()
    }

    fn check(&self) -> Result<(), Failure> {
        let refuse = |problem: &str, remedy: &str| {
            Err(Failure::invalid_argument(format!("uds_request: {problem}"), remedy))
        };
        let one_of = "give one of `data`, `read_did`, `write_did`, `read_dtcs`, `clear_dtcs`, \
                      `session`, `reset`, `unlock` and `obd`";
        match self.asked().count() {
            0 => return refuse("nothing is asked", one_of),
            1 => {}
            _ => return refuse("a call sends one request, and these are several", one_of),
        }
        let has_value = self.value.as_ref().is_some_and(|Hex(bytes)| !bytes.is_empty());
        for (key, given, needs, present) in [
            ("write_did", self.write_did.is_some(), "value", has_value),
            ("value", self.value.is_some(), "write_did", self.write_did.is_some()),
            ("status_mask", self.status_mask.is_some(), "read_dtcs", self.read_dtcs),
            ("keep_alive", self.keep_alive == Some(true), "session", self.session.is_some()),
        ] {
            if given && !present {
                let remedy = format!("add `{needs}`, or leave out `{key}`");
                return refuse(&format!("`{key}` needs `{needs}`"), &remedy);
            }
        }
        if self.unlock.is_some_and(|level| !is_security_level(level) || self.functional) {
            let remedy = "give the sub-function that asks for the seed, and leave out `functional`";
            return refuse("`unlock` is an odd level from 1 to 0x7d, of one ECU", remedy);
        }
        let len = self.bytes().len();
        if !(1..=limits::UDS_BYTES).contains(&len) {
            return refuse(
                &format!("a request has 1 to {} bytes, not {len}", limits::UDS_BYTES),
                "begin with the service's byte, and send a large block in pieces",
            );
        }
        if self.timeout.is_some_and(|timeout| timeout.0.is_zero()) {
            return refuse("`timeout` is 0", "give the ECU time to answer, or leave it out");
        }
        self.expect.as_ref().map_or(Ok(()), |expected| expected.check(&self.bytes(), self.obd))?;
        check_wait("`timeout`", self.timeout)
    }

    fn judges(&self) -> bool {
        self.expect.is_some()
    }
}
