//! Accumulations that an unrolled loop has made into one long chain.
//!
//! ```text
//! (((sum + a) + b) + c) + d  =>  sum + (((a + b) + c) + d)
//! ```
//!
//! The next trip then waits for one operation, and not for all.

use rcc_ir::{BlockId, Builder, Function, Type, Uses, Value, Values};

use crate::lower::LegalRewriter;

/// A shorter chain gains too little for the load that it may no longer absorb.
const SHORTEST: usize = 4;
const LONGEST: usize = 16;

/// `last` is an associative operation of `block`.
#[inline]
pub fn reassociate(
    rewriter: &mut LegalRewriter,
    uses: &mut Uses,
    block: BlockId,
    last: Value,
) -> Option<Value> {
    let input = rewriter.input;
    let back_edge = input
        .successors(block)
        .iter()
        .find(|edge| edge.target == block)?;
    let position = input
        .list(back_edge.arguments)
        .iter()
        .take(LONGEST)
        .position(|&it| it == last)?;
    let phi = input.list(input.blocks[block].phis)[position];
    let (links, terms) = chain(input, phi, last).filter(|(_, terms)| terms.len() >= SHORTEST)?;
    let uses = uses.ensure(input);
    if !matches!(input.ty(last), Type::I32 | Type::I64)
        || links.iter().any(|&link| uses.of(link).len() > 1)
    {
        return None;
    }
    let opcode = input.nodes[last].opcode;
    let terms = rewriter.all_mapped(&terms).into_iter().rev();
    let total = terms.reduce(|total, term| rewriter.binary(opcode, total, term))?;
    let phi = rewriter.mapped(phi);
    Some(rewriter.binary(opcode, phi, total))
}

/// The operations between `phi` and `last`, and the terms that they and `last` bring in.
fn chain(input: &Function, phi: Value, last: Value) -> Option<(Values, Values)> {
    let opcode = input.nodes[last].opcode;
    let [mut links, mut terms] = [Values::new(), Values::new()];
    let mut link = last;
    while terms.len() < LONGEST {
        let [left, right] = input.nodes[link].operands();
        let leads_on = |it: Value| it == phi || input.nodes[it].opcode == opcode;
        let (earlier, term) = [(left, right), (right, left)]
            .into_iter()
            .find(|it| leads_on(it.0))?;
        terms.push(term);
        if earlier == phi {
            return Some((links, terms));
        }
        links.push(earlier);
        link = earlier;
    }
    None
}
