//! Filling in parameters: `$name` as a whole value, and `${name}` within text.

use std::cell::Cell;
use std::collections::BTreeMap;

use rigd_base::suggest;
use rigd_base::text::shortened;

use super::node::{Entry, Kind, Node, weight_of};
use super::yaml::{Budget, DEEPEST};
use crate::plan::Place;

/// Where something is wrong, and what.
pub(super) type Mistake = (Place, String);

pub(super) struct Scope<'a>(BTreeMap<&'a str, Param<'a>>);

struct Param<'a> {
    value: &'a Node,
    is_used: Cell<bool>,
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

impl<'a> Scope<'a> {
    /// If two parameters have one name, the later holds.
    pub fn new(params: impl IntoIterator<Item = &'a Entry>) -> Self {
        let param = |entry: &'a Entry| Param { value: &entry.value, is_used: Cell::new(false) };
        Self(params.into_iter().map(|entry| (&*entry.key, param(entry))).collect())
    }

    /// Whether the parameter has been filled in anywhere.
    pub fn is_used(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|param| param.is_used.get())
    }

    pub fn without_value(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, param)| param.value.is_null()).map(|(name, _)| *name)
    }

    pub fn fill(&self, node: &Node, budget: &mut Budget) -> Result<Node, Mistake> {
        let here = |problem| (node.place.clone(), problem);
        budget.spend(1).map_err(here)?;
        if let Some(name) = self.whole(node) {
            // It keeps its own place, which is where a wrong value has to be mended.
            let value = self.value(name).map_err(here)?;
            let (weight, levels) = value.size();
            budget.spend(weight).map_err(here)?;
            if levels > DEEPEST {
                return Err(here(format!("`{name}` nests deeper than {DEEPEST}")));
            }
            return Ok(value.clone());
        }
        let kind = match &node.kind {
            Kind::Null => Kind::Null,
            Kind::Plain(text) => Kind::Plain(self.in_text(text, budget).map_err(here)?),
            Kind::Quoted(text) => Kind::Quoted(self.in_text(text, budget).map_err(here)?),
            Kind::List(items) => Kind::List(
                items.iter().map(|item| self.fill(item, budget)).collect::<Result<_, _>>()?,
            ),
            Kind::Map(entries) => {
                let entry = |Entry { key, place, value }: &Entry| {
                    let key = self.in_text(key, budget).map_err(here)?;
                    Ok(Entry { key, place: place.clone(), value: self.fill(value, budget)? })
                };
                Kind::Map(entries.iter().map(entry).collect::<Result<_, _>>()?)
            }
        };
        Ok(Node { place: node.place.clone(), kind })
    }

    /// The parameter that is all of `node`. In quotes, `$GPGGA` is text unless it is a parameter.
    fn whole<'n>(&self, node: &'n Node) -> Option<&'n str> {
        let rest = node.text()?.strip_prefix('$')?;
        let is_meant = matches!(node.kind, Kind::Plain(_)) || self.0.contains_key(rest);
        let braced = rest.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        braced.or(is_meant.then_some(rest)).filter(|name| is_name(name))
    }

    fn value(&self, name: &str) -> Result<&'a Node, String> {
        let param = self.0.get(name).inspect(|param| param.is_used.set(true));
        param.map(|param| param.value).ok_or_else(|| {
            let guess = suggest::did_you_mean(name, self.0.keys().copied());
            format!(
                "there is no parameter `{}` under `params` or `sweeps`{guess}",
                shortened(name, 64)
            )
        })
    }

    fn in_text(&self, mut rest: &str, budget: &mut Budget) -> Result<String, String> {
        budget.spend(weight_of(rest) - 1)?;
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            text += before;
            if before.ends_with('$') {
                text.push('{');
                rest = after;
                continue;
            }
            let (name, after) =
                after.split_once('}').ok_or("`${` is not closed; `$${` stands for itself")?;
            let value = self.value(name)?.text();
            let value = value.ok_or_else(|| format!("`{name}` cannot stand within text"))?;
            budget.spend(weight_of(value))?;
            text += value;
            rest = after;
        }
        Ok(text + rest)
    }
}
