//! Serving a connection for which there is no room. It can stop the rig, and is refused all else.

use std::io;
use std::sync::Arc;

use rigd_api::ops::{Operation, RigStop, Tool};
use rigd_api::stream::{Answer, Ask, Hello, Receiver, Sender};
use rigd_base::{Failure, Reply, limits};
use rigd_mcp::{Backend, Listing};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::gate::Caller;
use crate::ops::Dispatcher;

pub struct Client {
    pub dispatcher: Arc<Dispatcher>,
    pub caller: Caller,
    pub refusal: Failure,
}

#[rigd_mcp::async_trait]
impl Backend for Client {
    async fn tools(&self) -> Vec<Listing> {
        Tool::named(RigStop::SPEC.name).into_iter().map(Listing::from).collect()
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        if tool != RigStop::SPEC.name {
            return self.refusal.clone().into();
        }
        self.dispatcher.call(&self.caller, tool, arguments).await
    }
}

impl Client {
    pub async fn serve_stream(
        &self,
        reader: impl AsyncRead + Unpin,
        writer: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let mut receiver = Receiver::new(reader, limits::REQUEST_BYTES);
        let mut sender = Sender::new(writer);
        sender.send(&Hello::ours()).await?;
        receiver.receive::<Hello>().await?;
        while let Some(ask) = receiver.receive().await? {
            let reply = match ask {
                Ask::Call { tool, arguments } if tool == RigStop::SPEC.name => {
                    self.dispatcher.call_with_text(&self.caller, &tool, &arguments).await
                }
                _ => self.refusal.clone().into(),
            };
            sender.send(&Answer::Reply(reply.to_string())).await?;
        }
        Ok(())
    }
}
