//! Commands of `rcc cc` that must leave the same files, and print the same messages, as clang does.

use rayon::prelude::*;

use crate::Project;

/// Shows all files, and the contents of those that do not hold code.
const SHOW: &str = "find . ! -type d | sort; find . -name '*.d' -o -name '*.gcno' -o -name j | sort | xargs cat -v </dev/null";

/// Each script gets the compiler as `$CC`. Both runs are in the same folder, since some files
/// record it.
fn assert_like_clang(scripts: &[&str]) {
    scripts.par_iter().for_each(|script| {
        let project = Project::copy_of("make");
        project
            .scratch
            .write("empty.s", ".section .note.GNU-stack,\"\",%progbits\n");
        project
            .scratch
            .write("unused.c", "int main(void) { int unused; }\n");
        let [ours, theirs] = ["rcc cc clang", "clang"].map(|compiler| {
            let setup =
                "rm -rf work; mkdir -p work/sub; cp *.[chs] work; cd work; cp primes.h sub; cp primes.c sub/text";
            let finished = project.shell(&format!("{setup}; {script}; {SHOW}")).variable("CC", compiler).finish();
            String::from_utf8_lossy(&finished.stdout).into_owned() + &finished.stderr
        });
        assert_eq!(ours, theirs, "{script}");
    });
}

#[test]
fn every_shape_of_call() {
    assert_like_clang(&[
        "$CC -Werror -c main.c primes.c empty.s -MD",
        "$CC -Werror -c -x c sub/text -Wa,--noexecstack -osub/text.o -MMD",
        "$CC -c -x c - -o piped.o <main.c",
        "cat main.c | $CC -c -I. -x c /dev/stdin -o piped.o",
        "$CC -S main.c",
        "$CC -Werror -MD main.c -x c sub/text -x none empty.s -o sub/sieve -lm; sub/sieve",
        "$CC -c main.c -o /dev/null",
        "$CC -c main.c -o no-extension -MD",
        "$CC -c -- main.c",
        "$CC -E main.c -o main.i",
        "$CC -fsyntax-only main.c",
        "$CC -c -emit-llvm main.c",
        "$CC -c -Xclang -emit-llvm main.c; head -1 main.o",
        "$CC -x c-header primes.h -o primes.pch; $CC -include-pch primes.pch -c unused.c",
        "$CC -### -c main.c",
        "$CC -dumpmachine; $CC --version",
        "ln -s real.o main.o; $CC -c main.c",
    ]);
}

#[test]
fn messages() {
    assert_like_clang(&[
        "$CC -Wall -c unused.c -lm",
        "$CC -Wall -S unused.c -lm",
        "$CC -Wall -Werror -c unused.c || echo $?",
        "$CC -Werror -S main.c -lm || echo $?",
        "$CC -c missing.c || echo $?",
        "$CC -c main.c -fno-such-flag || echo $?",
        "TERM=xterm script -qec \"$CC -Wall -c unused.c; $CC -Wall -S unused.c -lm\" /dev/null",
        "$CC -v -S main.c 2>&1 | grep -v in-process",
    ]);
}

#[test]
fn response_files() {
    assert_like_clang(&[
        "echo '-c main.c -o #x.o' >r; $CC @r",
        r#"printf %s '-c main.c -o "a\ b.o"' >r; $CC @r"#,
        r"printf '\357\273\277-c\r\nmain.c' >r; $CC @r",
        r"printf '\377\376' >r; printf %s '-c main.c' | iconv -t UTF-16LE >>r; $CC @r",
        "echo '-c main.c' | $CC @/dev/stdin",
        "$CC main.c primes.c -lm -Xlinker -rpath -Xlinker @origin",
    ]);
}

#[test]
fn side_files() {
    assert_like_clang(&[
        "$CC -c main.c -o sub/x.o -MJ j",
        "$CC -MJ j main.c primes.c -lm; sed -i 's/[^\"]*-[0-9a-f]*[.]o/TEMPORARY/g' j",
        "$CC --write-dependencies -c main.c -o x.o",
        "$CC -Wp,-MMD,sub/x.d -c main.c -o 'with space.o'",
        "$CC -MD -MF - -c main.c",
        "$CC -c -save-temps main.c; grep -c '^main:' main.s",
        "$CC -ftime-trace -fsave-optimization-record -save-temps=obj main.c primes.c -lm -o sub/x",
        "$CC -O2 -ftime-trace -fsave-optimization-record --serialize-diagnostics x.dia -c main.c -o sub/x.o",
        "$CC-15 -ftime-trace -S main.c -o x.s",
        "$CC --coverage -fprofile-dir=elsewhere main.c primes.c -lm -o x; ./x",
        "ln -s real.o x.o; $CC --coverage -c main.c -o x.o; strings x.o | grep 'gcda$'",
        "$CC -O2 -fstack-usage -c main.c -o sub/x.o; cut -f1,3 sub/x.su",
        "echo 'void g(char *); void f(int n) { char b[n]; g(b); }' >v.c; $CC -fstack-usage -S v.c; cut -f1,3 v.su",
        "$CC -g -fstack-usage main.c primes.c -lm -o x; cut -f1,3 *.su",
        "$CC -c -frecord-command-line main.c; readelf -p .GCC.command.line main.o",
        "$CC -c -g -grecord-command-line main.c; llvm-dwarfdump-22 main.o | grep -o ' -c -g .*'",
        "$CC -c -gdwarf-3 -gdwarf-aranges main.c; llvm-dwarfdump-22 -a main.o | grep -c 'version = 0x0003\\|Range Header'",
        "$CC -c -g -gembed-source main.c; llvm-dwarfdump-22 --debug-line main.o | grep -m1 source:",
        "$CC -c -g -gsplit-dwarf main.c -o sub/x.o; llvm-dwarfdump-22 sub/x.o | grep dwo_name",
        "$CC -g -gsplit-dwarf main.c primes.c -lm -o sub/x",
        "$CC -c -g -gsplit-dwarf=single main.c; llvm-dwarfdump-22 main.o | grep -m1 dwo_name",
    ]);
}
