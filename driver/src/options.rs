//! The settings that users of the library can choose.

use std::num::NonZeroUsize;

use crate::settings::{FileType, Relocation, Settings};

/// How to compile. The default is an optimised object for the module's own triple, or else for the
/// host.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) settings: Settings,
    pub(crate) threads: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            settings: Settings {
                filetype: Some(FileType::Obj),
                ..Settings::default()
            },
            threads: None,
        }
    }
}

impl Options {
    /// Replaces the module's triple, as `-mtriple` does.
    pub fn triple(mut self, triple: &str) -> Self {
        self.settings.mtriple = Some(triple.to_owned());
        self
    }

    /// Sets the CPU of functions that name none, as `-mcpu` does.
    pub fn cpu(mut self, cpu: &str) -> Self {
        self.settings.mcpu = Some(cpu.to_owned());
        self
    }

    /// Adds features to every function or removes them, as `-mattr` does. An example is
    /// `+avx2,-bmi`.
    pub fn features(mut self, features: &str) -> Self {
        self.settings.mattr = vec![features.to_owned()];
        self
    }

    /// Whether to optimise. False compiles fastest, as `-O0` does.
    pub fn optimize(mut self, optimize: bool) -> Self {
        self.settings.level = (!optimize).then_some(0);
        self
    }

    /// Whether to optimise the IR first, as `-optimize-ir` does. This is for IR on which none of
    /// LLVM's passes has run.
    pub fn optimize_ir(mut self, optimize: bool) -> Self {
        self.settings.optimize_ir = optimize;
        self
    }

    /// Whether to write assembly text in place of an object.
    pub fn assembly(mut self, assembly: bool) -> Self {
        self.settings.filetype = Some(if assembly {
            FileType::Asm
        } else {
            FileType::Obj
        });
        self
    }

    /// Whether to make code for a shared library, as `-relocation-model=pic` does, unless the
    /// module's flags say PIE. Otherwise the code links into any executable, and into a shared
    /// library only if the module's flags say PIC.
    pub fn pic(mut self, pic: bool) -> Self {
        self.settings.relocation_model = pic.then_some(Relocation::Pic);
        self
    }

    /// Whether each function and variable gets a section of its own, which a linker can then
    /// discard.
    pub fn separate_sections(mut self, separate: bool) -> Self {
        self.settings.function_sections = separate;
        self.settings.data_sections = separate;
        self
    }

    /// Whether to skip the attributes, module flags and metadata that rcc does not know, as
    /// `-ignore-unknown` does.
    pub fn ignore_unknown(mut self, ignore: bool) -> Self {
        self.settings.ignore_unknown = ignore;
        self
    }

    /// Limits the number of threads, including the caller's. The default is one for each core.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.threads = Some(threads);
        self
    }
}
