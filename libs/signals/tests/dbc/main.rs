//! DBC files, from text to values and back.

mod decoding;
mod encoding;
mod expected;
mod properties;
mod reading;

use std::path::Path;

use rigd_signals::{Database, Message};

/// Uses every kind of statement that matters.
const BODY: &str = include_str!("body.dbc");

fn load(text: impl AsRef<[u8]>) -> (Database, Vec<String>) {
    let (database, warnings) = Database::parse(text.as_ref(), Path::new("a.dbc")).unwrap();
    (database, warnings.iter().map(ToString::to_string).collect())
}

#[track_caller]
fn clean(text: impl AsRef<[u8]>) -> Database {
    let (database, warnings) = load(text);
    assert_eq!(warnings, [""; 0]);
    database
}

fn body(name: &str) -> Message {
    clean(BODY).messages().iter().find(|message| message.name == name).unwrap().clone()
}

/// A message of eight bytes with the one signal `S`.
#[track_caller]
fn with_signal(layout: &str) -> Message {
    clean(format!("BO_ 1 M: 8 N\n SG_ S : {layout} \"\" N\n")).messages()[0].clone()
}

/// As `A=1 B=2.5`.
fn decoded(message: &Message, data: &str) -> String {
    let mut shown = Vec::new();
    message.decode(&hex::decode(data).unwrap(), |index, value| {
        shown.push(format!("{}={value}", message.signals[index].name));
    });
    shown.join(" ")
}
