//! Settles the size of every fragment, and with it the value of every expression.
//!
//! Relaxation settles branches and padding within a section. A *fill* takes its size from an
//! expression, which may span any section, and may even depend on itself. More than one layout can
//! then be consistent, and a branch that was out of range at any time stays long. So the steps are
//! those of GNU as, in its order: a *pass* takes each section in turn, empties its fills, and
//! sweeps over it until nothing moves; passes repeat until one changes nothing. A section whose
//! fills look only at finished sections needs one sweep. The limits on sweeps and passes bound the
//! worst case, and a file that exceeds them is refused.

use std::cell::{Cell, RefCell};

use rcc_objwriter::{
    Binding, Branch, FragmentId, Layout, Position, Sweep, SymbolKind, Visibility, leb128,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::Value;
use crate::sections::{BranchForm, Content, Filler, Fragment, LARGEST_SECTION, Place};
use crate::source::Origin;
use crate::symbols::SymbolIndex;
use crate::{Assembler, Expression, Result};

const MOST_PASSES: usize = 64;
const MOST_SWEEPS: usize = 400;
/// After so many sweeps, relaxation's own shortcut ends any chain of branches, and numbers in
/// LEB128 stop shrinking.
const PATIENT_SWEEPS: usize = 200;
/// In so many passes, a negative size may be due to a section that is not settled yet.
const FORGIVING_PASSES: usize = 2;
/// The most bytes that a branch or a number in LEB128 adds to the draft.
const MOST_GROWTH: u64 = 16;

type Located<T> = std::result::Result<T, (Origin, String)>;

/// A fragment whose size an expression gives. A branch is one too, if its target is not simply a
/// label.
struct Fill<'b> {
    id: FragmentId,
    draft_offset: u32,
    fragment: &'b Fragment,
    /// Its size stayed negative, so it is empty from now on.
    is_abandoned: bool,
}

/// How far the relaxation of a section has come.
#[derive(Clone, Copy)]
struct Round {
    pass: usize,
    sweep: usize,
}

/// The shape of all sections.
pub struct Layouts<'a, 'b> {
    pub assembler: &'b Assembler<'a>,
    pub sections: Vec<Layout>,
    /// For each section, the targets of its short branches.
    targets: Vec<Vec<Position>>,
    /// Where each chunk starts in its section's draft, and where each section ends.
    starts: Vec<Position>,
    ends: Vec<Position>,
    /// For each section, whether it can no longer change.
    is_final: Vec<bool>,
    /// How many sections the first pass has reached.
    reached: usize,
    /// Whether a value has depended on something that may still change.
    saw_unsettled: Cell<bool>,
    /// Whether a size was negative in this pass.
    needs_another_pass: bool,
    /// For each row of the line table.
    views: Vec<u32>,
    are_views_final: bool,
    pub(super) is_settled: bool,
    /// The equated names on which a size has depended.
    pub(super) used_in_sizes: RefCell<FxHashSet<SymbolIndex>>,
    /// What the equated names of the present expression stand for. Names that share names would
    /// take exponential time.
    pub(super) meanings: RefCell<FxHashMap<SymbolIndex, Result<Value>>>,
}

pub fn write_leb(bytes: &mut Vec<u8>, value: i64, is_signed: bool) {
    if is_signed {
        leb128::push_signed(bytes, value)
    } else {
        leb128::push_unsigned(bytes, value as u64)
    }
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
    pub fn settle(assembler: &'b Assembler<'a>) -> Located<Self> {
        let count = assembler.sections.all.len();
        let mut layouts = Self {
            assembler,
            sections: Vec::with_capacity(count),
            targets: Vec::with_capacity(count),
            starts: vec![Position::default(); assembler.sections.chunks.len()],
            ends: vec![Position::default(); count],
            is_final: vec![false; count],
            reached: 0,
            saw_unsettled: Cell::new(false),
            needs_another_pass: false,
            views: vec![0; assembler.lines.rows.len()],
            are_views_final: false,
            is_settled: false,
            used_in_sizes: RefCell::default(),
            meanings: RefCell::default(),
        };
        (0..count).try_for_each(|section| layouts.join_chunks(section))?;
        let mut fills: Vec<_> = (0..count)
            .map(|section| layouts.add_fragments(section))
            .collect();
        let mut unsettled = None;
        for pass in 0..MOST_PASSES {
            layouts.number_views();
            unsettled = layouts.run_pass(pass, &mut fills)?;
            if unsettled.is_none() {
                layouts.is_final.fill(true);
                layouts.number_views();
                layouts.is_settled = true;
                return Ok(layouts);
            }
        }
        Err((
            unsettled.unwrap_or_default(),
            "this size depends on itself".into(),
        ))
    }

    fn join_chunks(&mut self, section: usize) -> Located<()> {
        let drafts = &self.assembler.sections;
        let end = &mut self.ends[section];
        let mut largest = 0;
        for &(_, index) in &drafts.all[section].chunks {
            let chunk = &drafts.chunks[index as usize];
            let growth = |fragment: &Fragment| match fragment.content {
                Content::Padding { most, .. } => most.into(),
                _ => MOST_GROWTH,
            };
            largest += u64::from(chunk.size()) + chunk.fragments.iter().map(growth).sum::<u64>();
            if largest > u32::MAX.into() {
                return Err((
                    self.assembler.source.origin(),
                    "a section is too large".into(),
                ));
            }
            self.starts[index as usize] = *end;
            end.draft_offset += chunk.size();
            end.fragments_before += chunk.fragments.len() as u32;
        }
        Ok(())
    }

    /// The fragments of a section, each with its offset in the section's draft.
    pub fn fragments(
        &self,
        section: usize,
    ) -> impl Iterator<Item = (FragmentId, u32, &'b Fragment)> + use<'a, 'b> {
        let drafts = &self.assembler.sections;
        let starts: Vec<_> = drafts.all[section]
            .chunks
            .iter()
            .map(|&(_, chunk)| (chunk, self.starts[chunk as usize]))
            .collect();
        starts.into_iter().flat_map(move |(chunk, start)| {
            let numbered = (start.fragments_before..).zip(&drafts.chunks[chunk as usize].fragments);
            numbered.map(move |(number, fragment)| {
                (
                    FragmentId(number),
                    start.draft_offset + fragment.offset,
                    fragment,
                )
            })
        })
    }

    /// Makes the layout of the next section, and returns its fills. Without any, it is final at
    /// once.
    fn add_fragments(&mut self, section: usize) -> Vec<Fill<'b>> {
        let mut layout = Layout::default();
        let mut targets = Vec::new();
        let mut fills = Vec::new();
        for (id, draft_offset, fragment) in self.fragments(section) {
            let offset = draft_offset as usize;
            match fragment.content {
                Content::Branch {
                    target,
                    short,
                    long,
                } => {
                    let branch = Branch {
                        label: targets.len() as u32,
                        kind: short.kind,
                        bias: -i32::from(short.length),
                        short_size: short.length,
                        long_size: long.length,
                    };
                    if !self.is_nearby(target, section) {
                        layout.add_long_branch(offset, branch);
                        continue;
                    }
                    if let Some((place, addend)) = self.as_label(target) {
                        targets.push(self.position(place));
                        layout.add_branch(
                            offset,
                            Branch {
                                bias: branch.bias + i32::from(addend),
                                ..branch
                            },
                        );
                        continue;
                    }
                    layout.add_fill(offset, 0)
                }
                Content::Padding {
                    alignment, most, ..
                } => {
                    layout.add_limited_padding(offset, alignment, most);
                    continue;
                }
                Content::Leb { .. } | Content::Repeat { .. } => layout.add_fill(offset, 0),
                Content::Advance { .. } => layout.add_advance(offset),
            };
            fills.push(Fill {
                id,
                draft_offset,
                fragment,
                is_abandoned: false,
            });
        }
        self.is_final[section] = fills.is_empty();
        if fills.is_empty() {
            layout.relax(&targets)
        } else {
            layout.place()
        }
        self.sections.push(layout);
        self.targets.push(targets);
        fills
    }

    /// Whether a branch leads into its own section, and the linker has no say in it.
    pub fn is_nearby(&self, target: Expression, section: usize) -> bool {
        if let Some(symbol) = target
            .symbol()
            .map(|symbol| &self.assembler.symbols[symbol])
        {
            let is_exported =
                symbol.binding == Some(Binding::Global) && symbol.visibility == Visibility::Default;
            let may_be_replaced =
                symbol.binding == Some(Binding::Weak) || is_exported && target.operator.is_some();
            if may_be_replaced || symbol.kind == SymbolKind::IndirectFunction {
                return false;
            }
            if let Some((place, _)) = symbol.state.place() {
                return self.section_of(place) == section;
            }
        }
        self.address(target)
            .is_some_and(|(found, _)| found == section)
    }

    /// The label and the small constant that `target` is, if it is that simple.
    fn as_label(&self, target: Expression) -> Option<(Place, i16)> {
        let (place, addend) = self.assembler.symbols[target.symbol()?].state.place()?;
        Some((place, addend.wrapping_add(target.addend).try_into().ok()?))
    }

    /// Returns the origin of a fill in a section that has changed, or that has to be looked at
    /// again.
    fn run_pass(&mut self, pass: usize, fills: &mut [Vec<Fill<'b>>]) -> Located<Option<Origin>> {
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

    /// Enough to tell whether anything in a section has moved.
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
        for sweep in 0..MOST_SWEEPS {
            if sweep == PATIENT_SWEEPS {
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
                self.needs_another_pass |= round.pass < FORGIVING_PASSES;
                fill.is_abandoned = round.pass >= FORGIVING_PASSES;
                current.into()
            });
            if fill.is_abandoned && matches!(fill.fragment.content, Content::Advance { .. }) {
                return Err((origin, "attempt to move .org backwards".into()));
            }
            if wanted != current.into() {
                total = (total - u64::from(current)).saturating_add(wanted);
                if total > LARGEST_SECTION {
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
                let least = if round.sweep < PATIENT_SWEEPS {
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
            Content::Padding { .. } => unreachable!("padding is not a fill"),
        })
    }

    /// Whether a short branch reaches a computed target. GNU as does not know whether this sweep
    /// has moved such a target yet: in every other sweep it takes it for a label ahead, before any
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

    /// From the start of a fragment to an offset or a label in its section.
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

    /// A view counts the earlier rows at the same address.
    fn number_views(&mut self) {
        if self.are_views_final {
            return;
        }
        self.are_views_final = true;
        let mut latest = vec![None; self.sections.len()];
        for (position, row) in self.assembler.lines.rows.iter().enumerate() {
            let section = self.section_of(row.place);
            let offset = self.offset(row.place);
            let earlier =
                latest[section].filter(|&(address, _)| address == offset && !row.flags.resets_view);
            let view = earlier.map_or(0, |(_, view)| view + 1);
            latest[section] = Some((offset, view));
            self.views[position] = view;
            self.are_views_final &= self.is_final[section];
        }
    }

    #[inline]
    pub(super) fn view(&self, row: u32) -> u32 {
        if !self.are_views_final {
            self.saw_unsettled.set(true);
        }
        self.views[row as usize]
    }

    #[inline]
    pub fn section_of(&self, place: Place) -> usize {
        self.assembler.sections.chunks[place.chunk as usize].section
    }

    #[inline]
    fn position(&self, place: Place) -> Position {
        let start = self.starts[place.chunk as usize];
        Position {
            draft_offset: start.draft_offset + place.offset,
            fragments_before: start.fragments_before + place.fragments_before,
        }
    }

    #[inline]
    pub fn offset(&self, place: Place) -> u32 {
        self.sections[self.section_of(place)].offset(self.position(place))
    }

    /// The offset of a place as an expression sees it, while sizes may still be open.
    #[inline]
    pub(super) fn present_offset(&self, place: Place) -> i64 {
        let section = self.section_of(place);
        if section >= self.reached {
            self.saw_unsettled.set(true);
            return self.assembler.sections.chunks[place.chunk as usize]
                .offset_in_run(place)
                .into();
        }
        if !self.is_final[section] {
            self.saw_unsettled.set(true);
        }
        self.sections[section].offset(self.position(place)).into()
    }

    pub fn size(&self, section: usize) -> u32 {
        self.sections[section].offset(self.ends[section])
    }
}
