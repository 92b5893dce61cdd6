//! The constraint letters, register names and operand modifiers of inline assembly.

use rcc_codegen::machine::{Bank, Register};
use rcc_codegen::target::{
    AssemblyRules, ExitTest, FloatStack, Letter, MemoryModes, MemoryOperand, TemplateOperand,
};

use crate::features::AVX512VL;
use crate::instructions::{CMP32ri, CONDITION_NAMES, EQUAL, JCC, MOVZX32rr8, NOT_EQUAL, SETCC};
use crate::registers::{
    FILE, MASK_BANK, MASKS, NARROW_NAMES, RAX, RBP, RBX, RCX, RDI, RDX, RSI, ST0, XMM,
};

const STACK_NAMES: [&str; 8] = [
    "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)",
];
/// This leaves room in a displacement for the offset of a stack slot.
const LARGEST_OFFSET: u64 = (1 << 30) - 1;
const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];
const CONDITION_SYNONYMS: [(&str, &str); 4] = [("c", "b"), ("z", "e"), ("pe", "p"), ("po", "np")];

pub static RULES: AssemblyRules = AssemblyRules {
    letters: &[
        ("q", Letter::Bank(Bank::INTEGER)),
        ("l", Letter::Bank(Bank::INTEGER)),
        ("x", Letter::Among(&XMM)),
        ("v", Letter::VectorWith(AVX512VL, &XMM)),
        ("k", Letter::Predicate(&MASKS)),
        ("Yk", Letter::Predicate(&MASKS)),
        ("Yi", Letter::Among(&XMM)),
        ("Y2", Letter::Among(&XMM)),
        ("Yz", Letter::Among(&[XMM[0]])),
        ("a", Letter::Among(&[RAX])),
        ("b", Letter::Among(&[RBX])),
        ("c", Letter::Among(&[RCX])),
        ("d", Letter::Among(&[RDX])),
        ("S", Letter::Among(&[RSI])),
        ("D", Letter::Among(&[RDI])),
        ("Q", Letter::Among(&[RAX, RCX, RDX, RBX])),
        ("R", Letter::Among(&[RAX, RCX, RDX, RBX, RSI, RDI, RBP])),
        ("jr", Letter::Bank(Bank::INTEGER)),
        ("jR", Letter::Bank(Bank::INTEGER)),
        ("A", Letter::Among(&[RAX])),
        ("A", Letter::Pair(RAX, RDX)),
        ("f", Letter::FloatStack(None)),
        ("t", Letter::FloatStack(Some(0))),
        ("u", Letter::FloatStack(Some(1))),
        ("I", Letter::Range(0, 31)),
        ("J", Letter::Range(0, 63)),
        ("K", Letter::Range(-128, 127)),
        (
            "L",
            Letter::Number(|value| matches!(value, 0xff | 0xffff | 0xffff_ffff)),
        ),
        ("M", Letter::Range(0, 3)),
        ("N", Letter::Range(0, 255)),
        ("O", Letter::Range(0, 127)),
        ("e", Letter::Range(i32::MIN as i64, i32::MAX as i64)),
        ("Z", Letter::Range(0, u32::MAX as i64)),
        ("Ws", Letter::Symbol),
    ],
    register_named,
    condition_named,
    read_condition: &[SETCC, MOVZX32rr8],
    addressing: MemoryModes {
        has_symbols: true,
        has_index: true,
        reaches: |offset, _| offset.unsigned_abs() <= LARGEST_OFFSET,
        takes_offset: |_, _| true,
        far_slot_register: None,
    },
    float_stack: Some(FloatStack {
        top: ST0,
        names: &STACK_NAMES,
    }),
    spell,
    spell_move: |register, number| {
        format!("movl\t${number}, %{}", NARROW_NAMES[2][register.0 as usize])
    },
    spell_copy: |to, from| format!("movq\t%{}, %{}", FILE.name(from), FILE.name(to)),
    jump_mnemonic: "jmp",
    exit_test: ExitTest {
        compare: CMP32ri,
        branch: JCC,
        conditions: [EQUAL, NOT_EQUAL],
        short_branches: &["loop", "cxz"],
    },
    dialect_directives: Some(["\t.att_syntax\n", "\t.intel_syntax noprefix\n"]),
};

/// The names of the registers that operands and clobbers reach by name. Those on the x87 stack are
/// reached by position.
fn operand_names() -> &'static [&'static str] {
    &FILE.names[..ST0.0 as usize]
}

fn register_named(name: &str) -> Option<Register> {
    let name = name.replace("ymm", "xmm").replace("zmm", "xmm");
    let mut tables = [operand_names(), &HIGH_BYTES]
        .into_iter()
        .chain(NARROW_NAMES.iter().map(|names| &names[..]));
    tables
        .find_map(|names| names.iter().position(|known| *known == name))
        .map(|number| Register(number as u32))
}

/// A leading `n` gives the opposite condition, whose code differs in the lowest bit.
fn condition_named(name: &str) -> Option<u8> {
    let code = |name| {
        let usual = CONDITION_SYNONYMS
            .iter()
            .find(|pair| pair.0 == name)
            .map_or(name, |pair| pair.1);
        CONDITION_NAMES
            .iter()
            .position(|known| *known == usual)
            .map(|code| code as u8)
    };
    code(name).or_else(|| Some(code(name.strip_prefix('n')?)? ^ 1))
}

/// The name of the part of a register that a modifier asks for, or else that holds `bits` bits.
fn register_name(register: Register, bits: u32, modifier: Option<char>) -> Option<String> {
    let number = register.0 as usize;
    let whole = *operand_names().get(number)?;
    if FILE.bank_of(register) == Bank::VECTOR {
        let letter = match (modifier, bits) {
            (None | Some('V'), ..=128) | (Some('x'), _) => "x",
            (None | Some('V'), ..=256) | (Some('t'), _) => "y",
            (None | Some('g' | 'V'), _) => "z",
            _ => return None,
        };
        return Some(whole.replace('x', letter));
    }
    if FILE.bank_of(register) == MASK_BANK {
        return Some(whole.to_owned());
    }
    let name = match (modifier, bits) {
        (Some('h'), _) => HIGH_BYTES.get(number)?,
        (Some('b'), _) | (None | Some('P'), ..=8) => NARROW_NAMES[0][number],
        (Some('w'), _) | (None | Some('P'), ..=16) => NARROW_NAMES[1][number],
        (Some('k'), _) | (None | Some('P'), ..=32) => NARROW_NAMES[2][number],
        (None | Some('q' | 'V' | 'A' | 'P'), _) => whole,
        _ => return None,
    };
    Some(name.to_owned())
}

fn memory_text(memory: MemoryOperand, is_intel: bool) -> String {
    let base = FILE.name(memory.base);
    let index = match memory.index {
        None => String::new(),
        Some((index, scale)) if is_intel => format!("+{scale}*{}", FILE.name(index)),
        Some((index, scale)) => format!(",%{},{scale}", FILE.name(index)),
    };
    match memory.offset {
        0 if is_intel => format!("[{base}{index}]"),
        0 => format!("(%{base}{index})"),
        offset if is_intel => format!("[{base}{index}{offset:+}]"),
        offset => format!("{offset}(%{base}{index})"),
    }
}

fn spell(operand: TemplateOperand, modifier: Option<char>, is_intel: bool) -> Option<String> {
    use TemplateOperand::*;
    // A size says nothing about a constant or an address.
    let sizeless = modifier.filter(|modifier| !"bhwkq".contains(*modifier));
    let relative = |name: &str, offset: &str| match is_intel {
        true => format!("[rip + {name}{offset}]"),
        false => format!("{name}{offset}(%rip)"),
    };
    Some(match (operand, sizeless) {
        (Register(register, bits), _) => {
            let prefix = match modifier {
                _ if is_intel => "",
                Some('V') => "",
                Some('A') => "*%",
                _ => "%",
            };
            prefix.to_owned() + &register_name(register, bits, modifier)?
        }
        (FloatStack(depth), None) => [
            if is_intel { "" } else { "%" },
            STACK_NAMES.get(usize::from(depth))?,
        ]
        .concat(),
        (Memory(memory), None | Some('a' | 'P')) => memory_text(memory, is_intel),
        (Memory(memory), Some('H')) => memory_text(
            MemoryOperand {
                offset: memory.offset + 8,
                ..memory
            },
            is_intel,
        ),
        (SymbolMemory(name), None | Some('a')) | (Symbol(name), Some('a')) => relative(name, ""),
        (SymbolMemory(name), Some('H')) => relative(name, "+8"),
        (Symbol(name) | SymbolMemory(name), Some('P' | 'p')) => name.to_owned(),
        (Symbol(name), None) => format!("{}{name}", if is_intel { "offset " } else { "$" }),
        (Number(number), None) if !is_intel => format!("${number}"),
        (Number(number), None | Some('a' | 'P' | 'p')) => number.to_string(),
        _ => return None,
    })
}
