//! Says for each attribute whether rcc honours, ignores or refuses it.

use rcc_ir::{
    Extension, Flags, FloatUse, FramePointer, Inlining, Passing, StackProbe, StackProtection,
};

use super::Verdict::{self, Harmless, Honoured, Refused, RefusedInBody, Unknown};
use crate::module::attributes::{CallFlags, FunctionAttributes, MEMORY_WRITES, stack_probe};
use crate::module::{ParameterAttributes, intern_name};

/// Takes the keyword's argument, or 0.
type KeywordAction = fn(&mut FunctionAttributes, u64);

#[rustfmt::skip]
pub fn function_keyword(name: &[u8]) -> Verdict<KeywordAction> {
    match name {
        b"align" => Honoured(|all, bytes| all.alignment = bytes as u32),
        b"alignstack" => Honoured(|all, bytes| all.align_frame(bytes as u32)),
        b"alwaysinline" => Honoured(|all, _| all.steer_inlining(Inlining::Always)),
        b"cold" => Honoured(|all, _| all.make_cold()),
        b"fn_ret_thunk_extern" => Honoured(|all, _| all.kept.hardening.returns_through_thunk = true),
        b"hot" => Honoured(|all, _| all.kept.is_hot = true),
        b"inlinehint" => Honoured(|all, _| all.steer_inlining(Inlining::Hinted)),
        b"memory" => Honoured(|all, kinds| all.at_call.flags.set(CallFlags::WRITES_NOTHING, kinds & MEMORY_WRITES == 0)),
        b"naked" => Honoured(|all, _| all.kept.is_naked = true),
        b"nobuiltin" => Honoured(|all, _| all.at_call.flags |= CallFlags::NOT_BUILTIN),
        b"nocf_check" => Honoured(|all, _| all.make_untracked()),
        b"noduplicate" => Honoured(|all, _| all.at_call.flags |= CallFlags::UNIQUE),
        b"noimplicitfloat" => Honoured(|all, _| all.limit_floats(FloatUse::Explicit)),
        b"noinline" => Honoured(|all, _| all.steer_inlining(Inlining::Never)),
        b"nomerge" => Honoured(|all, _| all.at_call.flags |= CallFlags::UNMERGEABLE),
        b"nonlazybind" => Honoured(|all, _| all.kept.binds_eagerly = true),
        b"noredzone" => Honoured(|all, _| all.kept.no_red_zone = true),
        b"nounwind" => Honoured(|all, _| all.forbid_unwinding()),
        b"optnone" => Honoured(|all, _| all.kept.no_optimization = true),
        b"optsize" | b"minsize" => Honoured(|all, _| all.kept.optimize_for_size = true),
        b"readnone" | b"readonly" => Honoured(|all, _| all.at_call.flags |= CallFlags::WRITES_NOTHING),
        b"returns_twice" => Honoured(|all, _| all.at_call.flags |= CallFlags::RETURNS_TWICE),
        b"safestack" => Honoured(|all, _| all.kept.hardening.has_safe_stack = true),
        b"shadowcallstack" => Honoured(|all, _| all.kept.hardening.has_shadow_call_stack = true),
        b"ssp" => Honoured(|all, _| all.protect(StackProtection::Buffers)),
        b"sspstrong" => Honoured(|all, _| all.protect(StackProtection::Strong)),
        b"sspreq" => Honoured(|all, _| all.protect(StackProtection::All)),
        b"strictfp" => Honoured(|all, _| all.kept.has_strict_floats = true),
        b"vscale_range" => Honoured(|all, range| all.bound_vscale(range)),
        b"uwtable" => Honoured(|all, _| all.kept.wants_unwind_table = true),
        b"willreturn" => Honoured(|all, _| all.at_call.flags |= CallFlags::ALWAYS_RETURNS),

        // These state facts that rcc does not use, or allow optimisations that it does not make.
        b"allockind" | b"allocsize" | b"argmemonly" | b"builtin" | b"inaccessiblememonly"
        | b"inaccessiblemem_or_argmemonly" | b"mustprogress" | b"nocallback" | b"nocreateundeforpoison"
        | b"nodivergencesource" | b"nofree" | b"norecurse" | b"noreturn" | b"nosync"
        | b"speculatable"  | b"writeonly" => Harmless,
        // These steer passes over the IR, which have run already.
        b"coro_elide_safe" | b"coro_only_destroy_when_complete" | b"optdebug" | b"optforfuzzing" => Harmless,
        // Sanitizers and profilers have put their code into the IR already.
        b"disable_sanitizer_instrumentation" | b"noprofile" | b"nosanitize_bounds" | b"nosanitize_coverage"
        | b"sanitize_address" | b"sanitize_alloc_token" | b"sanitize_hwaddress" | b"sanitize_memory"
        | b"sanitize_numerical_stability" | b"sanitize_realtime" | b"sanitize_realtime_blocking" | b"sanitize_thread"
        | b"sanitize_type" | b"skipprofile" => Harmless,
        // These forbid what rcc never does: moving or copying a call, or treating an access to null
        // as undefined.
        b"convergent" | b"null_pointer_is_valid" => Harmless,
        // LLVM stopped making such tables long ago.
        b"jumptable" => Harmless,

        b"hybrid_patchable" | b"presplitcoroutine" | b"sanitize_memtag" | b"speculative_load_hardening" => RefusedInBody,
        b"preallocated" => Refused,
        _ => Unknown,
    }
}

/// Takes the attribute's name and value. Returns `None` if the value cannot be honoured.
type StringAction = fn(&mut FunctionAttributes, &str, &str) -> Option<()>;

/// Makes a row whose action cannot fail.
macro_rules! set {
    (|$all:ident, $value:pat_param| $action:expr) => {
        Honoured(|$all, _, $value| {
            $action;
            Some(())
        })
    };
}

/// The verdict on a string attribute of a function or a variable.
#[rustfmt::skip]
pub fn function_string(name: &str, value: &str) -> Verdict<StringAction> {
    match name {
        "target-cpu" => set!(|all, cpu| all.kept.cpu = Some(cpu.to_owned())),
        "target-features" => set!(|all, features| all.kept.features = Some(features.to_owned())),
        "tune-cpu" => set!(|all, cpu| all.kept.tuning.cpu = Some(cpu.to_owned())),
        "prefer-vector-width" => set!(|all, bits| all.kept.tuning.preferred_vector_bits = bits.parse().ok()),
        "min-legal-vector-width" => set!(|all, bits| all.kept.tuning.needed_vector_bits = bits.parse().ok()),
        "frame-pointer" => Honoured(|all, _, policy| all.keep_frame_pointer(policy)),
        "no-frame-pointer-elim" if is_on(value) => set!(|all, _| all.kept.frame_pointer = FramePointer::All),
        "no-frame-pointer-elim-non-leaf" => {
            set!(|all, _| all.kept.frame_pointer = all.kept.frame_pointer.max(FramePointer::NonLeaf))
        }
        "stackrealign" => set!(|all, _| all.kept.realigns_stack = true),
        "no-jump-tables" => set!(|all, value| all.kept.no_jump_tables = is_on(value)),
        "disable-tail-calls" => set!(|all, value| all.kept.forbids_tail_calls = is_on(value)),
        "no_callee_saved_registers" => set!(|all, _| all.at_call.flags |= CallFlags::SAVES_NO_REGISTERS),
        "no_caller_saved_registers" => set!(|all, _| all.at_call.flags |= CallFlags::SAVES_ALL_REGISTERS),
        "use-soft-float" if is_on(value) => set!(|all, _| all.limit_floats(FloatUse::None)),
        "no-builtins" => set!(|all, _| all.kept.forbids_builtins = true),
        _ if name.starts_with("no-builtin-") => Honoured(|all, name, _| all.forbid_builtin(name)),

        "warn-stack-size" => Honoured(|all, _, bytes| bytes.parse().ok().map(|it| all.kept.stack_limit = Some(it))),
        "dontcall-error" => set!(|all, text| all.kept.error_if_called = Some(text.to_owned())),
        "dontcall-warn" => set!(|all, text| all.kept.warning_if_called = Some(text.to_owned())),

        "implicit-section-name" => set!(|all, name| all.kept.sections.code = Some(intern(name))),
        "bss-section" => set!(|all, name| all.kept.sections.zeros = Some(intern(name))),
        "data-section" => set!(|all, name| all.kept.sections.data = Some(intern(name))),
        "rodata-section" => set!(|all, name| all.kept.sections.constants = Some(intern(name))),
        "relro-section" => set!(|all, name| all.kept.sections.relocated_constants = Some(intern(name))),

        "stack-protector-buffer-size" => {
            Honoured(|all, _, bytes| bytes.parse().ok().map(|it| all.kept.hardening.buffer_bytes = Some(it)))
        }
        "probe-stack" => set!(|all, how| all.kept.hardening.probe = stack_probe(how.as_bytes())),
        "stack-probe-size" => Honoured(|_, _, bytes| (bytes.parse::<i64>().ok()? >= StackProbe::INTERVAL).then_some(())),
        "branch-target-enforcement" => set!(|all, value| all.kept.hardening.marks_branch_targets = Some(is_on(value))),
        "sign-return-address" => Honoured(|all, _, scope| all.sign_return_address(scope)),
        "sign-return-address-key" => Honoured(|all, _, key| all.choose_signing_key(key)),
        "zero-call-used-regs" => Honoured(|all, _, which| all.clear_registers(which)),

        "instrument-function-entry" | "instrument-function-entry-inlined" => {
            set!(|all, name| all.kept.instrumentation.entry = routine(name))
        }
        "instrument-function-exit" | "instrument-function-exit-inlined" => {
            set!(|all, name| all.kept.instrumentation.exit = routine(name))
        }
        "fentry-call" => set!(|all, value| all.kept.instrumentation.calls_tracer = is_on(value)),
        "mnop-mcount" => set!(|all, value| all.kept.instrumentation.omits_tracer_call = is_on(value)),
        "mrecord-mcount" => set!(|all, value| all.kept.instrumentation.lists_tracer_call = is_on(value)),
        "patchable-function-prefix" => {
            Honoured(|all, _, count| count.parse().ok().map(|it| all.kept.instrumentation.padding_before = it))
        }
        "patchable-function-entry" => {
            Honoured(|all, _, count| count.parse().ok().map(|it| all.kept.instrumentation.padding_after = it))
        }
        "patchable-function-entry-section" => set!(|all, name| all.kept.instrumentation.patch_section = routine(name)),
        "trap-func-name" => set!(|all, name| all.at_call.trap_routine = routine(name)),

        // These allow inexact floats, or say how the program has set up the processor. rcc's floats
        // are exact in any case.
        "approx-func-fp-math" | "correctly-rounded-divide-sqrt-fp-math" | "denormal-fp-math" | "denormal-fp-math-f32"
        | "less-precise-fpmad" | "no-infs-fp-math" | "no-nans-fp-math" | "no-signed-zeros-fp-math"
        | "no-trapping-math" | "reciprocal-estimates" | "unsafe-fp-math" => Harmless,
        // This only tunes the code.
        "tls-load-hoist" => Harmless,
        // These steer passes over the IR, which have run already.
        "alloc-family" | "alloc-variant-zeroed" | "call-inline-cost" | "call-threshold-bonus"
        | "cfi-canonical-jump-table" | "counting-function" | "fmv-features" | "function-inline-cost"
        | "function-inline-cost-multiplier" | "function-inline-threshold" | "gc-leaf-function" | "hwasan-abi"
        | "inline-remark" | "kernel" | "llvm.assume" | "memprof" | "modular-format" | "profile-checksum-mismatch"
        | "profile-sample-accurate" | "sample-profile-suffix-elision-policy" | "sanitize_thread_no_checking_at_run_time"
        | "thinlto-internalize" | "uniform-work-group-size" | "use-sample-profile" | "vector-function-abi-variant" => {
            Harmless
        }
        // This offers a vector variant to the vectoriser, which has run already.
        _ if is_vector_variant(name) => Harmless,
        // These serve the passes of Julia, Enzyme and Objective-C.
        "julia.constgv" | "julia.fsig" | "julia.retry_load" | "enzyme_inactive" | "enzymejl_world"
        | "objc_arc_inert" => Harmless,
        // These forbid what rcc never does, or does only where the code would otherwise fault:
        // outlining code, realigning a frame, or treating an access to null as undefined.
        "nooutline" | "no-realign-stack" | "null-pointer-is-valid" => Harmless,
        // rcc's code suits a guarded control stack in any case. The module's flag marks the object.
        "guarded-control-stack" => Harmless,
        // rcc reaches thread-local variables through the thread pointer, and never through the
        // segment.
        "indirect-tls-seg-refs" => Harmless,
        // These concern only other systems.
        "backchain" | "guard_nocf" | "no-inline-line-tables" | "no-stack-arg-probe" | "safeseh" | "thunk" => Harmless,
        // These only adjust XRay, which is refused where it is asked for.
        "xray-ignore-loops" | "xray-log-args" | "xray-skip-entry" | "xray-skip-exit" => Harmless,
        // With these values, they ask for nothing.
        "branch-protection-pauth-lr" | "function-instrument" | "no-frame-pointer-elim" | "split-stack"
        | "use-soft-float" if !is_on(value) => Harmless,

        "aarch64-jump-table-hardening" | "aarch64_new_za" | "aarch64_new_zt0" | "aarch64_pstate_sm_body"
        | "aarch64_pstate_sm_compatible" | "aarch64_pstate_za_new" | "aarch64_za_state_agnostic"
        | "branch-protection-pauth-lr" | "coroutine.presplit" | "function-instrument" | "interrupt"
        | "loader-replaceable" | "patchable-function" | "ptrauth-auth-traps" | "ptrauth-calls"
        | "ptrauth-indirect-gotos" | "ptrauth-returns" | "split-stack" | "xray-instruction-threshold" => RefusedInBody,
        // A caller of such a function must change the processor's mode, or have SME's state itself.
        "aarch64_in_za" | "aarch64_in_zt0" | "aarch64_inout_za" | "aarch64_inout_zt0" | "aarch64_out_za"
        | "aarch64_out_zt0" | "aarch64_preserves_za" | "aarch64_preserves_zt0" | "aarch64_pstate_sm_enabled"
        | "aarch64_pstate_za_preserved" | "aarch64_pstate_za_shared" | "aarch64_zt0_undef" => Refused,
        _ => Unknown,
    }
}

fn is_on(value: &str) -> bool {
    !matches!(value, "0" | "none" | "false" | "xray-never")
}

fn intern(name: &str) -> &'static str {
    intern_name(name.as_bytes())
}

fn routine(name: &str) -> Option<&'static str> {
    (!name.is_empty()).then(|| intern(name))
}

/// Whether `name` is mangled as the vector function ABI says: an instruction set, a mask, a length,
/// the parameters, and the scalar function. OpenMP's `declare simd` makes attributes of such names.
fn is_vector_variant(name: &str) -> bool {
    match name.as_bytes() {
        [
            b'_',
            b'Z',
            b'G',
            b'V',
            _,
            b'M' | b'N',
            b'1'..=b'9' | b'x',
            rest @ ..,
        ] => rest.contains(&b'_'),
        _ => false,
    }
}

/// Takes the keyword's argument, or 0.
type ParameterAction = fn(&mut ParameterAttributes, u64) -> Result<(), String>;

/// Makes a row that sets one field.
macro_rules! set_field {
    ($field:ident = $value:expr) => {
        Honoured(|all, _| {
            all.$field = $value;
            Ok(())
        })
    };
}

/// The readers take `byval` and `elementtype` themselves, since those have a type.
#[inline]
#[rustfmt::skip]
pub fn parameter_keyword(name: &[u8]) -> Verdict<ParameterAction> {
    match name {
        b"align" => Honoured(|all, bytes| all.align(bytes as u32)),
        b"alignstack" => Honoured(|all, bytes| all.align_on_stack(bytes as u32)),
        b"inreg" => set_field!(is_in_register = true),
        b"nest" => set_field!(passing = Passing::StaticChain),
        b"signext" => set_field!(extension = Extension::Sign),
        b"sret" => set_field!(passing = Passing::ResultAddress),
        b"swiftasync" => set_field!(passing = Passing::AsyncContext),
        b"swifterror" => set_field!(passing = Passing::Error),
        b"swiftself" => set_field!(passing = Passing::Context),
        b"zeroext" => set_field!(extension = Extension::Zero),

        // Only the optimiser uses these.
        b"dereferenceable" => Honoured(|all, bytes| all.make_readable(bytes)),
        b"noalias" => Honoured(|all, _| all.promise(Flags::UNALIASED)),
        b"nonnull" => Honoured(|all, _| all.promise(Flags::NON_ZERO)),
        b"noundef" => Honoured(|all, _| all.promise(Flags::DEFINED)),
        b"readonly" => Honoured(|all, _| all.promise(Flags::READ_ONLY)),

        // These state facts that rcc does not use.
        b"allocalign" | b"allocptr" | b"captures" | b"dead_on_return" | b"dead_on_unwind" | b"dereferenceable_or_null"
        | b"immarg" | b"initializes" | b"nocapture" | b"nofpclass" | b"nofree" | b"range" | b"readnone" | b"returned"
        | b"writable" | b"writeonly" => Harmless,
        // Such a value is passed as a plain one is.
        b"byref" | b"noext" => Harmless,

        b"inalloca" | b"preallocated" => Refused,
        _ => Unknown,
    }
}

pub fn parameter_string(name: &str) -> Verdict<()> {
    match name {
        // These serve the passes of Julia and Enzyme.
        "gcstack" | "julia.return_roots" | "enzyme_inactive" | "enzyme_type" => Harmless,
        _ => Unknown,
    }
}
