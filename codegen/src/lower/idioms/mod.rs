//! Input that is better compiled as something else.
//!
//! The simplifier sees only legal nodes. An idiom looks at the input, whose shapes legalization
//! would take apart. It follows operands and uses, so it does not matter what lies between its
//! nodes. Those that it passes over have been copied too, and selection drops them if nothing else
//! uses them.

mod bits;
mod chains;
mod division;
mod floats;
mod lanes;
mod narrowing;
mod products;
mod ranges;
mod routines;
mod scalable;
mod selects;
mod strided;
mod sums;
mod three_way;
mod transpose;
mod truncation;

use rcc_ir::{BlockId, Flags, Node, Opcode, Uses, Value};

use self::division::Divisions;
use self::narrowing::Narrowing;
pub use self::routines::inline_routine;
use self::scalable::ScalableIdioms;
use self::strided::StridedLoads;
use self::sums::Sums;
pub use self::three_way::ThreeWay;
use super::LegalRewriter;

/// What idioms remember about the input. It keeps its buffers between functions.
#[derive(Default)]
pub struct Idioms {
    uses: Uses,
    divisions: Divisions,
    narrowing: Narrowing,
    scalable: ScalableIdioms,
    strided: StridedLoads,
    sums: Sums,
}

impl Idioms {
    #[inline]
    pub fn clear(&mut self) {
        self.uses.clear();
        self.divisions.clear();
        self.narrowing.clear();
        self.scalable.clear();
        self.strided.clear();
        self.sums.clear();
    }

    /// A better form of the input's `value`, a node of `block`, if there is one.
    #[inline]
    pub fn rewrite(
        &mut self,
        rewriter: &mut LegalRewriter,
        block: BlockId,
        value: Value,
    ) -> Option<Value> {
        use Opcode::*;
        let node = &rewriter.input.nodes[value];
        match node.opcode {
            FMulAdd => floats::subtract_product(rewriter, node),
            MinNum | MaxNum => floats::extremum_with_number(rewriter, node),
            Select if let Some(bounded) = floats::bound_by_constant(rewriter, node) => {
                Some(bounded)
            }
            _ if node.ty.is_vector() => self.rewrite_vector(rewriter, value, node),
            UDiv | SDiv | URem | SRem => self.divisions.rewrite(rewriter, block, value),
            Add | Or | Xor => chains::reassociate(rewriter, &mut self.uses, block, value),
            Store if rewriter.input.accessed_type(node).is_scalable() => {
                self.scalable.rewrite(rewriter, &mut self.uses, value)
            }
            Store => strided::store(rewriter, node),
            ICmp => rewrite_compare(rewriter, node),
            Select => selects::by_branch(rewriter, &mut self.uses, block, value),
            Reduce if !rewriter.input.ty(node.operand(0)).is_scalable() => {
                sums::reduce(rewriter, &self.narrowing, node)
            }
            _ => None,
        }
    }

    /// The same for a masked load or store.
    pub fn rewrite_masked(&mut self, rewriter: &mut LegalRewriter, value: Value) -> Option<Value> {
        let data = rewriter.input.nodes[value].operand(2);
        rewriter
            .input
            .ty(data)
            .is_scalable()
            .then(|| self.scalable.rewrite(rewriter, &mut self.uses, value))?
    }

    fn rewrite_vector(
        &mut self,
        rewriter: &mut LegalRewriter,
        value: Value,
        node: &Node,
    ) -> Option<Value> {
        match node.opcode {
            _ if node.ty.is_scalable() => self.scalable.rewrite(rewriter, &mut self.uses, value),
            Opcode::Load => self.strided.load(rewriter, &mut self.uses, value),
            Opcode::Shuffle => {
                self.narrowing.note_splat(rewriter, value);
                self.strided
                    .take_field(rewriter, node)
                    .or_else(|| lanes::compose_shuffles(rewriter, node))
            }
            Opcode::ICmp => division::test_remainder(rewriter, node),
            Opcode::UiToFp if node.flags.contains(Flags::NON_NEGATIVE) => {
                Some(rewriter.copy_node(node.with_opcode(Opcode::SiToFp)))
            }
            Opcode::Add
                if let Some(sum) =
                    self.sums
                        .accumulate(rewriter, &self.narrowing, &mut self.uses, value) =>
            {
                Some(sum)
            }
            Opcode::InsertLane => lanes::build_from_insertions(rewriter, node),
            Opcode::Trunc => self.narrowing.truncate(rewriter, node),
            _ => self.narrowing.compute(rewriter, value),
        }
    }
}

#[inline]
fn rewrite_compare(rewriter: &mut LegalRewriter, compare: &Node) -> Option<Value> {
    let input = rewriter.input;
    let [left, right] = compare.operands();
    let tested = &input.nodes[left];
    let condition = compare.condition();
    match tested.opcode {
        Opcode::PopCount => bits::test_single_bit(
            rewriter,
            tested.operand(0),
            condition,
            input.constant(right)?,
        ),
        Opcode::URem | Opcode::SRem => division::test_remainder(rewriter, compare),
        Opcode::Sub | Opcode::SExt => {
            let bound = input.constant(right)?;
            Some(ThreeWay::of(input, left)?.compare(rewriter, condition, bound))
        }
        _ => None,
    }
}
