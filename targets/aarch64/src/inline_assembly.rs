//! The constraint letters, register names and operand modifiers of inline assembly.

use rcc_codegen::machine::{Bank, Register};
use rcc_codegen::target::{AssemblyRules, Letter, TemplateOperand};

use crate::condition;
use crate::immediates::{addend, logical};
use crate::instructions::CSETW;
use crate::registers::{LOW_VECTORS, SP, X29, X30, is_vector, number};

pub static RULES: AssemblyRules = AssemblyRules {
    letters: &[
        ("w", Letter::Bank(Bank::Vector)),
        ("x", Letter::Among(LOW_VECTORS)),
        ("y", Letter::Among(LOW_VECTORS.split_at(8).0)),
        ("Q", Letter::Memory),
        ("I", Letter::Number(|value| addend(value).is_some())),
        ("J", Letter::Number(|value| addend(value.wrapping_neg()).is_some())),
        ("K", Letter::Number(|value| logical(value, 32).is_some())),
        ("L", Letter::Number(|value| logical(value, 64).is_some())),
        ("M", Letter::Number(|value| is_one_move(value, 32))),
        ("N", Letter::Number(|value| is_one_move(value, 64))),
        ("Z", Letter::Range(0, 0)),
        ("S", Letter::Symbol),
    ],
    register_named,
    condition_named,
    read_condition: &[CSETW],
    has_symbol_memory: false,
    spell,
    spell_move: |register, value| format!("mov\tw{}, #{value}", number(register)),
    jump_mnemonic: "b",
    intel_directives: None,
};

fn is_one_move(value: i64, bits: u32) -> bool {
    let is_one_piece = |value: i64| (0..bits).step_by(16).filter(|shift| value >> shift & 0xffff != 0).count() <= 1;
    is_one_piece(value) || is_one_piece(!value) || logical(value, bits).is_some()
}

fn register_named(name: &str) -> Option<Register> {
    match (name, name.split_at_checked(1)?) {
        ("fp", _) => Some(X29),
        ("lr", _) => Some(X30),
        ("sp" | "wsp", _) => Some(SP),
        (_, ("x" | "w" | "r", digits)) => digits.parse().ok().filter(|&number| number < 31).map(Register),
        (_, ("v" | "q" | "d" | "s" | "h" | "b" | "z", digits)) => {
            digits.parse().ok().filter(|&number: &u32| number < 32).map(|number| Register(LOW_VECTORS[0].0 + number))
        }
        _ => None,
    }
}

fn condition_named(name: &str) -> Option<u8> {
    let name = [("cs", "hs"), ("cc", "lo")].iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1);
    condition::NAMES[..=condition::LE as usize].iter().position(|known| *known == name).map(|code| code as u8)
}

fn spell(operand: TemplateOperand, modifier: Option<char>, _: bool) -> Option<String> {
    use TemplateOperand::*;
    Some(match (operand, modifier) {
        (Register(register, _), _) => {
            let (usual, views) = if is_vector(register) { ('v', "bhsdqz") } else { ('x', "wx") };
            let view = modifier.map_or(Some(usual), |view| views.contains(view).then_some(view))?;
            format!("{view}{}", number(register))
        }
        (Memory(base), None | Some('a')) => format!("[x{}]", number(base)),
        (Number(0), Some(view @ ('w' | 'x'))) => format!("{view}zr"),
        (Number(value), None | Some('w' | 'x' | 'a')) => value.to_string(),
        (Symbol(name), None | Some('a')) => name.to_owned(),
        _ => return None,
    })
}
