//! Loads that are taken apart into the fields of an array of structures, and stores that put such
//! fields together.
//!
//! ```text
//! v = load(p); r = shuffle(v, [0, 3, ...]); g = shuffle(v, [1, 4, ...])  =>  r, g, b = ld3(p)
//! ```

use rcc_ir::{ANY_LANE, Builder, Node, Opcode, Type, Uses, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::lower::LegalRewriter;
use crate::target::{Actions, StridedAccess, VECTOR_BITS, narrow_type};

/// The input's loads that have been taken apart, each with its fields in the output.
#[derive(Default)]
pub struct StridedLoads(FxHashMap<Value, Values>);

/// Every `stride`-th lane of a vector, from the lane `index` on.
struct Field {
    stride: u32,
    index: u32,
}

/// The field that `shuffle` takes from its first operand, if it takes one.
fn field_taken(rewriter: &LegalRewriter, shuffle: &Node) -> Option<Field> {
    let mask = rewriter.function().mask(shuffle);
    let all = rewriter.input.ty(shuffle.operand(0)).lanes();
    let stride = all / shuffle.ty.lanes();
    let index = mask[0];
    let is_field = index < stride
        && stride * shuffle.ty.lanes() == all
        && mask
            .iter()
            .copied()
            .eq((index..all).step_by(stride as usize));
    is_field.then_some(Field { stride, index })
}

/// The type in which one access moves each field of type `ty`, or a part of it.
fn chunk_type(actions: &Actions, ty: Type) -> Option<Type> {
    if !actions.is_packed(ty) {
        None
    } else if ty.bits().is_multiple_of(VECTOR_BITS) {
        Some(narrow_type(ty))
    } else {
        (2 * ty.bits() == VECTOR_BITS).then_some(ty)
    }
}

impl StridedLoads {
    #[inline]
    pub fn clear(&mut self) {
        if !self.0.is_empty() {
            *self = Self::default();
        }
    }

    /// Loads the fields, if the first shuffle of `load` takes one. Any other user gets the plain
    /// load.
    pub fn load(
        &mut self,
        rewriter: &mut LegalRewriter,
        uses: &mut Uses,
        load: Value,
    ) -> Option<Value> {
        let input = rewriter.input;
        let actions = rewriter.output.actions;
        let node = input.nodes[load];
        // Most loads fit no access by their type alone, and so need no search for their uses.
        let has_fields = |access: &StridedAccess| {
            let field = node.ty.vector(node.ty.lanes() / access.stride);
            node.ty.lanes().is_multiple_of(access.stride) && chunk_type(actions, field).is_some()
        };
        if !actions.strided_accesses.iter().any(has_fields) || node.has_effect() {
            return None;
        }
        let mut users = uses
            .ensure(input)
            .of(load)
            .iter()
            .map(|&it| &input.nodes[it]);
        let shuffle = users.find(|it| it.opcode == Opcode::Shuffle && it.operand(0) == load)?;
        let stride = field_taken(rewriter, shuffle)?.stride;
        let access = actions
            .strided_accesses
            .iter()
            .find(|it| it.stride == stride)?;
        let chunk = chunk_type(actions, shuffle.ty)?;

        let start = rewriter.mapped(node.pointer());
        let legalizer = &mut rewriter.output;
        let results = vec![chunk; stride as usize];
        let mut chunks = SmallVec::<[Values; 2]>::new();
        for offset in (0..node.ty.bytes()).step_by((stride * chunk.bytes()) as usize) {
            let address = legalizer.offset(start, offset);
            chunks.push(legalizer.vendor(access.load, &[address], &results)?);
        }
        let field = |index: usize| match &chunks[..] {
            [only] => only[index],
            _ => {
                let parts: Values = chunks.iter().map(|fields| fields[index]).collect();
                legalizer.join(shuffle.ty, &parts)
            }
        };
        self.0
            .insert(load, (0..stride as usize).map(field).collect());
        Some(rewriter.copy_node(node))
    }

    pub fn take_field(&self, rewriter: &LegalRewriter, shuffle: &Node) -> Option<Value> {
        let fields = self.0.get(&shuffle.operand(0))?;
        let field = field_taken(rewriter, shuffle)?;
        (field.stride as usize == fields.len()).then(|| fields[field.index as usize])
    }
}

/// `store(shuffle(a, b, [0, 4, 8, 1, 5, 9, ...]), p)  =>  st3(r, g, b, p)`
#[inline]
pub fn store(rewriter: &mut LegalRewriter, store: &Node) -> Option<Value> {
    let shuffle = &rewriter.input.nodes[store.stored_value()];
    let is_plain = store.flags.is_empty() && !store.is_atomic();
    if shuffle.opcode != Opcode::Shuffle || !is_plain {
        return None;
    }
    store_fields(rewriter, shuffle, store.pointer())
}

fn store_fields(rewriter: &mut LegalRewriter, shuffle: &Node, pointer: Value) -> Option<Value> {
    let actions = rewriter.output.actions;
    let mask = rewriter.shuffle_mask(shuffle);
    let mut accesses = actions.strided_accesses.iter();
    let access = accesses.find(|it| interleaves(&mask, it.stride as usize))?;
    let chunk = chunk_type(
        actions,
        shuffle.ty.vector(shuffle.ty.lanes() / access.stride),
    )?;
    let [first, second] = shuffle.operands().map(|it| rewriter.mapped(it));
    let start = rewriter.mapped(pointer);
    for (index, lanes) in (0..).zip(mask.chunks((access.stride * chunk.lanes()) as usize)) {
        let field = |&lane: &u32| rewriter.shuffle(first, second, lane..lane + chunk.lanes());
        let mut operands: Values = lanes[..access.stride as usize].iter().map(field).collect();
        operands.push(rewriter.offset(start, index * access.stride * chunk.bytes()));
        rewriter.output.vendor(access.store, &operands, &[])?;
    }
    Some(start)
}

/// Whether `mask` takes its lanes from `stride` runs in turn.
fn interleaves(mask: &[u32], stride: usize) -> bool {
    let follows = |(&lane, &later): (&u32, &u32)| lane != ANY_LANE && lane + 1 == later;
    mask.len() > stride
        && mask.len().is_multiple_of(stride)
        && mask.iter().zip(&mask[stride..]).all(follows)
}
