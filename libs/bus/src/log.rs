//! One bus of a log, on a clock that never goes back.

use std::collections::BTreeSet;
use std::time::Duration;

use rigd_api::ops::LogChannel;
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{MonoTime, Name, WallOffset, WallTime};
use rigd_logfiles::Channel;

/// How many channels are remembered, to be named in a refusal.
const MOST_CHANNELS: usize = 64;
/// Loggers write frames a little out of order. More than this is a step of their clock.
const REORDERING: Duration = Duration::from_secs(1);

/// Picks the channel that was asked for, or else the first that comes.
#[derive(Clone, Debug, Default)]
pub struct ChannelChoice {
    asked: Option<String>,
    chosen: Option<Channel>,
    others: BTreeSet<Channel>,
}

impl ChannelChoice {
    pub fn new(asked: Option<&LogChannel>) -> Self {
        Self { asked: asked.map(ToString::to_string), ..Self::default() }
    }

    pub fn admits(&mut self, channel: &Channel) -> bool {
        if self.chosen.as_ref() == Some(channel) {
            return true;
        }
        if self.others.contains(channel) {
            return false;
        }
        if self.chosen.is_none()
            && self.asked.as_ref().is_none_or(|asked| *asked == channel.to_string())
        {
            self.chosen = Some(channel.clone());
            return true;
        }
        if self.others.len() < MOST_CHANNELS {
            self.others.insert(channel.clone());
        }
        false
    }

    /// Whether a gap that a recording tells of is on the chosen channel. `None` until there is one.
    pub fn has_gap_of(&self, resource: &Name) -> Option<bool> {
        let chosen = self.chosen.as_ref()?;
        Some(resource.is_rig() || matches!(chosen, Channel::Name(name) if name == resource))
    }

    /// Checks, at the end of the log, that the choice was clear.
    pub fn check(&self) -> Result<(), Failure> {
        if self.others.is_empty() {
            return Ok(());
        }
        let problem = match (&self.asked, &self.chosen) {
            (Some(_), Some(_)) => return Ok(()),
            (Some(asked), None) => format!("the log has no channel `{}`", shortened(asked, 64)),
            (None, _) => "the log has several channels".to_owned(),
        };
        let all = Vec::from_iter(self.all().map(ToString::to_string)).join(", ");
        Err(Failure::invalid_argument(
            printable(&format!("{problem}; it has: {all}")),
            "name one as `log_channel`",
        ))
    }

    fn all(&self) -> impl Iterator<Item = &Channel> {
        BTreeSet::from_iter(self.chosen.iter().chain(&self.others)).into_iter()
    }
}

/// Runs `pass` over one channel of a log. With several and none `asked` for, it is run once more
/// on the one that is called as `bus` is. The choice that is returned picks the same channel again.
pub fn on_one_channel<T>(
    asked: Option<&LogChannel>,
    bus: &Name,
    mut pass: impl FnMut(&mut ChannelChoice) -> Result<T, Failure>,
) -> Result<(T, ChannelChoice), Failure> {
    let mut choice = ChannelChoice::new(asked);
    let mut outcome = pass(&mut choice)?;
    let namesake = Channel::Name(bus.clone());
    if asked.is_none() && choice.all().any(|channel| *channel == namesake) {
        choice.asked = Some(bus.to_string());
        if choice.chosen.as_ref() != Some(&namesake) {
            choice.chosen = None;
            choice.others.clear();
            outcome = pass(&mut choice)?;
        }
    }
    choice.check()?;
    Ok((outcome, choice))
}

pub fn unreadable(name: &str, cause: &rigd_logfiles::Error) -> Failure {
    Failure::new(
        ErrorType::ArtifactInvalid,
        printable(&format!("cannot read {name}: {cause}")),
        "the log is damaged; `hilctl convert` saves what can be read of it",
    )
}

/// Turns a log's timestamps into times that never go back.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogClock {
    pub offset: WallOffset,
    latest: Option<MonoTime>,
}

impl LogClock {
    /// The time of a frame, and whether the log's clock stepped back just before it.
    pub fn advance(&mut self, stamp: WallTime) -> (MonoTime, bool) {
        let time = self.offset.to_mono(stamp);
        let latest = self.latest.unwrap_or(time);
        let stepped = latest.since(time) > REORDERING;
        if stepped {
            self.offset = WallOffset::between(stamp, latest);
        }
        (*self.latest.insert(time.max(latest)), stepped)
    }
}
