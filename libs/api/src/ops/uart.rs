//! Reading and writing serial ports.

use rigd_base::values::Hex;

use super::prelude::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UartRead {
    /// The port, as rig_status names it. It is needed only if the rig has several.
    pub port: Option<Name>,
    /// How far to look back, such as "2s". With no `since` or `cursor`, the read covers the last
    /// ten seconds. It never goes back past the start of its test, nor with `until` past your latest
    /// driving call or a write to the port.
    pub since: Option<Span>,
    /// Go on from an earlier result's cursor.
    pub cursor: Option<Seq>,
    /// A regular expression. Reading stops after its first match, and fails if there is none.
    pub until: Option<String>,
    /// How long to wait for `until`, or else for a first byte. The default is "5s" with `until`,
    /// and no wait without it.
    pub wait: Option<Span>,
    /// The most bytes to return. The default is 16384. With `until`, the last ones are returned.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UartText {
    pub summary: String,
    /// What the device sent.
    pub text: String,
    /// The exact bytes, present when they are not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hex: Option<String>,
    /// When the end of `until` arrived, in seconds since the Unix epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matched_at: Option<f64>,
    /// Spans of this read in which bytes may be missing.
    pub gaps: Vec<GapView>,
    /// Whether `text` was cut. It is cut at its end, or with `until` at its start.
    pub truncated: bool,
    /// Where the next read goes on.
    pub cursor: Seq,
}

impl UartRead {
    pub fn port_in(&self, rig: &RigFile) -> Result<Name, Failure> {
        rig.named_or_only(self.port.as_ref(), ResourceKind::Uart)
    }
}

impl Operation for UartRead {
    const SPEC: Spec = Spec::bench(
        "uart_read",
        "Read what a serial port received, from the recording, or wait `until` a regular expression \
         matches.",
        r#"{"port": "console", "since": "10s", "until": "ready", "wait": "2s"}"#,
    )
    .on(ResourceKind::Uart)
    .under_lease()
    .shorthand("port");
    type Response = UartText;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        check_wait("`wait`", self.wait)?;
        check_count("`limit`", self.limit, limits::RESULT_BYTES)?;
        check_bytes("`until`", self.until.as_deref(), limits::PATTERN_BYTES)
    }

    fn check_against(&self, rig: &RigFile) -> Result<(), Failure> {
        self.port_in(rig).map(drop)
    }

    fn judges(&self) -> bool {
        self.until.is_some()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UartWrite {
    /// The port, as rig_status names it. It is needed only if the rig has several.
    pub port: Option<Name>,
    /// Text to send as UTF-8. No line end is added.
    pub text: Option<String>,
    /// Bytes to send, such as "7e01ff", in place of `text`.
    pub hex: Option<Hex>,
    /// A regular expression that ends the answer. The call fails if it does not come.
    pub until: Option<String>,
    /// How long to wait for the answer, which without `until` ends at a pause. The default is "5s"
    /// with `until`, and else no answer is read.
    pub wait: Option<Span>,
    /// How long the port may take nothing before the call fails. The default is "2s".
    pub timeout: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UartWritten {
    pub summary: String,
    /// How many bytes the port's driver took.
    pub written: usize,
    /// The last 16 KiB of the answer, if `until` or `wait` was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Spans of the answer in which bytes may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<GapView>,
    /// The position just before the first byte. Read from it to see the answer.
    pub cursor: Seq,
}

impl UartWrite {
    pub const fn reads_answer(&self) -> bool {
        self.until.is_some() || self.wait.is_some()
    }

    pub fn bytes(&self) -> Result<&[u8], Failure> {
        match (&self.text, &self.hex) {
            (Some(text), None) if !text.is_empty() => Ok(text.as_bytes()),
            (None, Some(Hex(bytes))) if !bytes.is_empty() => Ok(bytes),
            _ => Err(Failure::invalid_argument(
                "uart_write takes either `text` or `hex`, and not an empty one",
                Self::SPEC.remedy(),
            )),
        }
    }
}

impl Operation for UartWrite {
    const SPEC: Spec = Spec::bench(
        "uart_write",
        "Write `text`, with its line end, or `hex` to a serial port. With `until` (a regular \
         expression) or `wait`, it also returns the answer.",
        r#"{"text": "help\n", "wait": "1s"}"#,
    )
    .on(ResourceKind::Uart)
    .driving(Permission::UartWrite)
    .anchored(Anchor::AtFirstEvent)
    .explaining(&["wait"])
    .shorthand("port");
    type Response = UartWritten;
    acts_on!(port);

    fn check(&self) -> Result<(), Failure> {
        check_wait("`timeout`", self.timeout)?;
        check_wait("`wait`", self.wait)?;
        check_bytes("`until`", self.until.as_deref(), limits::PATTERN_BYTES)?;
        check_at_most("the number of bytes", self.bytes()?.len(), limits::WRITE_BYTES)
    }

    fn judges(&self) -> bool {
        self.until.is_some()
    }
}
