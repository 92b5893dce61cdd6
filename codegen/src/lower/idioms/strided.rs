//! Loads that are taken apart into the fields of an array of structures, and stores that put such
//! fields together.
//!
//! ```text
//! v = load(p); r = shuffle(v, [0, 3, ...]); g = shuffle(v, [1, 4, ...])  =>  r, g, b = ld3(p)
//! ```

use rcc_ir::{ANY_LANE, Access, Builder, Node, Opcode, Type, Uses, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::legalize::Legalizer;
use crate::lower::LegalRewriter;
use crate::target::{Actions, StridedAccess, VECTOR_BITS, narrow_type};

/// The numbers of fields that are looked for.
const STRIDES: [u32; 3] = [2, 3, 4];

/// The input's loads that have been taken apart, each with its fields in the output.
#[derive(Default)]
pub struct StridedLoads(FxHashMap<Value, Values>);

/// Every `stride`-th lane of a vector, from the lane `index` on.
pub struct Field {
    pub stride: u32,
    pub index: u32,
}

/// The field that `shuffle` takes from its first operand, if it takes one.
pub fn field_taken(rewriter: &LegalRewriter, shuffle: &Node) -> Option<Field> {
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

fn access_for(actions: &Actions, stride: u32) -> Option<&'static StridedAccess> {
    actions
        .strided_accesses
        .iter()
        .find(|it| it.stride == stride)
}

/// Whether there is a short way to load and store structures of this many fields of type `ty`.
fn moves_fields(legalizer: &Legalizer, ty: Type, stride: u32) -> bool {
    match access_for(legalizer.actions, stride) {
        Some(_) => chunk_type(legalizer.actions, ty).is_some(),
        None => legalizer.transposes(ty, stride),
    }
}

fn load_fields(
    legalizer: &mut Legalizer,
    access: &StridedAccess,
    start: Value,
    ty: Type,
) -> Option<Values> {
    let chunk = chunk_type(legalizer.actions, ty)?;
    let results = vec![chunk; access.stride as usize];
    let mut chunks = SmallVec::<[Values; 2]>::new();
    for offset in (0..ty.bytes()).step_by(chunk.bytes() as usize) {
        let address = legalizer.offset(start, access.stride * offset);
        chunks.push(legalizer.vendor(access.load, &[address], &results)?);
    }
    let field = |index: usize| match &chunks[..] {
        [only] => only[index],
        _ => {
            let parts: Values = chunks.iter().map(|fields| fields[index]).collect();
            legalizer.join(ty, &parts)
        }
    };
    Some((0..results.len()).map(field).collect())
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
        let node = input.nodes[load];
        // Most loads fit no access by their type alone, and so need no search for their uses.
        let has_fields = |stride: u32| {
            let field = node.ty.vector(node.ty.lanes() / stride);
            node.ty.lanes().is_multiple_of(stride) && moves_fields(&rewriter.output, field, stride)
        };
        if !STRIDES.into_iter().any(has_fields) || node.has_effect() {
            return None;
        }
        let mut users = uses
            .ensure(input)
            .of(load)
            .iter()
            .map(|&it| &input.nodes[it]);
        let shuffle = users.find(|it| it.opcode == Opcode::Shuffle && it.operand(0) == load)?;
        let stride = field_taken(rewriter, shuffle)?.stride;
        if !STRIDES.contains(&stride) || !moves_fields(&rewriter.output, shuffle.ty, stride) {
            return None;
        }
        let whole = rewriter.copy_node(node);
        let start = rewriter.mapped(node.pointer());
        let legalizer = &mut rewriter.output;
        let fields = match access_for(legalizer.actions, stride) {
            Some(access) => load_fields(legalizer, access, start, shuffle.ty)?,
            None => legalizer.split_fields(whole, shuffle.ty, stride as usize),
        };
        self.0.insert(load, fields);
        Some(whole)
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
    let mask = rewriter.shuffle_mask(shuffle);
    let stride = STRIDES
        .into_iter()
        .find(|&it| interleaves(&mask, it as usize))?;
    let ty = shuffle.ty.vector(shuffle.ty.lanes() / stride);
    if !moves_fields(&rewriter.output, ty, stride) {
        return None;
    }
    let [first, second] = shuffle.operands().map(|it| rewriter.mapped(it));
    let field = |&lane: &u32| rewriter.shuffle(first, second, lane..lane + ty.lanes());
    let fields: Values = mask[..stride as usize].iter().map(field).collect();
    let start = rewriter.mapped(store.pointer());
    let legalizer = &mut rewriter.output;
    match access_for(legalizer.actions, stride) {
        Some(access) => store_fields(legalizer, access, start, &fields)?,
        None => store_transposed(legalizer, store.access(), start, &fields),
    }
    Some(start)
}

fn store_fields(
    legalizer: &mut Legalizer,
    access: &StridedAccess,
    start: Value,
    fields: &[Value],
) -> Option<()> {
    let ty = legalizer.ty(fields[0]);
    let count = chunk_type(legalizer.actions, ty)?.lanes();
    for lane in (0..ty.lanes()).step_by(count as usize) {
        let chunk = |&field: &Value| legalizer.shuffle(field, field, lane..lane + count);
        let mut operands: Values = fields.iter().map(chunk).collect();
        operands.push(legalizer.offset(start, access.stride * lane * ty.element().bytes()));
        legalizer.vendor(access.store, &operands, &[])?;
    }
    Some(())
}

fn store_transposed(legalizer: &mut Legalizer, mut access: Access, start: Value, fields: &[Value]) {
    let bytes = VECTOR_BITS / 8;
    access.alignment_log2 = access.alignment_log2.min(bytes.ilog2() as u8);
    for (index, block) in (0..).zip(legalizer.join_fields(fields)) {
        let address = legalizer.offset(start, index * bytes);
        legalizer.store(block, address, access);
    }
}

/// Whether `mask` takes its lanes from `stride` runs in turn.
fn interleaves(mask: &[u32], stride: usize) -> bool {
    let follows = |(&lane, &later): (&u32, &u32)| lane != ANY_LANE && lane + 1 == later;
    mask.len() > stride
        && mask.len().is_multiple_of(stride)
        && mask.iter().zip(&mask[stride..]).all(follows)
}
