//! Negative response codes, named as in ISO 14229-1.

use std::fmt;
use std::str::FromStr;

use rigd_base::values::{Typed, ValueError, without_hex_prefix};
use serde::{Deserialize, Deserializer, Serialize, de};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Nrc(pub u8);

rigd_frames::json_schema_for!(Nrc, inline: true, {"anyOf": [{"type": "string"}, {"type": "integer"}]});

impl Nrc {
    pub const SERVICE_NOT_SUPPORTED: Self = Self(0x11);
    pub const SUB_FUNCTION_NOT_SUPPORTED: Self = Self(0x12);
    pub const INCORRECT_LENGTH: Self = Self(0x13);
    pub const RESPONSE_TOO_LONG: Self = Self(0x14);
    pub const BUSY: Self = Self(0x21);
    pub const SEQUENCE_ERROR: Self = Self(0x24);
    pub const OUT_OF_RANGE: Self = Self(0x31);
    pub const ACCESS_DENIED: Self = Self(0x33);
    pub const INVALID_KEY: Self = Self(0x35);
    pub const TRANSFER_SUSPENDED: Self = Self(0x71);
    pub const PROGRAMMING_FAILURE: Self = Self(0x72);
    pub const WRONG_BLOCK: Self = Self(0x73);
    pub const RESPONSE_PENDING: Self = Self(0x78);
    pub const NOT_IN_THIS_SESSION: Self = Self(0x7f);

    /// Whether an ECU keeps this to itself when the request was functional.
    pub const fn is_kept_from_functional(self) -> bool {
        matches!(self.0, 0x11 | 0x12 | 0x31 | 0x7e | 0x7f)
    }

    pub const fn name(self) -> &'static str {
        match self.0 {
            0x10 => "generalReject",
            0x11 => "serviceNotSupported",
            0x12 => "subFunctionNotSupported",
            0x13 => "incorrectMessageLengthOrInvalidFormat",
            0x14 => "responseTooLong",
            0x21 => "busyRepeatRequest",
            0x22 => "conditionsNotCorrect",
            0x24 => "requestSequenceError",
            0x25 => "noResponseFromSubnetComponent",
            0x26 => "failurePreventsExecutionOfRequestedAction",
            0x31 => "requestOutOfRange",
            0x33 => "securityAccessDenied",
            0x34 => "authenticationRequired",
            0x35 => "invalidKey",
            0x36 => "exceedNumberOfAttempts",
            0x37 => "requiredTimeDelayNotExpired",
            0x38 => "secureDataTransmissionRequired",
            0x39 => "secureDataTransmissionNotAllowed",
            0x3a => "secureDataVerificationFailed",
            0x50..=0x57 => "certificateVerificationFailed",
            0x58 => "ownershipVerificationFailed",
            0x59 => "challengeCalculationFailed",
            0x5a => "settingAccessRightsFailed",
            0x5b => "sessionKeyCreationDerivationFailed",
            0x5c => "configurationDataUsageFailed",
            0x5d => "deAuthenticationFailed",
            0x70 => "uploadDownloadNotAccepted",
            0x71 => "transferDataSuspended",
            0x72 => "generalProgrammingFailure",
            0x73 => "wrongBlockSequenceCounter",
            0x78 => "requestCorrectlyReceivedResponsePending",
            0x7e => "subFunctionNotSupportedInActiveSession",
            0x7f => "serviceNotSupportedInActiveSession",
            0x81 => "rpmTooHigh",
            0x82 => "rpmTooLow",
            0x83 => "engineIsRunning",
            0x84 => "engineIsNotRunning",
            0x85 => "engineRunTimeTooLow",
            0x86 => "temperatureTooHigh",
            0x87 => "temperatureTooLow",
            0x88 => "vehicleSpeedTooHigh",
            0x89 => "vehicleSpeedTooLow",
            0x8a => "throttlePedalTooHigh",
            0x8b => "throttlePedalTooLow",
            0x8c => "transmissionRangeNotInNeutral",
            0x8d => "transmissionRangeNotInGear",
            0x8f => "brakeSwitchesNotClosed",
            0x90 => "shifterLeverNotInPark",
            0x91 => "torqueConverterClutchLocked",
            0x92 => "voltageTooHigh",
            0x93 => "voltageTooLow",
            0x94 => "resourceTemporarilyNotAvailable",
            0xf0..=0xfe => "vehicleManufacturerSpecificConditionsNotCorrect",
            _ => "reserved",
        }
    }

    /// What usually causes this code, and what to do about it.
    pub const fn advice(self) -> &'static str {
        match self.0 {
            0x11 | 0x12 => "the ECU does not offer this; see its diagnostic specification",
            0x13 => "the request is too short or too long; leave out ISO-TP's length byte",
            0x14 => "ask for less at a time",
            0x21 => "the ECU is working on another request; ask again",
            0x24 | 0x73 => "a request that has to come first was left out or repeated",
            0x31 => "the ECU has no such identifier or value, or not in this session",
            0x33 => "unlock the ECU first with SecurityAccess (27)",
            0x34 => "authenticate first (29)",
            0x35 => "the key does not fit the last seed",
            0x36 | 0x37 => "the ECU is locked for a while after wrong keys or a reset; wait",
            0x7e | 0x7f => "enter another session first, usually the extended one",
            0x22 | 0x81..=0x94 | 0xf0..=0xfe => {
                "the ECU is not in a state for this; check its supply and the signals that it gets"
            }
            _ => "see this code in the ECU's diagnostic specification",
        }
    }
}

impl fmt::Display for Nrc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:#04x})", self.name(), self.0)
    }
}

impl Typed for Nrc {
    const EXPECTED: &'static str = "the code of a refusal, such as 0x33 or \"securityAccessDenied\"; \
        response-pending (0x78) is none, since rigd waits it out";
}

/// Text is a code's name or its hex digits, as specifications write it.
impl FromStr for Nrc {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let plain = text.trim().replace(['_', '-', ' '], "");
        let by_number = u8::from_str_radix(without_hex_prefix(&plain).unwrap_or(&plain), 16);
        let is_named = |code: &u8| Self(*code).name().eq_ignore_ascii_case(&plain);
        let codes = match by_number {
            Ok(code) => vec![code],
            Err(_) => (0..=u8::MAX).filter(is_named).collect(),
        };
        match codes[..] {
            [code] if code != 0 && Self(code) != Self::RESPONSE_PENDING => Ok(Self(code)),
            _ => Err(Self::refuse(text)),
        }
    }
}

impl<'de> Deserialize<'de> for Nrc {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse(),
            other => match other.as_u64() {
                Some(number) => format!("{number:#04x}").parse(),
                None => Err(Self::refuse(&other.to_string())),
            },
        }
        .map_err(de::Error::custom)
    }
}
