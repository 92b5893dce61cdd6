//! Compiles LLVM IR, as text or bitcode, to ELF objects or assembly text for x86-64 and AArch64
//! Linux.
//!
//! ```
//! let module = b"define i32 @answer() {\n  ret i32 42\n}\n";
//! let compiled = rcc::compile(module, &rcc::Options::default().triple("aarch64-linux-gnu"))?;
//! assert!(compiled.bytes.starts_with(b"\x7fELF"));
//! # Ok::<(), rcc::Error>(())
//! ```
//!
//! With `default-features = false`, the `rcc` command and the crates that only it needs are left out.

#![warn(missing_docs)]
#![cfg_attr(
    not(feature = "command"),
    allow(
        dead_code,
        unused_imports,
        reason = "Much of the compiler is reached only by the command"
    )
)]

// This is only for this package's binary, and is no part of the API.
#[cfg(feature = "command")]
#[doc(hidden)]
pub mod command;
mod compile;
mod diagnostics;
mod events;
mod foreign;
mod options;
mod panics;
mod remarks;
mod saved;
mod settings;
mod targets;
mod threads;
mod timing;

pub use diagnostics::{Diagnostic, Error, Position};
pub use options::Options;

/// What [`compile`] makes of a module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The object, or the assembly text.
    pub bytes: Vec<u8>,
    /// What the command would print as warnings.
    pub warnings: Vec<Diagnostic>,
}

/// Compiles one module. The result depends only on the arguments, and on files that its inline
/// assembly includes.
///
/// This never prints, exits or starts a program, and any number of threads may call it at once. A
/// fault in rcc itself is an [`Error`] too: to keep it quiet, the first call wraps the panic hook,
/// which still sees all other panics.
pub fn compile(module: &[u8], options: &Options) -> Result<Compiled, Error> {
    let threads = threads::Threads::new(options.threads);
    let mut log = compile::Log::default();
    match compile::Job::new(&options.settings, &threads).compile(module, &mut log) {
        Ok(bytes) => {
            let general = log.warnings.into_iter().map(Diagnostic::general);
            let remarks = log
                .remarks
                .iter()
                .map(|remark| Diagnostic::from_remark(remark).locate(module));
            Ok(Compiled {
                bytes,
                warnings: general.chain(remarks).collect(),
            })
        }
        Err(errors) => Err(Error::new(errors, module)),
    }
}
