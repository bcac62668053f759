//! The numbers of enumerators.

use tree_sitter::Node;

use super::{Reader, children};
use crate::preprocess::arithmetic;
use crate::program::{Code, unscoped};

impl Reader<'_> {
    pub(super) fn enumeration(&mut self, list: Node<'_>) {
        let mut next = Some(0);
        for enumerator in children(list) {
            let Some(name) = enumerator.child_by_field_name("name") else {
                next = None;
                continue;
            };
            let number = match enumerator.child_by_field_name("value").map(|value| self.code(value))
            {
                Some(code) => self.number(&code),
                None => next,
            };
            let known = self.program.enumerators.entry(self.name(name)).or_insert(number);
            *known = known.filter(|&earlier| Some(earlier) == number);
            next = number.and_then(|number| number.checked_add(1));
        }
    }

    fn number(&self, code: &Code) -> Option<i64> {
        match code {
            Code::Number(number) | Code::Name(_, _, Some(number)) => Some(*number),
            Code::Name(name, ..) => *self.program.enumerators.get(unscoped(name))?,
            Code::Cast(_, code) | Code::Macro { code, .. } => self.number(code),
            Code::Binary(operator, left, right) => {
                arithmetic::apply(operator, self.number(left)?, self.number(right)?)
            }
            _ => None,
        }
    }
}
