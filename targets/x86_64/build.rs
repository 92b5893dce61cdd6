//! Names the files of `tables/`. A file may use the operands, lists and fragments of earlier ones.

/// Where several rows take an instruction's operands, the assembler prefers the earlier.
const ROWS: &[&str] = &[
    "extensions.rows",
    "operands.rows",
    "integer.rows",
    "control.rows",
    "integer-extensions.rows",
    "float.rows",
    "vector.rows",
    "system.rows",
    "x87.rows",
    "intrinsics/system.rows",
    "assembler/integer.rows",
    "assembler/control.rows",
    "assembler/strings.rows",
    "assembler/system.rows",
    "assembler/integer-extensions.rows",
    "assembler/x87.rows",
    "assembler/mmx.rows",
    "assembler/vector.rows",
    "intrinsics/vector.rows",
    "avx512/foundation.rows",
    "avx512/bytes-and-words.rows",
    "avx512/masks.rows",
    "avx512/extensions.rows",
    "avx512/half-precision.rows",
    "assembler/matrices.rows",
    "assembler/amd.rows",
    "assembler/llvm.rows",
];

/// Of two patterns of the same size, the earlier wins.
const PATTERNS: &[&str] = &[
    "fragments.patterns",
    "memory.patterns",
    "integer.patterns",
    "control.patterns",
    "system.patterns",
    "float.patterns",
    "x87.patterns",
    "vector.patterns",
    "avx512/masks.patterns",
    "avx512/vector.patterns",
    "intrinsics/vector.patterns",
    "intrinsics/extensions.patterns",
    "intrinsics/avx512-integers.patterns",
    "intrinsics/avx512-floats.patterns",
    "intrinsics/scalar.patterns",
    "intrinsics/system.patterns",
    "intrinsics/refused.patterns",
];

fn main() {
    rcc_tables::build(ROWS, PATTERNS);
}
