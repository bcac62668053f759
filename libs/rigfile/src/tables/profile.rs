//! A profile: the SCPI commands and the ranges of one model of instrument.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use rigd_base::file::read_text;
use rigd_base::values::Span;
use rigd_base::{limits, suggest};
use rigd_frames::Name;
use serde::Deserialize;

use super::channels::RAIL_CHANNEL;

macro_rules! built_in {
    ($name:literal, $kind:literal) => {
        ($name, $kind, include_str!(concat!("../../profiles/", $name, ".toml")))
    };
}

/// Each profile's name, the standard profile that it stands in for on its models, and its text.
const BUILT_IN: [(&str, &str, &str); 9] = [
    built_in!("supply", "supply"),
    built_in!("multimeter", "multimeter"),
    built_in!("load", "load"),
    built_in!("keysight-3446x", "multimeter"),
    built_in!("keysight-e36300", "supply"),
    built_in!("rigol-dp800", "supply"),
    built_in!("rs-hmp", "supply"),
    built_in!("rs-nge", "supply"),
    built_in!("siglent-spd3303", "supply"),
];
const LONGEST_DELAY: Duration = Duration::from_secs(1);
/// No supply has more outputs than this.
pub(crate) const MOST_OUTPUTS: u8 = 16;
const COMMAND_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Profile {
    /// Whether its channel `on` is a power rail.
    pub rail: bool,
    /// The number of outputs of each model, by how its name begins in the answer to `*IDN?`.
    pub models: BTreeMap<String, u8>,
    /// Ends local mode.
    pub remote: Option<String>,
    /// Makes an output the one that further commands go to.
    pub select: Option<String>,
    /// Asks which output is selected. A model with one output does not answer it.
    pub selected: Option<String>,
    /// Whether switching an output on also switches on the others that are armed.
    pub master_switch: bool,
    /// How long the instrument is left alone after each line.
    pub delay: Option<Span>,
    /// Sent after connecting.
    pub setup: Vec<String>,
    /// Takes the oldest entry from the error queue.
    pub errors: String,
    pub terminator: String,
    pub channels: BTreeMap<Name, ProfileChannel>,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            rail: false,
            models: BTreeMap::new(),
            remote: None,
            select: None,
            selected: None,
            master_switch: false,
            delay: None,
            setup: Vec::new(),
            errors: "SYST:ERR?".to_owned(),
            terminator: "\n".to_owned(),
            channels: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ProfileChannel {
    pub switch: bool,
    pub unit: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub safe: Option<f64>,
    pub set: Option<String>,
    pub read: String,
    /// The bit of the answer that holds this switch. That of each further output is the next.
    pub bit: Option<u8>,
    /// How far what is read back may be from what was set.
    pub tolerance: Option<f64>,
    pub arm: Option<Arming>,
    /// The setting that a protection with no level of its own trips at.
    pub trips_at: Option<Name>,
    /// Resets a protection that has tripped.
    pub clear: Option<String>,
    /// Whether it is read unasked, for the timeline.
    pub watch: bool,
    /// It exists only if the rig file lists this channel.
    pub only_with: Option<Name>,
    /// Its expression on a virtual instrument, unless the rig file gives one.
    #[serde(rename = "virtual")]
    pub when_virtual: Option<String>,
}

/// What makes a protection take effect, and the query that then answers 1.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arming {
    pub set: String,
    pub read: String,
}

impl ProfileChannel {
    /// What stands for the value in `set`.
    pub const VALUE: &str = "{value}";

    pub fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(0.01)
    }
}

impl Profile {
    /// What stands for the output's number in a command.
    pub const OUTPUT: &str = "{output}";

    pub fn delay(&self) -> Duration {
        self.delay.unwrap_or_default().0
    }

    /// Whether its commands can go to one of several outputs.
    pub fn has_outputs(&self) -> bool {
        let mut commands = self.channels.values().flat_map(|it| it.set.iter().chain([&it.read]));
        self.select.is_some() || commands.any(|command| command.contains(Self::OUTPUT))
    }

    /// Returns `None` unless `identity`, an answer to `*IDN?`, is that of one of its models.
    pub fn outputs_of(&self, identity: &str) -> Option<u8> {
        let model = identity.split(',').nth(1)?.trim().to_ascii_uppercase();
        let is_it = |name: &String| model.starts_with(&name.to_ascii_uppercase());
        self.models.iter().rfind(|(name, _)| is_it(name)).map(|(_, &outputs)| outputs)
    }

    /// Finds the built-in profile that stands in for the standard one `kind` on this model.
    pub(crate) fn of_model(kind: &str, identity: &str) -> Option<(&'static str, Self)> {
        let of_kind = BUILT_IN.iter().filter(|built_in| built_in.1 == kind);
        let mut parsed =
            of_kind.filter_map(|&(name, _, text)| Some((name, Self::parse(text).ok()?)));
        parsed.find(|(_, profile)| profile.outputs_of(identity).is_some())
    }

    /// Whether `named` is a path, and not the name of one that is built in.
    pub fn is_file(named: &str) -> bool {
        named.contains(['/', '.'])
    }

    pub(crate) fn load(named: &str, folder: &Path) -> Result<Self, String> {
        if Self::is_file(named) {
            let path = folder.join(named);
            let loaded = read(&path).and_then(|text| Self::parse(&text));
            return loaded.map_err(|problem| format!("{}: {problem}", path.display()));
        }
        let Some((.., text)) = BUILT_IN.iter().find(|(name, ..)| *name == named) else {
            let names = BUILT_IN.map(|(name, ..)| name);
            let guess = suggest::did_you_mean(named, names);
            let names = names.join(", ");
            return Err(format!("give one of {names} or a .toml file, not `{named}`{guess}"));
        };
        Self::parse(text)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let profile: Self = toml::from_str(text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            format!("line {line}: {}", suggest::improve(error.message()))
        })?;
        profile.check().map(|()| profile)
    }

    fn check(&self) -> Result<(), String> {
        let ends_a_line = ["\n", "\r\n", "\r"].contains(&&*self.terminator);
        require(ends_a_line, r#"terminator: give "\n", "\r\n" or "\r""#)?;
        require(!self.channels.is_empty(), "it has no [channels.NAME]")?;
        let output = self.channels.get(RAIL_CHANNEL);
        let has_output = output.is_some_and(|channel| channel.switch && channel.set.is_some());
        require(!self.rail || has_output, "rail: this needs a switch `on` with a `set`")?;
        check_command("errors", &self.errors, true)?;
        require(self.delay() <= LONGEST_DELAY, "delay: give at most 1 s")?;
        let is_count = |outputs| (1..=MOST_OUTPUTS).contains(outputs);
        require(self.models.values().all(is_count), "models: give 1 to 16 outputs for each")?;
        self.remote.iter().try_for_each(|command| check_command("remote", command, false))?;
        self.selected.iter().try_for_each(|query| check_command("selected", query, true))?;
        if let Some(select) = &self.select {
            check_command("select", select, false)?;
            require(select.contains(Self::OUTPUT), "select: write {output} where it goes")?;
        }
        self.setup.iter().try_for_each(|command| check_command("setup", command, false))?;
        self.channels.iter().try_for_each(|(name, channel)| {
            self.check_channel(channel).map_err(|problem| format!("channels.{name}.{problem}"))
        })
    }

    fn check_channel(&self, channel: &ProfileChannel) -> Result<(), String> {
        check_command("read", &channel.read, true)?;
        if let Some(set) = &channel.set {
            check_command("set", set, false)?;
            require(set.contains(ProfileChannel::VALUE), "set: write {value} where it goes")?;
        }
        if let Some(Arming { set, read }) = &channel.arm {
            check_command("arm.set", set, false)?;
            check_command("arm.read", read, true)?;
        }
        if let Some(clear) = &channel.clear {
            check_command("clear", clear, false)?;
            require(channel.switch, "clear: this needs `switch = true`")?;
        }
        require(channel.bit.is_none() || channel.switch, "bit: this needs `switch = true`")?;
        require(channel.bit.is_none_or(|bit| bit < 32), "bit: give 0 to 31")?;
        let is_setting = |channel: &ProfileChannel| !channel.switch && channel.set.is_some();
        if let Some(other) = &channel.trips_at {
            let are_settings =
                is_setting(channel) && self.channels.get(other).is_some_and(is_setting);
            require(are_settings, "trips_at: both channels must be numbers that have a `set`")?;
        }
        let has_range = channel.min.or(channel.max).or(channel.safe).is_some();
        require(!(channel.switch && has_range), "switch: it has no `min`, `max` or `safe`")?;
        let tolerance = channel.tolerance();
        require(tolerance.is_finite() && tolerance >= 0.0, "tolerance: give 0 or more")?;
        let is_known =
            channel.only_with.as_ref().is_none_or(|other| self.channels.contains_key(other));
        require(is_known, "only_with: the profile has no such channel")
    }
}

fn read(path: &Path) -> Result<String, String> {
    require(path.is_file(), "there is no such file (paths are relative to the rig file)")?;
    read_text(path, limits::RIG_FILE_BYTES).map_err(|cause| cause.to_string())
}

fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

/// Replies are paired with queries by their order, so each command must cause one or none.
fn check_command(key: &str, command: &str, is_query: bool) -> Result<(), String> {
    let is_plain = command.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    let queries = command.matches('?').count();
    let problem = if !is_plain || command.len() > COMMAND_BYTES {
        &format!("give one line of at most {COMMAND_BYTES} ASCII characters")
    } else if is_query && queries != 1 {
        "give one query, such as \"MEAS:VOLT?\""
    } else if !is_query && queries > 0 {
        "give a command that is no query"
    } else {
        return Ok(());
    };
    Err(format!("{key}: {problem}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_profile_has_the_channels_of_the_one_that_it_stands_in_for() {
        for (name, kind, _) in BUILT_IN {
            let [own, standard] = [name, kind].map(|it| Profile::load(it, Path::new("")).unwrap());
            for (part, channel) in standard.channels {
                let shape = |it: &ProfileChannel| (it.switch, it.unit.clone(), it.set.is_some());
                match own.channels.get(&part) {
                    Some(own) => assert_eq!(shape(own), shape(&channel), "{name}: {part}"),
                    None => assert!(channel.only_with.is_some(), "{name} lacks {part}"),
                }
            }
        }
    }
}
