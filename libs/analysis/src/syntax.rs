//! Parsing a preprocessed file with tree-sitter, and adding it to the program.

mod bodies;
mod declarations;
mod enumerations;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rigd_base::text::{printable, shortened};
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::limits;
use crate::preprocess::Unit;
use crate::preprocess::lexer::{Expansion, Token};
use crate::program::{Name, Program};
use crate::sources::{Site, Sources};

struct Reader<'a> {
    unit: &'a Unit,
    /// The tokens, with a space after each.
    text: String,
    /// The offset of each token in `text`.
    starts: Vec<usize>,
    /// The expansions by where they start, each with its end. The outermost comes last.
    expansions: HashMap<usize, Vec<(Rc<Expansion>, usize)>>,
    open_macros: usize,
    depth: usize,
    too_deep: Option<Site>,
    program: &'a mut Program,
}

pub fn add(unit: &Unit, program: &mut Program, sources: &mut Sources<'_>) {
    let mut reader = Reader::new(unit, program);
    let path = &sources.file(unit.file).path;
    let is_cpp = match path.extension().and_then(|extension| extension.to_str()) {
        Some("c") => false,
        Some("h") => unit.tokens.iter().any(|token| {
            ["class", "namespace", "template", "constexpr", "using", "::"].contains(&&*token.text)
        }),
        _ => true,
    };
    let Some(tree) = parse(&reader.text, is_cpp) else {
        let problem = format!("left out: it takes over {} s to parse", limits::PARSE_SECONDS);
        return sources.complain(Site { file: unit.file, line: 1 }, problem);
    };
    reader.declarations(tree.root_node(), &declarations::Scope::default());
    if let Some(site) = reader.too_deep {
        sources.complain(site, format!("the code is nested over {} deep", limits::NESTING));
    }
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        if node.is_missing() {
            let site = reader.site_at(node.start_byte().saturating_sub(1));
            sources.complain(site, format!("does not parse: `{}` is missing", node.kind()));
        } else if node.is_error() {
            let near = printable(&shortened(reader.text(node), 60));
            sources.complain(reader.site(node), format!("does not parse: `{near}`"));
        } else {
            pending.extend(node.children(&mut node.walk()).filter(Node::has_error));
        }
    }
}

fn parse(text: &str, is_cpp: bool) -> Option<Tree> {
    let mut parser = Parser::new();
    let language = if is_cpp { tree_sitter_cpp::LANGUAGE } else { tree_sitter_c::LANGUAGE };
    parser.set_language(&language.into()).expect("the grammars are of tree-sitter's version");
    let deadline = Instant::now() + Duration::from_secs(limits::PARSE_SECONDS);
    let mut in_time = |_: &ParseState| match Instant::now() < deadline {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options))
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

impl<'a> Reader<'a> {
    fn new(unit: &'a Unit, program: &'a mut Program) -> Self {
        let (mut text, mut starts) = (String::new(), Vec::new());
        let mut expansions = HashMap::<_, Vec<_>>::new();
        let mut places = HashMap::new();
        for token in &unit.tokens {
            let start = text.len();
            starts.push(start);
            text += &token.text;
            for expansion in token.expansions() {
                let (first, at) = *places.entry(Rc::as_ptr(expansion)).or_insert_with(|| {
                    let here = expansions.entry(start).or_default();
                    here.push((expansion.clone(), 0));
                    (start, here.len() - 1)
                });
                expansions.entry(first).or_default()[at].1 = text.len();
            }
            // So that a quote that is not closed spoils only its own statement.
            text.push(if token.text.contains(['"', '\'', '#']) { '\n' } else { ' ' });
        }
        Self { unit, text, starts, expansions, open_macros: 0, depth: 0, too_deep: None, program }
    }

    fn text(&self, node: Node<'_>) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn name(&self, node: Node<'_>) -> Name {
        const LONGEST: usize = 512;
        let characters = self.text(node).chars().filter(|&character| character != ' ');
        String::from_iter(characters.take(LONGEST)).into()
    }

    fn token_at(&self, byte: usize) -> Option<&'a Token> {
        self.unit.tokens.get(self.starts.partition_point(|&start| start <= byte).saturating_sub(1))
    }

    fn site(&self, node: Node<'_>) -> Site {
        self.site_at(node.start_byte())
    }

    /// The body of a macro is pointed to only where its use has been pointed to before.
    fn site_at(&self, byte: usize) -> Site {
        let Some(token) = self.token_at(byte) else {
            return Site { file: self.unit.file, line: 1 };
        };
        if self.open_macros == 0 { token.outermost_site() } else { token.site }
    }

    fn nested<T: Default>(&mut self, node: Node<'_>, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= limits::NESTING {
            self.too_deep = self.too_deep.or(Some(self.site(node)));
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}
