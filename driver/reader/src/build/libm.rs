//! Replaces calls to libm by operations or constants wherever llc does, so that a program links
//! without `-lm` in the same cases.

use rcc_ir::{Flags, Opcode, Type, Value};
use rustc_apfloat::{Float, Round};

use super::floats::with_format;
use super::{Argument, Builder, Operand};
use crate::error::Result;
use crate::module::SourceType;

/// The name of each routine for `double`, its operation, and its number of operands.
const OPERATIONS: [(&[u8], Opcode, usize); 3] = [
    (b"fabs", Opcode::FAbs, 1),
    (b"copysign", Opcode::CopySign, 2),
    (b"sqrt", Opcode::Sqrt, 1),
];

impl Builder<'_> {
    /// Replaces a call such as `sqrt(x)` by its operation, if it has one. The call must be allowed
    /// to count as a builtin, and must not set `errno`.
    pub(super) fn call_as_operation(
        &mut self,
        callee: Value,
        result: SourceType,
        arguments: &[Argument],
    ) -> Result<Option<Operand>> {
        let address = self.function.nodes[callee];
        if address.opcode != Opcode::SymbolAddress
            || arguments
                .iter()
                .any(|argument| argument.operand.ty != result)
        {
            return Ok(None);
        }
        let symbol = &self.module.symbols[address.symbol()];
        let stem = match result.lowered() {
            _ if symbol.is_defined || self.attributes().has_strict_floats => None,
            Type::F32 => symbol.name.strip_suffix(b"f"),
            Type::F64 => Some(&*symbol.name),
            Type::F80 | Type::F128 => symbol.name.strip_suffix(b"l"),
            _ => None,
        };
        let row = OPERATIONS
            .iter()
            .find(|&&(name, _, count)| Some(name) == stem && count == arguments.len());
        let Some(&(_, opcode, _)) = row else {
            return Ok(None);
        };
        let values: Vec<_> = arguments
            .iter()
            .map(|argument| argument.operand.value)
            .collect();
        Ok(Some(Operand {
            ty: result,
            value: self.direct(opcode, result.lowered(), &values, Flags::empty())?,
        }))
    }

    /// Folds a float operation on constants, if it is one that a target may leave to libm.
    pub(super) fn fold_float(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
    ) -> Option<Value> {
        if !ty.is_float()
            || operands
                .iter()
                .any(|&operand| self.function.ty(operand) != ty)
        {
            return None;
        }
        let mut bits = [0; 3];
        for (bits, &operand) in bits.iter_mut().zip(operands) {
            *bits = self.scalar_bits(operand)?;
        }
        let result =
            with_format!(ty, Format => evaluate::<Format>(opcode, bits.get(..operands.len())?)?)?;
        Some(self.bits(
            ty,
            &[result as u64, (result >> 64) as u64][..ty.bits().div_ceil(64) as usize],
        ))
    }

    fn scalar_bits(&self, value: Value) -> Option<u128> {
        let node = &self.function.nodes[value];
        match (node.opcode, node.ty.bits()) {
            (Opcode::Constant, bits @ ..=64) => {
                Some((node.immediate() as u64 & u64::MAX >> (64 - bits)).into())
            }
            (Opcode::WideConstant, _) => {
                let limbs = &self.function.limbs[node.span().range()];
                Some(
                    limbs
                        .iter()
                        .rfold(0, |bits, &limb| bits << 64 | u128::from(limb)),
                )
            }
            _ => None,
        }
    }
}

/// Returns `None` for a NaN, because its bits depend on the processor.
fn evaluate<F: Float>(opcode: Opcode, bits: &[u128]) -> Option<u128> {
    let operands: Vec<F> = bits.iter().map(|&bits| F::from_bits(bits)).collect();
    let result = match (opcode, &operands[..]) {
        _ if operands.iter().any(|operand| operand.is_nan()) => return None,
        (Opcode::Floor, &[x]) => x.round_to_integral(Round::TowardNegative).value,
        (Opcode::Ceil, &[x]) => x.round_to_integral(Round::TowardPositive).value,
        (Opcode::FTrunc, &[x]) => x.round_to_integral(Round::TowardZero).value,
        (Opcode::Round, &[x]) => x.round_to_integral(Round::NearestTiesToAway).value,
        (Opcode::RoundEven, &[x]) => x.round_to_integral(Round::NearestTiesToEven).value,
        (Opcode::FRem, &[x, y]) => x.c_fmod(y).value,
        (Opcode::MinNum, &[x, y]) => x.minimum(y),
        (Opcode::MaxNum, &[x, y]) => x.maximum(y),
        (Opcode::Fma, &[x, y, z]) => x.mul_add(y, z).value,
        _ => return None,
    };
    (!result.is_nan()).then(|| result.to_bits())
}
