//! Instructions that can be encoded, but whose effect the architecture leaves unpredictable. GNU as
//! warns of them.

use rcc_codegen::machine::MachineOpcode;

use crate::instructions::{A_mrs_unreadable, A_msr_unwritable};

/// The bits that tell a class of instructions, and their values.
type Class = (u32, u32);

const ACCESS: Class = (0x0a00_0000, 0x0800_0000);
const PAIR: Class = (0x3a00_0000, 0x2800_0000);
const INTEGER_PAIR_WITH_WRITEBACK: Class = (0x3e80_0000, 0x2880_0000);
const TAG_PAIR: Class = (0xfe40_0000, 0x6800_0000);
const INTEGER_WITH_WRITEBACK: Class = (0x3f20_0400, 0x3800_0400);
const AUTHENTICATED_WITH_WRITEBACK: Class = (0xff20_0c00, 0xf820_0c00);
const EXCLUSIVE: Class = (0x3fa0_0000, 0x0800_0000);
const EXCLUSIVE_PAIR: Class = (0xbfa0_0000, 0x8820_0000);
const LOADS: u32 = 1 << 22;
const STACK_POINTER: u32 = 31;

#[inline]
pub fn hazard(opcode: MachineOpcode, word: u32) -> Option<&'static str> {
    let is = |(mask, bits): Class| word & mask == bits;
    if !is(ACCESS) {
        return if opcode == A_mrs_unreadable {
            Some("specified register cannot be read from")
        } else {
            (opcode == A_msr_unwritable).then_some("specified register cannot be written to")
        };
    }
    let [data, base, second, status] = [0, 5, 10, 16].map(|place| word >> place & 31);
    let is_pair = is(PAIR) || is(EXCLUSIVE_PAIR);
    let transfers = |register| register == data || (is_pair && register == second);
    let writes_back = || {
        is(INTEGER_WITH_WRITEBACK)
            || is(AUTHENTICATED_WITH_WRITEBACK)
            || (is(INTEGER_PAIR_WITH_WRITEBACK) && !is(TAG_PAIR))
    };
    let has_status = word & LOADS == 0 && (is(EXCLUSIVE) || is(EXCLUSIVE_PAIR));
    if transfers(base) && base != STACK_POINTER && writes_back() {
        Some("unpredictable transfer with writeback")
    } else if is_pair && word & LOADS != 0 && data == second {
        Some("unpredictable load of register pair")
    } else if has_status && transfers(status) {
        Some("unpredictable: identical transfer and status registers")
    } else if has_status && status == base && base != STACK_POINTER {
        Some("unpredictable: identical base and status registers")
    } else {
        None
    }
}
