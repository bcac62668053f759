//! Source text as tokens, without its comments.

use std::rc::Rc;

use crate::sources::{FileId, Site};

const OPERATORS: &[&str] = &[
    "...", "<<=", ">>=", "<=>", "->*", "##", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==",
    "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "[[", "]]",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Quoted,
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub text: Rc<str>,
    pub kind: Kind,
    pub site: Site,
    pub after_space: bool,
    /// The use of a macro that made it.
    pub origin: Option<Rc<Expansion>>,
    /// What it stands for, if it is a macro for a number.
    pub value: Option<i64>,
}

#[derive(Debug)]
pub struct Expansion {
    pub name: Rc<str>,
    pub site: Site,
    pub takes_arguments: bool,
    pub outer: Option<Rc<Expansion>>,
}

pub enum Piece {
    /// A directive, without its `#`.
    Directive(Vec<Token>),
    Code(Vec<Token>),
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    /// The use of the outermost macro that made it, or else its own place.
    pub fn outermost_site(&self) -> Site {
        self.expansions().last().map_or(self.site, |outermost| outermost.site)
    }

    /// The innermost first.
    pub fn expansions(&self) -> impl Iterator<Item = &Rc<Expansion>> {
        std::iter::successors(self.origin.as_ref(), |expansion| expansion.outer.as_ref())
    }
}

/// Cuts `text` into pieces. It also returns the line of a comment that never ends.
pub fn pieces(text: &str, file: FileId) -> (Vec<Piece>, Option<u32>) {
    let (mut pieces, mut tokens, mut endless) = (Vec::new(), Vec::new(), None);
    let (mut rest, mut line) = (text, 1);
    let (mut starts_line, mut in_directive, mut after_space) = (true, false, true);
    while let Some(first) = rest.chars().next() {
        let (length, kind) = match first {
            '\n' => {
                if std::mem::take(&mut in_directive) {
                    pieces.push(Piece::Directive(std::mem::take(&mut tokens)));
                }
                starts_line = true;
                (1, None)
            }
            '\\' if rest[1..].trim_start_matches([' ', '\t']).starts_with('\n') => {
                (rest.find('\n').map_or(1, |end| end + 1), None)
            }
            '/' if rest.starts_with("//") => (line_comment(rest), None),
            '/' if rest.starts_with("/*") => {
                let end = rest[2..].find("*/");
                endless = end.is_none().then_some(line);
                (end.map_or(rest.len(), |end| end + 4), None)
            }
            '#' if starts_line => {
                if !tokens.is_empty() {
                    pieces.push(Piece::Code(std::mem::take(&mut tokens)));
                }
                (starts_line, in_directive) = (false, true);
                (1, None)
            }
            blank if blank.is_whitespace() || blank.is_control() || blank == '\u{feff}' => {
                (first.len_utf8(), None)
            }
            _ => {
                let (length, kind) = token(rest, first);
                (length, Some(kind))
            }
        };
        let (taken, site) = (&rest[..length], Site { file, line });
        if let Some(kind) = kind {
            let text = taken.into();
            tokens.push(Token { text, kind, site, after_space, origin: None, value: None });
            starts_line = false;
        }
        after_space = kind.is_none();
        line += taken.bytes().filter(|&byte| byte == b'\n').count() as u32;
        rest = &rest[length..];
    }
    pieces.push(if in_directive { Piece::Directive(tokens) } else { Piece::Code(tokens) });
    (pieces, endless)
}

fn line_comment(text: &str) -> usize {
    let mut ends = text.match_indices('\n').map(|(end, _)| end);
    ends.find(|&end| !text[..end].ends_with('\\')).unwrap_or(text.len())
}

fn token(text: &str, first: char) -> (usize, Kind) {
    let in_word =
        |character: char| character.is_alphanumeric() || character == '_' || character == '$';
    let starts_number = |text: &str| text.starts_with(|character: char| character.is_ascii_digit());
    if first == '"' || first == '\'' {
        (quoted(text, first), Kind::Quoted)
    } else if starts_number(text.strip_prefix('.').unwrap_or(text)) {
        let mut last = first;
        let end = text.find(|character: char| {
            let is_sign = matches!(character, '+' | '-') && matches!(last, 'e' | 'E' | 'p' | 'P');
            last = character;
            !(in_word(character) || character == '.' || character == '\'' || is_sign)
        });
        (end.unwrap_or(text.len()), Kind::Number)
    } else if in_word(first) {
        let end = text.find(|character| !in_word(character)).unwrap_or(text.len());
        match (&text[..end], text[end..].chars().next()) {
            ("R" | "LR" | "uR" | "u8R", Some('"')) => (end + raw(&text[end..]), Kind::Quoted),
            ("L" | "u" | "U" | "u8", Some(quote @ ('"' | '\''))) => {
                (end + quoted(&text[end..], quote), Kind::Quoted)
            }
            _ => (end, Kind::Word),
        }
    } else {
        let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator));
        (operator.map_or(first.len_utf8(), |operator| operator.len()), Kind::Mark)
    }
}

/// The length of a quoted text. One that is not closed ends with its line, as an apostrophe in the
/// prose of an `#if 0` does.
fn quoted(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '\n' => return at,
            _ if character == quote => return at + 1,
            _ => {}
        }
    }
    text.len()
}

fn raw(text: &str) -> usize {
    const LONGEST_DELIMITER: usize = 16;
    let Some(open) = text.bytes().take(LONGEST_DELIMITER + 2).position(|byte| byte == b'(') else {
        return quoted(text, '"');
    };
    let close = format!("){}\"", &text[1..open]);
    text.find(&close).map_or(text.len(), |end| end + close.len())
}
