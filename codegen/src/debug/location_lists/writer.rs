//! Writes the DWARF expression that locates one variable at one address.

use super::{FinishedFunction, PieceExpressions};
use crate::debug::describe::has_plain_address;
use crate::debug::{UNKNOWN_SIZE, operators};
use crate::encoded::object_id;
use crate::machine::{Bank, Class, MachineFunction, Place, Register, SlotAddress};
use crate::target::STACK_ALIGNMENT;
use rcc_ir::{
    DebugExpression, DebugOperand, ExpressionId, Interval, Operator, SlotId, Span, VariablePiece,
};
use rcc_objwriter::dwarf::Expression;
use rcc_objwriter::dwarf::constants::{self as dw, DwOp};
use std::ops::Range;

/// Writes the location of one variable at one address.
pub(super) struct Writer<'a> {
    pub finished: FinishedFunction<'a>,
    pub pieces: &'a [VariablePiece],
    pub bits: u32,
    pub allows_entry_values: bool,
    /// False during a tail call, which gives up all registers and slots.
    pub has_frame: bool,
    /// The offset of the address.
    pub at: u32,
    /// The location that was written holds up to this offset. Each value that is looked up may
    /// lower it.
    pub until: u32,
}

impl<'a> Writer<'a> {
    pub(super) fn new(finished: FinishedFunction<'a>, at: u32) -> Self {
        Self {
            finished,
            pieces: &[],
            bits: 0,
            allows_entry_values: true,
            has_frame: true,
            at,
            until: at,
        }
    }

    /// Finds the expression of each piece at `point`. Returns a range of points around it in which
    /// they all stay the same.
    pub(super) fn expressions_at(&self, point: u32, expressions: &mut PieceExpressions) -> Span {
        let FinishedFunction {
            function: MachineFunction { debug, .. },
            shared_lifetimes,
            ..
        } = self.finished;
        let mut same = Interval::ALL_POINTS;
        let mut look_up = |intervals: Span| {
            let Interval { points, expression } =
                interval_at(&debug.intervals[intervals.range()], point);
            same = Span {
                start: same.start.max(points.start),
                end: same.end.min(points.end),
            };
            expression
        };
        expressions.clear();
        for piece in self.pieces {
            let expression = look_up(piece.intervals);
            // Another slot may have taken the memory of one that is dead.
            let is_evicted = !shared_lifetimes.is_empty()
                && expression != ExpressionId::NONE
                && debug
                    .slots_read_by(expression)
                    .filter_map(|slot| *shared_lifetimes.raw.get(slot.0 as usize)?)
                    .any(|own| look_up(own) == ExpressionId::NONE);
            expressions.push(if is_evicted {
                ExpressionId::NONE
            } else {
                expression
            });
        }
        same
    }

    pub(super) fn write_variable(
        &mut self,
        expressions: &[ExpressionId],
        whole: &mut Expression,
        part: &mut Expression,
    ) -> Option<()> {
        let debug = &self.finished.function.debug;
        let mut pieces = self.pieces;
        let mut described = 0;
        // Neighbouring pieces with the same expression are written as one.
        for group in expressions.chunk_by(|first, second| first == second) {
            let own = pieces.split_off(..group.len())?;
            if group[0] == ExpressionId::NONE {
                continue;
            }
            let expression = debug.expressions[group[0]];
            let start = own[0].fragment.start;
            let end = own[own.len() - 1].fragment.end.min(self.bits);
            if (start, end) == (0, self.bits) {
                return self.write_expression(expression, 0, whole);
            }
            if self.write_part(expression, start..end, part).is_some() {
                if described < start {
                    whole.piece(start - described);
                }
                whole.append(part);
                whole.piece(end - start);
                described = end;
            }
        }
        // Without an empty piece for the rest, debuggers show zeros there.
        if described > 0 && described < self.bits && self.bits != UNKNOWN_SIZE {
            whole.piece(self.bits - described);
        }
        (described > 0).then_some(())
    }

    /// Replaces `part` by the location of some of the bits that an expression covers.
    fn write_part(
        &mut self,
        expression: DebugExpression,
        bits: Range<u32>,
        part: &mut Expression,
    ) -> Option<()> {
        let covered = expression.fragment;
        let skipped = bits.start - covered.start;
        // Memory can be entered at any byte, but a value can only be taken whole.
        let is_usable = if expression.is_address {
            skipped.is_multiple_of(8)
        } else {
            bits == (covered.start..covered.end.min(self.bits))
        };
        if !is_usable || bits.end == UNKNOWN_SIZE {
            return None;
        }
        part.clear();
        self.write_expression(expression, (skipped / 8).into(), part)
    }

    /// Writes the location that an expression gives. If that is an address, `offset` is added to
    /// it.
    fn write_expression(
        &mut self,
        expression: DebugExpression,
        mut offset: i64,
        out: &mut Expression,
    ) -> Option<()> {
        let debug = &self.finished.function.debug;
        let mut steps = &debug.operators[expression.operators.range()];
        let operands = &debug.operands[expression.operands.range()];
        if let ([] | [Operator::Argument(0)], &[operand], false) =
            (steps, operands, expression.is_address)
        {
            return self.write_value(operand, out);
        }
        let extension = operators::needed_extension(steps);
        let mut push = |out: &mut Expression, position: u32, addend| {
            let operand = *operands.get(position as usize)?;
            let Some((bits, is_signed)) = bits_of(operand).zip(extension) else {
                return self.push(operand, addend, out);
            };
            self.push(operand, 0, out)?;
            out.extend(bits, is_signed);
            out.apply(dw::DW_OP_plus, addend);
            Some(())
        };
        let names_its_operands = steps
            .iter()
            .any(|step| matches!(step, Operator::Argument(_)));
        if !operands.is_empty() && !names_its_operands {
            // The only operand starts on the stack, and constants that are added to it are folded
            // in.
            let mut addend = operators::take_addend(&mut steps);
            if steps.is_empty() {
                addend = addend.wrapping_add(std::mem::take(&mut offset));
            }
            push(out, 0, addend)?;
        }
        operators::translate(steps, out, push)?;
        if expression.is_address {
            out.apply(dw::DW_OP_plus, offset)
        } else {
            out.operator(dw::DW_OP_stack_value)
        }
        Some(())
    }

    /// Writes the location of a plain value. It names the value's register or slot if there is one,
    /// so that a debugger can change it.
    fn write_value(&mut self, operand: DebugOperand, out: &mut Expression) -> Option<()> {
        match operand {
            DebugOperand::Tracked { number, bits }
                if bits.is_multiple_of(8)
                    && let Some(place) = self.find(number) =>
            {
                match place {
                    Place::Register(register) => {
                        out.register(self.whole_register(number, register))
                    }
                    Place::Slot(slot) => self.push_slot(slot, 0, out)?,
                }
            }
            DebugOperand::Constant {
                halves,
                bits: bits @ 65..,
            } => {
                out.implicit_value(
                    &halves.map(u64::to_le_bytes).as_flattened()
                        [..bits.next_power_of_two() as usize / 8],
                );
            }
            _ => {
                self.push(operand, 0, out)?;
                if let Some(bits) = bits_of(operand).filter(|bits| !bits.is_multiple_of(8)) {
                    out.extend(bits, false);
                }
                out.operator(dw::DW_OP_stack_value);
            }
        }
        Some(())
    }

    /// Pushes an operand plus `addend`. The bits above the operand's width may be anything.
    pub(super) fn push(
        &mut self,
        operand: DebugOperand,
        addend: i64,
        out: &mut Expression,
    ) -> Option<()> {
        let FinishedFunction {
            module,
            format,
            function,
            ..
        } = self.finished;
        let operand_at = |position: u32| function.debug.operands[position as usize];
        match operand {
            DebugOperand::Constant {
                halves: [value, _],
                bits: bits @ 1..=64,
            } => {
                // Constants are sign-extended, except that true is 1.
                let unused = if bits == 1 { 0 } else { 64 - bits };
                out.constant(((value as i64) << unused >> unused).wrapping_add(addend));
                return Some(());
            }
            DebugOperand::Slot {
                slot,
                offset,
                alignment,
            } => {
                if alignment <= STACK_ALIGNMENT {
                    return self.push_slot(slot, offset.wrapping_add(addend), out);
                }
                // The address is rounded up, just as the code does it.
                self.push_slot(slot, (alignment - STACK_ALIGNMENT).into(), out)?;
                out.apply(dw::DW_OP_and, -i64::from(alignment));
                out.apply(dw::DW_OP_plus, offset);
            }
            // A reference to any other symbol could make the link fail.
            DebugOperand::Symbol(symbol, offset) if has_plain_address(module, symbol) => {
                out.address(format, object_id(symbol));
                out.apply(dw::DW_OP_plus, offset);
            }
            DebugOperand::Tracked {
                number,
                bits: ..=64,
            } => return self.push_tracked(number, addend, out),
            DebugOperand::Operation {
                operator, operands, ..
            } => {
                let [left, right] = operands.map(operand_at);
                if let (dw::DW_OP_plus, DebugOperand::Constant { halves, .. }) =
                    (DwOp(operator), right)
                {
                    return self.push(left, addend.wrapping_add(halves[0] as i64), out);
                }
                self.push(left, 0, out)?;
                self.push(right, 0, out)?;
                out.operator(DwOp(operator));
            }
            DebugOperand::Extension {
                operand,
                bits,
                is_signed,
            } => {
                self.push(operand_at(operand), 0, out)?;
                out.extend(bits, is_signed);
            }
            _ => return None,
        }
        out.apply(dw::DW_OP_plus, addend);
        Some(())
    }

    /// Pushes a tracked value plus `addend`. An argument that is no longer anywhere is its
    /// register's entry value.
    fn push_tracked(&mut self, number: u32, addend: i64, out: &mut Expression) -> Option<()> {
        match self.find(number) {
            Some(Place::Register(register)) => {
                out.register_plus(self.integer_register(register)?, addend);
                return Some(());
            }
            Some(Place::Slot(slot)) => {
                self.push_slot(slot, 0, out)?;
                out.operator(dw::DW_OP_deref);
            }
            None if self.allows_entry_values => {
                let argument = self.finished.function.tracking.values[number as usize].argument?;
                out.entry_value(self.finished.format, self.integer_register(argument)?);
            }
            None => return None,
        }
        out.apply(dw::DW_OP_plus, addend);
        Some(())
    }

    fn integer_register(&self, register: Register) -> Option<u16> {
        let file = self.finished.registers;
        (file.bank_of(register) == Bank::INTEGER).then(|| (file.dwarf_number)(register))
    }

    /// The number in DWARF of as much of `register` as holds the tracked `value`.
    fn whole_register(&self, value: u32, register: Register) -> u16 {
        let file = self.finished.registers;
        let bytes = self.finished.function.tracking.values[value as usize].bytes;
        let scalable = file.scalable_dwarf.filter(|_| bytes >= Class::SCALABLE);
        scalable.map_or(file.dwarf_number, |it| it.number)(register)
    }

    fn push_slot(&self, slot: SlotId, more: i64, out: &mut Expression) -> Option<()> {
        let addresses = &self.finished.function.frame.addresses.raw;
        let address = addresses.get(slot.0 as usize).filter(|_| self.has_frame);
        let SlotAddress {
            base,
            offset,
            scaled_offset,
        } = (*address?)?;
        match base {
            Some(base) => out.register_plus(
                (self.finished.registers.dwarf_number)(base),
                offset.wrapping_add(more),
            ),
            None => out.with_signed(dw::DW_OP_fbreg, offset.wrapping_add(more)),
        }
        if scaled_offset != 0 {
            let scalable = self.finished.registers.scalable_dwarf?;
            out.add_multiple(
                scalable.length_register,
                scaled_offset / scalable.length_factor,
            );
        }
        Some(())
    }

    /// The place of a tracked value at the current address. Lowers `until` to where that changes.
    fn find(&mut self, value: u32) -> Option<Place> {
        let ranges = self.finished.value_locations.of(value);
        let range = ranges.get(ranges.partition_point(|range| range.code.end <= self.at))?;
        let is_held = range.code.start <= self.at && self.has_frame;
        self.until = self.until.min(if is_held {
            range.code.end
        } else {
            range.code.start
        });
        is_held.then_some(range.place)
    }
}

/// The interval that holds a point, or else the gap between intervals that does.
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
                expression: ExpressionId::NONE,
            }
        }
    }
}

/// The width of an operand whose upper bits are arbitrary. None for any other operand.
fn bits_of(operand: DebugOperand) -> Option<u32> {
    match operand {
        DebugOperand::Tracked { bits, .. } | DebugOperand::Operation { bits, .. } => Some(bits),
        _ => None,
    }
}
