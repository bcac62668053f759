//! What a line from the client means.

use std::fmt;

use rigd_api::ops::{Operation, RigStop};
use rigd_base::limits::CALLS_PER_CONNECTION;
use rigd_base::text::shortened;
use rigd_base::{ErrorType, Failure, Reply};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::rpc::{Error, INVALID_REQUEST, PARSE_ERROR, Request, RequestId, SERVER_BUSY, take};

const EXAMPLE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;

pub enum Message {
    Request(Request),
    Cancel(RequestId),
    Invalid(Option<RequestId>, Error),
    /// Any other notification, or a response: this server asks nothing and keeps no such state.
    Ignored,
}

impl Message {
    const fn needs_answer(&self) -> bool {
        matches!(self, Self::Request(..) | Self::Invalid(..))
    }

    fn invalid(id: Option<RequestId>, problem: String) -> Self {
        Self::Invalid(id, Error::new(INVALID_REQUEST, problem))
    }

    fn of(mut message: Value) -> Self {
        let id = RequestId::deserialize(&message["id"]).ok();
        let malformed =
            |id| Self::invalid(id, format!("not a JSON-RPC 2.0 request such as {EXAMPLE}"));
        if message["jsonrpc"] != "2.0" {
            return malformed(id);
        }
        let Value::String(method) = take(&mut message, "method") else {
            let is_response = message.get("result").or(message.get("error")).is_some();
            return if is_response { Self::Ignored } else { malformed(id) };
        };
        let params = take(&mut message, "params");
        if message.get("id").is_none() {
            return match RequestId::deserialize(&params["requestId"]) {
                Ok(id) if method == "notifications/cancelled" => Self::Cancel(id),
                _ => Self::Ignored,
            };
        }
        match id {
            Some(id) => Self::Request(Request { id, method, params }),
            None => malformed(None),
        }
    }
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
                Self::single(Message::Invalid(salvage_id(bytes), Error::new(PARSE_ERROR, problem)))
            }
        }
    }

    /// Refuses a line without parsing it. `head` is as much of it as has been read.
    pub fn refused(head: &[u8], refusal: Failure) -> Self {
        let is_busy = refusal.error_type == ErrorType::OutOfMemory;
        let code = if is_busy { SERVER_BUSY } else { INVALID_REQUEST };
        let message = refusal.summary.clone();
        let error = Error { code, message, data: Some(Reply::from(refusal).into_json()) };
        Self::single(Message::Invalid(salvage_id(head), error))
    }

    /// How many of its messages need an answer.
    pub fn requests(&self) -> usize {
        self.messages.iter().filter(|message| message.needs_answer()).count()
    }

    /// Whether it is the emergency stop and nothing else.
    pub fn is_stop(&self) -> bool {
        matches!(&*self.messages, [Message::Request(request)] if is_stop(request))
    }
}

pub fn is_stop(Request { method, params, .. }: &Request) -> bool {
    method == "tools/call" && params["name"] == RigStop::SPEC.name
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
