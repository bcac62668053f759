//! The smallest part of a condition, which looks at one bus, port or channel.

use rigd_base::pattern::Pattern;
use rigd_base::text::{printable, shortened};
use rigd_base::values::{IdFilter, without_hex_prefix};
use rigd_base::{BytePattern, ErrorType, Failure, suggest};
use rigd_frames::stored::Schema;
use rigd_frames::{FrameFormat, Name, Selection};

use super::bits::Bits;
use super::comparison::Comparison;
use super::sampled::Sampled;
use super::syntax::after;
use super::words::{FORMS, OPERATOR_STARTS, malformed, unquoted};
use crate::file::RigFile;
use crate::tables::ResourceKind;

const ERROR_FRAME: &str = "error_frame";

#[derive(Clone, Debug)]
pub struct Term {
    /// What it looks at, in the user's words.
    pub subject: String,
    pub resource: Name,
    pub kind: TermKind,
}

#[derive(Clone, Debug)]
pub enum TermKind {
    Signal(Box<Comparison>),
    Bits(Bits),
    Sampled(Sampled),
    Frame { ids: IdFilter, data: Option<BytePattern> },
    ErrorFrame,
    Text(Pattern),
}

impl Term {
    /// A frame for which no bus is named gives a term for each bus.
    pub(super) fn parse(text: &str, rig: &RigFile) -> Result<Vec<Self>, Failure> {
        let (subject, test) = text.split_at(text.find(OPERATOR_STARTS).unwrap_or(text.len()));
        let on = |resource: &Name, subject: &str, kind| Self {
            subject: subject.to_owned(),
            resource: resource.clone(),
            kind,
        };
        if let Some(pattern) = test.strip_prefix('~').or_else(|| test.strip_prefix("=~")) {
            let port = resource(subject, ResourceKind::Uart, rig)?;
            let pattern = Pattern::new("the pattern", unquoted(pattern))?;
            return Ok(vec![on(&port, &port, TermKind::Text(pattern))]);
        }
        if let Some((channel, _)) = rig.channels.get_key_value(subject.trim())
            && rig.catalog.signal(None, channel).is_err()
        {
            let sampled = Sampled::parse(rig, channel, test)?;
            return Ok(vec![on(channel, channel, TermKind::Sampled(sampled))]);
        }
        // A colon also parts an id from its mask, and the bytes of a frame.
        let is_bus = |name: &str| {
            rig.can.contains_key(name) || !(name.contains(['#', '[']) || name.contains("0x"))
        };
        let (bus, subject) = match subject.split_once(':').filter(|(name, _)| is_bus(name)) {
            Some((bus, rest)) => (Some(resource(bus, ResourceKind::Can, rig)?), rest.trim()),
            None => (None, subject.trim()),
        };
        let buses =
            Vec::from_iter(rig.can.keys().filter(|&it| bus.as_ref().is_none_or(|bus| bus == it)));
        let kind = if subject.is_empty() {
            return Err(malformed(text, "it names nothing"));
        } else if rig.uart.contains_key(subject) && rig.catalog.signal(None, subject).is_err() {
            return Err(malformed(text, "a port takes `~` and a pattern"));
        } else if let Some(at) = subject.find('[') {
            let bits =
                Bits::parse(single_id(text, &subject[..at])?, subject, &subject[at..], test)?;
            return Ok(vec![on(
                bus_of(bits.id, &buses, text, rig)?,
                subject,
                TermKind::Bits(bits),
            )]);
        } else if let Some(frame) = frame(subject, test, rig) {
            frame.map_err(|why| malformed(text, &why))?
        } else if !test.is_empty() {
            let comparison = Comparison::parse(rig, bus.as_ref(), subject, test)?;
            let (bus, name) = (comparison.reader.bus().clone(), comparison.reader.name());
            return Ok(vec![on(&bus, &name, TermKind::Signal(Box::new(comparison)))]);
        } else if subject.replace(['-', ' '], "_").eq_ignore_ascii_case(ERROR_FRAME) {
            TermKind::ErrorFrame
        } else {
            let guess = suggest::did_you_mean(subject, [ERROR_FRAME]);
            return Err(malformed(text, &format!("it compares nothing{guess}")));
        };
        if buses.is_empty() {
            return Err(Failure::invalid_argument("the rig has no bus to have a frame", FORMS));
        }
        Ok(buses.into_iter().map(|bus| on(bus, subject, kind.clone())).collect())
    }

    /// Whether it is something that happens, as opposed to a value that stands until the next.
    pub const fn is_instant(&self) -> bool {
        !matches!(self.kind, TermKind::Signal(_) | TermKind::Bits(_) | TermKind::Sampled(_))
    }

    pub(super) fn selection(&self) -> Selection {
        let of = |schema| Selection::of(std::slice::from_ref(&self.resource)).kinds(&[schema]);
        match self.kind {
            TermKind::Signal(ref comparison) => comparison.reader.selection(),
            TermKind::Bits(bits) => of(Schema::Can).ids(move |id| id.number() == bits.id),
            TermKind::Frame { ids, .. } => {
                of(Schema::Can).headers(move |frame| IdFilter::any_selects(&[ids], frame))
            }
            TermKind::ErrorFrame => of(Schema::Can).headers(|it| it.format() == FrameFormat::Error),
            TermKind::Sampled(_) => of(Schema::Channel),
            TermKind::Text(_) => of(Schema::Uart),
        }
    }
}

/// Reads `id 0x123`, `id == 0x123` or `123#01??*`. Returns `None` for anything else.
fn frame(subject: &str, test: &str, rig: &RigFile) -> Option<Result<TermKind, String>> {
    let ids = |typed: &str| IdFilter::from_hex(typed).map_err(|error| error.to_string());
    if let Some((id, data)) = subject.split_once('#').filter(|_| test.is_empty()) {
        let data = data.parse::<BytePattern>().map_err(|error| error.to_string());
        return Some(ids(id).and_then(|ids| Ok(TermKind::Frame { ids, data: Some(data?) })));
    }
    let typed = match (after(subject, &["id"])?.trim(), test.trim_start_matches('=')) {
        (typed, "") => typed,
        ("", typed) if test.starts_with('=') && rig.catalog.signal(None, subject).is_err() => typed,
        _ => return None,
    };
    Some(match without_hex_prefix(typed.trim()) {
        Some(_) => ids(typed).map(|ids| TermKind::Frame { ids, data: None }),
        None => Err("an id is written in hex, after `0x`".to_owned()),
    })
}

fn single_id(text: &str, typed: &str) -> Result<u32, Failure> {
    match without_hex_prefix(typed).and_then(|_| IdFilter::from_hex(typed).ok()) {
        Some(IdFilter::Range { first, last }) if first == last => Ok(first),
        _ => Err(malformed(text, "a byte belongs to one id, as in `0x123[2]`")),
    }
}

/// Of several buses, it is the one whose DBC has the id.
fn bus_of<'a>(id: u32, buses: &[&'a Name], text: &str, rig: &RigFile) -> Result<&'a Name, Failure> {
    let has_it =
        |bus: &Name| rig.catalog.messages(Some(bus)).any(|it| it.message.id.number() == id);
    match Vec::from_iter(buses.iter().filter(|bus| buses.len() == 1 || has_it(bus)))[..] {
        [only] => Ok(only),
        _ => {
            let example = buses.first().map_or("BUS", |bus| bus);
            Err(malformed(text, &format!("name its bus, as in `{example}:{text}`")))
        }
    }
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
