//! Checks alignments. Most only state what is known of an address. The alignment of an object is
//! different, because rcc must provide it.

use crate::error::{Result, fail};

/// The largest alignment that the input may state. LLVM gives it to accesses through null.
const MAX_STATED: u64 = 1 << 32;
const MAX_PROVIDED: u32 = 1 << 30;

/// Checks an alignment from the input. The largest is halved to fit in a `u32`: knowing less is
/// safe, and [`provided_alignment`] refuses both values.
#[inline]
pub fn stated_alignment(bytes: u64, offset: usize) -> Result<u32> {
    if !bytes.is_power_of_two() || bytes > MAX_STATED {
        fail!(offset, "an alignment must be a power of two, at most 2^32");
    }
    Ok(bytes.min(MAX_STATED / 2) as u32)
}

/// Checks the alignment of a function, a variable, an `alloca` or an argument on the stack.
#[inline]
pub fn provided_alignment(bytes: u32) -> Result<u32, &'static str> {
    if bytes > MAX_PROVIDED {
        Err("an object's alignment must be at most 2^30")
    } else {
        Ok(bytes)
    }
}
