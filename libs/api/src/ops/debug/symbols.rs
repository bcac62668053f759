//! Looking symbols up, and reading variables.

use serde_json::Value;

use crate::ops::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SymbolView {
    /// The symbol's full name, demangled.
    pub symbol: String,
    /// The address in hex, or null for a variable that is not in memory.
    pub address: Option<String>,
    /// The size in bytes.
    pub size: u64,
    /// The name of a variable's type, if the ELF has debug information.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugSymbolInfo {
    /// A function, a variable, a member or a register, such as "cfg.limits[2]", "app::COUNT", or
    /// "uart.c::buffer" for a static.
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
    /// The symbol's kind: `function`, `variable`, `label` or `register`.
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
    /// A variable, a part of one, or a register of the SVD: "cfg.limits[2]", "buffer[0..16]",
    /// "node->next", "*pointer", "UART0.CONFIG".
    pub symbol: String,
    /// The place in the backtrace of the frame whose locals are meant. The default is 0, or the one
    /// that faulted.
    pub frame: Option<usize>,
    /// Read also what a read may change, such as a register that clears its flags. The default is
    /// false.
    pub force: Option<bool>,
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
    /// The value by its type: a structure is an object, and an array a list or text. A pointer,
    /// infinity and NaN are text. It is null if the type is unknown, the variable is optimised out,
    /// or it is an array of over 4096 bytes.
    #[schemars(extend("type" = ["number", "boolean", "string", "object", "array", "null"]))]
    pub value: Value,
    /// The name that an enumeration gives to `value`, or the text or function that it points at.
    pub label: Option<String>,
    /// The fields of a register, by name. Anything else leaves this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = "object"))]
    pub fields: Option<Value>,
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
        "Read a variable with its type: a global, a local, a member (cfg.limits[2], p->next, *p, \
         buf[0..16]) or a register of the SVD (UART0.CONFIG). Only locals need a halted core.",
        r#"{"symbol": "counter"}"#,
    )
    .driving(Permission::Debug)
    .anchored(Anchor::Unmoved)
    .shorthand("symbol")
    .explaining(&["symbol"]);
    type Response = SymbolValue;
    acts_on!(target);

    fn check(&self) -> Result<(), Failure> {
        check_bytes("`symbol`", Some(&self.symbol), limits::SYMBOL_BYTES)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugLocals {
    /// The frame's place in the backtrace. The default is 0, or the one that faulted.
    pub frame: Option<usize>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FrameLocals {
    pub summary: String,
    /// The frame's place in the backtrace.
    pub frame: usize,
    pub variables: Vec<LocalVariable>,
    /// The position of this call.
    pub cursor: Seq,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LocalVariable {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// The value as one short line. debug_read_symbol gives all of it.
    pub value: String,
    /// Whether it is an argument of the function.
    pub argument: bool,
}

impl Operation for DebugLocals {
    const SPEC: Spec = Spec::debug(
        "debug_locals",
        "Show the arguments and locals of a halted core's frame.",
        "{}",
    )
    .driving(Permission::Debug)
    .anchored(Anchor::Unmoved);
    type Response = FrameLocals;
    acts_on!(target);
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugDumpSymbol {
    /// A variable or a part of one, named as for debug_read_symbol.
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
