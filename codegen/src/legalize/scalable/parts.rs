//! Takes scalable vectors apart into registers, and puts them together.

use rcc_ir::{Access, Builder, Extension, Inserter, Node, Opcode, Type, Value, Values, low_bits};
use rcc_optimizer::Simplify;

use crate::legalize::Legalizer;
use crate::target::{Actions, ScalableLayout, container};

impl Legalizer<'_> {
    /// The registers that hold a scalable vector.
    pub fn scalable_parts(&mut self, value: Value) -> Values {
        let node = self.node(value);
        let ScalableLayout { part, count, .. } = ScalableLayout::of(node.ty);
        let each = match node.opcode {
            _ if !self.actions.has_scalable_vectors() => self.refuse_scalable(part),
            Opcode::Parts => return self.listed(&node),
            Opcode::Constant => self.constant(part, node.immediate()),
            Opcode::Undefined => self.undefined(part),
            _ => self.view(value, part),
        };
        Values::from_elem(each, count)
    }

    /// The value that these registers hold. They may have fewer lanes each than its own parts.
    pub fn join_scalable(&mut self, ty: Type, parts: &[Value]) -> Value {
        if !self.actions.has_scalable_vectors() {
            return self.refuse_scalable(ty);
        }
        let mut parts = Values::from_slice(parts);
        while parts.len() > ScalableLayout::of(ty).count {
            parts = parts
                .chunks(2)
                .map(|pair| self.pack(pair[0], pair[1]))
                .collect();
        }
        let bits = self.constant_of(parts[0]).filter(|_| ty.is_integer());
        match bits {
            Some(bits) if parts.iter().all(|&it| self.constant_of(it) == Some(bits)) => {
                self.constant(ty, bits)
            }
            _ if self.actions.is_legal(ty) => self.view(parts[0], ty),
            _ => self.join(ty, &parts),
        }
    }

    /// The value in registers of only this many lanes, which it fills with the extension.
    pub(super) fn unpack_to(&mut self, value: Value, lanes: u32, extension: Extension) -> Values {
        let bits = self.ty(value).element_bits();
        let mut parts = self.scalable_parts(value);
        for part in &mut parts {
            *part = self.extend_lanes(*part, bits, extension);
        }
        while self.ty(parts[0]).lanes() > lanes {
            parts = parts
                .into_iter()
                .flat_map(|part| self.unpack(part, extension))
                .collect();
        }
        parts
    }

    /// The same, but each register is seen as `view`, in whose lanes between the value's own
    /// anything may be.
    pub(super) fn spread_as(&mut self, value: Value, lanes: u32, view: Type) -> Values {
        let parts = self.unpack_to(value, lanes, Extension::Any).into_iter();
        match self.constant_of(value) {
            Some(bits) => parts.map(|_| self.constant(view, bits)).collect(),
            None => parts.map(|part| self.view(part, view)).collect(),
        }
    }

    /// A scalable register as another legal type of its bank.
    pub(super) fn view(&mut self, register: Value, ty: Type) -> Value {
        let mut node = Node::new(Opcode::Bitcast, ty, [register]);
        match self.ty(register) {
            own if own == ty => register,
            own if own.element() == Type::I1 => crate::target::recast(self, register, ty),
            _ if let Some([source]) = self.node(register).operands_if(Opcode::Bitcast) => {
                self.view(source, ty)
            }
            _ => self
                .simplify(&mut node)
                .unwrap_or_else(|| self.append(node)),
        }
    }

    /// The lanes of two registers in one, cut to half their width.
    fn pack(&mut self, low: Value, high: Value) -> Value {
        use Opcode::*;
        let wide = self.ty(low);
        let ty = container(wide, 2 * wide.lanes());
        let [first, second] = [low, high].map(|it| self.node(it));
        match (first.opcode, second.opcode) {
            (ZExtLow | SExtLow, ZExtHigh | SExtHigh) if first.operand(0) == second.operand(0) => {
                first.operand(0)
            }
            (Undefined, Undefined) => self.undefined(ty),
            (Constant, _) if first == second => self.constant(ty, first.immediate()),
            _ => self.append(Node::new(Narrow, ty, [low, high])),
        }
    }

    /// The lanes of one register in two.
    fn unpack(&mut self, part: Value, extension: Extension) -> [Value; 2] {
        use Opcode::*;
        let node = self.node(part);
        let ty = container(node.ty, node.ty.lanes() / 2);
        let bits = node.ty.element_bits();
        match node.opcode {
            Undefined if extension == Extension::Any => [self.undefined(ty); 2],
            Constant if extension == Extension::Zero => {
                [self.constant(ty, node.immediate() & low_bits(bits) as i64); 2]
            }
            Constant => [self.constant(ty, node.immediate()); 2],
            Narrow => node
                .operands()
                .map(|half| self.extend_lanes(half, bits, extension)),
            LoadLanes if let Some(halves) = self.load_halves(part, ty, extension) => halves,
            _ if extension == Extension::Sign && bits > 1 => {
                [SExtLow, SExtHigh].map(|opcode| self.append(Node::new(opcode, ty, [part])))
            }
            _ => [ZExtLow, ZExtHigh].map(|opcode| self.append(Node::new(opcode, ty, [part]))),
        }
    }

    /// Two loads can extend what one has loaded, which is then seldom needed.
    fn load_halves(&mut self, part: Value, ty: Type, extension: Extension) -> Option<[Value; 2]> {
        let load = self.repeatable_load(part)?;
        let access = match load.access() {
            whole @ Access {
                narrow_bytes: 0, ..
            } => {
                let extension = Extension::of_signedness(extension == Extension::Sign);
                Access {
                    narrow_bytes: load.ty.element().bytes() as u8,
                    extension,
                    ..whole
                }
            }
            Access {
                extension: Extension::Sign,
                ..
            } if extension == Extension::Zero => return None,
            narrow => narrow,
        };
        self.constant_of(load.operand(1))
            .filter(|&mask| mask == -1)?;
        let all = self.constant(ty.with_element(Type::I1), -1);
        Some([0, ty.lanes()].map(|lanes| {
            let address =
                self.scaled_offset(load.operand(0), lanes * u32::from(access.narrow_bytes));
            self.append(Node::new(Opcode::LoadLanes, ty, [address, all]).with_access(access))
        }))
    }

    /// The node of a load of numbers that would give the same if it were done again here.
    fn repeatable_load(&mut self, value: Value) -> Option<Node> {
        let node = self.node(value);
        let is_load =
            node.opcode == Opcode::LoadLanes && node.ty.element() != Type::I1 && node.is_plain();
        (is_load && self.is_optimizing() && self.simplifier.is_after_last_effect(value))
            .then_some(node)
    }

    /// Extends the low `bits` of each lane over the rest of it.
    fn extend_lanes(&mut self, part: Value, bits: u32, extension: Extension) -> Value {
        let ty = self.ty(part);
        let spare = ty.element_bits() - bits;
        if spare == 0 || self.is_extended(part, bits, extension) {
            return part;
        }
        if let Some(load) = self.repeatable_load(part)
            && 8 * u32::from(load.access().narrow_bytes) == bits
        {
            return self.append(load.with_access(Access {
                extension,
                ..load.access()
            }));
        }
        match extension {
            Extension::Sign
                if Actions::SIGN_EXTENSIONS.contains(&bits) && self.constant_of(part).is_none() =>
            {
                self.append(Node::new(Opcode::SExtInPlace, ty, [part]).with_detail(bits as u16))
            }
            Extension::Sign => {
                let raised = self.with_constant(Opcode::Shl, part, spare);
                self.with_constant(Opcode::AShr, raised, spare)
            }
            _ => self.with_constant(Opcode::And, part, low_bits(bits) as i64),
        }
    }
}
