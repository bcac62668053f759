//! Asking a model of Anthropic, OpenAI or Gemini for a suite. Nothing else here uses the network.

mod http;
mod wire;

use std::time::Duration;

use rigd_api::ops::AiProvider;
use rigd_base::text::{printable, shortened};
use rigd_base::values::{Size, Span};
use rigd_base::{ErrorType, Failure};
use ureq::http::Uri;

use self::wire::{Question, Turn};

/// A longer task is refused, and nothing is sent.
pub const TASK_BYTES: usize = 256 << 10;
const DRAFT_BYTES: usize = 256 << 10;
const PROBLEM_CHARACTERS: usize = 8_000;
const TIMEOUT: Duration = Duration::from_secs(180);
const TIMEOUT_VARIABLE: &str = "RIGD_AI_TIMEOUT";

/// How a provider is reached, by the variables that its own clients read.
struct Service {
    keys: &'static [&'static str],
    urls: &'static [&'static str],
    host: &'static str,
    /// The path of its API, which a base URL may leave out.
    version: &'static str,
    model_variable: &'static str,
    model: &'static str,
}

const fn service(provider: AiProvider) -> Service {
    match provider {
        AiProvider::Anthropic => Service {
            keys: &["ANTHROPIC_API_KEY"],
            urls: &["ANTHROPIC_BASE_URL"],
            host: "https://api.anthropic.com",
            version: "v1",
            model_variable: "ANTHROPIC_MODEL",
            model: "claude-sonnet-4-5",
        },
        AiProvider::Openai => Service {
            keys: &["OPENAI_API_KEY"],
            urls: &["OPENAI_BASE_URL"],
            host: "https://api.openai.com",
            version: "v1",
            model_variable: "OPENAI_MODEL",
            model: "gpt-5.2",
        },
        AiProvider::Gemini => Service {
            keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            urls: &["GEMINI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"],
            host: "https://generativelanguage.googleapis.com",
            version: "v1beta",
            model_variable: "GEMINI_MODEL",
            model: "gemini-3-flash-preview",
        },
    }
}

/// A draft that did not pass, to be repaired.
#[derive(Clone, Copy, Debug)]
pub struct Rejected<'a> {
    pub draft: &'a str,
    pub problems: &'a str,
}

/// The text of a native manifest for `task`, which nothing has checked yet. The model is told the
/// format, so `task` need only say what to test, and with which signals.
pub async fn draft(
    provider: AiProvider,
    task: &str,
    rejected: Option<Rejected<'_>>,
) -> Result<String, Failure> {
    let service = service(provider);
    let fail = |what: &str, cause: &str| {
        let summary = printable(&shortened(&format!("{provider} {what}"), 400));
        Failure::new(ErrorType::ProviderFailed, summary, cause)
    };
    if task.len() > TASK_BYTES {
        let what = format!("was not asked: the request is over {}", Size(TASK_BYTES as u64));
        return Err(fail(&what, "name fewer source files or signals"));
    }
    let key = variable(service.keys).ok_or_else(|| {
        fail(&format!("was not asked: {} is not set", service.keys[0]), "set it to your API key")
    })?;
    let model = variable(&[service.model_variable]).unwrap_or_else(|| service.model.to_owned());
    let instructions = include_str!("drafting.md");
    let question = Question { model: &model, instructions, turns: &conversation(task, rejected) };
    let request = wire::request(provider, &key, &question);
    let base = variable(service.urls).unwrap_or_else(|| service.host.to_owned());
    let url = url_of(provider, &base, &request.path).ok_or_else(|| {
        let what = format!("was not asked: {} is not an http or https URL", service.urls[0]);
        fail(&what, &format!("mend it or {}, or unset it", service.model_variable))
    })?;
    let timeout = variable(&[TIMEOUT_VARIABLE]).map_or(Ok(Span(TIMEOUT)), |text| text.parse());
    let timeout = timeout.map_err(|error| {
        fail(&format!("was not asked: {TIMEOUT_VARIABLE}: {error}"), "give a time such as 60s")
    })?;
    let settings = format!(
        "see to the network, {}, {} and {}",
        service.keys[0], service.urls[0], service.model_variable
    );
    // A server's answer may quote the key.
    let fail_without_key = |what: String, cause: &str| fail(&what.replace(&key, "[key]"), cause);
    let host = url.host().unwrap_or_default().to_owned();
    let too_long =
        || fail(&format!("answered with over {}", Size(DRAFT_BYTES as u64)), "ask for fewer tests");
    let answer = http::post(url, request, timeout.0).await;
    let (status, body) = answer.map_err(|error| match error {
        ureq::Error::Timeout(_) => {
            fail(&format!("did not answer within {timeout}"), "RIGD_AI_TIMEOUT sets that time")
        }
        ureq::Error::BodyExceedsLimit(_) => too_long(),
        ureq::Error::Rustls(error) => {
            fail(&format!("was not asked: {error}"), "install this computer's CA certificates")
        }
        error => fail_without_key(format!("cannot be reached at {host}: {error}"), &settings),
    })?;
    if !status.is_success() {
        let body = String::from_utf8_lossy(&body);
        return Err(fail_without_key(format!("answered {status}: {body}"), &settings));
    }
    let text = wire::text_of(provider, &body)
        .ok_or_else(|| fail("answered with something other than a message", &settings))?;
    if text.trim().is_empty() {
        return Err(fail("answered with no text", &settings));
    }
    if text.len() > DRAFT_BYTES {
        return Err(too_long());
    }
    Ok(unfenced(&text))
}

/// The first of these variables that is set and not blank.
fn variable(names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(|name| std::env::var(name).ok());
    values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
}

/// The URL of `path` in the API at `base`, whose query is kept.
fn url_of(provider: AiProvider, base: &str, path: &str) -> Option<Uri> {
    let base: Uri = base.parse().ok()?;
    let scheme = base.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    let folder = base.path().trim_end_matches('/');
    let version = service(provider).version;
    // OpenAI's clients take the whole path, and the others add the version.
    let is_whole =
        folder.ends_with(version) || (provider == AiProvider::Openai && !folder.is_empty());
    let folder = if is_whole { folder.to_owned() } else { format!("{folder}/{version}") };
    let query = base.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{scheme}://{}{folder}/{path}{query}", base.authority()?).parse().ok()
}

fn conversation(task: &str, rejected: Option<Rejected<'_>>) -> Vec<Turn> {
    let mut turns = vec![Turn::User(task.to_owned())];
    if let Some(Rejected { draft, problems }) = rejected {
        turns.push(Turn::Model(format!("```yaml\n{}```", shortened(draft, DRAFT_BYTES))));
        turns.push(Turn::User(format!(
            "That suite was refused:\n{}\nAnswer with the whole suite, mended.",
            shortened(problems, PROBLEM_CHARACTERS)
        )));
    }
    turns
}

/// The first fenced block of `answer`, or all of it if it has none.
pub fn unfenced(answer: &str) -> String {
    let is_fence = |line: &&str| line.starts_with("```");
    let skipped = answer.lines().position(|line| is_fence(&line)).map_or(0, |index| index + 1);
    let lines = answer.lines().skip(skipped).take_while(|line| !is_fence(line));
    lines.flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_may_leave_out_the_version() {
        let url = |provider, base| url_of(provider, base, "ask").map(|url| url.to_string());
        for (provider, base, whole) in [
            (AiProvider::Anthropic, "https://a.example", "https://a.example/v1/ask"),
            (AiProvider::Anthropic, "https://a.example/x/v1/", "https://a.example/x/v1/ask"),
            (AiProvider::Gemini, "http://a.example:8/x", "http://a.example:8/x/v1beta/ask"),
            (AiProvider::Openai, "https://a.example/x?v=2", "https://a.example/x/ask?v=2"),
        ] {
            assert_eq!(url(provider, base).unwrap(), whole);
        }
        assert_eq!(url(AiProvider::Openai, "a.example"), None);
        assert_eq!(url(AiProvider::Openai, "ftp://a.example"), None);
    }
}
