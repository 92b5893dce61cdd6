//! Masks, broadcasts and rounding modes, which AVX-512 adds to an instruction as decorations.
//!
//! A pattern emits the plain instruction, and then calls one of these functions to amend it. That
//! also makes the instruction define the value of the pattern's root, unless it writes a mask and the
//! root is an integer.

use rcc_codegen::machine::{Class, Instruction, MachineOpcode, Operand, Register, Role};
use rcc_codegen::select::Selector;
use rcc_ir::{Condition, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::instructions::evex::{self, BROADCASTS, QUIET, ROUNDING_SHIFT, ROUNDS, ZEROES};
use crate::instructions::*;
use crate::registers::{K1, MASK_BANK};

/// The rounding argument of an intrinsic that asks for the current mode, with exceptions.
const CURRENT_MODE: i64 = 4;

/// An instruction that has been taken back, in its parts.
struct Amendment {
    original: Instruction,
    opcode: MachineOpcode,
    operands: SmallVec<[Operand; 12]>,
    bits: i64,
    /// The mask, and then any register that it merges with.
    masking: SmallVec<[Operand; 2]>,
}

impl Amendment {
    /// Takes back the last instruction. A legacy row becomes its VEX form, which has a twin.
    fn of_last(selector: &mut Selector) -> Self {
        let original = selector
            .machine
            .instructions
            .pop()
            .expect("the pattern has emitted one");
        let all = selector.machine.operands(original);
        let decorations = evex::decorations(original.opcode, all);
        let mut operands = SmallVec::<[_; 12]>::from_slice(&all[..all.len() - decorations.len()]);
        let vex = vex_form(original.opcode);
        if let (Some(_), Some(Operand::Register(_, role @ Role::Tied(_)))) =
            (vex, operands.get_mut(1))
        {
            *role = Role::Use;
        }
        Self {
            original,
            opcode: vex.unwrap_or(original.opcode),
            operands,
            bits: decorations.first().map_or(0, |&bits| immediate(bits)),
            masking: decorations.iter().skip(1).copied().collect(),
        }
    }

    /// The input that the instruction overwrites, if it does.
    fn tied_input(&self) -> Option<Register> {
        match self.operands.get(1) {
            Some(&Operand::Register(register, Role::Tied(_))) => Some(register),
            _ => None,
        }
    }

    fn form(&self) -> &'static Form {
        let long = evex::evex_row(self.opcode, rcc_assembler::ExtensionSet::ALL);
        &long
            .expect("a pattern decorates only what EVEX can encode")
            .form
    }

    /// Whether a mask is a constant with a bit for every lane of the instruction.
    fn keeps_all_lanes(&self, selector: &Selector, mask: Value) -> bool {
        let form = self.form();
        let lanes = form
            .masked_lanes()
            .unwrap_or(if form.has_one_length { 1 } else { 64 });
        let bits = selector.function.constant(mask);
        bits.is_some_and(|bits| bits.trailing_ones() >= lanes)
    }

    fn mask(&mut self, selector: &mut Selector, mask: Value) {
        self.masking.push(mask_register(selector, mask));
    }

    /// Says what the lanes that the mask leaves out become.
    fn merge(&mut self, selector: &mut Selector, others: Value) {
        if selector.function.constant(others) == Some(0)
            || selector.node(others).opcode == Opcode::Undefined
        {
            self.bits |= ZEROES;
        } else if self.tied_input().is_none() {
            let mut operand = selector.operand(others);
            operand.set_role(Role::Tied(0));
            self.masking.push(operand);
        }
    }

    fn emit(mut self, selector: &mut Selector) {
        if let Some(Operand::Register(register, role)) = self.operands.first_mut()
            && role.is_def()
            && is_like_root(selector, *register)
        {
            *register = selector.result();
        }
        if self.bits != 0 || !self.masking.is_empty() {
            self.operands.push(Operand::Immediate(self.bits));
            self.operands.extend(self.masking);
        }
        let Instruction {
            effects, location, ..
        } = self.original;
        let amended = selector
            .machine
            .build(self.opcode, effects, &self.operands, location);
        selector.machine.instructions.push(amended);
    }
}

/// Whether a register is of the bank that holds the root's value.
fn is_like_root(selector: &Selector, register: Register) -> bool {
    let bank = |it: Register| it.as_virtual().map(|it| selector.machine.classes[it].bank);
    bank(register) == bank(selector.result())
}

/// A predicate, or the integer that an intrinsic has in its place, in a mask register.
pub fn mask_register(selector: &mut Selector, mask: Value) -> Operand {
    let node = selector.node(mask);
    if node.ty.is_vector() {
        return selector.operand(mask);
    }
    // Only a compare leaves zeros above its lanes, as its integer has.
    if let Some([source]) = node.operands_if(Opcode::LaneMask)
        && selector.node(source).ty.element() == Type::I1
        && is_compare(selector, source)
    {
        return selector.operand(source);
    }
    let (opcode, bytes) = match node.ty {
        Type::I64 => (KMOVQkr, 8),
        _ if selector.features & crate::features::AVX512BW != 0 => (KMOVDkr, 4),
        _ => (KMOVWkr, 2),
    };
    let bits = selector.operand(mask);
    selector.compute(
        opcode,
        Class {
            bank: MASK_BANK,
            bytes,
        },
        &[bits],
    )
}

/// Lets `mask` choose between the result of the last instruction and `others`. If the instruction
/// overwrites an input, `others` must be that input, or zero.
pub fn masked(selector: &mut Selector, mask: Value, others: Value) {
    let mut amendment = Amendment::of_last(selector);
    if !amendment.keeps_all_lanes(selector, mask) {
        amendment.mask(selector, mask);
        amendment.merge(selector, others);
    }
    amendment.emit(selector);
}

/// Lets the last instruction write zeros to the lanes that `mask` leaves out.
pub fn zero_masked(selector: &mut Selector, mask: Value) {
    let mut amendment = Amendment::of_last(selector);
    if !amendment.keeps_all_lanes(selector, mask) {
        amendment.mask(selector, mask);
        amendment.bits |= ZEROES;
    }
    amendment.emit(selector);
}

/// Masks a store, a compare, or an instruction that keeps the other lanes of the input that it
/// overwrites.
pub fn governed(selector: &mut Selector, mask: Value) {
    let mut amendment = Amendment::of_last(selector);
    if !amendment.keeps_all_lanes(selector, mask) {
        amendment.mask(selector, mask);
    }
    amendment.emit(selector);
}

/// Masks a gather or a scatter by `k1`, which it clears.
pub fn through_k1(selector: &mut Selector) {
    let mut amendment = Amendment::of_last(selector);
    amendment.masking.push(Operand::used(K1));
    amendment.emit(selector);
}

/// Lets the last instruction repeat one element of its memory operand.
pub fn broadcast(selector: &mut Selector) {
    let mut amendment = Amendment::of_last(selector);
    amendment.bits |= BROADCASTS;
    amendment.emit(selector);
}

/// Applies the rounding argument of an intrinsic to the last instruction. An instruction that does
/// not round only becomes quiet.
pub fn rounded(selector: &mut Selector, mode: Value) {
    let mode = selector.node(mode).immediate();
    let mut amendment = Amendment::of_last(selector);
    amendment.bits |= match amendment.form().rounds {
        _ if mode == CURRENT_MODE => 0,
        true => ROUNDS | (mode & 3) << ROUNDING_SHIFT,
        false => QUIET,
    };
    amendment.emit(selector);
}

/// Computes `value` here, and takes its last instruction back if a mask of `lanes` lanes can govern
/// it lane by lane. Otherwise it gives the value's register.
fn maskable(selector: &mut Selector, value: Value, lanes: u32) -> Result<Amendment, Operand> {
    let Some(register) = selector.absorb(value) else {
        return Err(selector.operand(value));
    };
    let bytes = selector.node(value).ty.bytes();
    let fills_it = |result: &Field| match result.kind {
        Kind::Vector(width) => u32::from(width) == bytes,
        _ => true,
    };
    let last = selector.machine.instructions.last().copied();
    let takes_mask = |last: Instruction| {
        let operands = selector.machine.operands(last);
        let opcode = vex_form(last.opcode).unwrap_or(last.opcode);
        let defines_it = operands
            .first()
            .is_some_and(|it| it.register() == Some(register));
        defines_it
            && opcode.0 >= MachineOpcode::FIRST_OF_TARGET
            && fills_it(&row(opcode).fields[0])
            && evex::decorations(last.opcode, operands).len() <= 1
            && evex::evex_row(opcode, evex::extensions_of(selector.features))
                .is_some_and(|long| long.form.masked_lanes() == Some(lanes))
    };
    match last.is_some_and(takes_mask) {
        true => Ok(Amendment::of_last(selector)),
        false => Err(Operand::used(register)),
    }
}

/// `select(k, a + b, c)  =>  vpaddd b, a, c {k}`, or else the row `blend`.
pub fn choose(
    selector: &mut Selector,
    mask: Value,
    chosen: Value,
    others: Value,
    blend: MachineOpcode,
) {
    let is_zeroing = selector.function.constant(others) == Some(0);
    let chosen = match maskable(selector, chosen, selector.node(mask).ty.lanes()) {
        Ok(mut amendment) => {
            let overwritten = amendment.tied_input();
            if is_zeroing || overwritten.is_none_or(|it| selector.is_in_register(others, it)) {
                amendment.mask(selector, mask);
                amendment.merge(selector, others);
                return amendment.emit(selector);
            }
            selector.machine.instructions.push(amendment.original);
            Operand::used(amendment.operands[0].register().expect("it has a result"))
        }
        Err(register) => register,
    };
    let others = if is_zeroing {
        chosen
    } else {
        selector.operand(others)
    };
    let bits = Operand::Immediate(if is_zeroing { ZEROES } else { 0 });
    let mask = selector.operand(mask);
    let result = Operand::defined(selector.result());
    selector.emit(blend, &[result, others, chosen, bits, mask]);
}

/// `k & compare(a, b)  =>  vpcmpd b, a, result {k}`, or else the row `and`.
pub fn conjoin(selector: &mut Selector, mask: Value, compare: Value, and: MachineOpcode) {
    match maskable(selector, compare, selector.node(mask).ty.lanes()) {
        Ok(mut amendment) => {
            amendment.mask(selector, mask);
            amendment.emit(selector);
        }
        Err(register) => {
            let mask = selector.operand(mask);
            selector.emit(and, &[Operand::defined(selector.result()), mask, register]);
        }
    }
}

/// Whether a predicate is a compare, which leaves zeros above its lanes.
pub fn is_compare(selector: &Selector, predicate: Value) -> bool {
    matches!(selector.node(predicate).opcode, Opcode::ICmp | Opcode::FCmp)
}

/// Whether a predicate is a compare that can be computed with its only user.
pub fn is_own_compare(selector: &Selector, predicate: Value) -> bool {
    is_compare(selector, predicate) && selector.can_absorb(predicate)
}

/// Whether the features have the instructions of AVX-512 for the type of a vector of any lanes.
pub fn has_avx512(selector: &Selector, vector: Value) -> bool {
    selector.node(vector).ty.bits() == 512 || selector.features & crate::features::AVX512VL != 0
}

pub fn tests_equality(selector: &Selector, compare: Value) -> bool {
    selector.node(compare).condition().is_equality()
}

pub fn is_unsigned(selector: &Selector, compare: Value) -> bool {
    let condition = selector.node(compare).condition();
    !condition.is_signed() && !condition.is_equality()
}

/// The immediate of `vpcmp` or `vpcmpu`.
pub fn integer_relation(selector: &Selector, compare: Value) -> i64 {
    match selector.node(compare).condition() {
        Condition::EQ => 0,
        Condition::SLT | Condition::ULT => 1,
        Condition::SLE | Condition::ULE => 2,
        Condition::NE => 4,
        Condition::SGE | Condition::UGE => 5,
        _ => 6,
    }
}

/// The immediate of `vcmpps`, in the forms that stay quiet for a quiet NaN.
pub fn float_relation(selector: &Selector, compare: Value) -> i64 {
    #[rustfmt::skip]
    const RELATIONS: [(Condition, i64); 16] = [
        (Condition::FOEQ, 0x00), (Condition::FOLT, 0x11), (Condition::FOLE, 0x12), (Condition::FUNO, 0x03),
        (Condition::FUNE, 0x04), (Condition::FUGE, 0x15), (Condition::FUGT, 0x16), (Condition::FORD, 0x07),
        (Condition::FUEQ, 0x08), (Condition::FULT, 0x19), (Condition::FULE, 0x1a), (Condition::FONE, 0x0c),
        (Condition::FOGE, 0x1d), (Condition::FOGT, 0x1e), (Condition::FFALSE, 0x0b), (Condition::FTRUE, 0x0f),
    ];
    let condition = selector.node(compare).condition();
    let found = RELATIONS.iter().find(|(known, _)| *known == condition);
    found.expect("the table has every condition on floats").1
}

/// The first lane of a `MaskSlice`.
pub fn first_lane(selector: &Selector, slice: Value) -> i64 {
    selector.node(slice).detail.into()
}
