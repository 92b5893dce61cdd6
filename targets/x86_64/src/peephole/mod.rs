//! Rewrites that depend on the registers chosen, or on which flags are still needed.
//!
//! Each block is walked backwards once, in place; flags never outlive a block.

pub mod avx;

use rcc_codegen::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Operand, Register,
};

use crate::instructions::*;
use crate::machine::build;
use crate::registers::RSP;

/// Which flags later instructions read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Needed {
    None,
    /// Only those that tell of the result alone: zero and sign.
    OfResult,
    AllButCarry,
    All,
}

/// The forms of one width.
struct Width {
    copy: MachineOpcode,
    lea: MachineOpcode,
    test: MachineOpcode,
    add: MachineOpcode,
    add_immediate: MachineOpcode,
    add_to_memory: MachineOpcode,
    shift_left: MachineOpcode,
    /// Increment and decrement, of a register and of memory.
    steps: [[MachineOpcode; 2]; 2],
    /// Instructions that set the zero and sign flags from their result.
    flag_setters: &'static [MachineOpcode],
}

const WIDTHS: [Width; 2] = [
    Width {
        copy: MOV32rr,
        lea: LEA32,
        test: TEST32rr,
        add: ADD32rr,
        add_immediate: ADD32ri,
        add_to_memory: ADD32mi,
        shift_left: SHL32ri,
        steps: [[INC32r, DEC32r], [INC32m, DEC32m]],
        flag_setters: &[
            ADD32rr, ADD32ri, ADD32rm, SUB32rr, SUB32rm, AND32rr, AND32ri, AND32rm, OR32rr, OR32rm,
            XOR32rr, NEG32r, ANDN32rr, BLSR32rr, OR32ri, XOR32ri, XOR32rm, SHL32ri, SHR32ri,
            SAR32ri,
        ],
    },
    Width {
        copy: MOV64rr,
        lea: LEA64,
        test: TEST64rr,
        add: ADD64rr,
        add_immediate: ADD64ri,
        add_to_memory: ADD64mi,
        shift_left: SHL64ri,
        steps: [[INC64r, DEC64r], [INC64m, DEC64m]],
        flag_setters: &[
            ADD64rr, ADD64ri, ADD64rm, SUB64rr, SUB64rm, AND64rr, AND64ri, AND64rm, OR64rr, OR64rm,
            XOR64rr, NEG64r, ANDN64rr, BLSR64rr, OR64ri, XOR64ri, XOR64rm, SHL64ri, SHR64ri,
            SAR64ri,
        ],
    },
];

/// How far back the instruction that computed a tested register is sought.
const SEARCH_DISTANCE: usize = 6;

pub fn run(function: &mut MachineFunction) {
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let span = function.blocks[block].instructions.range();
        let mut read = span.end;
        let mut write = span.end;
        let mut needed = Needed::None;
        while read > span.start {
            read -= 1;
            let instruction = function.instructions[read];
            if needed == Needed::OfResult
                && is_redundant_test(function, instruction, span.start..read)
            {
                continue;
            }
            if instruction.opcode == MOVZX32rr8 {
                clear_before_compare(function, span.start..read + 1);
            }
            let instruction = function.instructions[read];
            let earlier = (read > span.start).then(|| function.instructions[read - 1]);
            let merged = earlier
                .filter(|_| needed == Needed::None)
                .and_then(|copy| merge_into_lea(function, copy, instruction));
            read -= usize::from(merged.is_some());
            let instruction = merged
                .or_else(|| shorten(function, instruction, needed))
                .unwrap_or(instruction);
            needed = needed_before(function, instruction, needed);
            write -= 1;
            function.instructions[write] = instruction;
        }
        function.blocks[block].instructions.start = write as u32;
    }
}

fn needed_before(function: &MachineFunction, instruction: Instruction, after: Needed) -> Needed {
    if instruction.effects.contains(Effects::READS_FLAGS) {
        let field = row(instruction.opcode)
            .fields
            .iter()
            .find(|field| field.kind == Kind::Condition);
        let condition = field.map(|field| {
            immediate(function.operands(instruction)[usize::from(field.position)]) & !1
        });
        after.max(match condition {
            Some(EQUAL | SIGN) => Needed::OfResult,
            Some(LESS | LESS_OR_EQUAL | OVERFLOW) => Needed::AllButCarry,
            _ => Needed::All,
        })
    } else if instruction.effects.contains(Effects::WRITES_FLAGS) {
        Needed::None
    } else {
        after
    }
}

fn defines(function: &MachineFunction, instruction: Instruction, register: Register) -> bool {
    let is_definition = |operand: &Operand| matches!(*operand, Operand::Register(found, role) if found == register && role.is_def());
    function.operands(instruction).iter().any(is_definition)
}

/// Whether `test` tests a register whose own computation has left the same zero and sign flags.
fn is_redundant_test(
    function: &MachineFunction,
    test: Instruction,
    earlier: std::ops::Range<usize>,
) -> bool {
    let Some(width) = WIDTHS.iter().find(|width| width.test == test.opcode) else {
        return false;
    };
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
            width.flag_setters.contains(&found.opcode) && defines(function, found, register)
        })
}

/// Turns a compare, `setcc` and `movzb` at the end of `code` into a clearing, the compare and
/// `setcc`. That is shorter, and does not wait for the old value of the register.
fn clear_before_compare(function: &mut MachineFunction, code: std::ops::Range<usize>) {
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
    let source = Operand::used(from);
    let one = Operand::Immediate(1);
    let (width, address) = WIDTHS[..=copied].iter().find_map(|width| {
        let address = match other {
            Operand::Register(addend, _) if operation.opcode == width.add && addend != RSP => [
                source,
                if addend == to { source } else { other },
                one,
                Operand::Immediate(0),
            ],
            Operand::Immediate(offset) if operation.opcode == width.add_immediate => {
                memory_at(source, offset)
            }
            Operand::Immediate(amount @ 1..=3) if operation.opcode == width.shift_left => [
                Operand::None,
                source,
                Operand::Immediate(1 << amount),
                Operand::Immediate(0),
            ],
            _ => return None,
        };
        Some((width, address))
    })?;
    let [base, index, scale, offset] = address;
    Some(build(
        function,
        width.lea,
        &[Operand::defined(to), base, index, scale, offset],
        operation.location,
    ))
}

/// A shorter instruction that differs only in flags that nothing reads.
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
        _ => WIDTHS.iter().find_map(|width| {
            let form = [width.add_immediate, width.add_to_memory]
                .iter()
                .position(|&add| add == instruction.opcode)?;
            Some(width.steps[form][usize::from(value < 0)])
        })?,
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

/// Whether the instruction writes only the first lane of its result, and so waits for the old value
/// of the rest.
#[allow(non_upper_case_globals)]
#[rustfmt::skip]
fn keeps_upper_lanes(opcode: MachineOpcode) -> bool {
    matches!(
        opcode,
        CVTSI322SSrr | CVTSI322SSrm | CVTSI642SSrr | CVTSI642SSrm | CVTSI322SDrr | CVTSI322SDrm | CVTSI642SDrr
            | CVTSI642SDrm | CVTSS2SDrr | CVTSS2SDrm | CVTSD2SSrr | CVTSD2SSrm | SQRTSSrr | SQRTSSrm | SQRTSDrr
            | SQRTSDrm | ROUNDSSrr | ROUNDSSrm | ROUNDSDrr | ROUNDSDrm
    )
}

/// Zeroes the result of each such instruction first, or else the trips of a loop could not overlap.
pub fn break_false_dependencies(function: &mut MachineFunction) {
    let mut code = Vec::new();
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if !function
            .code(block)
            .iter()
            .any(|instruction| keeps_upper_lanes(instruction.opcode))
        {
            continue;
        }
        code.clear();
        for index in function.blocks[block].instructions.range() {
            let instruction = function.instructions[index];
            if keeps_upper_lanes(instruction.opcode)
                && let [result, source, ..] = *function.operands(instruction)
                && result.register() != source.register()
            {
                code.push(build(function, VZERO, &[result], instruction.location));
            }
            code.push(instruction);
        }
        function.set_code(block, &code);
    }
}
