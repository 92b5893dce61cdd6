//! Atomics that the target has no instruction for.

use rcc_ir::{Access, Condition, Extension, Node, Opcode, Ordering, Type, Update, Value};

use crate::legalize::{Legalizer, Values};

/// In bytes.
const WIDEST_ATOMIC: u32 = 16;
/// C's number for the strongest ordering, which all calls to libatomic ask for.
const SEQUENTIALLY_CONSISTENT: i64 = 5;

impl Legalizer<'_> {
    /// An access that is misaligned or wider than any instruction goes to libatomic, which takes a
    /// lock.
    pub(in crate::legalize) fn copy_atomic(&mut self, node: Node) -> Value {
        let operands = Values::from_slice(self.operands(&node));
        let operands = self.all_mapped(&operands);
        let node = self.with_operands(node, &operands);
        self.emit_atomic(node)
    }

    fn emit_atomic(&mut self, node: Node) -> Value {
        let bytes = self.governing_type(&node).bytes();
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
        let [first, second, third] = node.words;
        let ty = self.governing_type(&node);
        let [size, ordering] = [
            (Type::I64, ty.bytes().into()),
            (Type::I32, SEQUENTIALLY_CONSISTENT),
        ]
        .map(|(ty, number)| self.constant(ty, number));
        let place = self.stack_memory(ty.bytes());
        if node.opcode == Opcode::Load {
            self.call_runtime("__atomic_load", Type::VOID, &[size, first, place, ordering]);
            return self.load(ty, place, Access::aligned(16));
        }
        self.store(first, place, Access::aligned(16));
        if node.opcode == Opcode::Store {
            return self.call_runtime(
                "__atomic_store",
                Type::VOID,
                &[size, second, place, ordering],
            );
        }
        let new = self.stack_memory(ty.bytes());
        self.store(second, new, Access::aligned(16));
        self.call_runtime(
            "__atomic_compare_exchange",
            Type::VOID,
            &[size, third, place, new, ordering, ordering],
        );
        self.load(ty, place, Access::aligned(16))
    }

    /// Computes the new value from the old, and tries again until nothing else has written in
    /// between.
    pub(super) fn expand_atomic_update(&mut self, node: Node) -> Value {
        let [operand, address, _] = node.words;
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
        let guess = self.emit(guess.with_flags(rcc_ir::Flags::VOLATILE));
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
    /// a load that the target has an instruction for.
    pub(in crate::legalize) fn legalize_wide_atomic(&mut self, node: Node) -> Value {
        let [first, second, third] = node.words;
        match node.opcode {
            Opcode::Load if let Some(loaded) = self.load_pair(first) => loaded,
            Opcode::Load => {
                let zero = self.constant(node.ty, 0);
                let exchange = Node {
                    opcode: Opcode::CompareExchange,
                    words: [zero, zero, first],
                    ..node
                };
                self.context
                    .target
                    .lower_custom(self, exchange)
                    .unwrap_or_else(|| {
                        let ordering = self.constant(Type::I32, SEQUENTIALLY_CONSISTENT);
                        self.call_runtime("__atomic_load_16", node.ty, &[first, ordering])
                    })
            }
            Opcode::Store | Opcode::AtomicUpdate => self.expand_atomic_update(Node {
                ty: Type::I128,
                ..node
            }),
            _ => self
                .context
                .target
                .lower_custom(self, node)
                .unwrap_or_else(|| {
                    let expected = self.stack_memory(16);
                    let ordering = self.constant(Type::I32, SEQUENTIALLY_CONSISTENT);
                    self.store(first, expected, Access::aligned(16));
                    let arguments = [third, expected, second, ordering, ordering];
                    self.call_runtime("__atomic_compare_exchange_16", Type::VOID, &arguments);
                    self.load(node.ty, expected, Access::aligned(16))
                }),
        }
    }

    /// An atomic load of 128 bits that does not write, if the features have one. It gives halves or
    /// a vector.
    fn load_pair(&mut self, address: Value) -> Option<Value> {
        const NAME: &str = "internal.load.pair";
        if let Some(halves) = self.vendor(NAME, &[address], &[Type::I64; 2]) {
            return Some(self.join(Type::I128, &halves));
        }
        let vector = self.vendor(NAME, &[address], &[Type::V2I64])?[0];
        Some(self.bitcast(Type::I128, vector))
    }

    /// A 128-bit `CompareExchange` by the target's intrinsic for it, which takes and gives halves,
    /// if that is enabled.
    pub fn compare_exchange_pair(&mut self, node: Node) -> Option<Value> {
        let mut operands = self.limbs(node.words[0], Extension::Any);
        operands.extend(self.limbs(node.words[1], Extension::Any));
        operands.push(node.words[2]);
        let halves = self.vendor("internal.compare.exchange.pair", &operands, &[Type::I64; 2])?;
        Some(self.join(node.ty, &halves))
    }

    /// Targets have atomic loads and stores for integers only.
    pub(in crate::legalize) fn atomic_access_as_integer(&mut self, mut node: Node) -> Value {
        let ty = self.governing_type(&node);
        let integer = Type::integer(ty.bits());
        if node.opcode == Opcode::Store {
            node.words[0] = self.bitcast(integer, node.words[0]);
            return self.emit(node);
        }
        let bits = self.emit(Node {
            ty: integer,
            ..node
        });
        self.bitcast(ty, bits)
    }
}
