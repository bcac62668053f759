//! Cutting the text into statements, so that a flaw in one costs no other.
//!
//! Semicolons are often missing, so a statement also ends where a keyword begins the next.

use std::ops::Range;

/// Tokens kept of each statement: enough for `BO_ id name : length sender`.
const HEAD: usize = 6;

pub struct Statement<'a> {
    pub line: usize,
    /// What precedes it on its first line, from which a warning works out a column.
    pub before_on_line: &'a str,
    pub text: &'a str,
    /// A string begins and never ends. `text` then stops at the end of that line.
    pub unclosed: bool,
    head: [Range<usize>; HEAD],
}

impl<'a> Statement<'a> {
    /// One of the first tokens, or nothing if the statement is shorter.
    pub fn token(&self, index: usize) -> &'a str {
        &self.text[self.head[index].clone()]
    }

    /// The place of [`Self::token`] in the text.
    pub fn span(&self, index: usize) -> Range<usize> {
        self.head[index].clone()
    }

    pub fn keyword(&self) -> &'a str {
        self.token(0)
    }
}

pub fn is_keyword(word: &str) -> bool {
    #[rustfmt::skip]
    let known = matches!(
        word,
        "SG_" | "BA_" | "BO_" | "VAL_" | "CM_" | "VERSION" | "NS_" | "NS_DESC_" | "BS_" | "BU_"
            | "VAL_TABLE_" | "BO_TX_BU_" | "EV_" | "EV_DATA_" | "ENVVAR_DATA_" | "BA_DEF_"
            | "BA_DEF_DEF_" | "BA_REL_" | "BA_DEF_REL_" | "BA_DEF_DEF_REL_" | "BA_SGTYPE_"
            | "BA_DEF_SGTYPE_" | "SGTYPE_" | "SGTYPE_VAL_" | "SIGTYPE_VALTYPE_" | "SIG_TYPE_REF_"
            | "SIG_GROUP_" | "SIG_VALTYPE_" | "SG_MUL_VAL_" | "CAT_" | "CAT_DEF_" | "FILTER"
    );
    known
}

const fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The offset after the quote that closes the string whose contents begin at `start`.
pub fn end_of_string(text: &str, start: usize) -> Option<usize> {
    let mut end = start;
    loop {
        end += text[end..].find('"')? + 1;
        if !text[..end - 1].ends_with('\\') {
            return Some(end);
        }
    }
}

pub struct Statements<'a> {
    text: &'a str,
    at: usize,
    line: usize,
    line_start: usize,
}

impl<'a> Statements<'a> {
    pub const fn of(text: &'a str) -> Self {
        Self { text, at: 0, line: 1, line_start: 0 }
    }

    fn end_of_line(&self) -> usize {
        self.text[self.at..].find('\n').map_or(self.text.len(), |length| self.at + length)
    }

    /// Moves to the next token, and gives its first byte.
    fn skip_space(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        loop {
            match *bytes.get(self.at)? {
                b'\n' => {
                    self.at += 1;
                    (self.line, self.line_start) = (self.line + 1, self.at);
                }
                b'/' if bytes.get(self.at + 1) == Some(&b'/') => self.at = self.end_of_line(),
                ..=b' ' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// The end of the token that begins here, or `None` if it is a string that is never closed.
    fn end_of_token(&self, first: u8, keyword: &str) -> Option<usize> {
        let rest = &self.text.as_bytes()[self.at..];
        if first != b'"' {
            // An escaped quote opens no string, as it closes none.
            let least = if rest.starts_with(b"\\\"") { 2 } else { 1 };
            let word = rest.iter().take_while(|&&byte| is_word_byte(byte)).count();
            return Some(self.at + word.max(least));
        }
        let end = end_of_string(self.text, self.at + 1)?;
        // A quote on a later line may well open another statement's string. Text follows it then.
        let after = self.text[end..].trim_start_matches([' ', '\t']);
        let ends_statement = after.is_empty() || after.starts_with([';', '\n']);
        let next_choice = keyword.starts_with("VAL_")
            && self.text[end..].starts_with(' ')
            && after.starts_with(|c: char| c.is_ascii_digit());
        let may_span = keyword != "SG_" && (ends_statement || next_choice);
        (may_span || !self.text[self.at..end].contains('\n')).then_some(end)
    }

    fn advance_to(&mut self, end: usize) {
        for (offset, _) in self.text[self.at..end].match_indices('\n') {
            (self.line, self.line_start) = (self.line + 1, self.at + offset + 1);
        }
        self.at = end;
    }
}

/// What has been seen of a statement.
#[derive(Default)]
struct Progress<'a> {
    keyword: &'a str,
    tokens: usize,
    colon: bool,
    string: bool,
    last: &'a str,
}

impl Progress<'_> {
    fn is_ended_by(&self, token: &str, on_new_line: bool) -> bool {
        if is_keyword(token) {
            // On the same line, a keyword may be the kind of object meant, or a mere name.
            return on_new_line || (matches!(self.keyword, "BO_" | "SG_") && token.ends_with('_'));
        }
        on_new_line
            && match self.keyword {
                "BO_" => self.colon && self.last != ":",
                "SG_" => self.string && self.last != ",",
                "NS_" | "BU_" => token.ends_with('_') || !is_word_byte(token.as_bytes()[0]),
                "BS_" | "VERSION" => true,
                keyword if is_keyword(keyword) => {
                    self.string && token.starts_with(|c: char| c.is_ascii_alphabetic())
                }
                _ => true,
            }
    }
}

impl<'a> Iterator for Statements<'a> {
    type Item = Statement<'a>;

    fn next(&mut self) -> Option<Statement<'a>> {
        while self.skip_space()? == b';' {
            self.at += 1;
        }
        let (start, line, line_start) = (self.at, self.line, self.line_start);
        let (mut end, mut end_line, mut unclosed) = (start, line, false);
        let (mut head, mut seen) = (<[Range<usize>; HEAD]>::default(), Progress::default());
        while let Some(first) = self.skip_space() {
            let token_end = self.end_of_token(first, seen.keyword);
            let token = &self.text[self.at..token_end.unwrap_or(self.at + 1)];
            if seen.tokens > 0 && seen.is_ended_by(token, self.line > end_line) {
                break;
            }
            let Some(token_end) = token_end else {
                self.at = self.end_of_line();
                (end, unclosed) = (self.at, true);
                break;
            };
            if let Some(slot) = head.get_mut(seen.tokens) {
                *slot = self.at - start..token_end - start;
            }
            if seen.tokens == 0 {
                seen.keyword = token;
            }
            (seen.tokens, seen.last) = (seen.tokens + 1, token);
            seen.colon |= first == b':';
            seen.string |= first == b'"';
            if first == b'"' {
                self.advance_to(token_end);
            }
            (self.at, end, end_line) = (token_end, token_end, self.line);
            if first == b';' {
                break;
            }
        }
        let (before_on_line, text) = (&self.text[line_start..start], &self.text[start..end]);
        Some(Statement { line, before_on_line, text, unclosed, head })
    }
}
