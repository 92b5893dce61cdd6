//! A small machine with every kind of operand constraint, and few enough registers to run out of
//! them.

use rcc_ir::{Location, Node, SlotId, Value};

use crate::machine::*;
use crate::target::LegalBuilder;
use crate::target::*;

const PLAIN_ROW: Description = Description {
    name: "",
    effects: Effects::empty(),
    roles: &[],
    banks: [Description::NO_BANK; _],
    constraints: &[],
    implicit_uses: RegisterSet::EMPTY,
    implicit_defs: RegisterSet::EMPTY,
    may_tie: true,
    commutes: false,
};

const fn tuple(position: u8, length: u8) -> Constraint {
    Constraint {
        position,
        length,
        among: RegisterSet::ALL,
    }
}

const fn among(position: u8, registers: &[Register]) -> Constraint {
    Constraint {
        position,
        length: 1,
        among: RegisterSet::of(registers),
    }
}

macro_rules! opcodes {
    ($($name:ident [$($effect:ident)*] $({ $($field:ident: $value:expr),* })?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op { $($name),* }

        const OPS: &[Op] = &[$(Op::$name),*];
        const DESCRIPTIONS: &[Description] = &[$(Description {
            name: stringify!($name),
            effects: Effects::empty()$(.union(Effects::$effect))*,
            $($($field: $value,)*)?
            ..PLAIN_ROW
        }),*];
    };
}

// A `Slot` may stand for a register operand, so one row serves for the register and the memory
// forms.
opcodes! {
    Copy [];
    Undefined [];
    Unwind [];
    Barrier [ORDERED];
    InlineAssembly [ORDERED];
    Move [];
    Constant [CHEAP];
    Add [WRITES_FLAGS] { commutes: true };
    Subtract [WRITES_FLAGS];
    Mix [];
    // (3 definitions, a use), (3 uses), and (2 definitions, 2 tied uses, a use).
    LoadTuple [LOADS] { constraints: &[tuple(0, 3)] };
    StoreTuple [STORES] { constraints: &[tuple(0, 3)] };
    UpdateTuple [] {
        constraints: &[tuple(0, 2)],
        roles: &[Role::Def, Role::Def, Role::Tied(0), Role::Tied(1)],
        may_tie: false
    };
    // (a definition, a tied use, a tuple of 2 uses, a use that is confined).
    LookUp [] { constraints: &[tuple(2, 2), among(4, &[list(0), list(1)])] };
    // (2 definitions that start at an even register, 2 uses).
    Shuffle [] {
        constraints: &[Constraint { among: RegisterSet::of(&[list(0), list(2), list(4), list(6)]), ..tuple(0, 2) }, tuple(2, 2)]
    };
    // (a definition, 2 uses) and (a definition, a tied use, a use), in the integer bank.
    Confined [] { constraints: &[among(0, &[Register(0), Register(1), Register(5)]), among(2, &[Register(0)])] };
    ConfinedUpdate [] { constraints: &[among(0, &[Register(2), Register(6)])] };
    ConfinedConstant [CHEAP] { constraints: &[among(0, &[Register(3)])] };
    Load [LOADS];
    Store [STORES];
    // Its outcome depends on memory, so that loops end.
    Compare [WRITES_FLAGS LOADS];
    Select [READS_FLAGS];
    Call [CALL WRITES_FLAGS];
    BranchIf [TERMINATOR READS_FLAGS];
    Jump [TERMINATOR NO_FALL_THROUGH];
    Dispatch [TERMINATOR NO_FALL_THROUGH];
    Return [TERMINATOR NO_FALL_THROUGH RETURN];
}

impl Op {
    pub fn of(instruction: Instruction) -> Self {
        OPS[usize::from(instruction.opcode.0)]
    }

    pub fn build(self, function: &mut MachineFunction, operands: &[Operand]) -> Instruction {
        function.build(
            MachineOpcode(self as u16),
            DESCRIPTIONS[self as usize].effects,
            operands,
            Location::default(),
        )
    }
}

const fn registers<const COUNT: usize>(first: u32) -> [Register; COUNT] {
    let mut registers = [Register(0); COUNT];
    let mut position = 0;
    while position < COUNT {
        registers[position] = Register(first + position as u32);
        position += 1;
    }
    registers
}

/// The third bank, whose registers lie beyond the first 64 units.
pub const LISTS: Bank = Bank(2);
const FIRST_LIST: u32 = 120;

pub const fn list(number: u32) -> Register {
    Register(FIRST_LIST + number)
}

pub const PARTLY_PRESERVED: RegisterSet = RegisterSet::consecutive(Register(10), 2);
pub const CALLEE_SAVED: RegisterSet = RegisterSet::consecutive(Register(5), 3)
    .union(PARTLY_PRESERVED)
    .union(RegisterSet::consecutive(list(4), 3));
pub const CLOBBERED: RegisterSet = RegisterSet::consecutive(Register(0), 12)
    .union(RegisterSet::consecutive(list(0), 8))
    .without(CALLEE_SAVED);

const NAMES: [&str; Register::UNITS] = {
    let mut names = ["none"; _];
    let (low, high) = names.split_at_mut(FIRST_LIST as usize);
    low.split_at_mut(12).0.copy_from_slice(&[
        "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "v0", "v1", "v2", "v3",
    ]);
    high.copy_from_slice(&["l0", "l1", "l2", "l3", "l4", "l5", "l6", "l7"]);
    names
};

static FILE: RegisterFile = RegisterFile {
    dwarf_number: |register| register.0 as u16,
    names: &NAMES,
    untracked_names: &[],
    scalable_dwarf: None,
    banks: &[
        RegisterBank::new("gpr", &[4, 8], 0..8, &registers::<8>(0)),
        RegisterBank::new("fpr", &[8, 16], 8..12, &registers::<4>(8)),
        RegisterBank::new(
            "list",
            &[8],
            FIRST_LIST..FIRST_LIST + 8,
            &registers::<8>(FIRST_LIST),
        ),
    ],
    callee_saved: CALLEE_SAVED,
    partly_preserved: PARTLY_PRESERVED,
};

pub struct Mock;

fn transfer(
    function: &mut MachineFunction,
    class: Class,
    to: Operand,
    from: Operand,
) -> Instruction {
    Op::Move.build(
        function,
        &[to, from, Operand::Immediate(class.bytes.into())],
    )
}

impl Machine for Mock {
    fn registers(&self) -> &'static RegisterFile {
        &FILE
    }

    fn descriptions(&self) -> &'static [Description] {
        DESCRIPTIONS
    }

    fn copy(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        from: Register,
    ) -> Instruction {
        transfer(function, class, Operand::defined(to), Operand::used(from))
    }

    fn spill(
        &self,
        function: &mut MachineFunction,
        class: Class,
        slot: SlotId,
        from: Register,
    ) -> Instruction {
        transfer(function, class, Operand::Slot(slot), Operand::used(from))
    }

    fn reload(
        &self,
        function: &mut MachineFunction,
        class: Class,
        to: Register,
        slot: SlotId,
    ) -> Instruction {
        transfer(function, class, Operand::defined(to), Operand::Slot(slot))
    }

    fn fold_slot(
        &self,
        function: &mut MachineFunction,
        instruction: Instruction,
        position: usize,
        slot: SlotId,
    ) -> Option<Instruction> {
        let op = Op::of(instruction);
        if !matches!(
            (op, position),
            (Op::Add | Op::Subtract, 0 | 2) | (Op::Compare, 1) | (Op::Constant, 0)
        ) {
            return None;
        }
        let mut operands = function.operands(instruction).to_vec();
        for (index, operand) in operands.iter_mut().enumerate() {
            if index == position
                || matches!(*operand, Operand::Register(_, Role::Tied(partner)) if position == partner.into())
            {
                *operand = Operand::Slot(slot);
            }
        }
        let mut folded = op.build(function, &operands);
        folded.effects.set(Effects::STORES, position == 0);
        Some(folded)
    }

    fn takes(&self, _: MachineOpcode, _: &[Operand]) -> bool {
        true
    }

    fn jump_opcode(&self) -> MachineOpcode {
        MachineOpcode(Op::Jump as u16)
    }

    fn invert_branch(&self, function: &mut MachineFunction, branch: &mut Instruction) {
        let [Operand::Immediate(sense), _] = function.operands_mut(*branch) else {
            panic!("not a conditional branch")
        };
        *sense ^= 1;
    }

    fn loop_alignment_log2(&self) -> u8 {
        4
    }
}

/// The tests begin after selection and end before frame lowering, so they need nothing else of a
/// target.
macro_rules! never_called {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        $(fn $name(&self, $(_: $parameter),*) $(-> $result)? { unreachable!() })*
    };
}

/// Only what is saved matters, since the tests build their calls themselves.
static CONVENTION: CallingConvention = CallingConvention {
    arguments: [&[]; 2],
    float_arguments: None,
    predicate_arguments: &[],
    is_positional: false,
    popped_remainder: None,
    static_chain: Register(0),
    swift: None,
    results: [&[]; 2],
    extended_float_results: &[],
    result_address: None,
    returns_result_address: false,
    aligns_register_pairs: false,
    stack_group_closes_bank: false,
    groups_arrays: false,
    trusts_extension: false,
    vector_count: None,
    va_list: &[],
    clobbers: CLOBBERED,
    saved: CALLEE_SAVED,
    saved_vector_bytes: 8,
    base_pointer: None,
    guard_registers: [Register(0); 2],
    exception: [Register(0), Register(1)],
    stack_pointer: Register(12),
    frame_pointer: Register(7),
    reserved: RegisterSet::EMPTY,
    scratch: Register(4),
    call: MachineOpcode(Op::Call as u16),
    indirect_call: MachineOpcode(Op::Call as u16),
    untracked_call: MachineOpcode(Op::Call as u16),
    tail_call: MachineOpcode(Op::Call as u16),
    indirect_tail_call: MachineOpcode(Op::Call as u16),
    return_: MachineOpcode(Op::Return as u16),
};

impl Lowering for Mock {
    fn convention(&self) -> &'static CallingConvention {
        &CONVENTION
    }

    never_called! {
        actions() -> &Actions;
        lower_custom(&mut dyn LegalBuilder, Node) -> Option<Value>;
        features() -> rcc_ir::Features;
        other_conventions() -> &'static [(rcc_ir::Convention, &'static CallingConvention)];
    }
}

impl Guards for Mock {
    fn branch_guards(&self) -> BranchGuards {
        BranchGuards::empty()
    }

    never_called! {
        branch_thunk(Register) -> &'static str;
        stop_speculation(&mut CodeBuilder);
        write_thunk(&str, &mut CodeBuilder) -> Option<ThunkPlace>;
        check_type(&mut CodeBuilder, TypeCheck);
        type_header(u32, Option<u8>) -> Vec<u8>;
    }
}

impl Frames for Mock {
    never_called! {
        refusal(&FrameShape) -> Option<&'static str>;
        plan_frame(&FrameShape) -> FramePlan;
        prologue(&mut CodeBuilder, &FrameShape, &FramePlan);
        epilogue(&mut CodeBuilder, &FrameShape, &FramePlan);
        resolve_slot(&mut CodeBuilder, Instruction, usize, Register, i64);
        peephole(&mut MachineFunction, &rcc_ir::Attributes);
        shift_stack(&mut CodeBuilder, i64);
        mark_branch_target(&mut CodeBuilder, bool);
        clear_register(&mut CodeBuilder, Register);
        pad(&mut CodeBuilder);
    }
}

impl Encoder for Mock {
    never_called! {
        object_format() -> &'static ObjectFormat;
        encode(MachineOpcode, &[Operand], Reach, &mut Encoding);
        print(MachineOpcode, &[Operand], Reach, crate::target::Dialect, &dyn Namer, &mut String);
    }
}

impl Target for Mock {
    never_called! {
        vendor_table() -> &'static VendorTable;
    }

    fn assembly_rules(&self) -> &'static crate::target::AssemblyRules {
        unreachable!("the tests have no inline assembly")
    }
}
