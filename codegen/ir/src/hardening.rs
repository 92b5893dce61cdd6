//! Defences against attacks on the stack and on control flow, and other code that goes around a
//! function's body.

/// Which functions get a guard between their arrays and their return address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StackProtection {
    #[default]
    None,
    /// `ssp`: those with a large array of bytes, or a dynamic `alloca`.
    Buffers,
    /// `sspstrong`: those with any array, or with a local whose address is taken.
    Strong,
    /// `sspreq`.
    All,
}

/// How likely a slot is to be overrun. The higher it is, the nearer the slot lies to the guard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    #[default]
    None,
    AddressTaken,
    SmallArray,
    LargeArray,
    /// The guard itself.
    Guard,
}

/// Where the value of stack guards comes from. What is left open is the target's choice.
#[derive(Clone, Copy, Debug, Default)]
pub struct StackGuard {
    /// Whether it is a variable, and not at an offset from the thread pointer or another register.
    pub is_global: Option<bool>,
    pub symbol: Option<&'static str>,
    pub register: Option<&'static str>,
    pub offset: Option<i64>,
}

/// How a growing stack touches each new page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StackProbe {
    Inline,
    Routine(&'static str),
}

impl StackProbe {
    /// The distance between probes.
    pub const INTERVAL: i64 = 4096;
}

/// Which functions sign their return address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signing {
    None,
    /// Those that save it in memory.
    NonLeaf,
    All,
}

/// Which of the registers that a call may destroy are zeroed on return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Clearing {
    pub only_used: bool,
    pub only_integers: bool,
    pub only_arguments: bool,
}

impl Clearing {
    pub const ALL: Self = Self {
        only_used: false,
        only_integers: false,
        only_arguments: false,
    };
}

/// What a function asks for, or its module for those that say nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hardening {
    pub protection: StackProtection,
    /// The size from which an array counts as large.
    pub buffer_bytes: Option<u32>,
    pub probe: Option<StackProbe>,
    /// Whether the targets of indirect calls and jumps start with an instruction that says so.
    pub marks_branch_targets: Option<bool>,
    pub signing: Option<Signing>,
    pub uses_second_key: Option<bool>,
    pub clearing: Option<Clearing>,
    /// `safestack`: the locals that might be overrun lie on a stack of their own.
    pub has_safe_stack: bool,
    /// `shadowcallstack`: the return address is kept on a stack of its own.
    pub has_shadow_call_stack: bool,
    /// `fn_ret_thunk_extern`: each return is a jump to a routine that the program provides.
    pub returns_through_thunk: bool,
}

/// KCFI: an indirect call checks a number that lies before its callee.
#[derive(Clone, Copy, Debug, Default)]
pub struct TypeChecks {
    pub are_enabled: bool,
    /// The header with that number also says how many argument registers the function has.
    pub states_arity: bool,
}

impl Hardening {
    pub fn or(self, defaults: &Self) -> Self {
        Self {
            probe: self.probe.or(defaults.probe),
            marks_branch_targets: self.marks_branch_targets.or(defaults.marks_branch_targets),
            signing: self.signing.or(defaults.signing),
            uses_second_key: self.uses_second_key.or(defaults.uses_second_key),
            ..self
        }
    }
}

bitflags::bitflags! {
    /// What all code of a module is fit for, as the bits of its GNU property note.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Protections: u32 {
        const MARKED_BRANCH_TARGETS = 1;
        /// By a shadow stack, or by signing.
        const CHECKED_RETURNS = 2;
        const GUARDED_CONTROL_STACK = 4;
    }
}

/// What profilers and patchers ask to have added to a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Instrumentation {
    /// The routine to call on entry.
    pub entry: Option<&'static str>,
    pub exit: Option<&'static str>,
    /// "fentry-call": it calls `__fentry__` before its prologue.
    pub calls_tracer: bool,
    /// An instruction of the same size that does nothing takes the place of that call.
    pub omits_tracer_call: bool,
    /// The address of that call goes to the section `__mcount_loc`.
    pub lists_tracer_call: bool,
    /// How many instructions that do nothing lie before the function's address.
    pub padding_before: u16,
    pub padding_after: u16,
    /// The section that lists such padding, if it is not the usual one.
    pub patch_section: Option<&'static str>,
}

impl Instrumentation {
    /// Whether a routine is told of each entry or exit.
    pub fn reports_calls(&self) -> bool {
        self.entry.or(self.exit).is_some()
    }
}

impl StackGuard {
    /// The segment that `register` names, if it names one.
    pub fn segment(&self) -> Option<crate::Segment> {
        match self.register? {
            "fs" => Some(crate::Segment::Fs),
            "gs" => Some(crate::Segment::Gs),
            _ => None,
        }
    }
}
