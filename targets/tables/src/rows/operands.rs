//! The operands of rows: their banks, kinds and roles.

/// A register bank, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bank(pub(super) usize);

impl Bank {
    pub const INTEGER: Self = Self(0);
    pub(super) const VECTOR: Self = Self(1);

    /// The Rust expression that names the bank.
    pub fn expression(self) -> String {
        format!("rcc_codegen::machine::Bank({})", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class {
    pub bank: Bank,
    pub bytes: u8,
}

/// A kind of operand, as an `operand` line declares it.
#[derive(Clone, Debug)]
pub struct Kind {
    pub name: String,
    /// `None` for anything but a register.
    pub class: Option<Class>,
    /// How many machine operands it takes. Several registers are a tuple.
    pub parts: usize,
    /// The variant of the target's `Kind`, as Rust.
    pub(super) expression: String,
    /// The kind that stands in for this register in a memory form.
    pub(super) memory: Option<String>,
    /// The kinds of the register and of the memory, if it may be either.
    pub(super) either: Option<[String; 2]>,
    /// The constant that lists the registers that it can name, unless it can name its whole bank.
    pub(super) among: Option<String>,
}

impl Kind {
    pub(super) fn is_tuple(&self) -> bool {
        self.class.is_some() && self.parts > 1
    }

    pub(super) fn is_constrained(&self) -> bool {
        self.is_tuple() || self.among.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Written,
    WrittenEarly,
    /// Read and written: the definitions, and then a use tied to each.
    Updated,
}

/// One operand of a row.
#[derive(Clone, Debug)]
pub struct Field {
    pub kind: Kind,
    pub mode: Mode,
    pub(super) place: String,
}

impl Field {
    pub fn is_input(&self) -> bool {
        matches!(self.mode, Mode::Read | Mode::Updated) && self.kind.parts > 0
    }

    /// The Rust expression for the role of each of its machine operands, which start at `position`.
    pub(super) fn roles(&self, position: usize) -> Vec<String> {
        let repeated = |role: &str| vec![format!("Role::{role}"); self.kind.parts];
        match self.mode {
            Mode::Read => repeated("Use"),
            Mode::Written => repeated("Def"),
            Mode::WrittenEarly => repeated("EarlyDef"),
            Mode::Updated => {
                let definitions = position..position + self.kind.parts;
                let ties = definitions.map(|definition| format!("Role::Tied({definition})"));
                repeated("Def").into_iter().chain(ties).collect()
            }
        }
    }
}
