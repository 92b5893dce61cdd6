//! The back end's warnings and errors through `rcc cc`, beside clang's.

use rayon::prelude::*;

use crate::Project;

const SOURCES: [(&str, &str); 6] = [
    (
        "frame.c",
        "void use(char *);\nvoid large(void) { int unused; char b[65536]; use(b); }\n",
    ),
    (
        "frame.cpp",
        "void use(char *);\nnamespace n { void large(int) { char b[65536]; use(b); } }\n",
    ),
    (
        "warns.c",
        "void risky(void) __attribute__((warning(\"do not\")));\nvoid f(void) { risky(); }\n",
    ),
    (
        "fails.c",
        "void bad(void) __attribute__((error(\"size must be 4\")));\n\nvoid f(void) { bad(); }\n",
    ),
    (
        "quiet.c",
        "#pragma clang diagnostic ignored \"-Wattribute-warning\"\n#include \"warns.c\"\n",
    ),
    (
        "assembly.c",
        "void f(void) { __asm__(\".warning \\\"careful\\\"\"); }\n",
    ),
];

/// The two compilers' frames differ a little.
const SHOW: &str = "sed -E 's/size \\(655[0-9]{2}\\)/size (N)/' said; ls";

#[test]
fn they_are_worded_and_controlled_as_clangs_are() {
    let calls = [
        "frame.c",
        "frame.c -g",
        "frame.cpp",
        "frame.c -Wall",
        "frame.c -Wall -Werror=frame-larger-than",
        "frame.c -Werror",
        "frame.c -Werror -w",
        "frame.c -Werror -Wno-frame-larger-than",
        "frame.c -Werror -Wno-error=frame-larger-than=",
        "frame.c -fno-caret-diagnostics -S",
        "warns.c",
        "warns.c -Werror",
        "warns.c -Werror -Wno-attribute-warning",
        "quiet.c -Werror",
        "fails.c",
        "fails.c -w",
        "assembly.c",
        "assembly.c -w",
        "assembly.c -Werror",
        "assembly.c -Wa,--fatal-warnings",
    ];
    calls.par_iter().for_each(|call| {
        let project = Project::empty();
        for (name, text) in SOURCES.iter() {
            project.scratch.write(name, text);
        }
        let [strict, lenient, theirs] = ["rcc cc", "env -u RCC_FALLBACK rcc cc", ""].map(|launcher| {
            let compile = format!("{launcher} clang -c -O2 -Wframe-larger-than=1024 {call} -Qunused-arguments 2>said");
            project.shell(&format!("rm -f *.[os]; {compile} || echo failed; {SHOW}")).run()
        });
        assert_eq!(strict, theirs, "{call}");
        assert_eq!(lenient, theirs, "{call}");
    });
}

#[test]
fn the_object_is_ours_even_if_clang_words_the_warning() {
    let project = Project::empty();
    for (name, text) in SOURCES.iter() {
        project.scratch.write(name, text);
    }
    assert!(
        project
            .shell("rcc cc clang -c warns.c")
            .finish()
            .stderr
            .contains("warns.c:2:16: warning: call to 'risky'")
    );
    project.assert_made_by_rcc("warns.o", rcc_testsuite::Platform::host());
}
