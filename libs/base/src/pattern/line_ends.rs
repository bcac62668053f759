//! Fits a pattern to text that a terminal shows, in which every line ends with a line feed.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

use super::terminal::{is_hidden, shown};

fn has(class: &ClassUnicode, character: char) -> bool {
    class.iter().any(|range| (range.start()..=range.end()).contains(&character))
}

/// Whether the pattern asks for bytes that are no text, and so is meant for them as they came.
pub(super) fn is_binary(hir: &Hir) -> bool {
    let is_control = |&byte: &u8| byte.is_ascii_control() && !b"\t\r\n".contains(&byte);
    match hir.kind() {
        _ if !hir.properties().is_utf8() => true,
        HirKind::Literal(literal) => literal.0.iter().any(is_control),
        HirKind::Class(Class::Unicode(class)) => {
            let has_hidden = (0..0x20).any(|byte| is_hidden(byte) && has(class, byte.into()));
            has_hidden && class.is_ascii() && !has(class, ' ')
        }
        kind => kind.subs().iter().any(is_binary),
    }
}

fn begins_with_line_feed(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.starts_with(b"\n"),
        HirKind::Repetition(Repetition { min: 0, .. }) | HirKind::Alternation(_) => false,
        kind => kind.subs().first().is_some_and(begins_with_line_feed),
    }
}

/// Makes `\r\n`, `\r?\n` and `\r` each match a line feed. `before_line_feed` says that the pattern
/// goes on with one after `hir`.
pub(super) fn with_line_feeds(hir: &Hir, before_line_feed: bool) -> Hir {
    let part = |sub: &Hir| with_line_feeds(sub, before_line_feed);
    match hir.kind() {
        HirKind::Literal(literal) => {
            let mut bytes = &*literal.0;
            while let Some(shorter) = bytes.strip_suffix(b"\r").filter(|_| before_line_feed) {
                bytes = shorter;
            }
            Hir::literal(shown(bytes))
        }
        HirKind::Class(Class::Unicode(class)) => Hir::class(Class::Unicode(either_end(class))),
        HirKind::Repetition(repetition) => Hir::repetition(repetition.with(part(&repetition.sub))),
        HirKind::Capture(capture) => part(&capture.sub),
        HirKind::Alternation(subs) => Hir::alternation(subs.iter().map(part).collect()),
        HirKind::Concat(subs) => {
            let fitted = subs.iter().enumerate().map(|(index, sub)| {
                let next = subs.get(index + 1);
                with_line_feeds(sub, next.map_or(before_line_feed, begins_with_line_feed))
            });
            Hir::concat(fitted.collect())
        }
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => hir.clone(),
    }
}

/// `[\r ]` takes a line's end, and `[^\r]` stops at it.
fn either_end(class: &ClassUnicode) -> ClassUnicode {
    let line_feed = ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]);
    let is_negated = has(class, '\x0e');
    let mut fitted = class.clone();
    match (has(class, '\r'), is_negated) {
        (true, false) => fitted.union(&line_feed),
        (false, true) => fitted.difference(&line_feed),
        _ => {}
    }
    fitted
}
