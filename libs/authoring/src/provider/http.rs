//! One POST of JSON, over TLS with the system's trust roots.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use ureq::http::{StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Error, Proxy};

use super::variable;
use super::wire::Request;

/// This leaves room for the longest draft as escaped JSON, and for the model's reasoning.
const ANSWER_BYTES: u64 = 8 << 20;

/// The status and the body.
type Answer = (StatusCode, Vec<u8>);

/// The client blocks, so it gets a thread that nobody waits for. If the future is dropped, that
/// thread ends with the answer or the timeout, and does not hold up the end of the program.
pub async fn post(url: Uri, request: Request, timeout: Duration) -> Result<Answer, Error> {
    let (sender, answer) = oneshot::channel();
    let asking = move || drop(sender.send(post_blocking(url, &request, timeout)));
    std::thread::Builder::new().name("provider".into()).spawn(asking)?;
    answer.await.map_err(std::io::Error::other)?
}

fn post_blocking(url: Uri, request: &Request, timeout: Duration) -> Result<Answer, Error> {
    let config = Agent::config_builder()
        .tls_config(tls_config())
        .proxy(proxy_for(&url)?)
        // A redirect would take the key and the source somewhere that nobody named.
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(timeout))
        .build();
    let mut post = config.new_agent().post(url).content_type("application/json");
    for (name, value) in &request.headers {
        post = post.header(*name, value);
    }
    let mut response = post.send(request.body.to_string())?;
    let body = response.body_mut().with_config().limit(ANSWER_BYTES).read_to_vec()?;
    Ok((response.status(), body))
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
fn tls_config() -> TlsConfig {
    TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build()
}

/// Reads the variables as curl does. ureq alone would use the proxy of either scheme for both, and
/// would not exempt the hosts below a domain in `NO_PROXY`.
fn proxy_for(url: &Uri) -> Result<Option<Proxy>, Error> {
    let exempt = variable(&["NO_PROXY", "no_proxy"]).unwrap_or_default();
    if is_direct(url.host().unwrap_or_default(), &exempt) {
        return Ok(None);
    }
    let address = match url.scheme_str() {
        Some("https") => variable(&["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"]),
        _ => variable(&["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]),
    };
    address.as_deref().map(Proxy::new).transpose()
}

fn is_direct(host: &str, exempt: &str) -> bool {
    let host = format!(".{}", host.trim_matches(['[', ']']).to_ascii_lowercase());
    let domains = exempt.split(',').map(str::trim).chain(["localhost", "127.0.0.1", "::1"]);
    domains.filter(|domain| !domain.is_empty()).any(|domain| {
        let suffix = format!(".{}", domain.trim_start_matches('.').to_ascii_lowercase());
        domain == "*" || host.ends_with(&suffix)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_and_exempt_domains_get_no_proxy() {
        assert!(is_direct("[::1]", "") && is_direct("127.0.0.1", ""));
        assert!(is_direct("llm.Corp.example", "a.example, corp.example"));
        assert!(is_direct("corp.example", ".corp.example") && is_direct("a.example", "*"));
        assert!(!is_direct("notcorp.example", "corp.example,"));
    }
}
