//! The interpreter of the matcher table.
//!
//! The table is a list of steps, each with one check. A check that passes leads to the next step,
//! and one that fails names the step to go on from, which is always a later one. A match thus takes
//! no more steps than its root has in the table. The rule that it ends in is a list of actions on a
//! stack of operands.

use rcc_ir::{Opcode, Type, Value};

use super::Selector;
use super::table::{
    Action, Captures, Check, Destination, MAX_TEMPORARIES, NO_MATCH, Rule, VendorLowering,
};
use crate::machine::{Operand, Register};

impl Selector<'_> {
    /// Emits the best rule for `root`, with its value in `result`.
    pub(super) fn select_by_pattern(&mut self, root: Value, result: Option<Register>) {
        let node = self.node(root);
        let first_step = self.patterns.values.first_step(node.opcode, node.ty);
        let mut captures = self.capture_root(root);
        match self.find_rule(first_step, &mut captures, true) {
            Some(rule) => {
                let outer = std::mem::replace(&mut self.result, result);
                self.apply(rule, &captures);
                self.result = outer;
            }
            None => self.fail(format!(
                "the target has no instruction for {:?} of {}",
                node.opcode, node.ty
            )),
        }
    }

    /// The operands of an intrinsic are its first captures, however many it has.
    pub(super) fn select_vendor(&mut self, root: Value, result: Option<Register>) {
        let node = self.node(root);
        let operands = self.function.operands(root);
        let VendorLowering::Select(first_step) =
            self.patterns.vendor.lowerings[usize::from(node.detail)]
        else {
            unreachable!("the legalizer has expanded the others")
        };
        let mut captures = [root; _];
        captures[1..=operands.len()].copy_from_slice(operands);
        self.result = result;
        match self.find_rule(first_step, &mut captures, true) {
            Some(rule) => self.apply(rule, &captures),
            None => self.fail(format!(
                "@llvm.{} cannot take these operands",
                self.patterns.vendor.intrinsics.name(node.detail)
            )),
        }
    }

    /// Pops into one of the several results of `root`. That needs no copy if nothing has asked for
    /// the result.
    fn copy_to_result(&mut self, root: Value, position: u8) {
        let from = self.pop();
        let result = self.function.results(root).nth(position.into());
        if let Some(register) = self.buffers.registers[result.expect("each result has a node")] {
            self.copy(register.into(), from);
        }
    }

    /// Puts `boolean` in the flags, and pushes the condition under which it is true.
    ///
    /// Flags are never kept: a compare is redone for each of its users.
    fn select_flags(&mut self, boolean: Value) {
        let entries = &self.patterns.flags;
        let mut captures = self.capture_root(boolean);
        let own_rules = entries.first_step(self.node(boolean).opcode, Type::VOID);
        let rule = self.find_rule(own_rules, &mut captures, self.can_absorb(boolean));
        let rule = rule.or_else(|| self.find_rule(entries.fallback, &mut captures, false));
        self.apply(rule.expect("every target can test a register"), &captures);
    }

    /// Puts `boolean` in the flags, and returns the condition under which it is true.
    pub fn flags(&mut self, boolean: Value) -> Operand {
        self.select_flags(boolean);
        self.pop()
    }

    #[inline]
    fn capture_root(&self, root: Value) -> Captures {
        let mut captures = [root; _];
        captures[1..4].copy_from_slice(&self.node(root).padded_operands());
        captures
    }

    /// The best rule that matches, and its captures. It absorbs loads only if `may_load`.
    #[inline(always)]
    fn find_rule(
        &self,
        first_step: u16,
        captures: &mut Captures,
        may_load: bool,
    ) -> Option<&'static Rule> {
        if self.is_traced {
            self.find_traced_rule(first_step, captures, may_load)
        } else {
            self.walk_table::<false>(first_step, captures, may_load)
        }
    }

    #[cold]
    fn find_traced_rule(
        &self,
        first_step: u16,
        captures: &mut Captures,
        may_load: bool,
    ) -> Option<&'static Rule> {
        self.trace_root(captures[0]);
        self.walk_table::<true>(first_step, captures, may_load)
            .inspect(|rule| self.trace_choice(rule))
    }

    #[inline(always)]
    fn walk_table<const IS_TRACED: bool>(
        &self,
        mut position: u16,
        captures: &mut Captures,
        may_load: bool,
    ) -> Option<&'static Rule> {
        let patterns = self.patterns;
        while position != NO_MATCH {
            let step = &patterns.steps[usize::from(position)];
            let at = |capture: u8| captures[usize::from(capture)];
            let passed = match step.check {
                Check::Among(capture, filter) => filter.passes(self.node(at(capture)).opcode),
                Check::Node(capture, opcode) => {
                    let value = at(capture);
                    let is_allowed = || {
                        if opcode == Opcode::Load {
                            may_load && self.can_absorb_load(value)
                        } else {
                            self.can_absorb(value)
                        }
                    };
                    self.node(value).opcode == opcode
                        && is_allowed()
                        && self.descend(captures, capture)
                }
                Check::SharedNode(capture, opcode) => {
                    self.node(at(capture)).opcode == opcode && self.descend(captures, capture)
                }
                Check::Type(capture, ty) => self.node(at(capture)).ty == ty,
                Check::Constant(capture, bits) => {
                    self.function.constant(at(capture)) == Some(bits.into())
                }
                Check::Same(first, second) => self.is_same(at(first), at(second)),
                Check::Feature(bit) => self.features >> bit & 1 != 0,
                Check::Guard(guard) => patterns.guards[usize::from(guard)](self, captures),
                Check::Accept(rule) => return Some(&patterns.rules[usize::from(rule)]),
            };
            if IS_TRACED {
                self.trace_step(position, *step, captures, passed);
            }
            position = if passed { position + 1 } else { step.otherwise };
        }
        None
    }

    /// Captures the operands of a capture. Always returns true, so that it can end a check.
    #[inline]
    fn descend(&self, captures: &mut Captures, capture: u8) -> bool {
        let node = self.node(captures[usize::from(capture)]);
        let first = 3 * usize::from(capture) + 1;
        if let Some(operands) = captures.get_mut(first..first + 3) {
            operands.copy_from_slice(&node.padded_operands());
        }
        true
    }

    /// Equal constants and addresses count as the same value.
    fn is_same(&self, first: Value, second: Value) -> bool {
        first == second
            || self.node(first).opcode.is_floating() && self.node(first) == self.node(second)
    }

    fn apply(&mut self, rule: &Rule, captures: &Captures) {
        let mut temporaries = [Operand::None; MAX_TEMPORARIES];
        let at = |capture: u8| captures[usize::from(capture)];
        for action in self.patterns.actions_of(rule) {
            match *action {
                Action::Register(capture) => {
                    let operand = self.operand(at(capture));
                    self.push_one(operand);
                }
                Action::Immediate(capture) => {
                    let bits = self.node(at(capture)).immediate();
                    self.push_one(Operand::Immediate(bits));
                }
                Action::Literal(value) => self.push_one(Operand::Immediate(value)),
                Action::Physical(register) => self.push_one(Operand::used(register)),
                Action::Temporary(index) => self.push_one(temporaries[usize::from(index)]),
                Action::Emit {
                    opcode,
                    inputs,
                    class,
                    destination: Destination::Results,
                } => self.emit_with_results(at(0), opcode, inputs.into(), class),
                Action::Emit {
                    opcode,
                    inputs,
                    class,
                    destination,
                } => {
                    let result = self.emit_from_stack(opcode, inputs.into(), class, destination);
                    if let (Some(register), Destination::Stack) = (result, destination) {
                        self.push_one(Operand::used(register));
                    }
                }
                Action::Flags(capture) => self.select_flags(at(capture)),
                Action::Run(function) => {
                    self.patterns.functions[usize::from(function)](self, captures)
                }
                Action::Save(index) => temporaries[usize::from(index)] = self.pop(),
                Action::CopyTo(register) => self.copy_from_stack(register),
                Action::CopyToRoot => self.copy_from_stack(self.result()),
                Action::CopyToResult(position) => self.copy_to_result(at(0), position),
            }
        }
    }

    #[inline(always)]
    fn push_one(&mut self, operand: Operand) {
        self.buffers.stack.push(operand);
    }

    fn pop(&mut self) -> Operand {
        self.buffers.stack.pop().expect("rules push what they pop")
    }

    fn copy_from_stack(&mut self, to: Register) {
        let from = self.pop();
        self.copy(to, from);
    }

    /// Pushes what a pattern's Rust function rendered.
    #[inline]
    pub fn push<const COUNT: usize>(&mut self, parts: impl IntoParts<COUNT>) {
        self.buffers.stack.extend_from_slice(&parts.into_parts());
    }
}

/// What a Rust function that a pattern calls may give for an operand of `COUNT` parts.
pub trait IntoParts<const COUNT: usize> {
    fn into_parts(self) -> [Operand; COUNT];
}

impl<const COUNT: usize> IntoParts<COUNT> for [Operand; COUNT] {
    fn into_parts(self) -> Self {
        self
    }
}

impl IntoParts<1> for Operand {
    fn into_parts(self) -> [Operand; 1] {
        [self]
    }
}

impl IntoParts<1> for i64 {
    fn into_parts(self) -> [Operand; 1] {
        [Operand::Immediate(self)]
    }
}
