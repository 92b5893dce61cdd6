//! Turns a constant into the bytes and addresses of a variable.

use rcc_ir::{DataAddress, Initializer, Module, Opcode, SymbolId};

use super::fold::fold;
use super::{Constant, Form, Shape, SourceType, Types};

type Outcome<T = ()> = Result<T, &'static str>;

const NOT_RELOCATABLE: &str = "this constant expression cannot be written as data";
/// Trailing zeros take no memory, and do not count.
const MAX_BYTES: u64 = if cfg!(fuzzing) { 1 << 22 } else { 1 << 32 };

pub fn initializer(module: &Module, types: &Types, constant: &Constant) -> Outcome<Initializer> {
    let mut writer = Writer { module, types, data: Initializer::default() };
    writer.constant(constant, 0)?;
    let mut data = writer.data;
    data.string_element_size = string_element_size(types, constant);
    Ok(data)
}

fn string_element_size(types: &Types, constant: &Constant) -> Option<u8> {
    let &Shape::Array { element, count } = types.shape(constant.ty)? else { return None };
    let is_string = match &constant.form {
        Form::Zero => count == 1,
        Form::Bytes(bytes) if element.lowered().bytes() == 1 => {
            memchr::memchr(0, bytes).is_some_and(|position| position + 1 == bytes.len())
        }
        Form::Bytes(bytes) => {
            let mut characters = bytes.chunks(element.lowered().bytes() as usize);
            characters
                .position(|character| character.iter().all(|&byte| byte == 0))
                .is_some_and(|position| position as u64 + 1 == count)
        }
        Form::Elements(elements) => elements.split_last().is_some_and(|(last, others)| {
            last.as_integer() == Some(0) && others.iter().all(|it| it.as_integer().is_some_and(|value| value != 0))
        }),
        _ => false,
    };
    let is_character = element.is_scalar_integer() && matches!(element.lowered().bits(), 8 | 16 | 32);
    (is_string && is_character).then_some(element.lowered().bytes() as u8)
}

/// `plus - minus + addend`, the most that a relocation can express.
struct Sum {
    plus: Option<SymbolId>,
    minus: Option<SymbolId>,
    addend: i64,
    /// A stub that leads to `plus` will do in its place.
    allows_stub: bool,
}

impl Sum {
    fn number(addend: i64) -> Self {
        Self { plus: None, minus: None, addend, allows_stub: false }
    }

    fn of(constant: &Constant) -> Outcome<Self> {
        match &constant.form {
            &Form::Address(symbol, addend) => Ok(Self { plus: Some(symbol), ..Self::number(addend) }),
            &Form::LocalEquivalent(symbol) => Ok(Self { plus: Some(symbol), allows_stub: true, ..Self::number(0) }),
            Form::Operation(Opcode::Trunc, operands) => Self::of(&operands[0]),
            Form::Operation(Opcode::Add, operands) => Self::of(&operands[0])?.add(Self::of(&operands[1])?),
            Form::Operation(Opcode::Sub, operands) => {
                let Self { plus, minus, addend, .. } = Self::of(&operands[1])?;
                Self::of(&operands[0])?.add(Self { plus: minus, minus: plus, ..Self::number(addend.wrapping_neg()) })
            }
            _ => constant.as_integer().map(Self::number).ok_or(NOT_RELOCATABLE),
        }
    }

    fn add(self, other: Self) -> Outcome<Self> {
        if self.plus.and(other.plus).or(self.minus.and(other.minus)).is_some() {
            return Err(NOT_RELOCATABLE);
        }
        let (plus, minus) = (self.plus.or(other.plus), self.minus.or(other.minus));
        let addend = self.addend.wrapping_add(other.addend);
        let allows_stub = self.allows_stub || other.allows_stub;
        Ok(if plus == minus { Self::number(addend) } else { Self { plus, minus, addend, allows_stub } })
    }
}

struct Writer<'a> {
    module: &'a Module,
    types: &'a Types<'a>,
    data: Initializer,
}

impl Writer<'_> {
    fn constant(&mut self, constant: &Constant, offset: u64) -> Outcome {
        match &constant.form {
            Form::Elements(parts) if matches!(constant.ty, SourceType::Aggregate(_)) => {
                let types = self.types;
                let members = (0..).map_while(|index| types.member(constant.ty, index));
                parts.iter().zip(members).try_for_each(|(part, member)| self.constant(part, offset + member.offset))
            }
            Form::Elements(_) | Form::Operation(..) | Form::Comparison(..) => {
                self.folded(&fold(constant, self.module), offset)
            }
            _ => self.folded(constant, offset),
        }
    }

    /// Anything but a list of an aggregate's parts.
    fn folded(&mut self, constant: &Constant, offset: u64) -> Outcome {
        match &constant.form {
            Form::Undefined | Form::Zero => Ok(()),
            Form::Bits(limbs) => self.bits(limbs, constant.ty.lowered().bytes(), offset),
            Form::Bytes(bytes) if bytes.iter().all(|&byte| byte == 0) => Ok(()),
            Form::Bytes(bytes) => self.room(offset, bytes.len() as u64).map(|room| room.copy_from_slice(bytes)),
            Form::Elements(lanes) => self.lanes(lanes, constant.ty.lowered().element_bits().into(), offset),
            Form::Operation(Opcode::Bitcast, operands) => self.folded(&operands[0], offset),
            Form::Operation(Opcode::ZExt, operands) if !constant.ty.lowered().is_vector() => {
                self.folded(&operands[0], offset)
            }
            Form::Address(..) | Form::LocalEquivalent(_) | Form::Operation(..) | Form::Comparison(..) => {
                self.expression(constant, offset)
            }
        }
    }

    fn room(&mut self, offset: u64, length: u64) -> Outcome<&mut [u8]> {
        let end = offset + length;
        if end > MAX_BYTES {
            return Err("an initializer may hold at most 4 GiB before its trailing zeros");
        }
        if self.data.bytes.len() < end as usize {
            self.data.bytes.resize(end as usize, 0);
        }
        Ok(&mut self.data.bytes[offset as usize..end as usize])
    }

    fn bits(&mut self, limbs: &[u64], length: u32, offset: u64) -> Outcome {
        if limbs.iter().any(|&limb| limb != 0) {
            for (chunk, limb) in self.room(offset, length.into())?.chunks_mut(8).zip(limbs) {
                chunk.copy_from_slice(&limb.to_le_bytes()[..chunk.len()]);
            }
        }
        Ok(())
    }

    /// Lanes are packed without padding, even if they are not whole bytes.
    fn lanes(&mut self, lanes: &[Constant], width: u64, offset: u64) -> Outcome {
        for (lane, start) in lanes.iter().zip((0..).map(|index| index * width)) {
            match &lane.form {
                _ if width.is_multiple_of(8) => self.folded(lane, offset + start / 8)?,
                Form::Undefined | Form::Zero => {}
                Form::Bits(limbs) => {
                    for bit in (0..width).filter(|bit| limbs[*bit as usize / 64] >> (bit % 64) & 1 != 0) {
                        self.room(offset + (start + bit) / 8, 1)?[0] |= 1 << ((start + bit) % 8);
                    }
                }
                _ => return Err(NOT_RELOCATABLE),
            }
        }
        Ok(())
    }

    fn expression(&mut self, constant: &Constant, offset: u64) -> Outcome {
        let ty = constant.ty.lowered();
        if ty.is_vector() || !matches!(ty.bits(), 8 | 16 | 32 | 64) {
            return Err(NOT_RELOCATABLE);
        }
        let Sum { plus, minus, addend, allows_stub } = Sum::of(constant)?;
        if plus.into_iter().chain(minus).any(|symbol| self.module.symbols[symbol].thread_local.is_some()) {
            return Err("the address of a thread-local variable is not a constant");
        }
        match plus {
            Some(symbol) => {
                self.room(offset, ty.bytes().into())?;
                self.data.addresses.push(DataAddress {
                    offset,
                    size: ty.bytes() as u8,
                    symbol,
                    minus,
                    addend,
                    allows_stub,
                });
                Ok(())
            }
            None if minus.is_none() => self.bits(&[addend as u64], ty.bytes(), offset),
            None => Err(NOT_RELOCATABLE),
        }
    }
}
