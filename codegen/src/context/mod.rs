//! What every pass may consult, and how it reports failure.

mod addressing;

use rcc_ir::{
    Attributes, CodeModel, Convention, FramePointer, Hardening, MetadataSource, Module, Signature,
};

pub use self::addressing::{SymbolAccess, TableEntry};
use crate::machine::Frame;
use crate::target::{CallingConvention, Dialect, STACK_ALIGNMENT, SystemAbi, Target};

/// No call leaves the stack less aligned than a return address is.
const LEAST_STACK_ALIGNMENT: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RelocationModel {
    /// For an executable at a fixed address.
    Static,
    /// For a position-independent executable.
    #[default]
    Pie,
    /// For a shared library.
    Pic,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// This is false at `-O0`.
    pub optimize: bool,
    pub relocation_model: RelocationModel,
    pub code_model: CodeModel,
    /// In the medium and large models, a variable of more bytes than this is large.
    pub large_data_threshold: u64,
    /// The addresses of variables have a tag in their top byte.
    pub tags_variables: bool,
    pub abi: SystemAbi,
    pub dialect: Dialect,
    pub function_sections: bool,
    pub data_sections: bool,
    /// How many bits the offsets of thread-local variables may need; 0 for the target's usual
    /// limit.
    pub tls_size: u8,
    /// Thread-locals are found through descriptors, on a target that has another way too.
    pub uses_tls_descriptors: bool,
    /// Variables that are all zeros take room in the file like any others.
    pub stores_zeros: bool,
    /// The most stores into which `memset` is unrolled, in place of the target's limit.
    pub most_memset_stores: Option<u32>,
    /// The size of each fixed frame goes to `.stack_sizes`.
    pub lists_stack_sizes: bool,
    /// Every function gets an entry in `.debug_frame`.
    pub force_debug_frame: bool,
    /// The version of DWARF to write, in place of the module's.
    pub dwarf_version: Option<u16>,
    /// Debug information gets `.debug_aranges`.
    pub address_ranges: bool,
    /// The file in which debuggers will look for the debug entries, if those are split off.
    pub split_dwarf_file: Option<Vec<u8>>,
    /// Whether the code is verified after each pass, and the register allocation is checked.
    pub verify_machine_code: bool,
    pub time_passes: bool,
}

/// The surroundings of the function being compiled.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    /// The target, set up for this function's CPU and features.
    pub target: &'a dyn Target,
    pub attributes: &'a Attributes,
    /// Listings take the names of variables from here.
    pub metadata: Option<&'a dyn MetadataSource>,
    /// The rest of the module, while the optimiser runs.
    pub program: Option<&'a dyn rcc_optimizer::Program>,
}

impl Context<'_> {
    pub fn optimize(&self) -> bool {
        self.options.optimize && !self.attributes.no_optimization
    }

    pub(crate) fn program(&self) -> &dyn rcc_optimizer::Program {
        self.program
            .expect("the optimiser's passes come with their program")
    }

    pub fn hardening(&self) -> Hardening {
        self.attributes.hardening.or(&self.module.hardening)
    }

    /// The calling convention of a signature, or an error if the target lacks it.
    #[inline]
    pub fn convention(&self, signature: &Signature) -> Result<&'static CallingConvention, Error> {
        if signature.convention == Convention::C {
            return Ok(self.target.convention());
        }
        let mut others = self.target.other_conventions().iter();
        match others.find(|(kind, _)| *kind == signature.convention) {
            Some((_, found)) if !signature.is_variadic || !found.va_list.is_empty() => Ok(found),
            found => {
                let name = signature.convention.name();
                let place = found.map_or("on this target", |_| "with `...`");
                Err(Error(format!(
                    "calling convention {name} is not supported {place}"
                )))
            }
        }
    }

    /// The alignment of the stack pointer at calls.
    #[inline]
    pub fn stack_alignment(&self) -> u32 {
        match self.module.stack_alignment {
            None => STACK_ALIGNMENT,
            Some(stated) if self.target.object_format().may_misalign_stack => {
                stated.max(LEAST_STACK_ALIGNMENT)
            }
            Some(stated) => stated.max(STACK_ALIGNMENT),
        }
    }

    /// Whether the function's attributes ask for a frame pointer.
    pub fn wants_frame_pointer(&self, has_calls: bool) -> bool {
        match self.attributes.frame_pointer {
            FramePointer::None => false,
            FramePointer::NonLeaf => has_calls,
            FramePointer::All => true,
        }
    }

    /// The alignment to which the prologue must round the stack pointer down, if any.
    #[inline]
    pub fn realignment(&self, frame: &Frame) -> Option<u32> {
        let attributes = self.attributes;
        let at_calls = self.stack_alignment();
        let of_body = if frame.is_overaligned {
            STACK_ALIGNMENT
        } else {
            0
        };
        let needed = at_calls.max(of_body).max(attributes.frame_alignment);
        let is_in_doubt = attributes.realigns_stack
            || attributes.frame_alignment > 0
            || frame.signature.convention == Convention::InterruptWithCode;
        let must =
            needed > at_calls || is_in_doubt && self.target.object_format().may_misalign_stack;
        (must && !attributes.is_naked).then_some(needed)
    }

    /// The bytes of padding before the address of a function that may be patched.
    pub fn padding_before(&self) -> u32 {
        let unit_log2 = self.target.object_format().instruction_alignment_log2;
        u32::from(self.attributes.instrumentation.padding_before) << unit_log2
    }
}

/// Why a function or variable cannot be compiled. The driver adds its name and position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);
