//! Operands in memory, and the addressing modes by which the template reaches them.

use rcc_ir::{AssemblyPlace as Place, SymbolId, Type};

use super::{Binder, Request};
use crate::assembly::template::Mention;
use crate::assembly::{Argument, Bound, Home};
use crate::target::Letter;

/// Every target's relocations can add less than this to a symbol.
const SYMBOL_REACH: u64 = 1 << 20;

impl<'a> Binder<'a, '_> {
    /// A `p` operand: a pointer, which the template sees as the memory that it points to.
    pub(super) fn pointer(&self, request: &Request<'a, '_>, index: usize) -> Option<Bound<'a>> {
        let is_allowed = request
            .letters
            .iter()
            .any(|letter| matches!(letter, Letter::Pointer));
        (is_allowed && self.arguments[index].ty == Type::POINTER)
            .then(|| self.addressed(request, Home::Argument(index), Type::POINTER))
    }

    pub(super) fn memory(
        &self,
        request: &Request<'a, '_>,
        home: Home,
        ty: Type,
    ) -> Option<Bound<'a>> {
        // A temporary has a size that is known here.
        let has_place = !ty.is_scalable() || matches!(home, Home::Argument(_));
        (request.allows_memory() && has_place).then(|| self.addressed(request, home, ty))
    }

    fn addressed(&self, request: &Request<'a, '_>, home: Home, ty: Type) -> Bound<'a> {
        let addressing = &self.rules.addressing;
        let argument = match home {
            Home::Argument(index) => Some(self.arguments[index]),
            Home::Temporary(_) => None,
        };
        let mention = self.mention(request);
        // As gcc does, a plan that is short of registers trusts that the access has the size of the
        // operand.
        let forces_offsets = request.plan.forces_offsets;
        let bytes = argument.map_or(ty.bytes(), |argument| argument.element_bytes.into());
        let scale = if forces_offsets { bytes } else { 0 };
        let takes_offset = (forces_offsets || mention == Mention::TakesOffset)
            && request
                .letters
                .iter()
                .any(|letter| matches!(letter, Letter::Memory | Letter::Pointer))
            && argument.is_none_or(|it| it.is_in_frame || (addressing.reaches)(it.offset, scale));
        let place = match argument.and_then(|argument| self.near_symbol(argument)) {
            _ if mention == Mention::Never => Place::UnnamedMemory,
            Some((symbol, offset)) => Place::SymbolMemory(symbol, offset),
            None if takes_offset => Place::Address,
            None => Place::Memory,
        };
        let mut bound = Bound {
            home: Some(home),
            ..request.at(place, ty)
        };
        bound.operand.bits = 8 * scale;
        bound
    }

    /// The symbol and the offset that `argument` is, if an instruction can name them directly.
    fn near_symbol(&self, argument: Argument) -> Option<(SymbolId, i64)> {
        argument.symbol.filter(|&(symbol, offset)| {
            self.rules.addressing.has_symbols
                && self.context.is_near(symbol)
                && offset.unsigned_abs() < SYMBOL_REACH
        })
    }

    /// The most demanding way in which the template names the operand, or an input that is tied to
    /// it.
    fn mention(&self, request: &Request) -> Mention {
        let tied = self
            .tied_inputs(request)
            .map(|position| self.mentions[position]);
        tied.fold(self.mentions[request.position], Mention::max)
    }
}
