//! Questions about machine code, and small changes to it, that several passes share.

use rcc_ir::{BlockId, EdgeKind, SlotId, Span};

use super::{
    Class, Effects, FrameSlot, Instruction, MachineFunction, MachineOpcode, Modifier, Operand,
    Register, RegisterSet, Role, SlotKind, Successor, Virtual,
};

/// No frame is realigned for a spill slot, so none may need more than the stack's own alignment.
const MAX_SPILL_ALIGNMENT: u32 = 16;

impl Operand {
    #[inline]
    pub fn as_virtual(self) -> Option<(Virtual, Role)> {
        let Self::Register(register, role) = self else {
            return None;
        };
        Some((register.as_virtual()?, role))
    }

    #[inline]
    pub fn virtual_use(self) -> Option<Virtual> {
        self.as_virtual()
            .filter(|(_, role)| !role.is_def())
            .map(|(register, _)| register)
    }

    #[inline]
    pub fn virtual_def(self) -> Option<Virtual> {
        self.as_virtual()
            .filter(|(_, role)| role.is_def())
            .map(|(register, _)| register)
    }

    #[inline]
    pub fn set_role(&mut self, to: Role) {
        if let Self::Register(_, role) = self {
            *role = to;
        }
    }

    /// That of an `Address`.
    #[inline]
    pub fn modifier(self) -> Option<Modifier> {
        match self {
            Self::Address { modifier, .. } => Some(modifier),
            _ => None,
        }
    }

    /// Another address that belongs to the same reference.
    #[inline]
    pub fn with_modifier(mut self, new: Modifier) -> Self {
        if let Self::Address { modifier, .. } = &mut self {
            *modifier = new;
        }
        self
    }

    /// Changes the register of a register operand, keeping its role.
    #[inline]
    pub fn set_register(&mut self, to: impl Into<Register>) {
        if let Self::Register(register, _) = self {
            *register = to.into();
        }
    }
}

impl Instruction {
    #[inline]
    pub fn has(self, any_of: Effects) -> bool {
        self.effects.intersects(any_of)
    }

    /// Whether the flags are live before it, given whether they are after it.
    #[inline]
    pub fn flags_live_before(self, are_live_after: bool) -> bool {
        self.has(Effects::READS_FLAGS) || (are_live_after && !self.has(Effects::WRITES_FLAGS))
    }
}

impl MachineFunction {
    #[inline]
    pub fn phis(&self, block: BlockId) -> &[Virtual] {
        &self.phi_registers[self.blocks[block].phis.range()]
    }

    #[inline]
    pub fn arguments(&self, edge: &Successor) -> &[Virtual] {
        &self.phi_registers[edge.arguments.range()]
    }

    /// The physical registers that have a value at the start of `block`, before allocation.
    pub fn registers_on_entry(&self, block: BlockId) -> RegisterSet {
        match self.exceptions.pad_at(block) {
            Some(_) => self.exception_registers,
            None if block == self.layout[0] => self.live_in,
            None => RegisterSet::EMPTY,
        }
    }

    /// The position in `block` of its first terminator, or its length if it has none.
    #[inline]
    pub fn first_terminator(&self, block: BlockId) -> usize {
        let code = self.code(block);
        code.iter()
            .rposition(|instruction| !instruction.has(Effects::TERMINATOR))
            .map_or(0, |last| last + 1)
    }

    /// The position in `block` of the first instruction by which control may leave along an edge of
    /// this kind.
    pub fn departure(&self, block: BlockId, kind: EdgeKind) -> usize {
        let last_call = || {
            self.code(block)
                .iter()
                .rposition(|instruction| instruction.has(Effects::CALL))
        };
        (kind == EdgeKind::Unwind)
            .then(last_call)
            .flatten()
            .unwrap_or_else(|| self.first_terminator(block))
    }

    /// The destination and the source, if `instruction` is a `COPY`.
    #[inline]
    pub fn as_copy(&self, instruction: Instruction) -> Option<(Register, Register)> {
        if instruction.opcode != MachineOpcode::COPY {
            return None;
        }
        let operands = self.operands(instruction);
        operands[0].register().zip(operands[1].register())
    }

    /// The operands of the instruction in `code` that defines `register`, if it has this opcode.
    pub fn defining_operands(
        &self,
        code: &[Instruction],
        opcode: MachineOpcode,
        register: Operand,
    ) -> Option<&[Operand]> {
        let alike = code.iter().filter(|it| it.opcode == opcode);
        alike
            .map(|&it| self.operands(it))
            .find(|it| it[0].register() == register.register())
    }

    pub fn branch_target(&self, instruction: Instruction) -> Option<BlockId> {
        self.operands(instruction)
            .iter()
            .find_map(|operand| match operand {
                Operand::Block(target) => Some(*target),
                _ => None,
            })
    }

    pub fn retarget(&mut self, branch: Instruction, from: BlockId, to: BlockId) {
        for operand in self
            .operands_mut(branch)
            .iter_mut()
            .filter(|operand| **operand == Operand::Block(from))
        {
            *operand = Operand::Block(to);
        }
    }

    /// A copy of `instruction` with operands of its own, in no block yet.
    pub fn duplicate(&mut self, instruction: Instruction) -> Instruction {
        let start = self.operands.len();
        self.operands
            .extend_from_within(instruction.operands.range());
        Instruction {
            operands: Span::new(start, self.operands.len()),
            ..instruction
        }
    }

    pub fn add_spill_slot(&mut self, class: Class) -> SlotId {
        let alignment = u32::from(class.least_bytes())
            .next_power_of_two()
            .min(MAX_SPILL_ALIGNMENT);
        self.frame.slots.push(FrameSlot {
            size: class.least_bytes().into(),
            is_scalable: class.is_scalable(),
            alignment,
            kind: SlotKind::Spill,
        })
    }

    /// Whether `instruction` only gives its first operand a value that is the same wherever it is
    /// computed.
    pub fn is_rematerializable(&self, instruction: Instruction) -> bool {
        let [first, rest @ ..] = self.operands(instruction) else {
            return false;
        };
        let is_constant = |operand: &Operand| match *operand {
            Operand::Register(register, role) => register.is_untracked() && !role.is_def(),
            _ => true,
        };
        (instruction.effects - Effects::CHEAP).is_empty()
            && first.virtual_def().is_some()
            && rest.iter().all(is_constant)
    }
}
