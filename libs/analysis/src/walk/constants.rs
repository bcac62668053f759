//! Constants, and the values that lasting variables start with.

use super::places::{Place, Root};
use super::{Value, Walker};
use crate::program::{Code, Name, Variable, unscoped};
use crate::sources::Site;

const MOST_OPEN_CONSTANTS: usize = 4;

impl Walker<'_, '_> {
    /// The first value of a lasting struct's field, of those whose names fit.
    pub(super) fn initial_field(&mut self, place: &Place, fits: fn(&str) -> bool) -> Option<Value> {
        let is_whole = matches!(place.root, Root::Lasting { .. }) && place.fields.is_empty();
        let variable = self.variable(&place.root_name);
        let Code::List(entries) = variable.filter(|_| is_whole)?.initial.as_ref()? else {
            return None;
        };
        let (_, code) =
            entries.iter().find(|(field, _)| field.iter().any(|(name, _)| fits(name)))?;
        Some(self.value(code))
    }

    /// The value of `name`, if that is an enumerator, a macro, a constant or a function.
    pub(super) fn constant(
        &mut self,
        name: &Name,
        site: Site,
        number: Option<i64>,
    ) -> Option<Value> {
        if self.frame.names.contains_key(name) || &**name == "this" {
            return None;
        }
        let mut value = Value {
            number,
            ids: vec![name.clone()],
            is_certain: true,
            site: Some(site),
            ..Value::default()
        };
        match self.variable(name) {
            Some(variable) if variable.is_constant => {
                let initial = self.initial(variable);
                if !initial.ids.is_empty() || initial.is_address {
                    return Some(initial);
                }
                (value.number, value.is_certain) = (initial.number, initial.number.is_some());
            }
            Some(_) => return None,
            // One whose header is missing.
            None if name.starts_with("g_") || name.ends_with('_') => return None,
            None => {
                self.enter_callback(name, site);
                value.number = number.or_else(|| *self.program.enumerators.get(unscoped(name))?);
                value.is_certain = name.contains("::") || !name.starts_with(char::is_lowercase);
            }
        }
        Some(value)
    }

    pub(super) fn initial(&mut self, variable: &Variable) -> Value {
        let code = variable.initial.as_ref().filter(|_| self.open_constants < MOST_OPEN_CONSTANTS);
        let Some(code) = code else { return Value::default() };
        let names = std::mem::take(&mut self.frame.names);
        self.open_constants += 1;
        let mut value = self.value(code);
        self.open_constants -= 1;
        self.frame.names = names;
        if matches!(code, Code::List(entries) if entries.len() != 1) {
            (value.number, value.is_certain, value.place) = (None, false, None);
        }
        value
    }
}
