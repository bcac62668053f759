//! Instruments: real ones, which speak SCPI, and virtual ones.

mod connection;
mod exchange;
mod link;
pub(super) mod reply;
mod session;
mod usbtmc;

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

    /// The rig file is checked before the model is known, so that may lack a protection.
    fn commands(&self, channel: &Channel) -> Result<ProfileChannel, Failure> {
        let part = part_of(channel);
        self.session.profile().channels.get(part).cloned().ok_or_else(|| {
            let model = self.session.identity().unwrap_or_default();
            Failure::new(
                ErrorType::InstrumentError,
                format!("{} is `{model}`, which has no `{part}`", channel.device),
                format!("remove that protection from [instrument.{}]", channel.device),
            )
        })
    }

    async fn measure_of(&mut self, output: u8, channel: &Channel) -> Result<ChannelValue, Failure> {
        let ProfileChannel { read: query, bit, .. } = self.commands(channel)?;
        let answer = self.session.query_of(output, &query).await?;
        let value = match bit {
            Some(bit) => reply::bit(&answer, bit + output - 1),
            None => reply::value(&answer, channel.is_switch, channel.unit.as_deref()),
        };
        value.map_err(|odd| odd.failure(channel, &query, &answer))
    }

    fn setting_of(&self, channel: &Channel) -> Option<ChannelValue> {
        self.settings.get(part_of(channel)).copied().or(channel.safe)
    }

    /// What the instrument is told for `channel` to be `value`. A protection with no level of its own
    /// shares one with the setting that it trips at, and that is the lower of the two.
    fn level_for(&self, channel: &Channel, value: ChannelValue) -> ChannelValue {
        let trips_at = |protection: &Channel, setting: &Channel| {
            let commands = self.session.profile().channels.get(part_of(protection));
            commands.is_some_and(|it| it.trips_at.as_ref() == Some(part_of(setting)))
        };
        let partner =
            self.channels.iter().find(|other| trips_at(channel, other) || trips_at(other, channel));
        match (value, partner.and_then(|partner| self.setting_of(partner))) {
            (ChannelValue::Number(own), Some(ChannelValue::Number(other))) => {
                ChannelValue::Number(own.min(other))
            }
            _ => value,
        }
    }

    async fn measure(&mut self, channel: &Channel) -> Result<ChannelValue, Failure> {
        let value = self.measure_of(self.session.output(), channel).await?;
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
        let (commands, level) = (self.commands(channel)?, self.level_for(channel, value));
        self.session.command(&command_for(&commands, level)).await?;
        let found = self.measure(channel).await?;
        if !agree(level, found, &commands) {
            return Err(not_taken(format!(
                "{channel} was set to {level}, and reads back as {found}"
            )));
        }
        if let Some(Arming { set, read }) = &commands.arm {
            // A fuse refuses the command while its output is on, even if that would change nothing.
            if commands.trips_at.is_none() || !self.is_armed(read).await? {
                self.session.command(set).await?;
            }
            if !self.is_armed(read).await? {
                return Err(not_taken(format!("{channel} is not armed after `{set}`")));
            }
        }
        Ok(if level == value { found } else { value })
    }

    async fn is_armed(&mut self, query: &str) -> Result<bool, Failure> {
        Ok(reply::value(&self.session.query(query).await?, true, None) == Ok(ON))
    }

    /// Somebody may have turned a knob since the settings were last written.
    async fn prepare_output(&mut self, output: &Channel) -> Result<(), Failure> {
        let (channels, mut refused) = (self.channels.clone(), Vec::new());
        for channel in channels.iter().filter(|channel| !channel.is_switch) {
            let Some(value) = self.setting_of(channel) else { continue };
            match self.write(channel, value).await {
                Err(Failure { error_type: ErrorType::InstrumentError, .. }) => {
                    refused.push((channel, value));
                }
                written => drop(written?),
            }
        }
        // One setting can limit another, as the voltage does the current on a supply of fixed power.
        for (channel, value) in refused {
            self.write(channel, value).await?;
        }
        for channel in &channels {
            if let Some(clear) = self.commands(channel)?.clear
                && self.measure(channel).await? == ON
            {
                self.session.command(&clear).await?;
            }
        }
        if self.session.profile().master_switch {
            self.disarm_others(output).await?;
        }
        Ok(())
    }

    /// Keeps the outputs that are off from coming on with the master switch.
    async fn disarm_others(&mut self, output: &Channel) -> Result<(), Failure> {
        let off = command_for(&self.commands(output)?, OFF);
        for other in self.session.other_outputs() {
            if self.measure_of(other, output).await? == OFF {
                self.session.command_to(other, &off).await?;
            }
        }
        Ok(())
    }

    async fn switch_on(&mut self, channel: &Channel) -> Result<ChannelValue, Failure> {
        let _alone = self.session.connection().lock_switching_on().await;
        self.prepare_output(channel).await.map_err(|mut failure| {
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
        self.session.send_ahead(&command_for(&self.commands(channel)?, OFF)).await;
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

fn agree(wanted: ChannelValue, found: ChannelValue, commands: &ProfileChannel) -> bool {
    match (wanted, found) {
        (ChannelValue::Number(wanted), ChannelValue::Number(found)) => {
            (wanted - found).abs() <= commands.tolerance() + wanted.abs() * 1e-6
        }
        _ => wanted == found,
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
        let (commands, is_past_bounds) = (self.commands(channel)?, channel.admit(found).is_err());
        // A setting that the instrument has only rounded, or that shares its level with a lower one,
        // is still the one that was made.
        let rounded = self.setting_of(channel).filter(|&set| {
            let level = self.level_for(channel, set);
            (is_past_bounds || level != set) && agree(level, found, &commands)
        });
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
