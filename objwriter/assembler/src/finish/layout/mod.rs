//! Settles the size of every fragment, and with it the value of every expression.
//!
//! Relaxation settles branches and padding within a section. A *fill* takes its size from an
//! expression, which may involve any section, and may even depend on itself. More than one layout
//! can then be consistent, and a branch that was out of range at any time stays long. So to get the
//! layout of GNU as, this takes the same steps in the same order:
//!
//! 1. A *sweep* gives each fill of one section the size that its expression has now.
//! 2. A *pass* takes each section in turn, empties its fills, and sweeps until nothing moves.
//! 3. Passes repeat until one changes nothing.
//!
//! A section whose fills look only at finished sections needs one sweep. The limits on sweeps and
//! passes bound the worst case, and a file that exceeds them is refused.

mod fills;

use std::cell::{Cell, RefCell};

use rcc_objwriter::{
    Binding, Branch, FragmentId, Layout, Position, SymbolKind, Visibility, leb128,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::Value;
use crate::sections::{Content, Fragment, Place};
use crate::source::Origin;
use crate::symbols::SymbolIndex;
use crate::{Assembler, Expression, Result};

const MAX_PASSES: usize = 64;
/// The most bytes that a branch or a LEB128 number adds to the draft.
const MAX_GROWTH: u64 = 16;

type Located<T> = std::result::Result<T, (Origin, String)>;

/// A fragment whose size an expression gives. A branch is one too, if its target is not simply a
/// label.
struct Fill<'b> {
    id: FragmentId,
    draft_offset: u32,
    fragment: &'b Fragment,
    /// Whether its size stayed negative, so that it is empty from now on.
    is_abandoned: bool,
}

/// The layouts of all sections.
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
    /// The view number of each row of the line table.
    views: Vec<u32>,
    are_views_final: bool,
    pub(super) is_settled: bool,
    /// The equated names on which a size has depended.
    pub(super) used_in_sizes: RefCell<FxHashSet<SymbolIndex>>,
    /// A cache of the values of the equated names in the current expression. Without it, names that
    /// are defined by shared names would take exponential time.
    pub(super) meanings: RefCell<FxHashMap<SymbolIndex, Result<Value>>>,
}

pub fn write_leb(bytes: &mut Vec<u8>, value: i64, is_signed: bool) {
    if is_signed {
        leb128::push_signed(bytes, value)
    } else {
        leb128::push_unsigned(bytes, value as u64)
    }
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
        for pass in 0..MAX_PASSES {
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
                Content::Boundary { boundary, .. } => boundary.into(),
                _ => MAX_GROWTH,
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

    /// Makes the layout of the next section, and returns its fills. A section without fills is
    /// final at once.
    fn add_fragments(&mut self, section: usize) -> Vec<Fill<'b>> {
        let mut layout = Layout::default();
        let mut targets = Vec::new();
        let mut fills = Vec::new();
        for (id, draft_offset, fragment) in self.fragments(section) {
            let offset = draft_offset as usize;
            if self.add_fragment(section, offset, fragment, &mut layout, &mut targets) {
                fills.push(Fill {
                    id,
                    draft_offset,
                    fragment,
                    is_abandoned: false,
                });
            }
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

    /// Adds one fragment to `layout`, and the target of a short branch to `targets`. Returns
    /// whether the fragment is a fill.
    #[inline]
    fn add_fragment(
        &self,
        section: usize,
        offset: usize,
        fragment: &Fragment,
        layout: &mut Layout,
        targets: &mut Vec<Position>,
    ) -> bool {
        match fragment.content {
            Content::Branch {
                target,
                short,
                long,
            } => {
                let mut branch = Branch {
                    label: targets.len() as u32,
                    kind: short.kind,
                    bias: -i32::from(short.length),
                    short_size: short.length,
                    long_size: long.length,
                };
                if !self.is_nearby(target, section) {
                    layout.add_long_branch(offset, branch);
                    return false;
                }
                if let Some((place, addend)) = self.as_label(target) {
                    targets.push(self.position(place));
                    branch.bias += i32::from(addend);
                    layout.add_branch(offset, branch);
                    return false;
                }
                layout.add_fill(offset, 0)
            }
            Content::Padding {
                alignment, most, ..
            } => {
                layout.add_limited_padding(offset, alignment, most);
                return false;
            }
            Content::Leb { .. } | Content::Repeat { .. } | Content::Boundary { .. } => {
                layout.add_fill(offset, 0)
            }
            Content::Advance { .. } => layout.add_advance(offset),
        };
        true
    }

    /// Whether a branch leads into its own section, to a target that the linker cannot replace.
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

    /// `target` as a label plus a small constant, if it is that simple.
    fn as_label(&self, target: Expression) -> Option<(Place, i16)> {
        let (place, addend) = self.assembler.symbols[target.symbol()?].state.place()?;
        Some((place, addend.wrapping_add(target.addend).try_into().ok()?))
    }

    /// The view number of a row counts the earlier rows at the same address.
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
