//! Forgets the debug values that no debugger will ever show, so that they need not be followed
//! through the code.
//!
//! A record is redundant if the next one for its variable comes before any code, or if no code of
//! the variable's scope follows it. Either way its expression has no interval.

use rcc_ir::{DebugOperand, FunctionDebug, Span};

use crate::machine::{Fact, MachineFunction};
use crate::trace::count;

#[derive(Default)]
pub struct RedundantValues {
    is_operand_shown: Vec<bool>,
    is_value_shown: Vec<bool>,
    pending: Vec<u32>,
    facts: Vec<Fact>,
}

impl RedundantValues {
    pub fn run(&mut self, function: &mut MachineFunction) {
        let tracking = &function.tracking;
        if tracking.values.is_empty() {
            return;
        }
        // The operands of described calls are shown too.
        self.pending
            .extend(tracking.facts.iter().filter_map(|fact| fact.operand()));
        self.mark_shown(&function.debug, tracking.values.len());
        self.forget_operands(&mut function.debug);
        self.forget_facts(function);
    }

    fn mark_shown(&mut self, debug: &FunctionDebug, value_count: usize) {
        self.is_operand_shown.clear();
        self.is_operand_shown.resize(debug.operands.len(), false);
        self.is_value_shown.clear();
        self.is_value_shown.resize(value_count, false);
        for expression in debug
            .intervals
            .iter()
            .filter_map(|interval| debug.expressions.raw.get(interval.expression.0 as usize))
        {
            self.pending
                .extend(expression.operands.start..expression.operands.end);
        }
        while let Some(position) = self.pending.pop() {
            self.is_operand_shown[position as usize] = true;
            match debug.operands[position as usize] {
                DebugOperand::Tracked { number, .. } => self.is_value_shown[number as usize] = true,
                DebugOperand::Operation { operands, .. } => self.pending.extend(operands),
                DebugOperand::Extension { operand, .. } => self.pending.push(operand),
                _ => {}
            }
        }
    }

    fn forget_operands(&self, debug: &mut FunctionDebug) {
        let mut removed = 0;
        for (operand, &is_shown) in debug.operands.iter_mut().zip(&self.is_operand_shown) {
            if !is_shown && *operand != DebugOperand::Undefined {
                *operand = DebugOperand::Undefined;
                removed += 1;
            }
        }
        count(
            "removeredundantdebugvalues",
            "debug values removed",
            removed,
        );
    }

    fn forget_facts(&mut self, function: &mut MachineFunction) {
        let is_needed = |fact: &&Fact| {
            fact.value()
                .is_none_or(|value| self.is_value_shown[value as usize])
        };
        self.facts.clear();
        for location in &mut function.debug.locations.raw {
            let needed = function.tracking.facts[location.facts.range()]
                .iter()
                .filter(is_needed);
            location.facts = Span::append(&mut self.facts, needed.copied());
        }
        std::mem::swap(&mut function.tracking.facts, &mut self.facts);
    }
}
