//! Intrinsics that reach registers, the frame, or the state of the processor.

use rcc_ir::{Flags, Node, Opcode, Protections, Type, Value, VendorIntrinsics};

use super::{Argument, Builder, Operand};
use crate::error::{Result, fail};
use crate::module::{SourceType, Types};

/// A target lists under this prefix the generic intrinsics that only it can lower.
const TARGET_PREFIX: &str = "internal.core.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// `ReadRegister` or `WriteRegister`, with the register's name once that is known.
    Register(Opcode, Option<&'static str>),
    ReturnAddressPlace,
    /// The stack pointer at the call of this function.
    CallersStack,
    /// An intrinsic that the target lowers, by the position of its name in the target's table.
    Target(&'static VendorIntrinsics, u16),
}

impl Machine {
    pub fn named(stem: &str, table: &'static VendorIntrinsics) -> Option<Self> {
        Some(match stem {
            "read_register" | "read_volatile_register" => {
                Self::Register(Opcode::ReadRegister, None)
            }
            "write_register" => Self::Register(Opcode::WriteRegister, None),
            "addressofreturnaddress" => Self::ReturnAddressPlace,
            "eh.dwarf.cfa" | "sponentry" => Self::CallersStack,
            "flt.rounds" => return Self::named("get.rounding", table),
            _ => Self::Target(table, table.find(&[TARGET_PREFIX, stem].concat())?),
        })
    }
}

impl Builder<'_> {
    pub(super) fn machine_intrinsic(
        &mut self,
        operation: Machine,
        ty: Type,
        values: &[Value],
    ) -> Result<Value> {
        Ok(match (operation, values) {
            (Machine::Register(opcode, Some(name)), _) => {
                let name = self.function.runtime_name(name);
                let node = self.direct(opcode, ty, values, Flags::empty())?;
                self.function.nodes[node] = self.function.nodes[node].with_data(name);
                node
            }
            (Machine::ReturnAddressPlace, []) => {
                let frame = self.node(Opcode::FrameAddress, Type::POINTER, []);
                self.add_offset(frame, Type::POINTER.bytes().into(), Flags::empty())
            }
            (Machine::CallersStack, [] | [_]) => {
                let start = self.push(Node::address(Opcode::IncomingAddress, 0, 0));
                let Some(&offset) = values.first() else {
                    return Ok(start);
                };
                let offset = self.resize(offset, Type::I64, Opcode::SExt);
                self.node(Opcode::Add, Type::POINTER, [start, offset])
            }
            _ => return Err(self.mismatch()),
        })
    }

    pub(super) fn target_intrinsic(
        &mut self,
        types: &Types,
        (table, name): (&VendorIntrinsics, u16),
        result: SourceType,
        arguments: &[Argument],
    ) -> Result<Operand> {
        let spelling = table.names[usize::from(name)];
        self.function.makes_trampolines |= spelling.ends_with("init.trampoline");
        if spelling.contains("sjlj") {
            if self
                .module
                .protections
                .contains(Protections::CHECKED_RETURNS)
            {
                fail!(
                    self.offset,
                    "__builtin_setjmp and __builtin_longjmp are not supported with a shadow stack"
                );
            }
            self.function.calls_returns_twice = true;
        }
        self.vendor_intrinsic(types, (table, name), result, arguments)
    }
}
