//! `[instrument.NAME]`: a supply, meter or load whose settings and readings are channels.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rigd_base::Written;
use rigd_base::values::Span;
use rigd_frames::{ChannelValue, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::value::Datetime;

use super::channels::Channel;
use super::profile::{Profile, ProfileChannel};
use super::uart::{FlowControl, Parity, UartConfig};

/// The port on which instruments serve SCPI over a raw socket.
const SCPI_PORT: u16 = 5025;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InstrumentDriver {
    #[default]
    Scpi,
    Virtual,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct InstrumentConfig {
    /// A virtual instrument keeps its settings, and computes its readings from `value`. Default:
    /// `"scpi"`.
    pub driver: InstrumentDriver,
    /// `"supply"`, `"multimeter"`, `"load"`, the name of a model's profile such as `"rigol-dp800"`,
    /// or the path of a profile file. With the first two, a known model gets its own commands.
    pub profile: Option<String>,
    /// Which output of a supply that has several, from 1. Such a supply is refused without it.
    /// Instruments with other outputs may have the same `address` or `device`.
    pub output: Option<u8>,
    /// `HOST` or `HOST:PORT` of its raw SCPI socket. The port is 5025 unless it is given. VXI-11,
    /// HiSLIP and GPIB are not spoken.
    pub address: Option<String>,
    /// A serial port, or `/dev/usbtmcN` or a link to that.
    pub device: Option<PathBuf>,
    /// The bits per second of a serial port. Default: `9600`.
    pub baud: Option<u32>,
    /// The data bits of a serial port. Default: `8`.
    pub data_bits: Option<u8>,
    /// The parity of a serial port. Default: `"none"`.
    pub parity: Option<Parity>,
    /// The stop bits of a serial port. Default: `1`.
    pub stop_bits: Option<u8>,
    /// The flow control of a serial port. Default: `"none"`.
    pub flow_control: Option<FlowControl>,
    /// How long it may take over each reply. Default: `"5s"`.
    pub timeout: Option<Span>,
    /// How often watched channels, such as a supply's output, current and trips, are read for the
    /// timeline. Default: `"500ms"`.
    pub poll: Option<Span>,
    /// Text that its answer to `*IDN?` must contain, such as a serial number. Another instrument
    /// gets no command.
    pub identity: Option<String>,
    /// The day of its last calibration, such as 2026-03-01.
    #[schemars(with = "Option<String>")]
    pub calibrated: Option<Day>,
    /// Settings for the channels of its profile.
    pub channels: BTreeMap<Name, InstrumentChannel>,
    /// What `profile` names, with only the channels that this instrument has.
    #[serde(skip)]
    pub model: Profile,
    /// Why `profile` could not be loaded, which the check reports.
    #[serde(skip)]
    pub(crate) profile_problem: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct InstrumentChannel {
    /// The channel's unit. Default: the profile's.
    pub unit: Option<String>,
    /// The least value that clients may set. Default: 0, on a supply and for a load's current.
    pub min: Option<f64>,
    /// The greatest value that clients may set. On a supply it is `safe` unless it is given. Any
    /// other number cannot be set without it.
    pub max: Option<f64>,
    /// Its value in the safe state. Default: off, for a switch.
    pub safe: Option<ChannelValue>,
    /// What a virtual instrument reads: a number, or an expression of other channels.
    pub value: Option<Written>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Day(pub String);

impl TryFrom<toml::Value> for Day {
    type Error = &'static str;

    fn try_from(written: toml::Value) -> Result<Self, Self::Error> {
        let parsed = || written.as_str()?.trim().parse::<Datetime>().ok();
        let day = written.as_datetime().copied().or_else(parsed).and_then(|time| time.date);
        day.map(|day| Self(day.to_string())).ok_or("give a day as YYYY-MM-DD, such as 2026-03-01")
    }
}

impl InstrumentConfig {
    pub fn is_virtual(&self) -> bool {
        self.driver == InstrumentDriver::Virtual
    }

    /// What a virtual one says in place of an answer to `*IDN?`.
    pub fn virtual_identity(&self, name: &Name) -> Option<String> {
        let built_in = self.profile.as_deref().filter(|named| !Profile::is_file(named));
        let model = built_in.unwrap_or("instrument");
        self.is_virtual().then(|| format!("rigd,virtual {model},{name},{}", rigd_base::VERSION))
    }

    /// The profile, with its name, that takes the place of `profile` on the instrument that gives
    /// `identity` as its answer to `*IDN?`.
    pub fn profile_for(&self, identity: &str) -> Option<(&'static str, Profile)> {
        Profile::of_model(self.profile.as_deref()?, identity)
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.map_or(Duration::from_secs(5), |span| span.0)
    }

    pub fn poll(&self) -> Duration {
        self.poll.map_or(Duration::from_millis(500), |span| span.0)
    }

    /// Returns `None` if it has no `address`, or one that is malformed.
    pub fn host_and_port(&self) -> Option<(String, u16)> {
        let address = self.address.as_deref()?.trim();
        if let Ok(socket) = address.parse::<SocketAddr>() {
            return Some((socket.ip().to_string(), socket.port()));
        } else if let Ok(ip) = address.trim_matches(['[', ']']).parse::<IpAddr>() {
            return Some((ip.to_string(), SCPI_PORT));
        }
        let (host, port) = match address.split_once(':') {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (address, SCPI_PORT),
        };
        let is_plain =
            host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        (is_plain && (1..=253).contains(&host.len())).then(|| (host.to_owned(), port))
    }

    /// Its address or its device.
    pub fn place(&self) -> Option<String> {
        self.address.clone().or_else(|| Some(self.device.as_ref()?.display().to_string()))
    }

    pub fn serial_port(&self) -> UartConfig {
        let usual = UartConfig::default();
        UartConfig {
            device: self.device.clone(),
            baud: self.baud.unwrap_or(9600),
            data_bits: self.data_bits.unwrap_or(usual.data_bits),
            parity: self.parity.unwrap_or_default(),
            stop_bits: self.stop_bits.unwrap_or(usual.stop_bits),
            flow_control: self.flow_control.unwrap_or_default(),
            ..usual
        }
    }

    /// The expression of a channel, if it is a reading of a virtual instrument.
    pub fn expression_of(&self, part: &Name) -> Option<&str> {
        let written = self.channels.get(part).and_then(|channel| channel.value.as_ref());
        let usual = || self.model.channels.get(part)?.when_virtual.as_deref();
        written.map(|written| &*written.0).or_else(usual).filter(|_| self.is_virtual())
    }

    pub(crate) fn resolve(&mut self, folder: &Path) {
        self.device = self.device.take().map(|device| folder.join(device));
        match self.profile.as_ref().map(|named| Profile::load(named, folder)) {
            Some(Ok(profile)) => self.model = profile,
            Some(Err(problem)) => self.profile_problem = Some(problem),
            None => {}
        }
        let exists = |(part, channel): &(&Name, &ProfileChannel)| {
            let is_wanted = channel.only_with.iter().all(|other| self.channels.contains_key(other));
            // A virtual reading with no expression would have to make a value up.
            let has_value = channel.set.is_some() || self.expression_of(part).is_some();
            self.channels.contains_key(*part) || (is_wanted && (has_value || !self.is_virtual()))
        };
        let kept = self.model.channels.iter().filter(exists);
        self.model.channels = kept.map(|(part, channel)| (part.clone(), channel.clone())).collect();
    }

    /// The profile's channels within the rig file's bounds, and those that a virtual one adds.
    pub(crate) fn declared_channels(&self, name: &Name) -> Vec<Channel> {
        let added = self.channels.keys().filter(|part| !self.model.channels.contains_key(*part));
        self.model.channels.keys().chain(added).map(|part| self.channel(name, part)).collect()
    }

    fn channel(&self, name: &Name, part: &Name) -> Channel {
        let own = self.channels.get(part).cloned().unwrap_or_default();
        let known = self.model.channels.get(part);
        let is_switch =
            known.map_or(matches!(own.safe, Some(ChannelValue::Switch(_))), |known| known.switch);
        let read_only = known.map_or(own.value.is_some(), |known| known.set.is_none());
        let known = known.cloned().unwrap_or_default();
        // A profile's range is what the instrument can do, and not what the device can bear. So a
        // bound that is left out follows only where that is known to be harmless.
        let (floor, ceiling) = if self.model.rail && !is_switch && !read_only {
            let safe = match own.safe {
                Some(ChannelValue::Number(safe)) => Some(safe),
                _ => None,
            };
            (Some(known.min.unwrap_or(0.0).max(0.0).min(safe.unwrap_or(f64::MAX))), safe)
        } else {
            (known.min.filter(|&least| least == 0.0 && known.safe == Some(0.0)), None)
        };
        let (min, max) = (own.min.or(floor), own.max.or(ceiling));
        let (least, most) = (min.or(known.min), max.or(known.max));
        let nearest = |usual: f64| usual.max(least.unwrap_or(usual)).min(most.unwrap_or(f64::MAX));
        let usual = if is_switch {
            Some(ChannelValue::Switch(false))
        } else {
            let number = known.safe.or(self.is_virtual().then_some(0.0));
            number.map(nearest).map(ChannelValue::Number)
        };
        let (device, part, unit) = (name.clone(), Some(part.clone()), own.unit.or(known.unit));
        let channel = Channel { device, part, is_switch, unit, min, max, safe: None, read_only };
        let safe = own.safe.or(usual).filter(|_| !read_only);
        Channel { safe: safe.map(|value| channel.admit(value).unwrap_or(value)), ..channel }
    }
}
