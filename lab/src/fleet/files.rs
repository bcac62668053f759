//! JetStream's object store. It has firmware and large suites by their hashes, and the journal's files.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_nats::jetstream::object_store::{
    InfoErrorKind, Object, ObjectInfo, ObjectMetadata, ObjectStore,
};
use async_nats::jetstream::{Context, stream};
use futures::TryStreamExt;
use rigd_api::ops::{ArtifactId, ArtifactUpload, Uploaded};
use rigd_base::values::Size;
use rigd_base::{ErrorType, Failure, limits};
use rigd_history::sha256;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::Mutex;
use tokio::time::timeout;

/// Repeats a request that may safely be repeated, while it gets no answer. After the loss of a node,
/// JetStream drops requests during its own election, and for a while puts consumers on that node.
pub async fn until_answered<T, Attempt: Future<Output = Result<T, Failure>>>(
    attempt: impl Fn() -> Attempt,
) -> Result<T, Failure> {
    for seconds in [1, 1, 1, 1, 2, 2, 2, 4, 4, 8] {
        if let Ok(answer) = timeout(Duration::from_secs(seconds), attempt()).await {
            return answer;
        }
    }
    Err(unavailable("it has left ten requests unanswered"))
}

pub fn unavailable(cause: impl Display) -> Failure {
    Failure::new(
        ErrorType::DaemonUnreachable,
        format!("the lab's storage does not answer: {cause}"),
        "its nodes are choosing a leader, most of them are down, or their disk is full",
    )
}

#[derive(Clone)]
pub struct Files {
    store: ObjectStore,
    /// When this leader was last asked for each artifact. It is locked while one is deleted, so
    /// whoever is told that the lab has an artifact can still use it.
    asked_at: Arc<Mutex<HashMap<String, SystemTime>>>,
}

/// The pieces of a file that one connection has sent so far.
#[derive(Default)]
pub struct Upload {
    id: Option<ArtifactId>,
    bytes: Vec<u8>,
}

impl Files {
    pub async fn open(jetstream: &Context, replicas: usize) -> Result<Self, Failure> {
        // This is the stream of an object store, but without direct reads. Those may be answered by
        // a node that has yet to get what was just written.
        let config = &stream::Config {
            name: "OBJ_files".into(),
            subjects: vec!["$O.files.C.>".into(), "$O.files.M.>".into()],
            num_replicas: replicas,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            ..stream::Config::default()
        };
        let open = || async move {
            jetstream.get_or_create_stream(config.clone()).await.map_err(unavailable)?;
            jetstream.get_object_store("files").await.map_err(unavailable)
        };
        Ok(Self { store: until_answered(open).await?, asked_at: Arc::default() })
    }

    /// `file_name` is what the user called it, by which a bench tells a raw binary.
    pub async fn write(
        &self,
        name: &str,
        file_name: Option<&str>,
        mut content: impl AsyncRead + Unpin,
    ) -> Result<(), Failure> {
        let about = ObjectMetadata { description: file_name.map(Into::into), ..name.into() };
        self.store.put(about, &mut content).await.map(drop).map_err(unavailable)
    }

    pub async fn reader(&self, name: &str) -> Result<BufReader<Object>, Failure> {
        until_answered(|| async move {
            let mut reader = BufReader::new(self.store.get(name).await.map_err(unavailable)?);
            // The first read makes the consumer.
            reader.fill_buf().await.map_err(unavailable)?;
            Ok(reader)
        })
        .await
    }

    pub async fn read(&self, name: &str) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        self.reader(name).await?.read_to_end(&mut bytes).await.map_err(unavailable)?;
        Ok(bytes)
    }

    pub async fn list(&self) -> Result<Vec<ObjectInfo>, Failure> {
        until_answered(|| async move {
            self.store.list().await.map_err(unavailable)?.try_collect().await.map_err(unavailable)
        })
        .await
    }

    pub async fn delete(&self, name: &str) -> Result<(), Failure> {
        self.store.delete(name).await.map_err(unavailable)
    }

    /// Deletes the artifacts that are not `needed`, and were neither stored nor asked for within `age`.
    pub async fn delete_unused(
        &self,
        needed: &HashSet<ArtifactId>,
        age: Duration,
    ) -> Result<(), Failure> {
        let is_recent = |time: SystemTime| time.elapsed().unwrap_or_default() < age;
        self.asked_at.lock().await.retain(|_, time| is_recent(*time));
        for ObjectInfo { name, modified, .. } in self.list().await? {
            let asked_at = self.asked_at.lock().await;
            let is_used =
                asked_at.contains_key(&name) || modified.is_some_and(|time| is_recent(time.into()));
            if !is_used && name.parse::<ArtifactId>().is_ok_and(|id| !needed.contains(&id)) {
                self.delete(&name).await?;
                log::info!("the unused artifact {name} is deleted");
            }
        }
        Ok(())
    }

    async fn file_name(&self, id: ArtifactId) -> Result<Option<String>, Failure> {
        self.asked_at.lock().await.insert(id.to_string(), SystemTime::now());
        match self.store.info(id.to_string()).await {
            Ok(info) => Ok(info.description.filter(|_| !info.deleted)),
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(None),
            Err(error) => Err(unavailable(error)),
        }
    }

    /// Gives an artifact's file name and content.
    pub async fn artifact(&self, id: ArtifactId) -> Result<(String, Vec<u8>), Failure> {
        let name = self.file_name(id).await?.ok_or_else(|| {
            let remedy =
                "give hilctl the file's path: only a bench has it, or it lay unused too long";
            Failure::new(
                ErrorType::ArtifactNotFound,
                format!("the lab has no artifact {id}"),
                remedy,
            )
        })?;
        Ok((name, self.read(&id.to_string()).await?))
    }

    pub async fn keep_artifact(&self, name: &str, bytes: &[u8]) -> Result<ArtifactId, Failure> {
        let id = sha256(bytes);
        if self.file_name(id).await?.is_none() {
            self.write(&id.to_string(), Some(name), bytes).await?;
        }
        Ok(id)
    }

    /// Takes a piece of a file. It is the benches that check what the file holds.
    pub async fn upload(
        &self,
        upload: &mut Upload,
        piece: ArtifactUpload,
    ) -> Result<Uploaded, Failure> {
        let ArtifactUpload { name, data, offset, size, sha256: id } = piece;
        let data = data.map(|data| data.0).unwrap_or_default();
        let (id, size) = (id.unwrap_or_else(|| sha256(&data)), size.unwrap_or(data.len() as u64));
        if size > limits::ARTIFACT_BYTES {
            let summary = format!("a lab takes no file of over {}", Size(limits::ARTIFACT_BYTES));
            return Err(Failure::new(
                ErrorType::ArtifactTooLarge,
                summary,
                "check that it is the firmware",
            ));
        }
        if upload.id != Some(id) {
            *upload = Upload { id: Some(id), bytes: Vec::new() };
        }
        if offset.unwrap_or(0) == upload.bytes.len() as u64 {
            upload.bytes.extend(data);
        }
        let mut received = upload.bytes.len() as u64;
        if received >= size {
            let bytes = std::mem::take(upload).bytes;
            if sha256(&bytes) != id {
                let summary = "the file does not have the `sha256` that was given";
                return Err(Failure::new(
                    ErrorType::ArtifactInvalid,
                    summary,
                    "it changed while it was sent",
                ));
            }
            self.keep_artifact(&name, &bytes).await?;
        } else if received == 0 && self.file_name(id).await?.is_some() {
            received = size;
        }
        Ok(Uploaded {
            summary: format!("the lab has {received} of {size} bytes of {id}"),
            artifact: id,
            complete: received >= size,
            received,
            name,
            format: None,
            architecture: None,
            load_size: None,
            segments: Vec::new(),
        })
    }
}
