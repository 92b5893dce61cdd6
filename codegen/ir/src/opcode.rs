//! The operations of the IR.
//!
//! Unless a row says otherwise, operands have the node's type and vectors work lane by lane. A
//! *boolean* is `i1` (or a vector of `i1`) before legalization; afterwards it is an `i32` of 0 or
//! 1, or a vector with lanes of 0 or -1.

/// How a node's three argument words are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// No operands and no place: the node is available everywhere, whichever block's range it lies
    /// in.
    Floating,
    /// This many operands; the remaining words are data.
    Fixed(u8),
    /// The operands are the pool span in words 0 and 1; word 2 is data.
    List,
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $name:ident $shape:tt $($property:ident)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Opcode { $($(#[$doc])* $name),* }

        impl Opcode {
            pub const ALL: &[Self] = &[$(Self::$name),*];
            const SHAPES: [Shape; Self::ALL.len()] = [$(opcodes!(@shape $shape)),*];
            const PROPERTIES: [u8; Self::ALL.len()] = [$(0 $(| $property)*),*];
        }
    };
    (@shape floating) => { Shape::Floating };
    (@shape list) => { Shape::List };
    (@shape $count:literal) => { Shape::Fixed($count) };
}

const COMMUTES: u8 = 1;
/// Depends on its position (it reads memory or may trap), but can go if unused.
const PINNED: u8 = 2;
/// Must run even if unused, in order with all other effects.
const EFFECT: u8 = 4;
const TERMINATOR: u8 = 8;

opcodes! {
    /// A scalar of at most 64 bits, or a vector with it in every lane: integers sign-extended,
    /// floats as their bits.
    Constant floating;
    /// A scalar of more than 64 bits; words 0 and 1 span its limbs in `Function::limbs`, least
    /// significant first.
    WideConstant floating;
    /// Words 0 and 1 span its lanes in `Function::lists`; each is a scalar constant or `Undefined`.
    VectorConstant floating;
    /// `undef` and `poison`.
    Undefined floating;
    /// The symbol in word 2, plus the constant offset.
    SymbolAddress floating;
    /// The routine `Function::runtime_names[word 2]`.
    RuntimeAddress floating;
    /// The first argument that the caller passed on the stack, plus the constant offset. Made by
    /// the legalizer.
    IncomingAddress floating;
    /// The stack pointer, plus the constant offset: where a call's arguments go. Made by the
    /// legalizer.
    OutgoingAddress floating;
    /// The start of `Hints::constants[word 2]`. Only the optimiser sees this.
    ConstantAddress floating;
    /// The stack slot in word 2, plus the constant offset.
    SlotAddress floating;

    /// The parameter whose position in the signature is word 2. Only in the entry block, ahead of
    /// any effect. For the optimiser, `detail` bytes can be read at this address.
    Parameter 0 PINNED;
    /// Takes its value from the arguments of the edge by which the block was entered.
    Phi 0 PINNED;
    /// The result, at the position in word 2, of the call that is its operand. Results directly
    /// follow their call.
    Result 1 PINNED;
    /// What the unwinder hands to a landing pad: the exception if word 2 is 0, else the selector.
    /// Ahead of any effect.
    Exception 0 PINNED;
    /// A value of an illegal type, as the legal values that hold it: its list, or else the one in
    /// word 2. Only the legalizer makes and
    /// reads these.
    Parts list PINNED;
    Freeze 1;
    /// (value, the constant that it probably is). Only the optimiser sees this and the next three.
    Expect 2;
    /// The operands stand in the relation `Node::condition`. It is void, and keeps neither alive.
    Assume 2 PINNED;
    /// A boolean: whether the optimiser finds its operand to be a constant.
    IsConstant 1;
    /// (address): the bytes from there to the end of its object. If that is not known, it gives all
    /// ones, or zero if `detail` is 1.
    ObjectSize 1;
    /// A copy that keeps its place among the effects, and that nothing sees through.
    Pin 1 EFFECT;
    /// (boolean, if true, if false). A scalar condition may choose between vectors. Detail: a
    /// `BranchBias`.
    Select 3;

    Add 2 COMMUTES;
    Sub 2;
    Mul 2 COMMUTES;
    /// The upper half of the double-width product.
    UMulHigh 2 COMMUTES;
    SMulHigh 2 COMMUTES;
    UDiv 2 PINNED;
    SDiv 2 PINNED;
    URem 2 PINNED;
    SRem 2 PINNED;
    And 2 COMMUTES;
    Or 2 COMMUTES;
    Xor 2 COMMUTES;
    Shl 2;
    LShr 2;
    AShr 2;
    /// (high, low, amount modulo the width).
    FunnelLeft 3;
    FunnelRight 3;
    /// The amount is taken modulo the width.
    RotateLeft 2;
    RotateRight 2;
    UMin 2 COMMUTES;
    UMax 2 COMMUTES;
    SMin 2 COMMUTES;
    SMax 2 COMMUTES;
    Abs 1;
    UAddSat 2 COMMUTES;
    SAddSat 2 COMMUTES;
    USubSat 2;
    SSubSat 2;
    UShlSat 2;
    SShlSat 2;
    /// With `Flags::ZERO_IS_POISON`, the result for zero may be anything.
    LeadingZeros 1;
    TrailingZeros 1;
    PopCount 1;
    ByteSwap 1;
    BitReverse 1;

    /// A boolean; the predicate is `Node::condition`.
    ICmp 2;
    FCmp 2;
    /// A boolean: whether the operation on these operands overflows.
    UAddOverflows 2 COMMUTES;
    SAddOverflows 2 COMMUTES;
    USubOverflows 2;
    SSubOverflows 2;
    UMulOverflows 2 COMMUTES;
    SMulOverflows 2 COMMUTES;
    /// (a, b, carry of 0 or 1). A boolean: whether the unsigned sum of all three overflows. Made by
    /// the legalizer, as is the next.
    CarryOut 3;
    /// (a, b, borrow of 0 or 1). A boolean: compares `a` with the exact sum of the other two. The
    /// predicate is "less" or "not less".
    CompareWithBorrow 3;

    FAdd 2 COMMUTES;
    FSub 2;
    FMul 2 COMMUTES;
    FDiv 2;
    FRem 2;
    /// a × b + c, rounded once.
    Fma 3;
    /// a × b + c, fused or not as the target prefers.
    FMulAdd 3;
    FNeg 1;
    FAbs 1;
    CopySign 2;
    Sqrt 1;
    Floor 1;
    Ceil 1;
    FTrunc 1;
    Rint 1;
    NearbyInt 1;
    Round 1;
    RoundEven 1;
    /// Ignores a NaN operand, as C's `fmin` does.
    MinNum 2 COMMUTES;
    MaxNum 2 COMMUTES;
    /// Propagates NaN and orders -0 below +0.
    Minimum 2 COMMUTES;
    Maximum 2 COMMUTES;
    /// The libm routine whose `double` form is named `Function::runtime_names[word 2]`. Operands
    /// and result are floats of one type, or integers where the routine takes or returns them.
    Math list;
    /// (float, i32).
    PowI 2;
    /// A boolean: whether the operand is in one of the classes of `llvm.is.fpclass` that word 2
    /// lists.
    IsFloatClass 1;

    Trunc 1;
    ZExt 1;
    SExt 1;
    /// Sign-extends the low `Node::detail` bits of its operand. Made by the legalizer.
    SExtInPlace 1;
    /// Reinterprets the bits of an operand of equal size.
    Bitcast 1;
    FpExt 1;
    FpTrunc 1;
    FpToSi 1;
    FpToUi 1;
    FpToSiSat 1;
    FpToUiSat 1;
    /// Rounds to an integer in the current rounding mode, as `lrint` does.
    FpToSiRounded 1;
    SiToFp 1;
    UiToFp 1;

    /// One scalar for each lane.
    BuildVector list;
    /// Its scalar operand in every lane. Before legalization, only for scalable vectors.
    Splat 1;
    /// (vector, i64 index).
    ExtractLane 2;
    /// (vector, scalar, i64 index).
    InsertLane 3;
    /// Lanes of two vectors of one type. Word 2 starts the mask in `Function::masks`: an entry for
    /// each result lane.
    Shuffle 2;
    /// Folds the lanes with the operation `Opcode::ALL[detail]`, in any order.
    Reduce 1;

    /// `vscale` times `Node::number`, as an `i64`.
    VScale 0;
    /// The vector 0, 1, 2 and so on. This and the next nine are only for scalable vectors, whose lanes
    /// cannot be listed.
    Steps 0;
    /// (first, limit): the booleans that say whether `first` plus the lane's number is below the
    /// unsigned limit.
    ActiveLanes 2;
    Reverse 1;
    /// The lanes of both operands from lane `Node::number` of the first on. A negative one counts
    /// back from the start of the second.
    Splice 2;
    /// The first lane of each operand, then the second of each, and so on.
    Interleave list;
    /// The operand at position `Node::number` of the `Interleave` that would give its operand.
    Deinterleave 1;
    /// (whole, part): replaces the lanes from `Node::number` on. If the part is scalable, that is
    /// multiplied by `vscale`.
    InsertVector 2;
    /// The lanes from `Node::number` on, which is scaled in the same way.
    ExtractVector 1;
    /// (vector, start): as `Reduce`, but in the order of the lanes.
    OrderedReduce 2;
    /// (total, longer vector): adds each lane of the second to any lane of the first.
    PartialSum 2;
    /// The register of its operand, as another type of the same bank. Bits that the operand does not
    /// define may be anything. Made by the legalizer, as are the next three.
    Recast 1;
    /// (governing predicate, predicate): a boolean for the [`crate::LaneTest`] in `detail`.
    TestLanes 2;
    /// (address, predicate): a scalable `Load` of the chosen lanes, which leaves zeros in the others.
    /// Its `Access::narrow_bytes` are those of each lane.
    LoadLanes 2 PINNED;
    /// (address, predicate, value).
    StoreLanes 3 EFFECT;
    /// Doubles the width of the lanes in one half of a vector. Made by the legalizer, as are the
    /// next seven. On floats, `SExtLow`, `SExtHigh` and `Narrow` convert between the two widths. If
    /// the target lists `ZExt`, `SExt` or `FpExt` for the result, the `Low` forms extend as many of
    /// the first lanes as that has, to any width.
    ZExtLow 1;
    ZExtHigh 1;
    SExtLow 1;
    SExtHigh 1;
    /// Halves the width of the lanes of two vectors and joins them.
    Narrow 2;
    /// The same, but saturates the signed lanes. In a wide vector, each block of 128 bits is made
    /// from those blocks of the operands.
    PackSigned 2;
    PackUnsigned 2;
    /// An integer that has a bit for each lane of a boolean vector, and zeros above them.
    LaneMask 1;
    /// The predicate whose lanes are the low bits of an integer.
    MaskOfBits 1;
    /// The predicate whose lanes are those of another, from lane `detail` on.
    MaskSlice 1;
    /// The first half of the lanes of a wide vector. Made by the legalizer, as are the next two.
    LowHalf 1;
    HighHalf 1;
    /// The wide vector that has these two halves.
    Concatenate 2;
    /// The vendor intrinsic whose form is `VendorIntrinsics::forms[detail]`.
    Vendor list;
    /// The same, for a form that is not pure. If it has several results, `Result` nodes take them.
    VendorEffect list EFFECT;
    /// The target's pure instruction `detail`, with word 2 as its immediate if it takes one. Made
    /// by the legalizer.
    Native list;

    /// (address). See [`crate::Access`]; an atomic or volatile load is an effect. For the optimiser,
    /// word 2 of a load or a store has its [`crate::AccessTags`].
    Load 1 PINNED;
    /// (value, address).
    Store 2 EFFECT;
    /// (address or vector of addresses, boolean vector, the lanes to give where that is false). If
    /// `detail` is 1, memory holds only the chosen lanes, without gaps.
    MaskedLoad 3 EFFECT;
    /// (address or vector of addresses, boolean vector, value); `detail` is as for `MaskedLoad`.
    MaskedStore 3 EFFECT;
    /// (value, address); gives the old contents. The operation is `Access::update`.
    AtomicUpdate 2 EFFECT;
    /// (expected, replacement, address); gives the old contents, and never fails spuriously.
    CompareExchange 3 EFFECT;
    /// Of its `Access`, only the ordering counts. With `Flags::SINGLE_THREAD` it orders the
    /// compiler alone.
    Fence 0 EFFECT;
    /// (destination, source, i64 length). Of its `Access`, only the alignment counts.
    MemCopy 3 EFFECT;
    MemMove 3 EFFECT;
    /// (destination, i8 value, i64 length).
    MemSet 3 EFFECT;
    /// (address); `detail` is the locality (0 to 3), plus 4 for a write.
    Prefetch 1 EFFECT;
    /// (i64 bytes); `detail` is the logarithm of the alignment.
    DynamicAlloca 1 EFFECT;
    StackSave 0 PINNED;
    StackRestore 1 EFFECT;
    /// The frame pointer of this function.
    FrameAddress 0 PINNED;
    /// (frame pointer): the address that the function with this frame returns to.
    ReturnAddress 1 PINNED;
    ThreadPointer 0 PINNED;
    /// The register that is named `Function::runtime_names[word 2]`.
    ReadRegister 0 EFFECT;
    WriteRegister 1 EFFECT;
    /// Makes the prologue save every register that the function must preserve.
    SaveRegisters 0 EFFECT;
    /// (address of a thread-local symbol): this thread's instance.
    ThreadLocalAddress 1 PINNED;
    /// (address of a thread-local symbol): this thread's block of all the thread-locals of the same
    /// library. Made by the legalizer, as is the next.
    ThreadBlock 1 PINNED;
    /// (that block, address of a thread-local symbol): the instance in the block.
    ThreadBlockAddress 2;
    /// (offset): that place in the [`crate::Segment`] `detail`. It can only be accessed, and is no
    /// number. On a target without segments it is its operand.
    SegmentAddress 1 PINNED;
    /// (address of a `va_list`).
    VaStart 1 EFFECT;
    /// (address of a `va_list`): takes the next argument.
    VaArgument 1 EFFECT;
    /// (destination, source).
    VaCopy 2 EFFECT;
    /// The callee, then the arguments; word 2 is a [`crate::CallId`]. It is void: `Result` nodes
    /// take its values.
    Call list EFFECT;
    /// Word 2 is a position in `Function::assembly`. `Result` nodes take its values, as they do
    /// those of a call. It has an effect if it is volatile.
    InlineAssembly list PINNED;
    /// Unless the detail is 0, the instruction must show one less than that: the kind of check that
    /// has failed.
    Trap 0 EFFECT;
    DebugTrap 0 EFFECT;

    /// Takes the block's first edge. A second one is for exceptions in the call just before.
    Jump 0 EFFECT TERMINATOR;
    /// (boolean): takes the block's first edge if true, else the second. Their targets differ.
    Branch 1 EFFECT TERMINATOR;
    /// (integer): words 1 and 2 span `Function::cases`. The first edge is the default. No two edges
    /// share a target.
    Switch 1 EFFECT TERMINATOR;
    /// (i64 index, known to be in range): as `Switch`, with one case for each index from 0.
    TableJump 1 EFFECT TERMINATOR;
    /// (address): to the target of one of the block's edges.
    IndirectJump 1 EFFECT TERMINATOR;
    Return list EFFECT TERMINATOR;
    /// As `Call`, in place of a return. Made by the legalizer.
    TailCall list EFFECT TERMINATOR;
    Unreachable 0 EFFECT TERMINATOR;
}

impl Opcode {
    #[inline]
    pub fn shape(self) -> Shape {
        Self::SHAPES[self as usize]
    }

    #[inline]
    fn has(self, properties: u8) -> bool {
        Self::PROPERTIES[self as usize] & properties != 0
    }

    #[inline]
    pub fn is_floating(self) -> bool {
        self <= Self::SlotAddress
    }

    /// Whether this is a `Constant`, a `WideConstant` or a `VectorConstant`.
    #[inline]
    pub fn is_constant(self) -> bool {
        self <= Self::VectorConstant
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        self.has(COMMUTES)
    }

    /// Whether the result depends on the operands alone, and computing it can do no harm.
    #[inline]
    pub fn is_pure(self) -> bool {
        !self.has(PINNED | EFFECT)
    }

    #[inline]
    pub fn has_effect(self) -> bool {
        self.has(EFFECT)
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        self.has(TERMINATOR)
    }
}
