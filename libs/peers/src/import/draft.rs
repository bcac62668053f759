//! A rig file in the making, with what an import could not carry over.

use std::fmt::Display;

use rigd_base::text::{inert_json, printable};
use serde::Serialize;

const COMMENT_WIDTH: usize = 98;

#[derive(Default)]
pub struct Draft {
    pub text: String,
    /// What the source forbade, and the rig file cannot.
    pub lost: Vec<String>,
    /// Every other difference.
    pub notes: Vec<String>,
    /// The commands that put it to use.
    pub next: Vec<String>,
}

impl Draft {
    pub fn table(&mut self, path: &[&str]) {
        let path: Vec<String> = path.iter().map(|part| key(part)).collect();
        self.text += &format!("\n[{}]\n", path.join("."));
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.text += &format!("{key} = {}\n", toml_value(&value));
    }

    /// Writes, as a comment, a line that the reader may want to put in force.
    pub fn offer(&mut self, key: &str, value: impl Serialize) {
        self.text += "# ";
        self.set(key, value);
    }

    /// Writes a command on one line, however long, so that it can be copied.
    pub fn command(&mut self, command: &str) {
        self.text += &format!("#   {}\n", printable(command));
    }

    pub fn comment(&mut self, comment: impl Display) {
        let mut line = String::from("#");
        for word in printable(&comment.to_string()).split(' ') {
            if line.len() > 1 && line.len() + word.len() > COMMENT_WIDTH {
                self.text += &format!("{line}\n");
                line.truncate(1);
            }
            line += &format!(" {word}");
        }
        self.text += &format!("{line}\n");
    }

    /// `field` is the source's own name for the setting.
    pub fn lose(&mut self, field: impl Display, what: impl Display) {
        self.comment(format_args!("RESTRICTION LOST: {field}: {what}."));
        self.lost.push(format!("{field}: {what}"));
    }

    pub fn note(&mut self, field: impl Display, what: impl Display) {
        self.comment(format_args!("NOTE: {field}: {what}."));
        self.notes.push(format!("{field}: {what}"));
    }
}

fn key(name: &str) -> String {
    let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare { name.to_owned() } else { toml_value(&name) }
}

/// Writes a value on one line, whatever a string holds. With DEL escaped, JSON's scalars and lists are TOML's.
fn toml_value(value: &impl Serialize) -> String {
    match serde_json::to_value(value).expect("it is a scalar or a list") {
        serde_json::Value::Array(items) => {
            format!("[{}]", items.iter().map(toml_value).collect::<Vec<_>>().join(", "))
        }
        scalar => inert_json(&scalar.to_string()),
    }
}
