//! When the launchers skip LLVM's optimiser, and use rcc's.

/// If this variable is set, and not to `0`, the user asks for that.
pub const VARIABLE: &str = "RCC_OPTIMIZE_IR";

/// How the names start of the intrinsics that only LLVM's passes turn into code.
const UNFINISHED_INTRINSICS: [&str; 3] = ["llvm.coro.", "llvm.instrprof.", "llvm.matrix."];

pub fn is_wanted() -> bool {
    std::env::var_os(VARIABLE).is_some_and(|value| !value.is_empty() && value != "0")
}

/// Whether a module needs LLVM's passes after all. Bitcode holds names as plain bytes, and a string
/// that only looks like one does no harm.
pub fn is_not_enough_for(bitcode: &[u8]) -> bool {
    let mentions = |name: &&str| memchr::memmem::find(bitcode, name.as_bytes()).is_some();
    UNFINISHED_INTRINSICS.iter().any(mentions)
}
