//! Tests of the command and of the files that it writes.

mod avx512;
mod command_line;
mod conventions;
mod diagnostics;
mod firmware;
mod hardening;
mod inline_assembly;
mod libm;
mod linking;
mod objects;
mod output;
mod remarks;
mod requests;
mod sve;
mod trampolines;
mod variants;
mod verdicts;
