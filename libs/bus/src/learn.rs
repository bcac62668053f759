//! Works out the restbus that would send what a bus has carried.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use rigd_base::text::{counted, shortened};
use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::{Body, CanId, Event, MonoTime};
use rigd_rigfile::RestbusConfig;
use rigd_signals::protect::{Inferred, ProtectConfig, Protection, infer};
use rigd_signals::{Database, Message, SignalValue};

/// A checksum must fit every frame, so all are kept.
pub const MOST_FRAMES: usize = 5_000_000;

/// The frames of one message.
#[derive(Default)]
struct Heard {
    /// The time of the latest frame, unless a gap has come since.
    latest: Option<MonoTime>,
    intervals: Vec<Duration>,
    /// The data of the frames that have the DBC's length, one after the other.
    data: Vec<u8>,
    of_other_length: usize,
}

pub struct Learner<'a> {
    database: &'a Database,
    /// By the index of the message, and then by id, of which a J1939 message can have several.
    heard: BTreeMap<usize, BTreeMap<CanId, Heard>>,
    unknown: BTreeSet<CanId>,
    span: Option<[MonoTime; 2]>,
    frames: usize,
}

pub struct Learned<'a> {
    pub message: &'a Message,
    /// The J1939 address that it came from, if that is not the database's.
    pub source: Option<u8>,
    pub restbus: RestbusConfig,
    pub protect: Option<ProtectConfig>,
    /// What the rig would not send as it was seen.
    pub doubts: Vec<String>,
}

impl<'a> Learner<'a> {
    pub const fn new(database: &'a Database) -> Self {
        Self { database, heard: BTreeMap::new(), unknown: BTreeSet::new(), span: None, frames: 0 }
    }

    /// Takes an event that concerns the bus. The rig's own frames count as any others do.
    pub fn see(&mut self, event: &Event) -> Result<(), Failure> {
        if matches!(event.body, Body::Gap(_)) {
            let all = self.heard.values_mut().flat_map(BTreeMap::values_mut);
            all.for_each(|heard| heard.latest = None);
        }
        let Some(pdu) = event.pdu() else { return Ok(()) };
        self.frames += 1;
        if self.frames > MOST_FRAMES {
            return Err(Failure::invalid_argument(
                format!("the span has more than {MOST_FRAMES} frames, which is the limit"),
                "choose a shorter one, since a minute is usually enough",
            ));
        }
        self.span.get_or_insert([event.time; 2])[1] = event.time;
        let Some(index) = self.database.index_of(pdu) else {
            self.unknown.insert(pdu.id);
            return Ok(());
        };
        let heard = self.heard.entry(index).or_default().entry(pdu.id).or_default();
        let before = heard.latest.replace(event.time);
        heard.intervals.extend(before.map(|before| event.time.since(before)));
        match pdu.data.len() == self.database.messages()[index].frame_len() {
            true => heard.data.extend(pdu.data),
            false => heard.of_other_length += 1,
        }
        Ok(())
    }

    /// The ids that no message of the database has.
    pub const fn unknown_ids(&self) -> &BTreeSet<CanId> {
        &self.unknown
    }

    pub fn learn(&self, is_wanted: impl Fn(&Message) -> bool) -> Vec<Learned<'a>> {
        let length = self.span.map_or(Duration::ZERO, |[first, last]| last.since(first));
        let messages = self.database.messages();
        let all = self.heard.iter().map(|(&index, heard)| (&messages[index], heard));
        let wanted = all.filter(|(message, _)| is_wanted(message) && message.encode(&[]).is_ok());
        wanted.filter_map(|(message, heard)| learn_busiest(message, heard, length)).collect()
    }
}

/// The restbus sends a message with one id, so of the senders of a J1939 message one is copied.
fn learn_busiest<'a>(
    message: &'a Message,
    senders: &BTreeMap<CanId, Heard>,
    length: Duration,
) -> Option<Learned<'a>> {
    let (&id, heard) = senders.iter().max_by_key(|(id, it)| (it.data.len(), **id == message.id))?;
    let source = id.number() as u8;
    // A checksum may take in the id, which is then the one that the rig will send.
    let sent = Message { id: message.id_from(source), ..message.clone() };
    let Learned { restbus, protect, mut doubts, .. } = heard.learn(&sent, length);
    if sent.id != id {
        doubts.push(format!(
            "it came as {id}, and the DBC's priority and destination give {}",
            sent.id
        ));
    }
    let others = senders.keys().filter(|&&other| other != id);
    let others = Vec::from_iter(others.map(ToString::to_string)).join(" ");
    if !others.is_empty() {
        doubts.push(format!("its frames with these ids are left out: {}", shortened(&others, 200)));
    }
    let source = (sent.id != message.id).then_some(source);
    Some(Learned { message, source, restbus, protect, doubts })
}

impl Heard {
    fn learn<'a>(&self, message: &'a Message, length: Duration) -> Learned<'a> {
        let frames = Vec::from_iter(self.data.chunks(message.frame_len().max(1)));
        let Inferred { config: protect, doubt } = infer(message, &frames);
        let mut doubts = Vec::from_iter(doubt);
        if self.of_other_length > 0 {
            let count = counted(self.of_other_length, "frame");
            doubts.push(format!("{count} did not have the DBC's length of {}", message.len));
        }
        let protection = protect.as_ref().and_then(|it| Protection::new(it, message).ok());
        let protection = protection.unwrap_or_default();
        let period = self.period(message, length);
        let pages = period.and_then(|_| pages_in(message, &frames));
        let multiplexers = message.multiplexers();
        let mut signals = BTreeMap::new();
        for (index, signal) in message.signals.iter().enumerate() {
            if protection.fills(index) || pages.is_some() && multiplexers.contains(&index) {
                continue;
            }
            let Some((bits, data)) = most_usual(message, index, &frames) else { continue };
            let Some(value) = message.decode_signal(index, data) else { continue };
            let value = signal.as_meant(value);
            let label = signal.label(data).map(|label| SignalValue::Text(label.to_owned()));
            let mut forms = [SignalValue::Number(value)].into_iter().chain(label);
            if bits == signal.start_bits() && !multiplexers.contains(&index) {
                continue;
            } else if let Some(form) = forms.find(|form| signal.bits_for(form) == Ok(bits)) {
                signals.insert(signal.name.clone(), form);
            } else {
                doubts.push(format!("{} was {value}, which its range forbids", signal.name));
            }
        }
        if frames.iter().any(|data| has_stray_bits(message, &protection, data)) {
            doubts.push("it has bits in use that belong to no signal".to_owned());
        }
        let restbus = RestbusConfig {
            period: period.map(Span),
            autostart: period.map(|_| true),
            event: period.is_none().then_some(true),
            signals,
            pages,
            ..RestbusConfig::default()
        };
        Learned { message, source: None, restbus, protect, doubts }
    }

    /// Returns `None` if the frames keep no pace. `length` is that of the whole recording.
    fn period(&self, message: &Message, length: Duration) -> Option<Duration> {
        let allowed = limits::SHORTEST_PERIOD..=limits::LONGEST_PERIOD;
        let declared = message.cycle_time.filter(|period| allowed.contains(period));
        let mut sorted = Vec::from_iter(self.intervals.iter().map(Duration::as_secs_f64));
        sorted.sort_by(f64::total_cmp);
        let Some(median) = sorted.get(sorted.len() / 2).filter(|_| sorted.len() > 1) else {
            return declared;
        };
        // A late frame makes one interval longer and the next as much shorter.
        let regular = Vec::from_iter(sorted.iter().filter(|it| (*it / median - 1.0).abs() < 0.5));
        let time: f64 = regular.iter().copied().sum();
        let is_lasting = regular.len() >= 20 || 2.0 * time >= length.as_secs_f64();
        if regular.is_empty() || !is_lasting || 2.0 * time < sorted.iter().sum() {
            return declared;
        }
        let millis = time * 1e3 / regular.len() as f64;
        let round = [100.0, 10.0, 5.0, 1.0, 0.5].map(|step| (millis / step).round() * step);
        let mut likely = declared.map(|period| period.as_secs_f64() * 1e3).into_iter().chain(round);
        let millis = likely.find(|likely| (likely / millis - 1.0).abs() < 0.02).unwrap_or(millis);
        let period = Duration::from_micros((millis * 10.0).round() as u64 * 100);
        Some(period.clamp(*allowed.start(), *allowed.end()))
    }
}

/// The values of the outer multiplexer in the order in which they come, from the least.
fn pages_in(message: &Message, frames: &[&[u8]]) -> Option<Vec<u64>> {
    let (multiplexer, mut seen) = (&message.signals[message.outer_multiplexer()?], BTreeSet::new());
    let values = frames.iter().filter_map(|data| multiplexer.read_bits(data));
    let mut pages = Vec::from_iter(values.filter(|&bits| seen.insert(bits)));
    let least = pages.iter().position(|bits| Some(bits) == seen.first())?;
    pages.rotate_left(least);
    Some(pages)
}

/// The bits that a signal has most often, and the latest frame with them.
fn most_usual<'a>(message: &Message, index: usize, frames: &[&'a [u8]]) -> Option<(u64, &'a [u8])> {
    let mut counts = HashMap::<u64, (usize, usize)>::new();
    for (place, data) in frames.iter().enumerate() {
        if message.decode_signal(index, data).is_some() {
            let count = counts.entry(message.signals[index].read_bits(data)?).or_default();
            *count = (count.0 + 1, place);
        }
    }
    let (bits, (_, place)) = counts.into_iter().max_by_key(|&(_, count)| count)?;
    Some((bits, frames[place]))
}

/// Whether the frame differs from the one that the rig makes of its signals.
fn has_stray_bits(message: &Message, protection: &Protection, data: &[u8]) -> bool {
    let bits = message.signals.iter().map(|signal| signal.read_bits(data).unwrap_or_default());
    let mut made = vec![message.unused_byte(); data.len()];
    message.pack(&Vec::from_iter(bits), 0..message.signals.len(), &mut made);
    protection.write_checksum(&mut made);
    made != data
}
