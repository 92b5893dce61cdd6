//! Resolves the numbers of values. The module's values are numbered first, and then a function's.
//!
//! An instruction names an operand by its distance back from the instruction's own number. A
//! forward reference is followed by its type, unless the instruction implies the type.

use rcc_ir::{SymbolId, Type};

use super::bits::signed;
use super::body::Body;
use super::codes::constant as code;
use super::constant::Constants;
use super::record::Record;
use super::stream::Block;
use super::{Tables, corrupt, types};
use crate::build::Operand;
use crate::error::Result;
use crate::module::{Constant, SourceType};

/// What the number of a value stands for. The tag takes a word, which keeps operands aligned when
/// entries are copied.
#[derive(Clone, Copy, Default)]
#[repr(u32)]
pub enum Entry {
    #[default]
    Unknown,
    /// A parameter, or the result of an instruction.
    Value(Operand),
    /// A placeholder for a value that has been used but not yet defined.
    Forward(Operand),
    /// A scalar integer, or the null pointer.
    Integer(SourceType, i64),
    Zero(SourceType),
    Symbol(SymbolId),
    /// A position in `Tables::intrinsics`.
    Intrinsic(u32),
    /// A variable such as `llvm.used`, which instructs the compiler and gets no symbol.
    Unemitted,
    /// Any other constant, as the number of its type and the position of its record.
    Constant {
        ty: u32,
        position: usize,
    },
}

/// Goes through a block of constants, and remembers their current type.
#[derive(Clone, Copy)]
pub struct ConstantScanner {
    pub type_id: u32,
    ty: Option<SourceType>,
}

impl Default for ConstantScanner {
    fn default() -> Self {
        Self {
            type_id: u32::MAX,
            ty: Some(SourceType::Plain(Type::I32)),
        }
    }
}

impl ConstantScanner {
    /// Continues a scan whose current type was `type_id`.
    pub fn resume(type_id: u32, types: &types::Table) -> Self {
        if type_id == u32::MAX {
            Self::default()
        } else {
            Self {
                type_id,
                ty: types.value(type_id.into(), 0).ok(),
            }
        }
    }

    /// The entry of the next constant in `block`. At least the head of its record is left in
    /// `record`.
    #[inline]
    pub fn next(
        &mut self,
        block: &mut Block,
        record: &mut Record,
        types: &types::Table,
    ) -> Result<Option<Entry>> {
        while block.next_head(record)? {
            return Ok(Some(match (record.code, self.ty) {
                (code::SET_TYPE, _) => {
                    self.type_id = record.get(0).min(u32::MAX.into()) as u32;
                    self.ty = types.value(self.type_id.into(), record.offset()).ok();
                    continue;
                }
                (code::INTEGER, Some(ty)) if ty.is_scalar_integer() => {
                    Entry::Integer(ty, signed(record.get(0)))
                }
                (code::NULL, Some(ty)) if ty.is_scalar_integer() || ty == SourceType::POINTER => {
                    Entry::Integer(ty, 0)
                }
                (code::NULL, Some(ty)) => Entry::Zero(ty),
                _ => Entry::Constant {
                    ty: self.type_id,
                    position: record.position,
                },
            }));
        }
        Ok(None)
    }
}

impl Tables<'_> {
    #[inline(always)]
    pub fn entry(&self, locals: &[Entry], id: u64) -> Entry {
        match (id as usize).checked_sub(self.values.len()) {
            Some(local) => locals.get(local).copied().unwrap_or_default(),
            None => self
                .values
                .listed
                .get(id as usize)
                .copied()
                .unwrap_or_else(|| self.find_constant(id as usize)),
        }
    }
}

impl Body<'_> {
    #[inline(always)]
    pub fn entry(&self, id: u64) -> Entry {
        self.tables.entry(&self.lists.values, id)
    }

    /// Gives the next number to a parameter or a result.
    #[inline(always)]
    pub fn define(&mut self, operand: Operand) -> Result {
        let local = self.next_value as usize - self.tables.values.len();
        self.next_value += 1;
        if local < self.lists.values.len() {
            return self.define_late(local, operand);
        }
        self.lists.values.push(Entry::Value(operand));
        Ok(())
    }

    /// Defines a value whose entry exists already, because of a forward reference to it or to a
    /// later value.
    #[inline(never)]
    fn define_late(&mut self, local: usize, operand: Operand) -> Result {
        if let Entry::Forward(placeholder) =
            std::mem::replace(&mut self.lists.values[local], Entry::Value(operand))
        {
            self.types
                .check(operand.ty, placeholder.ty, self.builder.offset)?;
            self.forward_references -= 1;
            self.builder.replace(&self.types, placeholder, operand);
        }
        Ok(())
    }

    /// Takes the number of an operand.
    #[inline(always)]
    pub fn value_id(&mut self) -> Result<u64> {
        Ok(self
            .next_value
            .wrapping_sub(self.record.take()? as u32)
            .into())
    }

    #[inline(always)]
    pub fn ty(&mut self) -> Result<SourceType> {
        self.tables
            .types
            .value(self.record.take()?, self.builder.offset)
    }

    /// Takes an operand whose type the instruction implies.
    #[inline(always)]
    pub fn operand(&mut self, ty: SourceType) -> Result<Operand> {
        self.value_id().and_then(|id| self.operand_numbered(id, ty))
    }

    #[inline(always)]
    pub fn operand_numbered(&mut self, id: u64, ty: SourceType) -> Result<Operand> {
        match self.entry(id) {
            Entry::Value(operand) if operand.ty == ty => Ok(operand),
            _ => self.operand_at(id, ty),
        }
    }

    #[inline(always)]
    pub fn typed_operand(&mut self) -> Result<Operand> {
        let id = self.value_id()?;
        match self.entry(id) {
            Entry::Value(operand) => Ok(operand),
            Entry::Integer(ty, value) => Ok(Operand {
                ty,
                value: self.builder.integer(ty.lowered(), value),
            }),
            _ => self.type_of(id).and_then(|ty| self.operand_at(id, ty)),
        }
    }

    /// Takes the number and type of an operand without making its nodes. Callers make them later,
    /// in the order in which the text reader does.
    #[inline(always)]
    pub fn typed_id(&mut self) -> Result<(u64, SourceType)> {
        let id = self.value_id()?;
        Ok((id, self.type_of(id)?))
    }

    #[inline(always)]
    fn type_of(&mut self, id: u64) -> Result<SourceType> {
        match self.entry(id) {
            Entry::Value(Operand { ty, .. }) | Entry::Integer(ty, _) | Entry::Zero(ty) => Ok(ty),
            Entry::Symbol(symbol) => Ok(self.tables.type_of_symbol(symbol)),
            Entry::Intrinsic(_) | Entry::Unemitted => Ok(SourceType::POINTER),
            Entry::Constant { ty, .. } => self.tables.types.value(ty.into(), self.builder.offset),
            Entry::Unknown | Entry::Forward(_) => self.ty(),
        }
    }

    pub fn operand_at(&mut self, id: u64, ty: SourceType) -> Result<Operand> {
        let operand = match self.entry(id) {
            Entry::Value(operand) => operand,
            Entry::Integer(ty, value) => Operand {
                ty,
                value: self.builder.integer(ty.lowered(), value),
            },
            Entry::Symbol(symbol) => Operand {
                ty: self.tables.type_of_symbol(symbol),
                value: self.builder.symbol_address(symbol, 0),
            },
            Entry::Unknown | Entry::Forward(_) => {
                self.builder.note_early_operand();
                self.forward_reference(id, ty)?
            }
            _ => self
                .constant(id)
                .and_then(|constant| self.builder.constant(&self.types, &constant))?,
        };
        self.types
            .check(operand.ty, ty, self.builder.offset)
            .map(|()| operand)
    }

    /// Takes the input of a phi, which is read as if at the end of another block.
    pub fn phi_input(&mut self, ty: SourceType) -> Result<Operand> {
        let id = self
            .next_value
            .wrapping_sub(signed(self.record.take()?) as u32)
            .into();
        let operand = match self.entry(id) {
            Entry::Value(_) | Entry::Integer(..) => return self.operand_at(id, ty),
            Entry::Unknown | Entry::Forward(_) => self.forward_reference(id, ty)?,
            _ => self
                .constant(id)
                .and_then(|constant| self.builder.phi_constant(&self.types, constant))?,
        };
        self.types
            .check(operand.ty, ty, self.builder.offset)
            .map(|()| operand)
    }

    fn forward_reference(&mut self, id: u64, ty: SourceType) -> Result<Operand> {
        if let Entry::Forward(placeholder) = self.entry(id) {
            return Ok(placeholder);
        }
        let local = id as usize - self.tables.values.len();
        if id as usize > self.next_value as usize + self.records_left() {
            return Err(corrupt(self.builder.offset, "a value is never defined"));
        }
        let placeholder = self.builder.placeholder(&self.types, ty)?;
        if local >= self.lists.values.len() {
            self.lists.values.resize(local + 1, Entry::Unknown);
        }
        self.lists.values[local] = Entry::Forward(placeholder);
        self.forward_references += 1;
        Ok(placeholder)
    }

    pub fn constants(&self) -> Constants<'_> {
        Constants::of_module(self.tables, &self.types, self.builder.offset)
            .with_locals(&self.lists.values, &self.constant_block)
    }

    pub fn constant(&self, id: u64) -> Result<Constant> {
        self.constants().get(id)
    }
}
