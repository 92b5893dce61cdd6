//! Decodes constants from their records, again each time that they are used.
//!
//! Records share their parts, and in a damaged file may form cycles. So decoding is limited in
//! depth and in the total number of parts.

mod expression;

use rcc_ir::{InlineAssembly, Type};

use crate::bitcode::bits::signed;
use crate::bitcode::codes::constant as code;
use crate::bitcode::coding::Coding;
use crate::bitcode::record::{Record, bytes_of};
use crate::bitcode::values::Entry;
use crate::bitcode::{Tables, corrupt};
use crate::build::DataWriter;
use crate::error::{Result, error, fail};
use crate::module::{Constant, Form, Limbs, MAX_NESTING, Shape, SourceType, Types, fit_limbs};

/// How many parts one constant may have, beyond one for each bit of the file.
const SPARE_PARTS: usize = 1 << 22;
/// How many elements of an array that is kept as bytes count as one part.
const ELEMENTS_PER_PART: usize = 16;

pub struct Constants<'c> {
    tables: &'c Tables<'c>,
    types: &'c Types<'c>,
    /// A function's own values, and the block that holds its constants.
    locals: &'c [Entry],
    local_block: &'c Coding,
    /// The offset of the record that uses the constant, for error messages.
    offset: usize,
    depth: u32,
    parts_left: usize,
}

impl<'c> Constants<'c> {
    pub fn of_module(tables: &'c Tables, types: &'c Types, offset: usize) -> Self {
        let parts_left = SPARE_PARTS + tables.bytes.len() * 8;
        Self {
            tables,
            types,
            locals: &[],
            local_block: &tables.constants,
            offset,
            depth: 0,
            parts_left,
        }
    }

    pub fn with_locals(self, locals: &'c [Entry], local_block: &'c Coding) -> Self {
        Self {
            locals,
            local_block,
            ..self
        }
    }

    pub fn of_type(&mut self, id: u64, ty: SourceType) -> Result<Constant> {
        let constant = self.get(id)?;
        self.types
            .check(constant.ty, ty, self.offset)
            .map(|()| constant)
    }

    pub fn get(&mut self, id: u64) -> Result<Constant> {
        self.of_entry(id, self.tables.entry(self.locals, id))
    }

    /// Writes a constant of the module into an initializer at `offset`. It goes member by member,
    /// so that a large aggregate is never held in memory as a tree.
    pub fn write(
        &mut self,
        writer: &mut DataWriter,
        id: u64,
        ty: SourceType,
        offset: u64,
    ) -> Result {
        let entry = self.tables.entry(&[], id);
        if let Entry::Constant {
            ty: stated,
            position,
        } = entry
            && self.types.shape(ty).is_some()
            && self.depth < MAX_NESTING
        {
            self.types.check(
                self.tables.types.value(stated.into(), self.offset)?,
                ty,
                self.offset,
            )?;
            let tables = self.tables;
            let (code, count, operands) = tables.constants.operands_at(tables.bytes, position)?;
            match (code, self.packed_element_size(ty)) {
                (code::AGGREGATE, _) => {
                    self.check_length(ty, count)?;
                    return self.write_members(writer, operands, ty, offset);
                }
                (code::STRING | code::C_STRING | code::DATA, Some(size)) => {
                    let terminator = (code == code::C_STRING).then_some(0);
                    self.check_length(ty, count + usize::from(terminator.is_some()))?;
                    self.spend(1 + count / ELEMENTS_PER_PART)?;
                    let written = writer.bytes(offset, |bytes| {
                        pack(operands.chain(terminator), size, bytes)
                    });
                    return written.map(drop).map_err(|why| error(self.offset, why));
                }
                _ => {}
            }
        }
        let constant = self.of_entry(id, entry)?;
        self.types.check(constant.ty, ty, self.offset)?;
        writer
            .constant(self.types, &constant, offset)
            .map_err(|why| error(self.offset, why))
    }

    fn write_members(
        &mut self,
        writer: &mut DataWriter,
        ids: impl Iterator<Item = u64>,
        ty: SourceType,
        offset: u64,
    ) -> Result {
        self.spend(1)?;
        self.depth += 1;
        let types = self.types;
        for (id, member) in ids.zip((0..).map_while(|index| types.member(ty, index))) {
            self.write(writer, id, member.ty, offset + member.offset)?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// The size of an element, if `ty` is an array of numbers that lie in memory without padding.
    fn packed_element_size(&self, ty: SourceType) -> Option<usize> {
        let &Shape::Array { element, .. } = self.types.shape(ty)? else {
            return None;
        };
        let size = u64::from(element.lowered().bytes());
        (is_data_element(element) && self.types.size(element) == size).then_some(size as usize)
    }

    fn of_entry(&mut self, id: u64, entry: Entry) -> Result<Constant> {
        self.spend(1)?;
        match entry {
            Entry::Integer(ty, value) if ty.is_scalar_integer() => Ok(Constant::integer(ty, value)),
            Entry::Integer(ty, _) | Entry::Zero(ty) => Ok(Constant {
                ty,
                form: Form::Zero,
            }),
            Entry::Symbol(symbol) => Ok(Constant {
                ty: self.tables.type_of_symbol(symbol),
                form: Form::Address(symbol, 0),
            }),
            Entry::Intrinsic(_) | Entry::Unemitted => {
                fail!(
                    self.offset,
                    "@{} has no address",
                    self.tables.names[id as usize].escape_ascii()
                )
            }
            Entry::Constant { .. } if self.depth == MAX_NESTING => {
                fail!(
                    self.offset,
                    "types and constants may nest at most {MAX_NESTING} deep"
                );
            }
            Entry::Constant { ty, position } => {
                let ty = self.tables.types.value(ty.into(), self.offset)?;
                let mut record = self.record(id, position)?;
                self.depth += 1;
                let constant = self.decode(ty, &mut record)?;
                self.depth -= 1;
                self.types
                    .check(constant.ty, ty, self.offset)
                    .map(|()| constant)
            }
            _ => Err(corrupt(self.offset, "a constant is never defined")),
        }
    }

    /// Decodes inline assembly. Returns `None` if the value is something else.
    pub fn assembly(&self, id: u64) -> Result<Option<InlineAssembly>> {
        let Entry::Constant { position, .. } = self.tables.entry(self.locals, id) else {
            return Ok(None);
        };
        let mut record = self.record(id, position)?;
        matches!(record.code, code::ASSEMBLY | code::UNTYPED_ASSEMBLY)
            .then(|| take_assembly(&mut record))
            .transpose()
    }

    fn record(&self, id: u64, position: usize) -> Result<Record> {
        let block = if id < self.tables.values.len() as u64 {
            &self.tables.constants
        } else {
            self.local_block
        };
        let mut record = Record::default();
        block
            .record_at(self.tables.bytes, position, &mut record)
            .map(|()| record)
    }

    fn spend(&mut self, parts: usize) -> Result {
        let left = self.parts_left.checked_sub(parts);
        self.parts_left =
            left.ok_or_else(|| error(self.offset, "this constant has too many parts"))?;
        Ok(())
    }

    /// Decodes one record. The caller must check that the result has type `ty`.
    fn decode(&mut self, ty: SourceType, record: &mut Record) -> Result<Constant> {
        let form = match record.code {
            code::NULL => Form::Zero,
            code::UNDEF | code::POISON => Form::Undefined,
            code::INTEGER | code::WIDE_INTEGER | code::FLOAT => return self.number(ty, record),
            code::AGGREGATE => {
                self.check_length(ty, record.operands.len())?;
                let all = self.types;
                let types = (0..).map(|index| {
                    all.member(ty, index)
                        .map_or(ty.vector(0), |member| member.ty)
                });
                Form::Elements(
                    record
                        .operands
                        .iter()
                        .zip(types)
                        .map(|(&id, ty)| self.of_type(id, ty))
                        .collect::<Result<_>>()?,
                )
            }
            code::STRING | code::C_STRING | code::DATA => {
                record
                    .operands
                    .extend((record.code == code::C_STRING).then_some(0));
                self.data(ty, &record.operands)?
            }
            code::BLOCK_ADDRESS => return self.block_address(record.get(1), record.get(2)),
            code::LOCAL_EQUIVALENT => {
                return self.get(record.get(1)).map(Constant::local_equivalent);
            }
            code::NO_CFI => return self.get(record.get(1)),
            _ => return self.expression(ty, record),
        };
        Ok(Constant { ty, form })
    }

    /// Decodes a scalar, or a vector with the same number in all lanes.
    fn number(&mut self, ty: SourceType, record: &Record) -> Result<Constant> {
        let element = ty.lowered().element();
        let first = record.get(0);
        let (limbs, fill) = match record.code {
            code::INTEGER if ty.is_integer() => (
                Limbs::from_slice(&[signed(first) as u64]),
                signed(first) >> 63,
            ),
            code::WIDE_INTEGER if ty.is_integer() => (
                record
                    .operands
                    .iter()
                    .map(|&limb| signed(limb) as u64)
                    .collect(),
                0,
            ),
            // The sign, the exponent and the top of the fraction come first.
            code::FLOAT if element == Type::F80 => (
                Limbs::from_buf([first << 16 | record.get(1) & 0xffff, first >> 48]),
                0,
            ),
            code::FLOAT if element.is_float() => (Limbs::from_buf([first, record.get(1)]), 0),
            _ => return Err(self.type_mismatch()),
        };
        let limbs = fit_limbs(limbs, element, fill as u64);
        self.spend(ty.lowered().lanes() as usize * limbs.len())?;
        Ok(Constant {
            ty: ty.vector(0),
            form: Form::Bits(limbs),
        }
        .spread(ty.lowered()))
    }

    fn data(&mut self, ty: SourceType, numbers: &[u64]) -> Result<Form> {
        self.check_length(ty, numbers.len())?;
        if let Some(size) = self.packed_element_size(ty) {
            self.spend(numbers.len() / ELEMENTS_PER_PART)?;
            let mut bytes = Vec::new();
            pack(numbers.iter().copied(), size, &mut bytes);
            return Ok(Form::Bytes(bytes));
        }
        let element = match self.types.shape(ty) {
            Some(&Shape::Array { element, .. }) => element,
            _ => ty.vector(0),
        };
        if !is_data_element(element) {
            return Err(self.type_mismatch());
        }
        self.spend(numbers.len())?;
        let limbs = |bits| fit_limbs(Limbs::from_slice(&[bits]), element.lowered(), 0);
        Ok(Form::Elements(
            numbers
                .iter()
                .map(|&bits| Constant {
                    ty: element,
                    form: Form::Bits(limbs(bits)),
                })
                .collect(),
        ))
    }

    fn check_length(&self, ty: SourceType, length: usize) -> Result {
        let stated = match self.types.shape(ty) {
            Some(Shape::Array { count, .. }) => *count,
            Some(Shape::Struct { fields, .. }) => fields.len() as u64,
            None if ty.is_fixed_vector() => ty.lowered().lanes().into(),
            _ => return Err(self.type_mismatch()),
        };
        if stated == length as u64 {
            Ok(())
        } else {
            Err(self.type_mismatch())
        }
    }

    fn type_mismatch(&self) -> Box<crate::Error> {
        corrupt(self.offset, "a constant does not fit its type")
    }
}

/// Whether a record of plain numbers may have elements of this type.
fn is_data_element(ty: SourceType) -> bool {
    ty == SourceType::Plain(ty.lowered().element())
        && matches!(ty.lowered().bits(), 8 | 16 | 32 | 64)
}

/// Appends the lowest `size` bytes of each number.
fn pack(numbers: impl Iterator<Item = u64>, size: usize, bytes: &mut Vec<u8>) {
    bytes.reserve(numbers.size_hint().0 * size);
    match size {
        1 => bytes.extend(numbers.map(|number| number as u8)),
        _ => numbers.for_each(|number| bytes.extend_from_slice(&number.to_le_bytes()[..size])),
    }
}

/// The flags of inline assembly.
const HAS_SIDE_EFFECTS: u64 = 1;
const ALIGNS_STACK: u64 = 2;
const IS_INTEL: u64 = 4;
const MAY_UNWIND: u64 = 8;

fn take_assembly(record: &mut Record) -> Result<InlineAssembly> {
    if record.code == code::ASSEMBLY {
        let _function_type = record.take()?;
    }
    let flags = record.take()?;
    let [template, constraints] = [(); 2].map(|()| {
        let length = record.take()?;
        let text = String::from_utf8(bytes_of(record.take_many(length)?));
        text.map_err(|_| {
            error(
                record.offset(),
                "assembly that is not UTF-8 is not supported",
            )
        })
    });
    let uses_stack = flags & ALIGNS_STACK != 0;
    let is_intel = flags & IS_INTEL != 0;
    Ok(InlineAssembly {
        template: template?,
        constraints: constraints?,
        has_side_effects: flags & HAS_SIDE_EFFECTS != 0,
        may_unwind: flags & MAY_UNWIND != 0,
        is_intel,
        uses_stack,
        ..InlineAssembly::default()
    })
}
