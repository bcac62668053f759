//! The C preprocessor, for code whose build settings and system headers are not at hand.

pub mod arithmetic;
pub mod lexer;
mod macros;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use lexer::{Kind, Piece, Token};
use macros::{Expander, Macro, Table};
use rigd_base::Failure;
use rigd_base::text::{printable, shortened};

use crate::limits;
use crate::sources::{FileId, Site, Sources};

/// What AUTOSAR's and the compilers' own headers define.
const USUAL_MACROS: &str = include_str!("preprocess/usual.h");

/// The live code of one file, with its macros expanded.
pub struct Unit {
    pub file: FileId,
    pub tokens: Vec<Token>,
}

struct Preprocessor<'a, 's, F> {
    sources: &'a mut Sources<'s>,
    emit: F,
    headers: HashMap<FileId, Rc<Vec<Piece>>>,
    emitted: HashSet<FileId>,
    /// The headers that the file which is being compiled has included.
    included: HashSet<FileId>,
    defined: Table,
    fallback: Table,
    undefined: BTreeSet<String>,
}

struct Conditional {
    site: Site,
    live: bool,
    /// Whether no later branch can be live.
    settled: bool,
}

/// Emits each file once. Returns the macros that kept some of the component's code out by not
/// being defined.
pub fn each_unit(
    sources: &mut Sources<'_>,
    defines: &[String],
    emit: impl FnMut(Unit, &mut Sources<'_>),
) -> Result<BTreeSet<String>, Failure> {
    let given = given_macros(defines)?;
    let mut preprocessor = Preprocessor {
        sources,
        emit,
        headers: HashMap::new(),
        emitted: HashSet::new(),
        included: HashSet::new(),
        defined: Table::new(),
        fallback: macros_in(&lexer::pieces(USUAL_MACROS, FileId(0)).0).collect(),
        undefined: BTreeSet::new(),
    };
    // A header may reach a file through another that is missing, or through the compiler's flags.
    for file in (0..preprocessor.sources.files.len()).map(FileId) {
        if preprocessor.sources.file(file).is_header() {
            let pieces = preprocessor.pieces(file);
            let top = pieces.iter().scan(0, |open, piece| {
                if let Piece::Directive(tokens) = piece {
                    *open += match tokens.first().map(|token| &*token.text) {
                        Some("if" | "ifdef") => 1,
                        Some("endif") if *open > 0 => -1,
                        _ => 0,
                    };
                }
                Some((*open == 0).then_some(piece))
            });
            let with_arguments =
                macros_in(top.flatten()).filter(|found| found.1.parameters.is_some());
            preprocessor.fallback.extend(with_arguments);
        }
    }
    // A header is best read as a source file sees it, so those that none includes come last.
    for headers_too in [false, true] {
        let mut file = FileId(0);
        while let Some(source) = preprocessor.sources.files.get(file.0) {
            if (headers_too || !source.is_header()) && !preprocessor.emitted.contains(&file) {
                (preprocessor.defined, preprocessor.included) = (given.clone(), HashSet::new());
                preprocessor.read(file, 0);
            }
            file.0 += 1;
        }
    }
    Ok(preprocessor.undefined)
}

fn macros_in<'a>(
    pieces: impl IntoIterator<Item = &'a Piece>,
) -> impl Iterator<Item = (Rc<str>, Rc<Macro>)> {
    pieces.into_iter().filter_map(|piece| match piece {
        Piece::Directive(tokens) if tokens.first()?.is("define") => {
            Macro::parse(&tokens[1..]).map(|(name, definition)| (name, Rc::new(definition)))
        }
        _ => None,
    })
}

fn given_macros(defines: &[String]) -> Result<Table, Failure> {
    let parse = |typed: &String| {
        let bare = typed.trim().trim_start_matches("-D");
        let (name, value) = bare.split_once('=').unwrap_or((bare, "1"));
        let (pieces, _) = lexer::pieces(&format!("#define {name} {value}"), FileId(0));
        let found = macros_in(&pieces).next().filter(|(defined, _)| name.starts_with(&**defined));
        found.ok_or_else(|| {
            let summary = format!("`{}` does not define a macro", shortened(typed, 64));
            Failure::invalid_argument(printable(&summary), "write NAME or NAME=VALUE")
        })
    };
    defines.iter().map(parse).collect()
}

impl<F: FnMut(Unit, &mut Sources<'_>)> Preprocessor<'_, '_, F> {
    fn pieces(&mut self, file: FileId) -> Rc<Vec<Piece>> {
        if let Some(known) = self.headers.get(&file) {
            return known.clone();
        }
        let (pieces, endless) = lexer::pieces(&self.sources.file(file).text, file);
        if let Some(line) = endless {
            self.sources.complain(Site { file, line }, "this comment does not end");
        }
        let pieces = Rc::new(pieces);
        if self.sources.file(file).is_header() {
            self.headers.insert(file, pieces.clone());
        }
        pieces
    }

    fn read(&mut self, file: FileId, depth: usize) {
        if !self.included.insert(file) {
            return;
        }
        let is_new = self.emitted.insert(file);
        let (mut tokens, mut budget) = (Vec::new(), limits::MACRO_TOKENS);
        let mut open = Vec::<Conditional>::new();
        for piece in self.pieces(file).iter() {
            let live = open.last().is_none_or(|branch| branch.live);
            let (name, rest) = match piece {
                Piece::Code(code) if live && is_new => {
                    tokens.extend(self.expand(code, &mut budget));
                    continue;
                }
                Piece::Directive(line) if !line.is_empty() => (&line[0], &line[1..]),
                _ => continue,
            };
            match &*name.text {
                "if" | "ifdef" | "ifndef" => {
                    let holds = live && self.holds(name, rest, &mut budget);
                    let settled = holds || !live;
                    open.push(Conditional { site: name.site, live: holds, settled });
                }
                "elif" | "elifdef" | "elifndef" | "else" => {
                    if let Some(last) = open.last_mut() {
                        last.live = !last.settled && self.holds(name, rest, &mut budget);
                        last.settled |= last.live;
                    }
                }
                "endif" => drop(open.pop()),
                _ if !live => {}
                "define" => self.defined.extend(macros_in([piece])),
                "undef" => drop(rest.first().and_then(|token| self.defined.remove(&token.text))),
                "include" if depth >= limits::INCLUDE_DEPTH => {
                    self.sources.complain(name.site, format!("includes are over {depth} deep"));
                }
                "include" => {
                    let path = String::from_iter(rest.iter().map(|token| &*token.text));
                    let path = path.trim_matches(['"', '<', '>']);
                    if let Some(header) = self.sources.include(file, path) {
                        self.read(header, depth + 1);
                    }
                }
                _ => {}
            }
        }
        if let Some(unclosed) = open.first() {
            self.sources.complain(unclosed.site, "this #if has no #endif");
        }
        if is_new {
            (self.emit)(Unit { file, tokens }, self.sources);
        }
    }

    fn expand(&mut self, tokens: &[Token], budget: &mut usize) -> Vec<Token> {
        let (defined, fallback) = (&self.defined, &self.fallback);
        let mut expander = Expander { defined, fallback, budget, stopped: None };
        let tokens = expander.expand(tokens, 0);
        if let Some(site) = expander.stopped {
            let (depth, count) = (limits::MACRO_DEPTH, limits::MACRO_TOKENS);
            let problem = format!("macros are over {depth} deep, or make over {count} tokens");
            self.sources.complain(site, problem);
        }
        tokens
    }

    fn holds(&mut self, directive: &Token, condition: &[Token], budget: &mut usize) -> bool {
        let mut missing = Vec::new();
        let mut is_defined = |name: &Token| {
            let found = self.defined.contains_key(&name.text);
            missing.extend((!found).then(|| name.text.to_string()));
            found
        };
        let holds = match &*directive.text {
            "else" => true,
            "ifdef" | "elifdef" => condition.first().is_some_and(is_defined),
            "ifndef" | "elifndef" => !condition.first().is_some_and(is_defined),
            _ => {
                let (mut plain, mut rest) = (Vec::new(), condition);
                while let [first, after @ ..] = rest {
                    let (name, after) = match after {
                        [open, name, _, after @ ..] if first.is("defined") && open.is("(") => {
                            (Some(name), after)
                        }
                        [name, after @ ..] if first.is("defined") => (Some(name), after),
                        _ => (None, after),
                    };
                    plain.push(match name.map(|name| if is_defined(name) { "1" } else { "0" }) {
                        Some(digit) => {
                            Token { text: digit.into(), kind: Kind::Number, ..first.clone() }
                        }
                        None => first.clone(),
                    });
                    rest = after;
                }
                let value = arithmetic::evaluate(&self.expand(&plain, budget), &mut |name| {
                    missing.push(name.text.to_string());
                    Some(0)
                });
                value.is_none_or(|number| number != 0)
            }
        };
        if !holds && self.sources.file(directive.site.file).own {
            self.undefined.extend(missing.into_iter().filter(|name| !name.starts_with("__")));
        }
        holds
    }
}
