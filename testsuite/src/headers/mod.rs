//! Calls the functions and macros of clang's vendor headers, and compares rcc's build of those calls
//! with llc's. All that is known of a header is read from it, or asked of clang.

mod calls;
mod declarations;

use std::collections::HashSet;
use std::fmt::Write;
use std::path::PathBuf;

use rayon::prelude::*;

use self::calls::Call;
use crate::trials::{MEMORY_START, Needs, Runner};
use crate::{PLATFORMS, Platform, Scratch, Tool};

/// Some headers that are included together. In its lists of words, a word stands for every name
/// that contains it, and for all the names of each header whose own name does.
pub struct Headers {
    pub name: &'static str,
    platform: Platform,
    needs: Needs,
    files: &'static str,
    /// clang's flags, which enable every feature that the calls need.
    flags: &'static str,
    /// Further flags, for the calls that are only compiled.
    later_flags: &'static str,
    /// The types to try for a parameter of a macro that does not state one.
    usual_types: &'static [&'static str],
    /// Whether a type holds floats. Those get no NaNs, since compilers may choose among NaNs.
    holds_floats: fn(&str) -> bool,
    /// The expression to pass to this name, at this position and for this type, if not just any
    /// value will do.
    fixed_argument: fn(&str, usize, &str) -> Option<String>,
    /// The names that are not called.
    left_out: &'static str,
    /// The names whose calls cannot run, or give results that vary.
    only_compiled: &'static str,
}

pub const HEADERS: &[Headers] = &[
    Headers {
        name: "arm",
        platform: PLATFORMS[1],
        needs: Needs::Nothing,
        fixed_argument: |_, _, _| None,
        files: "arm_neon.h arm_fp16.h arm_acle.h",
        flags: "-march=armv8.7-a+crypto+sha3+sm4+fp16+fp16fml+memtag+rng+ls64+rcpc3+faminmax+lut+gcs",
        later_flags: "",
        usual_types: &["unsigned long"],
        holds_floats: |ty| ty.contains("float") || ty.contains("double"),
        // rcc refuses FP8 and the matrices of Armv9.7. The others take strings or need MOPS.
        left_out: "mf8 _fpm vscale vmmlaq_f __arm_rsr __arm_wsr __arm_mops",
        // clang stores the eight bytes of `__arm_mte_exclude_tag` in an `int`, which is undefined.
        only_compiled: "__rndr __wfi __wfe _random_tag _increment_tag _get_tag _exclude_tag __gcspr __gcsss",
    },
    Headers {
        name: "sve",
        platform: PLATFORMS[1],
        needs: Needs::Sve,
        files: "arm_sve.h ",
        flags: "-march=armv9-a+sve2-aes+sve2-sha3+sve2-sm4+sve2-bitperm+i8mm+bf16+f32mm+f64mm",
        later_flags: "",
        usual_types: &[],
        holds_floats: |ty| ty.contains("float"),
        fixed_argument: fixed_argument_of_sve,
        // These are of SME, SVE2.1 or FP8, or the subject of another set.
        left_out: "mf8 _fpm _x2 _x4 _c8 _c16 _c32 _c64 svextq arm_bf16.h",
        // No memory has an address of 32 bits. The others give undefined values.
        only_compiled: "u32base svundef ",
    },
    Headers {
        name: "x86",
        platform: PLATFORMS[0],
        needs: Needs::Avx512,
        fixed_argument: |_, _, _| None,
        files: "x86intrin.h",
        flags: "-march=icelake-server",
        later_flags: "-march=diamondrapids -mno-apxf -mno-avx10.1 -mavx512fp16 -mavx512bf16 -mavx512vp2intersect -mfma4 \
        -mwidekl -mrtm -mmwaitx -mclzero -mrdpru -mraoint -mhreset -musermsr",
        usual_types: &["int", "__m128i", "__m256i", "__m512i"],
        holds_floats: |ty| {
            let is_vector = ty.contains("__m128") || ty.contains("__m256") || ty.contains("__m512");
            is_vector && !ty.ends_with('i') || ty.contains("float") || ty.contains("double")
        },
        left_out: concat!(
            // rcc refuses these.
            "amx avx10 sm4evex movrs_avx xop tbm lwp ",
            // These are statements or helpers, or need particular memory.
            "mm_malloc _MM_EXTRACT _MM_TRANSPOSE __SSC_MARK align_value sgx pconfig ",
            // clang accepts constants for these that mean nothing.
            "cmpccxadd _mm256_getmant_p _sh_mask comi_sh comi_round_s mask3_fmsub_round_s mask3_fnmsub_round_s ",
            "maskz_fcmadd_round_sch maskz_fmadd_round_sch",
        ),
        only_compiled: concat!(
            // The emulator lacks these.
            "fp16 bf16 vp2intersect avxvnni avxifma avxneconvert sha512 sm3 sm4 ammintrin fma4 keylocker raoint ",
            "movdir movrs enqcmd cldemote clzero clwb clflushopt prfchi waitpkg mwaitx uintr usermsr rtm xtest ",
            "tsxldtrk pku rdpru rdpid ptwrite cetintrin serialize hreset ",
            // These trap, change the processor's state, or give results that vary or are partly undefined.
            "invpcid wbnoinvd wbinvd xsave fxsr rdrand rdseed rdtsc rdpmc eflags sbase_ _mm_monitor _mm_mwait ",
            "gather scatter _MM_SET_ setcsr __bsr _bit_scan_reverse 128_pd256 128_ps256 128_si256 ",
            // llc 22 exchanges a factor and the addend when it folds a load into these.
            "_mm_maskz_fmadd_ _mm_maskz_fmsub_ _mm_maskz_fnmadd_ _mm_maskz_fnmsub_",
        ),
    },
];

/// Keeps accesses within the runner's memory, and leaves no lane undefined.
fn fixed_argument_of_sve(name: &str, position: usize, ty: &str) -> Option<String> {
    let is_scattered = name.contains("gather") || name.contains("scatter");
    let lanes = || {
        format!(
            "{}{}",
            &ty[2..3].replace('i', "s"),
            &ty[ty.len() - 4..ty.len() - 2]
        )
    };
    Some(match ty {
        "svbool_t" if name.ends_with("_x") => "svptrue_b8()".into(),
        "_Bool" => format!("(in[{position}] & 1)"),
        "int64_t" if is_scattered || name.contains("_vnum") => "(*in & 1)".into(),
        _ if !is_scattered => return None,
        "svuint64_t" if position == 1 => format!("svindex_u64((uint64_t)out + {MEMORY_START}, 9)"),
        _ if position == 2 && !name.contains("base") => format!("svindex_{}(21, -3)", lanes()),
        _ => return None,
    })
}

/// A module of this many calls takes a few seconds.
const CALLS_IN_MODULE: usize = 1000;

/// The reference is llc's build at the first of these levels.
const LEVELS: [&str; 2] = ["-O2", "-O0"];

#[derive(Default)]
pub struct Report {
    pub functions: usize,
    pub macros: usize,
    pub left_out: usize,
    pub calls: usize,
    pub only_compiled: usize,
    pub faults: Vec<String>,
}

fn is_listed(words: &str, name: &str, file: &str) -> bool {
    words
        .split_whitespace()
        .any(|word| name.contains(word) || file.contains(word))
}

impl Headers {
    /// Checks one in every `step` names.
    pub fn check(&self, step: usize) -> Report {
        let scratch = Scratch::default();
        let all = declarations::read(self).into_iter().step_by(step);
        let (left_out, taken): (Vec<_>, Vec<_>) = all.partition(|declaration| {
            is_listed(self.left_out, &declaration.name, &declaration.file)
        });
        let (calls, uncalled) = calls::find(self, &taken);
        let calls = match self.needs {
            // Its header also declares what later extensions add.
            Needs::Sve => calls::enabled(self, calls),
            _ => calls,
        };
        let called: HashSet<_> = calls.iter().map(|call| call.name).collect();
        let (running, only_compiled): (Vec<_>, Vec<_>) = calls
            .into_iter()
            .partition(|call| !is_listed(self.only_compiled, call.name, call.file));
        let modules = only_compiled.par_chunks(CALLS_IN_MODULE);
        modules.for_each(|calls| self.compile(calls));
        let runner = Runner::new(self.platform, self.needs, &scratch);
        let modules = running.par_chunks(CALLS_IN_MODULE);
        let mut faults: Vec<_> = modules
            .flat_map(|calls| self.differences(calls, &runner))
            .collect();
        faults.extend(uncalled.iter().map(|name| format!("{name} has no call")));
        let macros = taken.iter().filter(|it| it.is_macro).count();
        Report {
            functions: called.len() + uncalled.len() - macros,
            macros,
            left_out: left_out.len() + taken.len() - called.len() - uncalled.len(),
            calls: running.len() + only_compiled.len(),
            only_compiled: only_compiled.len(),
            faults,
        }
    }

    /// clang, about to read a source that is these headers and then `text`.
    fn clang(&self, text: &str, scratch: &Scratch) -> Tool {
        let files = self.files.split_whitespace();
        let includes = files.flat_map(|file| ["-include", file]);
        self.platform
            .clang()
            .args(["-ffreestanding", "-w"])
            .args(self.flags.split_whitespace())
            .args(includes)
            .arg(scratch.write("calls.c", text))
    }

    fn compile(&self, calls: &[Call]) {
        let scratch = Scratch::default();
        for level in LEVELS {
            let module = self.module(calls, self.later_flags, level, &scratch);
            let rcc = self.platform.rcc().args([level, "-filetype=obj"]);
            rcc.arg(module)
                .output(&scratch.path("calls.o"))
                .run_silently();
        }
    }

    fn differences(&self, calls: &[Call], runner: &Runner) -> Vec<String> {
        let scratch = Scratch::default();
        let modules = LEVELS.map(|level| self.module(calls, "", level, &scratch));
        let expected = runner.expected_of(&modules[0]);
        assert_eq!(expected.lines().count(), calls.len());
        let builds = LEVELS.iter().zip(&modules);
        builds
            .flat_map(|(level, module)| {
                runner.differences(module, &[level, "-filetype=obj"], &expected)
            })
            .collect()
    }

    fn module(&self, calls: &[Call], flags: &str, level: &str, scratch: &Scratch) -> PathBuf {
        let module = scratch.path(&format!("calls{level}.bc"));
        self.clang(&self.source(calls), scratch)
            .args(flags.split_whitespace())
            .args(["-c", "-emit-llvm", "-fPIE", level])
            .args(["-fno-strict-aliasing", "-ffp-contract=off"])
            .output(&module)
            .run();
        module
    }

    /// A function for each call, and the runner's list of them.
    fn source(&self, calls: &[Call]) -> String {
        let mut text = String::from(KEEP);
        let mut trials = String::new();
        for (number, call) in calls.iter().enumerate() {
            let function = format!("call{number}_{}", call.name);
            let expression = call.expression(self);
            writeln!(
                text,
                "void {function}{PARAMETERS} {{ KEEP({expression}); }}"
            )
            .unwrap();
            writeln!(trials, "\"{call}\", {function},").unwrap();
        }
        text + &format!("const void *const trials[] = {{\n{trials}0}};\n")
    }
}

const PARAMETERS: &str = "(const char *in, char *out)";

/// Stores the value of an expression, unless that is `void`.
const KEEP: &str = "\
#define IS_VOID(e) __builtin_types_compatible_p(__typeof__(e), void)
#define KEEP(e) __auto_type kept = __builtin_choose_expr(IS_VOID(e), ((e), 0), (e)); *(__typeof__(kept) *)out = kept
";
