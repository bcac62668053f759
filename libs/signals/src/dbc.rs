//! Reading a DBC file.
//!
//! can-dbc refuses a whole file for one flaw, so the text is first cut into statements
//! ([`split`]). Those that matter go to can-dbc one at a time ([`parse`]), what they say is gathered
//! by message ([`draft`]), and each message is checked and compiled ([`compile`]).

mod compile;
mod draft;
mod parse;
mod split;

use rigd_base::file::{Decoded, decode_text};

use crate::message::Message;
use crate::warning::Warnings;

/// Returns each message with the line on which it begins.
pub(crate) fn read(bytes: &[u8], warnings: &mut Warnings<'_>) -> Vec<(usize, Message)> {
    let Decoded { mut text, guess } = decode_text(bytes);
    // Vector's tools write Windows-1252, so only another code page is in doubt.
    if let Some(encoding) = guess.filter(|&encoding| encoding != "windows-1252") {
        let line = text.lines().position(|line| !line.is_ascii()).unwrap_or_default() + 1;
        let remedy = "if its units or labels look wrong, save it as UTF-8";
        warnings.add(
            line,
            format!("the file does not say its encoding, and was read as {encoding}; {remedy}"),
        );
    }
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

/// The beginning of `text`, quoted and escaped for a warning.
fn excerpt(text: &str) -> String {
    format!("{:?}", text.chars().take_while(|&c| c != '\n').take(32).collect::<String>())
}
