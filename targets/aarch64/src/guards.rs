//! Barriers against straight-line speculation, the checks of KCFI, and HWASan's checks of tags.

use rcc_codegen::machine::{Modifier, Operand, Register};
use rcc_codegen::select::Selector;
use rcc_codegen::target::{BranchGuards, CodeBuilder, Features, Guards, ThunkPlace, TypeCheck};
use rcc_ir::{Value, intern_name};

use crate::AArch64;
use crate::features::{PRIVATE_THUNKS, ROUTES_CALLS, STOPS_BRANCHES};
use crate::instructions::condition::{EQ, HI, LS, NE};
use crate::instructions::immediates::{Extend, Shift, is_offset};
use crate::instructions::*;
use crate::registers::{REGISTERS, SCRATCH, SP, X0, X1, X14, X15, X16, X29, X30};

/// The names of the thunks, without their registers. Ours do just what LLVM's do, so the linker may
/// keep either.
const CALL_THUNKS: &str = "__llvm_slsblr_thunk_";
/// A name goes on with the description of the access, and with `SHORT_GRANULES` if those may occur.
const TAG_CHECKS: &str = "__rcc_hwasan_check_";
pub const SHORT_GRANULES: &str = "_short";
pub const WHOLE_GRANULES: &str = "";
/// The immediate of a failed check's `brk` also has the numbers of the registers with the expected
/// type and with the callee.
const TYPE_TRAP: u32 = 0x8000;

pub fn of_features(features: Features) -> BranchGuards {
    let mut guards = BranchGuards::empty();
    guards.set(BranchGuards::ROUTED_CALLS, features & ROUTES_CALLS != 0);
    guards.set(
        BranchGuards::STOPPED_RETURNS | BranchGuards::STOPPED_JUMPS,
        features & STOPS_BRANCHES != 0,
    );
    guards
}

impl Guards for AArch64 {
    fn branch_guards(&self) -> BranchGuards {
        of_features(self.features)
    }

    fn branch_thunk(&self, register: Register) -> &'static str {
        intern_name([CALL_THUNKS, REGISTERS.name(register)].concat().as_bytes())
    }

    fn stop_speculation(&self, code: &mut CodeBuilder) {
        code.emit(STOP, &[]);
    }

    fn write_thunk(&self, name: &str, code: &mut CodeBuilder) -> Option<ThunkPlace> {
        if let Some(description) = name.strip_prefix(TAG_CHECKS) {
            TagCheck::named(description)?.write(code);
            return Some(ThunkPlace {
                section_prefix: Some("hot"),
                alignment_log2: 2,
                is_shared: true,
            });
        }
        let register = name.strip_prefix(CALL_THUNKS)?;
        let number = REGISTERS.names[..=X30.0 as usize]
            .iter()
            .position(|&it| it == register)?;
        // A function that marks its entry takes jumps only from x16 and x17.
        code.emit(MOVXr, &[X16, Register(number as u32)].map(Operand::used));
        code.emit(BR, &[Operand::used(X16)]);
        self.stop_speculation(code);
        Some(ThunkPlace {
            section_prefix: None,
            alignment_log2: 4,
            is_shared: self.features & PRIVATE_THUNKS == 0,
        })
    }

    fn check_type(&self, code: &mut CodeBuilder, check: TypeCheck) {
        let [found, expected, callee] = [check.temporary, SCRATCH, check.callee].map(Operand::used);
        let offset = -(size_of::<u32>() as i64 + i64::from(check.padding));
        let mut header = memory_at(callee, offset);
        if !is_offset(offset, 2) {
            code.emit(OFFSET, &[found, callee, Operand::Immediate(offset)]);
            header = memory_at(found, 0);
        }
        code.emit(LDRW, &access(found, header));
        code.emit(
            CONSTW,
            &[expected, Operand::Immediate(check.type_id.into())],
        );
        code.emit(CMPWrr, &[found, expected]);
        let trap = TYPE_TRAP | SCRATCH.0 << 5 | check.callee.0;
        code.emit(TRAPUNEQUAL, &[Operand::Immediate(trap.into())]);
    }

    fn type_header(&self, type_id: u32, _: Option<u8>) -> Vec<u8> {
        type_id.to_le_bytes().into()
    }
}

/// The thunk that checks the access which `info` describes.
pub fn tag_check(selector: &mut Selector, info: Value, granules: &str) -> Operand {
    let name = format!("{TAG_CHECKS}{}{granules}", selector.node(info).immediate());
    selector
        .machine
        .runtime_operand(intern_name(name.as_bytes()), Modifier::Plt)
}

/// A thunk that compares the tag of the pointer in `x15` with that of its memory, given the shadow in
/// `x14`. It changes only `x16`, `x17` and the flags.
struct TagCheck {
    /// As the sanitizer's pass describes the access.
    info: u32,
    /// Whether a tag below 16 may instead say how much of its granule is in use. The real tag is
    /// then in the granule's last byte.
    has_short_granules: bool,
}

const POINTER: Operand = fixed(X15);
const SHADOW: Operand = fixed(X14);
const TAG: Operand = fixed(X16);
const SPARE: Operand = fixed(SCRATCH);
const TAG_SHIFT: i64 = 56;
const GRANULE_LOG2: i64 = 4;
const LAST_OF_GRANULE: Operand = Operand::Immediate((1 << GRANULE_LOG2) - 1);

impl TagCheck {
    const SIZE_LOG2: u32 = 0xf;
    /// The bits that the runtime gets.
    const REPORTED: u32 = 0xffff;
    const WILDCARD_SHIFT: u32 = 16;
    const HAS_WILDCARD: u32 = 1 << 24;
    const IS_FOR_KERNEL: u32 = 1 << 25;
    /// The position of the `ret`.
    const RETURN: usize = 4;

    fn named(description: &str) -> Option<Self> {
        let number = description.strip_suffix(SHORT_GRANULES);
        Some(Self {
            info: number.unwrap_or(description).parse().ok()?,
            has_short_granules: number.is_some(),
        })
    }

    fn write(&self, code: &mut CodeBuilder) {
        let field = [GRANULE_LOG2, TAG_SHIFT - GRANULE_LOG2].map(Operand::Immediate);
        code.emit(SBFXX, &[TAG, POINTER, field[0], field[1]]);
        code.emit(
            LDRBB,
            &[
                TAG,
                SHADOW,
                TAG,
                Operand::Immediate(Extend::Nothing.shifted(0)),
            ],
        );
        compare_tags(code);
        branch(code, NE, Self::RETURN + 1);
        code.emit(RET, &[]);
        if self.info & Self::HAS_WILDCARD != 0 {
            let wildcard = (self.info >> Self::WILDCARD_SHIFT) as u8;
            code.emit(
                UBFXX,
                &[
                    SPARE,
                    POINTER,
                    Operand::Immediate(TAG_SHIFT),
                    Operand::Immediate(8),
                ],
            );
            code.emit(CMPXri, &[SPARE, Operand::Immediate(wildcard.into())]);
            branch(code, EQ, Self::RETURN);
        }
        if self.has_short_granules {
            self.check_short_granule(code);
        }
        self.report(code);
    }

    fn check_short_granule(&self, code: &mut CodeBuilder) {
        const LENGTH: usize = 10;
        let failure = code.code.len() + LENGTH;
        let last_byte = (1 << (self.info & Self::SIZE_LOG2).min(GRANULE_LOG2 as u32)) - 1;
        code.emit(CMPWri, &[TAG, LAST_OF_GRANULE]);
        branch(code, HI, failure);
        code.emit(ANDXri, &[SPARE, POINTER, LAST_OF_GRANULE]);
        code.emit(ADDXri, &[SPARE, SPARE, Operand::Immediate(last_byte)]);
        code.emit(CMPWrr, &[TAG, SPARE]);
        branch(code, LS, failure);
        code.emit(ORRXri, &[TAG, POINTER, LAST_OF_GRANULE]);
        code.emit(LDRBB, &access(TAG, memory_at(TAG, 0)));
        compare_tags(code);
        branch(code, EQ, Self::RETURN);
    }

    /// The runtime saves the other registers in the same frame, and returns from there if it may.
    fn report(&self, code: &mut CodeBuilder) {
        const FRAME_BYTES: i64 = 256;
        const RECORD_OFFSET: i64 = 232;
        let [x0, x1, x29, x30, sp] = [X0, X1, X29, X30, SP].map(Operand::used);
        code.emit(STPXpre, &[x0, x1, sp, sp, Operand::Immediate(-FRAME_BYTES)]);
        code.emit(STPX, &[x29, x30, sp, Operand::Immediate(RECORD_OFFSET)]);
        code.emit(MOVXr, &[x0, POINTER]);
        code.emit(
            CONSTX,
            &[x1, Operand::Immediate((self.info & Self::REPORTED).into())],
        );
        let routine = match self.has_short_granules {
            true => "__hwasan_tag_mismatch_v2",
            false => "__hwasan_tag_mismatch",
        };
        if self.info & Self::IS_FOR_KERNEL != 0 {
            let routine = code.function.runtime_operand(routine, Modifier::Plt);
            return code.emit(TAILB, &[routine]);
        }
        // Lazy binding would destroy registers.
        let entry = code.function.runtime_operand(routine, Modifier::Got);
        code.emit(ADDRESS, &[TAG, entry]);
        code.emit(BR, &[TAG]);
    }
}

fn compare_tags(code: &mut CodeBuilder) {
    code.emit(
        CMPXrs,
        &[TAG, POINTER, Operand::Immediate(Shift::Right.by(TAG_SHIFT))],
    );
}

/// A conditional branch to the instruction at this position.
fn branch(code: &mut CodeBuilder, condition: i64, position: usize) {
    let distance = position as i64 - code.code.len() as i64;
    code.emit(BCC, &[Operand::Immediate(condition), skip(distance)]);
}
