//! Rewrites that depend on the registers chosen, or on which flags are still needed.
//!
//! Each block is walked backwards once, in place; flags never outlive a block.

pub mod avx;
mod dependencies;
pub mod dispatch;

use std::ops::Range;

use rcc_codegen::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register,
};

pub use self::dependencies::break_false_dependencies;
use crate::instructions::*;
use crate::machine::build;
use crate::registers::RSP;

/// Which flags later instructions read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Needed {
    None,
    /// Only the zero and sign flags, which tell of the result alone.
    OfResult,
    AllButCarry,
    All,
}

/// The rows that the rewrites need, for one width of integer.
struct Width {
    copy: MachineOpcode,
    lea: MachineOpcode,
    test: MachineOpcode,
    add: MachineOpcode,
    add_immediate: MachineOpcode,
    add_to_memory: MachineOpcode,
    shift_left: MachineOpcode,
    increment: MachineOpcode,
    decrement: MachineOpcode,
    increment_memory: MachineOpcode,
    decrement_memory: MachineOpcode,
}

impl Width {
    /// The increment or decrement that does the work of `opcode`, if that adds `amount`.
    fn step(&self, opcode: MachineOpcode, amount: i64) -> Option<MachineOpcode> {
        match amount {
            1 if opcode == self.add_immediate => Some(self.increment),
            -1 if opcode == self.add_immediate => Some(self.decrement),
            1 if opcode == self.add_to_memory => Some(self.increment_memory),
            -1 if opcode == self.add_to_memory => Some(self.decrement_memory),
            _ => None,
        }
    }
}

/// The narrower width comes first.
const WIDTHS: [Width; 2] = [
    Width {
        copy: MOV32rr,
        lea: LEA32,
        test: TEST32rr,
        add: ADD32rr,
        add_immediate: ADD32ri,
        add_to_memory: ADD32mi,
        shift_left: SHL32ri,
        increment: INC32r,
        decrement: DEC32r,
        increment_memory: INC32m,
        decrement_memory: DEC32m,
    },
    Width {
        copy: MOV64rr,
        lea: LEA64,
        test: TEST64rr,
        add: ADD64rr,
        add_immediate: ADD64ri,
        add_to_memory: ADD64mi,
        shift_left: SHL64ri,
        increment: INC64r,
        decrement: DEC64r,
        increment_memory: INC64m,
        decrement_memory: DEC64m,
    },
];

/// How far back the instruction that computed a tested register is sought.
const SEARCH_DISTANCE: usize = 6;

pub fn run(function: &mut MachineFunction) {
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let start = rewrite(function, function.blocks[block].instructions.range());
        function.blocks[block].instructions.start = start as u32;
    }
}

/// Rewrites the code of one block, and packs it at the end of its range. Returns its new start.
fn rewrite(function: &mut MachineFunction, code: Range<usize>) -> usize {
    let mut read = code.end;
    let mut write = code.end;
    let mut needed = Needed::None;
    while read > code.start {
        read -= 1;
        let instruction = function.instructions[read];
        if needed == Needed::OfResult && is_redundant_test(function, instruction, code.start..read)
        {
            continue;
        }
        if instruction.opcode == MOVZX32rr8 {
            clear_before_compare(function, code.start..read + 1);
        }
        let mut instruction = function.instructions[read];
        if needed == Needed::None
            && read > code.start
            && let Some(lea) =
                merge_into_lea(function, function.instructions[read - 1], instruction)
        {
            read -= 1;
            instruction = lea;
        } else if let Some(shorter) = shorten(function, instruction, needed) {
            instruction = shorter;
        }
        needed = needed_before(function, instruction, needed);
        write -= 1;
        function.instructions[write] = instruction;
    }
    write
}

fn needed_before(function: &MachineFunction, instruction: Instruction, after: Needed) -> Needed {
    if instruction.has(Effects::READS_FLAGS) {
        after.max(flags_read_by(function, instruction))
    } else if instruction.has(Effects::WRITES_FLAGS) {
        Needed::None
    } else {
        after
    }
}

fn flags_read_by(function: &MachineFunction, reader: Instruction) -> Needed {
    let mut fields = row(reader.opcode).fields.iter();
    let Some(field) = fields.find(|field| field.kind == Kind::Condition) else {
        return Needed::All;
    };
    let condition = immediate(function.operands(reader)[usize::from(field.position)]);
    // A condition and its opposite differ only in the lowest bit, and read the same flags.
    match condition & !1 {
        EQUAL | SIGN => Needed::OfResult,
        LESS | LESS_OR_EQUAL | OVERFLOW => Needed::AllButCarry,
        _ => Needed::All,
    }
}

fn defines(function: &MachineFunction, instruction: Instruction, register: Register) -> bool {
    function
        .operands(instruction)
        .iter()
        .any(|operand| match *operand {
            Operand::Register(found, role) => found == register && role.is_def(),
            _ => false,
        })
}

/// Whether the first operands of two rows are of one kind, and so of one width.
fn have_same_width(first: MachineOpcode, second: MachineOpcode) -> bool {
    row(first).fields[0].kind == row(second).fields[0].kind
}

/// Whether `test` tests a register whose own computation has left the same zero and sign flags.
///
/// `and %ecx, %eax; test %eax, %eax; je  =>  and %ecx, %eax; je`
fn is_redundant_test(function: &MachineFunction, test: Instruction, earlier: Range<usize>) -> bool {
    if WIDTHS.iter().all(|width| width.test != test.opcode) {
        return false;
    }
    let &[Operand::Register(register, _), Operand::Register(other, _)] = function.operands(test)
    else {
        return false;
    };
    let mut candidates = function.instructions[earlier]
        .iter()
        .rev()
        .take(SEARCH_DISTANCE);
    let latest = candidates.find(|&&found| {
        found.effects.contains(Effects::WRITES_FLAGS) || defines(function, found, register)
    });
    register == other
        && latest.is_some_and(|&found| {
            tests_result(found.opcode)
                && have_same_width(found.opcode, test.opcode)
                && defines(function, found, register)
        })
}

/// Rewrites the last three instructions of `code`, if they make a boolean of a compare. The result
/// is shorter, and does not wait for the old value of the register.
///
/// `cmp; sete %al; movzbl %al, %eax  =>  xor %eax, %eax; cmp; sete %al`
fn clear_before_compare(function: &mut MachineFunction, code: Range<usize>) {
    let [.., compare, set, extend] = function.instructions[code.clone()] else {
        return;
    };
    let &[result, source] = function.operands(extend) else {
        return;
    };
    let is_apart = |operand: &Operand| operand.register() != result.register();
    if set.opcode == SETCC
        && function.operands(set)[0] == result
        && source.register() == result.register()
        && compare.opcode != MachineOpcode::INLINE_ASSEMBLY
        && compare.effects - Effects::LOADS == Effects::WRITES_FLAGS
        && function.operands(compare).iter().all(is_apart)
    {
        let clear = build(function, ZERO, &[result], set.location);
        let set = Instruction {
            location: extend.location,
            ..set
        };
        function.instructions[code.end - 3..code.end].copy_from_slice(&[clear, compare, set]);
    }
}

/// A copy followed by an addition or a small shift of the copy is one `lea`.
///
/// `mov %esi, %eax; add $4, %eax  =>  lea 4(%rsi), %eax`
fn merge_into_lea(
    function: &mut MachineFunction,
    copy: Instruction,
    operation: Instruction,
) -> Option<Instruction> {
    let copied = WIDTHS.iter().position(|width| width.copy == copy.opcode)?;
    let &[Operand::Register(to, _), Operand::Register(from, _)] = function.operands(copy) else {
        return None;
    };
    let &[Operand::Register(result, _), _, other] = function.operands(operation) else {
        return None;
    };
    if result != to || to == RSP || from == RSP {
        return None;
    }
    // The operation may be narrower than the copy, but not wider.
    let (lea, address) = WIDTHS[..=copied].iter().find_map(|width| {
        let other = if other.register() == Some(to) {
            Operand::used(from)
        } else {
            other
        };
        Some((
            width.lea,
            as_address(width, operation.opcode, Operand::used(from), other)?,
        ))
    })?;
    let [base, index, scale, offset] = address;
    let operands = [Operand::defined(to), base, index, scale, offset];
    Some(build(function, lea, &operands, operation.location))
}

/// The address that has the value of `opcode` applied to `first` and `second`, if there is one.
fn as_address(
    width: &Width,
    opcode: MachineOpcode,
    first: Operand,
    second: Operand,
) -> Option<Memory> {
    let indexed = |base, index, scale| {
        [
            base,
            index,
            Operand::Immediate(scale),
            Operand::Immediate(0),
        ]
    };
    match second {
        Operand::Register(addend, _) if opcode == width.add && addend != RSP => {
            Some(indexed(first, second, 1))
        }
        Operand::Immediate(offset) if opcode == width.add_immediate => {
            Some(memory_at(first, offset))
        }
        Operand::Immediate(amount @ 1..=3) if opcode == width.shift_left => {
            Some(indexed(Operand::None, first, 1 << amount))
        }
        _ => None,
    }
}

/// A shorter instruction that differs only in flags that nothing reads.
///
/// `mov $0, %eax  =>  xor %eax, %eax` and `add $1, %eax  =>  inc %eax`
fn shorten(
    function: &mut MachineFunction,
    instruction: Instruction,
    needed: Needed,
) -> Option<Instruction> {
    let Some(&Operand::Immediate(value @ -1..=1)) = function.operands(instruction).last() else {
        return None;
    };
    let opcode = match (value, needed) {
        (0, Needed::None) if instruction.opcode == MOV32ri => ZERO,
        (0, _) | (_, Needed::All) => return None,
        _ => WIDTHS
            .iter()
            .find_map(|width| width.step(instruction.opcode, value))?,
    };
    let mut operands = instruction.operands;
    operands.end -= 1;
    Some(Instruction {
        opcode,
        operands,
        effects: instruction.effects | Effects::WRITES_FLAGS,
        ..instruction
    })
}
