//! Lowers `llvm.trap`, `llvm.debugtrap` and `llvm.ubsantrap`.

use rcc_ir::{Extension, Flags, Node, Opcode, Type};

use super::{Argument, Builder, Operand};
use crate::error::Result;
use crate::module::{CallAttributes, CallFlags, ParameterAttributes, SourceType, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap {
    opcode: Opcode,
    /// The routine to call instead of trapping, from the attribute "trap-func-name".
    routine: Option<&'static str>,
    is_unmergeable: bool,
}

impl Trap {
    pub fn new(opcode: Opcode) -> Self {
        Self {
            opcode,
            routine: None,
            is_unmergeable: false,
        }
    }

    pub fn at_call(self, attributes: &CallAttributes) -> Self {
        let is_unmergeable = attributes.flags.contains(CallFlags::UNMERGEABLE);
        Self {
            routine: attributes.trap_routine,
            is_unmergeable,
            ..self
        }
    }
}

impl Builder<'_> {
    /// `ubsantrap` has one argument, the kind of check that has failed. The others have none.
    pub(super) fn trap(
        &mut self,
        types: &Types,
        trap: Trap,
        arguments: &[Argument],
    ) -> Result<Operand> {
        if let Some(routine) = trap.routine {
            let attributes = ParameterAttributes {
                extension: Extension::Zero,
                ..ParameterAttributes::default()
            };
            let arguments: Vec<_> = arguments
                .iter()
                .map(|&argument| Argument {
                    attributes,
                    ..argument
                })
                .collect();
            self.call_attributes
                .flags
                .set(CallFlags::UNMERGEABLE, trap.is_unmergeable);
            return self.call_runtime_with(types, routine, SourceType::VOID, &arguments);
        }
        let detail = match arguments {
            [] => 0,
            [kind] if trap.opcode == Opcode::Trap => {
                1 + u16::from(self.immediate(self.single(kind.operand)?)? as u8)
            }
            _ => return Err(self.mismatch()),
        };
        let flags = if trap.is_unmergeable {
            Flags::UNMERGEABLE
        } else {
            Flags::empty()
        };
        self.push(
            Node::new(trap.opcode, Type::VOID, [])
                .with_detail(detail)
                .with_flags(flags),
        );
        Ok(Operand::VOID)
    }
}
