//! The canonical form of a shuffle whose result has as many lanes as its sources.
//!
//! It is no identity, it takes its first defined lane from its first operand, and its second
//! operand is undefined if it needs only one.

use rcc_ir::{ANY_LANE, Builder, Node, Opcode, Span, Value};

use super::Simplify;

pub fn simplify(builder: &mut impl Simplify, node: &mut Node) -> Option<Value> {
    let count = node.ty.lanes();
    let mut sources = node.operands::<2>();
    if builder.ty(sources[0]) != node.ty {
        return None;
    }
    let mut mask = builder.shuffle_mask(node);
    for lane in mask.iter_mut().filter(|lane| **lane != ANY_LANE) {
        if builder.is_undefined(sources[(*lane / count) as usize]) {
            *lane = ANY_LANE;
        } else if sources[0] == sources[1] {
            *lane %= count;
        }
    }
    let Some(&leading) = mask.iter().find(|&&lane| lane != ANY_LANE) else {
        return Some(builder.undefined(node.ty));
    };
    if leading >= count {
        sources.swap(0, 1);
        for lane in mask.iter_mut().filter(|lane| **lane != ANY_LANE) {
            *lane = (*lane + count) % (2 * count);
        }
    }
    let mut defined = (0..).zip(&mask).filter(|&(_, &lane)| lane != ANY_LANE);
    if defined.clone().all(|(position, &lane)| lane == position) {
        return Some(sources[0]);
    }
    if defined.all(|(_, &lane)| lane < count) {
        sources[1] = builder.undefined(node.ty);
    }
    let span = Span::append(&mut builder.function_mut().masks, mask);
    *node = Node::new(Opcode::Shuffle, node.ty, sources).with_data(span.start);
    None
}
