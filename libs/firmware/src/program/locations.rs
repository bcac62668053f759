//! Which variables a frame has, and where each is at that point of the code.

use gimli::{
    AttributeValue, DwAt, EvaluationResult, Expression, Location, Operation, Piece, Reader as _,
    Value, ValueType,
};
use rigd_base::Failure;

use super::entries::{Entries, Entry, MOST_HOPS};
use super::{Frame, Reader};

const MOST_OPERATIONS: u32 = 1000;
/// An expression may rest on others: the base of its frame, and what its callers have passed.
const DEEPEST_EVALUATION: usize = 4;
const MOST_PIECED_BITS: u64 = 8 << 12;
const REGISTER_BYTES: usize = 4;

pub enum Storage {
    Memory(u64),
    /// The bytes of a variable that is in registers, in pieces, or a constant. Those that the
    /// compiler has not kept are `None`, or missing at the end.
    Bytes(Vec<Option<u8>>),
}

enum Unknown {
    OptimisedOut,
    Unreadable(Failure),
}

impl From<gimli::Error> for Unknown {
    fn from(_: gimli::Error) -> Self {
        Self::OptimisedOut
    }
}

fn known<T>(value: Option<T>) -> Result<T, Unknown> {
    value.ok_or(Unknown::OptimisedOut)
}

fn if_kept<T>(outcome: Result<T, Unknown>) -> Result<Option<T>, Failure> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Unknown::OptimisedOut) => Ok(None),
        Err(Unknown::Unreadable(failure)) => Err(failure),
    }
}

/// The little-endian bytes of an attribute that is a constant.
pub fn constant(entry: &Entry<'_, '_>, name: DwAt) -> Option<Vec<u8>> {
    Some(match entry.value(name)? {
        AttributeValue::Sdata(number) => i128::from(number).to_le_bytes().into(),
        AttributeValue::Data16(number) => number.to_le_bytes().into(),
        AttributeValue::Block(bytes) => bytes.to_slice().ok()?.into(),
        value => match value.udata_value() {
            Some(number) => u128::from(number).to_le_bytes().into(),
            None => [&entry.unit().attr_string(value).ok()?.to_slice().ok()?[..], &[0]].concat(),
        },
    })
}

/// The function of the first of `frames`, and its variables there. One hides those of its name that
/// come before it.
pub fn variables_in<'a, 'e>(
    entries: &'e Entries<'a>,
    frames: &[Frame],
) -> Option<(Entry<'a, 'e>, Vec<Entry<'a, 'e>>)> {
    let within = frames.first()?.within;
    let is_inlined = |scope: &Entry<'_, '_>| scope.tag() == gimli::DW_TAG_inlined_subroutine;
    let inner = |outer: &Entry<'a, 'e>| {
        outer.children().into_iter().find(|scope| {
            (is_inlined(scope) || scope.tag() == gimli::DW_TAG_lexical_block)
                && scope.ranges().iter().any(|code| code.contains(&within))
        })
    };
    let scopes = std::iter::successors(entries.function_at(within), inner);
    let scopes = Vec::from_iter(scopes.take(MOST_HOPS * MOST_HOPS));
    let depth = frames.iter().take_while(|frame| frame.inlined).count();
    let own = scopes.chunk_by(|_, inner| !is_inlined(inner)).nth(depth)?;
    let is_variable = |child: &Entry<'_, '_>| {
        matches!(child.tag(), gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter)
            && !child.has(gimli::DW_AT_declaration)
    };
    // An inlined copy may leave out its statics and what it has optimised out, so those of its
    // origin come first.
    let variables = own.iter().flat_map(|scope| {
        let origin = scope.follow(gimli::DW_AT_abstract_origin);
        origin
            .iter()
            .chain([scope])
            .flat_map(Entry::children)
            .filter(is_variable)
            .collect::<Vec<_>>()
    });
    Some((own[0].clone(), variables.collect()))
}

/// What the expressions of the debug information are evaluated on.
#[derive(Clone, Copy)]
pub struct Machine<'m> {
    /// The variable's frame and its callers. A static needs none.
    frames: &'m [Frame],
    /// This gives so many bytes from an address.
    memory: &'m dyn Fn(u64, u64) -> Result<Vec<u8>, Failure>,
    depth: usize,
}

impl<'m> Machine<'m> {
    pub const fn new(
        frames: &'m [Frame],
        memory: &'m dyn Fn(u64, u64) -> Result<Vec<u8>, Failure>,
    ) -> Self {
        Self { frames, memory, depth: 0 }
    }

    pub fn storage_of(self, variable: &Entry<'_, '_>) -> Result<Storage, Failure> {
        let fixed = || {
            let mut origins = variable.with_origins();
            let bytes = origins.find_map(|origin| constant(&origin, gimli::DW_AT_const_value));
            Storage::Bytes(bytes.into_iter().flatten().map(Some).collect())
        };
        let pieces = self.evaluate(variable, gimli::DW_AT_location, None);
        Ok(if_kept(pieces.and_then(|pieces| self.assemble(&pieces)))?.unwrap_or_else(fixed))
    }

    /// Where the virtual base class `member` lies in the object at `address`.
    pub fn base_in(self, member: &Entry<'_, '_>, address: u64) -> Result<Option<u64>, Failure> {
        if_kept(self.number(member, gimli::DW_AT_data_member_location, Some(address)))
    }

    fn frame(self) -> Result<&'m Frame, Unknown> {
        known(self.frames.first())
    }

    fn register(self, number: u16) -> Result<u64, Unknown> {
        known(self.frame()?.registers.get(&number).copied())
    }

    fn read(self, address: u64, size: u64) -> Result<Vec<u8>, Unknown> {
        (self.memory)(address, size).map_err(Unknown::Unreadable)
    }

    /// The expression of an attribute, or the one of its list that holds at this point of the code.
    fn expression<'a>(
        self,
        entry: &Entry<'a, '_>,
        name: DwAt,
    ) -> Result<Expression<Reader<'a>>, Unknown> {
        let value = known(entry.value(name))?;
        if let Some(expression) = value.exprloc_value() {
            return Ok(expression);
        }
        let (mut list, within) =
            (known(entry.unit().attr_locations(value)?)?, self.frame()?.within);
        loop {
            let next = known(list.next()?)?;
            if (next.range.begin..next.range.end).contains(&within) {
                return Ok(next.data);
            }
        }
    }

    fn number(
        self,
        entry: &Entry<'_, '_>,
        name: DwAt,
        object: Option<u64>,
    ) -> Result<u64, Unknown> {
        match known(self.evaluate(entry, name, object)?.first())?.location {
            Location::Address { address } => Ok(address),
            Location::Register { register } => self.register(register.0),
            Location::Value { value } => bits_of(value),
            _ => Err(Unknown::OptimisedOut),
        }
    }

    fn evaluate<'a>(
        self,
        entry: &Entry<'a, '_>,
        name: DwAt,
        object: Option<u64>,
    ) -> Result<Vec<Piece<Reader<'a>>>, Unknown> {
        let inner = known(Some(self).filter(|_| self.depth < DEEPEST_EVALUATION))?;
        let (inner, unit) = (Self { depth: self.depth + 1, ..inner }, entry.unit());
        let function = || known(entry.all().function_at(self.frame()?.within));
        let type_at = |offset: gimli::UnitOffset| match offset.0 {
            0 => Ok(ValueType::Generic),
            _ => known(ValueType::from_entry(&unit.entry(offset)?)?),
        };
        let mut evaluation = self.expression(entry, name)?.evaluation(unit.encoding());
        evaluation.set_max_iterations(MOST_OPERATIONS);
        if let Some(address) = object {
            evaluation.set_initial_value(address);
        }
        let mut need = evaluation.evaluate()?;
        loop {
            need = match need {
                EvaluationResult::Complete => return Ok(evaluation.result()),
                EvaluationResult::RequiresMemory { address, size, base_type, .. } => {
                    let bytes = self.read(address, size.into())?.into_iter().rev();
                    let bits = bytes.fold(0, |bits, byte| bits << 8 | u64::from(byte));
                    evaluation.resume_with_memory(typed(type_at(base_type)?, bits)?)
                }
                EvaluationResult::RequiresRegister { register, base_type } => {
                    let (kind, mut bits) = (type_at(base_type)?, self.register(register.0)?);
                    // A value of 64 bits goes on in the next register.
                    if kind.bit_size(u32::MAX.into()) == 64 {
                        bits |= self.register(register.0.saturating_add(1))? << 32;
                    }
                    evaluation.resume_with_register(typed(kind, bits)?)
                }
                EvaluationResult::RequiresFrameBase => {
                    let base = inner.number(&function()?, gimli::DW_AT_frame_base, None)?;
                    evaluation.resume_with_frame_base(base)
                }
                EvaluationResult::RequiresCallFrameCfa => {
                    evaluation.resume_with_call_frame_cfa(known(self.frame()?.cfa)?)
                }
                EvaluationResult::RequiresEntryValue(expression) => {
                    let register = known(sole_register(expression, entry))?;
                    let passed = inner.passed_in(register, &function()?)?;
                    evaluation.resume_with_entry_value(Value::Generic(passed))
                }
                EvaluationResult::RequiresRelocatedAddress(address) => {
                    let is_kept = !unit.header.is_tombstone_address(address);
                    evaluation.resume_with_relocated_address(known(is_kept.then_some(address))?)
                }
                EvaluationResult::RequiresIndexedAddress { index, .. } => {
                    evaluation.resume_with_indexed_address(unit.address(index)?)
                }
                EvaluationResult::RequiresBaseType(offset) => {
                    evaluation.resume_with_base_type(type_at(offset)?)
                }
                _ => return Err(Unknown::OptimisedOut),
            }?;
        }
    }

    /// What `register` held when `function` was called, by what its caller says of that call.
    fn passed_in(self, register: u16, function: &Entry<'_, '_>) -> Result<u64, Unknown> {
        let own = self.frames.iter().take_while(|frame| frame.inlined).count() + 1;
        let caller = Self { frames: known(self.frames.get(own..))?, ..self };
        let frame = caller.frame()?;
        // A tail call leaves no frame, so the call that the stack shows may not be the latest.
        let is_tail = |call: &Entry<'_, '_>| {
            call.has(gimli::DW_AT_call_tail_call) || call.has(gimli::DW_AT_GNU_tail_call)
        };
        let call =
            calls_in(&known(function.all().function_at(frame.within))?).into_iter().find(|call| {
                let after =
                    call.value(gimli::DW_AT_call_return_pc).or(call.value(gimli::DW_AT_low_pc));
                after.and_then(|after| call.unit().attr_address(after).ok()?) == Some(frame.address)
            });
        let call = known(call.filter(|_| !calls_in(function).iter().any(is_tail)))?;
        let called = call.follow(gimli::DW_AT_call_origin);
        let called = known(called.or_else(|| call.follow(gimli::DW_AT_abstract_origin)))?;
        let parameter = call.children().into_iter().find(|parameter| {
            let location = caller.expression(parameter, gimli::DW_AT_location).ok();
            location.and_then(|location| sole_register(location, parameter)) == Some(register)
        });
        let parameter = known(parameter.filter(|_| called.full_name() == function.full_name()))?;
        let mut names = [gimli::DW_AT_call_value, gimli::DW_AT_GNU_call_site_value].into_iter();
        caller.number(&parameter, known(names.find(|&name| parameter.has(name)))?, None)
    }

    fn assemble(self, pieces: &[Piece<Reader<'_>>]) -> Result<Storage, Unknown> {
        if let [Piece { size_in_bits: None, location: Location::Address { address }, .. }] = pieces
        {
            return Ok(Storage::Memory(*address));
        }
        let mut bits = Vec::new();
        for Piece { size_in_bits, bit_offset, location } in pieces {
            let skipped = bit_offset.unwrap_or(0);
            let end = skipped.saturating_add(size_in_bits.unwrap_or(0));
            known((end <= MOST_PIECED_BITS).then_some(()))?;
            let bytes: Vec<u8> = match location {
                Location::Address { address } => self.read(*address, end.div_ceil(8))?,
                Location::Register { register } => (self.register(register.0))
                    .map_or(Vec::new(), |value| value.to_le_bytes()[..REGISTER_BYTES].into()),
                Location::Value { value } => bits_of(*value)?.to_le_bytes().into(),
                Location::Bytes { value } => value.to_slice()?.into(),
                Location::Empty | Location::ImplicitPointer { .. } => Vec::new(),
            };
            let end = size_in_bits.map_or(8 * bytes.len(), |_| end as usize);
            let bit = |at: usize| bytes.get(at / 8).map(|byte| byte >> (at % 8) & 1);
            bits.extend((skipped as usize..end).map(bit));
        }
        let byte = |bits: &[Option<u8>]| {
            bits.iter().rev().try_fold(0, |byte: u8, &bit| Some(byte << 1 | bit?))
        };
        Ok(Storage::Bytes(bits.chunks_exact(8).map(byte).collect()))
    }
}

fn typed(kind: ValueType, bits: u64) -> gimli::Result<Value> {
    match kind {
        ValueType::F32 => Ok(Value::F32(f32::from_bits(bits as u32))),
        ValueType::F64 => Ok(Value::F64(f64::from_bits(bits))),
        _ => Value::from_u64(kind, bits),
    }
}

fn bits_of(value: Value) -> Result<u64, Unknown> {
    Ok(match value {
        Value::F32(number) => number.to_bits().into(),
        Value::F64(number) => number.to_bits(),
        _ => value.to_u64(u64::MAX)?,
    })
}

fn sole_register<'a>(expression: Expression<Reader<'a>>, of: &Entry<'a, '_>) -> Option<u16> {
    let mut operations = expression.operations(of.unit().encoding());
    match (operations.next().ok()?, operations.next().ok()?) {
        (Some(Operation::Register { register }), None) => Some(register.0),
        _ => None,
    }
}

fn calls_in<'a, 'e>(function: &Entry<'a, 'e>) -> Vec<Entry<'a, 'e>> {
    let (mut calls, mut unseen) = (Vec::new(), function.children());
    while let Some(entry) = unseen.pop() {
        match entry.tag() {
            gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site => calls.push(entry),
            gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine => {
                unseen.extend(entry.children());
            }
            _ => {}
        }
    }
    calls
}
