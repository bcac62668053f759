//! The DBCs of a rig's buses, and finding messages and signals in them by what a user typed.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use rigd_base::text::{printable, shortened};
use rigd_base::values::IdNumber;
use rigd_base::{Failure, suggest};
use rigd_frames::{CanId, Name, Pdu};

use crate::{Database, DbcFile, LoadError, Message, Signal, Value, Warning};

/// How many names a refusal lists.
const SHOWN: usize = 5;

/// The database of each bus that has a DBC.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog {
    databases: BTreeMap<Name, Arc<Database>>,
    /// What they were made from, for clients that decode by themselves.
    files: BTreeMap<Name, Vec<DbcFile>>,
    /// The J1939 addresses that messages are sent from, by their own or their senders' names.
    sources: BTreeMap<Name, BTreeMap<String, u8>>,
}

#[derive(Clone, Copy)]
pub struct FoundMessage<'a> {
    pub bus: &'a Name,
    pub database: &'a Database,
    pub message: &'a Message,
    /// The J1939 address whose frames are meant, if a reader has chosen one.
    pub source: Option<u8>,
}

#[derive(Clone, Copy)]
pub struct FoundSignal<'a> {
    pub owner: FoundMessage<'a>,
    pub index: usize,
    pub signal: &'a Signal,
}

impl FoundSignal<'_> {
    /// The signal's value in a PDU of its bus, or `None` if the PDU does not carry it.
    pub fn value_in(self, pdu: Pdu<'_>) -> Option<Value> {
        let message = self.owner.database.message_of(pdu)?;
        let source = self.owner.source;
        let is_chosen = source.is_none() || source == message.source_of(pdu.id);
        (std::ptr::eq(message, self.owner.message) && is_chosen)
            .then(|| message.decode_signal(self.index, pdu.data))?
    }
}

impl<'a> FoundMessage<'a> {
    /// The message's index among those of its database.
    pub fn index(self) -> usize {
        self.database.messages().element_offset(self.message).expect("it was found there")
    }

    /// The id of its frames, with the J1939 address that was chosen.
    pub fn id(self) -> CanId {
        self.source.map_or(self.message.id, |source| self.message.id_from(source))
    }

    pub fn signals(self) -> impl Iterator<Item = FoundSignal<'a>> + Clone {
        let signals = self.message.signals.iter().enumerate();
        signals.map(move |(index, signal)| FoundSignal { owner: self, index, signal })
    }

    /// `typed` is `Signal` or `Message.Signal`.
    pub fn signal(self, typed: &str) -> Result<FoundSignal<'a>, Failure> {
        pick_signal(typed, &format!("signal of {}", self.message.name), self.signals())
    }

    /// `typed` is what follows the `@` in a name.
    fn sent_by(self, typed: Option<&str>) -> Result<Self, Failure> {
        let Some(typed) = typed else { return Ok(self) };
        let number = typed.parse().ok().and_then(|IdNumber(number)| u8::try_from(number).ok());
        let problem = match number {
            Some(_) if self.message.j1939 => return Ok(Self { source: number, ..self }),
            Some(_) => {
                format!("{} is no J1939 message, so it has no sender's address", self.message.name)
            }
            None => format!("`{}` is not a J1939 address", shortened(typed, 32)),
        };
        let remedy =
            "`@` chooses a J1939 sender by its address from 0 to 0xff, as in `Tyre.Pressure@0x31`";
        Err(Failure::invalid_argument(printable(&problem), remedy))
    }

    fn place(self) -> String {
        format!("on {} with id 0x{}", self.bus, self.message.id)
    }
}

impl fmt::Display for FoundSignal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.owner.message.name, self.signal.name)?;
        self.owner.source.map_or(Ok(()), |source| write!(f, "@{source:#04x}"))
    }
}

impl Catalog {
    pub fn insert(&mut self, bus: Name, database: impl Into<Arc<Database>>) {
        self.databases.insert(bus, database.into());
    }

    /// Gives J1939 messages other source addresses, in all that is loaded for `bus` from now on.
    pub fn set_sources(&mut self, bus: &Name, sources: BTreeMap<String, u8>) {
        self.sources.insert(bus.clone(), sources);
    }

    pub fn load(&mut self, bus: &Name, files: Vec<DbcFile>) -> Result<Vec<Warning>, LoadError> {
        self.load_over(bus, Vec::new(), files)
    }

    /// A message of `files` takes the place of the one with its id in `base`, with no doubt.
    pub fn load_over(
        &mut self,
        bus: &Name,
        base: Vec<DbcFile>,
        files: Vec<DbcFile>,
    ) -> Result<Vec<Warning>, LoadError> {
        let (mut database, warnings) = Database::shared(&base, &files)?;
        if let Some(sources) = self.sources.get(bus).filter(|sources| !sources.is_empty()) {
            database = Arc::new(database.with_sources(sources));
        }
        self.insert(bus.clone(), database);
        self.files.insert(bus.clone(), [base, files].concat());
        Ok(warnings)
    }

    /// The files of `bus`, as they were when [`Self::load`] got them.
    pub fn files_of(&self, bus: &Name) -> &[DbcFile] {
        self.files.get(bus).map_or(&[], Vec::as_slice)
    }

    /// About how much memory the databases and their files take. What buses share counts once.
    pub fn bytes_in_memory(&self) -> usize {
        let files =
            self.files.values().flatten().map(|file| (file.bytes.as_ptr(), file.bytes.len()));
        let databases = self.databases.values().map(|database| (Arc::as_ptr(database), database));
        let messages =
            BTreeMap::from_iter(databases).into_values().flat_map(|each| each.messages());
        let parsed: usize = messages.map(Message::bytes_in_memory).sum();
        parsed + BTreeMap::from_iter(files).values().sum::<usize>()
    }

    pub fn databases(&self) -> impl Iterator<Item = (&Name, &Database)> {
        self.databases.iter().map(|(bus, database)| (bus, &**database))
    }

    pub fn is_empty(&self) -> bool {
        self.databases.is_empty()
    }

    pub fn of(&self, bus: &Name) -> Option<&Database> {
        self.databases.get(bus).map(|database| &**database)
    }

    pub fn shared(&self, bus: &Name) -> Option<Arc<Database>> {
        self.databases.get(bus).cloned()
    }

    /// The messages of `bus`, or of all buses.
    pub fn messages<'a>(
        &'a self,
        bus: Option<&'a Name>,
    ) -> impl Iterator<Item = FoundMessage<'a>> + Clone {
        let buses =
            self.databases.iter().filter(move |(name, _)| bus.is_none_or(|bus| bus == *name));
        buses.flat_map(|(bus, database)| {
            database.messages().iter().map(move |message| FoundMessage {
                bus,
                database,
                message,
                source: None,
            })
        })
    }

    pub fn require_dbc(&self, bus: Option<&Name>) -> Result<(), Failure> {
        if self.messages(bus).next().is_some() {
            return Ok(());
        }
        Err(Failure::invalid_argument(
            format!("{} has no DBC", bus.map_or("the rig", |bus| &**bus)),
            format!(
                "the bench's owner can add `dbc = [\"FILE.dbc\"]` under [can.{}]",
                bus.map_or("NAME", |bus| &**bus)
            ),
        ))
    }

    /// Every message of that name. There is at least one.
    pub fn messages_named<'a>(
        &'a self,
        bus: Option<&'a Name>,
        typed: &str,
    ) -> Result<Vec<FoundMessage<'a>>, Failure> {
        self.require_dbc(bus)?;
        let name = |found: &FoundMessage<'_>| found.message.name.clone();
        named(typed, "message", self.messages(bus), name, name)
    }

    pub fn message<'a>(
        &'a self,
        bus: Option<&'a Name>,
        typed: &str,
    ) -> Result<FoundMessage<'a>, Failure> {
        let found = self.messages_named(bus, typed)?;
        sole(typed, &found, |found| format!("{} {}", found.message.name, found.place()))
    }

    /// `typed` is `Message.Signal`, or `Signal` if only one message has it.
    pub fn signal<'a>(
        &'a self,
        bus: Option<&'a Name>,
        typed: &str,
    ) -> Result<FoundSignal<'a>, Failure> {
        self.require_dbc(bus)?;
        pick_signal(typed, "signal", self.messages(bus).flat_map(FoundMessage::signals))
    }

    /// As [`Self::message`], but it may choose a J1939 sender, as in `Tyre@0x31`.
    pub fn received_message<'a>(
        &'a self,
        bus: Option<&'a Name>,
        typed: &str,
    ) -> Result<FoundMessage<'a>, Failure> {
        let (name, source) = split_source(typed);
        self.message(bus, name)?.sent_by(source)
    }

    /// As [`Self::signal`], for a reader. It may choose a J1939 sender, as in `Tyre.Pressure@0x31`.
    pub fn received_signal<'a>(
        &'a self,
        bus: Option<&'a Name>,
        typed: &str,
    ) -> Result<FoundSignal<'a>, Failure> {
        let (name, source) = split_source(typed);
        let found = self.signal(bus, name)?;
        Ok(FoundSignal { owner: found.owner.sent_by(source)?, ..found })
    }
}

fn split_source(typed: &str) -> (&str, Option<&str>) {
    typed.split_once('@').map_or((typed, None), |(name, source)| (name, Some(source)))
}

fn pick_signal<'a>(
    typed: &str,
    noun: &str,
    all: impl Iterator<Item = FoundSignal<'a>> + Clone,
) -> Result<FoundSignal<'a>, Failure> {
    let qualified = typed.contains('.');
    let name = |found: &FoundSignal<'_>| {
        if qualified { found.to_string() } else { found.signal.name.clone() }
    };
    let found = named(typed, noun, all, name, ToString::to_string)?;
    sole(typed, &found, |found| format!("{found} {}", found.owner.place()))
}

/// The candidates whose `name` is `typed`, or else is so but for letter case.
fn named<T>(
    typed: &str,
    noun: &str,
    all: impl Iterator<Item = T> + Clone,
    name: impl Fn(&T) -> String,
    full_name: impl Fn(&T) -> String,
) -> Result<Vec<T>, Failure> {
    let typed = typed.trim();
    let mut found: Vec<T> =
        all.clone().filter(|candidate| name(candidate).eq_ignore_ascii_case(typed)).collect();
    if found.iter().any(|candidate| name(candidate) == typed) {
        found.retain(|candidate| name(candidate) == typed);
    }
    if !found.is_empty() {
        return Ok(found);
    }
    let nearest = suggest::ranked(typed, all, &name);
    let mut guesses: Vec<_> =
        nearest.iter().take(SHOWN).map(|candidate| format!("`{}`", full_name(candidate))).collect();
    guesses.dedup();
    let guess = match guesses.as_slice() {
        [] => String::new(),
        guesses => format!("; did you mean {}?", guesses.join(", ")),
    };
    Err(Failure::invalid_argument(
        printable(&format!("there is no {noun} called `{}`{guess}", shortened(typed, 128))),
        "list_signals shows what the DBCs have",
    ))
}

fn sole<T: Copy>(typed: &str, found: &[T], describe: impl Fn(&T) -> String) -> Result<T, Failure> {
    if let [only] = found {
        return Ok(*only);
    }
    let some: Vec<String> = found.iter().take(SHOWN).map(describe).collect();
    let more = if found.len() > SHOWN { ", …" } else { "" };
    Err(Failure::invalid_argument(
        printable(&format!("`{typed}` has {} meanings: {}{more}", found.len(), some.join(", "))),
        "write a signal as `Message.Signal` and name the bus; if one bus has a name twice, mend its DBC",
    ))
}
