//! The constraint letters, register names and operand modifiers of inline assembly.

use rcc_codegen::machine::{Bank, Instruction, Operand, Register};
use rcc_codegen::target::{
    AssemblyRules, CodeBuilder, ExitTest, Letter, MemoryModes, MemoryOperand, STACK_ALIGNMENT,
    TemplateOperand,
};

use crate::instructions::immediates::{addend, is_offset, is_unscaled_offset, logical};
use crate::instructions::{BCC, CMPWri, CSETW, OFFSET, condition, immediate};
use crate::registers::{
    ALL_PREDICATES, FIRST_VECTOR, GOVERNING_PREDICATES, LOW_VECTORS, SCRATCH, SP, X29, X30, ZR,
    after, is_predicate, is_vector, number,
};

/// The instructions that take any offset from -256 to 255.
const PLAIN_ACCESSES: [&str; 10] = [
    "ldr", "ldrb", "ldrh", "ldrsb", "ldrsh", "ldrsw", "str", "strb", "strh", "prfm",
];

pub static RULES: AssemblyRules = AssemblyRules {
    letters: &[
        ("w", Letter::Bank(Bank::VECTOR)),
        ("x", Letter::Among(LOW_VECTORS)),
        ("y", Letter::Among(LOW_VECTORS.split_at(8).0)),
        (
            "Uci",
            Letter::Among(&[Register(8), Register(9), Register(10), Register(11)]),
        ),
        (
            "Ucj",
            Letter::Among(&[Register(12), Register(13), Register(14), Register(15)]),
        ),
        ("Upa", Letter::Predicate(ALL_PREDICATES)),
        ("Upl", Letter::Predicate(GOVERNING_PREDICATES)),
        ("Uph", Letter::Predicate(ALL_PREDICATES.split_at(8).1)),
        ("Q", Letter::MemoryAtRegister),
        ("Ump", Letter::MemoryAtRegister),
        ("I", Letter::Number(|value| addend(value).is_some())),
        (
            "J",
            Letter::Number(|value| addend(value.wrapping_neg()).is_some()),
        ),
        ("K", Letter::Number(|value| logical(value, 32).is_some())),
        ("L", Letter::Number(|value| logical(value, 64).is_some())),
        ("M", Letter::Number(|value| is_one_move(value, 32))),
        ("N", Letter::Number(|value| is_one_move(value, 64))),
        ("Z", Letter::Zero(ZR)),
        ("z", Letter::Zero(ZR)),
        ("S", Letter::Symbol),
    ],
    register_named,
    condition_named,
    read_condition: &[CSETW],
    addressing: MemoryModes {
        has_symbols: false,
        has_index: false,
        reaches,
        takes_offset,
        far_slot_register: Some(SCRATCH),
    },
    float_stack: None,
    spell,
    spell_move: |register, value| format!("mov\tw{}, #{value}", number(register)),
    spell_copy: |to, from| format!("mov\tx{}, x{}", number(to), number(from)),
    jump_mnemonic: "b",
    exit_test: ExitTest {
        compare: CMPWri,
        branch: BCC,
        conditions: [condition::EQ, condition::NE],
        short_branches: &["tbz", "tbnz"],
    },
    dialect_directives: None,
};

/// Sixteen bytes may be a vector or a pair of words, so their offset must suit both.
fn reaches(offset: i64, bytes: u32) -> bool {
    match bytes {
        1 | 2 | 4 | 8 => is_offset(offset, bytes.ilog2() as u8),
        16 => is_unscaled_offset(offset) && offset % 8 == 0,
        _ => is_unscaled_offset(offset),
    }
}

/// clang never gives `m` an offset, so code that it builds may use that letter with any
/// instruction.
fn takes_offset(before: &str, after: &str) -> bool {
    let mut words = before
        .split_whitespace()
        .skip_while(|word| word.ends_with(':'));
    let is_last = after.trim().is_empty() || after.trim_start().starts_with("//");
    is_last
        && words.next().is_some_and(|word| {
            PLAIN_ACCESSES
                .iter()
                .any(|name| name.eq_ignore_ascii_case(word))
        })
}

/// Puts `base + offset` in the addressing mode at `position`. The statement's last slot also
/// settles the far ones.
pub fn resolve_slot(
    code: &mut CodeBuilder,
    statement: Instruction,
    position: usize,
    base: Register,
    offset: i64,
) {
    let operands = code.function.operands_mut(statement);
    operands[position] = Operand::used(base);
    operands[position + 3] = Operand::Immediate(offset + immediate(operands[position + 3]));
    if !operands
        .iter()
        .any(|operand| matches!(operand, Operand::Slot(_)))
    {
        reach_far_slots(code, statement);
    }
}

/// An addressing mode whose offset is out of reach, and which has a register to spare.
#[derive(Clone, Copy)]
struct FarSlot {
    position: usize,
    spare: Register,
    base: Register,
    offset: i64,
}

/// Modes that share a spare register count from the lowest of them, since positive offsets reach
/// furthest. An offset that is still too large is left for the assembler to refuse.
fn reach_far_slots(code: &mut CodeBuilder, statement: Instruction) {
    let far_slot = |(position, parts): (usize, &[Operand])| match *parts {
        [
            Operand::Register(base, _),
            Operand::Register(spare, _),
            Operand::Immediate(bytes),
            Operand::Immediate(offset),
        ] => (!reaches(offset, bytes as u32)).then_some(FarSlot {
            position,
            spare,
            base,
            offset,
        }),
        _ => None,
    };
    let mut slots: Vec<_> = code
        .function
        .operands(statement)
        .windows(4)
        .enumerate()
        .filter_map(far_slot)
        .collect();
    slots.sort_unstable_by_key(|slot| (slot.spare, slot.offset));
    for sharers in slots.chunk_by(|first, second| first.spare == second.spare) {
        let FarSlot {
            spare,
            base,
            offset: lowest,
            ..
        } = sharers[0];
        let anchor = lowest & !(i64::from(STACK_ALIGNMENT) - 1);
        code.emit(
            OFFSET,
            &[
                Operand::used(spare),
                Operand::used(base),
                Operand::Immediate(anchor),
            ],
        );
        for slot in sharers.iter().filter(|slot| slot.base == base) {
            let parts = &mut code.function.operands_mut(statement)[slot.position..];
            parts[0] = Operand::used(spare);
            parts[1] = Operand::None;
            parts[3] = Operand::Immediate(slot.offset - anchor);
        }
    }
}

/// Whether one instruction can put `value` in a register of this many bits.
fn is_one_move(value: i64, bits: u32) -> bool {
    let is_one_halfword = |value: i64| {
        (0..bits)
            .step_by(16)
            .filter(|shift| value >> shift & 0xffff != 0)
            .count()
            <= 1
    };
    is_one_halfword(value) || is_one_halfword(!value) || logical(value, bits).is_some()
}

fn register_named(name: &str) -> Option<Register> {
    match (name, name.split_at_checked(1)?) {
        ("fp", _) => Some(X29),
        ("lr", _) => Some(X30),
        ("sp" | "wsp", _) => Some(SP),
        (_, ("x" | "w" | "r", digits)) => digits
            .parse()
            .ok()
            .filter(|&number| number < 31)
            .map(Register),
        (_, ("v" | "q" | "d" | "s" | "h" | "b" | "z", digits)) => digits
            .parse()
            .ok()
            .filter(|&number: &u32| number < 32)
            .map(|number| Register(FIRST_VECTOR + number)),
        (_, ("p", digits)) => ALL_PREDICATES
            .get(digits.trim_start_matches('n').parse::<usize>().ok()?)
            .copied(),
        _ => None,
    }
}

fn condition_named(name: &str) -> Option<u8> {
    let name = [("cs", "hs"), ("cc", "lo")]
        .iter()
        .find(|pair| pair.0 == name)
        .map_or(name, |pair| pair.1);
    condition::NAMES[..=condition::LE as usize]
        .iter()
        .position(|known| *known == name)
        .map(|code| code as u8)
}

/// `view` is `w` or `x`.
fn integer_name(register: Register, view: char) -> String {
    match (register, view) {
        (SP, 'x') => "sp".to_owned(),
        (SP, _) => "wsp".to_owned(),
        (ZR, _) => format!("{view}zr"),
        _ => format!("{view}{}", number(register)),
    }
}

fn spell(operand: TemplateOperand, modifier: Option<char>, _: bool) -> Option<String> {
    use TemplateOperand::*;
    Some(match (operand, modifier) {
        (ScalableRegister(register), _) if is_predicate(register) => {
            format!("p{}", number(register))
        }
        (ScalableRegister(register), _) => format!("z{}", number(register)),
        (Register(register, _), _) if is_predicate(register) => return None,
        (Register(register, _), None) if is_vector(register) => format!("v{}", number(register)),
        (Register(register, _), Some(view @ ('b' | 'h' | 's' | 'd' | 'q' | 'z')))
            if is_vector(register) =>
        {
            format!("{view}{}", number(register))
        }
        (Register(register, _), _) if is_vector(register) => return None,
        (Register(register, _), None | Some('w' | 'x')) => {
            integer_name(register, modifier.unwrap_or('x'))
        }
        (Register(register, 128), Some('H')) => integer_name(after(register), 'x'),
        (
            Memory(MemoryOperand {
                base,
                index: None,
                offset,
            }),
            None | Some('a'),
        ) => match offset {
            0 => format!("[{}]", integer_name(base, 'x')),
            _ => format!("[{}, #{offset}]", integer_name(base, 'x')),
        },
        (Number(0), Some(view @ ('w' | 'x'))) => format!("{view}zr"),
        (Number(value), None | Some('w' | 'x' | 'a')) => value.to_string(),
        (Symbol(name), None | Some('a')) => name.to_owned(),
        _ => return None,
    })
}
