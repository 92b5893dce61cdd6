//! Which passes run, and what is shown of them.

use std::fmt;
use std::sync::LazyLock;

use super::table::{ALIASES, PASSES};
use super::{IR, LEGAL, Level, Pass, SSA, Stage};
use crate::Context;

/// A position in the table of passes. One past the last pass stands for the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PassId(usize);

impl PassId {
    pub const END: Self = Self(PASSES.len());

    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..PASSES.len()).map(Self)
    }

    /// The error lists the names.
    pub fn named(name: &str) -> Result<Self, String> {
        let own = ALIASES
            .iter()
            .find(|(alias, _)| *alias == name)
            .map_or(name, |(_, own)| own);
        Self::all().find(|id| id.name() == own).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            format!(
                "there is no pass '{name}'; the passes are: {}",
                names.join(", ")
            )
        })
    }

    pub(super) fn pass(self) -> &'static Pass {
        &PASSES[self.0]
    }

    pub fn name(self) -> &'static str {
        self.pass().name
    }

    pub fn next(self) -> Self {
        Self::all()
            .find(|&id| id > self && id.pass().level != Level::OnRequest)
            .unwrap_or(Self::END)
    }

    pub fn may_be_disabled(self) -> bool {
        matches!(
            self.pass().level,
            Level::Optional | Level::OptionalIn(_) | Level::Shortcut
        )
    }

    /// Whether there is machine IR to save when this pass is next.
    pub fn follows_selection(self) -> bool {
        PASSES[..self.0].iter().any(|pass| !pass.stage.is_ir())
    }

    pub(super) fn is_shortcut(self) -> bool {
        self.pass().level == Level::Shortcut
    }

    /// Whether the shortcut does the work of this pass.
    pub(super) fn is_bypassed(self) -> bool {
        let Pass { level, stage, .. } = *self.pass();
        level == Level::Quick || level == Level::Always && (stage == LEGAL || stage == SSA)
    }

    /// The stage that the pass takes, or `None` if it only looks at the function.
    pub(super) fn input(self) -> Option<Stage> {
        let level = self.pass().level;
        let previous = PASSES[..self.0]
            .iter()
            .rfind(|pass| pass.level.runs(level != Level::Quick));
        (level != Level::OnRequest).then(|| previous.map_or(IR, |pass| pass.stage))
    }
}

/// The text of `-list-passes`.
pub fn list_passes() -> String {
    let row = |pass: &Pass| {
        let aliases = ALIASES
            .iter()
            .filter(|(_, own)| *own == pass.name)
            .map(|(alias, _)| *alias);
        let aliases = aliases.collect::<Vec<_>>().join(", ");
        let also = if aliases.is_empty() {
            String::new()
        } else {
            format!(" (also: {aliases})")
        };
        format!(
            "{:<28}{:<12}{}{also}\n",
            pass.name,
            pass.level.to_string(),
            pass.summary.trim()
        )
    };
    PASSES.iter().map(row).collect()
}

impl fmt::Display for Level {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Always => "always",
            Self::Quick => "-O0",
            Self::Shortcut => "O0-optional",
            Self::Optimizing => "-O1+",
            Self::Optional => "optional",
            Self::OnRequest => "on-request",
            Self::AlwaysIn(_) => "ir",
            Self::OptionalIn(_) => "ir-optional",
        })
    }
}

/// The default runs the whole table and shows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// Where saved machine IR goes on; by default, at the first pass that takes its form.
    pub start: Option<PassId>,
    /// The first pass that does not run.
    pub stop: Option<PassId>,
    /// If there are any, only these run on machine IR, in this order and at any level.
    pub chosen: Vec<PassId>,
    pub disabled: Vec<PassId>,
    pub print_before: Vec<PassId>,
    pub print_after: Vec<PassId>,
    /// If there are any, only the functions of these names are shown.
    pub shown_functions: Vec<String>,
    /// Draws each function as the last pass leaves it.
    pub draws_graphs: bool,
    /// Keeps a copy of each function after each pass.
    pub records_history: bool,
}

impl Plan {
    pub(super) fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    pub fn shows(&self, name: &[u8]) -> bool {
        self.shown_functions.is_empty()
            || self
                .shown_functions
                .iter()
                .any(|shown| shown.as_bytes() == name)
    }

    /// Whether it prints a pass that the shortcut would bypass, and does not print the shortcut.
    pub(super) fn prints_only_long_way(&self) -> bool {
        let mut printed = self.print_before.iter().chain(&self.print_after);
        printed.clone().any(|id| id.is_bypassed()) && !printed.any(|id| id.is_shortcut())
    }

    /// Whether it ends in machine IR, and not in finished code.
    pub fn saves(&self) -> bool {
        self.stop.is_some() || !self.chosen.is_empty()
    }

    /// Where to go on with that machine IR, if it is known.
    pub fn resumption(&self) -> Option<PassId> {
        let last_change = self.chosen.iter().rfind(|id| id.input().is_some());
        if self.chosen.is_empty() {
            self.stop
        } else {
            last_change.map(|id| id.next()).or(self.start)
        }
    }

    /// The passes of the function's level from `first` on, up to the stop or the first that was
    /// chosen.
    pub(super) fn sequence(
        &self,
        first: PassId,
        context: &Context,
    ) -> impl Iterator<Item = PassId> + use<> {
        let end = self
            .chosen
            .first()
            .copied()
            .or(self.stop)
            .unwrap_or(PassId::END);
        static BY_LEVEL: LazyLock<[Vec<PassId>; 2]> = LazyLock::new(|| {
            let passes =
                |optimizes| PassId::all().filter(move |id| id.pass().level.runs(optimizes));
            [false, true].map(|optimizes| passes(optimizes).collect())
        });
        let passes = BY_LEVEL[usize::from(context.optimize())].iter().copied();
        passes.filter(move |id| (first..end).contains(id))
    }
}
