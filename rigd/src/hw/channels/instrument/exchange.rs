//! A SCPI conversation, in which each reply is known to belong to its query.
//!
//! Replies carry no tag, so two rules pair them. After anything unexpected, the next query is `*IDN?`,
//! and all that comes before an identity is dropped. And a reply counts only if the line after it is
//! an entry of the error queue, whereas the line after a late reply is that identity.

use std::io;
use std::time::Duration;

use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_rigfile::{InstrumentConfig, Profile};
use tokio::time::{Instant, timeout};

use super::connection::Turn;
use super::link::Link;
use super::reply::{error_code, is_identity, shown};

const IDENTIFY: &str = "*IDN?";
const REMOTE: &str = "SYST:REM";
/// More than an error queue holds.
const MOST_ERRORS: usize = 128;
/// Until an instrument has said what it is, it is given the longest pause that any model needs.
const FIRST_DELAY: Duration = Duration::from_millis(100);
/// An instrument that does not know a query stays silent, and is not waited for longer than this.
const PROBE_TIMEOUT: Duration = Duration::from_millis(500);

/// What is said to an instrument during one turn at its connection.
pub struct Exchange<'a> {
    pub turn: Turn,
    pub name: &'a Name,
    pub config: &'a InstrumentConfig,
    pub profile: &'a Profile,
}

impl Exchange<'_> {
    /// Opens the link unless it is open, and returns the instrument's identity.
    pub async fn open(&mut self) -> Result<String, Failure> {
        if self.turn.link.is_none() {
            let opened = timeout(self.config.timeout(), Link::open(self.config)).await;
            let opened = opened.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
            self.turn.link = Some(opened.map_err(|cause| self.lose("cannot be reached", &cause))?);
            self.turn.openings += 1;
            // Some answer nothing in local mode. But where an identity is expected, no other
            // instrument may get a command.
            if self.config.identity.is_none() {
                self.go_remote().await?;
            }
        }
        Ok(self.identify(FIRST_DELAY.max(self.profile.delay())).await?.0)
    }

    /// Returns the identity, and the last line before it. An instrument that does not answer this is
    /// taken to be lost.
    async fn identify(&mut self, delay: Duration) -> Result<(String, Option<String>), Failure> {
        self.turn.in_step = false;
        let exchange = async {
            let (deadline, mut before) = (self.send_with(IDENTIFY, delay).await?, None);
            loop {
                match self.receive(IDENTIFY, deadline).await? {
                    line if is_identity(&line) => return Ok((shown(&line), before)),
                    line => before = Some(line),
                }
            }
        };
        let outcome: Result<_, Failure> = exchange.await;
        outcome.inspect_err(|_| self.turn.link = None)
    }

    /// LAN and USB put an instrument in remote mode by themselves, but a serial port cannot. One
    /// behind a gateway to the LAN shows only by the instrument's errors.
    async fn go_remote(&mut self) -> Result<(), Failure> {
        let is_serial = self.turn.link.as_ref().is_some_and(Link::is_serial);
        let is_known = !self.profile.models.is_empty();
        let command = self.profile.remote.as_deref();
        let command = if self.turn.stays_local {
            command.or(Some(REMOTE))
        } else {
            command.filter(|_| is_serial || is_known)
        };
        match command {
            Some(command) => self.send(command).await.map(drop),
            None => Ok(()),
        }
    }

    /// Goes on from an identity: it drops old errors, and that of a model that has no remote mode.
    pub async fn settle(&mut self) -> Result<(), Failure> {
        loop {
            let was_known = self.turn.stays_local;
            self.go_remote().await?;
            self.turn.has_bare_errors = true;
            let (errors, last) = self.take_errors().await.inspect_err(|_| self.turn.link = None)?;
            self.turn.has_bare_errors = last.parse::<i32>().is_ok();
            self.turn.stays_local |= errors.iter().any(|error| tells_of_local_mode(error));
            if self.turn.stays_local == was_known {
                break;
            }
        }
        self.turn.in_step = true;
        Ok(())
    }

    /// Drops late replies and old errors.
    pub async fn synchronise(&mut self) -> Result<(), Failure> {
        self.identify(self.profile.delay()).await?;
        self.settle().await
    }

    /// Sends a query that the instrument may not know, and returns its answer if there is one.
    pub async fn probe(&mut self, query: &str) -> Result<Option<String>, Failure> {
        loop {
            let was_known = self.turn.stays_local;
            let deadline = self.begin(query).await?.min(Instant::now() + PROBE_TIMEOUT);
            let answer = self.receive(query, deadline).await.ok();
            let (_, late) = self.identify(self.profile.delay()).await?;
            self.settle().await?;
            // Its silence means nothing if it has turned out to have been in local mode.
            if self.turn.stays_local == was_known {
                return Ok(answer.or(late));
            }
        }
    }

    pub async fn command(&mut self, command: &str) -> Result<(), Failure> {
        self.begin(command).await?;
        self.finish(command).await
    }

    pub async fn query(&mut self, query: &str) -> Result<String, Failure> {
        let deadline = self.begin(query).await?;
        let answer = self.receive(query, deadline).await?;
        self.finish(query).await.map(|()| answer)
    }

    async fn begin(&mut self, line: &str) -> Result<Instant, Failure> {
        if !self.turn.in_step {
            self.synchronise().await?;
        }
        self.turn.in_step = false;
        self.send(line).await
    }

    async fn finish(&mut self, sent: &str) -> Result<(), Failure> {
        let errors = self.take_errors().await?.0.join("; ");
        // Somebody has pressed the key for local mode, which synchronising ends.
        let is_local = tells_of_local_mode(&errors);
        self.turn.in_step = !is_local;
        self.turn.stays_local |= is_local;
        if errors.is_empty() {
            return Ok(());
        }
        Err(Failure::new(
            ErrorType::InstrumentError,
            format!("{} reports {} after `{sent}`", self.name, shown(&errors)),
            "the value is outside this model's range, or the profile's command does not suit it",
        ))
    }

    /// Returns the entries of the error queue, and the line that says that there are no more.
    async fn take_errors(&mut self) -> Result<(Vec<String>, String), Failure> {
        let (query, mut errors) = (&self.profile.errors, Vec::new());
        loop {
            let deadline = self.send(query).await?;
            let line = self.receive(query, deadline).await?;
            // A number alone could be a reading, so it counts only from a model that says no more.
            let bare = || line.parse().ok().filter(|_| self.turn.has_bare_errors);
            match error_code(&line).or_else(bare) {
                Some(0) => return Ok((errors, line)),
                Some(_) if errors.len() < MOST_ERRORS => errors.push(line),
                _ => {
                    return Err(Failure::new(
                        ErrorType::InstrumentError,
                        format!("{} answered `{query}` with `{}`", self.name, shown(&line)),
                        "it sent a line too many, or the profile's `errors` does not suit it",
                    ));
                }
            }
        }
    }

    /// Returns the time by which a reply is due.
    pub async fn send(&mut self, line: &str) -> Result<Instant, Failure> {
        self.send_with(line, self.profile.delay()).await
    }

    /// Leaves the instrument alone for `delay` after the line.
    async fn send_with(&mut self, line: &str, delay: Duration) -> Result<Instant, Failure> {
        let text = format!("{line}{}", self.profile.terminator);
        let limit = self.config.timeout();
        let sent = match &mut self.turn.link {
            Some(link) => link.write(text.into_bytes(), limit).await,
            None => Err(io::ErrorKind::NotConnected.into()),
        };
        sent.map_err(|cause| self.lose("was lost", &cause))?;
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        Ok(Instant::now() + limit)
    }

    async fn receive(&mut self, query: &str, deadline: Instant) -> Result<String, Failure> {
        let link = self.turn.link.as_mut().expect("the query has just been sent on it");
        match link.reply(deadline).await {
            Ok(Some(line)) => Ok(line),
            Ok(None) => Err(Failure::new(
                ErrorType::InstrumentTimeout,
                format!(
                    "{} did not answer `{query}` within {}",
                    self.name,
                    Span(self.config.timeout())
                ),
                "it needs a longer `timeout`, does not know the query, or has other serial settings",
            )),
            Err(cause) => Err(self.lose("was lost", &cause)),
        }
    }

    pub fn lose(&mut self, how: &str, cause: &io::Error) -> Failure {
        self.turn.link = None;
        lost(self.name, self.config, how, cause)
    }
}

fn tells_of_local_mode(errors: &str) -> bool {
    errors.to_ascii_lowercase().contains("local")
}

pub fn lost(name: &Name, config: &InstrumentConfig, how: &str, cause: &io::Error) -> Failure {
    let remedy = if cause.kind() == io::ErrorKind::PermissionDenied {
        "give rigd's user the device, by group or udev rule"
    } else if config.device.is_some() {
        "plug it in, and close any program that holds it"
    } else {
        "check its power, its cable and `address`; many take only one connection at a time"
    };
    let place = config.place().unwrap_or_default();
    let summary = format!("{name} {how} at {place}: {cause}");
    Failure::new(ErrorType::InstrumentUnavailable, summary, remedy)
}
