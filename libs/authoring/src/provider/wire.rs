//! The request and the answer of each provider's API.

use rigd_api::ops::AiProvider;
use serde::Deserialize;
use serde_json::{Value, json};

const DRAFT_TOKENS: u32 = 16_000;

/// These models of OpenAI's refuse `max_tokens`, which is all that some compatible servers know.
const REASONING_MODELS: [&str; 5] = ["gpt-5", "gpt-6", "o1", "o3", "o4"];

pub enum Turn {
    User(String),
    Model(String),
}

pub struct Question<'a> {
    pub model: &'a str,
    pub instructions: &'a str,
    pub turns: &'a [Turn],
}

pub struct Request {
    /// The path below the API's version.
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

pub fn request(provider: AiProvider, key: &str, question: &Question<'_>) -> Request {
    let Question { model, instructions, turns } = question;
    let by_role = |model_role| {
        turns.iter().map(move |turn| match turn {
            Turn::User(text) => ("user", text.as_str()),
            Turn::Model(text) => (model_role, text.as_str()),
        })
    };
    let message = |(role, text)| json!({"role": role, "content": text});
    match provider {
        AiProvider::Anthropic => Request {
            path: "messages".into(),
            headers: vec![("x-api-key", key.into()), ("anthropic-version", "2023-06-01".into())],
            body: json!({
                "model": model,
                "system": instructions,
                "messages": Value::from_iter(by_role("assistant").map(message)),
                "max_tokens": DRAFT_TOKENS,
            }),
        },
        AiProvider::Openai => {
            let reasons = REASONING_MODELS.iter().any(|family| model.starts_with(family));
            let limit_key = if reasons { "max_completion_tokens" } else { "max_tokens" };
            let messages = [("system", *instructions)].into_iter().chain(by_role("assistant"));
            Request {
                path: "chat/completions".into(),
                headers: vec![("authorization", format!("Bearer {key}"))],
                body: json!({
                    "model": model,
                    "messages": Value::from_iter(messages.map(message)),
                    limit_key: DRAFT_TOKENS,
                }),
            }
        }
        AiProvider::Gemini => {
            let content = |(role, text)| json!({"role": role, "parts": [{"text": text}]});
            Request {
                path: format!("models/{model}:generateContent"),
                headers: vec![("x-goog-api-key", key.into())],
                body: json!({
                    "systemInstruction": {"parts": [{"text": instructions}]},
                    "contents": Value::from_iter(by_role("model").map(content)),
                    "generationConfig": {"maxOutputTokens": DRAFT_TOKENS},
                }),
            }
        }
    }
}

/// All three providers split an answer into such parts.
#[derive(Deserialize)]
struct Part {
    text: Option<String>,
    /// Gemini marks the model's reasoning so. The others keep it under another key than `text`.
    #[serde(default)]
    thought: bool,
}

/// The text of an answer, or `None` if `body` is no answer of this provider's.
pub fn text_of(provider: AiProvider, body: &[u8]) -> Option<String> {
    let answer: Value = serde_json::from_slice(body).ok()?;
    let content = match provider {
        AiProvider::Anthropic => answer.get("content")?,
        AiProvider::Openai => &answer.get("choices")?[0]["message"]["content"],
        AiProvider::Gemini => &answer.get("candidates")?[0]["content"]["parts"],
    };
    if let Value::String(text) = content {
        return Some(text.trim().to_owned());
    }
    let parts = Option::<Vec<Part>>::deserialize(content).ok()?.unwrap_or_default();
    Some(parts.into_iter().filter(|part| !part.thought).filter_map(|part| part.text).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_provider_gets_its_own_roles_and_limit() {
        let turns = [Turn::User("task".into()), Turn::Model("draft".into())];
        let body = |provider, model| {
            request(provider, "key", &Question { model, instructions: "format", turns: &turns })
                .body
        };
        let anthropic = body(AiProvider::Anthropic, "claude");
        assert_eq!(anthropic["system"], "format");
        assert_eq!(anthropic["messages"][1], json!({"role": "assistant", "content": "draft"}));
        let openai = body(AiProvider::Openai, "gpt-5.2");
        assert_eq!(openai["messages"][0], json!({"role": "system", "content": "format"}));
        assert_eq!(openai["max_completion_tokens"], DRAFT_TOKENS);
        assert_eq!(body(AiProvider::Openai, "llama")["max_tokens"], DRAFT_TOKENS);
        let gemini = body(AiProvider::Gemini, "gemini");
        assert_eq!(gemini["contents"][1], json!({"role": "model", "parts": [{"text": "draft"}]}));
    }

    #[test]
    fn reasoning_is_no_part_of_the_text() {
        let text = |provider, answer: Value| text_of(provider, answer.to_string().as_bytes());
        let blocks = json!([{"type": "thinking", "thinking": "hm"}, {"text": "a"}, {"text": "b"}]);
        assert_eq!(text(AiProvider::Anthropic, json!({"content": blocks})).unwrap(), "ab");
        let parts = json!([{"text": "hm", "thought": true}, {"text": "a"}]);
        let answer = json!({"candidates": [{"content": {"parts": parts}}]});
        assert_eq!(text(AiProvider::Gemini, answer).unwrap(), "a");
        let refusal = json!({"choices": [{"message": {"content": null}}]});
        assert_eq!(text(AiProvider::Openai, refusal).unwrap(), "");
        assert_eq!(text(AiProvider::Openai, json!([1])), None);
    }
}
