//! The interpreter of the matcher table.

use rcc_ir::{Opcode, Type, Value};

use super::Selector;
use super::table::{Action, Captures, Check, Destination, NO_MATCH, Rule, VendorLowering};
use crate::machine::{Class, MachineFunction, MachineOpcode, Operand, Register, Role};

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
    pub(super) fn select_vendor(&mut self, root: Value) {
        let node = self.node(root);
        let operands = self.function.operands(root);
        let VendorLowering::Select(first_step) =
            self.patterns.vendor.lowerings[usize::from(node.detail)]
        else {
            unreachable!("the legalizer has expanded the others")
        };
        let mut captures = [root; _];
        captures[1..=operands.len()].copy_from_slice(operands);
        self.result = (node.ty != Type::VOID).then(|| self.register(root).into());
        match self.find_rule(first_step, &mut captures, true) {
            Some(rule) => self.apply(rule, &captures),
            None => self.fail(format!(
                "@llvm.{} cannot take these operands",
                self.patterns.vendor.intrinsics.name(node.detail)
            )),
        }
    }

    /// Pops one of several results, which needs no copy if nothing has asked for it.
    fn copy_to_result(&mut self, result: Value) {
        match self.buffers.registers[result] {
            Some(register) => self.copy_from_stack(register.into()),
            None => _ = self.pop(),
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
        captures[1..4].copy_from_slice(&self.node(root).words);
        captures
    }

    #[inline(always)]
    fn find_rule(
        &self,
        first_step: u16,
        captures: &mut Captures,
        may_load: bool,
    ) -> Option<&'static Rule> {
        match self.is_traced {
            true => self.find_rule_aloud(first_step, captures, may_load),
            false => self.walk_table::<false>(first_step, captures, may_load),
        }
    }

    #[cold]
    fn find_rule_aloud(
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
                Check::Feature(bit) => self.features & bit != 0,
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

    #[inline]
    fn descend(&self, captures: &mut Captures, capture: u8) -> bool {
        let words = self.node(captures[usize::from(capture)]).words;
        let first = 3 * usize::from(capture) + 1;
        if let Some(operands) = captures.get_mut(first..first + 3) {
            operands.copy_from_slice(&words);
        }
        true
    }

    fn is_same(&self, first: Value, second: Value) -> bool {
        first == second
            || self.node(first).opcode.is_floating() && self.node(first) == self.node(second)
    }

    fn apply(&mut self, rule: &Rule, captures: &Captures) {
        let mut temporaries = [Operand::None; 4];
        for action in &self.patterns.actions[rule.start as usize..rule.end as usize] {
            let at = |capture: u8| captures[usize::from(capture)];
            let pushed = match *action {
                Action::Register(capture) => self.operand(at(capture)),
                Action::Immediate(capture) => {
                    Operand::Immediate(self.node(at(capture)).immediate())
                }
                Action::Literal(value) => Operand::Immediate(value),
                Action::Physical(register) => Operand::used(register),
                Action::Temporary(index) => temporaries[usize::from(index)],
                Action::Emit {
                    opcode,
                    inputs,
                    class,
                    destination: Destination::Results,
                } => {
                    self.emit_with_results(at(0), opcode, inputs.into(), class);
                    continue;
                }
                Action::Emit {
                    opcode,
                    inputs,
                    class,
                    destination,
                } => {
                    let result = self.emit_from_stack(opcode, inputs.into(), class, destination);
                    let (Some(register), Destination::Stack) = (result, destination) else {
                        continue;
                    };
                    Operand::used(register)
                }
                other => {
                    match other {
                        Action::Flags(capture) => self.select_flags(at(capture)),
                        Action::Run(function) => {
                            self.patterns.functions[usize::from(function)](self, captures)
                        }
                        Action::Save(index) => temporaries[usize::from(index)] = self.pop(),
                        Action::CopyTo(register) => self.copy_from_stack(register),
                        Action::CopyToResult(position) => {
                            self.copy_to_result(Value(at(0).0 + 1 + u32::from(position)))
                        }
                        _ => self.copy_from_stack(self.result()),
                    }
                    continue;
                }
            };
            self.buffers.stack.push(pushed);
        }
    }

    fn pop(&mut self) -> Operand {
        self.buffers.stack.pop().expect("rules push what they pop")
    }

    fn copy_from_stack(&mut self, to: Register) {
        let from = self.pop();
        self.copy(to, from);
    }

    /// Emits an instruction whose inputs are on the stack. Returns its first definition.
    #[inline(always)]
    pub(super) fn emit_from_stack(
        &mut self,
        opcode: MachineOpcode,
        inputs: usize,
        class: Class,
        destination: Destination,
    ) -> Option<Register> {
        let description = &self.descriptions[usize::from(opcode.0)];
        let start = self.machine.operands.len();
        let base = self.buffers.stack.len() - inputs;
        let MachineFunction {
            operands, classes, ..
        } = &mut *self.machine;
        let mut result = None;
        let mut inputs = self.buffers.stack[base..].iter();
        for &role in description.roles {
            if role.is_def() {
                let is_root = destination == Destination::Root && result.is_none();
                let register = if is_root {
                    self.result.expect("the root has a value")
                } else {
                    classes.push(class).into()
                };
                result = result.or(Some(register));
                operands.push(Operand::Register(register, role));
                continue;
            }
            let operand =
                operands.push_mut(*inputs.next().expect("a rule pushes an input for each use"));
            if role != Role::Use {
                operand.set_role(role);
            }
        }
        self.buffers.stack.truncate(base);
        self.finish_instruction(opcode, start);
        result
    }

    /// Emits an instruction whose inputs are on the stack, and whose definitions are the several
    /// results of `root`.
    #[cold]
    fn emit_with_results(
        &mut self,
        root: Value,
        opcode: MachineOpcode,
        inputs: usize,
        class: Class,
    ) {
        let start = self.machine.operands.len();
        self.emit_from_stack(opcode, inputs, class, Destination::Nowhere);
        let operands = self.machine.operands[start..].iter_mut();
        let definitions = operands.filter(|operand| operand.virtual_def().is_some());
        for (definition, result) in definitions.zip(self.function.results(root)) {
            if let Some(register) = self.buffers.registers[result] {
                definition.set_register(register);
            }
        }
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
