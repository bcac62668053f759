//! A program that the rig file lets the daemon run.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// It is run as it stands, with no shell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// Found on `PATH` if it has no slash, and else relative to `folder`.
    pub name: String,
    pub arguments: Vec<String>,
    /// It runs in this folder, which is the rig file's.
    pub folder: PathBuf,
}

impl Program {
    pub(crate) fn resolve(&mut self, folder: &Path) {
        self.folder = Path::new(".").join(folder);
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {argument}"))
    }
}

impl<'de> Deserialize<'de> for Program {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(WordsVisitor)
    }
}

struct WordsVisitor;

impl<'de> Visitor<'de> for WordsVisitor {
    type Value = Program;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a program and its arguments as a list, such as [\"uhubctl\", \"-a\", \"on\"]")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Program, A::Error> {
        let words = Vec::<String>::deserialize(de::value::SeqAccessDeserializer::new(words))?;
        match words.split_first() {
            Some((name, [])) if name.contains(" -") => {
                Err(de::Error::custom("there is no shell: put each word in quotes of its own"))
            }
            Some((name, arguments)) if !name.is_empty() => {
                Ok(Program { name: name.clone(), arguments: arguments.into(), folder: ".".into() })
            }
            _ => Err(de::Error::invalid_length(0, &self)),
        }
    }
}
