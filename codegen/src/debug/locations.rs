//! Joins what a variable is at each point with where values are at each address, and so makes its
//! location list.
//!
//! Only the code of the variable's scope is looked at. An entry runs on over other code if the same
//! location holds where the scope resumes, so a variable that never moves within its scope needs no
//! list.

use std::ops::Range;

use rcc_ir::{
    Claim, ClaimId, DebugOperand, Fragment, IndexVec, Interval, Module, Operator, Piece, SlotId,
    Span, Variable,
};
use rcc_objwriter::dwarf::constants::{self as dw, DwOp};
use rcc_objwriter::dwarf::{Expression, Format};
use smallvec::SmallVec;

use super::code::CodeMap;
use super::holdings::Holdings;
use super::{Budget, operators};
use crate::encoded::object_id;
use crate::machine::{Bank, MachineFunction, Place, Register, RegisterFile, SlotAddress};
use crate::target::STACK_ALIGNMENT;

/// A claim for each piece of a variable.
type Claims = SmallVec<[ClaimId; 8]>;

/// All that is known of a finished function.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub module: &'a Module,
    pub format: Format,
    pub registers: &'static RegisterFile,
    pub function: &'a MachineFunction,
    pub code: &'a CodeMap,
    pub holdings: &'a Holdings,
    /// For each slot that shares its memory: the intervals of its tenure. Empty if none does.
    pub tenures: &'a IndexVec<SlotId, Option<Span>>,
}

pub enum Whereabouts<'a> {
    Nowhere,
    Always(&'a Expression),
    Varying(&'a [(Range<u32>, Expression)]),
}

#[derive(Default)]
pub struct Locator {
    /// The first `count` are in use; the rest keep their memory.
    entries: Vec<(Range<u32>, Expression)>,
    count: usize,
    /// Where an entry must start to be joined with the last.
    resumption: u32,
    whole: Expression,
    part: Expression,
}

impl Locator {
    /// `bits` is the size of the variable, which only one with several pieces needs.
    pub fn locate(
        &mut self,
        subject: Subject,
        variable: &Variable,
        bits: u32,
        budget: &mut Budget,
    ) -> Whereabouts<'_> {
        let debug = &subject.function.debug;
        let runs = subject.code.runs.of(variable.scope);
        let mut pieces = &debug.pieces[variable.pieces.range()];
        pieces = &pieces[..pieces.partition_point(|piece| piece.fragment.start < bits)];
        let is_own_parameter =
            variable.argument != 0 && debug.scopes[variable.scope].instance.0 == 0;
        let mut writer = Writer {
            pieces,
            bits,
            allows_entry_values: is_own_parameter,
            ..Writer::new(subject, 0)
        };
        self.count = 0;
        let points = &subject.code.points;
        let mut position = 0;
        for (index, &run) in runs.iter().enumerate().filter(|_| !pieces.is_empty()) {
            if budget.is_spent() {
                break;
            }
            position += points[position..].partition_point(|&(offset, _)| offset <= run.start) - 1;
            let first = position;
            self.locate_in_run(&mut writer, run, &mut position);
            if self.count > 0 && self.resumption == run.end {
                self.resumption = runs.get(index + 1).map_or(run.end, |next| next.start);
            }
            budget.spend((1 + position - first) * pieces.len());
        }
        match (&self.entries[..self.count], runs) {
            ([], _) => Whereabouts::Nowhere,
            ([(code, only)], [first, ..])
                if code.start == first.start && code.end == runs[runs.len() - 1].end =>
            {
                Whereabouts::Always(only)
            }
            (entries, _) => Whereabouts::Varying(entries),
        }
    }

    /// How a debugger that is in a callee can compute an operand of the call that ends at `end`.
    pub fn value_in_call(
        &mut self,
        subject: Subject,
        operand: u32,
        end: u32,
        is_tail: bool,
    ) -> Option<&Expression> {
        let mut writer = Writer {
            has_frame: !is_tail,
            ..Writer::new(subject, end - 1)
        };
        self.whole.clear();
        writer.push(
            subject.function.debug.operands[operand as usize],
            0,
            &mut self.whole,
        )?;
        Some(&self.whole)
    }

    /// `position` moves from the point in which the run starts to that in which it ends.
    fn locate_in_run(&mut self, writer: &mut Writer, run: Span, position: &mut usize) {
        let points = &writer.subject.code.points;
        let mut claims = Claims::new();
        let mut next_claims = Claims::new();
        let mut start = run.start;
        let mut unchanged = writer.claims_at(points[*position].1, &mut claims);
        while let Some(&(offset, point)) = points
            .get(*position + 1)
            .filter(|&&(offset, _)| offset < run.end)
        {
            *position += 1;
            if !(unchanged.start..unchanged.end).contains(&point) {
                unchanged = writer.claims_at(point, &mut next_claims);
                if next_claims != claims {
                    self.add(writer, start..offset, &claims);
                    std::mem::swap(&mut claims, &mut next_claims);
                    start = offset;
                }
            }
        }
        self.add(writer, start..run.end, &claims);
    }

    fn add(&mut self, writer: &mut Writer, mut code: Range<u32>, claims: &[ClaimId]) {
        while !code.is_empty() && claims.iter().any(|&claim| claim != ClaimId::NONE) {
            writer.at = code.start;
            writer.until = code.end;
            self.whole.clear();
            if writer
                .write_variable(claims, &mut self.whole, &mut self.part)
                .is_some()
            {
                self.push(code.start..writer.until);
            }
            code.start = writer.until;
        }
    }

    fn push(&mut self, code: Range<u32>) {
        let is_adjacent = std::mem::replace(&mut self.resumption, code.end) == code.start;
        if let Some((last, _)) = self.entries[..self.count]
            .last_mut()
            .filter(|it| is_adjacent && it.1 == self.whole)
        {
            last.end = code.end;
            return;
        }
        self.entries
            .resize_with(self.entries.len().max(self.count + 1), Default::default);
        self.entries[self.count].0 = code;
        std::mem::swap(&mut self.entries[self.count].1, &mut self.whole);
        self.count += 1;
    }
}

/// Writes the location of one variable at one address.
struct Writer<'a> {
    subject: Subject<'a>,
    pieces: &'a [Piece],
    bits: u32,
    allows_entry_values: bool,
    /// False in a tail call, which gives up all registers and slots.
    has_frame: bool,
    at: u32,
    /// Lowered to where any value that has been looked up moves.
    until: u32,
}

impl<'a> Writer<'a> {
    fn new(subject: Subject<'a>, at: u32) -> Self {
        Self {
            subject,
            pieces: &[],
            bits: 0,
            allows_entry_values: true,
            has_frame: true,
            at,
            until: at,
        }
    }

    /// Returns the points around this one at which the claims are the same.
    fn claims_at(&self, point: u32, claims: &mut Claims) -> Span {
        let Subject {
            function: MachineFunction { debug, .. },
            tenures,
            ..
        } = self.subject;
        let mut same = Interval::ALL_POINTS;
        let mut look_up = |intervals: Span| {
            let Interval { points, claim } =
                interval_at(&debug.intervals[intervals.range()], point);
            same = Span {
                start: same.start.max(points.start),
                end: same.end.min(points.end),
            };
            claim
        };
        claims.clear();
        for piece in self.pieces {
            let claim = look_up(piece.intervals);
            let is_evicted = !tenures.is_empty()
                && claim != ClaimId::NONE
                && debug
                    .slots_read_by(claim)
                    .filter_map(|slot| *tenures.raw.get(slot.0 as usize)?)
                    .any(|own| look_up(own) == ClaimId::NONE);
            claims.push(if is_evicted { ClaimId::NONE } else { claim });
        }
        same
    }

    fn write_variable(
        &mut self,
        claims: &[ClaimId],
        whole: &mut Expression,
        part: &mut Expression,
    ) -> Option<()> {
        let mut pieces = self.pieces;
        let mut described = 0;
        for group in claims.chunk_by(|first, second| first == second) {
            let own = pieces.split_off(..group.len())?;
            let Some(&claim) = self
                .subject
                .function
                .debug
                .claims
                .raw
                .get(group[0].0 as usize)
            else {
                continue;
            };
            let start = own[0].fragment.start;
            let end = own[own.len() - 1].fragment.end.min(self.bits);
            if (start, end) == (0, self.bits) {
                return self.write_claim(claim, 0, whole);
            }
            let Fragment {
                start: first,
                end: last,
            } = claim.fragment;
            let is_usable = match claim.is_address {
                true => (start - first).is_multiple_of(8),
                false => (start, end) == (first, last.min(self.bits)),
            };
            part.clear();
            if is_usable
                && end != u32::MAX
                && self
                    .write_claim(claim, ((start - first) / 8).into(), part)
                    .is_some()
            {
                if described < start {
                    whole.piece(start - described);
                }
                whole.append(part);
                whole.piece(end - start);
                described = end;
            }
        }
        // Without this, debuggers show zeros for the rest.
        if described > 0 && described < self.bits && self.bits != u32::MAX {
            whole.piece(self.bits - described);
        }
        (described > 0).then_some(())
    }

    /// `offset` is added to an address.
    fn write_claim(
        &mut self,
        claim: Claim,
        offset: i64,
        expression: &mut Expression,
    ) -> Option<()> {
        let debug = &self.subject.function.debug;
        let mut steps = &debug.operators[claim.operators.range()];
        let operands = &debug.operands[claim.operands.range()];
        if let ([] | [Operator::Argument(0)], &[operand], false) =
            (steps, operands, claim.is_address)
        {
            return self.write_value(operand, expression);
        }
        let extension = operators::needed_extension(steps);
        let mut push = |expression: &mut Expression, position: u32, addend| {
            let operand = *operands.get(position as usize)?;
            let Some((bits, is_signed)) = bits_of(operand).zip(extension) else {
                return self.push(operand, addend, expression);
            };
            self.push(operand, 0, expression)?;
            expression.extend(bits, is_signed);
            expression.apply(dw::DW_OP_plus, addend);
            Some(())
        };
        let mut offset = offset;
        if !operands.is_empty()
            && !steps
                .iter()
                .any(|step| matches!(step, Operator::Argument(_)))
        {
            let addend = operators::take_addend(&mut steps);
            push(
                expression,
                0,
                addend.wrapping_add(if steps.is_empty() {
                    std::mem::take(&mut offset)
                } else {
                    0
                }),
            )?;
        }
        operators::translate(steps, expression, push)?;
        if claim.is_address {
            expression.apply(dw::DW_OP_plus, offset)
        } else {
            expression.operator(dw::DW_OP_stack_value)
        }
        Some(())
    }

    /// Names the place of a value if it has one, so that a debugger can change it.
    fn write_value(&mut self, operand: DebugOperand, expression: &mut Expression) -> Option<()> {
        match operand {
            DebugOperand::Tracked { number, bits }
                if bits.is_multiple_of(8)
                    && let Some(place) = self.find(number) =>
            {
                match place {
                    Place::Register(register) => {
                        expression.register((self.subject.registers.dwarf_number)(register))
                    }
                    Place::Slot(slot) => self.push_slot(slot, 0, expression)?,
                }
            }
            DebugOperand::Constant {
                halves,
                bits: bits @ 65..,
            } => {
                expression.implicit_value(
                    &halves.map(u64::to_le_bytes).as_flattened()
                        [..bits.next_power_of_two() as usize / 8],
                );
            }
            _ => {
                self.push(operand, 0, expression)?;
                if let Some(bits) = bits_of(operand).filter(|bits| !bits.is_multiple_of(8)) {
                    expression.extend(bits, false);
                }
                expression.operator(dw::DW_OP_stack_value);
            }
        }
        Some(())
    }

    /// Pushes an operand plus `addend`. The bits above the operand's width may be anything.
    fn push(
        &mut self,
        operand: DebugOperand,
        addend: i64,
        expression: &mut Expression,
    ) -> Option<()> {
        let Subject {
            module,
            format,
            function,
            ..
        } = self.subject;
        let other = |position: u32| function.debug.operands[position as usize];
        match operand {
            DebugOperand::Constant {
                halves: [value, _],
                bits: bits @ 1..=64,
            } => {
                let unused = if bits == 1 { 0 } else { 64 - bits };
                expression.constant(((value as i64) << unused >> unused).wrapping_add(addend));
                return Some(());
            }
            DebugOperand::Slot {
                slot,
                offset,
                alignment: ..=STACK_ALIGNMENT,
            } => {
                return self.push_slot(slot, offset.wrapping_add(addend), expression);
            }
            DebugOperand::Slot {
                slot,
                offset,
                alignment,
            } => {
                self.push_slot(slot, (alignment - STACK_ALIGNMENT).into(), expression)?;
                expression.apply(dw::DW_OP_and, -i64::from(alignment));
                expression.apply(dw::DW_OP_plus, offset);
            }
            // A reference to any other symbol could make the link fail.
            DebugOperand::Symbol(symbol, offset)
                if super::describe::has_plain_address(module, symbol) =>
            {
                expression.address(format, object_id(symbol));
                expression.apply(dw::DW_OP_plus, offset);
            }
            DebugOperand::Tracked {
                number,
                bits: ..=64,
            } => match self.find(number) {
                Some(Place::Register(register)) => {
                    expression.register_plus(self.integer_register(register)?, addend);
                    return Some(());
                }
                Some(Place::Slot(slot)) => {
                    self.push_slot(slot, 0, expression)?;
                    expression.operator(dw::DW_OP_deref);
                }
                None => {
                    let argument = function.tracking.values[number as usize].argument;
                    expression.entry_value(
                        format,
                        self.integer_register(argument.filter(|_| self.allows_entry_values)?)?,
                    );
                }
            },
            DebugOperand::Operation {
                operator,
                operands: [left, right],
                ..
            } => match (DwOp(operator), other(right)) {
                (
                    dw::DW_OP_plus,
                    DebugOperand::Constant {
                        halves: [value, _], ..
                    },
                ) => {
                    return self.push(other(left), addend.wrapping_add(value as i64), expression);
                }
                (operator, right) => {
                    self.push(other(left), 0, expression)?;
                    self.push(right, 0, expression)?;
                    expression.operator(operator);
                }
            },
            DebugOperand::Extension {
                operand,
                bits,
                is_signed,
            } => {
                self.push(other(operand), 0, expression)?;
                expression.extend(bits, is_signed);
            }
            _ => return None,
        }
        expression.apply(dw::DW_OP_plus, addend);
        Some(())
    }

    fn integer_register(&self, register: Register) -> Option<u16> {
        let file = self.subject.registers;
        (file.bank_of(register) == Bank::INTEGER).then(|| (file.dwarf_number)(register))
    }

    fn push_slot(&self, slot: SlotId, more: i64, expression: &mut Expression) -> Option<()> {
        let address = self
            .subject
            .function
            .frame
            .addresses
            .raw
            .get(slot.0 as usize)
            .filter(|_| self.has_frame);
        let SlotAddress { base, offset } = (*address?)?;
        match base {
            Some(base) => expression.register_plus(
                (self.subject.registers.dwarf_number)(base),
                offset.wrapping_add(more),
            ),
            None => expression.with_signed(dw::DW_OP_fbreg, offset.wrapping_add(more)),
        }
        Some(())
    }

    fn find(&mut self, value: u32) -> Option<Place> {
        let holdings = self.subject.holdings.of(value);
        let holding =
            holdings.get(holdings.partition_point(|holding| holding.code.end <= self.at))?;
        let is_held = holding.code.start <= self.at && self.has_frame;
        self.until = self.until.min(if is_held {
            holding.code.end
        } else {
            holding.code.start
        });
        is_held.then_some(holding.place)
    }
}

/// The interval that holds a point, or else the gap that does.
fn interval_at(intervals: &[Interval], point: u32) -> Interval {
    let (before, after) =
        intervals.split_at(intervals.partition_point(|it| it.points.end <= point));
    match after.first() {
        Some(&interval) if interval.points.start <= point => interval,
        next => {
            let start = before.last().map_or(0, |interval| interval.points.end);
            let end = next.map_or(u32::MAX, |interval| interval.points.start);
            Interval {
                points: Span { start, end },
                claim: ClaimId::NONE,
            }
        }
    }
}

/// Fills `Subject::tenures`.
pub fn find_shared_tenures(
    function: &MachineFunction,
    tenures: &mut IndexVec<SlotId, Option<Span>>,
) {
    let frame = &function.frame;
    let guests = || {
        frame
            .slots
            .indices()
            .filter(|&slot| frame.host(slot) != slot)
    };
    tenures.clear();
    if function.debug.tenures.is_empty() || guests().next().is_none() {
        return;
    }
    tenures.reset(frame.slots.len(), None);
    for slot in guests().flat_map(|guest| [guest, frame.host(guest)]) {
        let found = function
            .debug
            .tenures
            .binary_search_by_key(&slot, |tenure| tenure.slot);
        tenures[slot] = found
            .ok()
            .map(|position| function.debug.tenures[position].intervals);
    }
}

/// The width of an operand whose upper bits are arbitrary.
fn bits_of(operand: DebugOperand) -> Option<u32> {
    match operand {
        DebugOperand::Tracked { bits, .. } | DebugOperand::Operation { bits, .. } => Some(bits),
        _ => None,
    }
}
