//! Whatever the bytes, each reader must refuse them with an ordinary error, or pass on what
//! compiles without a panic.

use std::num::NonZeroUsize;

use rcc::Options;

pub fn text(input: &[u8]) {
    if !rcc_reader::is_bitcode(input) {
        compile_in_every_way(input);
    }
}

pub fn bitcode(input: &[u8]) {
    if rcc_reader::is_bitcode(input) {
        compile_in_every_way(input);
    }
}

/// The file's header has its settings.
pub fn machine_ir(input: &[u8]) {
    if input.starts_with(b"---") {
        compiles(input, Options::default());
    }
}

pub fn assembly(input: &[u8]) {
    if !may_open_files(input) {
        for mut syntax in [rcc_x86_64::syntax(), rcc_aarch64::syntax()] {
            let assembled =
                rcc_assembler::assemble(&[("input.s", input)], &mut *syntax, &Default::default());
            assert_eq!(
                assembled.object.is_none(),
                assembled.messages.iter().any(|message| message.is_error)
            );
        }
    }
}

/// The module's triple picks the target.
fn compile_in_every_way(input: &[u8]) {
    if compiles(input, Options::default()) {
        compiles(
            input,
            Options::default().optimize(false).pic(true).assembly(true),
        );
    }
}

fn compiles(input: &[u8], options: Options) -> bool {
    if may_open_files(input) {
        return false;
    }
    let Err(error) = rcc::compile(input, &options.threads(NonZeroUsize::MIN)) else {
        return true;
    };
    assert!(!error.diagnostics.is_empty(), "a refusal needs a reason");
    let is_internal =
        |message: &str| message.contains("internal error: ") && message.contains(".rs:");
    assert!(
        !error
            .diagnostics
            .iter()
            .any(|diagnostic| is_internal(&diagnostic.message)),
        "{error}"
    );
    false
}

/// A finding must follow from the input alone.
fn may_open_files(input: &[u8]) -> bool {
    input
        .windows(6)
        .any(|word| word.eq_ignore_ascii_case(b"incbin") || word.eq_ignore_ascii_case(b"includ"))
}
