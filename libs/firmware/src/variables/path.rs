//! What a user types to name a variable or a part of one, such as `motors[2].cfg->limit`.

use rigd_base::Failure;

use crate::program::quoted;

const DEEPEST_NESTING: usize = 16;
const MOST_STEPS: usize = 64;

#[derive(Debug, PartialEq, Eq)]
pub struct Path<'t> {
    pub root: &'t str,
    pub steps: Vec<Step<'t>>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step<'t> {
    /// This is `.name` or `->name`. Either looks through a pointer.
    Member(&'t str),
    Index(Index<'t>),
    /// This is `[start..end]`, where the end is not part of it.
    Range(Index<'t>, Index<'t>),
    /// This is a leading `*`.
    Pointee,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Index<'t> {
    Number(u64),
    Variable(Path<'t>),
}

impl<'t> Path<'t> {
    pub fn parse(typed: &'t str) -> Result<Self, Failure> {
        let mut parser = Parser { rest: typed };
        let path = parser.path(0).filter(|_| parser.rest.trim().is_empty());
        path.ok_or_else(|| {
            let place = match parser.rest.trim() {
                "" => "its end".to_owned(),
                rest => quoted(rest),
            };
            Failure::invalid_argument(
                format!("{} cannot be read as a variable, at {place}", quoted(typed)),
                "write it like `cfg.limits[2]`, `buffer[0..16]`, `node->next` or `*pointer`; there \
                 are no casts and no arithmetic",
            )
        })
    }
}

struct Parser<'t> {
    rest: &'t str,
}

impl<'t> Parser<'t> {
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn path(&mut self, depth: usize) -> Option<Path<'t>> {
        if depth > DEEPEST_NESTING {
            return None;
        } else if self.take("*") {
            let mut path = self.path(depth + 1)?;
            path.steps.push(Step::Pointee);
            return Some(path);
        }
        let mut path = match self.take("(") {
            true => self.path(depth + 1).filter(|_| self.take(")"))?,
            false => Path { root: self.root()?, steps: Vec::new() },
        };
        while path.steps.len() < MOST_STEPS {
            let step = if self.take("[") {
                let first = self.index(depth)?;
                let step = match self.take("..") {
                    true => Step::Range(first, self.index(depth)?),
                    false => Step::Index(first),
                };
                self.take("]").then_some(step)?
            } else if !self.rest.starts_with("..") && (self.take(".") || self.take("->")) {
                Step::Member(self.name(0)?)
            } else {
                return Some(path);
            };
            path.steps.push(step);
        }
        None
    }

    fn index(&mut self, depth: usize) -> Option<Index<'t>> {
        if !self.rest.trim_start().starts_with(|first: char| first.is_ascii_digit()) {
            return self.path(depth + 1).map(Index::Variable);
        }
        let digits = self.name(0)?.to_ascii_lowercase();
        let number =
            digits.strip_prefix("0x").map_or(digits.parse(), |hex| u64::from_str_radix(hex, 16));
        number.ok().map(Index::Number)
    }

    /// The name of a file before `::` may have dots and dashes, as in `uart-hal.c::buffer`.
    fn root(&mut self) -> Option<&'t str> {
        let is_of_a_file = |next: char| next.is_alphanumeric() || "_.-+".contains(next);
        let file = self.rest.split_once("::").filter(|(file, _)| file.chars().all(is_of_a_file));
        self.name(file.map_or(0, |(file, _)| file.len()))
    }

    /// Takes a name whose first `known` bytes are not looked at. Anything may stand between the
    /// brackets of a template.
    fn name(&mut self, known: usize) -> Option<&'t str> {
        let (text, mut open) = (self.rest.trim_start(), 0_usize);
        let length = text[known..].find(|next: char| {
            match next {
                '<' | '{' => open += 1,
                '>' | '}' if open > 0 => open -= 1,
                _ => return open == 0 && !next.is_alphanumeric() && !"_:$".contains(next),
            }
            false
        });
        let name;
        (name, self.rest) = text.split_at(length.map_or(text.len(), |length| known + length));
        (!name.is_empty()).then_some(name)
    }
}
