//! Names the files of `rules/`. Of two rules that match a node, the earlier applies.

const RULES: &[&str] = &[
    "vocabulary.rules",
    "early.rules",
    "arithmetic.rules",
    "bitwise.rules",
    "shifts.rules",
    "conversions.rules",
    "compares.rules",
    "selects.rules",
];

fn main() {
    rcc_tables::build_rules("codegen/optimizer", RULES);
}
