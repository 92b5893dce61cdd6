//! Test programs print the same in every code model, and with every guard.

use std::path::Path;

use rcc_testsuite::{
    PLATFORMS, Platform, Scratch, assert_resumes_alike, assert_same_lines, module_of_program,
    suite_path,
};

use rcc_testsuite::variants::{self, PROGRAMS};

fn compare(platform: Platform) {
    let scratch = Scratch::default();
    for name in PROGRAMS {
        let module = module_of_program(
            &suite_path("programs").join(name),
            platform,
            "-O2",
            &scratch,
        );
        let run = |options: &str, output: &str, link: &str| {
            let compiled: &Path = &scratch.path(output);
            platform
                .rcc()
                .args(options.split(' '))
                .arg(&module)
                .output(compiled)
                .run_silently();
            platform
                .program(&platform.link(&[compiled], &[link, "-lstdc++"]))
                .run()
        };
        let expected = run("-O2", "plain.o", "-pie");
        for &(link, options) in variants::of(platform) {
            for (level, output) in [("-O0", "variant.s"), ("-O2", "variant.o")] {
                let options = format!("{level} {options}");
                assert_same_lines(
                    &run(&options, output, link),
                    &expected,
                    &format!("{name} {options}"),
                );
            }
            if name == PROGRAMS[0] {
                assert_resumes_alike(platform, &module, &options.split(' ').collect::<Vec<_>>());
            }
        }
    }
}

#[test]
fn on_x86_64() {
    compare(PLATFORMS[0]);
}

#[test]
fn on_aarch64() {
    compare(PLATFORMS[1]);
}
