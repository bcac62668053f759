//! A client's connection to a lab.

mod background;

use std::sync::Arc;
use std::time::Duration;

use rigd_base::suggest::did_you_mean;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_lab::topics::Register;
use rigd_lab::{Lab, Member};
pub use rigd_lab::{LabFile, Role};
use tokio::sync::OnceCell;

use self::background::Background;

/// The nodes that are left choose a new leader within this time.
pub(crate) const ELECTION: Duration = Duration::from_secs(20);

/// Clones share one connection, which is made when it is first needed.
#[derive(Clone)]
pub struct LabClient(Arc<Shared>);

struct Shared {
    file: LabFile,
    connection: OnceCell<(Lab, Option<Background>)>,
}

impl LabClient {
    pub fn new(file: LabFile) -> Self {
        Self(Arc::new(Shared { file, connection: OnceCell::new() }))
    }

    /// Uses a connection that has been made with `file` already.
    pub fn connected(file: LabFile, lab: Lab) -> Self {
        Self(Arc::new(Shared { file, connection: OnceCell::from((lab, None)) }))
    }

    pub fn file(&self) -> &LabFile {
        &self.0.file
    }

    /// Adds a bench, and gives the text of its lab file.
    pub async fn register(&self, bench: Name) -> Result<String, Failure> {
        let lab = self.connection().await?;
        lab.ask(&Member::leader(), &Register { bench }, ELECTION).await?.ok_or_else(no_leader)
    }

    pub(crate) async fn connection(&self) -> Result<&Lab, Failure> {
        let connect = || async {
            let (lab, thread) = Background::connect(self.0.file.clone()).await?;
            Ok::<_, Failure>((lab, Some(thread)))
        };
        Ok(&self.0.connection.get_or_try_init(connect).await?.0)
    }
}

pub(crate) fn no_such_bench<'a>(name: &Name, all: impl IntoIterator<Item = &'a Name>) -> Failure {
    let guess = did_you_mean(name, all.into_iter().map(|bench| &**bench));
    Failure::new(
        ErrorType::UnknownResource,
        format!("the lab has no bench {name}{guess}"),
        "`hilctl rigs list` shows its benches",
    )
}

pub(crate) fn no_leader() -> Failure {
    Failure::new(
        ErrorType::DaemonUnreachable,
        "the lab has no leader",
        "`riglab serve` must run on its node, or on two of its three; their logs say more",
    )
}
