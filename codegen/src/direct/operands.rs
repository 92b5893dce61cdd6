//! Fills the holes of a template: brings its inputs to registers, and finds others for the rest.

use rcc_ir::Value;

use super::Walk;
use super::template::{MAX_HOLES, Port, Template};
use crate::machine::{Class, Register, RegisterSet};

/// The number of the register in each hole.
#[derive(Default)]
pub struct Filling([u8; MAX_HOLES]);

impl Filling {
    #[inline]
    pub fn of_hole(&self, hole: u8) -> Register {
        Register(self.0[usize::from(hole) % MAX_HOLES].into())
    }

    /// The physical register for one that a template names.
    #[inline]
    pub fn get(&self, register: Register) -> Register {
        register
            .as_virtual()
            .map_or(register, |hole| self.of_hole(hole.0 as u8))
    }

    #[inline]
    fn set(&mut self, port: &Port, register: Register) {
        if let Some(hole) = port.register.as_virtual() {
            self.0[hole.0 as usize % MAX_HOLES] = register.0 as u8;
        }
    }
}

/// Where a value is needed.
#[derive(Clone, Copy)]
pub struct Demand {
    pub allowed: RegisterSet,
    /// The registers among those that would save a copy later.
    pub wanted: RegisterSet,
    /// Whether the register must not hold anything that is needed afterwards.
    pub is_taken: bool,
}

impl<'a> Walk<'a> {
    /// Emits the code of the recipe that `write` writes, with its first output in a `wanted` register if
    /// that costs nothing.
    #[inline(always)]
    pub(super) fn apply(
        &mut self,
        write: impl Fn(&mut Self) -> Option<()>,
        wanted: RegisterSet,
        filling: &mut Filling,
    ) -> Option<&'a Template> {
        let base = self.buffers.bindings.len();
        write(self)?;
        let template = self.look_up(base, write)?;
        let outer = self.locked;
        self.fill_holes(template, base, wanted, filling)?;
        self.instantiate(template, base, filling)?;
        self.locked = outer;
        self.buffers.bindings.truncate(base);
        Some(template)
    }

    #[inline(always)]
    fn fill_holes(
        &mut self,
        template: &Template,
        base: usize,
        wanted: RegisterSet,
        filling: &mut Filling,
    ) -> Option<()> {
        if !(template.destroyed & self.locked).is_empty() {
            return None;
        }
        let allowed = self.usable - template.named;
        let wanted_for = |port: &Port| {
            if port.is_result {
                wanted
            } else {
                RegisterSet::ALL
            }
        };
        for port in &template.inputs {
            let demand = Demand {
                allowed: match port.register.as_virtual() {
                    Some(_) => allowed,
                    None => RegisterSet::single(port.register),
                },
                wanted: wanted_for(port),
                is_taken: port.is_taken,
            };
            let value = Value(self.buffers.bindings[base + port.token as usize].meaning);
            let (register, _) = self.fetch(value, &demand)?;
            self.locked.insert(register);
            filling.set(port, register);
        }
        if !template.destroyed.is_empty() {
            self.make_way_for(template);
        }
        for port in &template.temporaries {
            let register = self.take_temporary(port.class.bank, allowed, wanted_for(port))?;
            self.locked.insert(register);
            filling.set(port, register);
        }
        debug_assert!((template.destroyed & self.owned).is_empty());
        Some(())
    }

    /// Makes room for what a template names, and for its calls. Those name registers too.
    fn make_way_for(&mut self, template: &Template) {
        for register in (template.destroyed & self.owned).iter() {
            self.evict(register);
        }
        let frame = &mut self.machine.frame;
        frame.has_calls |= template.has_calls;
        frame.outgoing_bytes = frame.outgoing_bytes.max(template.outgoing_bytes);
    }

    /// Makes the code of a node.
    pub(super) fn perform(
        &mut self,
        value: Value,
        wanted: RegisterSet,
        filling: &mut Filling,
    ) -> Option<&'a Template> {
        self.apply(
            #[inline(always)]
            |walk| walk.write_recipe(value),
            wanted,
            filling,
        )
    }

    /// Makes the code of a node that has one value, and gives the register in which it leaves that.
    #[inline(always)]
    pub(super) fn evaluate(
        &mut self,
        value: Value,
        wanted: RegisterSet,
    ) -> Option<(Register, Class)> {
        let start = self.machine.instructions.len();
        let mut filling = Filling::default();
        let output = self.perform(value, wanted, &mut filling)?.outputs[0];
        let register = filling.get(output.register);
        self.note_definition(value, register, start);
        Some((register, output.class))
    }

    /// Brings one use of `value` to a register that meets `demand`.
    #[inline(always)]
    pub(super) fn fetch(&mut self, value: Value, demand: &Demand) -> Option<(Register, Class)> {
        let (register, class) = if self.buffers.values[value].is_deferred {
            let outer = self.location;
            if !self.function.nodes[value].opcode.is_floating() {
                self.location = self.function.locations[value];
            }
            let found = self.evaluate(value, demand.allowed & demand.wanted)?;
            self.location = outer;
            found
        } else {
            self.recall(value, demand)?
        };
        let is_shared = || (self.owned | self.locked).contains(register);
        if demand.allowed.contains(register) && !(demand.is_taken && is_shared()) {
            return Some((register, class));
        }
        self.copy_out(register, class, demand)
    }

    /// The register of a value that has been computed already.
    fn recall(&mut self, value: Value, demand: &Demand) -> Option<(Register, Class)> {
        let state = self.buffers.values[value];
        let register = match state.register() {
            Some(register) => register,
            None => {
                let register =
                    self.take_register(state.class.bank, demand.allowed, demand.wanted)?;
                self.reload(state.class, register, state.slot?);
                self.own(value, register);
                register
            }
        };
        self.consume(value);
        // A reload is no dearer than the copy that would keep the value in a register.
        if demand.is_taken && state.slot.is_some() && self.owned.contains(register) {
            self.disown(register);
        }
        Some((register, state.class))
    }

    #[inline(never)]
    fn copy_out(
        &mut self,
        from: Register,
        class: Class,
        demand: &Demand,
    ) -> Option<(Register, Class)> {
        let outer = self.locked;
        self.locked.insert(from);
        let to = self.take_register(class.bank, demand.allowed, demand.wanted)?;
        self.locked = outer;
        self.copy(class, to, from);
        Some((to, class))
    }
}
