//! The constraint letters, register names and operand modifiers of inline assembly.

use rcc_codegen::machine::{Bank, Register};
use rcc_codegen::target::{AssemblyRules, Letter, TemplateOperand};

use crate::instructions::{CONDITION_NAMES, MOVZX32rr8, SETCC};
use crate::registers::{FILE, NARROW_NAMES, RAX, RBX, RCX, RDI, RDX, RSI, XMM};

const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];
const CONDITION_SYNONYMS: [(&str, &str); 4] = [("c", "b"), ("z", "e"), ("pe", "p"), ("po", "np")];

pub static RULES: AssemblyRules = AssemblyRules {
    letters: &[
        ("q", Letter::Bank(Bank::Integer)),
        ("l", Letter::Bank(Bank::Integer)),
        ("x", Letter::Bank(Bank::Vector)),
        ("v", Letter::Bank(Bank::Vector)),
        ("Yi", Letter::Bank(Bank::Vector)),
        ("Y2", Letter::Bank(Bank::Vector)),
        ("Yz", Letter::Among(&[XMM[0]])),
        ("a", Letter::Among(&[RAX])),
        ("b", Letter::Among(&[RBX])),
        ("c", Letter::Among(&[RCX])),
        ("d", Letter::Among(&[RDX])),
        ("S", Letter::Among(&[RSI])),
        ("D", Letter::Among(&[RDI])),
        ("Q", Letter::Among(&[RAX, RCX, RDX, RBX])),
        ("R", Letter::Among(&[RAX, RCX, RDX, RBX, RSI, RDI])),
        ("I", Letter::Range(0, 31)),
        ("J", Letter::Range(0, 63)),
        ("K", Letter::Range(-128, 127)),
        ("L", Letter::Number(|value| matches!(value, 0xff | 0xffff | 0xffff_ffff))),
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
    has_symbol_memory: true,
    spell,
    spell_move: |register, number| format!("movl\t${number}, %{}", NARROW_NAMES[2][register.0 as usize]),
    jump_mnemonic: "jmp",
    intel_directives: Some(["\t.intel_syntax noprefix\n", "\t.att_syntax\n"]),
};

fn register_named(name: &str) -> Option<Register> {
    let name = name.replace("ymm", "xmm").replace("zmm", "xmm");
    let mut tables = [FILE.names, &HIGH_BYTES].into_iter().chain(NARROW_NAMES.iter().map(|names| &names[..]));
    tables.find_map(|names| names.iter().position(|known| *known == name)).map(|number| Register(number as u32))
}

fn condition_named(name: &str) -> Option<u8> {
    let code = |name| {
        let usual = CONDITION_SYNONYMS.iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1);
        CONDITION_NAMES.iter().position(|known| *known == usual).map(|code| code as u8)
    };
    code(name).or_else(|| Some(code(name.strip_prefix('n')?)? ^ 1))
}

fn register_name(register: Register, bits: u32, modifier: Option<char>) -> Option<String> {
    let (number, whole) = (register.0 as usize, FILE.names[register.0 as usize]);
    let name = match (modifier, bits) {
        (None | Some('V'), ..=128) | (Some('x'), _) if XMM.contains(&register) => whole,
        (None | Some('t' | 'V'), _) if XMM.contains(&register) => return Some(whole.replace('x', "y")),
        (Some('g'), _) if XMM.contains(&register) => return Some(whole.replace('x', "z")),
        _ if XMM.contains(&register) => return None,
        (Some('h'), _) => HIGH_BYTES.get(number)?,
        (Some('b'), _) | (None | Some('P'), ..=8) => NARROW_NAMES[0][number],
        (Some('w'), _) | (None | Some('P'), ..=16) => NARROW_NAMES[1][number],
        (Some('k'), _) | (None | Some('P'), ..=32) => NARROW_NAMES[2][number],
        (None | Some('q' | 'V' | 'A' | 'P'), _) => whole,
        _ => return None,
    };
    Some(name.to_owned())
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
        (Memory(base), None | Some('a' | 'P' | 'H')) => {
            let (base, offset) = (FILE.names[base.0 as usize], if sizeless == Some('H') { "+8" } else { "" });
            if is_intel { format!("[{base}{offset}]") } else { format!("{offset}(%{base})") }
        }
        (SymbolMemory(name), None) | (Symbol(name), Some('a')) => relative(name, ""),
        (SymbolMemory(name), Some('H')) => relative(name, "+8"),
        (Symbol(name) | SymbolMemory(name), Some('P' | 'p')) => name.to_owned(),
        (Symbol(name), None) => format!("{}{name}", if is_intel { "offset " } else { "$" }),
        (Number(number), None) if !is_intel => format!("${number}"),
        (Number(number), None | Some('a' | 'P' | 'p')) => number.to_string(),
        _ => return None,
    })
}
