//! Gives values their virtual registers.
//!
//! A value gets one when its first user asks, which is also how the walk learns that the value is
//! needed. A conversion that needs no instruction shares the register of its operand.

use rcc_ir::{Opcode, Type, Value};

use super::Selector;
use crate::machine::{Class, MachineOpcode, Operand, Register, Virtual};
use crate::target::class_of;

impl Selector<'_> {
    /// The register that the rule being emitted must define.
    pub fn result(&self) -> Register {
        self.result.expect("the root of this rule has a value")
    }

    #[inline]
    pub fn temporary(&mut self, class: Class) -> Register {
        self.machine.classes.push(class).into()
    }

    /// The class of the registers that hold values of type `ty`.
    #[inline(never)]
    pub(super) fn class_for(&self, ty: Type) -> Class {
        let class = class_of(ty);
        Class {
            bank: self.file.special_bank(ty).unwrap_or(class.bank),
            ..class
        }
    }

    /// The class for a register that is about to be made. This also notes the use of a stack bank.
    #[inline]
    pub(super) fn new_class(&mut self, ty: Type) -> Class {
        match ty {
            Type::I32 | Type::I64 => class_of(ty),
            _ => self.new_uncommon_class(ty),
        }
    }

    #[inline(never)]
    fn new_uncommon_class(&mut self, ty: Type) -> Class {
        let class = self.class_for(ty);
        self.machine.has_stack_registers |= self.file.bank(class.bank).is_stack;
        class
    }

    /// Whether an instruction that has been emitted for the root reads `value` from `register`.
    pub fn is_in_register(&self, value: Value, register: Register) -> bool {
        self.buffers.registers[self.register_owner(value)].map(Register::from) == Some(register)
    }

    /// Whether nothing needs the register of `value` after the node being selected, so that an
    /// instruction can overwrite it without a copy.
    pub fn is_last_use(&self, value: Value) -> bool {
        let value = self.register_owner(value);
        (self.span.start..self.span.end).contains(&value.0)
            && !self.node(value).opcode.is_floating()
            && self.buffers.registers[value].is_none()
    }

    /// The value whose register `value` has, which is itself unless it is a free conversion.
    pub fn register_owner(&self, mut value: Value) -> Value {
        while let Some(source) = self.same_register_source(value) {
            value = source;
        }
        value
    }

    /// A use of `value` in a register.
    #[inline]
    pub fn operand(&mut self, value: Value) -> Operand {
        Operand::used(self.register(value))
    }

    #[inline(always)]
    pub(super) fn register(&mut self, value: Value) -> Virtual {
        self.buffers.registers[value].unwrap_or_else(|| self.first_register(value))
    }

    /// Finds a register for a value that has none in the table. Constants, addresses and free
    /// conversions never get an entry there, so they come here for each use.
    fn first_register(&mut self, mut value: Value) -> Virtual {
        let mut class = self.new_class(self.node(value).ty);
        while let Some(source) = self.same_register_source(value) {
            value = source;
            class.bytes = class.bytes.max(class_of(self.node(value).ty).bytes);
        }
        if let Some(register) = self.buffers.registers[value] {
            let known = &mut self.machine.classes[register].bytes;
            *known = class.bytes.max(*known);
            return register;
        }
        let register = self.machine.classes.push(class);
        match self.node(value).opcode {
            Opcode::Undefined => self.emit(MachineOpcode::UNDEFINED, &[Operand::defined(register)]),
            opcode if opcode.is_floating() => self.select_by_pattern(value, Some(register.into())),
            _ => self.buffers.registers[value] = Some(register),
        }
        register
    }

    /// The operand of a conversion that needs no instruction.
    #[inline]
    pub fn same_register_source(&self, value: Value) -> Option<Value> {
        let node = self.node(value);
        let source = || self.node(node.operand(0));
        let is_free = match node.opcode {
            Opcode::Trunc | Opcode::Recast => true,
            Opcode::ZExt => self.patterns.clears_upper_half.contains(source().opcode),
            Opcode::Bitcast => self.class_for(node.ty).bank == self.class_for(source().ty).bank,
            _ => false,
        };
        is_free.then(|| node.operand(0))
    }
}
