//! Atomics that the target has no instruction for.

use rcc_ir::{
    Access, Builder, Condition, Extension, Flags, Inserter, Node, Opcode, Ordering, Type, Update,
    Value, Values,
};

use crate::legalize::Legalizer;
use crate::target::STACK_ALIGNMENT;

/// The bytes of the widest access that needs no lock.
const WIDEST_ATOMIC: u32 = 16;
/// C's number for the strongest ordering, which all calls to libatomic ask for.
const SEQUENTIALLY_CONSISTENT: i64 = 5;

impl Legalizer<'_> {
    /// An access that is misaligned or wider than any instruction goes to libatomic, which takes a
    /// lock.
    pub fn emit_atomic(&mut self, node: Node) -> Value {
        let bytes = self.action_type(&node).bytes();
        match node.opcode {
            Opcode::AtomicUpdate if node.ty.is_vector() => self.expand_atomic_update(node),
            _ if bytes <= WIDEST_ATOMIC && bytes <= 1 << node.access().alignment_log2 => {
                self.emit(node)
            }
            Opcode::AtomicUpdate => self.expand_atomic_update(node),
            _ => self.call_locking_routine(node),
        }
    }

    /// These routines take every value by its address.
    fn call_locking_routine(&mut self, node: Node) -> Value {
        let ty = self.action_type(&node);
        let address = node.pointer();
        let size = self.constant(Type::I64, ty.bytes().into());
        let ordering = self.constant(Type::I32, SEQUENTIALLY_CONSISTENT);
        if node.opcode == Opcode::Load {
            let result = self.stack_memory(ty.bytes());
            self.call_runtime(
                "__atomic_load",
                Type::VOID,
                &[size, address, result, ordering],
            );
            return self.load_temporary(ty, result);
        }
        let first = self.store_temporary(node.operand(0));
        if node.opcode == Opcode::Store {
            return self.call_runtime(
                "__atomic_store",
                Type::VOID,
                &[size, address, first, ordering],
            );
        }
        let replacement = self.store_temporary(node.operand(1));
        let arguments = [size, address, first, replacement, ordering, ordering];
        self.call_runtime("__atomic_compare_exchange", Type::VOID, &arguments);
        self.load_temporary(ty, first)
    }

    /// The address of a new copy of `value` on the stack.
    fn store_temporary(&mut self, value: Value) -> Value {
        let address = self.stack_memory(self.ty(value).bytes());
        self.store(value, address, Access::aligned(STACK_ALIGNMENT.into()));
        address
    }

    fn load_temporary(&mut self, ty: Type, address: Value) -> Value {
        self.load(ty, address, Access::aligned(STACK_ALIGNMENT.into()))
    }

    /// Computes the new value from the old, and tries again until nothing else has written in
    /// between.
    pub(super) fn expand_atomic_update(&mut self, node: Node) -> Value {
        let [operand, address] = node.operands();
        let access = node.access();
        let ty = if access.narrow_bytes == 0 {
            node.ty
        } else {
            Type::integer(8 * u32::from(access.narrow_bytes))
        };
        let integer = Type::integer(ty.bits());
        let operand = self.resize(operand, ty, Extension::Any);
        let access = Access {
            narrow_bytes: 0,
            update: Update::default(),
            ..access
        };
        // A torn guess only costs another round.
        let guess = Node::new(Opcode::Load, integer, [address]).with_access(Access {
            ordering: Ordering::NotAtomic,
            ..access
        });
        let guess = self.emit(guess.with_flags(Flags::VOLATILE));
        let old = self.repeat(&[guess], |this, state| {
            let old = this.bitcast(ty, state[0]);
            let new = this.apply_update(node.access().update, old, operand);
            let new = this.bitcast(integer, new);
            let found = this.emit_atomic(
                Node::new(Opcode::CompareExchange, integer, [state[0], new, address])
                    .with_access(access),
            );
            (
                Values::from_elem(found, 1),
                this.compare(Condition::NE, found, state[0]),
            )
        });
        let old = self.bitcast(ty, old[0]);
        self.resize(old, node.ty, Extension::Any)
    }

    fn apply_update(&mut self, update: Update, old: Value, operand: Value) -> Value {
        let opcode = match update {
            Update::Exchange => return operand,
            Update::Add => Opcode::Add,
            Update::Sub => Opcode::Sub,
            Update::And | Update::Nand => Opcode::And,
            Update::Or => Opcode::Or,
            Update::Xor => Opcode::Xor,
            Update::SMax => Opcode::SMax,
            Update::SMin => Opcode::SMin,
            Update::UMax => Opcode::UMax,
            Update::UMin => Opcode::UMin,
            Update::FAdd => Opcode::FAdd,
            Update::FSub => Opcode::FSub,
            Update::FMax => Opcode::MaxNum,
            Update::FMin => Opcode::MinNum,
            Update::FMaximum => Opcode::Maximum,
            Update::FMinimum => Opcode::Minimum,
            Update::SubSaturating => Opcode::USubSat,
            Update::IncrementWrapping | Update::DecrementWrapping | Update::SubIfAtLeast => {
                return self.apply_conditional_update(update, old, operand);
            }
        };
        let result = self.binary(opcode, old, operand);
        if update == Update::Nand {
            self.not(result)
        } else {
            result
        }
    }

    fn apply_conditional_update(&mut self, update: Update, old: Value, operand: Value) -> Value {
        let (compared, if_below, otherwise) = match update {
            Update::IncrementWrapping => (old, self.offset(old, 1), self.constant(self.ty(old), 0)),
            // Zero steps down to the largest value.
            Update::DecrementWrapping => {
                let lower = self.offset(old, -1);
                (lower, lower, operand)
            }
            _ => (old, old, self.binary(Opcode::Sub, old, operand)),
        };
        let is_below = self.compare(Condition::ULT, compared, operand);
        self.select(is_below, if_below, otherwise)
    }

    /// A 128-bit access is made of compare-and-exchange, the target's or libatomic's, unless it is
    /// a load or a store that the target has an instruction for.
    pub(in crate::legalize) fn legalize_wide_atomic(&mut self, node: Node) -> Value {
        let address = node.pointer();
        match node.opcode {
            Opcode::Load if let Some(loaded) = self.load_pair(node) => loaded,
            Opcode::Store if self.store_pair(node) => address,
            Opcode::Load => {
                let zero = self.constant(node.ty, 0);
                let exchange = Node::new(Opcode::CompareExchange, node.ty, [zero, zero, address]);
                let exchange = exchange.with_flags(node.flags).with_access(node.access());
                self.lower_custom(exchange).unwrap_or_else(|| {
                    let ordering = self.constant(Type::I32, SEQUENTIALLY_CONSISTENT);
                    self.call_runtime("__atomic_load_16", node.ty, &[address, ordering])
                })
            }
            Opcode::Store | Opcode::AtomicUpdate => {
                self.expand_atomic_update(node.with_type(Type::I128))
            }
            _ => self.lower_custom(node).unwrap_or_else(|| {
                let [expected, replacement, _] = node.operands::<3>();
                let expected = self.store_temporary(expected);
                let ordering = self.constant(Type::I32, SEQUENTIALLY_CONSISTENT);
                let arguments = [address, expected, replacement, ordering, ordering];
                self.call_runtime("__atomic_compare_exchange_16", Type::VOID, &arguments);
                self.load_temporary(node.ty, expected)
            }),
        }
    }

    /// An atomic load of 128 bits that does not write, if the features have one. It gives halves or
    /// a vector.
    fn load_pair(&mut self, load: Node) -> Option<Value> {
        const NAME: &str = "internal.load.pair";
        const RELAXED: &str = "internal.load.pair.relaxed";
        let address = load.pointer();
        let ordering = load.access().ordering;
        if ordering < Ordering::Sequential
            && let Some(halves) = self.vendor(RELAXED, &[address], &[Type::I64; 2])
        {
            self.fence(ordering);
            return Some(self.join(Type::I128, &halves));
        }
        if let Some(halves) = self.vendor(NAME, &[address], &[Type::I64; 2]) {
            return Some(self.join(Type::I128, &halves));
        }
        self.actions.may_add_vectors.then_some(())?;
        let vector = self.vendor(NAME, &[address], &[Type::V2I64])?[0];
        Some(self.bitcast(Type::I128, vector))
    }

    /// Makes an atomic store of 128 bits that does not read, if the features have one.
    fn store_pair(&mut self, store: Node) -> bool {
        const NAME: &str = "internal.store.pair.relaxed";
        if !self.has_vendor(NAME, &[Type::I64; 3], &[]) {
            return false;
        }
        let ordering = store.access().ordering;
        let mut operands = self.limbs(store.stored_value(), Extension::Any);
        operands.push(store.pointer());
        self.fence(ordering);
        self.vendor(NAME, &operands, &[]);
        if ordering == Ordering::Sequential {
            self.fence(ordering);
        }
        true
    }

    /// Adds a fence, unless the ordering is relaxed.
    fn fence(&mut self, ordering: Ordering) {
        if ordering > Ordering::Relaxed {
            let access = Access {
                ordering,
                ..Access::default()
            };
            self.emit(Node::new(Opcode::Fence, Type::VOID, []).with_access(access));
        }
    }

    /// A 128-bit `CompareExchange` by the target's intrinsic for it, which takes and gives halves,
    /// if that is enabled.
    pub fn compare_exchange_pair(&mut self, node: Node) -> Option<Value> {
        let mut operands = self.limbs(node.operand(0), Extension::Any);
        operands.extend(self.limbs(node.operand(1), Extension::Any));
        operands.push(node.pointer());
        let halves = self.vendor("internal.compare.exchange.pair", &operands, &[Type::I64; 2])?;
        Some(self.join(node.ty, &halves))
    }

    /// Targets have atomic loads and stores for integers only.
    pub(in crate::legalize) fn atomic_access_as_integer(&mut self, node: Node) -> Value {
        let ty = self.action_type(&node);
        let integer = Type::integer(ty.bits());
        if node.opcode == Opcode::Store {
            let bits = self.bitcast(integer, node.stored_value());
            return self.emit(node.with_operand(0, bits));
        }
        let bits = self.emit(node.with_type(integer));
        self.bitcast(ty, bits)
    }
}
