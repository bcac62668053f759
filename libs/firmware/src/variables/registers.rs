//! The registers of a chip's peripherals, from a CMSIS-SVD file.

use std::collections::BTreeMap;
use std::ops::Range;

use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, suggest};
use svd_parser::svd::{self, Access, Usage};

use super::memory::{Chip, Read, extent};
use super::reading::or_missing;
use super::value::{Encoding, Scalar, Value};
use crate::program::types::Bits;
use crate::program::{listed, quoted};

const LISTED_NAMES: usize = 40;
/// Few vendors mark the registers whose read takes a byte out of a queue, so their names must do.
const QUEUE_NAMES: [&str; 8] = ["DR", "RDR", "RXDR", "RXD", "RBR", "RHR", "BUF", "RXBUF"];
const QUEUE_WORDS: [&str; 2] = ["DATA", "FIFO"];

pub struct Peripherals(Vec<Peripheral>);

struct Peripheral {
    name: String,
    address: u64,
    registers: Vec<Register>,
}

struct Register {
    name: String,
    address: u64,
    size: u64,
    is_write_only: bool,
    is_changed_by_a_read: bool,
    fields: Vec<Field>,
}

struct Field {
    name: String,
    scalar: Scalar,
    is_write_only: bool,
    labels: Vec<(u64, String)>,
}

/// A peripheral, one of its registers, or a field of that.
#[derive(Clone, Copy)]
pub struct Found<'p> {
    peripheral: &'p Peripheral,
    register: Option<&'p Register>,
    field: Option<&'p Field>,
}

/// The SVD's arrays and clusters are flattened, so `CH[0].EEP` and `CH0_EEP` are one name.
pub fn flattened(name: &str) -> String {
    name.replace('.', "_").replace(['[', ']', ' '], "")
}

/// What follows `name` and a separator in `typed`, whatever the case of its letters.
fn after<'t>(typed: &'t str, name: &str) -> Option<&'t str> {
    let (start, rest) = typed.split_at_checked(name.len())?;
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix('_')? };
    start.eq_ignore_ascii_case(name).then_some(rest)
}

const fn is_write_only(access: Option<Access>) -> bool {
    matches!(access, Some(Access::WriteOnly | Access::WriteOnce))
}

impl Peripherals {
    pub fn parse(text: &str) -> Result<Self, String> {
        // Vendors' files break the stricter rules all the time.
        let config =
            svd_parser::Config::default().validate_level(svd_parser::ValidateLevel::Disabled);
        let device =
            svd_parser::parse_with_config(text, &config.expand_properties(true).expand(true));
        let device = device.map_err(|cause| printable(&shortened(&format!("{cause:#}"), 300)))?;
        Ok(Self(device.peripherals.iter().map(|peripheral| Peripheral::new(peripheral)).collect()))
    }

    /// Gives `None` unless `typed` begins with a peripheral.
    pub(super) fn find(&self, typed: &str) -> Option<(Found<'_>, Option<Failure>)> {
        let typed = typed.replace("->", ".");
        let (first, rest) = typed.split_once('.').unwrap_or((&typed, ""));
        let first = flattened(first);
        let peripheral = self.0.iter().find(|known| known.name.eq_ignore_ascii_case(&first))?;
        Some(peripheral.find(&flattened(rest)))
    }
}

impl Peripheral {
    fn new(described: &svd::PeripheralInfo) -> Self {
        let address = described.base_address;
        let mut registers =
            Vec::from_iter(described.registers().map(|register| Register::new(register, address)));
        // One address often has several names, of which only one is marked.
        let marked = registers.iter().filter(|register| register.is_changed_by_a_read);
        let marked = Vec::from_iter(marked.map(Register::extent));
        for register in &mut registers {
            let own = register.extent();
            register.is_changed_by_a_read =
                marked.iter().any(|other| other.start < own.end && own.start < other.end);
        }
        Self { name: described.name.clone(), address, registers }
    }

    /// The most of `typed` that there is, and a failure unless that is all of it.
    fn find(&self, typed: &str) -> (Found<'_>, Option<Failure>) {
        let whole = Found { peripheral: self, register: None, field: None };
        if typed.is_empty() {
            return (whole, None);
        }
        let begun = self.registers.iter().filter_map(|register| {
            let rest = after(typed, &register.name)?;
            let field = register.fields.iter().find(|field| field.name.eq_ignore_ascii_case(rest));
            Some((Found { register: Some(register), field, ..whole }, rest))
        });
        let is_all = |(found, rest): &(Found<'_>, &str)| rest.is_empty() || found.field.is_some();
        let best = begun.min_by_key(|begun| (!is_all(begun), begun.1.len()));
        let (found, rest) = best.unwrap_or((whole, typed));
        if is_all(&(found, rest)) {
            return (found, None);
        }
        let (noun, names) = match found.register {
            Some(register) => {
                ("field", Vec::from_iter(register.fields.iter().map(|field| &*field.name)))
            }
            None => ("register", self.registers.iter().map(|register| &*register.name).collect()),
        };
        let guess = printable(&suggest::did_you_mean(rest, names.iter().copied()));
        let failure = Failure::new(
            ErrorType::SymbolNotFound,
            format!("{} has no {noun} {}{guess}", quoted(&found.name()), quoted(rest)),
            format!("it has: {}", listed(names.into_iter().map(str::to_owned), LISTED_NAMES)),
        );
        (found, Some(failure))
    }
}

impl Register {
    fn new(described: &svd::RegisterInfo, base: u64) -> Self {
        let field = |field: &svd::Field| {
            let bits = Bits { shift: field.bit_range.offset, width: field.bit_range.width };
            let tables = field.enumerated_values.iter();
            let tables = tables.filter(|table| table.usage != Some(Usage::Write));
            let labels = tables.flat_map(|table| &table.values);
            Some(Field {
                name: field.name.clone(),
                scalar: Scalar::new(Encoding::Unsigned, bits)?,
                is_write_only: is_write_only(field.access.or(described.properties.access)),
                labels: labels
                    .filter_map(|label| Some((label.value?, label.name.clone())))
                    .collect(),
            })
        };
        let fields = Vec::from_iter(described.fields().filter_map(field));
        Self {
            name: described.name.clone(),
            address: base.saturating_add(described.address_offset.into()),
            size: u64::from(
                described.properties.size.unwrap_or(32).clamp(8, 64).next_power_of_two() / 8,
            ),
            is_write_only: match fields.is_empty() {
                true => is_write_only(described.properties.access),
                false => fields.iter().all(|field| field.is_write_only),
            },
            is_changed_by_a_read: described.read_action.is_some()
                || described.fields().any(|field| field.read_action.is_some()),
            fields,
        }
    }

    fn extent(&self) -> Range<u64> {
        extent(self.address, self.size)
    }

    fn may_be_a_queue(&self) -> bool {
        let name = self.name.to_ascii_uppercase();
        let is_queue = |part: &str| QUEUE_NAMES.contains(&part.trim_end_matches(char::is_numeric));
        name.split('_').any(is_queue) || QUEUE_WORDS.iter().any(|word| name.contains(word))
    }

    fn scalar(&self) -> Scalar {
        let bits = Bits { shift: 0, width: 8 * self.size as u32 };
        Scalar::new(Encoding::Unsigned, bits).expect("it has 8 to 64 bits")
    }

    fn read(&self, chip: Chip<'_>) -> Result<Vec<u8>, Failure> {
        chip(Read { address: self.address, size: self.size, is_register: true })
    }
}

impl Field {
    fn value(&self, bytes: &[u8]) -> Value {
        let raw = self.scalar.raw(bytes);
        match self.labels.iter().find(|&&(number, _)| u128::from(number) == raw) {
            Some((_, label)) => Value::Labelled(Value::Unsigned(raw).into(), label.clone()),
            None => Value::Unsigned(raw),
        }
    }
}

impl Found<'_> {
    /// Its full name, after those of the register and the peripheral that it is a part of.
    pub fn names(&self) -> Vec<String> {
        let mut names = vec![self.peripheral.name.clone()];
        let parts = self.register.map(|register| &register.name).into_iter();
        for part in parts.chain(self.field.map(|field| &field.name)) {
            names.push(format!("{}.{part}", names[names.len() - 1]));
        }
        names
    }

    pub fn name(&self) -> String {
        self.names().pop().unwrap_or_default()
    }

    pub fn extent(&self) -> Range<u64> {
        let Peripheral { address, registers, .. } = self.peripheral;
        let end = registers.iter().map(|register| register.extent().end).fold(*address, u64::max);
        self.register.map_or(*address..end, Register::extent)
    }

    pub fn scalar(&self) -> Option<Scalar> {
        self.field.map(|field| field.scalar).or(self.register.map(Register::scalar))
    }

    pub fn labels(&self) -> BTreeMap<String, f64> {
        let labels = self.field.into_iter().flat_map(|field| &field.labels);
        labels.map(|(number, name)| (name.clone(), *number as f64)).collect()
    }

    pub fn check_readable(&self, force: bool) -> Result<(), Failure> {
        let (Some(register), name) = (self.register, quoted(&self.name())) else { return Ok(()) };
        if register.is_write_only || self.field.is_some_and(|field| field.is_write_only) {
            let summary = format!("{name} can only be written, by the SVD");
            return Err(Failure::invalid_argument(summary, "a read of it would mean nothing"));
        } else if register.is_changed_by_a_read && !force {
            return Err(Failure::invalid_argument(
                format!("{name} was not read, since the SVD says that a read changes the chip"),
                "the firmware would miss a flag or a byte; `force` reads it all the same",
            ));
        }
        Ok(())
    }

    /// Returns its value, and the bytes of a whole register.
    pub fn read(&self, chip: Chip<'_>, force: bool) -> Result<(Value, Vec<u8>), Failure> {
        let Some(register) = self.register else {
            let each = self.peripheral.registers.iter().map(|register| {
                let value = if register.is_write_only {
                    Value::Missing("write-only".to_owned())
                } else if (register.is_changed_by_a_read || register.may_be_a_queue()) && !force {
                    Value::Missing("not read, as that may change it".to_owned())
                } else {
                    let raw = register.read(chip).map(|bytes| register.scalar().raw(&bytes));
                    or_missing(raw.map(|raw| Value::Register(raw, Vec::new())))?
                };
                Ok((register.name.clone(), value))
            });
            return Ok((Value::Record(each.collect::<Result<_, Failure>>()?), Vec::new()));
        };
        let bytes = register.read(chip)?;
        if let Some(field) = self.field {
            return Ok((field.value(&bytes), Vec::new()));
        }
        let fields = register.fields.iter().filter(|field| !field.is_write_only);
        let fields = fields.map(|field| (field.name.clone(), field.value(&bytes))).collect();
        Ok((Value::Register(register.scalar().raw(&bytes), fields), bytes))
    }
}
