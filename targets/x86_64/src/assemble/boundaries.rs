//! Padding that keeps branches from crossing a boundary or ending at one. Some of Intel's
//! processors run such branches slowly.
//!
//! A compare and the jump that fuses with it count as one branch. Whether such a jump follows is
//! not known at the compare, so each gets room for padding, which stays empty if none does.

use rcc_assembler::{Assembler, Result, Unbroken};

use super::address::Address;
use super::emit::Emitter;
use super::operand::{Instruction, Written};
use crate::instructions::extensions::_386;
use crate::instructions::{Kind, Row, stem_and_suffix};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Conditional,
    Fused,
    Jump,
    Call,
    Return,
    Indirect,
}

const NAMES: [(&str, Branch); 6] = [
    ("jcc", Branch::Conditional),
    ("fused", Branch::Fused),
    ("jmp", Branch::Jump),
    ("call", Branch::Call),
    ("ret", Branch::Return),
    ("indirect", Branch::Indirect),
];

const USUAL_BRANCHES: [Branch; 3] = [Branch::Conditional, Branch::Fused, Branch::Jump];
const USUAL_BOUNDARY: u32 = 32;
/// Any instruction fits between two such boundaries.
const LEAST_BOUNDARY: u32 = 16;

/// The conditions with which an instruction fuses, as a bit for each code.
#[derive(Clone, Copy)]
struct Conditions(u16);

impl Conditions {
    const ALL: Self = Self(!0);
    /// All but those of the overflow, sign and parity flags alone.
    const OF_COMPARISON: Self = Self(0xf0fc);
    /// Nor those of the carry flag, which `inc` and `dec` leave as it is.
    const OF_COUNTING: Self = Self(0xf030);

    fn has(self, code: u8) -> bool {
        self.0 & 1 << code != 0
    }
}

#[derive(Default)]
pub struct Boundaries {
    /// In bytes. It is 0 if nothing is padded.
    boundary: u32,
    /// None stands for the usual ones.
    branches: Option<Vec<Branch>>,
    /// The instruction before, if a jump may fuse with it.
    compare: Option<(Unbroken, Conditions)>,
    /// Linkers rewrite all from a `@tlsgd` or `@tlsld` operand to the next call as one piece.
    awaits_tls_call: bool,
}

impl Boundaries {
    pub fn choose_usual(&mut self) {
        self.boundary = USUAL_BOUNDARY;
        self.branches = None;
    }

    pub fn choose_boundary(&mut self, bytes: u32) -> Option<()> {
        let is_valid = bytes == 0 || bytes.is_power_of_two() && bytes >= LEAST_BOUNDARY;
        is_valid.then(|| self.boundary = bytes)
    }

    /// Takes names joined by `+`.
    pub fn choose_branches(&mut self, names: &str) -> Option<()> {
        let named = |name: &str| {
            let found = NAMES.iter().find(|it| it.0.eq_ignore_ascii_case(name));
            found.map(|&(_, branch)| branch)
        };
        self.branches = Some(names.split('+').map(named).collect::<Option<_>>()?);
        Some(())
    }

    fn pads(&self, branch: Branch) -> bool {
        let branches = self.branches.as_deref();
        branches.unwrap_or(&USUAL_BRANCHES).contains(&branch)
    }

    /// Emits an instruction, after whatever padding it needs.
    #[inline]
    pub fn emit(&mut self, emitter: Emitter, assembler: &mut Assembler) -> Result<()> {
        if self.boundary == 0 {
            emitter.emit(assembler)
        } else {
            self.emit_padded(emitter, assembler)
        }
    }

    #[inline(never)]
    fn emit_padded(&mut self, emitter: Emitter, assembler: &mut Assembler) -> Result<()> {
        let query = emitter.query;
        let branch = branch_of(emitter.row);
        let is_call = stem_and_suffix(emitter.row).0 == "call";
        let may_pad = assembler.may_pad_instruction()
            && query.settings.processor.has(_386)
            && !(is_call && std::mem::take(&mut self.awaits_tls_call));
        let fused = self.compare.take().filter(|(compare, conditions)| {
            branch == Some(Branch::Conditional)
                && conditions.has(query.mnemonic.condition)
                && assembler.directly_follows(*compare)
        });
        let conditions =
            fusing_conditions(emitter.row, query.instruction).filter(|_| self.pads(Branch::Fused));
        let is_padded = branch.is_some_and(|branch| self.pads(branch));
        self.awaits_tls_call |= query.instruction.addresses().any(begins_tls_call);

        let mut unbroken = match fused {
            Some((compare, _)) if is_padded => Some(compare),
            _ if may_pad && (is_padded || conditions.is_some()) => {
                Some(assembler.begin_unbroken(self.boundary))
            }
            _ => None,
        };
        emitter.emit(assembler)?;
        assembler.end_instruction(unbroken.as_mut());
        match unbroken {
            Some(unbroken) if is_padded => assembler.end_unbroken(unbroken),
            _ => self.compare = unbroken.zip(conditions),
        }
        Ok(())
    }
}

fn branch_of(row: &Row) -> Option<Branch> {
    let is_direct = || row.fields[0].kind == Kind::Label;
    Some(match stem_and_suffix(row).0 {
        "j?" => Branch::Conditional,
        "jmp" if is_direct() => Branch::Jump,
        "call" if is_direct() => Branch::Call,
        "jmp" | "call" => Branch::Indirect,
        "ret" => Branch::Return,
        _ => return None,
    })
}

fn fusing_conditions(row: &Row, instruction: &Instruction) -> Option<Conditions> {
    let has_memory = instruction.addresses().next().is_some();
    let mut operands = instruction.operands.iter();
    let has_immediate = operands.any(|operand| matches!(operand, Written::Immediate(_)));
    if has_memory && has_immediate || instruction.addresses().any(Address::is_relative) {
        return None;
    }
    match stem_and_suffix(row).0 {
        "test" | "and" => Some(Conditions::ALL),
        "add" | "sub" | "cmp" => Some(Conditions::OF_COMPARISON),
        "inc" | "dec" if !has_memory => Some(Conditions::OF_COUNTING),
        _ => None,
    }
}

fn begins_tls_call(address: &Address) -> bool {
    let operator = address.displacement.operator;
    operator.is_some_and(|operator| matches!(operator.name, "TLSGD" | "TLSLD" | "TLSLDM"))
}
