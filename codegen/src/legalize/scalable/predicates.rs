//! Logic on scalable predicates, and the compares and selects that make and use them.

use rcc_ir::{Builder, Condition, Extension, Inserter, LaneTest, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

impl Legalizer<'_> {
    /// Arithmetic on booleans as the logic that it is, unless it is logic already.
    pub(super) fn as_logic(&mut self, node: Node) -> Option<Value> {
        use Opcode::*;
        let opcode = match node.opcode {
            Add | Sub => Xor,
            Mul | UMin | SMax => And,
            UMax | SMin => Or,
            _ => return None,
        };
        Some(self.binary(opcode, node.operand(0), node.operand(1)))
    }

    /// Simplifies a `Select`, or the `And`, `Or` or `Xor` of predicates.
    pub(super) fn simplify_logic(&mut self, node: &mut Node) -> Option<Value> {
        use Opcode::*;
        if node.opcode == Select {
            return self.simplify_choice(node);
        }
        let [mut left, mut right] = node.operands();
        if self.constant_of(left).is_some() {
            (left, right) = (right, left);
            *node = node.with_operand(0, left).with_operand(1, right);
        }
        match (node.opcode, self.constant_of(right)?) {
            (And, -1) | (Or | Xor, 0) => Some(left),
            (And, _) | (Or, _) => Some(right),
            _ => self.inverse_of(left),
        }
    }

    /// The opposite of a predicate, if that takes no more to compute.
    fn inverse_of(&mut self, predicate: Value) -> Option<Value> {
        let node = self.node(predicate);
        match node.opcode {
            Opcode::Constant => Some(self.constant(node.ty, !node.immediate())),
            Opcode::ICmp => Some(self.append(node.with_condition(node.condition().inverse()))),
            _ => self.negated(predicate),
        }
    }

    /// The predicate of which this one is the `not`.
    fn negated(&self, predicate: Value) -> Option<Value> {
        let (source, bits) = self.split_constant(predicate, Opcode::Xor)?;
        (bits == -1).then_some(source)
    }

    fn simplify_choice(&mut self, select: &Node) -> Option<Value> {
        let [condition, if_true, if_false] = select.operands();
        let is_logic = select.ty.element() == Type::I1;
        Some(
            match [condition, if_true, if_false].map(|it| self.constant_of(it)) {
                [Some(0), ..] => if_false,
                [Some(_), ..] => if_true,
                _ if let Some(opposite) = self.negated(condition) => {
                    self.select(opposite, if_false, if_true)
                }
                [_, _, Some(0)] if is_logic => self.binary(Opcode::And, condition, if_true),
                [_, Some(-1), _] if is_logic => self.binary(Opcode::Or, condition, if_false),
                _ => return None,
            },
        )
    }

    /// Puts a constant second. Rules may ask for a compare that gives lanes of all ones or zeros.
    pub(super) fn simplify_scalable_compare(&mut self, node: &mut Node) -> Option<Value> {
        let [left, right] = node.operands();
        if node.ty.element() != Type::I1 {
            let predicate = self.compare(node.condition(), left, right);
            return Some(self.resize(predicate, node.ty, Extension::Sign));
        }
        if self.constant_of(left).is_some() && self.constant_of(right).is_none() {
            *node = Node::compare(node.condition().swapped(), node.ty, [right, left])
                .with_flags(node.flags);
        }
        match node.condition() {
            Condition::FFALSE => Some(self.constant(node.ty, 0)),
            Condition::FTRUE => Some(self.constant(node.ty, -1)),
            _ => None,
        }
    }

    /// An `i1` that says whether the first lane of a predicate register is set, or any.
    pub(super) fn test_lanes(&mut self, predicate: Value, test: LaneTest) -> Value {
        let all = self.constant(self.ty(predicate), -1);
        let node = Node::new(Opcode::TestLanes, Type::I32, [all, predicate]);
        let boolean = self.append(node.with_detail(test as u16));
        self.wrap(Type::I1, boolean)
    }
}
