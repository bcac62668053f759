//! One instrument of the rig file: which model it is, and which of its outputs the commands go to.

use std::io;
use std::sync::Arc;

use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_rigfile::{InstrumentConfig, Profile};

use super::connection::{Connection, Turn};
use super::exchange::{Exchange, lost};
use super::reply::shown;

pub struct Session {
    name: Name,
    config: InstrumentConfig,
    /// The profile of the model that has answered last.
    profile: Profile,
    open: Option<Open>,
    /// The identity of a supply that was found to have one output, and need not be asked again.
    has_one_output: Option<String>,
}

struct Open {
    connection: Arc<Connection>,
    /// Which opening of the connection's link this session has seen.
    opening: u64,
    identity: String,
    /// How many outputs the model has, if that is known.
    outputs: Option<u8>,
}

impl Open {
    fn has_link(&self, turn: &Turn) -> bool {
        turn.link.is_some() && turn.openings == self.opening
    }
}

impl Session {
    pub fn new(name: &Name, config: &InstrumentConfig) -> Self {
        let (name, profile) = (name.clone(), config.model.clone());
        Self { name, config: config.clone(), profile, open: None, has_one_output: None }
    }

    pub const fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn identity(&self) -> Option<String> {
        self.open.as_ref().map(|open| open.identity.clone())
    }

    pub const fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn output(&self) -> u8 {
        self.config.output.unwrap_or(1)
    }

    pub fn other_outputs(&self) -> Vec<u8> {
        let outputs = self.open.as_ref().and_then(|open| open.outputs).unwrap_or(1);
        Vec::from_iter((1..=outputs).filter(|&output| output != self.output()))
    }

    pub fn connection(&self) -> Arc<Connection> {
        Connection::to(&self.config)
    }

    pub fn close(&mut self) {
        self.open = None;
    }

    fn exchange(&self, turn: Turn) -> Exchange<'_> {
        Exchange { turn, name: &self.name, config: &self.config, profile: &self.profile }
    }

    pub async fn open(&mut self) -> Result<(), Failure> {
        if self.is_open() {
            return Ok(());
        }
        let connection = Connection::to(&self.config);
        self.profile = self.config.model.clone();
        let mut exchange = self.exchange(connection.turn().await);
        let identity = exchange.open().await?;
        let turn = exchange.turn;
        self.check_identity(&identity)?;
        self.profile = self.config.profile_for(&identity).map_or(self.profile.clone(), |it| it.1);

        let mut exchange = self.exchange(turn);
        exchange.settle().await?;
        let outputs = self.count_outputs(&mut exchange, &identity).await?;
        let opening = exchange.turn.openings;
        drop(exchange);
        self.has_one_output = (outputs == Some(1)).then(|| identity.clone());
        self.open = Some(Open { connection, opening, identity, outputs });
        for command in self.profile.setup.clone() {
            self.command(&command).await.inspect_err(|_| self.close())?;
        }
        Ok(())
    }

    fn check_identity(&self, found: &str) -> Result<(), Failure> {
        match self.config.identity.as_ref().filter(|wanted| !found.contains(&**wanted)) {
            Some(wanted) => Err(Failure::new(
                ErrorType::InstrumentUnavailable,
                format!("{} is `{found}`, and the rig file expects `{}`", self.name, shown(wanted)),
                "another instrument has its address or device; correct that, or `identity`",
            )),
            None => Ok(()),
        }
    }

    /// Refuses a supply unless it is certain which output is meant. A command would otherwise go to
    /// whichever was selected last.
    async fn count_outputs(
        &self,
        exchange: &mut Exchange<'_>,
        identity: &str,
    ) -> Result<Option<u8>, Failure> {
        let (mut outputs, named) = (self.profile.outputs_of(identity), self.config.output);
        if !self.profile.has_outputs() || self.has_one_output.as_deref() == Some(identity) {
            outputs = Some(1);
        } else if let (None, None, Some(query)) = (outputs, named, &self.profile.selected) {
            let selected = exchange.probe(query).await?.and_then(|line| line.parse::<f64>().ok());
            outputs = selected.is_none_or(|output| output < 1.0).then_some(1);
        }
        let problem = match (outputs, named) {
            (Some(count), Some(output)) if output > count => {
                format!("which has {}, and no output {output}", counted(count, "output"))
            }
            (Some(1), None) | (_, Some(_)) => return Ok(outputs),
            (_, None) => "which has several outputs, and the rig file names none".to_owned(),
        };
        Err(Failure::new(
            ErrorType::InstrumentUnavailable,
            format!("{} is `{identity}`, {problem}", self.name),
            format!("give the number of the output as `output` under [instrument.{}]", self.name),
        ))
    }

    /// Does `work` in one turn. If the link breaks, the session is closed.
    async fn in_turn<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Exchange<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let Some(open) = &self.open else { return Err(self.lose()) };
        let mut exchange = self.exchange(open.connection.turn().await);
        if !open.has_link(&exchange.turn) {
            drop(exchange);
            return Err(self.lose());
        }
        let outcome = work(&mut exchange).await;
        let is_lost = exchange.turn.link.is_none();
        drop(exchange);
        self.open.take_if(|_| is_lost);
        outcome
    }

    fn lose(&mut self) -> Failure {
        self.close();
        lost(&self.name, &self.config, "was lost", &io::ErrorKind::NotConnected.into())
    }

    /// The command that selects `output`, if one is needed, and `line` as it reads for that output.
    fn addressed(&self, output: u8, line: &str) -> (Option<String>, String) {
        let fill = |text: &str| text.replace(Profile::OUTPUT, &output.to_string());
        let has_several = self.open.as_ref().is_some_and(|open| open.outputs != Some(1));
        (self.profile.select.as_deref().filter(|_| has_several).map(fill), fill(line))
    }

    pub async fn synchronise(&mut self) -> Result<(), Failure> {
        self.in_turn(async |exchange| exchange.synchronise().await).await
    }

    pub async fn command(&mut self, command: &str) -> Result<(), Failure> {
        self.command_to(self.output(), command).await
    }

    pub async fn command_to(&mut self, output: u8, command: &str) -> Result<(), Failure> {
        let (select, command) = self.addressed(output, command);
        self.in_turn(async move |exchange| {
            select_output(exchange, select.as_deref()).await?;
            let outcome = exchange.command(&command).await;
            if was_local(exchange, &outcome) {
                // Whoever pressed the key for local mode may have selected another output.
                select_output(exchange, select.as_deref()).await?;
                return exchange.command(&command).await;
            }
            outcome
        })
        .await
    }

    pub async fn query(&mut self, query: &str) -> Result<String, Failure> {
        self.query_of(self.output(), query).await
    }

    pub async fn query_of(&mut self, output: u8, query: &str) -> Result<String, Failure> {
        let (select, query) = self.addressed(output, query);
        self.in_turn(async move |exchange| {
            select_output(exchange, select.as_deref()).await?;
            exchange.query(&query).await
        })
        .await
    }

    /// Sends a command that must not wait for an instrument that has stopped answering.
    pub async fn send_ahead(&mut self, command: &str) {
        let (select, command) = self.addressed(self.output(), command);
        let sending = self.in_turn(async move |exchange| {
            if !exchange.turn.in_step {
                if let Some(select) = &select {
                    exchange.send(select).await?;
                }
                exchange.send(&command).await?;
            }
            Ok(())
        });
        drop(sending.await);
    }

    /// Waits until the link breaks. It is safe to cancel.
    pub async fn ended(&mut self) -> Failure {
        let cause = loop {
            let Some(open) = &self.open else { return std::future::pending().await };
            let mut turn = open.connection.idle_turn().await;
            if !open.has_link(&turn) {
                break io::ErrorKind::NotConnected.into();
            }
            let link = turn.link.as_mut().expect("it has just been seen");
            tokio::select! {
                biased;
                () = open.connection.wanted() => {}
                line = link.unasked_line() => match line {
                    Ok(_) => turn.in_step = false,
                    Err(cause) => {
                        turn.link = None;
                        break cause;
                    }
                },
            }
            drop(turn);
            // One that never stops talking must not hold up the daemon's thread.
            tokio::task::yield_now().await;
        };
        self.close();
        lost(&self.name, &self.config, "was lost", &cause)
    }
}

/// The selection is checked before the command is sent, which would else go to another output.
async fn select_output(exchange: &mut Exchange<'_>, select: Option<&str>) -> Result<(), Failure> {
    let Some(select) = select else { return Ok(()) };
    let mut outcome = exchange.command(select).await;
    if was_local(exchange, &outcome) {
        outcome = exchange.command(select).await;
    }
    outcome.map_err(|mut failure| {
        if failure.error_type == ErrorType::InstrumentError {
            failure.likely_causes = vec![
                "correct `output`, or remove it if the instrument has only one".to_owned(),
                "it selects its outputs in another way, and needs a profile with that `select`"
                    .to_owned(),
            ];
        }
        failure
    })
}

/// Whether a command is worth sending again, since the next line first ends local mode.
fn was_local(exchange: &Exchange<'_>, outcome: &Result<(), Failure>) -> bool {
    let is_refusal = |failure: &Failure| failure.error_type == ErrorType::InstrumentError;
    outcome.as_ref().is_err_and(is_refusal)
        && !exchange.turn.in_step
        && exchange.turn.link.is_some()
}
