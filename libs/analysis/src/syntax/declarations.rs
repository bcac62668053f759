//! Functions, variables, classes and types.

use tree_sitter::Node;

use super::{Reader, children};
use crate::program::{Code, Declared, Function, Name, Variable, unscoped};

/// Templates that stand for what they hold.
const HOLDERS: &[&str] = &["unique_ptr", "shared_ptr", "optional", "atomic", "array", "vector"];

#[derive(Clone, Default)]
pub struct Scope {
    class: Option<Name>,
    is_private: bool,
    /// Whether it lies in a namespace with no name.
    is_hidden: bool,
}

pub struct Declarator<'t> {
    pub declared: Declared,
    /// The list of parameters, if it declares a function.
    pub parameters: Option<Node<'t>>,
    pub value: Option<Node<'t>>,
}

impl Reader<'_> {
    pub(super) fn declarations(&mut self, parent: Node<'_>, scope: &Scope) {
        let mut scope = scope.clone();
        let mut parts = children(parent).into_iter().peekable();
        while let Some(node) = parts.next() {
            match node.kind() {
                "access_specifier" => scope.is_private = self.text(node) == "private",
                // What is left of a function that does not parse.
                "function_declarator" if parent.is_error() => {
                    let is_next = |part: &Node<'_>| part.kind().starts_with("function_de");
                    let rest = std::iter::from_fn(|| parts.next_if(|part| !is_next(part)));
                    let body = Code::Sequence(rest.map(|part| self.code(part)).collect());
                    self.function(node, node, body, &scope);
                }
                _ => self.nested(node, |reader| reader.declaration(node, &scope)),
            }
        }
    }

    pub(super) fn declaration(&mut self, node: Node<'_>, scope: &Scope) {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "function_definition" => {
                if let (Some(declarator), Some(body)) = (field("declarator"), field("body")) {
                    let body = self.code(body);
                    self.function(node, declarator, body, scope);
                }
            }
            "declaration" | "field_declaration" => self.variables(node, scope),
            "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
                self.class(node, scope)
            }
            "type_definition" => {
                field("type").inspect(|written| self.class(*written, scope));
                for declarator in self.declarators(node) {
                    self.alias(declarator.declared.name, declarator.declared.type_name);
                }
            }
            "alias_declaration" => {
                if let Some(name) = field("name") {
                    self.alias(self.name(name), self.type_of(node));
                }
            }
            "namespace_definition" => {
                let is_hidden = scope.is_hidden || field("name").is_none();
                self.declarations(node, &Scope { is_hidden, ..scope.clone() });
            }
            "declaration_list" | "linkage_specification" | "template_declaration" | "ERROR" => {
                self.declarations(node, scope);
            }
            _ => {}
        }
    }

    fn alias(&mut self, name: Name, of: Option<Name>) {
        self.program.aliases.extend(of.filter(|of| *of != name).map(|of| (name, of)));
    }

    fn class(&mut self, node: Node<'_>, scope: &Scope) {
        let body = node.child_by_field_name("body");
        if let Some(body) = body.filter(|body| body.kind() == "field_declaration_list") {
            let (class, is_private) = (self.type_name(node), node.kind() == "class_specifier");
            self.declarations(body, &Scope { class, is_private, ..scope.clone() });
        } else if let Some(list) = body.filter(|body| body.kind() == "enumerator_list") {
            self.enumeration(list);
        }
    }

    fn has_word(&self, node: Node<'_>, word: &str) -> bool {
        node.children(&mut node.walk()).any(|child| self.text(child) == word)
    }

    fn function(&mut self, node: Node<'_>, declarator: Node<'_>, body: Code, scope: &Scope) {
        let Declarator { declared, parameters, .. } = self.declarator(declarator, None);
        let mut scopes = declared.name.rsplit("::");
        let name = Name::from(scopes.next().unwrap_or_default());
        let class = scopes.next().and_then(|scope| scope.split('<').next()).map(Name::from);
        let class = class.or_else(|| scope.class.clone());
        self.note_if_private(&name, scope);
        let lists =
            children(node).into_iter().filter(|child| child.kind() == "field_initializer_list");
        let mut all = Vec::new();
        for initializer in lists.flat_map(children) {
            if let [member, value] = children(initializer)[..] {
                all.push(self.code(value));
                self.give_initial(&self.name(member), class.as_ref(), value);
            }
        }
        all.push(body);
        let function = Function {
            site: self.site(declarator),
            is_static: class.is_none() && (scope.is_hidden || self.has_word(node, "static")),
            returns: self.type_of(node),
            parameters: self.parameters(parameters),
            body: Code::Sequence(all),
            name: name.clone(),
            class,
        };
        self.program.functions_named.entry(name).or_default().push(self.program.functions.len());
        self.program.functions.push(function);
    }

    fn give_initial(&mut self, member: &Name, class: Option<&Name>, value: Node<'_>) {
        let known = class.and_then(|class| self.program.member(class, member));
        let variable = Variable {
            type_name: known.and_then(|known| known.type_name.clone()),
            class: class.cloned(),
            file: self.unit.file,
            initial: Some(self.code(value)),
            ..Variable::default()
        };
        self.program.variables.entry(member.clone()).or_default().push(variable);
    }

    fn note_if_private(&mut self, method: &Name, scope: &Scope) {
        if let Some(class) = scope.class.clone().filter(|_| scope.is_private) {
            self.program.private_methods.insert((class, method.clone()));
        }
    }

    pub(super) fn parameters(&self, list: Option<Node<'_>>) -> Vec<Declared> {
        let one = |parameter: Node<'_>| match parameter.child_by_field_name("declarator") {
            Some(declarator) => Some(self.declarator(declarator, self.type_of(parameter)).declared),
            None => (self.text(parameter) != "void").then(Declared::default),
        };
        list.into_iter().flat_map(children).filter_map(one).collect()
    }

    fn variables(&mut self, node: Node<'_>, scope: &Scope) {
        node.child_by_field_name("type").inspect(|written| self.class(*written, scope));
        for Declarator { declared, parameters, value } in self.declarators(node) {
            if parameters.is_some() {
                // One that overrides is called through its base.
                if !self.text(node).contains(" override ") {
                    self.note_if_private(&declared.name, scope);
                }
                continue;
            }
            let value = value.or(node.child_by_field_name("default_value"));
            let is_const = self.has_word(node, "const") && !self.has_word(node, "volatile");
            let variable = Variable {
                type_name: declared.type_name,
                class: scope.class.clone(),
                file: self.unit.file,
                is_static: scope.is_hidden || self.has_word(node, "static"),
                is_extern: self.has_word(node, "extern"),
                is_constant: self.has_word(node, "constexpr")
                    || (is_const
                        && !declared.is_reference
                        && (!declared.is_pointer || value.is_some())),
                initial: value.map(|value| self.code(value)),
            };
            let name = unscoped(&declared.name).into();
            self.program.variables.entry(name).or_default().push(variable);
        }
    }

    pub(super) fn declarators<'t>(&self, node: Node<'t>) -> Vec<Declarator<'t>> {
        let (type_name, mut cursor) = (self.type_of(node), node.walk());
        let all = node.children_by_field_name("declarator", &mut cursor);
        all.map(|declarator| self.declarator(declarator, type_name.clone())).collect()
    }

    fn declarator<'t>(&self, mut node: Node<'t>, type_name: Option<Name>) -> Declarator<'t> {
        let declared = Declared { type_name, ..Declared::default() };
        let mut found = Declarator { declared, parameters: None, value: None };
        while node.kind().ends_with("declarator") {
            match node.kind() {
                "init_declarator" => found.value = node.child_by_field_name("value"),
                "function_declarator" => found.parameters = node.child_by_field_name("parameters"),
                "reference_declarator" => found.declared.is_reference = true,
                "pointer_declarator" => {
                    (found.declared.is_pointer, found.parameters) = (true, None)
                }
                "array_declarator" => found.declared.is_pointer = true,
                _ => {}
            }
            let inner = node.child_by_field_name("declarator");
            let Some(inner) = inner.or_else(|| children(node).pop()) else { return found };
            node = inner;
        }
        found.declared.name = self.name(node);
        found
    }

    pub(super) fn type_of(&self, node: Node<'_>) -> Option<Name> {
        self.type_name(node.child_by_field_name("type")?)
    }

    /// The type's name, without scopes, pointers and qualifiers.
    fn type_name(&self, mut node: Node<'_>) -> Option<Name> {
        loop {
            let field = |name| node.child_by_field_name(name);
            node = match node.kind() {
                "type_identifier" | "identifier" => return Some(self.name(node)),
                "type_descriptor" => field("type")?,
                "template_type" if HOLDERS.contains(&self.text(field("name")?)) => {
                    field("arguments")?.named_child(0)?
                }
                "struct_specifier" | "union_specifier" if field("name").is_none() => {
                    let typedef = node.parent().filter(|parent| parent.kind() == "type_definition");
                    let name =
                        typedef.and_then(|typedef| typedef.child_by_field_name("declarator"));
                    let place = || format!("{}@{}", self.unit.file.0, node.start_byte()).into();
                    return Some(name.map_or_else(place, |name| self.name(name)));
                }
                _ => field("name")?,
            };
        }
    }
}
