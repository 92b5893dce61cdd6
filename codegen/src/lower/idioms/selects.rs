//! The choice between a conditional move and a branch.
//!
//! A move waits for its condition and both operands; a branch waits for neither, unless it is
//! mispredicted. So a select becomes a branch if its profile is biased, if sinking can then spare
//! it a slow operand, if it keeps a record through memory, or if the target has no good move for it. Several selects of a block on one
//! condition stay as they are, since each would branch anew.

use rcc_ir::{BlockId, BranchBias, Flags, Function, Node, Opcode, Type, Uses, Value};

use crate::lower::LegalRewriter;

/// A condition with more uses than this is taken to serve several selects, without a search.
const MAX_USES: usize = 16;

/// The odds against a new record.
const RECORD_ODDS: u32 = 8;
/// How many operations are looked through for a dependency.
const DEPTH: u32 = 3;

pub fn by_branch(
    rewriter: &mut LegalRewriter,
    uses: &mut Uses,
    block: BlockId,
    select: Value,
) -> Option<Value> {
    let input = rewriter.input;
    let node = &input.nodes[select];
    if !matches!(node.ty, Type::I32 | Type::I64 | Type::F32 | Type::F64)
        || node.flags.contains(Flags::UNPREDICTABLE)
        || rewriter.output.context.attributes.optimize_for_size
    {
        return None;
    }
    let [condition, arms @ ..] = node.operands::<3>();
    let is_spared = |arm: Value| {
        matches!(input.nodes[arm].opcode, Opcode::FDiv | Opcode::Sqrt)
            && input.is_in_block(arm, block)
            && uses.ensure(input).of(arm) == [select]
    };
    let odds = match node.bias() {
        BranchBias::ToTrue => [BranchBias::ODDS, 1],
        BranchBias::ToFalse => [1, BranchBias::ODDS],
        BranchBias::Unknown if lacks_move(rewriter, node) || arms.into_iter().any(is_spared) => {
            [1, 1]
        }
        BranchBias::Unknown if keeps_record(input, condition, arms) => [1, RECORD_ODDS],
        BranchBias::Unknown if keeps_record(input, condition, [arms[1], arms[0]]) => {
            [RECORD_ODDS, 1]
        }
        BranchBias::Unknown => return None,
    };
    if has_sibling(input, uses.ensure(input).of(condition), block, select) {
        return None;
    }
    let [condition, if_true, if_false] = node.operands().map(|it| rewriter.mapped(it));
    let arm = |_: &mut _, holds| if holds { if_true } else { if_false };
    Some(rewriter.output.choose(condition, odds, arm))
}

/// Whether another select of the block is among the `users` of the condition.
fn has_sibling(input: &Function, users: &[Value], block: BlockId, select: Value) -> bool {
    let is_sibling = |&user: &Value| {
        user != select
            && input.nodes[user].opcode == Opcode::Select
            && input.is_in_block(user, block)
    };
    users.len() > MAX_USES || users.iter().any(is_sibling)
}

/// Floats can always be chosen by a mask that a compare of their own type makes.
fn lacks_move(rewriter: &LegalRewriter, select: &Node) -> bool {
    let input = rewriter.input;
    if !select.ty.is_float() || rewriter.output.actions.moves_floats_by_flags {
        return false;
    }
    let compared = input.nodes[select.operand(0)].operands_if(Opcode::FCmp);
    compared.is_none_or(|[left, _]| input.ty(left) != select.ty)
}

/// Whether this is `best = a[i] > a[best] ? i : best`. A move would make each trip wait for the load
/// of the one before, and records soon become rare. In a binary search, the new index depends on
/// the old one.
fn keeps_record(input: &Function, condition: Value, [new, old]: [Value; 2]) -> bool {
    let test = &input.nodes[condition];
    let is_loaded_at_old = |compared: &Value| {
        let load = &input.nodes[*compared];
        load.opcode == Opcode::Load && depends_on(input, load.pointer(), old, DEPTH)
    };
    matches!(input.nodes[old].opcode, Opcode::Phi | Opcode::Select)
        && (test.opcode == Opcode::FCmp
            || test.opcode == Opcode::ICmp && !test.condition().is_equality())
        && test
            .operands::<2>()
            .iter()
            .filter(|it| is_loaded_at_old(it))
            .count()
            == 1
        && !depends_on(input, new, old, DEPTH)
}

fn depends_on(input: &Function, value: Value, source: Value, depth: u32) -> bool {
    use Opcode::*;
    let node = &input.nodes[value];
    value == source
        || depth > 0
            && matches!(
                node.opcode,
                Add | Sub | Or | Mul | Shl | LShr | AShr | ZExt | SExt | Trunc
            )
            && input
                .operands_of(node)
                .iter()
                .any(|&it| depends_on(input, it, source, depth - 1))
}
