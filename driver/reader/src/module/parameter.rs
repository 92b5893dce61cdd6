//! The attributes of parameters and results.

use rcc_ir::{AbiValue, Extension, Flags, Passing, Type};

/// The attributes of a parameter or result that matter to code generation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParameterAttributes {
    pub extension: Extension,
    pub passing: Passing,
    /// `inreg`, which makes a difference only to `sret`.
    pub is_in_register: bool,
    /// From `align`, or 0.
    pub alignment: u32,
    /// From `alignstack`, or 0.
    pub stack_alignment: u32,
    /// The alignment of the type in `byval`.
    pub natural_alignment: u32,
    /// The size of the type in `elementtype` if it fits in a byte, and otherwise 0.
    pub element_bytes: u8,
    /// What the optimiser may count on, as the flags of a `Parameter`.
    pub promises: Flags,
    /// From `dereferenceable`, up to the most that fits.
    pub readable_bytes: u16,
}

impl ParameterAttributes {
    /// Whether they change anything but what the optimiser knows.
    pub fn affect_code(&self) -> bool {
        Self {
            promises: Flags::empty(),
            readable_bytes: 0,
            ..*self
        } != Self::default()
    }

    pub(super) fn promise(&mut self, flags: Flags) -> Result<(), String> {
        self.promises |= flags;
        Ok(())
    }

    pub(super) fn make_readable(&mut self, bytes: u64) -> Result<(), String> {
        self.readable_bytes = bytes.try_into().unwrap_or(u16::MAX);
        Ok(())
    }

    /// Takes from the callee's declaration the attributes that a call does not state.
    #[inline]
    pub fn inherit(&mut self, declared: &Self) {
        if self.extension == Extension::Any {
            self.extension = declared.extension;
        }
        if self.passing == Passing::Value {
            self.passing = declared.passing;
            self.natural_alignment = declared.natural_alignment;
        }
        self.is_in_register |= declared.is_in_register;
        if self.alignment == 0 {
            self.alignment = declared.alignment;
        }
        if self.stack_alignment == 0 {
            self.stack_alignment = declared.stack_alignment;
        }
    }

    #[inline]
    pub fn describe(&self, ty: Type) -> AbiValue {
        let alignment = match self.passing {
            Passing::Copied(_) if self.stack_alignment == 0 && self.alignment == 0 => {
                self.natural_alignment
            }
            Passing::Copied(_) if self.stack_alignment == 0 => self.alignment,
            _ => self.stack_alignment,
        };
        AbiValue {
            ty,
            extension: self.extension,
            passing: self.passing,
            group: 1,
            alignment,
        }
    }
}
