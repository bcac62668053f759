//! A program that takes requests and gives answers as JSON lines: a test adapter or a CAN bridge.
//! `docs/reference/bridge-protocol.md` has the protocol.

pub mod can;

use std::time::Duration;

use futures::StreamExt;
use rigd_base::text::{printable, shortened};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, json, limits};
use rigd_frames::Name;
use rigd_rigfile::Program;
use serde_json::{Map, Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::timeout;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use crate::hw::child::{CHECK_THE_PATH, Child, supervisor};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const ONLY_ANSWERS: &str =
    "a bridge prints one line of JSON for each request on stdout, and all else on stderr";

/// The members of an answer's `result`.
pub type Answer = Map<String, Value>;

pub struct Bridge {
    name: Name,
    timeout: Span,
    child: Child,
    requests: ChildStdin,
    lines: FramedRead<ChildStdout, AnyDelimiterCodec>,
    last_id: u64,
    /// How many lines that are no answer have come since the last request, and the first of them.
    stray: Option<(usize, String)>,
}

/// Whether the bridge that gave `failure` is gone. If not, it has only declined a request.
pub fn is_fatal(failure: &Failure) -> bool {
    failure.error_type != ErrorType::BridgeError
}

impl Bridge {
    /// Starts `program`, and sends it `open` with `settings`.
    pub async fn open(
        name: &Name,
        program: &Program,
        timeout: Span,
        settings: Value,
    ) -> Result<Self, Failure> {
        let (child, requests, stdout) = Child::spawn_piped(program).map_err(|error| {
            let summary = format!("the bridge of {name} cannot be started: {error}");
            Failure::new(ErrorType::BridgeStartFailed, summary, CHECK_THE_PATH)
        })?;
        let codec =
            AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], limits::BRIDGE_LINE_BYTES);
        let (name, lines) = (name.clone(), FramedRead::new(stdout, codec));
        let mut bridge = Self { name, timeout, child, requests, lines, last_id: 0, stray: None };
        if let Err(failure) = bridge.call("open", settings).await {
            bridge.child.kill().await;
            return Err(failure);
        }
        Ok(bridge)
    }

    /// After a failure that [`is_fatal`], the program has ended.
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Answer, Failure> {
        let failure = match timeout(self.timeout.0, self.exchange(method, params)).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(failure)) => failure,
            Err(_) => self.silence(method),
        };
        Err(self.give_up(failure).await)
    }

    /// Ends the program for an answer that lacks what its method promises.
    pub async fn reject(&mut self, problem: &str) -> Failure {
        self.give_up(self.invalid(problem)).await
    }

    /// Returns if the program ends while nothing is asked of it. It is safe to cancel.
    pub async fn ended(&mut self) -> Failure {
        // What it logs meanwhile would fill the pipe, and count against its next answer.
        while let Some(Ok(_)) = self.lines.next().await {}
        let failure = self.exit().await;
        self.child.explain(failure)
    }

    pub async fn close(mut self) {
        let _ = timeout(CLOSE_TIMEOUT, self.exchange("close", json!({}))).await;
        let Self { mut child, requests, .. } = self;
        drop(requests);
        child.terminate().await;
    }

    async fn give_up(&mut self, failure: Failure) -> Failure {
        if is_fatal(&failure) {
            self.child.kill().await;
        }
        self.child.explain(failure)
    }

    async fn exchange(&mut self, method: &str, params: Value) -> Result<Answer, Failure> {
        self.last_id += 1;
        self.stray = None;
        let request = json!({"id": self.last_id, "method": method, "params": params});
        // If it has ended, reading shows how.
        let _ = self.requests.write_all(format!("{request}\n").as_bytes()).await;
        loop {
            let line = match self.lines.next().await {
                Some(Ok(line)) => line,
                Some(Err(_)) => {
                    let most = limits::BRIDGE_LINE_BYTES;
                    return Err(self.invalid(&format!("printed a line of over {most} bytes")));
                }
                None => return Err(self.exit().await),
            };
            if line.trim_ascii().is_empty() {
                continue;
            }
            match serde_json::from_slice::<Value>(&line) {
                Ok(mut reply) if reply["id"] == self.last_id => {
                    json::shorten_numbers(&mut reply);
                    return self.result_of(method, reply);
                }
                _ => {
                    let quoted = || quoted(&String::from_utf8_lossy(&line));
                    let (count, _) = self.stray.get_or_insert_with(|| (0, quoted()));
                    *count += 1;
                    if *count > limits::BRIDGE_STRAY_LINES {
                        return Err(self.silence(method));
                    }
                }
            }
        }
    }

    fn result_of(&self, method: &str, mut reply: Value) -> Result<Answer, Failure> {
        let error = match (reply["result"].take(), reply["error"].take()) {
            (Value::Object(result), Value::Null) if result.get("ok") == Some(&true.into()) => {
                return Ok(result);
            }
            (result, Value::Null) if result["ok"] == false => result,
            (_, Value::Null) => {
                return Err(self.invalid(&format!("answered `{method}` with no `result.ok`")));
            }
            (_, error) => error,
        };
        let said =
            [&error["summary"], &error["message"], &error].into_iter().find_map(Value::as_str);
        let said = said.map_or_else(|| quoted(&error.to_string()), quoted);
        let mut failure = Failure::new(
            ErrorType::BridgeError,
            format!("the bridge of {} declined `{method}`: {said}", self.name),
            "its device is absent or refuses, or the rig file names what the bridge does not know",
        );
        let own_type = error["error_type"].as_str().map(|name| shortened(name, 64));
        failure.details.insert("backend_error_type".into(), own_type.into());
        Err(failure)
    }

    fn invalid(&self, problem: &str) -> Failure {
        let summary = format!("the bridge of {} {problem}", self.name);
        Failure::new(ErrorType::BridgeInvalidResponse, summary, ONLY_ANSWERS)
    }

    fn silence(&self, method: &str) -> Failure {
        match &self.stray {
            Some((_, line)) => {
                self.invalid(&format!("did not answer `{method}`, but printed {line}"))
            }
            None => Failure::new(
                ErrorType::BridgeTimeout,
                format!(
                    "the bridge of {} did not answer `{method}` in {}",
                    self.name, self.timeout
                ),
                "it hangs on its device, or needs a longer `timeout` in the rig file",
            )
            .or_cause("it does not flush stdout after each answer"),
        }
    }

    async fn exit(&mut self) -> Failure {
        let status = self.child.wait().await.ok();
        let name = &self.name;
        if status.and_then(|status| status.code()) == Some(supervisor::CANNOT_RUN) {
            let summary = format!("the bridge of {name} cannot be started");
            return Failure::new(ErrorType::BridgeStartFailed, summary, CHECK_THE_PATH);
        }
        let details = json!({"exit_code": status.and_then(|status| status.code())});
        let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
        Failure::new(
            ErrorType::BridgeExited,
            format!("the bridge of {name} ended{status}"),
            "it crashed or lost its device; `stderr_tail` has what it said last",
        )
        .with_details(&details)
    }
}

fn quoted(text: &str) -> String {
    format!("`{}`", printable(&shortened(text.trim(), 200)))
}
