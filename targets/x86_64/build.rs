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
    "assembler/integer.rows",
    "assembler/control.rows",
    "assembler/strings.rows",
    "assembler/system.rows",
    "assembler/integer-extensions.rows",
    "assembler/x87.rows",
    "assembler/mmx.rows",
    "assembler/vector.rows",
    "assembler/avx512.rows",
    "assembler/avx512-extensions.rows",
    "assembler/half-precision.rows",
    "assembler/vector-extensions.rows",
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
    "intrinsics/vector.patterns",
    "intrinsics/scalar.patterns",
];

fn main() {
    rcc_tables::build(ROWS, PATTERNS);
}
