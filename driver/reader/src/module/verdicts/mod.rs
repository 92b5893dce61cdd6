//! Decides what to do with each name by which a module can ask something of the code generator. The
//! decision is called a verdict.
//!
//! Each attribute, module flag and kind of metadata has a row here, under its whole name. A name
//! without a row is refused, since nobody has checked that the code is right if it is ignored. The
//! comment above each harmless row gives the reason. Targets treat their features in the same way,
//! in their `features.rs`.

mod attributes;
mod flags;
mod metadata;

pub use attributes::{function_keyword, function_string, parameter_keyword, parameter_string};
pub use flags::module_flag;
pub use metadata::{Attachment, Hint};
pub use metadata::{NamedList, attachment, named_metadata};

pub enum Verdict<Action> {
    Honoured(Action),
    /// It is ignored, because the code is right without it.
    Harmless,
    /// It changes only the code of the function that has it, so such a function may be called but
    /// not defined.
    RefusedInBody,
    Refused,
    /// The table has no row for it.
    Unknown,
}

/// What to do with a name that has no verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnknownNames {
    #[default]
    Refuse,
    Ignore,
}

impl<Action> Verdict<Action> {
    /// Returns the action if there is one, or the reason for a refusal. `kind` and `name` are for
    /// the message.
    #[inline]
    pub fn accept(
        self,
        kind: &str,
        name: &[u8],
        unknown: UnknownNames,
    ) -> Result<Option<Action>, String> {
        match self {
            Self::Honoured(action) => Ok(Some(action)),
            Self::Harmless => Ok(None),
            Self::Unknown if unknown == UnknownNames::Ignore => Ok(None),
            Self::Unknown => Err(not_known(kind, name)),
            Self::Refused | Self::RefusedInBody => Err(not_supported(kind, name)),
        }
    }
}

#[cold]
fn not_known(kind: &str, name: &[u8]) -> String {
    format!(
        "{kind} `{}` is not known; if code generation may skip it, use -ignore-unknown",
        name.escape_ascii()
    )
}

#[cold]
fn not_supported(kind: &str, name: &[u8]) -> String {
    format!("{kind} `{}` is not supported", name.escape_ascii())
}
