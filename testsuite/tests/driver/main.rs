//! Tests of the command and of the files that it writes.

mod command_line;
mod debug_info;
mod diagnostics;
mod linking;
mod objects;
