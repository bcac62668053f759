//! What is kept of the code: who calls whom, and where values go.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::sources::{FileId, Site};

pub type Name = Rc<str>;

#[derive(Default)]
pub struct Program {
    pub functions: Vec<Function>,
    /// The indices of the functions, by their names without class or namespace.
    pub functions_named: HashMap<Name, Vec<usize>>,
    /// The variables outside functions, and the members of structs and classes.
    pub variables: HashMap<Name, Vec<Variable>>,
    /// What each `typedef` and `using` stands for.
    pub aliases: HashMap<Name, Name>,
    /// An enumerator has no number where that is not known, or where two of one name differ.
    pub enumerators: HashMap<Name, Option<i64>>,
    /// Class and name.
    pub private_methods: HashSet<(Name, Name)>,
    /// The files in which each name is called.
    pub callers: HashMap<Name, HashSet<FileId>>,
}

pub struct Function {
    pub name: Name,
    pub class: Option<Name>,
    pub site: Site,
    /// Whether only its own file can call it.
    pub is_static: bool,
    pub returns: Option<Name>,
    pub parameters: Vec<Declared>,
    pub body: Code,
}

#[derive(Clone, Default)]
pub struct Declared {
    pub name: Name,
    pub type_name: Option<Name>,
    pub is_reference: bool,
    pub is_pointer: bool,
}

#[derive(Default)]
pub struct Variable {
    pub type_name: Option<Name>,
    pub class: Option<Name>,
    pub file: FileId,
    pub is_static: bool,
    pub is_extern: bool,
    pub is_constant: bool,
    pub initial: Option<Code>,
}

/// A statement or an expression.
#[derive(Default)]
pub enum Code {
    #[default]
    Nothing,
    Number(i64),
    Text(Name),
    /// A name with its scopes, as in `Signal::Speed`, and its value if it is a macro for a number.
    Name(Name, Site, Option<i64>),
    Field(Box<Code>, Name, Site),
    Index(Box<Code>, Box<Code>, Site),
    AddressOf(Box<Code>),
    Pointee(Box<Code>),
    Cast(Option<Name>, Box<Code>),
    Not(Box<Code>),
    Binary(Name, Box<Code>, Box<Code>),
    Assign {
        destination: Box<Code>,
        value: Box<Code>,
        /// The `|` of `|=`.
        operator: Option<Name>,
    },
    Call(Box<Call>),
    /// What a macro expanded to.
    Macro {
        name: Name,
        site: Site,
        takes_arguments: bool,
        code: Box<Code>,
    },
    /// Braces with values, some of them for named fields.
    List(Vec<(Option<(Name, Site)>, Code)>),
    Declare(Declared, Site, Box<Code>),
    Sequence(Vec<Code>),
    If {
        condition: Box<Code>,
        then: Box<Code>,
        otherwise: Box<Code>,
    },
    Loop {
        condition: Box<Code>,
        body: Box<Code>,
    },
    /// Each case has its label, or none for `default`.
    Switch(Box<Code>, Vec<(Option<Code>, Code)>),
    Lambda(Vec<Declared>, Box<Code>),
    Labelled(Box<Code>),
    Return(Box<Code>),
    Break,
    /// `continue` or `goto`.
    Jump,
}

pub struct Call {
    /// The name, with its scopes.
    pub name: Name,
    pub receiver: Option<Code>,
    pub template_arguments: Vec<Code>,
    pub arguments: Vec<Code>,
    pub site: Site,
}

/// `Speed` for `bus::Signal::Speed`.
pub fn unscoped(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

impl Program {
    /// The variable that `name` means in `file`, within a method of `class`.
    pub fn variable(&self, name: &str, class: Option<&Name>, file: FileId) -> Option<&Variable> {
        let (scoped, name) = (name.contains("::"), unscoped(name));
        let visible = |variable: &&Variable| match &variable.class {
            Some(owner) => Some(owner) == class || (scoped && variable.is_static),
            None => !variable.is_static || variable.file == file || variable.is_constant,
        };
        let all = self.variables.get(name)?.iter().filter(visible);
        all.max_by_key(|variable| {
            (
                variable.class.is_some(),
                variable.initial.is_some(),
                !variable.is_extern,
                variable.file == file,
            )
        })
    }

    pub fn member(&self, class: &str, name: &str) -> Option<&Variable> {
        let all = self.variables.get(name)?.iter();
        let names = [Some(class), Some(self.real_type(class))];
        let of_class = |variable: &&Variable| names.contains(&variable.class.as_deref());
        all.filter(of_class).max_by_key(|variable| variable.initial.is_some())
    }

    pub fn real_type<'a>(&'a self, name: &'a str) -> &'a str {
        const MOST_ALIASES: usize = 8;
        let chain = std::iter::successors(Some(name), |alias| {
            self.aliases.get(*alias).map(|aliased| &**aliased)
        });
        chain.take(MOST_ALIASES).last().unwrap_or(name)
    }

    /// Whether cantools made functions for the struct `STEM_t`.
    pub fn has_packer(&self, stem: &str) -> bool {
        let names = [format!("{stem}_pack"), format!("{stem}_unpack")];
        names.iter().any(|name| self.functions_named.contains_key(&**name))
    }

    pub fn is_private(&self, function: &Function) -> bool {
        let key = |class: &Name| (class.clone(), function.name.clone());
        function.class.as_ref().is_some_and(|class| self.private_methods.contains(&key(class)))
    }
}
