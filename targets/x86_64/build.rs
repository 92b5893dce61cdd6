//! Names the files of `tables/`. A file may use the operands, lists and fragments of earlier ones.

/// Where several rows take an instruction's operands, the assembler prefers the earlier.
const ROWS: &[&str] = &[
    "operands.rows",
    "integer.rows",
    "control.rows",
    "integer-extensions.rows",
    "float.rows",
    "vector.rows",
    "system.rows",
    "x87.rows",
    "assembler/integer.rows",
    "assembler/system.rows",
    "assembler/x87.rows",
    "assembler/mmx.rows",
    "assembler/vector.rows",
    "assembler/extensions.rows",
    "assembler/fma4.rows",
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
