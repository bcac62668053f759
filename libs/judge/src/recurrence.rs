//! Whether a port was still printing a pattern when a flasher's command began to restart its device.
//!
//! Nobody sees the moment of such a restart, so a match after that may be the old firmware's.

use std::time::Duration;

use rigd_base::pattern::{Pattern, Search};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, MonoTime, Name, Origin, Outcome};

/// How much of the time before the command is looked at.
pub const LOOK_BACK: Duration = Duration::from_secs(30);
/// A port must have been recorded for this long, in order to see a line come each second.
pub const LEAST_RECORDED: Duration = Duration::from_millis(2200);

pub struct Recurrence {
    port: Name,
    search: Search,
    /// The time of the latest match, and whether a call has driven the device since.
    latest: Option<(MonoTime, bool)>,
    /// The longest time between two matches with no such call between them.
    interval: Option<Duration>,
}

impl Recurrence {
    pub fn new(port: Name, pattern: Pattern) -> Self {
        let search = Search::new(pattern);
        Self { port, search, latest: None, interval: None }
    }

    pub fn observe(&mut self, event: &Event) {
        match &event.body {
            // Each reset has a banner of its own, and that is no old firmware talking on.
            Body::Action(action) if action.outcome == Outcome::Allowed => {
                self.latest.iter_mut().for_each(|(_, was_driven)| *was_driven = true);
            }
            Body::Uart { bytes, origin: Origin::Device } if event.resource == self.port => {
                let found = self.search.add(bytes);
                if found.is_some() {
                    self.search.use_up();
                    self.matched(event.time);
                }
            }
            _ => {}
        }
    }

    fn matched(&mut self, time: MonoTime) {
        if let Some((before, false)) = self.latest.replace((time, false)) {
            self.interval = self.interval.max(Some(time.since(before)));
        }
    }

    /// Fails unless the pattern had stopped coming by `command`, when the command began.
    pub fn check(&self, command: MonoTime) -> Result<(), Failure> {
        let Some(((latest, _), interval)) = self.latest.zip(self.interval) else { return Ok(()) };
        if command.since(latest) > interval * 2 {
            return Ok(());
        }
        Err(Failure::new(
            ErrorType::Inconclusive,
            format!(
                "cannot judge, since {} was still printing /{}/ when the flasher's command began, \
                 so a match may be from before the reset",
                self.port,
                self.search.pattern()
            ),
            "wait for text that the firmware prints only as it starts",
        ))
    }
}
