//! Dispatches on the kind of instruction, and reads those that only compute a value.

use rcc_ir::{Condition, Flags, Opcode};

use super::body::Body;
use super::codes::function as code;
use super::{corrupt, unknown};
use crate::build::{Cast, Operand};
use crate::error::{Result, fail};
use crate::module::SourceType;

#[inline]
pub fn binary_numbered(number: u64, ty: SourceType, offset: usize) -> Result<Opcode> {
    use Opcode::*;
    const INTEGER: [Opcode; 13] = [
        Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor,
    ];
    let opcode = INTEGER
        .get(number as usize)
        .ok_or_else(|| unknown(offset, "arithmetic operation", number))?;
    Ok(match opcode {
        _ if !ty.lowered().is_float() => *opcode,
        Add => FAdd,
        Sub => FSub,
        Mul => FMul,
        SDiv => FDiv,
        SRem => FRem,
        _ => return Err(corrupt(offset, "an integer operation has floats")),
    })
}

#[inline]
pub fn cast_numbered(number: u64, offset: usize) -> Result<Cast> {
    use Opcode::*;
    Ok(match number {
        0..9 => Cast::Numeric(
            [
                Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt,
            ][number as usize],
        ),
        9 | 13 => Cast::PointerToInteger,
        10 => Cast::IntegerToPointer,
        11 => Cast::Bits,
        12 => Cast::AddressSpace,
        _ => return Err(unknown(offset, "cast", number)),
    })
}

#[inline]
pub fn condition_numbered(number: u64, offset: usize) -> Result<Condition> {
    // `Condition::ALL` has the ten integer predicates and then the sixteen for floats, each in
    // LLVM's order.
    match number {
        0..16 => Ok(Condition::ALL[number as usize + 10].0),
        32..42 => Ok(Condition::ALL[number as usize - 32].0),
        _ => Err(unknown(offset, "predicate", number)),
    }
}

/// Translates a mask of flags. `meanings` lists the flag for each bit, from the lowest.
#[inline]
pub fn flags_of(bits: u64, meanings: &[Flags]) -> Flags {
    meanings
        .iter()
        .zip(0..)
        .filter(|(_, bit)| bits >> bit & 1 != 0)
        .map(|(&flag, _)| flag)
        .collect()
}

#[inline]
pub fn float_flags(bits: u64) -> Flags {
    const MEANINGS: &[Flags] = &[
        Flags::UNPREDICTABLE.complement(),
        Flags::NO_NANS,
        Flags::NO_INFINITIES,
        Flags::NO_SIGNED_ZEROS,
        Flags::ALLOW_RECIPROCAL,
        Flags::ALLOW_CONTRACTION,
        Flags::ALLOW_APPROXIMATION,
        Flags::ALLOW_REASSOCIATION,
    ];
    if bits == 0 {
        Flags::empty()
    } else {
        flags_of(bits, MEANINGS)
    }
}

#[inline]
fn operation_flags(opcode: Opcode, bits: u64) -> Flags {
    use Opcode::*;
    match opcode {
        _ if bits == 0 => Flags::empty(),
        Add | Sub | Mul | Shl | Trunc => {
            flags_of(bits, &[Flags::NO_UNSIGNED_WRAP, Flags::NO_SIGNED_WRAP])
        }
        UDiv | SDiv | LShr | AShr => flags_of(bits, &[Flags::EXACT]),
        Or => flags_of(bits, &[Flags::DISJOINT]),
        ZExt | UiToFp => flags_of(bits, &[Flags::NON_NEGATIVE]),
        FAdd | FSub | FMul | FDiv | FRem | FpTrunc | FpExt => float_flags(bits),
        _ => Flags::empty(),
    }
}

impl Body<'_> {
    /// Reads any instruction but a phi. The common ones come first, to keep this function small.
    #[inline]
    pub fn instruction(&mut self) -> Result<Operand> {
        match self.record.code {
            code::LOAD | code::ATOMIC_LOAD => self.load(),
            code::STORE | code::ATOMIC_STORE => self.store().map(|()| Operand::VOID),
            code::ADDRESS => self.element_address(),
            code::BRANCH => self.branch().map(|()| Operand::VOID),
            code::COMPARE => self.compare(),
            code::CALL => self.call(),
            code::ALLOCA => self.allocate(),
            code::RETURN => self.return_value().map(|()| Operand::VOID),
            code::BINARY => self.binary(),
            code::CAST => self.cast(),
            _ => self.rare_instruction(),
        }
    }

    #[inline(never)]
    fn rare_instruction(&mut self) -> Result<Operand> {
        match self.record.code {
            code::SELECT => self.select(),
            code::NEGATE => {
                let operand = self.typed_operand()?;
                let _operation = self.record.take()?;
                self.builder
                    .negate(operand, float_flags(self.record.take_optional()))
            }
            code::FREEZE => self
                .typed_operand()
                .map(|operand| self.builder.freeze(&self.types, operand)),
            code::EXTRACT_LANE => {
                let vector = self.typed_operand()?;
                let index = self.typed_operand()?;
                self.builder.extract_lane(vector, index)
            }
            code::INSERT_LANE => {
                let vector = self.typed_operand()?;
                let lane = self.operand(vector.ty.vector(0))?;
                let index = self.typed_operand()?;
                self.builder.insert_lane(vector, lane, index)
            }
            code::SHUFFLE => {
                let (left, right) = self.operand_pair()?;
                let mask = self.value_id()?;
                self.builder.shuffle(left, right, &self.constant(mask)?)
            }
            code::EXTRACT_VALUE => {
                let whole = self.typed_operand()?;
                self.check_indices()?;
                self.builder
                    .extract_value(&self.types, whole, self.record.rest())
            }
            code::INSERT_VALUE => {
                let whole = self.typed_operand()?;
                let part = self.typed_operand()?;
                self.check_indices()?;
                self.builder
                    .insert_value(&self.types, whole, part, self.record.rest())
            }
            code::ATOMIC_UPDATE => self.atomic_update(),
            code::COMPARE_EXCHANGE => self.compare_exchange(),
            code::FENCE => self.fence().map(|()| Operand::VOID),
            code::SWITCH => self.switch().map(|()| Operand::VOID),
            code::INDIRECT_BRANCH => self.indirect_branch().map(|()| Operand::VOID),
            code::UNREACHABLE => {
                self.builder.unreachable();
                Ok(Operand::VOID)
            }
            code::INVOKE => self.invoke(),
            code::LANDING_PAD => self.landing_pad(),
            code::RESUME => {
                let exception = self.typed_operand()?;
                self.builder
                    .resume(&self.types, exception)
                    .map(|()| Operand::VOID)
            }
            code::CALL_BRANCH => self.assembly_branch(),
            code::VA_ARG => self.next_argument(),
            code::FIRST_FUNCLET..=code::LAST_FUNCLET => {
                fail!(
                    self.builder.offset,
                    "Windows exception handling is not supported"
                );
            }
            other => Err(unknown(self.builder.offset, "instruction code", other)),
        }
    }

    fn check_indices(&self) -> Result {
        if self.record.rest().is_empty() {
            Err(corrupt(self.builder.offset, "a member has no index"))
        } else {
            Ok(())
        }
    }

    /// Takes two operands of the same type.
    #[inline]
    fn operand_pair(&mut self) -> Result<(Operand, Operand)> {
        let left = self.typed_operand()?;
        Ok((left, self.operand(left.ty)?))
    }

    fn binary(&mut self) -> Result<Operand> {
        let (left, right) = self.operand_pair()?;
        let opcode = binary_numbered(self.record.take()?, left.ty, self.builder.offset)?;
        self.builder.binary(
            opcode,
            left,
            right,
            operation_flags(opcode, self.record.take_optional()),
        )
    }

    fn compare(&mut self) -> Result<Operand> {
        let (left, right) = self.operand_pair()?;
        let condition = condition_numbered(self.record.take()?, self.builder.offset)?;
        let flags = if condition.is_float() {
            float_flags(self.record.take_optional())
        } else {
            Flags::empty()
        };
        self.builder.compare(condition, left, right, flags)
    }

    fn cast(&mut self) -> Result<Operand> {
        let operand = self.typed_operand()?;
        let ty = self.ty()?;
        let cast = cast_numbered(self.record.take()?, self.builder.offset)?;
        let flags = if let Cast::Numeric(opcode) = cast {
            operation_flags(opcode, self.record.take_optional())
        } else {
            Flags::empty()
        };
        self.builder.cast(&self.types, cast, operand, ty, flags)
    }

    fn select(&mut self) -> Result<Operand> {
        let (yes, ty) = self.typed_id()?;
        let no = self.value_id()?;
        let (condition, mask) = self.typed_id()?;
        let operands = [
            self.operand_at(condition, mask)?,
            self.operand_at(yes, ty)?,
            self.operand_at(no, ty)?,
        ];
        self.builder.select(
            &self.types,
            operands,
            float_flags(self.record.take_optional()),
        )
    }
}
