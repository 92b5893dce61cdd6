//! Lowers `memcpy`, `memmove` and `memset`, and their inline forms.

use rcc_ir::{Flags, Node, Opcode, Type, Value};

use super::{Argument, Builder, Intrinsic, MemoryAccess};
use crate::error::{Result, fail};

/// The longest `memcpy.inline` or `memset.inline` that is unrolled.
const MAX_INLINE_BYTES: i64 = 1 << 16;

impl Builder<'_> {
    pub(super) fn memory_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        [to, from, length, is_volatile]: [Argument; 4],
    ) -> Result {
        let (Intrinsic::Memory(opcode) | Intrinsic::InlineMemory(opcode)) = intrinsic else {
            return Err(self.mismatch());
        };
        let source_alignment = if opcode == Opcode::MemSet {
            u32::MAX
        } else {
            from.attributes.alignment
        };
        let is_volatile = self.immediate(self.single(is_volatile.operand)?)? != 0;
        let access = MemoryAccess {
            flags: if is_volatile {
                Flags::VOLATILE
            } else {
                Flags::empty()
            },
            alignment: Some(to.attributes.alignment.min(source_alignment).max(1)),
            ..MemoryAccess::default()
        };
        let source = if opcode == Opcode::MemSet {
            self.single(from.operand)?
        } else {
            self.pointer(from.operand)?
        };
        let operands = [
            self.pointer(to.operand)?,
            source,
            self.unsigned_word(length.operand)?,
        ];
        // The C library's routines cannot reach a segment.
        let in_segment = [to, from]
            .iter()
            .any(|it| it.operand.ty.segment().is_some());
        let is_short = matches!(
            self.function.constant(operands[2]),
            Some(0..=MAX_INLINE_BYTES)
        );
        if intrinsic == Intrinsic::InlineMemory(opcode)
            || in_segment && is_short && opcode != Opcode::MemMove
        {
            return self.unroll_memory(opcode, operands, access);
        }
        self.push(access.apply(Node::new(opcode, Type::VOID, operands), 0));
        Ok(())
    }

    /// Turns a copy or fill of constant length into loads and stores of at most eight bytes each.
    fn unroll_memory(
        &mut self,
        opcode: Opcode,
        [to, from, length]: [Value; 3],
        access: MemoryAccess,
    ) -> Result {
        let Some(length @ 0..=MAX_INLINE_BYTES) = self.function.constant(length) else {
            fail!(
                self.offset,
                "memcpy.inline and memset.inline need a constant length of at most {MAX_INLINE_BYTES}"
            );
        };
        let pattern = (opcode == Opcode::MemSet).then(|| {
            let byte = self.node(Opcode::ZExt, Type::I64, [from]);
            let ones = self.integer(Type::I64, 0x0101_0101_0101_0101);
            self.node(Opcode::Mul, Type::I64, [byte, ones])
        });
        let mut offset = 0;
        while offset < length {
            let ty = Type::integer(8 << (length - offset).ilog2().min(3));
            let value = if let Some(pattern) = pattern {
                self.resize(pattern, ty, Opcode::ZExt)
            } else {
                let address = self.add_offset(from, offset, Flags::empty());
                self.push(access.apply(Node::new(Opcode::Load, ty, [address]), offset as u64))
            };
            let address = self.add_offset(to, offset, Flags::empty());
            self.push(access.apply(
                Node::new(Opcode::Store, Type::VOID, [value, address]),
                offset as u64,
            ));
            offset += i64::from(ty.bytes());
        }
        Ok(())
    }
}
