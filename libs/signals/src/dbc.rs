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
    // Vector's tools write Windows-1252, so that guess is in doubt only if the text looks garbled.
    if let Some(encoding) = guess.filter(|&name| name != "windows-1252" || looks_garbled(&text)) {
        let line = text.lines().position(|line| !line.is_ascii()).unwrap_or_default() + 1;
        let remedy =
            "if its units or labels look wrong, convert it with `iconv -f ENCODING -t UTF-8`";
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

/// Another script's bytes give runs of symbols and accented letters that Western words do not have.
fn looks_garbled(text: &str) -> bool {
    let is_western = |run: &str| {
        let count = run.chars().count();
        let is_usual = |character: char| match character {
            'ƒ' | '‚' | '¹' => false,
            'ß' | 'à'..='ÿ' => count <= 2,
            _ => count == 1,
        };
        run.chars().all(is_usual)
    };
    !text.split(|character: char| character.is_ascii() || character == '\u{a0}').all(is_western)
}

/// The beginning of `text`, quoted and escaped for a warning.
fn excerpt(text: &str) -> String {
    format!("{:?}", text.chars().take_while(|&c| c != '\n').take(32).collect::<String>())
}

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};

    use crate::Database;

    fn warnings_of(label: &str, encoding: &'static encoding_rs::Encoding) -> usize {
        let text =
            format!("BO_ 1 A: 1 N\n SG_ X : 0|8@1+ (1,0) [0|0] \"\" N\nVAL_ 1 X 1 \"{label}\";");
        Database::parse(&encoding.encode(&text).0, "a.dbc".as_ref()).unwrap().1.len()
    }

    #[test]
    fn one_label_in_another_code_page_is_never_misread_in_silence() {
        let labels = [
            ("关", GBK),
            ("℃", GBK),
            ("低速", SHIFT_JIS),
            ("オン", SHIFT_JIS),
            ("關閉", BIG5),
            ("켬", EUC_KR),
            ("Вкл", WINDOWS_1251),
            ("Wyłącz", WINDOWS_1250),
        ];
        for (label, encoding) in labels {
            assert_eq!(warnings_of(label, encoding), 1, "{label}");
        }
        for label in ["Größe", "Öl in °C", "µs", "m/s²", "arrêté"] {
            assert_eq!(warnings_of(label, WINDOWS_1252), 0, "{label}");
        }
    }
}
