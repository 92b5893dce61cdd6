//! What a function asks to have written before its code, or about it in other sections.

use crate::Initializer;

#[derive(Clone, Debug, Default)]
pub struct Annotations {
    /// Data that lies just before the code.
    pub prefix: Option<Initializer>,
    /// `!kcfi_type`: the number by which indirect calls check the function's type.
    pub type_id: Option<u32>,
    /// The lists that get the function's address and size.
    pub own_lists: Vec<AddressList>,
    /// The lists that get the address of each instruction that is made of a node with the flag
    /// `LISTED`.
    pub instruction_lists: Vec<AddressList>,
}

/// A section that `!pcsections` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressList {
    pub section: &'static str,
    /// Whether sizes, and numbers of more than a byte, are written as LEB128.
    pub is_compact: bool,
    /// The numbers that follow the addresses, each with its size in bytes.
    pub numbers: Vec<(u64, u8)>,
}
