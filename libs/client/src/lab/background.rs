//! The thread that serves a client's connection to a lab.
//!
//! A client's own thread may block for long, as on a full pipe or a large file. Its tunnels would
//! then miss their heartbeats, and be closed.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use rigd_base::{ErrorType, Failure};
use rigd_lab::{Lab, LabFile};
use tokio::sync::oneshot;
use tokio::time::timeout;

/// A client that ends waits this long at most to tell its benches, which else notice in a second.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(100);

pub struct Background(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Background {
    pub async fn connect(file: LabFile) -> Result<(Lab, Self), Failure> {
        let (stop, stopped) = oneshot::channel();
        let (report, outcome) = oneshot::channel();
        let serve = move || async move {
            let connected = Lab::connect(&file).await;
            let _ = report.send(connected.clone());
            if let Ok(lab) = connected {
                let _ = stopped.await;
                // The tunnels whose streams have just been dropped send their last frames first.
                tokio::task::yield_now().await;
                let _ = timeout(FLUSH_TIMEOUT, lab.nats().flush()).await;
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(no_thread)?;
        let thread = thread::Builder::new().name("lab".into()).spawn(move || {
            runtime.block_on(serve());
            runtime.shutdown_background();
        });
        let thread = thread.map_err(no_thread)?;
        let lab = outcome.await.map_err(no_thread)??;
        Ok((lab, Self(Some((stop, thread)))))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn no_thread(cause: impl std::fmt::Display) -> Failure {
    Failure::new(
        ErrorType::DaemonUnreachable,
        format!("cannot run a thread for the lab: {cause}"),
        "this process has reached its limit of threads, files or memory",
    )
}
