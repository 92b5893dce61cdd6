//! Loads that are only taken apart into the fields of an array of structures, and stores that put
//! such fields together.

use rcc_ir::{ANY_LANE, Node, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::legalize::{Legalizer, Values, narrow_type};
use crate::target::VECTOR_BITS;

/// How many nodes after a load are searched for a shuffle of it.
const REACH: usize = 4;

impl Legalizer<'_> {
    /// The stride and the field, if `shuffle` takes one field of its first operand.
    fn field_taken(&self, shuffle: &Node) -> Option<(u32, u32)> {
        let mask = self.shuffle_mask(shuffle);
        let all = self.input.ty(shuffle.words[0]).lanes();
        let stride = all / shuffle.ty.lanes();
        let field = mask[0];
        (field < stride
            && mask
                .iter()
                .copied()
                .eq((field..all).step_by(stride as usize)))
        .then_some((stride, field))
        .filter(|_| stride * shuffle.ty.lanes() == all)
    }

    /// The type in which one access moves each field of type `ty`, or a part of it.
    fn chunk_type(&self, ty: Type) -> Option<Type> {
        let is_whole = ty.bits().is_multiple_of(VECTOR_BITS);
        (self.is_packed(ty) && (is_whole || 2 * ty.bits() == VECTOR_BITS))
            .then(|| if is_whole { narrow_type(ty) } else { ty })
    }

    pub(super) fn load_strided(&mut self, load: Value) -> Option<Value> {
        let node = self.input.nodes[load];
        let accesses = self.actions.strided_accesses;
        if accesses.is_empty() || node.has_effect() {
            return None;
        }
        let is_user = |user: &&Node| user.opcode == Opcode::Shuffle && user.words[0] == load;
        let shuffle = self.input.nodes.raw[load.0 as usize..]
            .iter()
            .take(REACH)
            .find(is_user)?;
        let (stride, _) = self.field_taken(shuffle)?;
        let access = accesses.iter().find(|it| it.stride == stride)?;
        let chunk = self.chunk_type(shuffle.ty)?;
        let start = self.mapped(node.words[0]);
        let mut chunks = SmallVec::<[Values; 2]>::new();
        for offset in (0..node.ty.bytes()).step_by((stride * chunk.bytes()) as usize) {
            let address = self.offset(start, offset);
            chunks.push(self.vendor(access.load, &[address], &[chunk; 4][..stride as usize])?);
        }
        let field = |index: usize| match &chunks[..] {
            [only] => only[index],
            _ => self.join(
                shuffle.ty,
                &chunks
                    .iter()
                    .map(|fields| fields[index])
                    .collect::<Values>(),
            ),
        };
        let fields = (0..stride as usize).map(field).collect();
        self.idioms.strided = Some((load, fields));
        Some(self.copy_node(node))
    }

    pub(super) fn take_field(&self, shuffle: &Node) -> Option<Value> {
        let (_, fields) = self
            .idioms
            .strided
            .as_ref()
            .filter(|(load, _)| *load == shuffle.words[0])?;
        let (_, field) = self
            .field_taken(shuffle)
            .filter(|&(stride, _)| stride as usize == fields.len())?;
        Some(fields[field as usize])
    }

    #[inline]
    pub(super) fn store_strided(&mut self, store: &Node) -> Option<Value> {
        if self.actions.strided_accesses.is_empty() {
            return None;
        }
        let shuffle = &self.input.nodes[store.words[0]];
        (shuffle.opcode == Opcode::Shuffle && store.flags.is_empty())
            .then(|| self.store_fields(store, shuffle))?
    }

    fn store_fields(&mut self, store: &Node, shuffle: &Node) -> Option<Value> {
        let mask = self.shuffle_mask(shuffle);
        let interleaves = |stride: usize| {
            let follows = |pair: (&u32, &u32)| *pair.0 != ANY_LANE && *pair.0 + 1 == *pair.1;
            mask.len() > stride
                && mask.len().is_multiple_of(stride)
                && mask.iter().zip(&mask[stride..]).all(follows)
        };
        let access = self
            .actions
            .strided_accesses
            .iter()
            .find(|access| interleaves(access.stride as usize))?;
        let chunk = self.chunk_type(shuffle.ty.vector(shuffle.ty.lanes() / access.stride));
        let chunk = chunk.filter(|_| store.access().ordering == rcc_ir::Ordering::NotAtomic)?;
        let [first, second, start] =
            [shuffle.words[0], shuffle.words[1], store.words[1]].map(|it| self.mapped(it));
        for (index, lanes) in (0..).zip(mask.chunks((access.stride * chunk.lanes()) as usize)) {
            let field = |&lane: &u32| self.shuffle(first, second, lane..lane + chunk.lanes());
            let mut operands: Values = lanes[..access.stride as usize].iter().map(field).collect();
            operands.push(self.offset(start, index * access.stride * chunk.bytes()));
            self.vendor(access.store, &operands, &[])?;
        }
        Some(start)
    }
}
