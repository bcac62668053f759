//! Commands that we suggest, and that the user will paste.

use std::ffi::OsStr;

/// Quotes `text` as one word of a shell's command line.
pub fn shell_word(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref().to_string_lossy();
    let quoted = shlex::Quoter::new().allow_nul(true).quote(&text);
    quoted.expect("only NUL could be refused").into_owned()
}
