//! Reading a DBC file.
//!
//! can-dbc refuses a whole file for one flaw, so the text is first cut into statements
//! ([`split`]). Those that matter go to can-dbc one at a time ([`parse`]), what they say is gathered
//! by message ([`draft`]), and each message is checked and compiled ([`compile`]).

mod compile;
mod draft;
mod parse;
mod split;

use std::path::Path;

use encoding_rs::{UTF_8, WINDOWS_1252};

use crate::{Message, Warning, limits};

/// Each message, with the line on which it begins.
pub(crate) fn read(bytes: &[u8], warnings: &mut Warnings<'_>) -> Vec<(usize, Message)> {
    let encoding = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let mut text = encoding.decode(bytes).0;
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    // Text that was copied from a web page or a mail has these for spaces.
    if text.contains('\u{a0}') {
        text = text.replace('\u{a0}', " ").into();
    }
    let (drafts, network) = draft::gather(&text, warnings);
    let compiled = |draft: draft::MessageDraft| (draft.line, draft.compile(&network, warnings));
    drafts.into_iter().map(compiled).collect()
}

/// The warnings about one file.
pub(crate) struct Warnings<'a> {
    path: &'a Path,
    kept: Vec<Warning>,
    /// The line of the first that was not kept, and how many were not.
    dropped: Option<(usize, usize)>,
}

impl<'a> Warnings<'a> {
    pub const fn about(path: &'a Path) -> Self {
        Self { path, kept: Vec::new(), dropped: None }
    }

    pub fn add(&mut self, line: usize, message: String) {
        if self.kept.len() < limits::WARNINGS {
            self.kept.push(Warning { path: self.path.to_owned(), line, message });
        } else {
            self.dropped.get_or_insert((line, 0)).1 += 1;
        }
    }

    pub fn finish(mut self) -> Vec<Warning> {
        self.kept.sort_by_key(|warning| warning.line);
        self.kept.extend(self.dropped.map(|(line, count)| Warning {
            path: self.path.to_owned(),
            line,
            message: format!(
                "{count} more warnings are not shown, the first of them about this line"
            ),
        }));
        self.kept
    }
}

/// The beginning of `text`, quoted and escaped for a warning.
fn excerpt(text: &str) -> String {
    format!("{:?}", text.chars().take_while(|&c| c != '\n').take(32).collect::<String>())
}
