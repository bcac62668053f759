//! A SCPI conversation, in which each reply is known to belong to its query.
//!
//! Replies carry no tag, so two rules pair them. After anything unexpected, the next query is `*IDN?`,
//! and all that comes before an identity is dropped. And a reply counts only if the line after it is
//! an entry of the error queue, whereas the line after a late reply is that identity.

use std::io;

use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_rigfile::InstrumentConfig;
use tokio::time::{Instant, timeout, timeout_at};

use super::link::Link;
use super::reply::{error_code, is_identity, shown};

const IDENTIFY: &str = "*IDN?";
/// More than an error queue holds.
const MOST_ERRORS: usize = 128;

pub struct Session {
    name: Name,
    config: InstrumentConfig,
    link: Option<Link>,
    /// This is false while a reply may be on its way that nobody waits for.
    in_step: bool,
    identity: Option<String>,
}

impl Session {
    pub fn new(name: &Name, config: &InstrumentConfig) -> Self {
        let (name, config) = (name.clone(), config.clone());
        Self { name, config, link: None, in_step: false, identity: None }
    }

    pub const fn is_open(&self) -> bool {
        self.link.is_some()
    }

    pub fn identity(&self) -> Option<String> {
        self.identity.clone()
    }

    pub fn close(&mut self) {
        (self.link, self.in_step, self.identity) = (None, false, None);
    }

    pub async fn open(&mut self) -> Result<(), Failure> {
        if self.is_open() {
            return Ok(());
        }
        let connected = timeout(self.config.timeout(), Link::open(&self.config)).await;
        let connected = connected.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        self.link = Some(connected.map_err(|cause| self.lose("cannot be reached", &cause))?);
        self.set_up().await.inspect_err(|_| self.close())
    }

    async fn set_up(&mut self) -> Result<(), Failure> {
        self.synchronise().await?;
        let found = self.identity().unwrap_or_default();
        if let Some(wanted) =
            self.config.identity.as_ref().filter(|wanted| !found.contains(&**wanted))
        {
            return Err(Failure::new(
                ErrorType::InstrumentUnavailable,
                format!("{} is `{found}`, and the rig file expects `{}`", self.name, shown(wanted)),
                "another instrument has its address or device; correct that, or `identity`",
            ));
        }
        for command in self.config.model.setup.clone() {
            self.command(&command).await?;
        }
        Ok(())
    }

    /// Drops late replies and old errors. An instrument that does not answer this is taken to be lost.
    pub async fn synchronise(&mut self) -> Result<(), Failure> {
        let exchange = async {
            let deadline = self.send(IDENTIFY).await?;
            loop {
                let line = self.receive(IDENTIFY, deadline).await?;
                if is_identity(&line) {
                    self.identity.get_or_insert_with(|| shown(&line));
                    return self.take_errors().await;
                }
            }
        };
        let outcome = exchange.await;
        self.in_step = true;
        outcome.map(drop).inspect_err(|_| self.close())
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

    /// Sends a command that must not wait for an instrument that has stopped answering.
    pub async fn send_ahead(&mut self, command: &str) {
        if !self.in_step {
            drop(self.send(command).await);
        }
    }

    /// Waits until the link breaks. It is safe to cancel.
    pub async fn ended(&mut self) -> Failure {
        loop {
            let Some(link) = self.link.as_mut().filter(|link| link.speaks_unasked()) else {
                return std::future::pending().await;
            };
            match link.line().await {
                Ok(_) => self.in_step = false,
                Err(cause) => return self.lose("was lost", &cause),
            }
            // One that never stops talking must not hold up the daemon's thread.
            tokio::task::yield_now().await;
        }
    }

    async fn begin(&mut self, line: &str) -> Result<Instant, Failure> {
        if !self.in_step {
            self.synchronise().await?;
        }
        self.in_step = false;
        self.send(line).await
    }

    async fn finish(&mut self, sent: &str) -> Result<(), Failure> {
        let errors = self.take_errors().await?;
        self.in_step = true;
        if errors.is_empty() {
            return Ok(());
        }
        Err(Failure::new(
            ErrorType::InstrumentError,
            format!("{} reports {} after `{sent}`", self.name, shown(&errors.join("; "))),
            "the value is outside this model's range, or the profile's command does not suit it",
        ))
    }

    async fn take_errors(&mut self) -> Result<Vec<String>, Failure> {
        let (query, mut errors) = (self.config.model.errors.clone(), Vec::new());
        loop {
            let deadline = self.send(&query).await?;
            let line = self.receive(&query, deadline).await?;
            match error_code(&line) {
                Some(0) => return Ok(errors),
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
    async fn send(&mut self, line: &str) -> Result<Instant, Failure> {
        let text = format!("{line}{}", self.config.model.terminator);
        let limit = self.config.timeout();
        let sent = match &mut self.link {
            Some(link) => link.write(text.into_bytes(), limit).await,
            None => Err(io::ErrorKind::NotConnected.into()),
        };
        sent.map(|()| Instant::now() + limit).map_err(|cause| self.lose("was lost", &cause))
    }

    async fn receive(&mut self, query: &str, deadline: Instant) -> Result<String, Failure> {
        let link = self.link.as_mut().expect("the query has just been sent on it");
        let is_in_time = Instant::now() < deadline;
        let line = if is_in_time { timeout_at(deadline, link.line()).await.ok() } else { None };
        let Some(line) = line else {
            let limit = rigd_base::values::Span(self.config.timeout());
            return Err(Failure::new(
                ErrorType::InstrumentTimeout,
                format!("{} did not answer `{query}` within {limit}", self.name),
                "it needs a longer `timeout`, does not know the query, or has other serial settings",
            ));
        };
        line.map_err(|cause| self.lose("was lost", &cause))
    }

    fn lose(&mut self, how: &str, cause: &io::Error) -> Failure {
        self.close();
        let remedy = if cause.kind() == io::ErrorKind::PermissionDenied {
            "give rigd's user the device, by group or udev rule"
        } else if self.config.device.is_some() {
            "plug it in, and close any program that holds it"
        } else {
            "check its power, its cable and `address`; many take only one connection at a time"
        };
        let place = self.config.place().unwrap_or_default();
        let summary = format!("{} {how} at {place}: {cause}", self.name);
        Failure::new(ErrorType::InstrumentUnavailable, summary, remedy)
    }
}
