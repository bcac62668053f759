//! Defining and expanding macros.

use std::collections::HashMap;
use std::rc::Rc;

use super::arithmetic;
use super::lexer::{Expansion, Kind, Token};
use crate::limits;
use crate::sources::Site;

pub type Table = HashMap<Rc<str>, Rc<Macro>>;

pub struct Macro {
    pub parameters: Option<Vec<Rc<str>>>,
    variadic: bool,
    body: Vec<Token>,
}

impl Macro {
    /// `tokens` follow `#define`.
    pub fn parse(tokens: &[Token]) -> Option<(Rc<str>, Self)> {
        let (name, rest) = tokens.split_first().filter(|(name, _)| name.kind == Kind::Word)?;
        if !rest.first().is_some_and(|token| token.is("(") && !token.after_space) {
            let plain = Self { parameters: None, variadic: false, body: rest.to_vec() };
            return Some((name.text.clone(), plain));
        }
        let (list, body) = rest.split_at(rest.iter().position(|token| token.is(")"))?);
        let words = list.iter().filter(|token| token.kind == Kind::Word);
        let mut parameters: Vec<_> = words.map(|token| token.text.clone()).collect();
        let variadic = list.last().is_some_and(|token| token.is("..."));
        if variadic && list[list.len() - 2].kind != Kind::Word {
            parameters.push("__VA_ARGS__".into());
        }
        let body = body[1..].to_vec();
        Some((name.text.clone(), Self { parameters: Some(parameters), variadic, body }))
    }

    /// Whether it is a number, such as `((Com_SignalIdType)3u)` or `(BASE + 1)`. Those are left in
    /// the code, because the name of an id says which signal it is.
    fn is_number(&self) -> bool {
        let is_plain = |(at, token): (usize, &Token)| match token.kind {
            Kind::Word => match &self.body[at + 1..] {
                [close, value, ..] if close.is(")") && value.kind == Kind::Number => true,
                [open, ..] if open.is("(") => false,
                _ => !token.text.contains(char::is_lowercase),
            },
            Kind::Mark => !["[", ".", "->", "=", ",", "{", ";"].contains(&&*token.text),
            Kind::Number => true,
            Kind::Quoted => false,
        };
        self.parameters.is_none()
            && self.body.iter().any(|token| token.kind == Kind::Number)
            && self.body.iter().enumerate().all(is_plain)
    }
}

pub struct Expander<'a> {
    pub defined: &'a Table,
    /// The macros that are tried for names which are not defined.
    pub fallback: &'a Table,
    /// The tokens that may still be made.
    pub budget: &'a mut usize,
    /// The place where a limit was first met.
    pub stopped: Option<Site>,
}

impl Expander<'_> {
    pub fn expand(&mut self, tokens: &[Token], depth: usize) -> Vec<Token> {
        let mut pending: Vec<Token> = tokens.iter().rev().cloned().collect();
        let mut done = Vec::with_capacity(tokens.len());
        while let Some(mut token) = pending.pop() {
            let found = self.defined.get(&token.text).or_else(|| self.fallback.get(&token.text));
            let applies = |definition: &&Rc<Macro>| {
                (definition.parameters.is_none() || pending.last().is_some_and(|next| next.is("(")))
                    && token.expansions().all(|outer| outer.name != token.text)
            };
            let Some(definition) = found.filter(applies).cloned() else {
                done.push(token);
                continue;
            };
            let depth = depth + token.expansions().count();
            if depth >= limits::MACRO_DEPTH || *self.budget == 0 {
                self.stopped.get_or_insert(token.outermost_site());
                done.push(token);
            } else if definition.is_number() {
                let body = self.substitute(&token, &definition, &[], depth);
                let body = self.expand(&body, depth + 1);
                token.value = arithmetic::evaluate(&body, &mut |_| None);
                done.push(token);
            } else if let Some(arguments) = self.arguments(&definition, &mut pending) {
                let made = self.substitute(&token, &definition, &arguments, depth);
                pending.extend(made.into_iter().rev());
            } else {
                done.push(token);
            }
        }
        done
    }

    fn spend(&mut self, tokens: usize) {
        *self.budget = self.budget.saturating_sub(tokens);
    }

    /// Takes them off `pending`, which is in reverse.
    fn arguments(&mut self, of: &Macro, pending: &mut Vec<Token>) -> Option<Vec<Vec<Token>>> {
        let Some(parameters) = &of.parameters else { return Some(Vec::new()) };
        let (mut arguments, mut open) = (vec![Vec::new()], 0);
        for at in (0..pending.len() - 1).rev() {
            self.spend(1);
            match &*pending[at].text {
                ")" if open == 0 => {
                    pending.truncate(at);
                    return Some(arguments);
                }
                "," if open == 0 && !(of.variadic && arguments.len() >= parameters.len()) => {
                    arguments.push(Vec::new());
                    continue;
                }
                "(" => open += 1,
                ")" => open -= 1,
                _ => {}
            }
            arguments.last_mut()?.push(pending[at].clone());
        }
        None
    }

    fn substitute(
        &mut self,
        name: &Token,
        definition: &Macro,
        arguments: &[Vec<Token>],
        depth: usize,
    ) -> Vec<Token> {
        let origin = Some(Rc::new(Expansion {
            name: name.text.clone(),
            site: name.site,
            takes_arguments: definition.parameters.is_some(),
            outer: name.origin.clone(),
        }));
        let argument = |token: &Token| {
            let parameters = definition.parameters.as_ref()?;
            let at = parameters.iter().position(|parameter| *parameter == token.text)?;
            Some(arguments.get(at).map_or(&[][..], Vec::as_slice))
        };
        let (body, mut made) = (&definition.body, Vec::<Token>::new());
        let mut left_is_empty = false;
        for (at, token) in
            body.iter().enumerate().filter(|(_, token)| !token.is("#") && !token.is("##"))
        {
            let follows = |text| at > 0 && body[at - 1].is(text);
            let is_pasted = follows("##") || body.get(at + 1).is_some_and(|next| next.is("##"));
            let own = Token { origin: origin.clone(), ..token.clone() };
            let mut part = match argument(token) {
                Some(given) if follows("#") => {
                    let text = String::from_iter(given.iter().map(|token| &*token.text));
                    self.spend(text.len() / 16);
                    let text = format!("\"{}\"", text.replace(['"', '\\', '\n'], ""));
                    vec![Token { text: text.into(), kind: Kind::Quoted, ..own }]
                }
                Some(given) if is_pasted => given.to_vec(),
                Some(given) => self.expand(given, depth + 1),
                None => vec![own],
            };
            self.spend(part.len() + 1);
            let is_empty = part.is_empty();
            match made.last_mut().filter(|_| follows("##") && !left_is_empty) {
                Some(left) if left.is(",") => drop(made.pop_if(|_| is_empty)),
                Some(left) if !is_empty => {
                    left.text = format!("{}{}", left.text, part.remove(0).text).into();
                    (left.origin, left.value) = (origin.clone(), None);
                    self.spend(left.text.len() / 16);
                }
                _ => {}
            }
            left_is_empty = is_empty && (left_is_empty || !follows("##"));
            made.append(&mut part);
            if *self.budget == 0 {
                self.stopped.get_or_insert(name.outermost_site());
                break;
            }
        }
        made
    }
}
