//! Follows the addresses of slots and pointer parameters, and finds how far each gets.
//!
//! A value has an *origin* if it is such an address plus plain numbers. Any other use of it than in
//! an access, a compare or a difference within one object makes the object public; so does a phi.
//! An object that is not public can thus be reached only by the values of which it is the origin.

use rcc_ir::{
    BlockId, ControlFlow, Flags, Function, IndexVec, Node, Opcode, Passing, SlotId, Type, Value,
};

use super::{Object, Sharing};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    Unread,
    Read,
    /// Calls get its address, but do not keep it.
    Lent,
    Public,
}

#[derive(Default)]
pub struct Origins {
    values: IndexVec<Value, Object>,
    slots: IndexVec<SlotId, Exposure>,
    /// Each with the flags of its node.
    parameters: Vec<(Exposure, Flags)>,
    /// Whether no value has an origin, since none could tell anything.
    is_idle: bool,
}

impl Origins {
    /// Does nothing for a function that has no object of its own.
    pub fn compute_if_useful(&mut self, function: &Function, flow: &ControlFlow) {
        let is_unaliased = |(_, node): (_, &Node)| {
            node.opcode == Opcode::Parameter && node.flags.contains(Flags::UNALIASED)
        };
        self.is_idle =
            function.slots.is_empty() && !function.nodes_of(BlockId::ENTRY).any(is_unaliased);
        if !self.is_idle {
            self.compute(function, flow);
        }
    }

    pub fn compute(&mut self, function: &Function, flow: &ControlFlow) {
        self.is_idle = false;
        self.values.reset(function.nodes.len(), Object::Unknown);
        self.slots.reset(function.slots.len(), Exposure::Unread);
        self.parameters.clear();
        let count = function.signature.parameters.len();
        self.parameters
            .resize(count, (Exposure::Unread, Flags::empty()));
        for &block in flow.reverse_postorder() {
            for (value, node) in function.nodes_of(block) {
                self.visit(function, value, node);
            }
            for edge in function.successors(block) {
                for &argument in function.list(edge.arguments) {
                    self.expose(self.of(function, argument), Exposure::Public);
                }
            }
        }
    }

    pub fn forget_values(&mut self) {
        self.values.clear();
    }

    #[inline]
    pub fn add(&mut self, function: &Function, node: &Node) {
        if !self.is_idle {
            self.values.push(self.derive(function, node));
        }
    }

    #[inline]
    pub fn of(&self, function: &Function, value: Value) -> Object {
        match &function.nodes[value] {
            _ if self.is_idle => Object::Unknown,
            node if node.opcode == Opcode::SlotAddress => Object::Slot(node.slot()),
            _ => self.values[value],
        }
    }

    #[inline]
    pub fn exposure(&self, object: Object) -> Exposure {
        match object {
            Object::Slot(slot) => self.slots[slot],
            Object::Parameter(position) => self.parameters[position as usize].0,
            _ => Exposure::Public,
        }
    }

    #[inline]
    pub fn sharing(&self, object: Object) -> Sharing {
        let promises = match object {
            Object::Slot(_) => Flags::UNALIASED,
            Object::Parameter(position) => self.parameters[position as usize].1,
            _ => Flags::empty(),
        };
        match self.exposure(object) {
            _ if !promises.contains(Flags::UNALIASED) => Sharing::Shared,
            _ if promises.contains(Flags::READ_ONLY) => Sharing::Frozen,
            Exposure::Unread | Exposure::Read => Sharing::Private,
            Exposure::Lent => Sharing::Lent,
            Exposure::Public => Sharing::Distinct,
        }
    }

    #[inline]
    fn derive(&self, function: &Function, node: &Node) -> Object {
        let of = |position| self.of(function, node.operand(position));
        match node.opcode {
            Opcode::Parameter if node.flags.contains(Flags::POINTER) => {
                Object::Parameter(node.position() as u32)
            }
            Opcode::Add | Opcode::Sub if of(1) == Object::Unknown => of(0),
            Opcode::Add if of(0) == Object::Unknown => of(1),
            Opcode::Bitcast if node.ty == Type::POINTER => of(0),
            _ => Object::Unknown,
        }
    }

    #[inline]
    fn visit(&mut self, function: &Function, value: Value, node: &Node) {
        let origin = self.derive(function, node);
        self.values[value] = origin;
        if node.opcode == Opcode::Parameter {
            let unless_number = if origin == Object::Unknown {
                Exposure::Public
            } else {
                Exposure::Unread
            };
            self.parameters[node.position()] = (unless_number, node.flags);
        }
        if origin != Object::Unknown {
            return;
        }
        for (position, &operand) in function.operands_of(node).iter().enumerate() {
            let object = self.of(function, operand);
            if object != Object::Unknown {
                self.expose(object, self.exposure_by(function, node, position));
            }
        }
    }

    fn exposure_by(&self, function: &Function, user: &Node, position: usize) -> Exposure {
        use Opcode::*;
        let of = |position| self.of(function, user.operand(position));
        match (user.opcode, position) {
            (ICmp | Assume | ObjectSize, _) => Exposure::Unread,
            (Sub, _) if of(0) == of(1) => Exposure::Unread,
            (Store, 1) | (MemSet | MemCopy | MemMove, 0) if user.is_plain() => Exposure::Unread,
            (Load, 0) | (MemCopy | MemMove, 1) if user.is_plain() => Exposure::Read,
            (Call, 1..) if is_lent(function, user, position - 1) => Exposure::Lent,
            _ => Exposure::Public,
        }
    }

    #[inline]
    fn expose(&mut self, object: Object, least: Exposure) {
        let exposure = match object {
            Object::Slot(slot) => &mut self.slots[slot],
            Object::Parameter(position) => &mut self.parameters[position as usize].0,
            _ => return,
        };
        *exposure = least.max(*exposure);
    }
}

fn is_lent(function: &Function, call: &Node, position: usize) -> bool {
    let site = &function.calls[call.call_site()];
    let passing = function.abi_values[site.signature.parameters.range()][position].passing;
    matches!(passing, Passing::Copied(_)) || position < 32 && site.borrowed >> position & 1 != 0
}
