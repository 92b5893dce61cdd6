//! What the declarations of a module mean. Nothing here knows how the input is encoded.

mod alignment;
mod attributes;
mod constant;
mod convention;
mod flags;
mod globals;
mod layout;
mod parameter;
mod profile;
mod properties;
mod types;
pub mod verdicts;
mod walk;

use rcc_ir::{IndexVec, Module, Span, SymbolId};

pub use alignment::{provided_alignment, stated_alignment};
pub use attributes::{CallAttributes, CallFlags, FunctionAttributes, MEMORY_WRITES};
pub use constant::{Constant, Form, Limbs, fit_limbs, resizing};
pub use convention::{convention_named, convention_numbered};
pub use globals::{
    Presence, attach_to_symbol, describe_variable, imply_locality, indirect_kind,
    read_section_prefix,
};
pub use layout::DataLayout;
pub use parameter::ParameterAttributes;
pub use properties::Properties;
pub use rcc_ir::intern_name;
pub use types::{
    MAX_LEAVES, MAX_NESTING, MAX_VALUE_BYTES, Shape, SourceType, TypeTable, Types, integer_type,
    vector_type,
};
pub use verdicts::{Attachment, UnknownNames};
pub use walk::{Step, Walk};

use crate::Definition;

/// What a call needs to know of its callee's declaration.
#[derive(Clone, Copy, Default)]
pub struct Prototype {
    pub result: ParameterAttributes,
    /// A range of `Declarations::parameters`.
    pub parameters: Span,
    pub at_call: CallAttributes,
}

/// Everything outside bodies and initializers. It is frozen before any of those is read.
#[derive(Default)]
pub struct Declarations {
    pub module: Module,
    pub definitions: Vec<Definition>,
    pub foreign_copies: Vec<Definition>,
    pub layout: DataLayout,
    pub prototypes: IndexVec<SymbolId, Prototype>,
    pub parameters: Vec<(SourceType, ParameterAttributes)>,
    /// Whether some unit describes variables.
    pub keeps_debug_records: bool,
    pub profile: Option<profile::Thresholds>,
    types: TypeTable,
    no_types: TypeTable,
    /// Aliases and ifuncs, with their offsets.
    aliases: Vec<(SymbolId, usize)>,
    retained: Vec<SymbolId>,
    /// The symbols that `llvm.compiler.used` lists.
    kept: Vec<SymbolId>,
}

impl Declarations {
    pub fn new() -> Self {
        let mut declarations = Self::default();
        declarations.module.attributes.push(Default::default());
        declarations.module.debug.dwarf_version = 4;
        declarations
    }

    /// The types for reading declarations, where new types join the module's.
    pub fn module_types(&mut self) -> Types<'_> {
        Types {
            layout: &self.layout,
            shared: &self.no_types,
            local: &mut self.types,
        }
    }

    /// The types for a worker, which keeps any new ones in `local`.
    pub fn worker_types<'a>(&'a self, local: &'a mut TypeTable) -> Types<'a> {
        local.clear();
        Types {
            layout: &self.layout,
            shared: &self.types,
            local,
        }
    }
}
