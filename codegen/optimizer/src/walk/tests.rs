//! Checks the rewrites that rest on flags, and the folding of constants, against the evaluator.

use rcc_ir::{Builder, Condition, Cursor, Flags, Inserter, Node, Opcode, Type, Value};

use super::{constants, widening};
use crate::simplify::tests::evaluate::{Outcome, evaluate};

/// Widening has fixed widths, so it gets the numbers around each edge of an `i32`.
const EDGES: [i64; 13] = [
    0,
    1,
    2,
    31,
    -1,
    -2,
    46_341,
    1 << 16,
    1 << 30,
    0x7fff_fffe,
    0x7fff_ffff,
    -0x7fff_ffff,
    -0x8000_0000,
];

#[derive(Default)]
struct Widener {
    cursor: Cursor,
    rewrites: usize,
}

impl Inserter for Widener {
    fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    fn cursor_mut(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn append(&mut self, node: Node) -> Value {
        self.cursor.push(node)
    }

    fn emit(&mut self, node: Node) -> Value {
        let rewritten =
            widening::see_through(self, &node).or_else(|| widening::keep_exact(self, &node));
        self.rewrites += usize::from(rewritten.is_some());
        rewritten.unwrap_or_else(|| self.append(node))
    }
}

/// The outcome of every node, if each phi has the number `input`.
fn run(cursor: &Cursor, input: i64) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for node in &cursor.function.nodes.raw {
        outcomes.push(match node.opcode {
            Opcode::Phi => Outcome {
                bits: input as u64,
                is_poison: false,
            },
            _ => evaluate(&cursor.function, node, &outcomes).unwrap(),
        });
    }
    outcomes
}

/// Builds `user(variable OPCODE constant)` as it is and as it is rewritten, and compares the two.
fn check_widening(operation: (Opcode, Flags, i64), user: impl Fn(Value, Value) -> Node) -> usize {
    let mut builder = Widener::default();
    let wide = builder.append(Node::new(Opcode::Phi, widening::WIDE, []));
    let variable = widening::narrowed(&mut builder, wide);
    let constant = builder.constant(Type::I32, operation.2);
    let arithmetic =
        Node::new(operation.0, Type::I32, [variable, constant]).with_flags(operation.1);
    let plain = builder.append(arithmetic);
    let original = builder.append(user(plain, constant));
    let kept = builder.emit(arithmetic);
    let rewritten = builder.emit(user(kept, constant));
    for input in EDGES {
        let outcomes = run(&builder.cursor, input);
        let [before, after] = [original, rewritten].map(|it| outcomes[it.0 as usize]);
        assert!(
            before.is_poison || before == after,
            "{input} in {operation:?} for {:?}",
            builder.node(original)
        );
    }
    builder.rewrites
}

#[test]
fn widening_refines_what_it_replaces() {
    let mut rewrites = 0;
    for opcode in [Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Shl] {
        for flags in [
            Flags::empty(),
            Flags::NO_SIGNED_WRAP,
            Flags::NO_UNSIGNED_WRAP,
        ] {
            for operation in EDGES.map(|constant| (opcode, flags, constant)) {
                rewrites += check_widening(operation, |value, _| {
                    Node::new(Opcode::SExt, widening::WIDE, [value])
                });
                for &(condition, _) in Condition::ALL.iter().filter(|it| !it.0.is_float()) {
                    rewrites += check_widening(operation, |left, right| {
                        Node::compare(condition, Type::I1, [left, right])
                    });
                }
            }
        }
    }
    assert!(rewrites > 1000, "{rewrites}");
}

#[test]
fn constants_fold_to_what_they_evaluate_to() {
    use Opcode::*;
    let ty = Type::integer(4);
    for opcode in [
        UMin,
        UMax,
        SMin,
        SMax,
        USubSat,
        PopCount,
        RotateLeft,
        FunnelLeft,
        FunnelRight,
    ] {
        for numbers in 0..1 << 12 {
            let mut cursor = Cursor::default();
            let operands = [0, 4, 8].map(|shift| cursor.constant(ty, numbers >> shift));
            let mut node = Node::new(opcode, ty, []);
            let count = node.fixed_operands().len();
            node.fixed_operands_mut()
                .copy_from_slice(&operands[..count]);
            let results = [
                cursor.append(node),
                constants::fold(&mut cursor, &node).unwrap(),
            ];
            let outcomes = run(&cursor, 0);
            assert_eq!(
                outcomes[results[0].0 as usize], outcomes[results[1].0 as usize],
                "{opcode:?} of {numbers:x}"
            );
        }
    }
}
