//! Following the buses for one page, which looks at as much as it has room for.

mod rows;
mod seen;

use std::time::{Duration, Instant};

use rigd_api::stream::{Follow, Start};
use rigd_base::{Failure, Reply};
use rigd_client::{Bench, resources};
use tokio::sync::{Mutex, mpsc, oneshot};

pub use self::rows::Window;
use self::seen::Seen;

/// The table begins this long ago, so that slow messages are in it at once.
const RECENT: Duration = Duration::from_secs(3);

type Look = (Window, oneshot::Sender<Result<Reply, Failure>>);

pub struct Tracer {
    bench: Bench,
    /// The task that follows the buses ends when this is dropped.
    looks: Mutex<Option<mpsc::Sender<Look>>>,
}

impl Tracer {
    pub fn new(bench: Bench) -> Self {
        Self { bench, looks: Mutex::new(None) }
    }

    /// Begins to follow at the first look, and anew after a failure.
    pub async fn look(&self, window: Window) -> Result<Reply, Failure> {
        window.check()?;
        let mut looks = self.looks.lock().await;
        looks.take_if(|looks| window.restart || looks.is_closed());
        let looks = looks.get_or_insert_with(|| {
            let (looks, receiver) = mpsc::channel(1);
            tokio::spawn(follow_until_failure(self.bench.clone(), receiver));
            looks
        });
        let (reply, replied) = oneshot::channel();
        let _ = looks.send((window, reply)).await;
        let ended = || Failure::invalid_argument("the trace has ended", "look again");
        replied.await.unwrap_or_else(|_| Err(ended()))
    }
}

async fn follow_until_failure(bench: Bench, mut looks: mpsc::Receiver<Look>) {
    if let Err(failure) = follow(&bench, &mut looks).await
        && let Some((_, reply)) = looks.recv().await
    {
        looks.close();
        let _ = reply.send(Err(failure));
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
