//! Helper processes. Each is a job that starts its program, watches it, and starts it again.

mod starters;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::{JobId, JobKind, LeaseToken};
use rigd_base::pattern::{Pattern, Search};
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_judge::blame::PROCESS_RESTART;
use rigd_rigfile::{PROGRAM_TIMEOUT, Permission, ProcessConfig, Program, Restart};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use self::starters::Starters;
use super::caller::Caller;
use super::jobs::{Job, Jobs};
use crate::hw::child::{self, CHECK_THE_PATH, Child, supervisor};
use crate::hw::{Hardware, Port, Retry, Setup};

/// A program with no test of readiness is ready once it has run for this long.
const SETTLING: Duration = Duration::from_millis(250);
const PROBE_PAUSE: Duration = Duration::from_millis(100);

/// This is `None` while the process is starting, or waits to start again.
type Readiness = Option<Result<(), Failure>>;

#[derive(Clone)]
pub struct Started {
    pub job: JobId,
    readiness: watch::Receiver<Readiness>,
}

impl Started {
    pub async fn ready(mut self) -> Result<(), Failure> {
        let known =
            self.readiness.wait_for(Option::is_some).await.ok().and_then(|known| known.clone());
        known.unwrap_or_else(|| {
            let summary = "the process was stopped before it was ready";
            Err(Failure::new(ErrorType::Interrupted, summary, "`timeline` shows who stopped it"))
        })
    }
}

pub struct Processes {
    hw: Arc<Hardware>,
    jobs: Jobs,
    started: Mutex<BTreeMap<Name, Started>>,
    /// The daemon's socket, for the programs that drive the rig themselves.
    socket: OnceLock<String>,
    pub starters: Starters,
}

impl Processes {
    pub(super) fn new(hw: Arc<Hardware>, jobs: Jobs) -> Arc<Self> {
        Arc::new(Self {
            hw,
            jobs,
            started: Mutex::default(),
            socket: OnceLock::new(),
            starters: Starters::default(),
        })
    }

    pub fn set_socket(&self, path: &Path) {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let _ = self.socket.set(path.display().to_string());
    }

    pub fn running(&self, name: &Name) -> Option<Started> {
        // A job drops its end of the channel when it ends.
        let is_running = |process: &&Started| process.readiness.has_changed().is_ok();
        self.started.lock().get(name).filter(is_running).cloned()
    }

    /// The program has the rights of `starter`. It works under the lease of `token`, with which it also ends.
    pub fn start(
        self: &Arc<Self>,
        setup: &Setup,
        name: &Name,
        starter: &Caller,
        token: Option<&LeaseToken>,
    ) -> Result<Started, Failure> {
        let (announce, readiness) = watch::channel(None);
        let job = Job::new(JobKind::Process, name.clone(), Permission::Process, name.to_string());
        let process = Process {
            all: Arc::clone(self),
            name: name.clone(),
            config: setup.file.process[name].clone(),
            port: Arc::clone(setup.port(name)?),
            starter: starter.clone(),
            token: token.cloned(),
            announce,
        };
        let started =
            Started { job: self.jobs.start(job, |_, stop| process.run(stop))?, readiness };
        self.started.lock().insert(name.clone(), started.clone());
        Ok(started)
    }
}

struct Process {
    all: Arc<Processes>,
    name: Name,
    config: ProcessConfig,
    port: Arc<Port>,
    starter: Caller,
    token: Option<LeaseToken>,
    announce: watch::Sender<Readiness>,
}

impl Process {
    async fn run(self, stop: CancellationToken) -> Result<(), Failure> {
        let mut child = None;
        let outcome = stop.run_until_cancelled(self.run_and_restart(&mut child)).await;
        let outcome = outcome.unwrap_or(Ok(()));
        if let Err(failure) = &outcome {
            self.announce.send_replace(Some(Err(failure.clone())));
        }
        // A program that has done its work and ended leaves those that came after it running.
        if stop.is_cancelled() || outcome.is_err() {
            let file = &self.all.hw.setup().file;
            let needs_us = |job: &Job| {
                let config =
                    file.process.get(&job.resource).filter(|_| job.kind == JobKind::Process);
                config.is_some_and(|config| config.after.contains(&self.name))
            };
            self.all.jobs.stop_where(|_, job| needs_us(job)).await;
        }
        if let Some(child) = &mut child {
            child.terminate().await;
        }
        outcome
    }

    /// A program that has never been ready is not tried again, so its caller is told at once.
    async fn run_and_restart(&self, child: &mut Option<Child>) -> Result<(), Failure> {
        let mut retry = Retry::default();
        let mut was_ready = false;
        loop {
            let outcome = self.run_once(child, &mut was_ready).await;
            let again = match self.config.restart {
                Restart::Always => was_ready,
                Restart::OnFailure => was_ready && outcome.is_err(),
                Restart::Never => false,
            };
            if !again {
                return outcome;
            }
            self.announce.send_replace(None);
            let audit = &self.all.jobs.audit;
            audit.report(&self.name, PROCESS_RESTART, json!({}), outcome.err().as_ref()).await;
            sleep_until(retry.failed()).await;
        }
    }

    async fn run_once(
        &self,
        slot: &mut Option<Child>,
        was_ready: &mut bool,
    ) -> Result<(), Failure> {
        let ProcessConfig { command, env, ready, ready_command, .. } = &self.config;
        let matched = CancellationToken::new();
        // Python would hold its output back until it has a buffer's worth.
        let mut environment = vec![("PYTHONUNBUFFERED", "1")];
        let token = self.token.as_ref().map_or("", |LeaseToken(token)| token);
        let mut of_the_rig = vec![("RIGD_LEASE", token)];
        of_the_rig.extend(self.all.socket.get().map(|path| ("RIGD_SOCKET", &**path)));
        environment.extend(&of_the_rig);
        environment.extend(env.iter().map(|(variable, value)| (&**variable, &**value)));
        let child = self.spawn(command, &environment, Some(self.tap(token, matched.clone())));
        let child = slot.insert(child.map_err(|error| {
            self.failure(&format!("cannot be started: {error}"), CHECK_THE_PATH)
        })?);
        let limit = self.config.timeout.unwrap_or(PROGRAM_TIMEOUT);
        let is_untested = ready.is_none() && ready_command.is_none();
        let readiness = async {
            match ready {
                Some(_) => matched.cancelled().await,
                None if is_untested => sleep(SETTLING).await,
                None => {}
            }
            while let Some(probe) = ready_command
                && !self.succeeds(probe, &of_the_rig).await
            {
                sleep(PROBE_PAUSE).await;
            }
        };
        let ended_early = tokio::select! {
            status = child.wait() => Some(status),
            timely = timeout(limit.0.max(SETTLING * 2), readiness) => {
                if timely.is_err() {
                    child.terminate().await;
                    let cause = "it hangs, buffers its output, or needs a longer `timeout`";
                    return Err(child.explain(self.failure(&format!("was not ready in {limit}"), cause)));
                }
                None
            }
        };
        let has_done_its_work = (is_untested || matched.is_cancelled())
            && ended_early
                .as_ref()
                .is_some_and(|status| status.as_ref().is_ok_and(ExitStatus::success));
        let is_ready = ended_early.is_none() || has_done_its_work;
        if is_ready {
            *was_ready = true;
            self.announce.send_replace(Some(Ok(())));
        }
        let status = match ended_early {
            Some(status) => status,
            None => child.wait().await,
        };
        let when = if is_ready { "" } else { " before it was ready" };
        let failure = match status {
            Ok(status) if status.success() && is_ready => return Ok(()),
            Ok(status) if status.code() != Some(supervisor::CANNOT_RUN) => self.failure(
                &format!("ended{when} ({status})"),
                "uart_read on the port of its name shows what it printed",
            ),
            _ => self.failure("cannot be started", CHECK_THE_PATH),
        };
        Err(child.explain(failure))
    }

    fn spawn(
        &self,
        program: &Program,
        environment: &[(&str, &str)],
        tap: Option<child::Tap>,
    ) -> std::io::Result<Child> {
        let child = Child::spawn(program, environment, tap)?;
        self.all.starters.note(&child, &self.name, &self.starter);
        Ok(child)
    }

    async fn succeeds(&self, program: &Program, environment: &[(&str, &str)]) -> bool {
        let Ok(mut child) = self.spawn(program, environment, None) else { return false };
        child.wait().await.is_ok_and(|status| status.success())
    }

    /// Takes the program's output to its port, and cancels `matched` when `ready` matches.
    fn tap(&self, token: &str, matched: CancellationToken) -> child::Tap {
        let pattern =
            self.config.ready.as_deref().and_then(|ready| Pattern::new("`ready`", ready).ok());
        let (port, search) = (Arc::clone(&self.port), pattern.map(Search::new).map(Mutex::new));
        let take = Arc::new(move |bytes: &[u8]| {
            port.driver.feed(bytes);
            if let Some(search) = search.as_ref().filter(|_| !matched.is_cancelled())
                && search.lock().add(bytes).is_some()
            {
                matched.cancel();
            }
        });
        // Every client can read the port, and the failure that quotes the program's last words.
        child::Tap { secret: token.to_owned(), take }
    }

    fn failure(&self, what: &str, cause: &str) -> Failure {
        Failure::new(ErrorType::CommandFailed, format!("the process {} {what}", self.name), cause)
    }
}
