//! The sections that hold an object's unwind information.

use crate::{FrameOptions, FrameTable, Object, SymbolId, UnwindProgram, UnwindRules};

/// Assemblers make one choice of sections for a whole file, so every function goes to each table.
pub struct FrameTables {
    /// This is `.eh_frame`, which is loaded with the program.
    loaded: Option<FrameTable>,
    /// This is `.debug_frame`.
    for_debuggers: Option<FrameTable>,
}

impl FrameTables {
    pub fn new(
        is_loaded: bool,
        is_for_debuggers: bool,
        rules: &UnwindRules,
        object: &mut Object,
    ) -> Self {
        Self {
            loaded: is_loaded.then(|| FrameTable::new(rules)),
            for_debuggers: is_for_debuggers.then(|| FrameTable::for_debuggers(rules, object)),
        }
    }

    pub fn add_function(
        &mut self,
        options: FrameOptions,
        function: SymbolId,
        size: u32,
        program: &UnwindProgram,
    ) {
        for table in self.loaded.iter_mut().chain(&mut self.for_debuggers) {
            table.add_function(options, function, size, program);
        }
    }

    /// The line that makes the same choice in assembly text.
    pub fn directive(&self) -> &'static str {
        match (&self.loaded, &self.for_debuggers) {
            (_, None) => "",
            (None, Some(_)) => "\t.cfi_sections\t.debug_frame\n",
            (Some(_), Some(_)) => "\t.cfi_sections\t.eh_frame, .debug_frame\n",
        }
    }

    pub fn add_to(self, object: &mut Object) {
        for table in self.loaded.into_iter().chain(self.for_debuggers) {
            table.add_to(object);
        }
    }
}
