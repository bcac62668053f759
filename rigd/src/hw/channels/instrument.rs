//! Instruments: real ones, which speak SCPI, and virtual ones.

mod link;
mod reply;
mod session;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{ChannelValue, Name};
use rigd_rigfile::{Arming, Channel, InstrumentConfig, ProfileChannel};

use self::session::Session;
use super::{Driver, News, OFF, ON, Reading};
use crate::hw::ecus::Ecus;

fn part_of(channel: &Channel) -> &Name {
    channel.part.as_ref().expect("an instrument's channel is a part of it")
}

fn watch_period(config: &InstrumentConfig, channel: &Channel) -> Option<Duration> {
    config.model.channels.get(part_of(channel))?.watch.then(|| config.poll())
}

/// A virtual instrument or switch. Readings are computed beside the virtual ECUs, which can read
/// them too.
#[derive(Default)]
pub struct Virtual {
    /// A switch has neither of these.
    pub config: Option<InstrumentConfig>,
    pub ecus: Option<Ecus>,
}

#[async_trait]
impl Driver for Virtual {
    async fn set(&mut self, _: &Channel, (value, _): Reading) -> Result<ChannelValue, Failure> {
        Ok(value)
    }

    async fn read(&mut self, channel: &Channel) -> Result<Option<ChannelValue>, Failure> {
        let ecus = self.ecus.as_ref().filter(|_| channel.read_only);
        ecus.map(|ecus| ecus.computed(&channel.to_string())).transpose()
    }

    fn watch_period(&self, channel: &Channel) -> Option<Duration> {
        watch_period(self.config.as_ref()?, channel).filter(|_| channel.read_only)
    }
}

pub struct Scpi {
    config: InstrumentConfig,
    channels: Vec<Channel>,
    session: Session,
    /// What each number is to be when an output is switched on, by its part.
    settings: BTreeMap<Name, ChannelValue>,
    /// The outputs that were to go off and have not been seen off since, by their parts.
    unconfirmed: BTreeMap<Name, Failure>,
}

impl Scpi {
    pub fn new(name: &Name, config: &InstrumentConfig, channels: Vec<Channel>) -> Self {
        Self {
            config: config.clone(),
            channels,
            session: Session::new(name, config),
            settings: BTreeMap::new(),
            unconfirmed: BTreeMap::new(),
        }
    }

    fn commands(&self, channel: &Channel) -> ProfileChannel {
        self.config.model.channels[part_of(channel)].clone()
    }

    async fn measure(&mut self, channel: &Channel) -> Result<ChannelValue, Failure> {
        let query = self.commands(channel).read;
        let answer = self.session.query(&query).await?;
        let value = reply::value(&answer, channel.is_switch, channel.unit.as_deref());
        let value = value.map_err(|odd| odd.failure(channel, &query, &answer))?;
        if value == OFF {
            self.unconfirmed.remove(part_of(channel));
        }
        Ok(value)
    }

    /// Returns what is read back.
    async fn write(
        &mut self,
        channel: &Channel,
        value: ChannelValue,
    ) -> Result<ChannelValue, Failure> {
        let commands = self.commands(channel);
        let command = command_for(&commands, value);
        self.session.command(&command).await?;
        let found = self.measure(channel).await?;
        let agrees = match (value, found) {
            (ChannelValue::Number(wanted), ChannelValue::Number(found)) => {
                (wanted - found).abs() <= commands.tolerance() + wanted.abs() * 1e-6
            }
            _ => value == found,
        };
        if !agrees {
            return Err(not_taken(format!(
                "{channel} was set to {value}, and reads back as {found}"
            )));
        }
        if let Some(Arming { set, read }) = &commands.arm {
            self.session.command(set).await?;
            if reply::value(&self.session.query(read).await?, true, None) != Ok(ON) {
                return Err(not_taken(format!("{channel} is not armed after `{set}`")));
            }
        }
        Ok(found)
    }

    /// Somebody may have turned a knob since the settings were last written.
    async fn prepare_output(&mut self) -> Result<(), Failure> {
        let channels = self.channels.clone();
        for channel in channels.iter().filter(|channel| !channel.is_switch) {
            if let Some(value) = self.settings.get(part_of(channel)).copied().or(channel.safe) {
                self.write(channel, value).await?;
            }
        }
        for channel in &channels {
            if let Some(clear) = self.commands(channel).clear
                && self.measure(channel).await? == ON
            {
                self.session.command(&clear).await?;
            }
        }
        Ok(())
    }

    async fn switch_on(&mut self, channel: &Channel) -> Result<ChannelValue, Failure> {
        self.prepare_output().await.map_err(|mut failure| {
            failure.summary = format!("{channel} was not switched on: {failure}");
            failure
        })?;
        let outcome = self.write(channel, ON).await;
        if outcome.is_err() {
            // Its caller takes it to be off. If that cannot be confirmed, the error stands.
            drop(self.switch_off(channel).await);
        }
        outcome
    }

    async fn switch_off(&mut self, channel: &Channel) -> Result<ChannelValue, Failure> {
        self.session.send_ahead(&command_for(&self.commands(channel), OFF)).await;
        let outcome = self.write(channel, OFF).await;
        outcome.map_err(|cause| self.note_unconfirmed(channel, cause))
    }

    /// Switches the outputs off because a setting is past its bounds. It fails if one was on.
    async fn cut_outputs(&mut self, setting: &Channel, found: ChannelValue) -> Result<(), Failure> {
        let mut outcome = Ok(());
        for output in
            self.channels.clone().iter().filter(|channel| channel.is_switch && !channel.read_only)
        {
            if self.measure(output).await != Ok(OFF) {
                self.switch_off(output).await?;
                outcome = Err(Failure::new(
                    ErrorType::InstrumentError,
                    format!(
                        "{setting} is at {found}, past its bounds, so {output} was switched off"
                    ),
                    "somebody turned a knob, or the profile's command is in another unit",
                ));
            }
        }
        outcome
    }

    fn note_unconfirmed(&mut self, channel: &Channel, cause: Failure) -> Failure {
        let summary = format!("{channel} is not confirmed off, and may be on: {cause}");
        let mut failure =
            Failure::new(ErrorType::SafeStateFailed, summary, "switch it off by hand");
        failure.likely_causes.extend(cause.likely_causes);
        self.unconfirmed.insert(part_of(channel).clone(), failure.clone());
        failure
    }
}

/// Only a number or a keyword of ours is put in, so a client cannot add a command.
fn command_for(commands: &ProfileChannel, value: ChannelValue) -> String {
    let text = match value {
        ChannelValue::Switch(on) => (if on { "ON" } else { "OFF" }).to_owned(),
        ChannelValue::Number(0.0) => "0".to_owned(),
        ChannelValue::Number(number) if (1e-6..1e12).contains(&number.abs()) => number.to_string(),
        ChannelValue::Number(number) => format!("{number:E}"),
    };
    let command = commands.set.as_ref().expect("a channel without `set` is read-only");
    command.replace(ProfileChannel::VALUE, &text)
}

fn not_taken(summary: String) -> Failure {
    Failure::new(
        ErrorType::InstrumentError,
        summary,
        "the instrument limits or rounds the value, is in local mode, or a protection has tripped",
    )
}

#[async_trait]
impl Driver for Scpi {
    async fn open(&mut self) -> Result<(), Failure> {
        let outcome = self.session.open().await;
        if let Err(cause) = &outcome {
            // It is opened in order to be made safe.
            for channel in self.channels.clone().iter().filter(|channel| channel.safe == Some(OFF))
            {
                self.note_unconfirmed(channel, cause.clone());
            }
        }
        outcome
    }

    fn is_open(&self) -> bool {
        self.session.is_open()
    }

    async fn set(&mut self, channel: &Channel, wanted: Reading) -> Result<ChannelValue, Failure> {
        // A fault ends by restoring what was read, which a knob may have put out of bounds.
        match channel.admit(wanted.0)? {
            ON => self.switch_on(channel).await,
            OFF => self.switch_off(channel).await,
            number => {
                let outcome = self.write(channel, number).await;
                if let Err(Failure { error_type: ErrorType::InstrumentError, .. }) = outcome {
                    // It may have taken it for something else.
                    self.read(channel).await?;
                }
                let found = outcome?;
                self.settings.insert(part_of(channel).clone(), number);
                Ok(found)
            }
        }
    }

    async fn read(&mut self, channel: &Channel) -> Result<Option<ChannelValue>, Failure> {
        let found = self.measure(channel).await?;
        // A setting that the instrument has only rounded is still the one that was made.
        let is_rounded = |set: &ChannelValue| match (*set, found) {
            (ChannelValue::Number(set), ChannelValue::Number(found)) => {
                (set - found).abs() <= self.commands(channel).tolerance()
            }
            _ => false,
        };
        let is_past_bounds = channel.admit(found).is_err();
        let setting = self.settings.get(part_of(channel)).copied();
        let rounded = setting.or(channel.safe).filter(|set| is_past_bounds && is_rounded(set));
        if is_past_bounds && rounded.is_none() && !channel.read_only {
            self.cut_outputs(channel, found).await?;
        }
        Ok(Some(rounded.unwrap_or(found)))
    }

    fn watch_period(&self, channel: &Channel) -> Option<Duration> {
        watch_period(&self.config, channel)
    }

    async fn greet(&mut self) -> Result<(), Failure> {
        self.session.synchronise().await
    }

    fn identity(&self) -> Option<String> {
        self.session.identity()
    }

    fn standing_error(&self) -> Option<&Failure> {
        self.unconfirmed.values().next()
    }

    async fn news(&mut self) -> News {
        News::Lost(self.session.ended().await)
    }

    async fn close(&mut self) {
        self.session.close();
    }
}
