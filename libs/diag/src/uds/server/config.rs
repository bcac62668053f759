//! What a virtual ECU holds and answers.

use rigd_base::Written;
use rigd_base::values::{AddressRange, Hex, Span};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { text = \"1.2.0\" }")]
pub struct DidConfig {
    /// The value as text.
    pub text: Option<String>,
    /// The value as bytes.
    pub hex: Option<Hex>,
    /// It can be written outside the default session, with a value of the same length.
    pub writable: bool,
}

impl DidConfig {
    pub fn bytes(&self) -> &[u8] {
        let hex = self.hex.as_ref().map(|Hex(bytes)| &bytes[..]);
        self.text.as_deref().map(str::as_bytes).or(hex).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { status = 0x08 }")]
pub struct DtcConfig {
    /// Its status byte at start-up.
    pub status: u8,
    /// The condition under which its test fails.
    pub when: Option<Written>,
}

/// What a virtual ECU says to each request that begins with `request`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FixedAnswer {
    /// The bytes that a request must begin with.
    pub request: Hex,
    /// The answer, which may be negative. An empty one is silence.
    pub response: Hex,
    /// How long the ECU works on the request. It says response-pending meanwhile.
    #[serde(default)]
    pub delay: Span,
}

/// The one seed that a virtual ECU gives, and the key that unlocks it.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecurityConfig {
    /// The odd sub-function that asks for the seed. Default: `1`.
    pub level: Option<u8>,
    /// The seed, which is not all zeros.
    pub seed: Hex,
    /// The key. Downloads and erasing need it.
    pub key: Hex,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlashConfig {
    /// Its addresses, such as `"0x10000..0x110000"`.
    pub range: AddressRange,
    /// The longest TransferData that it takes, with its first two bytes. Default: `4095`.
    pub block_size: Option<u16>,
    /// It takes a download in any session, and blocks longer than `block_size`.
    #[serde(default)]
    pub lenient: bool,
}
