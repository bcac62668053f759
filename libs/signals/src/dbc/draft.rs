//! What the statements of a file say, gathered by message, in whatever order they come.

use std::ops::RangeInclusive;

use can_dbc::{AttributeDefinition, AttributeValue, AttributeValueType, MultiplexIndicator};
use rigd_frames::CanId;
use rustc_hash::FxHashMap;

use super::excerpt;
use super::parse::parse;
use super::split::{Statement, Statements, is_keyword};
use crate::warning::Warnings;
use crate::{RawType, Value, limits};

const EXTENDED_FLAG: u32 = 1 << 31;
/// Vector's editor keeps the signals that belong to no message in one of this name.
const UNUSED_SIGNALS: &str = "VECTOR__INDEPENDENT_SIG_MSG";

/// The name that stands where a message has no sender.
const NO_NODE: &str = "Vector__XXX";

/// The attributes that bear on decoding and encoding. Others are not even parsed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attribute {
    LongName,
    CycleTime,
    StartValue,
    FrameFormat,
    BitRateSwitch,
    Protocol,
}

impl Attribute {
    fn quoted(name: &str) -> Option<Self> {
        Some(match name.trim_matches('"') {
            "SystemMessageLongSymbol" | "SystemSignalLongSymbol" => Self::LongName,
            "GenMsgCycleTime" => Self::CycleTime,
            "GenSigStartValue" => Self::StartValue,
            "VFrameFormat" => Self::FrameFormat,
            "CANFD_BRS" => Self::BitRateSwitch,
            "ProtocolType" => Self::Protocol,
            _ => return None,
        })
    }
}

pub type Attributes = FxHashMap<Attribute, AttributeValue>;

/// What holds for the whole file.
#[derive(Default)]
pub struct Network {
    pub attributes: Attributes,
    pub defaults: Attributes,
    /// The names of an attribute's values, where it is an enumeration.
    pub enumerations: FxHashMap<Attribute, Vec<String>>,
}

pub struct MessageDraft {
    pub line: usize,
    pub id: CanId,
    pub parsed: can_dbc::Message,
    pub further_senders: Vec<String>,
    pub attributes: Attributes,
    pub signals: Vec<SignalDraft>,
    pub signals_by_name: FxHashMap<String, usize>,
}

pub struct SignalDraft {
    pub line: usize,
    pub parsed: can_dbc::Signal,
    pub attributes: Attributes,
    pub comment: String,
    pub choices: Vec<can_dbc::ValDescription>,
    pub float: Option<RawType>,
    /// The index of the multiplexer and its values, as `SG_MUL_VAL_` gives them.
    pub selected_by: Option<(usize, Vec<RangeInclusive<u64>>)>,
}

/// Whose signals come next.
#[derive(Clone, Copy)]
enum Owner {
    Message(usize),
    UnusedSignals,
    Unknown,
}

struct Gatherer<'a, 'w> {
    messages: Vec<MessageDraft>,
    /// `None` stands for the pseudo-message of unused signals.
    by_id: FxHashMap<u32, Option<usize>>,
    owner: Owner,
    network: Network,
    warnings: &'a mut Warnings<'w>,
}

pub fn gather(text: &str, warnings: &mut Warnings<'_>) -> (Vec<MessageDraft>, Network) {
    let mut file = Gatherer {
        messages: Vec::new(),
        by_id: FxHashMap::default(),
        owner: Owner::Unknown,
        network: Network::default(),
        warnings,
    };
    let mut details = Vec::new();
    let mut in_keyword_list = false;
    for statement in Statements::of(text) {
        let keyword = statement.keyword();
        in_keyword_list = keyword == "NS_" || in_keyword_list && is_only_words(&statement);
        if in_keyword_list {
            continue;
        }
        match keyword {
            "BO_" => {
                file.owner = Owner::Unknown;
                file.take(&statement, Gatherer::add_message);
            }
            "SG_" => file.take(&statement, Gatherer::add_signal),
            "BA_" | "BA_DEF_DEF_" if Attribute::quoted(statement.token(1)).is_none() => {
                file.take(&statement, |_, _| Ok(()));
            }
            "BA_" | "BA_DEF_" | "BA_DEF_DEF_" | "CM_" | "VAL_" | "SIG_VALTYPE_" | "SG_MUL_VAL_"
            | "BO_TX_BU_"
                if !statement.token(1).is_empty() =>
            {
                rigd_base::work::checkpoint();
                details.push(statement);
            }
            other if is_keyword(other) => file.take(&statement, |_, _| Ok(())),
            _ => {
                // If it was meant as a message, its signals must not go to the one before.
                if statement.text.contains(':') && !statement.text.contains('@') {
                    file.owner = Owner::Unknown;
                }
                let problem =
                    format!("skipped {}: it is no DBC statement", excerpt(statement.text));
                file.warnings.add(statement.line, problem);
            }
        }
    }
    for statement in &details {
        file.take(statement, Gatherer::add_detail);
    }
    (file.messages, file.network)
}

fn is_only_words(statement: &Statement<'_>) -> bool {
    statement.text.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_' || byte <= b' ')
}

type Outcome = Result<(), String>;

impl Gatherer<'_, '_> {
    fn take(&mut self, statement: &Statement<'_>, add: fn(&mut Self, &Statement<'_>) -> Outcome) {
        rigd_base::work::checkpoint();
        let outcome = if statement.unclosed {
            Err("a closing quote is missing".to_owned())
        } else if statement.text.len() > limits::STATEMENT_BYTES {
            Err(format!("it is longer than {} bytes", limits::STATEMENT_BYTES))
        } else {
            add(self, statement)
        };
        if let Err(problem) = outcome {
            let keyword = statement.keyword();
            self.warnings
                .add(statement.line, format!("skipped this {keyword} statement: {problem}"));
        }
    }

    fn add_message(&mut self, statement: &Statement<'_>) -> Outcome {
        let parsed = only(parse(statement)?.messages)?;
        let written = written_id(statement.token(1))?;
        if parsed.name == UNUSED_SIGNALS {
            self.by_id.insert(written, None);
            self.owner = Owner::UnusedSignals;
            return Ok(());
        }
        check_name(&parsed.name)?;
        let id = CanId::new(written & !EXTENDED_FLAG, written & EXTENDED_FLAG != 0)
            .map_err(|error| error.to_string())?;
        if statement.token(1).parse() != Ok(written) {
            let name = &parsed.name;
            let doubt = format!("{name} has id 0x{id} without the flag bit 31; taken as extended");
            self.warnings.add(statement.line, doubt);
        }
        self.note_leading_digit(statement, &parsed.name);
        self.by_id.insert(written, Some(self.messages.len()));
        self.owner = Owner::Message(self.messages.len());
        self.messages.push(MessageDraft {
            line: statement.line,
            id,
            parsed,
            further_senders: Vec::new(),
            attributes: Attributes::default(),
            signals: Vec::new(),
            signals_by_name: FxHashMap::default(),
        });
        Ok(())
    }

    fn add_signal(&mut self, statement: &Statement<'_>) -> Outcome {
        let index = match self.owner {
            Owner::Message(index) => index,
            Owner::UnusedSignals => return Ok(()),
            Owner::Unknown => return Err("no usable message (BO_) comes before it".to_owned()),
        };
        let mut parsed = only(only(parse(statement)?.messages)?.signals)?;
        check_name(&parsed.name)?;
        self.note_leading_digit(statement, &parsed.name);
        if statement.token(2) == "m" {
            parsed.multiplexer_indicator = MultiplexIndicator::Multiplexor;
        }
        let message = &mut self.messages[index];
        if message.signals.len() == limits::SIGNALS_PER_MESSAGE {
            return Err(format!("a message has at most {} signals", limits::SIGNALS_PER_MESSAGE));
        }
        message.signals_by_name.insert(parsed.name.clone(), message.signals.len());
        message.signals.push(SignalDraft {
            line: statement.line,
            parsed,
            attributes: Attributes::default(),
            comment: String::new(),
            choices: Vec::new(),
            float: None,
            selected_by: None,
        });
        Ok(())
    }

    fn note_leading_digit(&mut self, statement: &Statement<'_>, name: &str) {
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            let doubt = format!("the name {name} starts with a digit, which other tools refuse");
            self.warnings.add(statement.line, doubt);
        }
    }

    /// The message whose id is token `at`. `None` if that is the one of unused signals.
    fn message(
        &mut self,
        statement: &Statement<'_>,
        at: usize,
    ) -> Result<Option<&mut MessageDraft>, String> {
        let id = statement.token(at);
        let found = self.by_id.get(&written_id(id)?);
        let index = found.ok_or_else(|| format!("no message has the id {}", excerpt(id)))?;
        Ok(index.map(|index| &mut self.messages[index]))
    }

    /// Changes the signal that tokens `at` and `at + 1` name.
    fn change_signal(
        &mut self,
        statement: &Statement<'_>,
        at: usize,
        change: impl FnOnce(&mut SignalDraft),
    ) -> Outcome {
        if let Some(message) = self.message(statement, at)? {
            let index = message.index_of(statement.token(at + 1))?;
            change(&mut message.signals[index]);
        }
        Ok(())
    }

    fn add_detail(&mut self, statement: &Statement<'_>) -> Outcome {
        match statement.keyword() {
            "BA_" => self.add_attribute(statement),
            "BA_DEF_" => self.add_enumeration(statement),
            "BO_TX_BU_" => {
                // Files set the names apart by commas or by spaces, and may list a message that is gone.
                if let Ok(Some(message)) = self.message(statement, 1) {
                    let lines = statement.text[statement.span(1).end..].lines();
                    let lines = lines.flat_map(|line| line.split("//").next());
                    let names = lines
                        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
                    let names = names.filter(|name| !["", NO_NODE].contains(name));
                    message.further_senders.extend(names.map(str::to_owned));
                }
                Ok(())
            }
            "BA_DEF_DEF_" => {
                let value = only(parse(statement)?.attribute_defaults)?.value;
                let attribute = Attribute::quoted(statement.token(1));
                self.network.defaults.extend(attribute.zip(Some(value)));
                Ok(())
            }
            "CM_" => match only(parse(statement)?.comments)? {
                can_dbc::Comment::Signal { comment, .. } => {
                    // Comments on signals that are gone are common, and cost nothing.
                    self.change_signal(statement, 2, |signal| signal.comment = comment).or(Ok(()))
                }
                _ => Ok(()),
            },
            "VAL_" => match only(parse(statement)?.value_descriptions)? {
                can_dbc::ValueDescription::Signal { value_descriptions, .. } => {
                    self.change_signal(statement, 1, |signal| signal.choices = value_descriptions)
                }
                can_dbc::ValueDescription::EnvironmentVariable { .. } => Ok(()),
            },
            "SIG_VALTYPE_" => {
                // The format's own description has no colon here, and can-dbc demands one.
                let float = match statement.token(if statement.token(3) == ":" { 4 } else { 3 }) {
                    "0" => None,
                    "1" => Some(RawType::Float),
                    "2" => Some(RawType::Double),
                    _ => return Err("the type must be 0, 1 (float) or 2 (double)".to_owned()),
                };
                self.change_signal(statement, 1, |signal| signal.float = float)
            }
            _ => self.add_multiplexer_values(statement),
        }
    }

    fn add_attribute(&mut self, statement: &Statement<'_>) -> Outcome {
        let Some(attribute) = Attribute::quoted(statement.token(1)) else { return Ok(()) };
        let mut parsed = parse(statement)?;
        if let Some(given) = parsed.attribute_values_signal.pop() {
            return self.change_signal(statement, 3, |signal| {
                signal.attributes.insert(attribute, given.value);
            });
        } else if let Some(given) = parsed.attribute_values_database.pop() {
            self.network.attributes.insert(attribute, given.value);
        } else if let Some(given) = parsed.attribute_values_message.pop()
            && let Some(message) = self.message(statement, 3)?
        {
            message.attributes.insert(attribute, given.value);
        }
        Ok(())
    }

    fn add_enumeration(&mut self, statement: &Statement<'_>) -> Outcome {
        if statement.token(3) == "ENUM"
            && let Some(attribute) = Attribute::quoted(statement.token(2))
            && let AttributeDefinition::Message(_, AttributeValueType::Enum(names)) =
                only(parse(statement)?.attribute_definitions)?
        {
            self.network.enumerations.insert(attribute, names);
        }
        Ok(())
    }

    fn add_multiplexer_values(&mut self, statement: &Statement<'_>) -> Outcome {
        let parsed = only(parse(statement)?.extended_multiplex)?;
        let Some(message) = self.message(statement, 1)? else { return Ok(()) };
        let multiplexer = message.index_of(statement.token(3))?;
        let index = message.index_of(&parsed.signal_name)?;
        let (earlier, values) =
            message.signals[index].selected_by.get_or_insert((multiplexer, Vec::new()));
        if *earlier != multiplexer {
            return Err(format!("{} has another multiplexer already", parsed.signal_name));
        }
        if values.len() + parsed.mappings.len() > limits::MULTIPLEXER_RANGES {
            return Err(format!("a signal has at most {} ranges", limits::MULTIPLEXER_RANGES));
        }
        values.extend(parsed.mappings.iter().map(|range| range.min_value..=range.max_value));
        Ok(())
    }
}

impl MessageDraft {
    fn index_of(&self, signal: &str) -> Result<usize, String> {
        let found = self.signals_by_name.get(signal).copied();
        found.ok_or_else(|| format!("{} has no signal {}", self.parsed.name, excerpt(signal)))
    }
}

/// An id as a DBC should write it: with the flag if it needs more than 11 bits.
fn written_id(token: &str) -> Result<u32, String> {
    let id: u32 = token.parse().map_err(|_| format!("{} is no message id", excerpt(token)))?;
    Ok(if id > CanId::MAX_STANDARD { id | EXTENDED_FLAG } else { id })
}

pub fn check_name(name: &str) -> Outcome {
    if name.is_empty() || name.len() > limits::NAME_BYTES {
        return Err(format!("a name has 1 to {} bytes", limits::NAME_BYTES));
    }
    Ok(())
}

fn only<T>(items: Vec<T>) -> Result<T, String> {
    let [item] = items.try_into().map_err(|_| "it runs into another statement".to_owned())?;
    Ok(item)
}

/// Some tools put numbers in quotes.
pub fn number(value: &AttributeValue) -> Option<Value> {
    match value {
        AttributeValue::Uint(number) => Some(Value::Unsigned(*number)),
        AttributeValue::Int(number) => Some(Value::Signed(*number)),
        AttributeValue::Double(number) => Some(Value::Float(*number)),
        AttributeValue::String(text) => text.trim().parse().ok(),
    }
}
