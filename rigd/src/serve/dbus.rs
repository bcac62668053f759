//! The rig on the system bus; `docs/reference/dbus.md` lists the names. The bus's policy decides who may talk
//! to it, and `Call` passes the same gate as the socket.

mod objects;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use rigd_api::runs::Run;
use rigd_api::view::GapView;
use rigd_base::text::printable;
use rigd_frames::{Body, Seq};
use rigd_timeline::Timeline;
use zbus::fdo::{ObjectManager, Properties};
use zbus::object_server::SignalEmitter;
use zbus::{Connection, connection};

use self::objects::{BusObject, Object, PortObject, ROOT, RigObject, Signalled, word};
use crate::ops::Dispatcher;

const NAME: &str = "org.rigd.Rig1";
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// The bus may start after us, or be restarted.
const RETRY_EVERY: Duration = Duration::from_secs(10);

pub async fn serve_forever(dispatcher: Arc<Dispatcher>) {
    let mut reported = None;
    loop {
        let error = match connect(&dispatcher).await {
            Ok(connection) => {
                log::info!("serving {NAME} on the system bus");
                reported = None;
                let Err(error) = publish(&connection, &dispatcher).await;
                error.to_string()
            }
            Err(error) => error.to_string(),
        };
        if reported.as_ref() != Some(&error) {
            log::info!("running without D-Bus, which is not needed for the socket: {error}");
            reported = Some(error);
        }
        tokio::time::sleep(RETRY_EVERY).await;
    }
}

async fn connect(dispatcher: &Arc<Dispatcher>) -> zbus::Result<Connection> {
    let mut builder = connection::Builder::system()
        .serve_at(ROOT, RigObject::new(dispatcher))
        .serve_at(ROOT, ObjectManager);
    // Whoever sees the name appear finds every object there.
    for (path, bus) in BusObject::all(dispatcher) {
        builder = builder.serve_at(path, bus);
    }
    for (path, port) in PortObject::all(dispatcher) {
        builder = builder.serve_at(path, port);
    }
    builder.allow_name_replacements(false).replace_existing_names(false).name(NAME).build().await
}

/// Keeps the objects in step with the rig, and signals changes, until the connection fails.
async fn publish(
    connection: &Connection,
    dispatcher: &Arc<Dispatcher>,
) -> zbus::Result<std::convert::Infallible> {
    let mut root = Shown::default();
    let mut buses = Shown::default();
    let mut ports = Shown::default();
    let timeline = &dispatcher.control.hw.timeline;
    let mut gaps_from = timeline.end();
    let mut finished = dispatcher.history.finished_runs();
    while !connection.is_closed() {
        buses.update::<BusObject>(connection, dispatcher).await?;
        ports.update::<PortObject>(connection, dispatcher).await?;
        root.update::<RigObject>(connection, dispatcher).await?;
        gaps_from = signal_gaps(connection, timeline, gaps_from).await?;
        if let Ok(Ok(run)) = tokio::time::timeout(LOOK_EVERY, finished.recv()).await {
            signal_run(connection, &run).await?;
        }
    }
    Err(std::io::Error::from(std::io::ErrorKind::ConnectionReset).into())
}

/// The objects of one kind that are on the bus, with their properties as they were last signalled.
#[derive(Default)]
struct Shown(BTreeMap<String, Signalled>);

impl Shown {
    async fn update<T: Object>(
        &mut self,
        connection: &Connection,
        dispatcher: &Arc<Dispatcher>,
    ) -> zbus::Result<()> {
        let server = connection.object_server();
        let mut before = std::mem::take(&mut self.0);
        for (path, object) in T::all(dispatcher) {
            let now = object.signalled();
            if let Some(earlier) = before.remove(&path) {
                let changed: HashMap<_, _> = std::iter::zip(&now, &earlier)
                    .filter(|(now, earlier)| now != earlier)
                    .map(|((name, value), _)| (*name, value.clone()))
                    .collect();
                if !changed.is_empty() {
                    let emitter = SignalEmitter::new(connection, path.as_str())?;
                    Properties::properties_changed(&emitter, T::name(), changed, (&[]).into())
                        .await?;
                }
            } else if server.interface::<_, T>(path.as_str()).await.is_err() {
                server.at(path.as_str(), object).await?;
            }
            self.0.insert(path, now);
        }
        for path in before.keys() {
            server.remove::<T, _>(path.as_str()).await?;
        }
        Ok(())
    }
}

/// Signals the gaps from position `from` on, and returns where to go on from.
async fn signal_gaps(connection: &Connection, timeline: &Timeline, from: Seq) -> zbus::Result<Seq> {
    let (mut gaps, end) = {
        let memory = timeline.memory().lock();
        (memory.gaps().filter(|gap| gap.seq >= from).cloned().collect::<Vec<_>>(), memory.end())
    };
    gaps.sort_by_key(|gap| gap.seq);
    for event in &gaps {
        let Body::Gap(gap) = &event.body else { continue };
        let GapView { resource, cause, from, to, lost } = GapView::new(event, gap);
        let lost = lost.and_then(|lost| i64::try_from(lost).ok()).unwrap_or(-1);
        let emitter = SignalEmitter::new(connection, ROOT)?;
        RigObject::gap(&emitter, &resource, cause.name(), from, to.unwrap_or(0.0), lost).await?;
    }
    Ok(end)
}

async fn signal_run(connection: &Connection, run: &Run) -> zbus::Result<()> {
    let Some(gate) = &run.gate else { return Ok(()) };
    // The bus drops a connection that sends a zero byte in a string.
    let [project, suite, reason] =
        [&run.origin.project, &run.origin.suite_name, &gate.reason].map(|text| printable(text));
    let (id, status) = (run.run_id.to_string(), word(run.status));
    let emitter = SignalEmitter::new(connection, ROOT)?;
    RigObject::run_finished(&emitter, &id, &project, &suite, &status, gate.passed, &reason).await
}
