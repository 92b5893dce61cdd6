//! What every pass that copies a function must carry along: its tables, and the marks that lie
//! between its nodes.

use std::mem::swap;

use rcc_ir::{
    BlockId, Cursor, DebugExpression, DebugOperand, DebugRecord, Function, FunctionDebug,
    LifetimeMark, RecordEffect, Span, Value,
};

const LARGE_SLOT_BYTES: u64 = 64;

/// Completes a copy that `Cursor::start_copy_of` has begun. The records go back to the input, from
/// where [`Marks`] take them one by one.
pub fn begin(input: &mut Function, output: &mut Function) {
    swap(&mut input.debug.records, &mut output.debug.records);
    swap(&mut input.hints, &mut output.hints);
}

/// Puts the finished copy, which has its own cases, in the place of `function`. The old buffers go to `output`.
pub fn replace(function: &mut Function, output: &mut Function) {
    output.signature = function.signature;
    output.makes_trampolines = function.makes_trampolines;
    output.asks_about_constants = function.asks_about_constants;
    output.section_prefix = function.section_prefix;
    output.subprogram = function.subprogram;
    swap(&mut output.calls, &mut function.calls);
    swap(&mut output.abi_values, &mut function.abi_values);

    swap(&mut output.assembly, &mut function.assembly);
    swap(function, output);
    let blocks = &function.blocks;
    let pads = &mut function.exceptions.pads;
    pads.retain(|pad| !blocks[pad.block].is_removed());
}

/// The marks of lifetimes and the debug records that lie among some nodes.
#[derive(Clone, Copy)]
pub struct Marks<'a> {
    pub lifetimes: &'a [LifetimeMark],
    pub records: &'a [DebugRecord],
}

impl<'a> Marks<'a> {
    pub fn of(function: &'a Function, block: BlockId) -> Self {
        let Span { start, end } = function.blocks[block].nodes;
        Self {
            lifetimes: between(&function.lifetimes, start, end, |it| it.position),
            records: between(&function.debug.records, start, end, |it| it.before),
        }
    }

    /// Removes and returns those that precede `value`.
    #[inline]
    pub fn take_before(&mut self, value: Value) -> Self {
        Self {
            lifetimes: take_while(&mut self.lifetimes, |it| it.position <= value),
            records: take_while(&mut self.records, |it| it.before <= value),
        }
    }

    /// Whether the block must not be skipped. The loss of an end only makes a lifetime longer, but
    /// a large slot could then no longer share its memory.
    pub fn must_stay(self, function: &Function) -> bool {
        let is_large = |slot| function.slots[slot].size >= LARGE_SLOT_BYTES;
        self.lifetimes
            .iter()
            .any(|mark| mark.is_start || mark.slot.is_some_and(is_large))
    }

    /// Whether a slot comes to life here, so that the block must not be copied.
    pub fn start_a_lifetime(self) -> bool {
        self.lifetimes.iter().any(|mark| mark.is_start)
    }

    /// Puts them before the cursor's next node.
    #[inline]
    pub fn copy_to(self, cursor: &mut Cursor) {
        let position = cursor.next_value();
        for &mark in self.lifetimes {
            let lifetimes = &mut cursor.function.lifetimes;
            lifetimes.push(LifetimeMark { position, ..mark });
        }
        for &record in self.records {
            cursor.function.debug.records.push(DebugRecord {
                before: position,
                ..record
            });
        }
    }
}

fn between<T>(sorted: &[T], start: u32, end: u32, place: impl Fn(&T) -> Value) -> &[T] {
    let rest = &sorted[sorted.partition_point(|it| place(it).0 < start)..];
    &rest[..rest.iter().take_while(|it| place(it).0 < end).count()]
}

#[inline]
fn take_while<'a, T>(items: &mut &'a [T], holds: impl Fn(&T) -> bool) -> &'a [T] {
    let (taken, rest) = items.split_at(items.iter().take_while(|it| holds(it)).count());
    *items = rest;
    taken
}

/// What stands `before` a node in place of a record whose block no longer runs on its own: the
/// variable is unknown from there on.
pub fn abandoned(
    debug: &mut FunctionDebug,
    record: DebugRecord,
    before: Value,
) -> Option<DebugRecord> {
    let effect = match record.effect {
        RecordEffect::Label => return None,
        RecordEffect::Declare(_) => record.effect,
        RecordEffect::Value(value) | RecordEffect::Assign { value, .. } => {
            RecordEffect::Value(debug.expressions.push(DebugExpression {
                operators: Span::default(),
                operands: Span::default(),
                ..debug.expressions[value]
            }))
        }
    };
    Some(DebugRecord {
        before,
        effect,
        ..record
    })
}

/// Adds a copy of a record `before` a copy of its node, with the values that stand for its own.
pub fn copy_record(
    debug: &mut FunctionDebug,
    record: DebugRecord,
    before: Value,
    copy_of: impl Fn(Value) -> Value,
) {
    let RecordEffect::Value(expression) = record.effect else {
        return;
    };
    let mut expression = debug.expressions[expression];
    let start = debug.operands.len();
    debug
        .operands
        .extend_from_within(expression.operands.range());
    for operand in &mut debug.operands[start..] {
        if let DebugOperand::Value { value, .. } = operand {
            *value = copy_of(*value);
        }
    }
    expression.operands = Span::new(start, debug.operands.len());
    let effect = RecordEffect::Value(debug.expressions.push(expression));
    debug.records.push(DebugRecord {
        before,
        effect,
        ..record
    });
}

/// Restores the order of marks, after some have been added at the end.
pub fn sort_marks(function: &mut Function) {
    function.lifetimes.sort_by_key(|mark| mark.position);
    function.debug.records.sort_by_key(|record| record.before);
}
