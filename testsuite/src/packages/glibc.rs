//! Preprocesses the assembly of glibc as its build would for the shared C library, without
//! configuring or building it.

use std::fs;

use super::Machine::{AArch64, I386, X86_64};
use super::{Build, Machine, Source};
use crate::files_in;

/// The folders of `sysdeps/` in which headers are sought, in order. `@` is the folder of Linux.
fn system_folders(machine: Machine) -> Vec<String> {
    let (for_linux, for_processor) = match machine {
        X86_64 => (
            "@/x86_64/64 @/x86_64 @/x86/include @/x86 x86/nptl @/wordsize-64 x86_64/nptl",
            "unix/x86_64 unix posix x86_64/64 x86_64/fpu/multiarch x86_64/fpu x86/fpu x86_64/multiarch x86_64 \
             x86/include x86 wordsize-64 ieee754/float128 ieee754/ldbl-96/include ieee754/ldbl-96",
        ),
        I386 => (
            "@/i386/i686 i386/i686/nptl @/i386 @/x86/include @/x86 x86/nptl i386/nptl",
            "unix/i386 unix posix i386/i686/fpu/multiarch i386/i686/fpu i386/i686/multiarch i386/i686 i386/fpu \
             x86/fpu i386 x86/include x86 wordsize-32 ieee754/float128 ieee754/ldbl-96/include ieee754/ldbl-96",
        ),
        AArch64 => (
            "@/aarch64 aarch64/nptl @/generic @/wordsize-64",
            "unix posix aarch64/fpu aarch64/multiarch aarch64 wordsize-64 ieee754/ldbl-128",
        ),
    };
    let all = format!(
        "{for_linux} @/include @ nptl pthread gnu {for_processor} ieee754/dbl-64 ieee754/flt-32 ieee754 generic"
    );
    let path = |folder: &str| format!("sysdeps/{}", folder.replace('@', "unix/sysv/linux"));
    all.split_whitespace().map(path).collect()
}

fn write_configuration(build: &Build) {
    let enabled = "HAVE_AARCH64_BTI HAVE_AARCH64_SVE_ASM HAVE_IFUNC PTHREAD_IN_LIBC USE_MULTIARCH \
        HAVE_ASM_SET_DIRECTIVE";
    let enable = |name| format!("#undef {name}\n#define {name} 1\n");
    let settings: String = enabled.split_whitespace().map(enable).collect();
    build
        .generated
        .write("config.h", build.read("config.h.in") + &settings);

    let modules = ["LIBS_BEGIN", "libc", "libm", "libmvec", "rtld"]
        .iter()
        .zip(1..);
    let modules = modules.map(|(name, number)| format!("#define MODULE_{name} {number}\n"));
    build
        .generated
        .write("libc-modules.h", modules.collect::<String>());

    fs::create_dir(build.generated.path("gnu")).unwrap();
    let unused = "abi-versions first-versions ldbl-compat-choose libc-abis gnu/lib-names";
    for header in unused.split(' ') {
        build.generated.write(&format!("{header}.h"), "");
    }
}

/// A `.sym` file has the names of constants with their expressions in C, among lines for the
/// preprocessor. This makes the header that gives their values to assembly.
fn write_constants(build: &Build, flags: &[String], file: &str) {
    let statement = |(number, line): (usize, &str)| match line.trim() {
        line if line.starts_with('#') => format!("{line}\n"),
        line if line.is_empty() || line.starts_with("--") => String::new(),
        line => {
            let (name, value) = line.split_once(char::is_whitespace).unwrap_or((line, line));
            format!(
                "void f{number}(void) {{ asm(\"#define {name} %c0\" :: \"i\"((long) ({value}))); }}\n"
            )
        }
    };
    let text = build.read(file).replace("\\\n", "");
    let program: String = text.lines().enumerate().map(statement).collect();
    let program = build.generated.write("constants.c", program);
    let compiled = build
        .gcc()
        .args(flags)
        .args(["-O1", "-S", "-o-"])
        .arg(program)
        .run();
    let definitions = compiled
        .split_inclusive('\n')
        .filter(|line| line.contains("#define"));
    let header = file.rsplit('/').next().unwrap().replace(".sym", ".h");
    build
        .generated
        .write(&header, definitions.collect::<String>());
}

pub fn sources(build: &Build) -> Vec<Source> {
    write_configuration(build);
    let mut folders = system_folders(build.machine);
    folders.retain(|folder| build.root.join(folder).exists());
    let searched = ["include"]
        .into_iter()
        .chain(folders.iter().map(String::as_str));
    let searched = searched.chain([".", "libio", "nptl", "elf", "math"]);
    let mut flags: Vec<_> = searched.map(|folder| format!("-I{folder}")).collect();
    let others = "-D_LIBC_REENTRANT -DSHARED -DMODULE_NAME=libc -DTOP_NAMESPACE=glibc \
        -includelibc-modules.h -includeinclude/libc-symbols.h";
    flags.extend(others.split_whitespace().map(String::from));

    // Of two files with one name, that of the earlier folder counts, so it is written last.
    for folder in folders.iter().rev() {
        for path in files_in(&build.root.join(folder)) {
            if path.extension().is_some_and(|it| it == "sym") {
                write_constants(build, &flags, &path.display().to_string());
            }
        }
    }

    flags.push("-DASSEMBLER".into());
    let own_folder = format!("/{}/", build.machine.name());
    let is_foreign = |name: &str| {
        ["/mach/", "/bsd/", "/x32/"]
            .iter()
            .any(|it| name.contains(it))
    };
    let mut files = build.find("sysdeps", "S");
    files.retain(|name| name.contains(&own_folder) && !is_foreign(name));
    let for_loader = [&flags[..], &["-DMODULE_NAME=rtld".into()]].concat();
    let preprocess = |name: &String| match name.contains("/rtld-") {
        true => build.preprocessed(name, &for_loader),
        false => build.preprocessed(name, &flags),
    };
    files.iter().map(preprocess).collect()
}
