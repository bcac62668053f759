//! Stands in for Anthropic, OpenAI and Gemini, on the loopback interface.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// It gives its answers in turn, in the form that each request's path calls for, and then fails.
pub struct MockProvider {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Asked>>>,
}

#[derive(Clone, Debug)]
pub struct Asked {
    /// The request line and the headers.
    pub head: String,
    pub body: String,
}

impl MockProvider {
    pub const KEY: &str = "key-of-the-mock";

    pub fn answering(answers: &[&str]) -> Self {
        let mut answers = VecDeque::from_iter(answers.iter().map(|&answer| answer.to_owned()));
        Self::responding(move |asked| respond(asked, answers.pop_front()))
    }

    /// `respond` gives the whole HTTP response to each request.
    pub fn responding(mut respond: impl FnMut(&Asked) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let requests = Arc::clone(&mock.requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Ok(asked) = read(&stream) else { continue };
                let response = respond(&asked);
                requests.lock().unwrap().push(asked);
                let _ = stream.write_all(response.as_bytes());
            }
        });
        mock
    }

    /// The variables that point all three providers here, with a key.
    pub fn environment(&self) -> Vec<(String, String)> {
        let of = |name| {
            [
                (format!("{name}_API_KEY"), Self::KEY.to_owned()),
                (format!("{name}_BASE_URL"), format!("http://{}", self.address)),
            ]
        };
        ["ANTHROPIC", "OPENAI", "GEMINI"].into_iter().flat_map(of).collect()
    }

    pub fn requests(&self) -> Vec<Asked> {
        self.requests.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> io::Result<Asked> {
    let mut reader = BufReader::new(stream);
    let (mut head, mut body) = (String::new(), String::new());
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let length = head.lines().find_map(|line| {
        line.to_ascii_lowercase().strip_prefix("content-length:")?.trim().parse().ok()
    });
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    Ok(Asked { head, body })
}

fn respond(asked: &Asked, answer: Option<String>) -> String {
    let path = asked.head.split(' ').nth(1).unwrap_or_default();
    let (status, body) = match answer.and_then(|text| in_form_of(path, &text)) {
        Some(body) => ("200 OK", body),
        None => ("500 Internal Server Error", json!({"error": {"message": "no answer is left"}})),
    };
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\
         connection: close\r\n\r\n{body}",
        body.len()
    )
}

fn in_form_of(path: &str, text: &str) -> Option<Value> {
    Some(match path {
        "/v1/messages" => json!({
            "id": "1", "type": "message", "role": "assistant", "model": "mock",
            "content": [{"type": "text", "text": text}], "stop_reason": "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }),
        "/v1/chat/completions" => json!({
            "id": "1", "object": "chat.completion", "model": "mock",
            "choices": [{"index": 0, "finish_reason": "stop",
                         "message": {"role": "assistant", "content": text}}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }),
        _ if path.starts_with("/v1beta/models/") => json!({
            "candidates": [{"content": {"role": "model", "parts": [{"text": text}]},
                            "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
        }),
        _ => return None,
    })
}
