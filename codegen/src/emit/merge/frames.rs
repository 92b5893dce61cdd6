//! Chooses the sections that hold a module's unwind information.
//!
//! `.eh_frame` is loaded with the program, so it must not appear merely because of `-g`. Assemblers
//! make one choice for a whole file, and therefore all functions go there if any needs it.

use rcc_ir::SymbolId;
use rcc_objwriter::{self as obj, FrameOptions, FrameTable, Object, UnwindProgram, UnwindRules};

use crate::Options;
use crate::emit::Body;

pub struct FrameTables {
    /// `.eh_frame`.
    loaded: Option<FrameTable>,
    /// `.debug_frame`.
    for_debuggers: Option<FrameTable>,
}

impl FrameTables {
    pub fn new(
        bodies: &[(SymbolId, Body)],
        options: &Options,
        rules: &UnwindRules,
        object: &mut Object,
    ) -> Self {
        let mut functions = bodies.iter().filter_map(|(_, body)| match body {
            Body::Function(code) => Some(code),
            Body::Variable(_) => None,
        });
        let is_loaded = functions.clone().any(|code| code.is_unwound_at_run_time);
        let is_for_debuggers =
            (options.force_debug_frame || !is_loaded) && functions.any(|code| code.has_unwind);
        Self {
            loaded: is_loaded.then(|| FrameTable::new(rules)),
            for_debuggers: is_for_debuggers.then(|| FrameTable::for_debuggers(rules, object)),
        }
    }

    pub fn add_function(
        &mut self,
        options: FrameOptions,
        function: obj::SymbolId,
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
        self.loaded
            .into_iter()
            .chain(self.for_debuggers)
            .for_each(|table| table.add_to(object));
    }
}
