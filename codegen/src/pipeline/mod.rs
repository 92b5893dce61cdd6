//! The passes: what describes one, the table of them all, and the loop that runs them.

mod plan;
mod run;
mod table;
mod workspace;

use std::fmt;

pub use plan::{PassId, Plan, list_passes};
use rcc_ir::{Function, Phase};
pub use run::Compiler;

use self::workspace::Workspace;
use crate::machine::Form;
use crate::{Context, Error};

/// When a pass runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Always,
    /// Only at `-O0`.
    Quick,
    /// With the option `-O0`, unless it is disabled. If it takes a function, that is allocated at
    /// once, and skips the passes which would lead there.
    Shortcut,
    Optimizing,
    /// When optimising, unless it is disabled.
    Optional,
    /// Only when it is chosen. It changes nothing.
    OnRequest,
    /// In this round of `-optimize-ir`, even for a function that is not to be optimised.
    AlwaysIn(Round),
    /// In this round of `-optimize-ir`, unless it is disabled.
    OptionalIn(Round),
}

/// The optimiser takes each function up three times.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    /// When it has just been read, and no other function is known.
    Alone,
    /// When its callees are finished.
    BottomUp,
    /// When inlining is over, if the function is still needed.
    Last,
}

impl Level {
    fn runs(self, is_optimizing: bool) -> bool {
        match self {
            Self::Always => true,
            Self::Quick | Self::Shortcut => !is_optimizing,
            Self::Optimizing | Self::Optional => is_optimizing,
            Self::OnRequest | Self::AlwaysIn(_) | Self::OptionalIn(_) => false,
        }
    }

    fn runs_in(self, round: Round, is_optimizing: bool) -> bool {
        self == Self::AlwaysIn(round) || is_optimizing && self == Self::OptionalIn(round)
    }
}

/// What a pass leaves behind.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Ir(Phase),
    Machine(Form),
}

impl Default for Stage {
    fn default() -> Self {
        IR
    }
}

impl Stage {
    fn is_ir(self) -> bool {
        matches!(self, Self::Ir(_))
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Ir(_) => "LLVM IR",
            Self::Machine(Form::Ssa) => "machine IR in SSA form",
            Self::Machine(Form::Allocated) => "allocated machine IR",
            Self::Machine(Form::Placed) => "machine IR with placed blocks",
            Self::Machine(Form::Framed) => "machine IR with its frame",
        })
    }
}

const IR: Stage = Stage::Ir(Phase::Edited);
const LEGAL: Stage = Stage::Ir(Phase::Legal);
const SSA: Stage = Stage::Machine(Form::Ssa);
const ALLOCATED: Stage = Stage::Machine(Form::Allocated);
const PLACED: Stage = Stage::Machine(Form::Placed);
const FINISHED: Stage = Stage::Machine(Form::Framed);

bitflags::bitflags! {
    /// The analyses of machine code that outlive the pass which computes them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct Analyses: u8 {
        /// The order of blocks, dominators, loops and frequencies.
        const STRUCTURE = 1;
        /// The live interval of each virtual register.
        const INTERVALS = 2;
        /// The sets of registers that the coalescer has joined, and the interval of each set.
        const JOINS = 4;
    }
}

struct Pass {
    name: &'static str,
    summary: &'static str,
    level: Level,
    stage: Stage,
    /// The runner computes any of these that is not valid when the pass starts.
    needs: Analyses,
    /// These stay valid if they were. The pass invalidates all others.
    keeps: Analyses,
    /// The pass computes these itself.
    makes: Analyses,
    run: fn(&mut Workspace, &mut Function, &Context) -> Result<(), Error>,
}

impl Pass {
    /// The analyses that are valid after the pass, given those that were valid before it.
    fn valid_after(&self, before: Analyses) -> Analyses {
        before & self.keeps | self.makes
    }
}

#[cfg(test)]
mod tests;
