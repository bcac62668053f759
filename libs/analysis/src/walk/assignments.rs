//! Declarations and assignments.

use super::places::Place;
use super::{Value, Walker};
use crate::conventions::has_word;
use crate::program::{Code, Declared};
use crate::sources::Site;

impl Walker<'_, '_> {
    pub(super) fn declare(&mut self, declared: &Declared, site: Site, code: &Code) -> Value {
        if matches!(code, Code::List(_) | Code::Nothing) {
            let place = self.new_local(&declared.name, declared.type_name.clone(), site);
            return self.initialize(&place, code);
        }
        let value = self.value(code).stored();
        self.bind(declared, site, value.clone());
        value
    }

    pub(super) fn initialize(&mut self, place: &Place, code: &Code) -> Value {
        match code {
            Code::List(entries) if entries.iter().any(|(name, _)| name.is_some()) => {
                for (name, code) in entries {
                    match name {
                        Some((name, site)) => {
                            self.initialize(&self.field(place.clone(), name, *site), code)
                        }
                        None => self.value(code),
                    };
                }
                Value::default()
            }
            Code::List(entries) => {
                let mut values = Vec::new();
                let is_bytes =
                    place.type_name.as_deref().is_none_or(|name| has_word(name, "byte 8"));
                for (at, (_, code)) in entries.iter().enumerate() {
                    let (value, mut element) = (self.value(code), place.clone());
                    element.fields.push(at.to_string().into());
                    if is_bytes {
                        self.fill_frame(&element, &value);
                    }
                    values.push(value);
                }
                let mut value = Value::any_of(values);
                // An array is no copy of its first element.
                value.place.take_if(|_| entries.len() > 1 && !value.is_address);
                self.write(place, &value.clone().stored());
                value
            }
            _ => {
                let outer = self.assigned.take();
                self.assigned = place.is_element().then(|| self.storage(place));
                let value = self.value(code);
                self.assigned = outer;
                self.fill_frame(place, &value);
                self.write(place, &value.clone().stored());
                value
            }
        }
    }

    pub(super) fn assign(
        &mut self,
        destination: &Code,
        operator: Option<&str>,
        code: &Code,
    ) -> Value {
        let Some(place) = self.place(destination) else { return self.value(code) };
        let Some(operator) = operator else { return self.initialize(&place, code) };
        let given = self.value(code);
        // `&= ~MASK` writes the bits that it clears.
        let cleared = given.number.filter(|_| operator == "&").map(|mask| !mask & 0xff);
        if place.is_element() {
            self.fill_frame(&place, &Value { number: cleared.or(given.number), ..given.clone() });
        }
        let old = self.read(&place);
        let value = Value { place: None, ..self.combine(operator, &old, &given) };
        // After `p += 2` or `p++` it is not known where in the payload `p` points.
        let moved = old.place.filter(|_| old.is_address).and_then(|place| place.advanced(None));
        let value = Value { is_address: moved.is_some(), place: moved, ..value };
        self.write(&place, &value);
        value
    }
}
