//! The templates that one worker has made.

use rcc_ir::{IndexVec, SlotId, Span, index_type};
use rustc_hash::FxHashMap;

use super::Walk;
use super::digest::digest;
use super::recipe::Token;
use crate::machine::{Class, MachineFunction, Register, RegisterSet};
use crate::target::Target;

/// No template has more holes than this.
pub const MAX_HOLES: usize = 32;

/// The slot that stands for the arguments which the caller has put on the stack.
pub const INCOMING: SlotId = SlotId(u32::MAX);

/// A library with more templates is emptied before the next function, so that memory stays bounded.
const MOST_TEMPLATES: usize = 1 << 14;

index_type!(pub TemplateId);

/// The code of a recipe. All its inputs are in their registers before any of that code runs.
#[derive(Clone, Copy)]
pub struct Template {
    /// Three spans of `Library::ports`. The temporaries are the holes that no input fills.
    pub inputs: Span,
    pub temporaries: Span,
    pub outputs: Span,
    /// Its blocks and jump tables in `Library::code`. No edge leads back to an earlier block.
    pub blocks: Span,
    pub jump_tables: Span,
    /// The registers that its code names, which therefore can fill no hole.
    pub named: RegisterSet,
    /// Those, and the registers that its calls destroy.
    pub destroyed: RegisterSet,
    pub has_calls: bool,
    pub outgoing_bytes: u32,
}

/// A register by which a template takes or gives a value, or that it needs for itself.
#[derive(Clone, Copy)]
pub struct Port {
    /// A physical register, or a virtual one with the number of a hole.
    pub register: Register,
    pub class: Class,
    /// For an input: the position of its token.
    pub token: u32,
    /// For an input: whether the template takes the register over, to change it or to give it out.
    pub is_taken: bool,
    /// Whether the first output lies in the same hole.
    pub is_result: bool,
}

#[derive(Default)]
pub struct Library {
    /// `None` stands for a recipe that makes no template.
    by_recipe: FxHashMap<Box<[Token]>, Option<TemplateId>>,
    pub templates: IndexVec<TemplateId, Template>,
    pub ports: Vec<Port>,
    /// The code of all templates, in which some numbers have another meaning:
    ///
    /// - A virtual register is a hole, and a `COPY` has its size as a third operand.
    /// - A location, a slot and the symbol [`Library::BOUND`] are the positions of tokens.
    /// - Blocks and jump tables count from the template's first. Its exits follow its blocks.
    pub code: MachineFunction,
}

impl Library {
    /// A symbol with this bit set is that of a token.
    pub const BOUND: u32 = 1 << 31;
}

/// A library for each target that a function has had, by the address of that.
#[derive(Default)]
pub struct Libraries(FxHashMap<usize, Library>);

impl Libraries {
    pub fn of(&mut self, target: &dyn Target) -> &mut Library {
        let library = self.0.entry(std::ptr::from_ref(target).addr()).or_default();
        if library.by_recipe.len() > MOST_TEMPLATES {
            *library = Library::default();
        }
        library
    }
}

impl Walk<'_> {
    /// The template of the recipe that has just been written.
    #[inline]
    pub(super) fn look_up(&mut self) -> Option<TemplateId> {
        let known = self
            .library
            .by_recipe
            .get(&self.buffers.tokens[..])
            .copied();
        let template = known.unwrap_or_else(|| self.learn());
        self.buffers.tokens.clear();
        template
    }

    #[cold]
    fn learn(&mut self) -> Option<TemplateId> {
        let tokens = &self.buffers.tokens[..];
        let bindings = &self.buffers.bindings[self.buffers.bindings.len() - tokens.len()..];
        let template = self
            .sampler
            .compile(
                (tokens, bindings),
                self.function,
                self.patterns,
                &self.context,
            )
            .and_then(|sample| digest(sample, self.library, self.usable, &self.context))
            .map(|template| self.library.templates.push(template));
        self.library.by_recipe.insert(tokens.into(), template);
        template
    }
}
