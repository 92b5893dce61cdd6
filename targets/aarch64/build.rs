//! Names the files of `tables/`. A file may use the operands, lists and fragments of earlier ones.

/// Where several rows take an instruction's operands, the assembler prefers the earlier.
const ROWS: &[&str] = &[
    "extensions.rows",
    "operands.rows",
    "integer.rows",
    "memory.rows",
    "control.rows",
    "float.rows",
    "vector.rows",
    "assembler/operands.rows",
    "assembler/integer.rows",
    "assembler/memory.rows",
    "assembler/system.rows",
    "intrinsics/tagging.rows",
    "intrinsics/blocks.rows",
    "intrinsics/numeric.rows",
    "intrinsics/float.rows",
    "intrinsics/integer.rows",
    "intrinsics/lists.rows",
    "intrinsics/recent.rows",
    "keywords/operations.rows",
    "keywords/registers.rows",
    "keywords/debugging.rows",
    // These come last, since they have an index of their own.
    "sve/operands.rows",
    "sve/integer.rows",
    "sve/counts.rows",
    "sve/predicates.rows",
    "sve/moves.rows",
    "sve/float.rows",
    "sve/memory.rows",
    "sve/sve2.rows",
    "sve/sme.rows",
];

/// Of two patterns of the same size, the earlier wins.
const PATTERNS: &[&str] = &[
    "fragments.patterns",
    "integer.patterns",
    "memory.patterns",
    "control.patterns",
    "float.patterns",
    "vector.patterns",
    "system.patterns",
    "intrinsics/scalar.patterns",
    "intrinsics/crypto.patterns",
    "intrinsics/float.patterns",
    "intrinsics/half.patterns",
    "intrinsics/numeric.patterns",
    "intrinsics/blocks.patterns",
    "intrinsics/integer.patterns",
    "intrinsics/lists.patterns",
    "sve/vocabulary.patterns",
    "sve/integer.patterns",
    "sve/float.patterns",
    "sve/predicates.patterns",
    "sve/moves.patterns",
    "sve/memory.patterns",
    "sve/integer-intrinsics.patterns",
    "sve/float-intrinsics.patterns",
];

fn main() {
    rcc_tables::build(ROWS, PATTERNS);
}
