//! Settles the size of every fragment, and with it the value of every expression.
//!
//! Relaxation settles branches and padding within a section. Other fragments take their size from an expression, which
//! may span any section, so the two alternate until nothing changes. Real files need two rounds; a file that needs
//! more than `MOST_ROUNDS` has sizes that depend on themselves, and is refused.

use std::cell::RefCell;

use rcc_objwriter::{Binding, Branch, FragmentId, Layout, Position, SymbolKind, Visibility, leb128};
use rustc_hash::FxHashMap;

use crate::expression::{Base, DEEPEST_EXPRESSION, Infix, Operation};
use crate::sections::{Content, Fragment, LARGEST_SECTION, Place};
use crate::source::Origin;
use crate::symbols::{State, SymbolIndex};
use crate::{Assembler, Expression, Result};

const MOST_ROUNDS: usize = 64;
/// Among so many fragments at the start of a section, each fill that changes is worth a relaxation of its own.
const MOST_CAREFUL_FILLS: u32 = 4096;

/// The value of an expression: `plus - minus + constant`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    pub plus: Option<SymbolIndex>,
    pub minus: Option<SymbolIndex>,
    pub constant: i64,
}

impl Value {
    pub fn absolute(self) -> Result<i64> {
        (self.plus.is_none() && self.minus.is_none())
            .then_some(self.constant)
            .ok_or_else(|| "the value is not a constant".into())
    }
}

/// The final shape of all sections.
pub struct Layouts<'a, 'b> {
    pub assembler: &'b Assembler<'a>,
    pub sections: Vec<Layout>,
    /// For each section, the targets of its short branches.
    targets: Vec<Vec<Position>>,
    /// Where each chunk starts in its section's draft, and where each section ends.
    starts: Vec<Position>,
    ends: Vec<Position>,
    /// For each row of the line table.
    views: Vec<u32>,
    /// What the equated names of the present expression stand for. Names that share names would take exponential time.
    meanings: RefCell<FxHashMap<SymbolIndex, Result<Value>>>,
}

pub fn write_leb(bytes: &mut Vec<u8>, value: i64, is_signed: bool) {
    if is_signed { leb128::push_signed(bytes, value) } else { leb128::push_unsigned(bytes, value as u64) }
}

impl<'a, 'b> Layouts<'a, 'b> {
    pub fn settle(assembler: &'b Assembler<'a>) -> std::result::Result<Self, (Origin, String)> {
        let (drafts, count) = (&assembler.sections, assembler.sections.all.len());
        let (starts, ends) = (vec![Position::default(); drafts.chunks.len()], vec![Position::default(); count]);
        let (sections, targets, views, meanings) = Default::default();
        let mut layouts = Self { assembler, sections, targets, starts, ends, views, meanings };
        (0..count).try_for_each(|section| layouts.join_chunks(section))?;
        (0..count).for_each(|section| layouts.add_fragments(section));
        let mut unsettled = None;
        for _ in 0..MOST_ROUNDS {
            layouts.number_views();
            unsettled = (0..count).try_fold(None, |earlier, section| Ok(layouts.resize(section)?.or(earlier)))?;
            if unsettled.is_none() {
                return Ok(layouts);
            }
        }
        Err((unsettled.unwrap_or_default(), "this size depends on itself".into()))
    }

    fn join_chunks(&mut self, section: usize) -> std::result::Result<(), (Origin, String)> {
        let (drafts, end) = (&self.assembler.sections, &mut self.ends[section]);
        let mut largest = 0;
        for &(_, index) in &drafts.all[section].chunks {
            let chunk = &drafts.chunks[index as usize];
            let growth = |fragment: &Fragment| {
                if let Content::Padding { most, .. } = fragment.content { most.into() } else { 16 }
            };
            largest += u64::from(chunk.size()) + chunk.fragments.iter().map(growth).sum::<u64>();
            if largest > u32::MAX.into() {
                return Err((self.assembler.source.origin(), "a section is too large".into()));
            }
            self.starts[index as usize] = *end;
            end.draft_offset += chunk.size();
            end.fragments_before += chunk.fragments.len() as u32;
        }
        Ok(())
    }

    /// The fragments of a section, each with its offset in the section's draft.
    pub fn fragments(&self, section: usize) -> impl Iterator<Item = (FragmentId, u32, &'b Fragment)> + use<'a, 'b> {
        let drafts = &self.assembler.sections;
        let starts: Vec<_> =
            drafts.all[section].chunks.iter().map(|&(_, chunk)| (chunk, self.starts[chunk as usize])).collect();
        starts.into_iter().flat_map(move |(chunk, start)| {
            let numbered = (start.fragments_before..).zip(&drafts.chunks[chunk as usize].fragments);
            numbered.map(move |(number, fragment)| (FragmentId(number), start.draft_offset + fragment.offset, fragment))
        })
    }

    fn add_fragments(&mut self, section: usize) {
        let (mut layout, mut targets) = (Layout::default(), Vec::new());
        for (_, offset, fragment) in self.fragments(section) {
            let offset = offset as usize;
            match fragment.content {
                Content::Branch { target, short, long } => {
                    let (label, bias) = (targets.len() as u32, -i32::from(short.length));
                    let branch =
                        Branch { label, kind: short.kind, bias, short_size: short.length, long_size: long.length };
                    match self.nearby_target(target, section) {
                        Some((place, addend)) => {
                            targets.push(self.position(place));
                            layout.add_branch(offset, Branch { bias: bias + i32::from(addend), ..branch })
                        }
                        None => layout.add_long_branch(offset, branch),
                    }
                }
                Content::Padding { alignment, most, .. } => layout.add_limited_padding(offset, alignment, most),
                Content::Leb { .. } => layout.add_fill(offset, 1),
                Content::Repeat { .. } | Content::Advance { .. } => layout.add_fill(offset, 0),
            };
        }
        layout.relax(&targets);
        self.sections.push(layout);
        self.targets.push(targets);
    }

    /// Where a branch leads, if that is in its own section and the linker has no say in it.
    pub fn nearby_target(&self, target: Expression, section: usize) -> Option<(Place, i16)> {
        let (mut next, mut addend) = (target, 0_i64);
        for _ in 0..DEEPEST_EXPRESSION {
            let symbol = &self.assembler.symbols[next.symbol()?];
            addend = addend.wrapping_add(next.addend);
            let is_exported = symbol.binding == Some(Binding::Global) && symbol.visibility == Visibility::Default;
            let may_be_replaced = symbol.binding == Some(Binding::Weak) || is_exported && target.operator.is_some();
            match symbol.state {
                _ if may_be_replaced || symbol.kind == SymbolKind::IndirectFunction => break,
                State::Label(place) if self.section_of(place) == section => {
                    return Some((place, addend.try_into().ok()?));
                }
                State::Equated { value, .. } => next = value,
                _ => break,
            }
        }
        None
    }

    /// Gives the fragments of a section the sizes that their expressions have now. Returns one that changed, if any.
    fn resize(&mut self, section: usize) -> std::result::Result<Option<Origin>, (Origin, String)> {
        let (mut changed, mut scratch) = (None, Vec::new());
        let mut total = u64::from(self.size(section));
        for (id, offset, fragment) in self.fragments(section) {
            let current = self.sections[section].change(id).map_or(0, |(_, size)| size as u64);
            let located = |problem| (fragment.origin, problem);
            let wanted = match fragment.content {
                Content::Branch { .. } | Content::Padding { .. } => continue,
                Content::Leb { value, is_signed } => {
                    scratch.clear();
                    write_leb(&mut scratch, self.constant(value).map_err(located)?, is_signed);
                    current.max(scratch.len() as u64)
                }
                Content::Repeat { count, pattern } => {
                    (self.constant(count).map_err(located)?.max(0) as u64).saturating_mul(pattern.size.into())
                }
                Content::Advance { to, .. } => {
                    self.distance_to(to, section, id, offset).map_err(located)?.max(0) as u64
                }
            };
            if wanted != current {
                total = (total - current).saturating_add(wanted);
                if total > LARGEST_SECTION {
                    return Err(located("the section is too large".into()));
                }
                self.sections[section].resize_fill(id, wanted as u32);
                changed = Some(fragment.origin);
                // The next fill must see where this one ends, or it would overshoot and make branches long for good.
                if !matches!(fragment.content, Content::Leb { .. }) && id.0 < MOST_CAREFUL_FILLS {
                    self.sections[section].relax(&self.targets[section]);
                }
            }
        }
        if changed.is_some() {
            self.sections[section].relax(&self.targets[section]);
        }
        Ok(changed)
    }

    /// From the start of a fragment to an offset or a label in its section.
    pub fn distance_to(&self, to: Expression, section: usize, fragment: FragmentId, draft_offset: u32) -> Result<i64> {
        let value = self.evaluate(to)?;
        let base = value.plus.map_or(Some((section, 0)), |symbol| self.locate(symbol));
        let (_, base) = base
            .filter(|(found, _)| *found == section && value.minus.is_none())
            .ok_or("the address is not in this section")?;
        let here = self.sections[section].offset(Position { draft_offset, fragments_before: fragment.0 });
        Ok(value.constant.wrapping_add(i64::from(base) - i64::from(here)))
    }

    /// A view counts the earlier rows at the same address.
    fn number_views(&mut self) {
        let mut latest = vec![None; self.sections.len()];
        let view_of = |row: &crate::directives::Row| {
            let (section, offset) = (self.section_of(row.place), self.offset(row.place));
            let earlier = latest[section].filter(|&(address, _)| address == offset && !row.flags.resets_view);
            let view = earlier.map_or(0, |(_, view)| view + 1);
            latest[section] = Some((offset, view));
            view
        };
        self.views = self.assembler.lines.rows.iter().map(view_of).collect();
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

    pub fn size(&self, section: usize) -> u32 {
        self.sections[section].offset(self.ends[section])
    }

    /// The section and offset of a label, or of a name for one.
    #[inline]
    pub fn locate(&self, symbol: SymbolIndex) -> Option<(usize, u32)> {
        self.meanings.borrow_mut().clear();
        self.locate_within(symbol, 0)
    }

    #[inline]
    fn locate_within(&self, symbol: SymbolIndex, depth: u32) -> Option<(usize, u32)> {
        match self.assembler.symbols[symbol].state {
            State::Label(place) => Some((self.section_of(place), self.offset(place))),
            State::Equated { value, .. } => {
                let value = self.meaning_of(symbol, value, depth).ok().filter(|value| value.minus.is_none())?;
                let (section, offset) = self.locate_within(value.plus?, depth + 1)?;
                Some((section, offset.wrapping_add(value.constant as u32)))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn evaluate(&self, expression: Expression) -> Result<Value> {
        let quick = self
            .plain_value(expression.base)
            .map(|value| Value { constant: value.constant.wrapping_add(expression.addend), ..value });
        if let Some(value) = quick {
            return Ok(value);
        }
        self.meanings.borrow_mut().clear();
        self.value_of(expression.base, expression.addend, 0)
    }

    #[inline]
    pub fn constant(&self, expression: Expression) -> Result<i64> {
        self.evaluate(expression)?.absolute()
    }

    /// The value of a label, a view, or the distance between two labels: nearly all that debug information needs.
    #[inline]
    fn plain_value(&self, base: Base) -> Option<Value> {
        let state = |symbol: SymbolIndex| &self.assembler.symbols[symbol].state;
        let constant = match base {
            Base::Symbol(symbol) if let State::View(row) = state(symbol) => self.views[*row as usize].into(),
            Base::Symbol(symbol) if let State::Label(_) = state(symbol) => {
                return Some(Value { plus: Some(symbol), ..Value::default() });
            }
            Base::Operation(index)
                if let Operation {
                    infix: Infix { text: "-", .. },
                    operands: [(Base::Symbol(end), 0), (Base::Symbol(start), 0)],
                } = self.assembler.operations[index as usize]
                    && let (&State::Label(end), &State::Label(start)) = (state(end), state(start))
                    && end.chunk == start.chunk =>
            {
                i64::from(self.offset(end)) - i64::from(self.offset(start))
            }
            _ => return None,
        };
        Some(Value { constant, ..Value::default() })
    }

    fn value_of(&self, base: Base, addend: i64, depth: u32) -> Result<Value> {
        let value = match base {
            _ if depth > DEEPEST_EXPRESSION => return Err("a symbol is defined by itself, or too deeply".into()),
            Base::None => Value::default(),
            Base::Symbol(symbol) => self.value_of_symbol(symbol, depth)?,
            Base::Operation(index) => {
                let operation = &self.assembler.operations[index as usize];
                let [(left, left_addend), (right, right_addend)] = operation.operands;
                let (left, right) =
                    (self.value_of(left, left_addend, depth + 1)?, self.value_of(right, right_addend, depth + 1)?);
                match operation.infix.text {
                    "+" => self.sum(left, right, depth)?,
                    "-" => self.sum(
                        left,
                        Value { plus: right.minus, minus: right.plus, constant: right.constant.wrapping_neg() },
                        depth,
                    )?,
                    _ => Value {
                        constant: operation.infix.apply(left.absolute()?, right.absolute()?)?,
                        ..Value::default()
                    },
                }
            }
        };
        Ok(Value { constant: value.constant.wrapping_add(addend), ..value })
    }

    /// A name for an address stays itself if the linker may give it another.
    #[inline]
    fn value_of_symbol(&self, symbol: SymbolIndex, depth: u32) -> Result<Value> {
        let (entry, itself) = (&self.assembler.symbols[symbol], Value { plus: Some(symbol), ..Value::default() });
        Ok(match entry.state {
            State::View(row) => Value { constant: self.views[row as usize].into(), ..Value::default() },
            State::Equated { value, .. } => {
                let value = self.meaning_of(symbol, value, depth)?;
                // Another name for an address is a symbol of its own: a local one cannot be interposed.
                let is_address = || {
                    value.minus.is_none()
                        && value.plus.is_some_and(|target| self.locate_within(target, depth + 1).is_some())
                };
                if !entry.is_superseded && is_address() { itself } else { value }
            }
            _ => itself,
        })
    }

    fn meaning_of(&self, symbol: SymbolIndex, definition: Expression, depth: u32) -> Result<Value> {
        if let Some(known) = self.meanings.borrow().get(&symbol).filter(|_| depth <= DEEPEST_EXPRESSION) {
            return known.clone();
        }
        let meaning = self.value_of(definition.base, definition.addend, depth + 1);
        self.meanings.borrow_mut().insert(symbol, meaning.clone());
        meaning
    }

    /// Adds two values, in which labels of one section cancel.
    fn sum(&self, left: Value, right: Value, depth: u32) -> Result<Value> {
        let (mut added, mut subtracted) = ([left.plus, right.plus], [left.minus, right.minus]);
        let mut constant = left.constant.wrapping_add(right.constant);
        for plus in &mut added {
            for minus in &mut subtracted {
                let (Some(end), Some(start)) = (*plus, *minus) else { continue };
                let distance = match self.locate_within(end, depth + 1).zip(self.locate_within(start, depth + 1)) {
                    Some(((section, to), (other, from))) if section == other => i64::from(to) - i64::from(from),
                    _ if end == start => 0,
                    _ => continue,
                };
                (*plus, *minus, constant) = (None, None, constant.wrapping_add(distance));
            }
        }
        match (added, subtracted) {
            ([Some(_), Some(_)], _) | (_, [Some(_), Some(_)]) => {
                Err("the expression is too complex for a relocation".into())
            }
            _ => Ok(Value { plus: added[0].or(added[1]), minus: subtracted[0].or(subtracted[1]), constant }),
        }
    }
}
