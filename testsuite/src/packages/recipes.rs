//! Turns each package's assembly into plain text, with the least configuration that it needs.

use super::Machine::{AArch64, I386, X86_64};
use super::{Build, Source};
use crate::Tool;

/// Preprocesses the files, but for those that only others include.
fn preprocess_all(
    build: &Build,
    files: Vec<String>,
    parts: &[&str],
    flags: &[&str],
) -> Vec<Source> {
    let is_whole = |name: &&String| !parts.iter().any(|part| name.ends_with(part));
    let wholes = files.iter().filter(is_whole);
    wholes.map(|name| build.preprocessed(name, flags)).collect()
}

pub fn libffi(build: &Build) -> Vec<Source> {
    let (target, folder, names): (_, _, &[_]) = match build.machine {
        X86_64 => ("X86_64", "src/x86", &["unix64", "win64"]),
        I386 => ("X86", "src/x86", &["sysv"]),
        AArch64 => ("AARCH64", "src/aarch64", &["sysv"]),
    };
    let header = build
        .read("include/ffi.h.in")
        .replace("@TARGET@", target)
        .replace("@HAVE_LONG_DOUBLE@", "1")
        .replace("@FFI_EXEC_TRAMPOLINE_TABLE@", "0");
    build.generated.write("ffi.h", header);
    build
        .generated
        .write("fficonfig.h", "#define FFI_HIDDEN(name) .hidden name\n");
    let flags = [
        "-Iinclude",
        &format!("-I{folder}"),
        "-DHAVE_AS_CFI_PSEUDO_OP",
        "-DHAVE_AS_X86_PCREL",
        "-DHAVE_AS_X86_64_UNWIND_SECTION_TYPE",
        "-DHAVE_HIDDEN_VISIBILITY_ATTRIBUTE",
        "-DFFI_EXEC_STATIC_TRAMP",
        "-DEH_FRAME_FLAGS=\"a\"",
    ];
    let files = names.iter().map(|name| format!("{folder}/{name}.S"));
    preprocess_all(build, files.collect(), &[], &flags)
}

pub fn x264(build: &Build) -> Vec<Source> {
    let configuration = "#define HAVE_AS_FUNC 1\n#define BIT_DEPTH 8\n#define HIGH_BIT_DEPTH 0\n";
    build.generated.write("config.h", configuration);
    let mut files = build.find("common/aarch64", "S");
    files.push("tools/checkasm-aarch64.S".into());
    preprocess_all(build, files, &["/asm.S"], &["-I."])
}

pub fn dav1d(build: &Build) -> Vec<Source> {
    let configuration = "#define ARCH_AARCH64 1\n#define HAVE_AS_FUNC 1\n";
    build.generated.write("config.h", configuration);
    let mut files = build.find("src/arm/64", "S");
    files.push("tests/checkasm/arm/checkasm_64.S".into());
    let flags = ["-I.", "-Isrc/arm/64", "-mbranch-protection=standard"];
    preprocess_all(build, files, &["_tmpl.S", "/util.S"], &flags)
}

pub fn pixman(build: &Build) -> Vec<Source> {
    let mut files = build.find("pixman", "S");
    files.retain(|name| name.contains("arma64"));
    preprocess_all(build, files, &[], &["-Ipixman", "-DPACKAGE"])
}

/// A file of GMP may hold several functions, of which a definition chooses one.
pub fn gmp(build: &Build) -> Vec<Source> {
    let (folder, limb_bits) = match build.machine {
        X86_64 => ("x86_64", 64),
        I386 => ("x86", 32),
        AArch64 => ("arm64", 64),
    };
    let is_arm = build.machine == AArch64;
    let settings = format!(
        "TEXT=.text|DATA=.data|RODATA=.section .rodata|GLOBL=.globl|GLOBL_ATTR=|LABEL_SUFFIX=:|LSYM_PREFIX=.L|\
         GSYM_PREFIX=|GOT_GSYM_PREFIX=|W32=.long|TYPE=.type $1,@$2|SIZE=.size $1,$2|M4WRAP_SPURIOUS=no|\
         ALIGN_LOGARITHMIC={logarithmic}|ALIGN_FILL_0x90={fills}|HAVE_COFF_TYPE=no|WANT_ASSERT=0|\
         WANT_PROFILING=no|WANT_SHLDL_CL=1|SQR_TOOM2_THRESHOLD=32|SIZEOF_UNSIGNED=4|GMP_NAIL_BITS=0|\
         GMP_LIMB_BITS={limb_bits}|GMP_NUMB_BITS={limb_bits}|CONFIG_TOP_SRCDIR=..|LINUX=1|PIC=",
        logarithmic = if is_arm { "yes" } else { "no" },
        fills = if is_arm { "no" } else { "yes" },
    );
    let includes = format!("include(`asm-defs.m4')include(`{folder}/{folder}-defs.m4')");
    let configuration =
        format!("ifdef(`IS_CONFIGURED',,`define(`IS_CONFIGURED')divert(-1){includes}divert`'')");
    build.generated.write("config.m4", configuration);
    // Each file includes `../config.m4`.
    let below = build.generated.path("mpn");
    std::fs::create_dir(&below).unwrap();
    let mut sources = Vec::new();
    for name in build.find(&format!("mpn/{folder}"), "asm") {
        // Other files include these.
        if name.ends_with("shC_n.asm") {
            continue;
        }
        let text = build.read(&name);
        let lists = text.split("MULFUNC_PROLOGUE(").skip(1);
        let functions = lists.flat_map(|rest| rest.split(')').next().unwrap().split_whitespace());
        let mut operations: Vec<_> = functions.map(|it| it.trim_start_matches("mpn_")).collect();
        operations
            .retain(|it| text.contains(&format!("OPERATION_{it}")) || text.contains("include_mpn"));
        // A function that takes a carry comes with the one that does not.
        operations.retain(|it| !it.ends_with("_nc") && !it.ends_with("_1c"));
        if operations.is_empty() {
            operations.extend(name.trim_end_matches(".asm").rsplit('/').next());
        }
        for operation in operations {
            let m4 = Tool::new("m4")
                .args(settings.split('|').map(|setting| format!("-D{setting}")))
                .arg(format!("-DOPERATION_{operation}"))
                .arg("-I")
                .arg(&below)
                .arg(build.root.join(&name))
                .directory(build.root.join("mpn"));
            sources.push(Source {
                name: format!("{name} {operation}"),
                steps: vec![m4],
            });
        }
    }
    sources
}

/// OpenSSL's assembly is printed by Perl scripts, which ask the compiler what the assembler can do.
pub fn openssl(build: &Build) -> Vec<Source> {
    let arguments: &[_] = match build.machine {
        X86_64 => &["elf"],
        I386 => &["elf", "-fPIC", "-DOPENSSL_IA32_SSE2"],
        AArch64 => &["linux64"],
    };
    let is_for_machine = |script: &String| {
        let text = || build.read(script);
        match build.machine {
            _ if script.contains("perlasm/") => false,
            X86_64 => script.contains("keccak1600-avx") || text().contains("x86_64-xlate.pl"),
            I386 => text().contains("\"x86asm.pl\""),
            AArch64 => ["armv8", "armx", "arm64"]
                .iter()
                .any(|it| script.contains(it)),
        }
    };
    let scripts = ["crypto", "engines"]
        .map(|folder| build.find(folder, "pl"))
        .concat();
    let mut sources = Vec::new();
    for script in scripts.into_iter().filter(is_for_machine) {
        let mut names = vec![script.replace('/', "-").replace(".pl", ".S")];
        // On 64-bit machines, the name of its output tells this script which hash to write.
        if script.contains("sha512") && build.machine != I386 {
            names.push(names[0].replace("512", "256"));
        }
        for name in names {
            let output = build.generated.path(&name);
            let perl = Tool::new("perl")
                .arg(&script)
                .args(arguments)
                .arg(&output)
                .variable(
                    "CC",
                    format!("{}-linux-gnu-gcc", build.machine.platform().name),
                )
                .directory(&build.root);
            let steps = vec![perl, build.gcc().args(["-Icrypto", "-E"]).arg(output)];
            sources.push(Source { name, steps });
        }
    }
    sources
}
