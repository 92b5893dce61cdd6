//! Machine IR as text, which `docs/machine-ir.md` specifies.
//!
//! People store these files, so every later release must read them. A key or a name may be added to
//! the current version. One that goes or changes its meaning needs a conversion for the files of
//! earlier versions, as `version1` has.
//!
//! Each small type has its printing and parsing side by side, as a [`Syntax`]. The parser checks
//! every reference; the verifier then checks the rest, and its faults are traced back to the text.

mod blocks;
mod debug;
mod function;
mod instructions;
mod keys;
mod parser;
mod printer;
mod tables;
mod values;
mod version1;

pub use function::{parse, print, saved_name};
pub use instructions::print_instruction;
pub use parser::{Names, SyntaxError};
pub use printer::{Listing, Mark, list_body};

use crate::machine::{Form, Virtual};
use parser::{Parsed, Parser};
use printer::Printer;

/// A version of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    One = 1,
    Two = 2,
}

impl Version {
    /// The version that is written.
    pub const CURRENT: Self = Self::Two;
    pub const ALL: [Self; 2] = [Self::One, Self::Two];
}

/// What passes have established about a function, beyond its code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub form: Form,
    /// Between coalescing and allocation: each group of registers that the coalescer has joined,
    /// with its leader first.
    pub joined: Vec<Vec<Virtual>>,
}

/// A type that has a notation in machine IR.
trait Syntax: Sized {
    fn print(&self, printer: &mut Printer);
    fn parse(parser: &mut Parser) -> Parsed<Self>;
}

/// Gives a struct the notation `{ key: value, ... }`. A field is left out if it has the value that
/// it has in `$blank`. The fields after `except` are never written.
macro_rules! record {
    ($type:ident { $($key:literal: $field:ident),* $(,)? } $(except { $($other:ident),* })? from $blank:expr) => {
        impl Syntax for $type {
            fn print(&self, printer: &mut Printer) {
                let Self { $($field,)* $($($other: _,)*)? } = self;
                let blank = $blank;
                let mut is_first = true;
                printer.write("{");
                $(if *$field != blank.$field {
                    printer.write(if std::mem::take(&mut is_first) { " " } else { ", " });
                    printer.write(concat!($key, ": ")).print($field);
                })*
                printer.write(" }");
            }

            fn parse(parser: &mut Parser) -> Parsed<Self> {
                let mut record = $blank;
                parser.delimited("{", "}", |parser| {
                    match parser.key(&[$($key),*])? {
                        $($key => record.$field = parser.parse()?,)*
                        _ => unreachable!("the key is one of those listed"),
                    }
                    Ok(())
                })?;
                Ok(record)
            }
        }
    };
}

/// Gives an enum the notation of a keyword and its fields, with spaces between. A tuple variant
/// names its fields by number. A field that is followed by `as Wrapper` has the notation of that
/// newtype.
macro_rules! variants {
    ($type:ident {
        $($keyword:literal: $variant:ident $({ $($field:tt: $name:ident $(as $wrapper:ident)?),* })?),* $(,)?
    }) => {
        impl Syntax for $type {
            fn print(&self, printer: &mut Printer) {
                match *self {
                    $(Self::$variant $({ $($field: $name),* })? => {
                        printer.write($keyword);
                        $($(printer.write(" ").print(&$($wrapper)?($name));)*)?
                    })*
                }
            }

            fn parse(parser: &mut Parser) -> Parsed<Self> {
                Ok(match parser.one_of(&[$($keyword),*])? {
                    $($keyword => {
                        $($(#[allow(unused_parens)] let $($wrapper)?($name) = parser.parse()?;)*)?
                        Self::$variant $({ $($field: $name),* })?
                    })*
                    _ => unreachable!("the keyword is one of those listed"),
                })
            }
        }
    };
}

use {record, variants};
