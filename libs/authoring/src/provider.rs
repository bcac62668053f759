//! Asking a model of Anthropic, OpenAI or Gemini for a suite. Nothing else here uses the network.

use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{ChatMessage, ChatOptions, ChatRequest};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use reqwest::Url;
use rigd_api::ops::AiProvider;
use rigd_base::text::{printable, shortened};
use rigd_base::values::{Size, Span};
use rigd_base::{ErrorType, Failure};

/// Of a task. A longer one is refused, and nothing is sent.
pub const TASK_BYTES: usize = 256 << 10;
const DRAFT_BYTES: usize = 256 << 10;
const DRAFT_TOKENS: u32 = 16_000;
const PROBLEM_LETTERS: usize = 8_000;
const TIMEOUT: Duration = Duration::from_secs(180);
const TIMEOUT_VARIABLE: &str = "RIGD_AI_TIMEOUT";

/// How a provider is reached, by the variables that its own clients read.
struct Service {
    adapter: AdapterKind,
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
            adapter: AdapterKind::Anthropic,
            keys: &["ANTHROPIC_API_KEY"],
            urls: &["ANTHROPIC_BASE_URL"],
            host: "https://api.anthropic.com",
            version: "v1",
            model_variable: "ANTHROPIC_MODEL",
            model: "claude-sonnet-4-5",
        },
        AiProvider::Openai => Service {
            adapter: AdapterKind::OpenAI,
            keys: &["OPENAI_API_KEY"],
            urls: &["OPENAI_BASE_URL"],
            host: "https://api.openai.com",
            version: "v1",
            model_variable: "OPENAI_MODEL",
            model: "gpt-5.2",
        },
        AiProvider::Gemini => Service {
            adapter: AdapterKind::Gemini,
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
    let url = base_url(&service).ok_or_else(|| {
        let what = format!("was not asked: {} is not an http or https URL", service.urls[0]);
        fail(&what, "mend it, or unset it")
    })?;
    let timeout = variable(&[TIMEOUT_VARIABLE]).map_or(Ok(Span(TIMEOUT)), |text| text.parse());
    let timeout = timeout.map_err(|error| {
        fail(&format!("was not asked: {TIMEOUT_VARIABLE}: {error}"), "give a time such as 60s")
    })?;
    let client = client(&url).map_err(|why| {
        fail(&format!("was not asked: {why}"), "install this computer's CA certificates")
    })?;
    let model = variable(&[service.model_variable]).unwrap_or_else(|| service.model.to_owned());
    let target = ServiceTarget {
        endpoint: Endpoint::from_owned(url.as_str()),
        auth: AuthData::from_single(key.clone()),
        model: ModelIden::new(service.adapter, model),
    };
    let options = ChatOptions::default().with_max_tokens(DRAFT_TOKENS);
    let asking = client.exec_chat(target, conversation(task, rejected), Some(&options));
    let settings = format!(
        "see to the network, {}, {} and {}",
        service.keys[0], service.urls[0], service.model_variable
    );
    let answer = tokio::time::timeout(timeout.0, asking).await.map_err(|_| {
        fail(&format!("did not answer within {timeout}"), "RIGD_AI_TIMEOUT sets that time")
    })?;
    let answer =
        answer.map_err(|error| fail(&explain(&error).replace(&key, "[key]"), &settings))?;
    match answer.texts().concat() {
        text if text.trim().is_empty() => Err(fail("answered with no text", &settings)),
        text if text.len() > DRAFT_BYTES => {
            let what = format!("answered with over {}", Size(DRAFT_BYTES as u64));
            Err(fail(&what, "ask for fewer tests"))
        }
        text => Ok(unfenced(&text)),
    }
}

fn variable(names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(|name| std::env::var(name).ok());
    values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
}

fn base_url(service: &Service) -> Option<Url> {
    let typed = variable(service.urls).unwrap_or_else(|| service.host.to_owned());
    let mut url = Url::parse(&typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let path = url.path().trim_end_matches('/').to_owned();
    // OpenAI's clients take the whole path, and the others add the version.
    let is_whole = path.ends_with(service.version)
        || (service.adapter == AdapterKind::OpenAI && !path.is_empty());
    url.set_path(&if is_whole {
        format!("{path}/")
    } else {
        format!("{path}/{}/", service.version)
    });
    Some(url)
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
fn client(url: &Url) -> Result<Client, String> {
    // It fails only if one is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would take the key and the source somewhere that nobody named.
    let mut web = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        web = web.no_proxy();
    }
    let web = web.build().map_err(|error| with_causes(&error))?;
    Client::builder().with_reqwest(web).build().map_err(|error| error.to_string())
}

fn conversation(task: &str, rejected: Option<Rejected<'_>>) -> ChatRequest {
    let mut messages = vec![ChatMessage::user(task)];
    if let Some(Rejected { draft, problems }) = rejected {
        messages
            .push(ChatMessage::assistant(format!("```yaml\n{}```", shortened(draft, DRAFT_BYTES))));
        messages.push(ChatMessage::user(format!(
            "That suite was refused:\n{}\nAnswer with the whole suite, mended.",
            shortened(problems, PROBLEM_LETTERS)
        )));
    }
    ChatRequest::new(messages).with_system(include_str!("drafting.md"))
}

/// Some of genai's own messages quote the whole request.
fn explain(error: &genai::Error) -> String {
    use genai::webc::Error::{Reqwest, ResponseFailedStatus};
    match error {
        genai::Error::WebModelCall {
            webc_error: ResponseFailedStatus { status, body, .. },
            ..
        } => {
            format!("answered {status}: {body}")
        }
        genai::Error::WebModelCall { webc_error: Reqwest(error), .. } => {
            format!("cannot be reached: {}", with_causes(error))
        }
        _ => "answered with something else than a message".to_owned(),
    }
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}

/// The first fenced block of `answer`, or all of it if it has none.
pub fn unfenced(answer: &str) -> String {
    let is_fence = |line: &&str| line.starts_with("```");
    let skipped = answer.lines().position(|line| is_fence(&line)).map_or(0, |index| index + 1);
    let lines = answer.lines().skip(skipped).take_while(|line| !is_fence(line));
    lines.flat_map(|line| [line, "\n"]).collect()
}
