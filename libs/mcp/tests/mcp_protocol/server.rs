use std::io::Write;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};

use rigd_api::ops::{TOOLS, Tool};
use rigd_base::Reply;
use rigd_mcp::Listing;
use rigd_testkit::{Client, wait_until};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

/// `echo` returns its arguments, `block` waits to be released, `panic` panics, and others fail.
struct Steered(Arc<State>);

struct State {
    blocked: AtomicUsize,
    releases: Semaphore,
}

struct Blocked<'a>(&'a State);

impl Drop for Blocked<'_> {
    fn drop(&mut self) {
        self.0.blocked.fetch_sub(1, SeqCst);
    }
}

#[rigd_mcp::async_trait]
impl rigd_mcp::Backend for Steered {
    async fn tools(&self) -> Vec<Listing> {
        TOOLS.iter().map(Listing::from).collect()
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        match tool {
            "echo" => {}
            "block" => {
                self.0.blocked.fetch_add(1, SeqCst);
                let _blocked = Blocked(&self.0);
                self.0.releases.acquire().await.unwrap().forget();
            }
            "panic" => panic!("as the test asked"),
            _ => return Tool::named(tool).err().unwrap().into(),
        }
        Reply::success(&json!({"summary": tool, "arguments": arguments}))
    }
}

pub struct Server {
    state: Arc<State>,
    thread: JoinHandle<()>,
}

impl Server {
    /// With a client that has sent nothing.
    pub fn raw() -> (Self, Client) {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("mcp.sock");
        let listener = UnixListener::bind(&socket).unwrap();
        let client = Client::connect_raw(&socket);
        let stream = listener.accept().unwrap().0;
        stream.set_nonblocking(true).unwrap();
        let state = Arc::new(State { blocked: 0.into(), releases: Semaphore::new(0) });
        let backend = Steered(state.clone());
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let (reader, writer) =
                    tokio::net::UnixStream::from_std(stream).unwrap().into_split();
                rigd_mcp::serve(backend, reader, writer).await;
            });
        });
        (Self { state, thread }, client)
    }

    pub fn initialized() -> (Self, Client) {
        let (server, mut client) = Self::raw();
        client.initialize("2025-06-18");
        (server, client)
    }

    pub fn blocked(&self) -> usize {
        self.state.blocked.load(SeqCst)
    }

    #[track_caller]
    pub fn wait_for_blocked(&self, calls: usize) {
        wait_until(&format!("{calls} blocked calls"), || self.blocked() == calls);
    }

    pub fn release(&self, calls: usize) {
        self.state.releases.add_permits(calls);
    }

    #[track_caller]
    pub fn wait_for_end(self) {
        wait_until("the server's end", || self.thread.is_finished());
        self.thread.join().unwrap();
    }
}

/// Sends these bytes, and returns the next message.
#[track_caller]
pub fn answer_to(client: &mut Client, bytes: impl AsRef<[u8]>) -> Value {
    client.stream().write_all(bytes.as_ref()).unwrap();
    client.receive().expect("the server closed the connection")
}

pub fn call(id: impl Into<Value>, tool: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": {"name": tool}})
}
