//! The sections that hold an object's unwind information.

use crate::{FrameOptions, FrameTable, Object, SymbolId, UnwindProgram, UnwindRules};

/// Who may unwind through a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unwinder {
    Debugger,
    /// The program itself, and not only a debugger.
    Program,
}

/// Assemblers make one choice of sections for a whole file, so every function goes to each table that
/// may be chosen. The one that is loaded with the program must not appear merely because of `-g`.
pub struct FrameTables {
    /// This is `.eh_frame`.
    loaded: FrameTable,
    /// This is `.debug_frame`, which serves where there is no other.
    for_debuggers: FrameTable,
    forces_debug_frame: bool,
    /// The most that any function has asked for.
    unwinder: Option<Unwinder>,
}

impl FrameTables {
    pub fn new(forces_debug_frame: bool, rules: &UnwindRules, object: &mut Object) -> Self {
        Self {
            loaded: FrameTable::new(rules),
            for_debuggers: FrameTable::for_debuggers(rules, object),
            forces_debug_frame,
            unwinder: None,
        }
    }

    pub fn serve(&mut self, unwinder: Option<Unwinder>) {
        self.unwinder = self.unwinder.max(unwinder);
    }

    fn is_loaded(&self) -> bool {
        self.unwinder == Some(Unwinder::Program)
    }

    fn is_for_debuggers(&self) -> bool {
        self.unwinder.is_some() && (self.forces_debug_frame || !self.is_loaded())
    }

    /// The function's unwinder must be served already.
    pub fn add_function(
        &mut self,
        options: FrameOptions,
        function: SymbolId,
        size: u32,
        program: &UnwindProgram,
    ) {
        self.loaded.add_function(options, function, size, program);
        if self.is_for_debuggers() {
            self.for_debuggers
                .add_function(options, function, size, program);
        }
    }

    /// The line that makes the same choice in assembly text.
    pub fn directive(&self) -> &'static str {
        match (self.is_loaded(), self.is_for_debuggers()) {
            (_, false) => "",
            (false, true) => "\t.cfi_sections\t.debug_frame\n",
            (true, true) => "\t.cfi_sections\t.eh_frame, .debug_frame\n",
        }
    }

    pub fn add_to(self, object: &mut Object) {
        let is_for_debuggers = self.is_for_debuggers();
        if self.is_loaded() {
            self.loaded.add_to(object);
        }
        if is_for_debuggers {
            self.for_debuggers.add_to(object);
        }
    }
}
