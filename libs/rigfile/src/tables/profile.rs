//! A profile: the SCPI commands and the ranges of one model of instrument.

use std::collections::BTreeMap;
use std::path::Path;

use rigd_base::file::read_text;
use rigd_base::{limits, suggest};
use rigd_frames::Name;
use serde::Deserialize;

use super::channels::RAIL_CHANNEL;

const BUILT_IN: [(&str, &str); 3] = [
    ("supply", include_str!("../../profiles/supply.toml")),
    ("multimeter", include_str!("../../profiles/multimeter.toml")),
    ("load", include_str!("../../profiles/load.toml")),
];
const COMMAND_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Profile {
    /// Whether its channel `on` is a power rail.
    pub rail: bool,
    /// Sent after connecting.
    pub setup: Vec<String>,
    /// Takes the oldest entry from the error queue.
    pub errors: String,
    pub terminator: String,
    pub channels: BTreeMap<Name, ProfileChannel>,
}

impl Default for Profile {
    fn default() -> Self {
        let (errors, terminator) = ("SYST:ERR?".to_owned(), "\n".to_owned());
        Self { rail: false, setup: Vec::new(), errors, terminator, channels: BTreeMap::new() }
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
    /// How far what is read back may be from what was set.
    pub tolerance: Option<f64>,
    pub arm: Option<Arming>,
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
        let Some((_, text)) = BUILT_IN.iter().find(|(name, _)| *name == named) else {
            let names = BUILT_IN.map(|(name, _)| name);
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
