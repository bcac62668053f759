//! What a line from the client means.

use std::fmt;

use rigd_base::limits::{CALLS_PER_CONNECTION, REQUEST_BYTES};
use rigd_base::text::shortened;
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, ClientRequest, RequestId};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

const EXAMPLE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;

pub enum Message {
    Request(RequestId, Box<ClientRequest>),
    Cancel(RequestId),
    Invalid(Option<RequestId>, ErrorData),
    /// Any other notification, or a response: this server asks nothing and keeps no such state.
    Ignored,
}

impl Message {
    pub const fn needs_answer(&self) -> bool {
        matches!(self, Self::Request(..) | Self::Invalid(..))
    }

    fn invalid(id: Option<RequestId>, problem: String) -> Self {
        Self::Invalid(id, ErrorData::invalid_request(problem, None))
    }

    fn of(mut value: Value) -> Self {
        let id = value.get("id").and_then(|id| RequestId::deserialize(id).ok());
        // Some clients write absent arguments as null, which rmcp refuses.
        if let Some(arguments @ Value::Null) = value.pointer_mut("/params/arguments") {
            *arguments = Value::Object(Default::default());
        }
        match serde_json::from_value(value) {
            Ok(ClientJsonRpcMessage::Request(request)) => match wrong_params(&request.request) {
                Some(error) => Self::Invalid(Some(request.id), error),
                None => Self::Request(request.id, Box::new(request.request)),
            },
            Ok(ClientJsonRpcMessage::Notification(message)) => match message.notification {
                ClientNotification::CancelledNotification(cancelled) => {
                    cancelled.params.request_id.map_or(Self::Ignored, Self::Cancel)
                }
                _ => Self::Ignored,
            },
            Ok(ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_)) => Self::Ignored,
            Err(_) => Self::invalid(id, format!("not a JSON-RPC 2.0 request such as {EXAMPLE}")),
        }
    }
}

/// rmcp takes a known method with the wrong params for a custom one, and its error then misleads.
fn wrong_params(request: &ClientRequest) -> Option<ErrorData> {
    let ClientRequest::CustomRequest(custom) = request else { return None };
    let example = match custom.method.as_str() {
        "initialize" => {
            r#"{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"x","version":"1"}}"#
        }
        "tools/call" => r#"{"name":"rig_status","arguments":{}}"#,
        _ => return None,
    };
    Some(ErrorData::invalid_params(
        format!("{} takes params such as {example}", custom.method),
        None,
    ))
}

pub struct Line {
    pub messages: Vec<Message>,
    /// Whether the answers go out together, as an array.
    pub batch: bool,
}

impl Line {
    fn single(message: Message) -> Self {
        Self { messages: vec![message], batch: false }
    }

    pub fn parse(bytes: &[u8]) -> Self {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
        if bytes.is_empty() {
            return Self::single(Message::Ignored);
        }
        match serde_json::from_slice(bytes) {
            Ok(Value::Array(items)) if (1..=CALLS_PER_CONNECTION).contains(&items.len()) => {
                Self { messages: items.into_iter().map(Message::of).collect(), batch: true }
            }
            Ok(Value::Array(items)) => Self::single(Message::invalid(
                None,
                format!("a batch holds 1 to {CALLS_PER_CONNECTION} messages, not {}", items.len()),
            )),
            Ok(value) => Self::single(Message::of(value)),
            Err(error) => {
                let problem = format!(
                    "{}; send each message as one line of UTF-8 JSON, under 128 levels deep",
                    shortened(&error.to_string(), 200)
                );
                Self::single(Message::Invalid(
                    salvage_id(bytes),
                    ErrorData::parse_error(problem, None),
                ))
            }
        }
    }

    /// A line past the limit, of which only `head` has been read.
    pub fn too_long(head: &[u8]) -> Self {
        let problem = format!("the request is longer than the limit of {REQUEST_BYTES} bytes");
        Self::single(Message::invalid(salvage_id(head), problem))
    }
}

/// The id of a request that cannot be parsed, if it can be reached. Without it, the client would
/// not know which call the error ends, and would wait on.
fn salvage_id(bytes: &[u8]) -> Option<RequestId> {
    struct Finder<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while let Some(key) = fields.next_key::<String>()? {
                if key == "id" {
                    *self.0 = Some(fields.next_value()?);
                    break;
                }
                // Skipping a value minds neither its depth nor its encoding.
                fields.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(Finder(&mut id));
    id
}
