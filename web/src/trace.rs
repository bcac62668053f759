//! Following the buses or reading a log for one page, which looks at as much as it has room for.

mod rows;
mod seen;

use std::time::{Duration, Instant};

use rigd_api::moment::Bounds;
use rigd_api::stream::{Follow, Start};
use rigd_base::{Failure, Reply};
use rigd_client::{Bench, resources};
use tokio::sync::{Mutex, mpsc, oneshot};

pub use self::rows::Window;
use self::seen::Seen;
use crate::log::LogFile;
use crate::site::Subject;

/// The table begins this long ago, so that slow messages are in it at once.
const RECENT: Duration = Duration::from_secs(3);

type Look = (Window, oneshot::Sender<Result<Reply, Failure>>);

pub struct Tracer {
    subject: Subject,
    /// The task that follows the buses ends when this is dropped.
    looks: Mutex<Option<mpsc::Sender<Look>>>,
}

impl Tracer {
    pub fn new(subject: Subject) -> Self {
        Self { subject, looks: Mutex::new(None) }
    }

    /// Begins to follow at the first look, and anew after a failure.
    pub async fn look(&self, window: Window) -> Result<Reply, Failure> {
        window.check()?;
        let mut looks = self.looks.lock().await;
        looks.take_if(|looks| window.restart || looks.is_closed());
        let looks = looks.get_or_insert_with(|| {
            let (looks, receiver) = mpsc::channel(1);
            tokio::spawn(answer_looks(self.subject.clone(), receiver));
            looks
        });
        let (reply, replied) = oneshot::channel();
        let _ = looks.send((window, reply)).await;
        let ended = || Failure::invalid_argument("the trace has ended", "look again");
        replied.await.unwrap_or_else(|_| Err(ended()))
    }
}

async fn answer_looks(subject: Subject, mut looks: mpsc::Receiver<Look>) {
    let outcome = match subject {
        Subject::Bench(bench) | Subject::Lab(bench) => follow(&bench, &mut looks).await,
        Subject::Log(log) => return drop(tokio::task::spawn_blocking(move || read(&log, looks))),
    };
    if let Err(failure) = outcome
        && let Some((_, reply)) = looks.recv().await
    {
        looks.close();
        let _ = reply.send(Err(failure));
    }
}

/// Reads the whole log for each filter, so that no frame of a rare id is left out.
fn read(file: &LogFile, mut looks: mpsc::Receiver<Look>) {
    let read_for = |filter: &str| {
        let mut seen = Seen::new(&file.log().rig.catalog);
        seen.filter_by(filter);
        for event in file.events(Bounds::default())? {
            let event = event?;
            seen.traffic.now = event.time;
            seen.add(event);
        }
        Ok::<_, Failure>(seen)
    };
    let mut latest = None;
    while let Some((window, reply)) = looks.blocking_recv() {
        latest.take_if(|(filter, _)| *filter != window.filter);
        let (_, seen) =
            latest.get_or_insert_with(|| (window.filter.clone(), read_for(&window.filter)));
        let sight = seen.as_ref().map(|seen| Reply::success(&window.onto(seen)));
        let _ = reply.send(sight.map_err(Failure::clone));
    }
}

async fn follow(bench: &Bench, looks: &mut mpsc::Receiver<Look>) -> Result<(), Failure> {
    let mut connection = bench.connect().await?;
    let buses = resources::buses(&mut connection, &[]).await?;
    let catalog = connection.catalog(&buses).await?;
    let request = Follow { resources: buses, start: Start::Recent(RECENT), duration: None };
    let mut stream = connection.follow(request).await?;
    let (mut live, mut paused) = (Seen::new(&catalog), None);
    // The bench's clock is known only from its events, and ours carries it on between them.
    let mut latest = (live.traffic.now, Instant::now());
    loop {
        // It counts the daemon's silence, so it must outlast looks.
        let next = stream.next();
        tokio::pin!(next);
        let events = loop {
            tokio::select! {
                biased;
                look = looks.recv() => {
                    let Some((window, reply)) = look else { return Ok(()) };
                    live.traffic.now = latest.0 + latest.1.elapsed();
                    paused = window.paused.then(|| paused.take().unwrap_or_else(|| live.clone()));
                    let shown = paused.as_mut().unwrap_or(&mut live);
                    shown.filter_by(&window.filter);
                    let _ = reply.send(Ok(Reply::success(&window.onto(shown))));
                }
                events = &mut next => break events?.unwrap_or_default(),
            }
        };
        if let Some(last) = events.last() {
            latest = (last.time, Instant::now());
        }
        events.into_iter().for_each(|event| live.add(event));
    }
}
