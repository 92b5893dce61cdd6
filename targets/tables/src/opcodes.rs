//! What patterns and rules must know about the opcodes of the IR.

/// Opcodes by their signature, which has a letter for each operand: `T` has the node's type, `P` is
/// an address, and `?` does not follow from the node's type.
#[rustfmt::skip]
const SIGNATURES: &[(&str, &str)] = &[
    ("", "Constant WideConstant VectorConstant Undefined BuildVector"),
    ("", "SymbolAddress RuntimeAddress SlotAddress IncomingAddress OutgoingAddress"),
    ("", "VScale Steps"),
    ("T", "Reverse"),
    ("??", "ActiveLanes TestLanes"),
    ("P?", "LoadLanes"),
    ("P??", "StoreLanes"),
    ("", "Fence StackSave FrameAddress ThreadPointer Trap DebugTrap Jump Unreachable"),
    ("T", "Abs LeadingZeros TrailingZeros PopCount ByteSwap BitReverse SExtInPlace"),
    ("T", "FNeg FAbs Sqrt Floor Ceil FTrunc Rint NearbyInt Round RoundEven"),
    ("TT", "Sub UDiv SDiv URem SRem Shl LShr AShr RotateLeft RotateRight USubSat SSubSat"),
    ("TT", "FSub FDiv CopySign Shuffle"),
    ("TT", COMMUTATIVE),
    ("TTT", "FunnelLeft FunnelRight Fma"),
    ("?", "Trunc ZExt SExt Bitcast FpExt FpTrunc SiToFp UiToFp"),
    ("?", "FpToSi FpToUi FpToSiSat FpToUiSat FpToSiRounded"),
    ("?", "Splat Reduce ZExtLow ZExtHigh SExtLow SExtHigh LaneMask LowHalf HighHalf"),
    ("?", "MaskOfBits MaskSlice Branch TableJump"),
    ("??", "ICmp FCmp ExtractLane Narrow PackSigned PackUnsigned Concatenate"),
    ("??", "UAddOverflows SAddOverflows USubOverflows SSubOverflows UMulOverflows SMulOverflows"),
    ("???", "CarryOut CompareWithBorrow"),
    ("T??", "InsertLane"),
    ("?TT", "Select"),
    ("P", "Load Prefetch StackRestore ReturnAddress ThreadLocalAddress ThreadBlock SegmentAddress IndirectJump"),
    ("PP", "ThreadBlockAddress"),
    ("?P", "Store"),
    ("TP", "AtomicUpdate"),
    ("TTP", "CompareExchange"),
];

const COMMUTATIVE: &str = "Add Mul UMulHigh SMulHigh And Or Xor UMin UMax SMin SMax UAddSat \
    SAddSat FAdd FMul MinNum MaxNum Minimum Maximum";

fn lists(names: &str, opcode: &str) -> bool {
    names.split(' ').any(|name| name == opcode)
}

pub fn signature(opcode: &str) -> Option<&'static str> {
    let row = SIGNATURES.iter().find(|(_, names)| lists(names, opcode));
    row.map(|(signature, _)| *signature)
}

pub fn is_commutative(opcode: &str) -> bool {
    lists(COMMUTATIVE, opcode)
}
