//! Call frame information. Registers have their DWARF numbers, and offsets are in bytes.

/// A change to the rules for finding the caller's frame, in force from its position in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindStep {
    DefineFrame {
        register: u16,
        offset: i64,
    },
    FrameRegister(u16),
    FrameOffset(i64),
    /// The register is saved at this offset from the canonical frame address.
    Saved {
        register: u16,
        offset: i64,
    },
    Restored(u16),
    RememberState,
    RestoreState,
}

/// What holds for every function of a target.
#[derive(Clone, Copy, Debug)]
pub struct UnwindRules {
    pub code_alignment: u8,
    pub data_alignment: i8,
    pub return_address: u16,
    /// The state on entry.
    pub initial: &'static [UnwindStep],
}
