//! Reading the whole value of an object.

use rigd_base::limits::SYMBOL_RESULT_BYTES;
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};

use super::memory::extent;
use super::object::{Object, Walker, optimised_out};
use super::value::Value;
use crate::program::types::{Shape, Type};

const MOST_BYTES: u64 = SYMBOL_RESULT_BYTES as u64;
/// Text behind a pointer is read in pieces, since its end is not known beforehand.
const TEXT_PIECE_BYTES: u64 = 64;
const MOST_TEXT_BYTES: usize = 256;
/// A reference is followed unless this many have led to it.
const MOST_REFERENCES: usize = 2;
/// A read of the chip counts as this many parts, since it takes so much longer.
const PARTS_PER_READ: usize = 200;

const fn is_char(of: &Type) -> bool {
    matches!(of.shape, Shape::Integer { is_char: true, .. })
}

fn up_to_nul(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into_owned()
}

/// What keeps one part from being read leaves the rest of a value standing.
pub fn or_missing(outcome: Result<Value, Failure>) -> Result<Value, Failure> {
    outcome.or_else(|failure| {
        let why = match failure.error_type {
            ErrorType::NoValue => "optimised out",
            ErrorType::PermissionDenied => "not allowed",
            ErrorType::MemoryReadFailed => "unreadable",
            ErrorType::InvalidArgument => "unknown type",
            _ => return Err(failure),
        };
        Ok(Value::Missing(why.to_owned()))
    })
}

impl Walker<'_, '_> {
    /// Reads all of an object at once if it is small, so that its members are of one moment.
    pub fn loaded(&self, object: &Object) -> Result<Object, Failure> {
        let mut object = object.clone();
        if object.bytes.is_none() && object.size() <= MOST_BYTES {
            self.may_visit(PARTS_PER_READ);
            object.bytes = Some(self.bytes(&object)?.into_iter().map(Some).collect());
        }
        Ok(object)
    }

    /// `references` is how many have been followed on the way to `object`.
    pub fn value(&self, object: &Object, references: usize) -> Result<Value, Failure> {
        let size = || Ok(Value::Missing(counted(object.size(), "byte")));
        if !self.may_visit(1) {
            return size();
        }
        let object = &self.unwrapped(self.loaded(object)?)?;
        if object.size() > 0 && object.bytes.as_ref().is_some_and(Vec::is_empty) {
            return or_missing(Err(optimised_out()));
        }
        let number = || Ok::<_, Failure>(object.scalar().zip(Some(self.bytes(object)?)));
        Ok(match &object.of.shape {
            Shape::Unknown => return size(),
            Shape::Boolean => Value::Boolean(self.raw(object)? != 0),
            Shape::Integer { .. } | Shape::Float => {
                let Some((scalar, bytes)) = number()? else { return size() };
                scalar.value(&bytes)
            }
            Shape::Enumeration { labels, .. } => {
                let Some((scalar, bytes)) = number()? else { return size() };
                let value = scalar.value(&bytes);
                // A bit field is narrower than the enumeration's own numbers.
                let bits = match value {
                    Value::Signed(number) => number.cast_unsigned(),
                    _ => scalar.raw(&bytes),
                };
                let unused = 128 - 8 * object.of.size.clamp(1, 16);
                match labels.iter().find(|(number, _)| number << unused == bits << unused) {
                    Some((_, label)) => Value::Labelled(value.into(), label.clone()),
                    None => value,
                }
            }
            Shape::Pointer { .. } | Shape::Slice { .. } => self.behind(object, references)?,
            Shape::Array { length: None, .. } => Value::Missing("unknown length".to_owned()),
            Shape::Array { length: Some(length), .. }
                if object.size().max(*length) > MOST_BYTES =>
            {
                Value::Missing(counted(*length, "element"))
            }
            Shape::Array { of, .. } if is_char(of) => Value::Text(up_to_nul(&self.bytes(object)?)),
            Shape::Array { of, length: Some(length) } => {
                let indices = (0..*length).take_while(|_| self.may_visit(0));
                let elements = indices.map(|index| object.part(of, index * of.size, None));
                let values = elements.map(|element| or_missing(self.value(&element, references)));
                let values: Vec<Value> = values.collect::<Result<_, _>>()?;
                if values.len() as u64 == *length { Value::List(values) } else { return size() }
            }
            Shape::Record { .. } => Value::Record(self.members(object, references)?),
            Shape::Variants { .. } => match self.variant(object)? {
                Some((name, data)) => Value::Variant(name, self.members(&data, references)?),
                None => Value::Missing("no valid variant".to_owned()),
            },
        })
    }

    fn members(&self, object: &Object, references: usize) -> Result<Vec<(String, Value)>, Failure> {
        let Shape::Record { members, .. } = &object.of.shape else { return Ok(Vec::new()) };
        let mut all: Vec<(String, Value)> = Vec::new();
        for member in members {
            let name = member.name.clone().unwrap_or_default();
            let value = self.member(object, member).and_then(|part| self.value(&part, references));
            match or_missing(value)? {
                Value::Record(merged) if member.is_merged => {
                    for (inner, value) in merged {
                        let is_hidden = all.iter().any(|(other, _)| *other == inner)
                            || members.iter().any(|own| own.name.as_ref() == Some(&inner));
                        all.push((
                            if is_hidden { format!("{name}.{inner}") } else { inner },
                            value,
                        ));
                    }
                }
                value => all.push((name, value)),
            }
        }
        Ok(all)
    }

    /// A slice or a reference shows what it refers to, and a pointer its text or function.
    fn behind(&self, pointer: &Object, references: usize) -> Result<Value, Failure> {
        let Shape::Pointer { to, is_reference } = &pointer.of.shape else {
            let all = self.pointee(pointer)?;
            let is_text = matches!(pointer.of.shape, Shape::Slice { is_text: true, .. });
            return match all.size() {
                0 if is_text => Ok(Value::Text(String::new())),
                size @ ..=MOST_BYTES if is_text && self.may_visit(PARTS_PER_READ) => {
                    let bytes = self.memory.read(all.address.unwrap_or(0), size)?;
                    Ok(Value::Text(String::from_utf8_lossy(&bytes).into_owned()))
                }
                0 => Ok(Value::List(Vec::new())),
                size if references > MOST_REFERENCES => Ok(Value::Missing(counted(size, "byte"))),
                _ => self.value(&all, references + 1),
            };
        };
        let (address, to) = (self.raw(pointer)? as u64, self.type_of(to));
        let bare = Value::Pointer(address);
        if address == 0 {
            Ok(bare)
        } else if *is_reference && references < MOST_REFERENCES {
            match or_missing(self.value(&self.pointee(pointer)?, references + 1))? {
                Value::Missing(_) => Ok(bare),
                value => Ok(value),
            }
        } else if is_char(&to) {
            match or_missing(self.text_at(address).map(Value::Text))? {
                Value::Text(text) => Ok(Value::TextPointer(address, text)),
                _ => Ok(bare),
            }
        } else {
            // The lowest bit of a function's address says that it is Thumb code.
            let function = self.program.function_at(address & !1);
            let function =
                function.filter(|function| to.size == 0 && function.address == address & !1);
            Ok(function.map_or(bare, |found| Value::FunctionPointer(address, found.name.clone())))
        }
    }

    fn text_at(&self, start: u64) -> Result<String, Failure> {
        let mut bytes = Vec::new();
        self.memory.check(&extent(start, 1))?;
        while !bytes.contains(&0) {
            let address = start.saturating_add(bytes.len() as u64);
            // An aligned piece does not cross the end of the memory that it begins in.
            let mut sizes = (1..=TEXT_PIECE_BYTES - address % TEXT_PIECE_BYTES).rev();
            let size = sizes.find(|&size| self.memory.check(&extent(address, size)).is_ok());
            match size.filter(|_| bytes.len() < MOST_TEXT_BYTES && self.may_visit(PARTS_PER_READ)) {
                Some(size) => bytes.extend(self.memory.read(address, size)?),
                None => return Ok(up_to_nul(&bytes) + "…"),
            }
        }
        Ok(up_to_nul(&bytes))
    }
}
