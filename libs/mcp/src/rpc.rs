//! The ids, requests and errors of JSON-RPC 2.0.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
/// JSON-RPC leaves this code to the server. It says that the request may be sent again later.
pub const SERVER_BUSY: i32 = -32000;
/// MCP adds this code to those of JSON-RPC.
pub const UNSUPPORTED_REVISION: i32 = -32022;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RequestId {
    Number(i64),
    Text(String),
}

pub struct Request {
    pub id: RequestId,
    pub method: String,
    pub params: Value,
}

#[derive(Serialize)]
pub struct Error {
    pub code: i32,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

impl Error {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }
}

/// Moves a field out of an object. A field that is absent is null.
pub fn take(object: &mut Value, key: &str) -> Value {
    object.get_mut(key).map(Value::take).unwrap_or_default()
}
