//! Turns constants into the bytes and addresses of a variable.
//!
//! A reader hands over the members of an initializer one at a time, in order of offset, so that a
//! large one is never held as a tree of constants.

use rcc_ir::{DataAddress, Initializer, Module, Opcode, SymbolId};

use super::fold::fold;
use crate::module::{Constant, Form, Shape, SourceType, Types};

type Outcome<T = ()> = Result<T, &'static str>;

const NOT_RELOCATABLE: &str = "this constant expression cannot be written as data";
/// Trailing zeros take no memory, and do not count.
const MAX_BYTES: u64 = if cfg!(fuzzing) { 1 << 22 } else { 1 << 32 };
/// A type may state any size, so room beyond this is made only as the data arrives.
const MAX_RESERVED_BYTES: u64 = if cfg!(fuzzing) { 1 << 16 } else { 1 << 26 };

/// Returns the size of a character if the data is a C string: an array of characters in which only
/// the last is zero. Trailing zeros are left out of `bytes`.
fn string_element_size(types: &Types, ty: SourceType, bytes: &[u8]) -> Option<u8> {
    let &Shape::Array { element, count } = types.shape(ty)? else {
        return None;
    };
    let is_character =
        element.is_scalar_integer() && matches!(element.lowered().bits(), 8 | 16 | 32);
    if !is_character {
        return None;
    }
    let size = types.size(element) as usize;
    let first_zero = match size {
        1 => memchr::memchr(0, bytes),
        _ => bytes
            .chunks(size)
            .position(|character| character.iter().all(|&byte| byte == 0)),
    };
    let length = first_zero.unwrap_or(bytes.len().div_ceil(size));
    (length as u64 + 1 == count).then_some(element.lowered().bytes() as u8)
}

/// `plus - minus + addend`, the most that a relocation can express.
struct Sum {
    plus: Option<SymbolId>,
    minus: Option<SymbolId>,
    addend: i64,
    /// Whether a PLT stub that leads to `plus` may stand in for it.
    allows_stub: bool,
}

impl Sum {
    fn number(addend: i64) -> Self {
        Self {
            plus: None,
            minus: None,
            addend,
            allows_stub: false,
        }
    }

    fn of(constant: &Constant, module: &Module) -> Outcome<Self> {
        match &constant.form {
            &Form::Address(symbol, addend)
                if let Some(address) = module.symbols[symbol].known_address() =>
            {
                Ok(Self::number(address.wrapping_add(addend)))
            }
            &Form::Address(symbol, addend) => Ok(Self {
                plus: Some(symbol),
                ..Self::number(addend)
            }),
            &Form::LocalEquivalent(symbol) => Ok(Self {
                plus: Some(symbol),
                allows_stub: true,
                ..Self::number(0)
            }),
            Form::Operation(Opcode::Trunc, operands) => Self::of(&operands[0], module),
            Form::Operation(Opcode::Add, operands) => {
                Self::of(&operands[0], module)?.add(Self::of(&operands[1], module)?)
            }
            Form::Operation(Opcode::Sub, operands) => {
                let Self {
                    plus,
                    minus,
                    addend,
                    ..
                } = Self::of(&operands[1], module)?;
                Self::of(&operands[0], module)?.add(Self {
                    plus: minus,
                    minus: plus,
                    ..Self::number(addend.wrapping_neg())
                })
            }
            _ => constant
                .as_integer()
                .map(Self::number)
                .ok_or(NOT_RELOCATABLE),
        }
    }

    fn add(self, other: Self) -> Outcome<Self> {
        if self
            .plus
            .and(other.plus)
            .or(self.minus.and(other.minus))
            .is_some()
        {
            return Err(NOT_RELOCATABLE);
        }
        let plus = self.plus.or(other.plus);
        let minus = self.minus.or(other.minus);
        let addend = self.addend.wrapping_add(other.addend);
        let allows_stub = self.allows_stub || other.allows_stub;
        Ok(if plus == minus {
            Self::number(addend)
        } else {
            Self {
                plus,
                minus,
                addend,
                allows_stub,
            }
        })
    }
}

pub struct DataWriter<'a> {
    module: &'a Module,
    data: Initializer,
    /// This much is reserved at the first byte that is not zero, so that no memory is lost to
    /// doubling.
    capacity: usize,
    /// Whether some part is undefined or an address, in which case the data is not a string.
    has_non_number: bool,
}

impl<'a> DataWriter<'a> {
    /// Starts an initializer of `size` bytes.
    pub fn new(module: &'a Module, size: u64) -> Self {
        let capacity = size.min(MAX_RESERVED_BYTES) as usize;
        Self {
            module,
            data: Initializer::default(),
            capacity,
            has_non_number: false,
        }
    }

    /// Completes the initializer, whose type is `ty`.
    pub fn finish(self, types: &Types, ty: SourceType) -> Initializer {
        let string_element_size =
            string_element_size(types, ty, &self.data.bytes).filter(|_| !self.has_non_number);
        Initializer {
            string_element_size,
            ..self.data
        }
    }

    /// Lets `append` add the bytes that start at `offset`. Returns how many it added.
    pub fn bytes(&mut self, offset: u64, append: impl FnOnce(&mut Vec<u8>)) -> Outcome<u64> {
        let written = self.data.bytes.len();
        self.bytes_at(offset, 0)?;
        append(&mut self.data.bytes);
        let added = &self.data.bytes[offset as usize..];
        let length = added.len() as u64;
        if added.iter().all(|&byte| byte == 0) {
            self.data.bytes.truncate(written);
        } else {
            self.bytes_at(offset, length)?;
        }
        Ok(length)
    }

    pub fn constant(&mut self, types: &Types, constant: &Constant, offset: u64) -> Outcome {
        match &constant.form {
            Form::Elements(parts) if matches!(constant.ty, SourceType::Aggregate(_)) => {
                let members = (0..).map_while(|index| types.member(constant.ty, index));
                parts.iter().zip(members).try_for_each(|(part, member)| {
                    self.constant(types, part, offset + member.offset)
                })
            }
            Form::Elements(_) | Form::Operation(..) | Form::Comparison(..) => {
                self.folded(&fold(constant, self.module), offset)
            }
            _ => self.folded(constant, offset),
        }
    }

    /// Writes a folded constant, which must not be a list of an aggregate's members.
    fn folded(&mut self, constant: &Constant, offset: u64) -> Outcome {
        match &constant.form {
            Form::Zero => Ok(()),
            Form::Undefined => {
                self.has_non_number = true;
                Ok(())
            }
            Form::Bits(limbs) => self.bits(limbs, constant.ty.lowered().bytes(), offset),
            Form::Bytes(bytes) if bytes.iter().all(|&byte| byte == 0) => Ok(()),
            Form::Bytes(bytes) => self
                .bytes_at(offset, bytes.len() as u64)
                .map(|bytes_at| bytes_at.copy_from_slice(bytes)),
            Form::Elements(lanes) => {
                self.lanes(lanes, constant.ty.lowered().element_bits().into(), offset)
            }
            Form::Operation(Opcode::Bitcast, operands) => self.folded(&operands[0], offset),
            Form::Operation(Opcode::ZExt, operands) if !constant.ty.lowered().is_vector() => {
                self.folded(&operands[0], offset)
            }
            Form::Address(..)
            | Form::LocalEquivalent(_)
            | Form::Operation(..)
            | Form::Comparison(..) => self.expression(constant, offset),
        }
    }

    /// Returns `length` bytes at `offset`, and extends the data with zeros to hold them.
    fn bytes_at(&mut self, offset: u64, length: u64) -> Outcome<&mut [u8]> {
        let end = offset + length;
        if end > MAX_BYTES {
            return Err("an initializer may hold at most 4 GiB before its trailing zeros");
        }
        if self.data.bytes.capacity() == 0 {
            self.data.bytes.reserve_exact(self.capacity);
        }
        if self.data.bytes.len() < end as usize {
            self.data.bytes.resize(end as usize, 0);
        }
        Ok(&mut self.data.bytes[offset as usize..end as usize])
    }

    fn bits(&mut self, limbs: &[u64], length: u32, offset: u64) -> Outcome {
        if limbs.iter().any(|&limb| limb != 0) {
            for (chunk, limb) in self
                .bytes_at(offset, length.into())?
                .chunks_mut(8)
                .zip(limbs)
            {
                chunk.copy_from_slice(&limb.to_le_bytes()[..chunk.len()]);
            }
        }
        Ok(())
    }

    /// Writes the lanes of a vector. They are packed without padding, even if they are not whole
    /// bytes.
    fn lanes(&mut self, lanes: &[Constant], width: u64, offset: u64) -> Outcome {
        for (lane, start) in lanes.iter().zip((0..).map(|index| index * width)) {
            match &lane.form {
                _ if width.is_multiple_of(8) => self.folded(lane, offset + start / 8)?,
                Form::Undefined | Form::Zero => {}
                Form::Bits(limbs) => {
                    for bit in
                        (0..width).filter(|bit| limbs[*bit as usize / 64] >> (bit % 64) & 1 != 0)
                    {
                        self.bytes_at(offset + (start + bit) / 8, 1)?[0] |=
                            1 << ((start + bit) % 8);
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
        let Sum {
            plus,
            minus,
            addend,
            allows_stub,
        } = Sum::of(constant, self.module)?;
        if plus
            .into_iter()
            .chain(minus)
            .any(|symbol| self.module.symbols[symbol].thread_local.is_some())
        {
            return Err("the address of a thread-local variable is not a constant");
        }
        match plus {
            Some(symbol) => {
                self.bytes_at(offset, ty.bytes().into())?;
                self.has_non_number = true;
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
