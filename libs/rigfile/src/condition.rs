//! What a trigger waits for, as `--trigger` and the rig file write it. See `docs/reference/triggers.md`.

mod comparison;
#[cfg(test)]
mod tests;

use rigd_base::pattern::Pattern;
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, limits, suggest};
use rigd_frames::Name;

pub use self::comparison::{Comparison, references};
use crate::file::RigFile;
use crate::tables::ResourceKind;

const ERROR_FRAME: &str = "error_frame";
const FORMS: &str = "write `Message.Signal > 75`, `PORT ~ PATTERN` or `error_frame`, and in a \
                     shell put it in single quotes";

/// A condition whose names were found in a rig file.
#[derive(Clone, Debug)]
pub enum Condition {
    Signal(Box<Comparison>),
    Text {
        port: Name,
        pattern: Pattern,
    },
    /// An error frame on the bus, or on any bus if none is named.
    ErrorFrame {
        bus: Option<Name>,
    },
}

impl Condition {
    pub fn parse(text: &str, rig: &RigFile) -> Result<Self, Failure> {
        if text.len() > limits::PATTERN_BYTES {
            return Err(Failure::invalid_argument(
                format!("the condition is longer than {} bytes", limits::PATTERN_BYTES),
                "shorten it",
            ));
        }
        let (subject, test) =
            text.split_at(text.find(['~', '<', '>', '=', '!']).unwrap_or(text.len()));
        if let Some(pattern) = test.strip_prefix('~').or_else(|| test.strip_prefix("=~")) {
            let port = resource(subject, ResourceKind::Uart, rig)?;
            return Ok(Self::Text {
                port,
                pattern: Pattern::new("the pattern", unquoted(pattern))?,
            });
        }
        let (bus, subject) = match subject.split_once(':') {
            Some((bus, rest)) => (Some(resource(bus, ResourceKind::Can, rig)?), rest.trim()),
            None => (None, subject.trim()),
        };
        if subject.is_empty() {
            Err(malformed(text, "it names nothing"))
        } else if rig.uart.contains_key(subject) && rig.catalog.signal(None, subject).is_err() {
            Err(malformed(text, "a port takes `~` and a pattern"))
        } else if !test.is_empty() {
            let comparison = Comparison::parse(rig, bus.as_ref(), subject, test)?;
            Ok(Self::Signal(Box::new(comparison)))
        } else if !subject.replace(['-', ' '], "_").eq_ignore_ascii_case(ERROR_FRAME) {
            let guess = suggest::did_you_mean(subject, [ERROR_FRAME]);
            Err(malformed(text, &format!("it compares nothing{guess}")))
        } else if rig.can.is_empty() {
            Err(Failure::invalid_argument("the rig has no bus to have an error frame", FORMS))
        } else {
            Ok(Self::ErrorFrame { bus })
        }
    }

    /// The bus or port that it looks at, or `None` for every bus.
    pub fn resource(&self) -> Option<&Name> {
        match self {
            Self::Signal(comparison) => Some(comparison.bus()),
            Self::Text { port, .. } => Some(port),
            Self::ErrorFrame { bus } => bus.as_ref(),
        }
    }
}

fn malformed(text: &str, why: &str) -> Failure {
    let summary = format!("`{}` is not a condition: {why}", shortened(text.trim(), 128));
    Failure::invalid_argument(printable(&summary), FORMS)
}

fn resource(typed: &str, kind: ResourceKind, rig: &RigFile) -> Result<Name, Failure> {
    let typed = typed.trim();
    let known = rig.resources().filter(|&(_, other)| other == kind).map(|(name, _)| name);
    known.clone().find(|name| &***name == typed).cloned().ok_or_else(|| {
        let guess = suggest::did_you_mean(typed, known.map(|name| &**name));
        let summary = format!("the rig has no {} `{}`{guess}", kind.noun(), shortened(typed, 64));
        Failure::new(ErrorType::UnknownResource, printable(&summary), FORMS)
    })
}

/// Takes off the spaces around `text`, and then one pair of quotes.
fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or_else(|| within('\'')).unwrap_or(text)
}
