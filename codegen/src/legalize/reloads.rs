//! Loads a piece of a vector from memory again, in place of taking it from the register.
//!
//! ```text
//! high_half(load(p))  =>  load(p + 16)
//! ```
//!
//! That costs no more, its user may absorb it, and the whole load dies if only pieces are needed.

use rcc_ir::{Builder, Extension, Opcode, Type, Value};

use super::Legalizer;

/// How many of the latest pieces are remembered, so that their users can share them.
const REMEMBERED: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Reload {
    whole: Value,
    offset: u32,
    piece: Value,
}

impl Legalizer<'_> {
    /// A register of type `ty` that starts with these bytes of `vector`, and has zeros after them.
    /// There is one if `vector` has been loaded, and memory has not changed since.
    pub(super) fn reload(
        &mut self,
        vector: Value,
        offset: u32,
        bytes: u32,
        ty: Type,
    ) -> Option<Value> {
        let load = self.node(vector);
        if load.opcode != Opcode::Load || !self.is_optimizing() || load.has_effect() {
            return None;
        }
        if let Some(known) = self.find_reload(vector, offset, bytes, ty) {
            return Some(known);
        }
        let is_possible = offset + bytes <= self.function().accessed_bytes(&load)
            && (bytes == ty.bytes() || self.actions.has_extending_load(ty, bytes, Extension::Zero))
            && self.simplifier.is_after_last_effect(vector);
        is_possible.then(|| {
            let piece = self.load_chunk(load, ty, offset, bytes);
            self.reloads.push(Reload {
                whole: vector,
                offset,
                piece,
            });
            piece
        })
    }

    fn latest_reloads(&self) -> impl Iterator<Item = Reload> {
        self.reloads.iter().copied().rev().take(REMEMBERED)
    }

    fn find_reload(&self, vector: Value, offset: u32, bytes: u32, ty: Type) -> Option<Value> {
        let has_shape = |piece| {
            let node = self.node(piece);
            node.opcode == Opcode::Load
                && node.ty == ty
                && self.function().accessed_bytes(&node) == bytes
        };
        let mut latest = self.latest_reloads();
        let found =
            latest.find(|it| (it.whole, it.offset) == (vector, offset) && has_shape(it.piece));
        found.map(|it| it.piece)
    }

    /// The load of type `ty` that these two are the halves of.
    pub(super) fn loaded_whole(&self, halves: [Value; 2], ty: Type) -> Option<Value> {
        let whole = self
            .latest_reloads()
            .find(|it| it.piece == halves[0])?
            .whole;
        let half = self.ty(halves[0]);
        let is_half = |index: u32| {
            self.find_reload(whole, index * half.bytes(), half.bytes(), half)
                == Some(halves[index as usize])
        };
        (self.ty(whole) == ty && is_half(0) && is_half(1)).then_some(whole)
    }
}
