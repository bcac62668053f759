use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::{PATIENCE, Process};

/// A synchronous MCP client that speaks JSON lines.
pub struct Client {
    stream: BufReader<UnixStream>,
    last_id: u64,
}

impl Client {
    /// The name that it gives in the handshake.
    pub const NAME: &str = "testkit";

    /// Connects, and makes the handshake.
    pub fn connect(socket: &Path) -> Self {
        let mut client = Self::connect_raw(socket);
        client.initialize("2025-06-18");
        client
    }

    /// Connects, and sends nothing.
    pub fn connect_raw(socket: &Path) -> Self {
        Self::over(UnixStream::connect(socket).expect("cannot connect to rigd"))
    }

    /// Starts a server that speaks on stdio, and sends nothing. Dropping the client closes its stdin.
    pub fn spawn_raw(server: &mut Command) -> (Self, Process) {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let process = Process::spawn_with(server, |server| {
            server.stdin(OwnedFd::from(theirs.try_clone().unwrap())).stdout(OwnedFd::from(theirs));
        });
        // The command holds on to its streams, which would hide the server's end from us.
        server.stdin(std::process::Stdio::null()).stdout(std::process::Stdio::null());
        (Self::over(ours), process)
    }

    fn over(stream: UnixStream) -> Self {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self { stream: BufReader::new(stream), last_id: 0 }
    }

    /// The connection, for bytes that no proper client would send.
    pub fn stream(&self) -> &UnixStream {
        self.stream.get_ref()
    }

    /// Makes the handshake, and returns the server's side of it.
    #[track_caller]
    pub fn initialize(&mut self, revision: &str) -> Value {
        let hello = json!({
            "protocolVersion": revision,
            "capabilities": {},
            "clientInfo": {"name": Self::NAME, "version": "1"},
        });
        let result = result_of(self.request("initialize", hello));
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        result
    }

    pub fn send(&mut self, message: &Value) {
        self.stream().write_all(format!("{message}\n").as_bytes()).expect("cannot send");
    }

    /// The next message, or `None` if the server has closed the connection.
    #[track_caller]
    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        match self.stream.read_line(&mut line) {
            Ok(0) => None,
            Ok(_) => Some(serde_json::from_str(&line).expect("the server sent what is not JSON")),
            Err(error) if error.kind() == ErrorKind::ConnectionReset => None,
            Err(error) => panic!("no answer from the server: {error}"),
        }
    }

    /// Sends a request without waiting for its answer, and returns its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    /// Starts a call, whose result [`Self::finish_call`] gives.
    pub fn begin_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The next answer, which must be the one to request `id`.
    #[track_caller]
    fn answer(&mut self, id: u64) -> Value {
        loop {
            let message = self.receive().expect("the server closed the connection");
            if message.get("method").is_none() {
                assert_eq!(message["id"], id, "an answer to another request: {message}");
                return message;
            }
        }
    }

    /// The whole JSON-RPC answer.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.answer(id)
    }

    /// The result of call `id`, after checking what every result promises.
    #[track_caller]
    pub fn finish_call(&mut self, id: u64) -> Value {
        let outer = result_of(self.answer(id));
        let text = outer["content"][0]["text"].as_str().expect("a result has text content");
        let result: Value = serde_json::from_str(text).expect("a result's text is JSON");
        let ok = result["ok"].as_bool().expect("a result has `ok`");
        assert!(result["summary"].as_str().is_some_and(|text| !text.is_empty()), "{result}");
        assert_eq!(outer["isError"] == true, !ok, "{outer}");
        assert!(ok || result["error_type"].is_string(), "{result}");
        assert!(ok || result["likely_causes"][0].is_string(), "{result}");
        result
    }

    /// The result of a call, whether it succeeded or not.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin_call(tool, arguments);
        self.finish_call(id)
    }

    /// The result of a call that must succeed.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert_eq!(result["ok"], true, "{tool}: {result}");
        result
    }

    /// The result of a call that must fail with `error_type`.
    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value, error_type: &str) -> Value {
        let result = self.call(tool, arguments);
        assert_eq!(result["ok"], false, "{tool}: {:.2000}", result.to_string());
        assert_eq!(result["error_type"], error_type, "{tool}: {result}");
        result
    }

    /// The names of the listed tools.
    #[track_caller]
    pub fn tools(&mut self) -> Vec<String> {
        let listing = result_of(self.request("tools/list", json!({})));
        let tools = listing["tools"].as_array().unwrap();
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }
}

#[track_caller]
fn result_of(mut answer: Value) -> Value {
    assert!(answer.get("result").is_some(), "the request failed: {answer}");
    answer["result"].take()
}
