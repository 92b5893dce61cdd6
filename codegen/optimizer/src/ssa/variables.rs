//! Tells debuggers the values of the source variables that have lived in slots.

use rcc_ir::{
    Cursor, DebugExpression, DebugOperand, DebugRecord, Fragment, Function, FunctionDebug,
    RecordEffect, SlotId, Span, Value, VariableId,
};

use super::pieces::Pieces;

/// A fragment of a source variable that one piece of a slot holds.
#[derive(Clone, Copy, PartialEq)]
struct Tenant {
    piece: usize,
    variable: VariableId,
    fragment: Fragment,
}

#[derive(Default)]
pub struct Tenants(
    /// In the order of their pieces.
    Vec<Tenant>,
);

impl Tenants {
    /// Takes the declarations that name slots with pieces out of the function. Any other mention of
    /// such a slot becomes undefined.
    pub fn evict(&mut self, function: &mut Function, pieces: &Pieces) {
        self.0.clear();
        let mut records = std::mem::take(&mut function.debug.records);
        records.retain(|record| {
            let Some((slot, declared)) = declared_slot(&function.debug, record) else {
                return true;
            };
            for piece in pieces.of(slot).range() {
                let held = pieces.all[piece];
                let is_whole = held.start == 0 && held.end() == function.slots[slot].size;
                let bit = |offset| u32::try_from(8 * offset + u64::from(declared.start)).ok();
                let fragment = match bit(held.start).zip(bit(held.end())) {
                    _ if is_whole => declared,
                    Some((start, end)) if end <= declared.end => Fragment { start, end },
                    _ => continue,
                };
                self.0.push(Tenant {
                    piece,
                    variable: record.variable,
                    fragment,
                });
            }
            pieces.of(slot).is_empty()
        });
        function.debug.records = records;
        self.0.sort_by_key(|tenant| tenant.piece);
        self.0.dedup();
        for operand in &mut function.debug.operands {
            if matches!(*operand, DebugOperand::Slot { slot, .. } if !pieces.of(slot).is_empty()) {
                *operand = DebugOperand::Undefined;
            }
        }
    }

    /// Says that a piece holds `value` from the cursor's next node on. Adds the position of each
    /// new operand to `operands`, which get their values when the old ones have been renamed.
    #[inline]
    pub fn assign(
        &self,
        cursor: &mut Cursor,
        piece: usize,
        value: Value,
        operands: &mut Vec<(usize, DebugOperand)>,
    ) {
        let later = &self.0[self.0.partition_point(|tenant| tenant.piece < piece)..];
        for tenant in later.iter().take_while(|tenant| tenant.piece == piece) {
            let before = cursor.next_value();
            let bits = cursor.function.ty(value).bits();
            let debug = &mut cursor.function.debug;
            operands.push((debug.operands.len(), DebugOperand::Value { value, bits }));
            let expression = debug.expressions.push(DebugExpression {
                operators: Span::default(),
                operands: Span::append(&mut debug.operands, [DebugOperand::Undefined]),
                fragment: tenant.fragment,
                is_address: false,
            });
            debug.records.push(DebugRecord {
                before,
                variable: tenant.variable,
                effect: RecordEffect::Value(expression),
            });
        }
    }
}

/// The slot at whose start a record says that its variable lies, with the fragment that lies there.
fn declared_slot(debug: &FunctionDebug, record: &DebugRecord) -> Option<(SlotId, Fragment)> {
    let RecordEffect::Declare(expression) = record.effect else {
        return None;
    };
    let expression = debug.expressions[expression];
    let is_plain = expression.is_address && expression.operators.is_empty();
    match debug.operands[expression.operands.range()] {
        [
            DebugOperand::Slot {
                slot, offset: 0, ..
            },
        ] if is_plain => Some((slot, expression.fragment)),
        _ => None,
    }
}
