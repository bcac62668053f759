//! Which revision of the protocol a request speaks.

use serde_json::{Value, json};

use crate::rpc::{Error, INVALID_PARAMS, UNSUPPORTED_REVISION};

/// A revision is named by its date.
pub type Revision = &'static str;

pub const REVISIONS: [Revision; 5] =
    ["2024-11-05", "2025-03-26", "2025-06-18", NEWEST_WITH_HANDSHAKE, STATELESS];
const NEWEST_WITH_HANDSHAKE: Revision = "2025-11-25";
/// This revision has no handshake: each request names it in `_meta`.
pub const STATELESS: Revision = "2026-07-28";

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const HANDSHAKE_EXAMPLE: &str =
    r#"{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"x","version":"1"}}"#;

/// What one connection has agreed on.
#[derive(Default)]
pub struct Negotiation {
    agreed: Option<Revision>,
}

impl Negotiation {
    pub fn revision_of(&mut self, method: &str, params: &Value) -> Result<Revision, Error> {
        if method == "initialize" {
            let revision = handshake(params)?;
            self.agreed = Some(revision);
            return Ok(revision);
        }
        let meta = &params["_meta"];
        let named = meta[VERSION_KEY].as_str().map(supported).transpose()?;
        let agreed = match method {
            "server/discover" => None,
            // A ping may come before the handshake.
            "ping" => Some(NEWEST_WITH_HANDSHAKE),
            _ => self.agreed,
        };
        if let Some(agreed) = agreed
            && named != Some(STATELESS)
        {
            return Ok(agreed);
        }
        let missing = match (named, meta[CAPABILITIES_KEY].is_object()) {
            (Some(revision), true) => return Ok(revision),
            (Some(_), false) => CAPABILITIES_KEY,
            (None, true) => VERSION_KEY,
            (None, false) => &format!("{VERSION_KEY} and {CAPABILITIES_KEY}"),
        };
        let problem = format!("params._meta lacks {missing}; add that, or begin with initialize");
        Err(Error::new(INVALID_PARAMS, problem))
    }
}

/// A client that asks for a revision with no handshake here is offered the newest that has one.
fn handshake(params: &Value) -> Result<Revision, Error> {
    let client = &params["clientInfo"];
    let is_whole = params["capabilities"].is_object()
        && client["name"].is_string()
        && client["version"].is_string();
    let Some(requested) = params["protocolVersion"].as_str().filter(|_| is_whole) else {
        let problem = format!("initialize takes params such as {HANDSHAKE_EXAMPLE}");
        return Err(Error::new(INVALID_PARAMS, problem));
    };
    let served = supported(requested).ok().filter(|&revision| revision != STATELESS);
    Ok(served.unwrap_or(NEWEST_WITH_HANDSHAKE))
}

fn supported(requested: &str) -> Result<Revision, Error> {
    REVISIONS.into_iter().find(|&revision| revision == requested).ok_or_else(|| Error {
        data: Some(json!({"requested": requested, "supported": REVISIONS})),
        ..Error::new(UNSUPPORTED_REVISION, "Unsupported protocol version")
    })
}
