//! What an AI provider is sent, and what becomes of one that misbehaves.

use std::time::Duration;

use rigd_testkit::{Bench, MockProvider, run};

use crate::{json, on_demo};

/// Asks `mock` for a suite, and returns why its draft was not taken.
fn fallback_reason(mock: &MockProvider, provider: &str, variables: &[(&str, &str)]) -> String {
    let bench = Bench::without_rig();
    let mut generate = on_demo(&format!("--json generate s --ai-provider {provider}"));
    generate.current_dir(bench.folder()).envs(mock.environment()).envs(variables.iter().copied());
    let printed = run(&mut generate).success();
    assert!(!printed.contains(MockProvider::KEY), "{printed}");
    json(&printed)["fallback_reason"].as_str().unwrap().to_owned()
}

fn response(status_and_headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status_and_headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

#[test]
fn each_provider_gets_its_key_in_its_own_header_and_an_echo_of_it_is_hidden() {
    for (provider, header) in [
        ("anthropic", "x-api-key:"),
        ("openai", "authorization: Bearer"),
        ("gemini", "x-goog-api-key:"),
    ] {
        let mock = MockProvider::responding(|asked| response("401 Unauthorized", &asked.head));
        let reason = fallback_reason(&mock, provider, &[]);
        assert!(reason.contains("answered 401") && reason.contains("[key]"), "{reason}");
        let head = &mock.requests()[0].head;
        assert!(head.contains(&format!("{header} {}\r\n", MockProvider::KEY)), "{head}");
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let mock = MockProvider::responding(|_| response("302 Found\r\nlocation: /elsewhere", ""));
    assert!(fallback_reason(&mock, "anthropic", &[]).contains("answered 302"));
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn an_answer_is_limited_in_time_and_size() {
    let slow = MockProvider::responding(|_| {
        std::thread::sleep(Duration::from_secs(60));
        String::new()
    });
    let reason = fallback_reason(&slow, "openai", &[("RIGD_AI_TIMEOUT", "200ms")]);
    assert!(reason.contains("did not answer within 200ms"), "{reason}");
    for bytes in [300 << 10, 9 << 20] {
        let reason =
            fallback_reason(&MockProvider::answering(&[&"a".repeat(bytes)]), "gemini", &[]);
        assert!(reason.contains("answered with over 256"), "{reason}");
    }
}

#[test]
fn a_proxy_is_not_used_for_this_computer() {
    let (mock, proxy) = (MockProvider::answering(&[]), MockProvider::answering(&[]));
    let (_, address) =
        proxy.environment().into_iter().find(|(name, _)| name.ends_with("URL")).unwrap();
    let variables = [("HTTP_PROXY", &*address), ("NO_PROXY", ""), ("no_proxy", "")];
    assert!(fallback_reason(&mock, "openai", &variables).contains("answered 500"));
    assert!(proxy.requests().is_empty());
}
