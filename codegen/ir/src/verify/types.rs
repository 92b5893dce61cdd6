//! The type rule of each opcode, before legalization.

use crate::{ANY_LANE, Function, Node, Opcode, Span, Type, Update, Value};

#[cold]
pub(super) fn describe(function: &Function, node: &Node) -> String {
    let operands: Vec<_> = function
        .operands_of(node)
        .iter()
        .map(|&operand| function.ty(operand).to_string())
        .collect();
    let name = format!("{:?}", node.opcode).to_lowercase();
    format!(
        "invalid types for {name}: ({}) giving {}",
        operands.join(", "),
        node.ty
    )
}

/// Opcodes that a group's method does not name have no rule, or are made only by the legalizer.
#[inline(always)]
pub(super) fn is_well_typed(function: &Function, node: &Node, operands: &[Value]) -> bool {
    use Opcode::*;
    let typing = Typing {
        function,
        node,
        operands,
    };
    match node.opcode {
        opcode if (Load..=VaCopy).contains(&opcode) => typing.memory_fits(),
        opcode if (Add..=UiToFp).contains(&opcode) => typing.arithmetic_fits(),
        opcode if (BuildVector..=Reduce).contains(&opcode) => typing.lanes_fit(),
        opcode if (Steps..=PartialSum).contains(&opcode) => typing.scalable_lanes_fit(),
        _ => typing.others_fit(),
    }
}

struct Typing<'a> {
    function: &'a Function,
    node: &'a Node,
    operands: &'a [Value],
}

impl Typing<'_> {
    #[inline(always)]
    fn operand(&self, position: usize) -> Type {
        self.function.ty(self.operands[position])
    }

    /// Whether all operands have this type.
    #[inline(always)]
    fn all(&self, expected: Type) -> bool {
        self.operands
            .iter()
            .all(|&it| self.function.ty(it) == expected)
    }

    /// Whether the node gives a boolean for operands of one type.
    #[inline(always)]
    fn compares(&self) -> bool {
        self.all(self.operand(0)) && self.node.ty == self.operand(0).with_element(Type::I1)
    }

    /// Whether `values` have the types of a signature's parameters or results.
    fn fits(&self, values: &[Value], declared: Span) -> bool {
        let declared = self.function.abi_values[declared.range()].iter();
        values
            .iter()
            .map(|&it| self.function.ty(it))
            .eq(declared.map(|it| it.ty))
    }

    /// The type of the parameter or result that the node stands for.
    fn entry(&self, declared: Span) -> Option<Type> {
        let declared = &self.function.abi_values[declared.range()];
        declared.get(self.node.position()).map(|it| it.ty)
    }

    #[inline(always)]
    fn arithmetic_fits(&self) -> bool {
        use Opcode::*;
        let node = self.node;
        let ty = node.ty;
        match node.opcode {
            Add | Sub | Mul | UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem | And | Or | Xor
            | Shl | LShr | AShr | FunnelLeft | FunnelRight | RotateLeft | RotateRight | UMin
            | UMax | SMin | SMax | Abs | UAddSat | SAddSat | USubSat | SSubSat | UShlSat
            | SShlSat | LeadingZeros | TrailingZeros | PopCount | BitReverse => {
                ty.is_integer() && self.all(ty)
            }
            ByteSwap => ty.is_integer() && self.all(ty) && ty.element_bits().is_multiple_of(16),
            ICmp | UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows
            | UMulOverflows | SMulOverflows => self.operand(0).is_integer() && self.compares(),
            FCmp | IsFloatClass => self.operand(0).is_float() && self.compares(),
            FAdd | FSub | FMul | FDiv | FRem | Fma | FMulAdd | FNeg | FAbs | CopySign | Sqrt
            | Floor | Ceil | FTrunc | Rint | NearbyInt | Round | RoundEven | MinNum | MaxNum
            | Minimum | Maximum => ty.is_float() && self.all(ty),
            Math => {
                let has_same_shape = |&operand: &Value| same_shape(self.function.ty(operand), ty);
                !self.operands.is_empty()
                    && self.operand(0).is_float()
                    && self.operands.iter().all(has_same_shape)
            }
            PowI => ty.is_float() && self.operand(0) == ty && self.operand(1) == Type::I32,

            Trunc | ZExt | SExt | Bitcast | FpExt | FpTrunc | FpToSi | FpToUi | FpToSiSat
            | FpToUiSat | FpToSiRounded | SiToFp | UiToFp => {
                node.opcode.converts(self.operand(0), ty)
            }
            _ => true,
        }
    }

    fn lanes_fit(&self) -> bool {
        use Opcode::*;
        let node = self.node;
        let ty = node.ty;
        match node.opcode {
            BuildVector => {
                ty.is_vector()
                    && !ty.is_scalable()
                    && self.operands.len() == ty.lanes() as usize
                    && self.all(ty.element())
            }
            Splat => ty.is_scalable() && self.all(ty.element()),
            ExtractLane => {
                self.operand(0).is_vector()
                    && ty == self.operand(0).element()
                    && self.operand(1) == Type::I64
            }
            InsertLane => {
                ty.is_vector()
                    && self.operand(0) == ty
                    && self.operand(1) == ty.element()
                    && self.operand(2) == Type::I64
            }
            Shuffle => {
                let source = self.operand(0);
                let in_range = self
                    .function
                    .mask(node)
                    .iter()
                    .all(|&lane| lane == ANY_LANE || lane < 2 * source.lanes());
                source.is_vector()
                    && ty.is_vector()
                    && self.all(source)
                    && ty.element() == source.element()
                    && !(ty.is_scalable() || source.is_scalable())
                    && in_range
            }
            Reduce => {
                let folds_floats = node.reduction() >= FAdd;
                self.operand(0).is_vector()
                    && ty == self.operand(0).element()
                    && ty.is_float() == folds_floats
            }
            _ => true,
        }
    }

    #[cold]
    fn scalable_lanes_fit(&self) -> bool {
        use Opcode::*;
        let (node, ty) = (self.node, self.node.ty);
        // How many times the lanes of `part` go into those of `whole`.
        let share = |whole: Type, part: Type| {
            let count = whole.lanes() / part.lanes();
            (part.is_scalable() && part.scalable(count * part.lanes()) == whole).then_some(count)
        };
        let lies_within = |whole: Type, part: Type| {
            let scale = if part.is_scalable() {
                1
            } else {
                Type::MAX_VSCALE
            };
            let end = u64::from(node.data()) + u64::from(part.lanes());
            whole.is_scalable()
                && part.is_vector()
                && whole.element() == part.element()
                && end <= u64::from(scale * whole.lanes())
        };
        match node.opcode {
            Steps => ty.is_scalable() && ty.is_integer(),
            ActiveLanes => {
                let bound = self.operand(0);
                ty == Type::I1.scalable(ty.lanes())
                    && bound.word_bits().is_some()
                    && self.all(bound)
            }
            Interleave => {
                let count = self.operands.len() as u32;
                count > 1 && share(ty, self.operand(0)) == Some(count) && self.all(self.operand(0))
            }
            Deinterleave => {
                share(self.operand(0), ty).is_some_and(|count| node.data() < count && count > 1)
            }
            InsertVector => self.operand(0) == ty && lies_within(ty, self.operand(1)),
            ExtractVector => lies_within(self.operand(0), ty),
            OrderedReduce => {
                ty.is_float() && self.operand(0).element() == ty && self.operand(1) == ty
            }
            PartialSum => self.operand(0) == ty && share(self.operand(1), ty).is_some(),
            _ => ty.is_scalable() && self.all(ty),
        }
    }

    #[inline(always)]
    fn memory_fits(&self) -> bool {
        use Opcode::*;
        let node = self.node;
        let ty = node.ty;
        match node.opcode {
            Load => self.operand(0) == Type::POINTER && is_accessible(node, ty),
            Store => self.operand(1) == Type::POINTER && is_accessible(node, self.operand(0)),
            MaskedLoad | MaskedStore => {
                let data = self.operand(2);
                let is_address = self.operand(0) == Type::POINTER
                    || node.detail == 0 && self.operand(0) == data.with_element(Type::POINTER);
                let result = if node.opcode == MaskedLoad {
                    data
                } else {
                    Type::VOID
                };
                data.is_vector()
                    && is_address
                    && self.operand(1) == data.with_element(Type::I1)
                    && ty == result
            }
            AtomicUpdate => {
                let update = node.access().update;
                let kind_fits = update == Update::Exchange || update.is_float() == ty.is_float();
                kind_fits
                    && self.operand(0) == ty
                    && self.operand(1) == Type::POINTER
                    && is_accessible(node, ty)
            }
            CompareExchange => {
                let is_scalar = ty.is_integer() && !ty.is_vector() && is_accessible(node, ty);
                is_scalar
                    && self.operand(0) == ty
                    && self.operand(1) == ty
                    && self.operand(2) == Type::POINTER
            }
            MemSet => {
                self.operand(0) == Type::POINTER
                    && self.operand(1) == Type::I8
                    && self.operand(2) == Type::I64
            }
            MemCopy | MemMove | Prefetch | StackRestore | VaStart | VaCopy | WriteRegister => {
                ty == Type::VOID && self.all(Type::POINTER)
            }
            DynamicAlloca | StackSave | FrameAddress | ReturnAddress | ThreadPointer
            | ThreadLocalAddress | ThreadBlock | ThreadBlockAddress | SegmentAddress => {
                ty == Type::POINTER && self.all(Type::POINTER)
            }
            ReadRegister => ty == Type::I64,
            VaArgument => ty != Type::VOID && self.all(Type::POINTER),
            _ => true,
        }
    }

    #[inline(always)]
    fn others_fit(&self) -> bool {
        use Opcode::*;
        let node = self.node;
        let ty = node.ty;
        match node.opcode {
            Parameter => self.entry(self.function.signature.parameters) == Some(ty),
            Phi => ty != Type::VOID,
            Exception => matches!(ty, Type::I32 | Type::I64),
            Result
                if matches!(
                    self.function.nodes[self.operands[0]].opcode,
                    InlineAssembly | VendorEffect
                ) =>
            {
                true
            }
            Result => {
                let site = self.function.nodes[node.producer()].call_site();
                self.entry(self.function.calls[site].signature.results) == Some(ty)
            }
            Freeze | Pin | Expect => self.all(ty),
            Assume => self.operand(0).is_integer() && self.all(self.operand(0)),
            Select => {
                [Type::I1, ty.with_element(Type::I1)].contains(&self.operand(0))
                    && self.operand(1) == ty
                    && self.operand(2) == ty
            }

            Call => {
                let parameters = self.function.calls[node.call_site()].signature.parameters;
                !self.operands.is_empty()
                    && self.operand(0) == Type::POINTER
                    && self.fits(&self.operands[1..], parameters)
            }
            Branch => self.all(Type::I1),
            Switch => {
                self.operand(0).is_integer()
                    && !self.operand(0).is_vector()
                    && self.operand(0).bits() <= 64
            }
            Return => self.fits(self.operands, self.function.signature.results),

            TableJump | IndirectJump => ty == Type::VOID && self.all(Type::POINTER),
            _ => true,
        }
    }
}

fn same_shape(first: Type, second: Type) -> bool {
    first.with_element(second) == second
}

/// An atomic access must cover a power of two of whole bytes.
#[inline(always)]
fn is_accessible(node: &Node, ty: Type) -> bool {
    ty != Type::VOID
        && (!node.is_atomic() || ty.bits() >= 8 && ty.bits().is_power_of_two() && !ty.is_scalable())
}

impl Opcode {
    /// Whether this is a conversion that can turn `from` into `to`.
    pub fn converts(self, from: Type, to: Type) -> bool {
        use Opcode::*;
        match (self, from.word_bits(), to.word_bits()) {
            (Trunc, Some(from), Some(to)) => return from > to,
            (ZExt | SExt, Some(from), Some(to)) => return from < to,
            _ => {}
        }
        let integers = from.is_integer() && to.is_integer();
        let floats = from.is_float() && to.is_float();
        let elements_fit = match self {
            Bitcast => {
                return from.bits() == to.bits()
                    && from.is_scalable() == to.is_scalable()
                    && from != Type::VOID;
            }
            Trunc => integers && from.bits() > to.bits(),
            ZExt | SExt => integers && from.bits() < to.bits(),
            FpTrunc => floats && from.bits() > to.bits(),
            FpExt => floats && from.bits() < to.bits(),
            FpToSi | FpToUi | FpToSiSat | FpToUiSat | FpToSiRounded => {
                from.is_float() && to.is_integer()
            }
            SiToFp | UiToFp => from.is_integer() && to.is_float(),
            _ => false,
        };
        elements_fit && same_shape(from, to)
    }
}
