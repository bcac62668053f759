//! The stream that holds every change of the lab, in order.
//!
//! A record is appended by compare-and-set on the stream's last position. So of two nodes that both
//! think that they lead, only one can write. A snapshot stands for the records before the first.

use async_nats::jetstream::Context;
use async_nats::jetstream::consumer::pull::OrderedConfig;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::{Config, Stream};
use futures::{StreamExt, TryFutureExt};
use rigd_base::Failure;

use super::files::{Files, unavailable, until_answered};

const NAME: &str = "journal";
/// A record is put in the object store if it is longer, since a message has at most 1 MiB.
const INLINE_BYTES: usize = 512 << 10;
/// The header of a message whose record is in the object store. It has the object's name.
const OBJECT: &str = "Rigd-Object";

/// The journal's files have in their names the position that they follow.
pub fn snapshot_name(position: u64) -> String {
    format!("snapshot-{position}")
}

fn position_in(name: &str) -> Option<u64> {
    name.split('-').nth(1)?.parse().ok()
}

pub struct Journal {
    jetstream: Context,
    stream: Stream,
    files: Files,
    /// The position of the last record that has been read or written.
    pub position: u64,
}

impl Journal {
    /// Its position is that of the snapshot, or 0 if there is none.
    pub async fn open(jetstream: Context, replicas: usize, files: Files) -> Result<Self, Failure> {
        let config = Config {
            name: NAME.into(),
            subjects: vec![NAME.into()],
            num_replicas: replicas,
            ..Config::default()
        };
        let open = || jetstream.get_or_create_stream(config.clone()).map_err(unavailable);
        let stream = until_answered(open).await?;
        let position = stream.cached_info().state.first_sequence.saturating_sub(1);
        Ok(Self { jetstream, stream, files, position })
    }

    /// Shows `apply` each record that there was when the journal was opened.
    pub async fn replay(
        &mut self,
        mut apply: impl FnMut(&[u8]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let last = self.stream.cached_info().state.last_sequence;
        if self.position >= last {
            return Ok(());
        }
        let create = || self.stream.create_consumer(OrderedConfig::default()).map_err(unavailable);
        let mut messages = until_answered(create).await?.messages().await.map_err(unavailable)?;
        while self.position < last {
            let message =
                messages.next().await.ok_or_else(|| unavailable("the journal has ended"))?;
            let message = message.map_err(unavailable)?;
            self.position += 1;
            if message.info().map_err(unavailable)?.stream_sequence != self.position {
                return Err(unavailable("the journal was shortened while it was read"));
            }
            match message.headers.as_ref().and_then(|headers| headers.get(OBJECT)) {
                Some(object) => apply(&self.files.read(object.as_str()).await?)?,
                None => apply(&message.payload)?,
            }
            // The node has to go on renewing its leadership.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// After a failure it is not known whether the record is there, so the journal must be read again.
    pub async fn append(&mut self, record: Vec<u8>) -> Result<(), Failure> {
        let message = PublishMessage::build().expected_last_sequence(self.position);
        let message = if record.len() > INLINE_BYTES {
            let object = format!("record-{}-{}", self.position, rigd_history::sha256(&record));
            self.files.write(&object, None, &*record).await?;
            message.header(OBJECT, object.as_str())
        } else {
            message.payload(record.into())
        };
        let sent = self.jetstream.send_publish(NAME, message).await.map_err(unavailable)?;
        self.position = sent.await.map_err(unavailable)?.sequence;
        Ok(())
    }

    /// Returns the work of deleting the records up to the present position, once a snapshot has them.
    /// Their files and the earlier snapshots go too, also those that another leader has left.
    pub fn shortening(&self) -> impl Future<Output = Result<(), Failure>> + Send + use<> {
        let (stream, files, position) = (self.stream.clone(), self.files.clone(), self.position);
        async move {
            stream.purge().sequence(position + 1).await.map_err(unavailable)?;
            for file in files.list().await? {
                if position_in(&file.name).is_some_and(|earlier| earlier < position) {
                    files.delete(&file.name).await?;
                }
            }
            Ok(())
        }
    }
}
