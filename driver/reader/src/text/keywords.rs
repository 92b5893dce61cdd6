//! The numbers that the keywords in debug metadata stand for.

use std::sync::LazyLock;

use gimli::constants::{DwAte, DwCc, DwLang, DwMacinfo, DwOp, DwTag, DwVirtuality};
use rcc_ir::{DebugFlags, SubprogramFlags, llvm_operator};
use rustc_hash::FxHashMap;

/// The keywords that the crate `gimli` does not know.
#[rustfmt::skip]
const OTHERS: &[(&str, u16)] = &[
    ("NoDebug", 0), ("FullDebug", 1), ("LineTablesOnly", 2), ("DebugDirectivesOnly", 3),
    ("Default", 0), ("GNU", 1), ("None", 2), ("Apple", 3),
    ("CSK_MD5", 1), ("CSK_SHA1", 2), ("CSK_SHA256", 3),
    ("DW_APPLE_ENUM_KIND_Closed", 0), ("DW_APPLE_ENUM_KIND_Open", 1),
    ("DW_CC_LLVM_vectorcall", 0xc0), ("DW_CC_LLVM_Win64", 0xc1), ("DW_CC_LLVM_X86_64SysV", 0xc2),
    ("DW_CC_LLVM_AAPCS", 0xc3), ("DW_CC_LLVM_AAPCS_VFP", 0xc4), ("DW_CC_LLVM_Swift", 0xc8),
    ("DW_CC_LLVM_PreserveMost", 0xc9), ("DW_CC_LLVM_PreserveAll", 0xca), ("DW_CC_LLVM_X86RegCall", 0xcb),
    ("DW_CC_LLVM_PreserveNone", 0xcd),
    ("DW_OP_LLVM_fragment", llvm_operator::FRAGMENT), ("DW_OP_LLVM_convert", llvm_operator::CONVERT),
    ("DW_OP_LLVM_tag_offset", llvm_operator::TAG_OFFSET), ("DW_OP_LLVM_entry_value", llvm_operator::ENTRY_VALUE),
    ("DW_OP_LLVM_implicit_pointer", llvm_operator::IMPLICIT_POINTER), ("DW_OP_LLVM_arg", llvm_operator::ARGUMENT),
    ("DW_OP_LLVM_extract_bits_sext", llvm_operator::EXTRACT_SIGNED_BITS),
    ("DW_OP_LLVM_extract_bits_zext", llvm_operator::EXTRACT_UNSIGNED_BITS),
];

static NUMBERS: LazyLock<FxHashMap<Box<[u8]>, u32>> = LazyLock::new(|| {
    let mut numbers = FxHashMap::with_capacity_and_hasher(512, Default::default());
    let mut add =
        |parts: &[&str], number: u32| numbers.insert(parts.concat().into_bytes().into(), number);
    for byte in 0..=u8::MAX {
        let names = [
            DwAte(byte).static_string(),
            DwCc(byte).static_string(),
            DwLang(byte.into()).static_string(),
            DwMacinfo(byte).static_string(),
            DwOp(byte).static_string(),
            DwVirtuality(byte).static_string(),
        ];
        for name in names.into_iter().flatten() {
            add(&[name], byte.into());
        }
    }
    // The standard's tags, and GNU's.
    for (name, tag) in (0..0x80)
        .chain(0x4100..0x4110)
        .filter_map(|tag| Some((DwTag(tag).static_string()?, tag)))
    {
        add(&[name], tag.into());
    }
    for &(name, number) in OTHERS {
        add(&[name], number.into());
    }
    numbers
});

pub fn keyword_number(word: &[u8]) -> Option<u32> {
    if let Some(name) = word.strip_prefix(b"DIFlag") {
        DebugFlags::from_name(str::from_utf8(name).ok()?).map(|flags| flags.bits())
    } else if let Some(name) = word.strip_prefix(b"DISPFlag") {
        SubprogramFlags::from_name(str::from_utf8(name).ok()?).map(|flags| flags.bits())
    } else {
        NUMBERS.get(word).copied()
    }
}
