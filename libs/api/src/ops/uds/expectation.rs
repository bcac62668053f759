//! What a diagnostic answer is held to.

use rigd_base::BytePattern;
use rigd_diag::obd::{Content, Obd};
use rigd_diag::uds::{DtcPattern, Nrc, service};
use serde::{Deserializer, de};
use serde_json::Value;

use crate::ops::prelude::*;

const MOST_CODES: usize = 1024;

/// All that is given must be true of the answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UdsExpectation {
    /// The whole answer from its service byte on, such as "62 f1 95 3? *". A `?` is any digit, and
    /// one `*` is any number of bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<BytePattern>,
    /// The whole text of the data identifier that is read, without its padding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Trouble codes that must be listed, among any others. "U0100" means any failure type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtcs: Option<Vec<DtcPattern>>,
    /// Trouble codes that must not be listed, or true for none at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_dtcs: Option<AbsentCodes>,
    /// The ECU must refuse with this code, such as 0x33 or "securityAccessDenied".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nrc: Option<Nrc>,
    /// The least value that `obd` may read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// The greatest value that `obd` may read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum AbsentCodes<Code = DtcPattern> {
    All(bool),
    These(Vec<Code>),
}

// An untagged enum would not say which of the codes is misspelt.
impl<'de, Code: de::DeserializeOwned> Deserialize<'de> for AbsentCodes<Code> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Bool(all) => Ok(Self::All(all)),
            list @ Value::Array(_) => {
                Vec::deserialize(list).map(Self::These).map_err(de::Error::custom)
            }
            _ => Err(de::Error::custom("give true, or a list of trouble codes")),
        }
    }
}

/// Refuses lists of trouble codes that could not fail.
pub fn check_codes<Code>(
    present: Option<&Vec<Code>>,
    absent: Option<&AbsentCodes<Code>>,
) -> Result<(), Failure> {
    refuse_if(
        present.is_some_and(Vec::is_empty),
        "`expect.dtcs` means at least these codes, and names none",
        "write `no_dtcs: true` for an ECU that must have none",
    )?;
    let ruled_out = absent.map(|absent| match absent {
        AbsentCodes::All(all) => usize::from(*all),
        AbsentCodes::These(codes) => codes.len(),
    });
    let remedy = "give true, or a list of codes";
    refuse_if(ruled_out == Some(0), "`expect.no_dtcs` rules nothing out", remedy)?;
    let count = present.map_or(0, Vec::len) + ruled_out.unwrap_or(0);
    check_at_most("the number of codes in `expect`", count, MOST_CODES)
}

impl UdsExpectation {
    /// Whether it asks for a negative response, by its code or by its bytes.
    pub fn wants_refusal(&self) -> bool {
        let is_negative = |data: &BytePattern| data.to_string().starts_with("7f");
        self.nrc.is_some() || self.data.as_ref().is_some_and(is_negative)
    }

    /// Refuses what could not fail, or could not pass, as the answer to `request`.
    pub(super) fn check(&self, request: &[u8], obd: Option<Obd>) -> Result<(), Failure> {
        let refuse = |problem: &str, remedy: &str| {
            Err(Failure::invalid_argument(format!("uds_request: {problem}"), remedy))
        };
        let judges_codes = self.dtcs.is_some() || self.no_dtcs.is_some();
        if *self == Self::default() {
            let remedy =
                "give one of `data`, `text`, `dtcs`, `no_dtcs`, `nrc`, `min` and `max` in it";
            return refuse("`expect` is empty, and so judges nothing", remedy);
        }
        check_codes(self.dtcs.as_ref(), self.no_dtcs.as_ref())?;
        let (content, judges_number) =
            (obd.map(|obd| obd.content), self.min.or(self.max).is_some());
        if judges_number && !matches!(content, Some(Content::Number { .. })) {
            let remedy = "ask with `obd`, or match the answer's bytes with `expect.data`";
            return refuse("`expect.min` and `expect.max` are for a number of OBD", remedy);
        }
        if self.min.zip(self.max).is_some_and(|(min, max)| min > max) {
            return refuse("`expect.min` is above `expect.max`", "swap them");
        }
        if self.wants_refusal() && (self.text.is_some() || judges_codes || judges_number) {
            let remedy = "expect either the refusal or what the ECU would have answered";
            return refuse("a negative response has no value and no trouble codes", remedy);
        }
        if self.text.is_some()
            && content != Some(Content::Text)
            && !matches!(request, [service::READ_DATA, _, _])
        {
            let remedy = "ask with `read_did`, or match the answer's bytes with `expect.data`";
            return refuse("`expect.text` is for a read of one data identifier", remedy);
        }
        if judges_codes
            && content != Some(Content::Codes)
            && !matches!(request, [service::READ_DTCS, service::DTCS_BY_STATUS, 1..=0xff])
        {
            let remedy = "ask with `read_dtcs`, and with a `status_mask` other than 0";
            return refuse("`expect` judges trouble codes, and this request lists none", remedy);
        }
        if service::suppresses_response(request) && !self.wants_refusal() {
            let remedy = "clear bit 7 of its second byte";
            return refuse("the request suppresses the answer that `expect` would judge", remedy);
        }
        let bytes = self.data.as_ref().map_or(0, BytePattern::least_len);
        check_at_most("the number of bytes in `expect.data`", bytes, limits::UDS_BYTES)?;
        check_bytes("`expect.text`", self.text.as_deref(), limits::UDS_BYTES)
    }
}
