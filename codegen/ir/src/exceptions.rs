//! What a function's landing pads catch, in the terms of the Itanium C++ ABI.
//!
//! An `invoke` is a call, its results, and a `Jump` whose second edge has the kind `Unwind`.

use crate::{BlockId, SymbolId};

/// A `resume` is a call of this routine.
pub const RESUME_ROUTINE: &str = "_Unwind_Resume";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    /// The selector of the type that is caught.
    Catch(u32),
    /// Catches all but the types in the list at this position in `Exceptions::filters`.
    Filter(u32),
    Cleanup,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LandingPad {
    pub block: BlockId,
    /// In the order in which they are tried.
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exceptions {
    pub personality: Option<SymbolId>,
    /// In the order of their blocks.
    pub pads: Vec<LandingPad>,
    /// A type's selector is its position plus 1. `None` stands for any type.
    pub types: Vec<Option<SymbolId>>,
    /// Lists of selectors, each ending in 0.
    pub filters: Vec<u32>,
    /// Whether the code holds selectors as constants, so that the types must keep their order.
    pub shows_selectors: bool,
}

impl Exceptions {
    pub fn clear(&mut self) {
        self.personality = None;
        self.pads.clear();
        self.types.clear();
        self.filters.clear();
        self.shows_selectors = false;
    }

    /// The clause that catches all but the types with these selectors. Equal lists are shared.
    pub fn filter(&mut self, mut list: Vec<u32>) -> Clause {
        list.push(0);
        let known = self
            .filters
            .windows(list.len())
            .position(|other| other == list);
        Clause::Filter(known.unwrap_or_else(|| {
            self.filters.extend(&list);
            self.filters.len() - list.len()
        }) as u32)
    }

    /// The selector of a type, which gains one if need be.
    pub fn selector(&mut self, ty: Option<SymbolId>) -> u32 {
        let known = self.types.iter().position(|&other| other == ty);
        1 + known.unwrap_or_else(|| {
            self.types.push(ty);
            self.types.len() - 1
        }) as u32
    }

    /// The position in `pads` of the one that `block` begins with.
    #[inline]
    pub fn pad_at(&self, block: BlockId) -> Option<usize> {
        self.pads.binary_search_by_key(&block, |pad| pad.block).ok()
    }
}
