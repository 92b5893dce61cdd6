//! Call sites, and what gdb makes of them.

use rcc_testsuite::PLATFORMS;

use crate::{Debuggee, debug, verify};

const AT_EACH_STOP: &str = "up-silently
printf \"%ld %ld %d %d\\n\", kept, *local, global == table, narrow
output constant
echo \\n
backtrace
";

#[test]
fn parameters_have_their_entry_values_and_tail_calls_their_frames() {
    let script = [AT_EACH_STOP; 3].join("continue\n");
    let builds: [(&str, &[&str]); 4] = [
        ("plain.o", &[]),
        ("text.s", &[]),
        ("old.o", &["-dwarf-version=4"]),
        ("split.o", &["-split-dwarf-file=split.o"]),
    ];
    for platform in PLATFORMS {
        let debuggee = Debuggee::new(platform, "calls.c", "-O2", &[]);
        for (output, flags) in builds {
            let transcript = debug(
                platform,
                &debuggee.by_rcc(output, flags),
                "stop_here",
                &script,
            );
            for wanted in [
                "42 9 1 -3\n1\n",
                "42 9 1 -4\n<optimized out>\n",
                "42 9 1 -5\n5\n",
                " in relay (",
            ] {
                assert!(
                    transcript.contains(wanted),
                    "{output} on {}: no {wanted:?} in\n{transcript}",
                    platform.name
                );
            }
        }
        verify(&debuggee.scratch.path("plain.o"));
        verify(&debuggee.scratch.path("old.o"));
    }
}
