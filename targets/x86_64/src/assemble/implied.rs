//! Brings operands to the shape of the rows. Some mnemonics let the writer leave an operand out,
//! and some let the writer add one that the instruction always has.

use rcc_assembler::Result;

use super::mnemonic::Mnemonic;
use super::operand::{Address, Instruction, Written};
use super::prefixes::SEGMENTS;
use super::register::{ACCUMULATOR, COUNTER, Class, DESTINATION, Named, PORT, SOURCE};
use crate::instructions::row;

const EXTRA_SEGMENT: u8 = 0;
const SHIFTS: [&str; 7] = ["rol", "ror", "rcl", "rcr", "shl", "shr", "sar"];
const STRING_OPERATIONS: [&str; 7] = ["movs", "cmps", "stos", "lods", "scas", "ins", "outs"];

impl Mnemonic {
    /// Adds the operands that were left out, and drops those that say nothing. The comments below
    /// use Intel's order.
    #[inline]
    pub fn complete(&self, instruction: &mut Instruction) -> Result<()> {
        let first_row = row(self.rows[0]);
        let name = first_row.mnemonic;
        let operands = &mut instruction.operands;
        operands.extend(self.immediate.map(|value| Written::Immediate(value.into())));
        instruction.prefixes.extend(self.prefix);
        match operands[..] {
            // shl eax  =>  shl eax, 1
            [_] if name.len() == 4 && SHIFTS.contains(&&name[..3]) => {
                operands.push(Written::Immediate(1.into()))
            }
            // shld eax, edx  =>  shld eax, edx, cl
            [_, _] if name.starts_with("shld") || name.starts_with("shrd") => {
                operands.push(Written::Register(Named::integer(COUNTER, 1)))
            }
            // mwait eax, ecx  =>  mwait
            [Written::Register(_), Written::Register(_), ..]
                if name.starts_with("mwait") || name.starts_with("monitor") =>
            {
                operands.clear()
            }
            // imul eax, 3  =>  imul eax, eax, 3
            [register @ Written::Register(_), Written::Immediate(_)]
                if name.starts_with("imul") =>
            {
                operands.insert(0, register)
            }
            // inb dx  =>  in al, dx
            [_] if let ("in" | "out", suffix @ ("b" | "w" | "l")) =
                name.split_at(name.len() - 1) =>
            {
                if self.rows.iter().any(|&other| row(other).mnemonic != name) {
                    return Err("the size of the transfer is not given".into());
                }
                let accumulator =
                    Written::Register(Named::integer(ACCUMULATOR, suffix_bytes(suffix)));
                operands.insert(usize::from(name.starts_with("out")), accumulator);
            }
            // div eax, ecx  =>  div ecx
            [Written::Register(dividend), divisor]
                if let Some(bytes) = accumulator_bytes(dividend)
                    && is_integer_division(name) =>
            {
                if let Written::Register(divisor) = divisor
                    && divisor.class != dividend.class
                    && divisor.class != Class::HighByte
                {
                    return Err("the sizes of the operands differ".into());
                }
                operands.remove(0);
                instruction.immediate_bytes = Some(bytes);
            }
            // Only its suffix or a stated size makes a push of an immediate one of 16 bits.
            [Written::Immediate(_)] if name == "pushq" => {
                instruction.immediate_bytes = instruction.immediate_bytes.or(Some(8))
            }
            // jmp qword ptr 16  =>  jmp qword ptr [16]
            [Written::Immediate(displacement)]
                if instruction.immediate_bytes.is_some() && matches!(name, "jmp" | "callq") =>
            {
                operands[0] = Written::Memory(Address {
                    displacement,
                    scale: 1,
                    ..Address::default()
                });
            }
            // This is an extension, and no string instruction.
            [Written::Register(_), _] if name.starts_with("movs") => {}
            // stos byte ptr [rdi], al  =>  stosb
            [_, ..]
                if first_row.fields.is_empty()
                    && STRING_OPERATIONS.contains(&&name[..name.len() - 1]) =>
            {
                return drop_string_operands(instruction);
            }
            _ => {}
        }
        Ok(())
    }
}

fn suffix_bytes(suffix: &str) -> u8 {
    match suffix {
        "b" => 1,
        "w" => 2,
        _ => 4,
    }
}

/// The size of the register, if it is a part of `rax` other than `ah`.
fn accumulator_bytes(register: Named) -> Option<u8> {
    match register.class {
        Class::Integer(bytes) if register.number == ACCUMULATOR => Some(bytes),
        _ => None,
    }
}

fn is_integer_division(name: &str) -> bool {
    let suffix = name.trim_start_matches('i').strip_prefix("div");
    matches!(suffix, Some("b" | "w" | "l" | "q"))
}

/// A string instruction may spell out the operands that it always has. They tell only its size, and
/// the segment of its source.
fn drop_string_operands(instruction: &mut Instruction) -> Result<()> {
    let is_at = |address: &Address, number| {
        address.base == Some(Named::integer(number, 8)) && address.index.is_none()
    };
    for operand in std::mem::take(&mut instruction.operands) {
        let size = match operand {
            Written::Register(register) if let Some(bytes) = accumulator_bytes(register) => {
                Some(bytes)
            }
            Written::Register(register) if register == Named::integer(PORT, 2) => None,
            Written::Memory(address) if is_at(&address, SOURCE) => {
                if let Some(segment) = address.overriding_segment() {
                    instruction.prefixes.push(SEGMENTS[usize::from(segment)]);
                }
                address.bytes
            }
            Written::Memory(address)
                if is_at(&address, DESTINATION)
                    && matches!(address.segment, None | Some(EXTRA_SEGMENT)) =>
            {
                address.bytes
            }
            _ => return Err("these operands of a string instruction are not supported".into()),
        };
        instruction.string_bytes = size.or(instruction.string_bytes);
    }
    Ok(())
}
