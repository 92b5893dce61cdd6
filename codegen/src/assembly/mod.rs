//! The two small languages of inline assembly: constraints and templates.
//!
//! The legalizer gives each operand a place, selection makes one machine instruction of the statement, and emission
//! expands the template. The text itself is left to an assembler.

pub mod constraints;
pub mod template;
