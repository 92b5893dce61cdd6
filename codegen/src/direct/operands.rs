//! Fills the holes of a template: brings its inputs to registers, and finds others for the rest.

use rcc_ir::Value;

use super::Walk;
use super::library::{MAX_HOLES, Port, TemplateId};
use crate::machine::{Class, Register, RegisterSet};

/// The number of the register in each hole.
#[derive(Default)]
pub struct Filling([u8; MAX_HOLES]);

impl Filling {
    /// The physical register for one that a template names.
    #[inline]
    pub fn get(&self, register: Register) -> Register {
        let filled =
            |hole: crate::machine::Virtual| Register(self.0[hole.0 as usize % MAX_HOLES].into());
        register.as_virtual().map_or(register, filled)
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

impl Walk<'_> {
    /// Emits the code of the recipe whose bindings start at `base`, with its first output in a
    /// `wanted` register if that costs nothing.
    pub(super) fn apply(
        &mut self,
        base: usize,
        wanted: RegisterSet,
        filling: &mut Filling,
    ) -> Option<TemplateId> {
        let id = self.look_up()?;
        let template = &self.library.templates[id];
        let (inputs, temporaries, destroyed) =
            (template.inputs, template.temporaries, template.destroyed);
        let allowed = self.usable - template.named;
        let outer = self.locked;
        if !(destroyed & outer).is_empty() {
            return None;
        }
        let wanted_for = |port: &Port| {
            if port.is_result {
                wanted
            } else {
                RegisterSet::ALL
            }
        };
        for position in inputs.range() {
            let port = self.library.ports[position];
            let is_hole = port.register.as_virtual().is_some();
            let demand = Demand {
                allowed: if is_hole {
                    allowed
                } else {
                    RegisterSet::single(port.register)
                },
                wanted: wanted_for(&port),
                is_taken: is_hole && port.is_taken,
            };
            let (register, _) = self.fetch(
                self.buffers.bindings[base + port.token as usize].value,
                &demand,
            )?;
            self.locked.insert(register);
            filling.set(&port, register);
        }
        for register in (destroyed & self.owned).iter() {
            self.evict(register);
        }
        for position in temporaries.range() {
            let port = self.library.ports[position];
            let register = self.take_register(port.class.bank, allowed, wanted_for(&port))?;
            self.locked.insert(register);
            filling.set(&port, register);
        }
        self.instantiate(id, base, filling)?;
        self.locked = outer;
        self.buffers.bindings.truncate(base);
        Some(id)
    }

    /// Makes the code of a node that has one value, and gives the register in which it leaves that.
    #[inline]
    pub(super) fn evaluate(
        &mut self,
        value: Value,
        wanted: RegisterSet,
    ) -> Option<(Register, Class)> {
        let base = self.buffers.bindings.len();
        let start = self.machine.instructions.len();
        let mut filling = Filling::default();
        self.write_recipe(value)?;
        let id = self.apply(base, wanted, &mut filling)?;
        let output = &self.library.ports[self.library.templates[id].outputs.start as usize];
        let (register, class) = (filling.get(output.register), output.class);
        self.note_definition(value, register, start);
        Some((register, class))
    }

    /// Brings one use of `value` to a register that meets `demand`.
    #[inline]
    pub(super) fn fetch(&mut self, value: Value, demand: &Demand) -> Option<(Register, Class)> {
        let state = &self.buffers.values[value];
        let (register, class) = if state.is_deferred {
            let outer = std::mem::replace(&mut self.location, self.function.locations[value]);
            let found = self.evaluate(value, demand.allowed & demand.wanted)?;
            self.location = outer;
            found
        } else if self.function.nodes[value].opcode.is_floating() {
            self.evaluate(value, demand.allowed & demand.wanted)?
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
