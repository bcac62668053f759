//! Looking symbols up, and reading variables.

use serde_json::Value;

use crate::ops::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SymbolView {
    /// The symbol's full name, demangled.
    pub symbol: String,
    /// The address in hex.
    pub address: String,
    /// The size in bytes.
    pub size: u64,
    /// The name of a variable's type, if the ELF has debug information.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugSymbolInfo {
    /// A function or a variable, such as "counter", "app::COUNT", or "uart.c::buffer" for a static.
    pub symbol: String,
    /// The ELF's SHA-256. The default is the ELF of the debug session, or else the firmware last
    /// flashed.
    pub artifact: Option<ArtifactId>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SymbolInfo {
    pub summary: String,
    #[serde(flatten)]
    pub found: SymbolView,
    /// The symbol's kind: `function`, `variable` or `label`.
    pub kind: String,
    /// Where a function begins.
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Operation for DebugSymbolInfo {
    const SPEC: Spec = Spec::debug(
        "debug_symbol_info",
        "Look a symbol up in the ELF: its address, size and type. It needs no session.",
        r#"{"symbol": "counter"}"#,
    )
    .with_local_file(LocalFile::Artifact)
    .shorthand("symbol");
    type Response = SymbolInfo;

    fn check(&self) -> Result<(), Failure> {
        check_bytes("`symbol`", Some(&self.symbol), limits::SYMBOL_BYTES)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugReadSymbol {
    /// A global or static variable, named as for debug_symbol_info.
    pub symbol: String,
    /// Where to go on in a large variable, which is the last result's `next_offset`. The default is
    /// 0.
    pub offset: Option<u64>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SymbolValue {
    pub summary: String,
    #[serde(flatten)]
    pub found: SymbolView,
    /// A scalar's value: a number, a boolean, or the text of a pointer, infinity or NaN. It is null
    /// for anything else.
    #[schemars(extend("type" = ["number", "boolean", "string", "null"]))]
    pub value: Value,
    /// The name that an enumeration gives to `value`.
    pub label: Option<String>,
    /// The variable's bytes from `offset` on, of which there are at most 4096.
    pub hex: String,
    /// Where the next read goes on, or null unless `hex` was cut.
    pub next_offset: Option<u64>,
    /// The position of this call.
    pub cursor: Seq,
}

impl Operation for DebugReadSymbol {
    const SPEC: Spec = Spec::debug(
        "debug_read_symbol",
        "Read a variable from the chip: its bytes, and the value of a scalar. The core need not \
         be halted, but then a value of several words may be torn.",
        r#"{"symbol": "counter"}"#,
    )
    .driving(Permission::Debug)
    .anchored(Anchor::Unmoved)
    .shorthand("symbol");
    type Response = SymbolValue;
    acts_on!(target);

    fn check(&self) -> Result<(), Failure> {
        check_bytes("`symbol`", Some(&self.symbol), limits::SYMBOL_BYTES)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugDumpSymbol {
    /// A global or static variable, named as for debug_symbol_info.
    pub symbol: String,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SymbolDump {
    pub summary: String,
    #[serde(flatten)]
    pub found: SymbolView,
    /// The text of an Intel HEX file. It is left out if hilctl has written it to `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ihex: Option<String>,
    /// The file that hilctl has written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The position of this call.
    pub cursor: Seq,
}

impl Operation for DebugDumpSymbol {
    const SPEC: Spec = Spec::debug(
        "debug_dump_symbol",
        "Read all of a variable from the chip, as Intel HEX at its own address.",
        r#"{"symbol": "calibration"}"#,
    )
    .driving(Permission::Debug)
    .anchored(Anchor::Unmoved)
    .with_local_file(LocalFile::Dump)
    .shorthand("symbol");
    type Response = SymbolDump;
    acts_on!(target);

    fn check(&self) -> Result<(), Failure> {
        check_bytes("`symbol`", Some(&self.symbol), limits::SYMBOL_BYTES)
    }
}
