//! Turns the flat registers that the allocators gave to `f80` values into positions on the x87
//! stack.
//!
//! ```text
//! st1 = LOAD80 [a];  st0 = MUL80 st1, st1;  st2 = SUB80 st0, st1;  STORE80 st2, [b]
//!   =>  fldt a;  fld %st(0);  fmul %st(0), %st;  fsubp %st, %st(1);  fstpt b
//! ```
//!
//! Each block is walked with a model of the stack ([`Stack`]), under these invariants:
//!
//! - Between two instructions the stack holds only live registers, each once. There are as many
//!   flat registers as positions, and no row needs a position beyond those of its operands, so the
//!   stack never overflows.
//! - A register that is read without being on the stack has an undefined value, and becomes zero.
//! - At a call, a return or a statement of inline assembly, flat register `i` is at position `i`,
//!   and the stack holds nothing but the instruction's operands.
//! - Blocks that an edge connects agree on the order of the stack (`edges.rs`).
//!
//! The work is linear in the size of the function.

mod debug;
mod edges;
mod stack;

use rcc_codegen::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterSet,
};
use rcc_ir::BlockId;
use smallvec::SmallVec;

use self::edges::Edges;
use self::stack::{Arithmetic, Stack};
use crate::instructions::*;
use crate::registers::{ST0, X87_STACK};

/// How many machine operands an address has.
const MEMORY_PARTS: usize = 4;

/// What a pseudo row does, with the real rows that do it.
#[derive(Clone, Copy)]
enum Operation {
    Copy,
    Push(MachineOpcode),
    /// Stores a value, and pops it.
    Store(MachineOpcode),
    Spill,
    Truncate,
    Unary(MachineOpcode),
    Binary(Arithmetic),
    Compare,
    Select,
}

fn operation(opcode: MachineOpcode) -> Option<Operation> {
    const ADD: [MachineOpcode; 3] = [FADD_TOP, FADD_ST, FADDP_ST];
    const MUL: [MachineOpcode; 3] = [FMUL_TOP, FMUL_ST, FMULP_ST];
    const SUB: [MachineOpcode; 3] = [FSUB_TOP, FSUB_ST, FSUBP_ST];
    const SUBR: [MachineOpcode; 3] = [FSUBR_TOP, FSUBR_ST, FSUBRP_ST];
    const DIV: [MachineOpcode; 3] = [FDIV_TOP, FDIV_ST, FDIVP_ST];
    const DIVR: [MachineOpcode; 3] = [FDIVR_TOP, FDIVR_ST, FDIVRP_ST];
    let binary = |plain, reversed| Operation::Binary(Arithmetic { plain, reversed });
    Some(match opcode {
        COPY80 => Operation::Copy,
        ZERO80 => Operation::Push(FLDZ),
        ONE80 => Operation::Push(FLD1),
        LOAD80 => Operation::Push(FLD80),
        LOAD80_F32 => Operation::Push(FLD32),
        LOAD80_F64 => Operation::Push(FLD64),
        LOAD80_I32 => Operation::Push(FILD32),
        LOAD80_I64 => Operation::Push(FILD64),
        STORE80 => Operation::Store(FSTP80),
        STORE80_F32 => Operation::Store(FSTP32),
        STORE80_F64 => Operation::Store(FSTP64),
        STORE80_I64 => Operation::Store(FISTP64),
        SPILL80 => Operation::Spill,
        TRUNCATE80 => Operation::Truncate,
        NEG80 => Operation::Unary(FCHS),
        ABS80 => Operation::Unary(FABS),
        SQRT80 => Operation::Unary(FSQRT),
        ADD80 => binary(ADD, ADD),
        MUL80 => binary(MUL, MUL),
        SUB80 => binary(SUB, SUBR),
        DIV80 => binary(DIV, DIVR),
        COMPARE80 => Operation::Compare,
        SELECT80 => Operation::Select,
        _ => return None,
    })
}

/// What an instruction does with the flat registers.
#[derive(Clone, Copy, Default)]
struct Access {
    read: RegisterSet,
    written: RegisterSet,
    clobbered: RegisterSet,
}

impl Access {
    fn of(function: &MachineFunction, instruction: Instruction) -> Self {
        let mut access = Self::default();
        let mut operands = function.operands(instruction);
        if operation(instruction.opcode).is_some() {
            // The real rows take over only the operands of the row itself.
            operands = &operands[..DESCRIPTIONS[usize::from(instruction.opcode.0)].roles.len()];
        }
        for &operand in operands {
            match operand {
                Operand::Register(register, role) if X87_STACK.contains(register) => {
                    let set = if role.is_def() {
                        &mut access.written
                    } else {
                        &mut access.read
                    };
                    set.insert(register);
                }
                Operand::Clobbers(set) => {
                    access.clobbered |= function.clobber_sets[set] & X87_STACK
                }
                _ => {}
            }
        }
        access
    }

    fn destroyed(self) -> RegisterSet {
        self.written | self.clobbered
    }

    fn live_before(self, live_after: RegisterSet) -> RegisterSet {
        (live_after - self.destroyed()) | self.read
    }
}

pub fn stackify(function: &mut MachineFunction) {
    let mut edges = Edges::new(function);
    for block in edges.order() {
        convert_block(function, block, &mut edges);
    }
    debug::translate_openings(function, |block| edges.entry_order(block));
}

fn convert_block(function: &mut MachineFunction, block: BlockId, edges: &mut Edges) {
    let old_code = function.code(block).to_vec();
    let first_terminator = function.first_terminator(block);
    let has_successors = !function.blocks[block].successors.is_empty();
    let live = liveness(function, &old_code, edges.live_out(function, block));

    let mut stack = Stack::new(function, edges.entry_order(block));
    if let Some(&first) = old_code.first() {
        stack.begin_without_facts(first);
    }
    stack.pop_all_but(live[0]);
    for (position, &instruction) in old_code.iter().enumerate() {
        if has_successors && position == first_terminator {
            stack.begin_without_facts(instruction);
            edges.leave(block, &mut stack);
        }
        stack.begin(instruction);
        if has_successors && position >= first_terminator {
            stack.keep(instruction);
        } else {
            convert(&mut stack, instruction, live[position + 1]);
            stack.pop_all_but(live[position + 1]);
        }
    }
    if has_successors && first_terminator == old_code.len() {
        edges.leave(block, &mut stack);
    }
    stack.finish(block);
}

/// The registers that are live before each instruction of `code`, and at last those after it.
fn liveness(
    function: &MachineFunction,
    code: &[Instruction],
    live_out: RegisterSet,
) -> Vec<RegisterSet> {
    let mut live = vec![live_out; code.len() + 1];
    for (position, &instruction) in code.iter().enumerate().rev() {
        live[position] = Access::of(function, instruction).live_before(live[position + 1]);
    }
    live
}

fn convert(stack: &mut Stack, instruction: Instruction, live_after: RegisterSet) {
    let access = Access::of(stack.function, instruction);
    let Some(operation) = operation(instruction.opcode) else {
        return convert_other(stack, instruction, access);
    };
    access
        .read
        .iter()
        .for_each(|register| stack.supply(register));
    let survivors = live_after - access.written;
    let operands = SmallVec::<[Operand; 8]>::from_slice(stack.function.operands(instruction));
    let register = |position: usize| {
        operands[position]
            .register()
            .expect("the row has a register here")
    };
    let address = |position: usize| &operands[position..position + MEMORY_PARTS];
    match operation {
        Operation::Copy => stack.copy(register(0), register(1), survivors),
        Operation::Push(opcode @ (FLDZ | FLD1)) => stack.push(opcode, &[], register(0)),
        Operation::Push(opcode) => stack.push(opcode, address(1), register(0)),
        Operation::Store(opcode) => stack.store(opcode, address(2), register(1)),
        Operation::Spill => stack.spill(address(0), register(MEMORY_PARTS), survivors),
        Operation::Truncate => {
            stack.emit(FLDCW, address(6), &[]);
            stack.store(FISTP64, address(2), register(1));
            stack.emit(FLDCW, address(10), &[]);
        }
        Operation::Unary(opcode) => stack.unary(opcode, register(0), register(1), survivors),
        Operation::Binary(rows) => stack.binary(rows, register(0), [1, 2].map(register), survivors),
        Operation::Compare => stack.compare([0, 1].map(register), survivors),
        Operation::Select => {
            let opcode =
                x87_conditional_move(immediate(operands[3])).expect("the verifier allows no other");
            stack.select(opcode, register(0), register(2));
        }
    }
}

/// Converts an instruction that is no pseudo row. Only a call or inline assembly leaves results on
/// the stack; any other row that writes the registers, such as `emms`, destroys them.
fn convert_other(stack: &mut Stack, instruction: Instruction, access: Access) {
    let touches_stack = !(access.read | access.destroyed()).is_empty();
    if !touches_stack && !instruction.has(Effects::RETURN) {
        return stack.keep(instruction);
    }
    stack.arrange(&in_own_positions(access.read));
    stack.keep(instruction);
    let has_results =
        instruction.has(Effects::CALL) || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY;
    let results = if has_results {
        access.written
    } else {
        RegisterSet::EMPTY
    };
    stack.assume(&in_own_positions(results));
}

/// The stack, from its top, on which each of `registers` is at the position of its own number.
fn in_own_positions(registers: RegisterSet) -> stack::Order {
    let end = registers.iter().last().map_or(ST0.0, |last| last.0 + 1);
    (ST0.0..end).map(Register).collect()
}
