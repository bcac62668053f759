//! Statements and expressions.

use tree_sitter::Node;

use super::declarations::Scope;
use super::{Reader, children};
use crate::conventions::frames::width_in;
use crate::preprocess::arithmetic;
use crate::program::{Call, Code, Name, unscoped};

impl Reader<'_> {
    pub(super) fn code(&mut self, node: Node<'_>) -> Code {
        self.nested(node, |reader| reader.in_macro(node))
    }

    /// Wraps the code in the macro that it came from, if it is all that the macro made.
    fn in_macro(&mut self, node: Node<'_>) -> Code {
        let callee_end = node.child_by_field_name("function").map(|callee| callee.end_byte());
        let is_whole = |end: usize| match node.kind() {
            "expression_statement" => false,
            "do_statement" | "if_statement" => node.end_byte() <= end + " ;".len(),
            _ => node.end_byte() <= end || callee_end == Some(end),
        };
        let here = self.expansions.get_mut(&node.start_byte());
        let Some((expansion, _)) = here.and_then(|ending| ending.pop_if(|(_, end)| is_whole(*end)))
        else {
            return self.bare(node);
        };
        let outermost =
            std::iter::successors(Some(&expansion), |expansion| expansion.outer.as_ref()).last();
        let site = outermost.filter(|_| self.open_macros == 0).unwrap_or(&expansion).site;
        self.open_macros += 1;
        let code = Box::new(self.code(node));
        self.open_macros -= 1;
        let takes_arguments = expansion.takes_arguments || callee_end.is_some();
        Code::Macro { name: expansion.name.clone(), site, takes_arguments, code }
    }

    fn part(&mut self, node: Node<'_>, field: &str) -> Box<Code> {
        Box::new(node.child_by_field_name(field).map(|child| self.code(child)).unwrap_or_default())
    }

    fn each(&mut self, nodes: Vec<Node<'_>>) -> Vec<Code> {
        nodes.into_iter().map(|node| self.code(node)).collect()
    }

    fn all(&mut self, nodes: Vec<Node<'_>>) -> Code {
        match nodes[..] {
            [only] => self.code(only),
            _ => Code::Sequence(self.each(nodes)),
        }
    }

    fn bare(&mut self, node: Node<'_>) -> Code {
        let field = |name| node.child_by_field_name(name);
        let operator = field("operator").map_or("", |operator| operator.kind());
        let site = self.site(node);
        match node.kind() {
            "identifier" | "qualified_identifier" | "type_identifier" | "this" => {
                let value = self.token_at(node.start_byte()).and_then(|token| token.value);
                Code::Name(self.name(node), site, value)
            }
            "number_literal" => {
                arithmetic::number(self.text(node)).map_or(Code::Nothing, Code::Number)
            }
            "true" => Code::Number(1),
            "false" => Code::Number(0),
            "string_literal" => Code::Text(self.text(node).trim_matches('"').into()),
            "field_expression" => match field("field") {
                Some(name) => {
                    Code::Field(self.part(node, "argument"), self.name(name), self.site(name))
                }
                None => Code::Nothing,
            },
            "subscript_expression" => {
                let index = if field("index").is_some() { "index" } else { "indices" };
                Code::Index(self.part(node, "argument"), self.part(node, index), site)
            }
            "pointer_expression" if operator == "&" => Code::AddressOf(self.part(node, "argument")),
            "pointer_expression" => Code::Pointee(self.part(node, "argument")),
            "cast_expression" | "compound_literal_expression" => {
                // The width of `(uint16_t *)` says which bytes an index means.
                let written = field("type").map(|written| self.name(written));
                let wide = written.filter(|name| name.ends_with('*') && width_in(name).is_some());
                Code::Cast(self.type_of(node).or(wide), self.part(node, "value"))
            }
            "unary_expression" if operator == "!" => Code::Not(self.part(node, "argument")),
            "unary_expression" if operator == "~" => {
                Code::Binary("^".into(), self.part(node, "argument"), Box::new(Code::Number(!0)))
            }
            "unary_expression" => {
                Code::Binary("".into(), self.part(node, "argument"), Box::default())
            }
            "binary_expression" => {
                Code::Binary(operator.into(), self.part(node, "left"), self.part(node, "right"))
            }
            "assignment_expression" => Code::Assign {
                destination: self.part(node, "left"),
                value: self.part(node, "right"),
                operator: (operator != "=").then(|| operator.trim_end_matches('=').into()),
            },
            "update_expression" => {
                let destination = self.part(node, "argument");
                Code::Assign { destination, value: Box::default(), operator: Some("".into()) }
            }
            "call_expression" => self.call(node),
            "initializer_list" | "argument_list" => self.list(node),
            "declaration" => self.locals(node),
            "if_statement" | "conditional_expression" => Code::If {
                condition: self.part(node, "condition"),
                then: self.part(node, "consequence"),
                otherwise: self.part(node, "alternative"),
            },
            "while_statement" | "for_statement" => {
                let (start, condition) =
                    (self.part(node, "initializer"), self.part(node, "condition"));
                let body =
                    Code::Sequence(vec![*self.part(node, "update"), *self.part(node, "body")]);
                let is_endless = field("condition")
                    .is_none_or(|condition| ["( 1 )", "( true )"].contains(&self.text(condition)))
                    && !self.text(node).contains(" break ");
                let after = if is_endless { Code::Jump } else { Code::Nothing };
                Code::Sequence(vec![*start, Code::Loop { condition, body: Box::new(body) }, after])
            }
            "do_statement" => {
                let body =
                    Code::Sequence(vec![*self.part(node, "condition"), *self.part(node, "body")]);
                Code::Loop { condition: Box::default(), body: Box::new(body) }
            }
            "for_range_loop" => {
                let declarator = self.declarators(node).pop();
                let declared = declarator.map(|found| found.declared).unwrap_or_default();
                let each = Code::Declare(declared, site, self.part(node, "right"));
                let body = self.part(node, "body");
                Code::Sequence(vec![each, Code::Loop { condition: Box::default(), body }])
            }
            "switch_statement" => self.switch(node),
            "lambda_expression" => {
                let list = field("declarator")
                    .and_then(|declarator| declarator.child_by_field_name("parameters"));
                Code::Lambda(self.parameters(list), self.part(node, "body"))
            }
            "catch_clause" => Code::Labelled(self.part(node, "body")),
            "labeled_statement" | "case_statement" => {
                Code::Labelled(Box::new(self.all(children(node))))
            }
            "return_statement" => Code::Return(Box::new(self.all(children(node)))),
            "break_statement" => Code::Break,
            "continue_statement" | "goto_statement" => Code::Jump,
            // A brace is missing above it.
            "function_definition" => {
                self.declaration(node, &Scope::default());
                Code::Nothing
            }
            "sizeof_expression" | "alignof_expression" | "decltype" | "type_definition" => {
                Code::Nothing
            }
            _ => self.all(children(node)),
        }
    }

    fn call(&mut self, node: Node<'_>) -> Code {
        let Some(mut callee) = node.child_by_field_name("function") else { return Code::Nothing };
        let (mut receiver, mut scopes, mut template_arguments) = (None, String::new(), Vec::new());
        loop {
            let field = |name| callee.child_by_field_name(name);
            let inner = match callee.kind() {
                "field_expression" => {
                    receiver = Some(*self.part(callee, "argument"));
                    field("field")
                }
                "qualified_identifier" => {
                    scopes.extend(field("scope").map(|scope| format!("{}::", self.name(scope))));
                    field("name")
                }
                "template_function" | "template_method" => {
                    template_arguments = field("arguments").map(children).unwrap_or_default();
                    field("name")
                }
                "parenthesized_expression" | "pointer_expression" | "dependent_name" => {
                    callee.named_child(0)
                }
                _ => None,
            };
            let Some(inner) = inner else { break };
            callee = inner;
        }
        let name = Name::from(scopes + &self.name(callee));
        let list = node.child_by_field_name("arguments").map(children).unwrap_or_default();
        // `(uint8)(x)` reads as a call where the type is not known.
        let is_cast = node.child(0).is_some_and(|first| first.kind() == "parenthesized_expression")
            && list.len() == 1
            && receiver.is_none()
            && !self.program.functions_named.contains_key(&name);
        if name.ends_with("_cast") || is_cast || callee.kind() == "primitive_type" {
            let type_name = template_arguments.first().and_then(|argument| self.type_of(*argument));
            return Code::Cast(type_name, Box::new(self.all(list)));
        }
        if !callee.kind().ends_with("identifier") {
            receiver = Some(self.code(callee));
        }
        self.program.callers.entry(unscoped(&name).into()).or_default().insert(self.unit.file);
        Code::Call(Box::new(Call {
            name,
            receiver,
            template_arguments: self.each(template_arguments),
            arguments: self.each(list),
            site: self.site(callee),
        }))
    }

    fn list(&mut self, node: Node<'_>) -> Code {
        let entry = |item: Node<'_>| {
            if item.kind() != "initializer_pair" {
                return (None, self.code(item));
            }
            let fields =
                children(item).into_iter().filter(|child| child.kind() == "field_designator");
            let names = fields.filter_map(|designator| designator.named_child(0)).take(8);
            let names: Vec<_> = names.map(|name| (self.name(name), self.site(name))).collect();
            let mut entry = (None, *self.part(item, "value"));
            for name in names.into_iter().rev() {
                entry =
                    (Some(name), if entry.0.is_some() { Code::List(vec![entry]) } else { entry.1 });
            }
            entry
        };
        Code::List(children(node).into_iter().map(entry).collect())
    }

    fn locals(&mut self, node: Node<'_>) -> Code {
        if self.text(node).starts_with("extern ") {
            self.declaration(node, &Scope::default());
            return Code::Nothing;
        }
        let (site, mut all) = (self.site(node), Vec::new());
        for declarator in
            self.declarators(node).into_iter().filter(|declarator| declarator.parameters.is_none())
        {
            let value = declarator.value.or(node.child_by_field_name("value"));
            let value = value.map(|value| self.code(value)).unwrap_or_default();
            all.push(Code::Declare(declarator.declared, site, Box::new(value)));
        }
        Code::Sequence(all)
    }

    fn switch(&mut self, node: Node<'_>) -> Code {
        let body = node.child_by_field_name("body").map(children).unwrap_or_default();
        let case = |case: Node<'_>| {
            let label = case.child_by_field_name("value");
            let rest = children(case).into_iter().filter(|child| Some(*child) != label).collect();
            (label.map(|label| self.code(label)), self.all(rest))
        };
        let cases = body.into_iter().map(case).collect();
        Code::Switch(self.part(node, "condition"), cases)
    }
}
