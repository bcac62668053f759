//! Who is served: whoever has the address with its secret, and no other page or host name.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use sha2::{Digest, Sha256};

use crate::files;

/// The page loads only its own files, and cannot be framed. With trusted types, no text becomes
/// markup but through the one policy that takes the server's drawings.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types drawing";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub struct Guard {
    host: String,
    /// This is the first part of every path. A cookie would be sent to every port of this host.
    secret: String,
    ticket: String,
    is_ticket_used: AtomicBool,
}

impl Guard {
    pub fn new(listening: SocketAddr) -> io::Result<Self> {
        // A browser leaves out the usual port.
        let host = listening.to_string().trim_end_matches(":80").to_owned();
        Ok(Self { host, secret: random()?, ticket: random()?, is_ticket_used: false.into() })
    }

    pub fn address(&self) -> String {
        format!("http://{}/{}/", self.host, self.secret)
    }

    pub fn single_use_address(&self) -> String {
        format!("http://{}/{}/", self.host, self.ticket)
    }

    /// Gives the answer to a request that may not pass.
    fn turn_away(&self, request: &Request) -> Option<Response> {
        let (headers, path) = (request.headers(), request.uri().path());
        // Another name for this address may be one that a stranger's site has pointed here.
        let is_our_host = headers.get(header::HOST).is_some_and(|host| *host == *self.host);
        let origin = format!("http://{}", self.host);
        let is_our_page = headers.get_all(header::ORIGIN).iter().all(|given| *given == *origin);
        if !is_our_host || !is_our_page {
            let why = "Refused: only the address that hilctl ui printed is served, and only to its own page.\n";
            return Some((StatusCode::FORBIDDEN, why).into_response());
        }
        let given = path.split('/').nth(1).unwrap_or_default();
        if is_same(given, &self.secret) {
            let lacks_slash = path.len() == given.len() + 1;
            return lacks_slash.then(|| Redirect::to(&self.address()).into_response());
        }
        if is_same(given, &self.ticket) && !self.is_ticket_used.swap(true, Ordering::Relaxed) {
            return Some(Redirect::to(&self.address()).into_response());
        }
        Some(files::for_strangers(path))
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let refusal = guard.turn_away(&request);
    let mut response = match refusal {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    response
}

fn random() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(hex::encode(bytes))
}

/// Compares digests, so that the time taken tells nothing of how much of a guess was right.
fn is_same(given: &str, secret: &str) -> bool {
    Sha256::digest(given) == Sha256::digest(secret)
}
