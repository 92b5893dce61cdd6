//! Finds the sizes of fills, in the passes and sweeps that the parent module describes.

use rcc_objwriter::{FragmentId, Position, Sweep};

use super::{Fill, Layouts, Located};
use crate::sections::{BranchForm, Content, Filler, MAX_SECTION_SIZE, Place};
use crate::source::Origin;
use crate::{Expression, Result};

const MAX_SWEEPS: usize = 400;

/// After this many sweeps, `Layout::relax` ends any chain of branches at once, and LEB128 numbers
/// stop shrinking.
const SWEEPS_BEFORE_SHORTCUT: usize = 200;

/// In this many first passes, a negative size may be due to a section that is not settled yet.
const PROVISIONAL_PASSES: usize = 2;

/// How far the relaxation of a section has come.
#[derive(Clone, Copy)]
struct Round {
    pass: usize,
    sweep: usize,
}

fn leb_size(value: i64, is_signed: bool) -> u32 {
    let bits = if is_signed {
        65 - value.max(!value).leading_zeros()
    } else {
        64 - (value | 1).leading_zeros()
    };
    bits.div_ceil(7)
}

impl<'a, 'b> Layouts<'a, 'b> {
    /// Runs one pass. Returns the origin of a fill in a section that has changed or must be looked
    /// at again, or None if all are settled.
    pub(super) fn run_pass(
        &mut self,
        pass: usize,
        fills: &mut [Vec<Fill<'b>>],
    ) -> Located<Option<Origin>> {
        let mut unsettled = None;
        for (section, fills) in fills.iter_mut().enumerate() {
            self.reached = self.reached.max(section + 1);
            if self.is_final[section] {
                continue;
            }
            let before = self.shape(section, fills);
            self.relax(section, fills, pass)?;
            let is_in_doubt = std::mem::take(&mut self.needs_another_pass)
                || pass == 0 && !self.is_final[section];
            if is_in_doubt || pass > 0 && before != self.shape(section, fills) {
                unsettled = Some(fills[0].fragment.origin);
            }
        }
        Ok(unsettled)
    }

    /// A summary of a section's sizes, which changes whenever anything in it moves.
    fn shape(&self, section: usize, fills: &[Fill]) -> Vec<u32> {
        let sizes = fills
            .iter()
            .map(|fill| self.sections[section].fill_size(fill.id));
        sizes
            .chain([
                self.size(section),
                self.sections[section].long_branches() as u32,
            ])
            .collect()
    }

    fn relax(&mut self, section: usize, fills: &mut [Fill<'b>], pass: usize) -> Located<()> {
        for fill in fills.iter() {
            match fill.fragment.content {
                Content::Branch { .. } => {}
                Content::Leb { .. } => self.sections[section].resize_fill(fill.id, 1),
                _ => self.sections[section].resize_fill(fill.id, 0),
            }
        }
        self.sections[section].place();
        self.saw_unsettled.set(false);
        for sweep in 0..MAX_SWEEPS {
            if sweep == SWEEPS_BEFORE_SHORTCUT {
                self.sections[section].relax(&self.targets[section]);
            }
            let has_changed = self.sweep(section, fills, Round { pass, sweep })?;
            self.is_final[section] = !self.saw_unsettled.get() && self.targets[section].is_empty();
            if !has_changed || self.is_final[section] {
                return Ok(());
            }
        }
        Err((
            fills[0].fragment.origin,
            "a size in this section depends on itself".into(),
        ))
    }

    /// Gives each fill in turn the size that its expression has now. Returns whether anything
    /// changed.
    fn sweep(&mut self, section: usize, fills: &mut [Fill<'b>], round: Round) -> Located<bool> {
        let mut sweep = Sweep::default();
        let mut total = u64::from(self.size(section));
        for fill in fills {
            let earlier_start = self.start_of(section, fill.id, fill.draft_offset);
            self.sections[section].sweep_to_fill(&mut sweep, &self.targets[section]);
            let origin = fill.fragment.origin;
            let current = self.sections[section].fill_size(fill.id);
            let wanted = self
                .wanted_size(section, fill, earlier_start, round)
                .map_err(|problem| (origin, problem))?;
            let wanted = u64::try_from(wanted).unwrap_or_else(|_| {
                self.needs_another_pass |= round.pass < PROVISIONAL_PASSES;
                fill.is_abandoned = round.pass >= PROVISIONAL_PASSES;
                current.into()
            });
            if fill.is_abandoned && matches!(fill.fragment.content, Content::Advance { .. }) {
                return Err((origin, "attempt to move .org backwards".into()));
            }
            if wanted != current.into() {
                total = (total - u64::from(current)).saturating_add(wanted);
                if total > MAX_SECTION_SIZE {
                    return Err((origin, "the section is too large".into()));
                }
                self.sections[section].resize_fill(fill.id, wanted as u32);
                sweep.has_changed = true;
            }
        }
        self.sections[section].sweep_to_fill(&mut sweep, &self.targets[section]);
        Ok(sweep.has_changed)
    }

    /// `earlier_start` is where the fill started before this sweep.
    fn wanted_size(
        &self,
        section: usize,
        fill: &Fill,
        earlier_start: u32,
        round: Round,
    ) -> Result<i64> {
        let current = self.sections[section].fill_size(fill.id);
        Ok(match fill.fragment.content {
            _ if fill.is_abandoned => current.into(),
            Content::Leb { value, is_signed } => {
                let least = if round.sweep < SWEEPS_BEFORE_SHORTCUT {
                    0
                } else {
                    current
                };
                leb_size(self.constant(value)?, is_signed).max(least).into()
            }
            Content::Repeat {
                count,
                filler: Filler::Pattern(pattern),
            } => self.constant(count)?.wrapping_mul(pattern.size.into()),
            Content::Repeat { count, .. } => self.constant(count)?,
            Content::Advance { to, .. } => {
                self.distance_to(to, section, fill.id, fill.draft_offset)?
            }
            Content::Branch {
                target,
                short,
                long,
            } => {
                let distance = self.distance_to(target, section, fill.id, fill.draft_offset)?;
                let moved = i64::from(self.start_of(section, fill.id, fill.draft_offset))
                    - i64::from(earlier_start);
                let is_long =
                    current != 0 || !self.reaches(section, fill, short, distance, moved, round);
                if is_long {
                    (long.length - short.length).into()
                } else {
                    0
                }
            }
            Content::Boundary { boundary, end, .. } => end
                .map_or(0, |end| self.padding_to_avoid(boundary, section, fill, end))
                .into(),
            Content::Padding { .. } => unreachable!("padding is not a fill"),
        })
    }

    /// How much padding keeps the code between a fill and `end` from crossing a multiple of
    /// `boundary`, or ending at one.
    fn padding_to_avoid(&self, boundary: u32, section: usize, fill: &Fill, end: Place) -> u32 {
        self.saw_unsettled.set(true);
        // The sweep has moved neither end of the code yet.
        let next = FragmentId(fill.id.0 + 1);
        let size = self.offset(end) - self.start_of(section, next, fill.draft_offset);
        let room = boundary - self.start_of(section, fill.id, fill.draft_offset) % boundary;
        if size >= room { room % boundary } else { 0 }
    }

    /// Whether a short branch reaches a computed target. GNU as does not know whether this sweep
    /// has moved such a target yet. In every other sweep it treats it as a label ahead, before any
    /// padding.
    fn reaches(
        &self,
        section: usize,
        fill: &Fill,
        short: BranchForm,
        distance: i64,
        moved: i64,
        round: Round,
    ) -> bool {
        let is_in_section =
            distance >= -i64::from(self.start_of(section, fill.id, fill.draft_offset));
        let distance = distance.wrapping_sub(short.length.into());
        let distance = match moved {
            _ if !round.sweep.is_multiple_of(2) || moved == 0 => distance,
            1.. if self.sections[section].follows_padding(fill.id) => {
                if is_in_section {
                    distance.max(0)
                } else {
                    distance
                }
            }
            _ => distance.wrapping_add(moved),
        };
        short
            .kind
            .field()
            .is_some_and(|field| field.holds(distance))
    }

    fn start_of(&self, section: usize, fragment: FragmentId, draft_offset: u32) -> u32 {
        self.sections[section].offset(Position {
            draft_offset,
            fragments_before: fragment.0,
        })
    }

    /// The distance from the start of a fragment to an offset or a label in its section.
    fn distance_to(
        &self,
        to: Expression,
        section: usize,
        fragment: FragmentId,
        draft_offset: u32,
    ) -> Result<i64> {
        self.saw_unsettled.set(true);
        let offset = match self.address(to) {
            Some((found, offset)) if found == section => offset,
            _ => self
                .evaluate(to)?
                .absolute()
                .map_err(|_| "the address is not in this section")?,
        };
        Ok(offset.wrapping_sub(self.start_of(section, fragment, draft_offset).into()))
    }
}
