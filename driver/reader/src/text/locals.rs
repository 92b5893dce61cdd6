//! The names of a function's values and blocks.

use rcc_ir::Type;
use rustc_hash::FxHashMap;

use super::Name;
use super::body::Body;
use crate::build::{Label, Operand};
use crate::error::{Result, error, fail};
use crate::module::SourceType;

/// What a local name stands for. A forward reference also holds the offset of its first use, for
/// the error if it is never defined.
#[derive(Clone, Copy, Default)]
pub enum Local {
    #[default]
    Unknown,
    Value(Operand),
    ForwardValue(Operand, u32),
    Block(Label),
    ForwardBlock(Label, u32),
}

pub struct Locals<'a, 'b> {
    numbered: &'b mut Vec<Local>,
    /// The entries with names, and those with numbers from `dense_limit` on, so that a huge number
    /// costs no memory.
    named: FxHashMap<Name<'a>, Local>,
    dense_limit: usize,
    next_number: u32,
    forward_references: usize,
    /// Operands of debug records, by position, that name a value before its definition.
    pub early_operands: Vec<(usize, Name<'a>)>,
}

impl<'a, 'b> Locals<'a, 'b> {
    pub fn new(numbered: &'b mut Vec<Local>, dense_limit: usize) -> Self {
        numbered.clear();
        Self {
            numbered,
            named: FxHashMap::default(),
            dense_limit,
            next_number: 0,
            forward_references: 0,
            early_operands: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn entry(&mut self, name: &Name<'a>) -> &mut Local {
        match *name {
            Name::Number(number) if (number as usize) < self.dense_limit => {
                if self.numbered.len() <= number as usize {
                    self.numbered
                        .resize(self.dense_limit.min(number as usize + 64), Local::Unknown);
                }
                &mut self.numbered[number as usize]
            }
            _ => self.named_entry(name),
        }
    }

    fn named_entry(&mut self, name: &Name<'a>) -> &mut Local {
        self.named.entry(name.clone()).or_default()
    }

    /// Returns the name of a definition, which is the stated one or else the next number, and
    /// checks that numbers ascend.
    #[inline]
    fn definition_name(&mut self, name: Option<Name<'a>>, offset: usize) -> Result<Name<'a>> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            if number < self.next_number {
                fail!(
                    offset,
                    "%{number} is defined twice or out of order; the next free number is {}",
                    self.next_number
                );
            }
            self.next_number = number.saturating_add(1);
        }
        Ok(name)
    }

    /// Reports the first use of a name that was never defined.
    pub fn check_all_defined(&self) -> Result {
        if self.forward_references == 0 {
            return Ok(());
        }
        let numbered = self
            .numbered
            .iter()
            .zip(0..)
            .map(|(local, number)| (Name::Number(number), local));
        let all = numbered.chain(self.named.iter().map(|(name, local)| (name.clone(), local)));
        let missing = all.filter_map(|(name, local)| match *local {
            Local::ForwardValue(_, offset) => Some((offset, "value", name)),
            Local::ForwardBlock(_, offset) => Some((offset, "block", name)),
            _ => None,
        });
        let first = missing.min_by_key(|&(offset, ..)| offset);
        first.map_or(Ok(()), |(offset, kind, name)| {
            Err(error(
                offset as usize,
                format!("{kind} %{name} is never defined"),
            ))
        })
    }
}

impl<'a> Body<'a, '_> {
    #[inline]
    pub fn define_value(
        &mut self,
        name: Option<Name<'a>>,
        operand: Operand,
        offset: usize,
    ) -> Result {
        let next = self.locals.next_number;
        if matches!(name, Some(Name::Number(number)) if number == next)
            && let Some(entry @ Local::Unknown) = self.locals.numbered.get_mut(next as usize)
        {
            *entry = Local::Value(operand);
            self.locals.next_number = next + 1;
            return Ok(());
        }
        self.define_any_value(name, operand, offset)
    }

    fn define_any_value(
        &mut self,
        name: Option<Name<'a>>,
        operand: Operand,
        offset: usize,
    ) -> Result {
        let name = self.locals.definition_name(name, offset)?;
        match std::mem::replace(self.locals.entry(&name), Local::Value(operand)) {
            Local::Unknown => {}
            Local::ForwardValue(placeholder, _) if placeholder.ty == operand.ty => {
                self.locals.forward_references -= 1;
                self.builder.replace(&self.text.types, placeholder, operand);
            }
            Local::ForwardValue(used, at) => {
                return Err(self.text.types.mismatch(at as usize, used.ty, operand.ty));
            }
            Local::ForwardBlock(_, at) => fail!(at as usize, "%{name} is a value, not a block"),
            Local::Value(_) | Local::Block(_) => fail!(offset, "%{name} is defined twice"),
        }
        Ok(())
    }

    pub fn define_block(&mut self, name: Option<Name<'a>>, offset: usize) -> Result<Label> {
        let name = self.locals.definition_name(name, offset)?;
        let label = match *self.locals.entry(&name) {
            Local::Unknown => self.builder.new_label(),
            Local::ForwardBlock(label, _) => {
                self.locals.forward_references -= 1;
                label
            }
            Local::ForwardValue(_, at) => fail!(at as usize, "%{name} is a block, not a value"),
            Local::Value(_) | Local::Block(_) => fail!(offset, "%{name} is defined twice"),
        };
        *self.locals.entry(&name) = Local::Block(label);
        Ok(label)
    }

    /// Parses the name of a block, with its `%`.
    pub fn block(&mut self) -> Result<Label> {
        let start = self.text.position;
        let name = self.text.name(b'%')?;
        match self.locals.entry(&name) {
            Local::Block(label) | Local::ForwardBlock(label, _) => Ok(*label),
            entry @ Local::Unknown => {
                let label = self.builder.new_label();
                *entry = Local::ForwardBlock(label, start as u32);
                self.locals.forward_references += 1;
                Ok(label)
            }
            _ => fail!(start, "%{name} is a value, not a block"),
        }
    }

    #[inline(always)]
    pub fn typed_operand(&mut self) -> Result<Operand> {
        let ty = match self.text.window(0) {
            Some(b"ptr %") => SourceType::POINTER,
            Some(b"i32 %") => SourceType::Plain(Type::I32),
            Some(b"i64 %") => SourceType::Plain(Type::I64),
            _ => return self.any_typed_operand(),
        };
        self.text.position += 4;
        self.operand(ty)
    }

    #[inline(never)]
    fn any_typed_operand(&mut self) -> Result<Operand> {
        let ty = self.text.ty()?;
        self.operand(ty)
    }

    #[inline(always)]
    pub fn operand(&mut self, ty: SourceType) -> Result<Operand> {
        if self.text.peek() == b'%'
            && let Some((number, length)) = self.text.small_number(1)
            && let Some(&Local::Value(operand)) = self.locals.numbered.get(number as usize)
            && operand.ty == ty
        {
            self.text.advance(1 + length);
            return Ok(operand);
        }
        self.any_operand(ty, false)
    }

    /// Parses an operand of any form. The input of a phi is special: it is evaluated at the end of
    /// another block, so no instructions can be built for it here.
    pub fn any_operand(&mut self, ty: SourceType, is_phi_input: bool) -> Result<Operand> {
        let value = match self.text.peek() {
            b'%' => return self.local(ty, is_phi_input),
            _ if ty.is_scalar_integer()
                && let Some(value) = self.text.small_integer() =>
            {
                self.builder.integer(ty.lowered(), value)
            }
            b'n' if ty == SourceType::POINTER && self.text.eat_word("null") => {
                self.builder.integer(Type::POINTER, 0)
            }
            b'@' if ty == SourceType::POINTER && !is_phi_input => {
                self.builder.symbol_address(self.text.symbol()?, 0)
            }
            _ => {
                let constant = self.text.constant(ty)?;
                let types = &self.text.types;
                return if is_phi_input {
                    self.builder.phi_constant(types, constant)
                } else {
                    self.builder.constant(types, &constant)
                };
            }
        };
        Ok(Operand { ty, value })
    }

    fn local(&mut self, ty: SourceType, is_phi_input: bool) -> Result<Operand> {
        let start = self.text.position;
        let name = self.text.name(b'%')?;
        let (operand, is_early) = match self.locals.entry(&name) {
            Local::Value(operand) => (*operand, false),
            Local::ForwardValue(operand, _) => (*operand, true),
            entry @ Local::Unknown => {
                let operand = self.builder.placeholder(&self.text.types, ty)?;
                *entry = Local::ForwardValue(operand, start as u32);
                self.locals.forward_references += 1;
                (operand, true)
            }
            _ => fail!(start, "%{name} is a block, not a value"),
        };
        if is_early && !is_phi_input {
            self.builder.note_early_operand();
        }
        if operand.ty == ty {
            Ok(operand)
        } else {
            Err(self.text.types.mismatch(start, ty, operand.ty))
        }
    }
}
