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

#[inline(always)]
pub(super) fn is_well_typed(function: &Function, node: &Node, operands: &[Value]) -> bool {
    use Opcode::*;
    let ty = node.ty;
    let operand = |position: usize| function.ty(operands[position]);
    let all = |expected: Type| {
        operands
            .iter()
            .all(|&operand| function.ty(operand) == expected)
    };
    let compares = || all(operand(0)) && ty == operand(0).with_element(Type::I1);
    let fits = |values: &[Value], span: Span| {
        values
            .iter()
            .map(|&value| function.ty(value))
            .eq(function.abi_values[span.range()].iter().map(|it| it.ty))
    };
    let entry = |span: Span| {
        function.abi_values[span.range()]
            .get(node.data() as usize)
            .map(|it| it.ty)
    };
    match node.opcode {
        Constant | WideConstant | VectorConstant | Undefined | SymbolAddress | RuntimeAddress
        | SlotAddress => true,
        Vendor | VendorEffect | Fence | Trap | DebugTrap | SaveRegisters | Jump | Unreachable => {
            true
        }
        Parts | Splat | SExtInPlace | ZExtLow | ZExtHigh | SExtLow | SExtHigh | Narrow
        | LaneMask => true,
        IncomingAddress | OutgoingAddress | Native | TailCall | LowHalf | HighHalf
        | Concatenate => true,
        Parameter => entry(function.signature.parameters) == Some(ty),
        Phi => ty != Type::VOID,
        Exception => matches!(ty, Type::I32 | Type::I64),
        InlineAssembly => true,
        Result
            if matches!(
                function.nodes[operands[0]].opcode,
                InlineAssembly | VendorEffect
            ) =>
        {
            true
        }
        Result => {
            let site = function.nodes[node.producer()].call_site();
            entry(function.calls[site].signature.results) == Some(ty)
        }
        Freeze | Pin => all(ty),
        ReadRegister => ty == Type::I64,
        VaArgument => ty != Type::VOID && all(Type::POINTER),
        Select => {
            [Type::I1, ty.with_element(Type::I1)].contains(&operand(0))
                && operand(1) == ty
                && operand(2) == ty
        }

        Add | Sub | Mul | UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem | And | Or | Xor
        | Shl | LShr | AShr | FunnelLeft | FunnelRight | RotateLeft | RotateRight | UMin | UMax
        | SMin | SMax | Abs | UAddSat | SAddSat | USubSat | SSubSat | UShlSat | SShlSat
        | LeadingZeros | TrailingZeros | PopCount | BitReverse => ty.is_integer() && all(ty),
        ByteSwap => ty.is_integer() && all(ty) && ty.element_bits().is_multiple_of(16),
        ICmp | UAddOverflows | SAddOverflows | USubOverflows | SSubOverflows | UMulOverflows
        | SMulOverflows => operand(0).is_integer() && compares(),
        FCmp | IsFloatClass => operand(0).is_float() && compares(),
        FAdd | FSub | FMul | FDiv | FRem | Fma | FMulAdd | FNeg | FAbs | CopySign | Sqrt
        | Floor | Ceil | FTrunc | Rint | NearbyInt | Round | RoundEven | MinNum | MaxNum
        | Minimum | Maximum => ty.is_float() && all(ty),
        Math => {
            let has_same_shape = |&operand: &Value| same_shape(function.ty(operand), ty);
            !operands.is_empty() && operand(0).is_float() && operands.iter().all(has_same_shape)
        }
        PowI => ty.is_float() && operand(0) == ty && operand(1) == Type::I32,

        Trunc | ZExt | SExt | Bitcast | FpExt | FpTrunc | FpToSi | FpToUi | FpToSiSat
        | FpToUiSat | FpToSiRounded | SiToFp | UiToFp => node.opcode.converts(operand(0), ty),

        BuildVector => ty.is_vector() && operands.len() == ty.lanes() as usize && all(ty.element()),
        ExtractLane => {
            operand(0).is_vector() && ty == operand(0).element() && operand(1) == Type::I64
        }
        InsertLane => {
            ty.is_vector()
                && operand(0) == ty
                && operand(1) == ty.element()
                && operand(2) == Type::I64
        }
        Shuffle => {
            let source = operand(0);
            let in_range = function
                .mask(node)
                .iter()
                .all(|&lane| lane == ANY_LANE || lane < 2 * source.lanes());
            source.is_vector()
                && ty.is_vector()
                && all(source)
                && ty.element() == source.element()
                && in_range
        }
        Reduce => {
            let folds_floats = node.reduction() >= FAdd;
            operand(0).is_vector() && ty == operand(0).element() && ty.is_float() == folds_floats
        }

        Load => operand(0) == Type::POINTER && is_accessible(node, ty),
        Store => operand(1) == Type::POINTER && is_accessible(node, operand(0)),
        MaskedLoad | MaskedStore => {
            let data = operand(2);
            let is_address = operand(0) == Type::POINTER
                || node.detail == 0 && operand(0) == data.with_element(Type::POINTER);
            let result = if node.opcode == MaskedLoad {
                data
            } else {
                Type::VOID
            };
            data.is_vector()
                && is_address
                && operand(1) == data.with_element(Type::I1)
                && ty == result
        }
        AtomicUpdate => {
            let update = node.access().update;
            let kind_fits = update == Update::Exchange || update.is_float() == ty.is_float();
            kind_fits && operand(0) == ty && operand(1) == Type::POINTER && is_accessible(node, ty)
        }
        CompareExchange => {
            let is_scalar = ty.is_integer() && !ty.is_vector() && is_accessible(node, ty);
            is_scalar && operand(0) == ty && operand(1) == ty && operand(2) == Type::POINTER
        }
        MemSet => operand(0) == Type::POINTER && operand(1) == Type::I8 && operand(2) == Type::I64,
        MemCopy | MemMove | Prefetch | StackRestore | VaStart | VaCopy | WriteRegister
        | TableJump | IndirectJump => ty == Type::VOID && all(Type::POINTER),
        DynamicAlloca | StackSave | FrameAddress | ReturnAddress | ThreadPointer
        | ThreadLocalAddress => ty == Type::POINTER && all(Type::POINTER),
        Call => {
            let parameters = function.calls[node.call_site()].signature.parameters;
            !operands.is_empty() && operand(0) == Type::POINTER && fits(&operands[1..], parameters)
        }
        Branch => all(Type::I1),
        Switch => operand(0).is_integer() && !operand(0).is_vector() && operand(0).bits() <= 64,
        Return => fits(operands, function.signature.results),
    }
}

fn same_shape(first: Type, second: Type) -> bool {
    first.with_element(second) == second
}

/// An atomic access must cover a power of two of whole bytes.
#[inline]
fn is_accessible(node: &Node, ty: Type) -> bool {
    ty != Type::VOID && (!node.is_atomic() || ty.bits() >= 8 && ty.bits().is_power_of_two())
}

impl Opcode {
    /// Whether this is a conversion that can turn `from` into `to`.
    pub fn converts(self, from: Type, to: Type) -> bool {
        use Opcode::*;
        let integers = from.is_integer() && to.is_integer();
        let floats = from.is_float() && to.is_float();
        let elements_fit = match self {
            Bitcast => return from.bits() == to.bits() && from != Type::VOID,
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
