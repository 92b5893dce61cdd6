//! What a target's custom lowerings, and the expansions of its intrinsics, build nodes with.

use rcc_ir::{ANY_LANE, Builder, Extension, Inserter, Node, Opcode, Type, Value, Values};

use super::{Actions, Features};
use crate::machine::MachineOpcode;

/// A [`Builder`] whose `emit` takes any type and operation and makes it legal. Its `append` takes
/// only what patterns can select.
pub trait LegalBuilder: Inserter {
    fn actions(&self) -> &Actions;

    /// The enabled features, as the bits that instruction rows name.
    fn features(&self) -> Features;

    /// The registers that hold a packed vector.
    fn parts(&mut self, vector: Value) -> Values;

    /// The value of type `ty` that these registers hold.
    fn join(&mut self, ty: Type, parts: &[Value]) -> Value;

    /// As `parts`, but in registers of the width that every target has.
    fn narrow_parts(&mut self, vector: Value) -> Values;

    /// As `join`, for registers of any one width.
    fn join_narrow(&mut self, ty: Type, parts: &[Value]) -> Value;

    /// Does an operation of legal types on the halves of its wide vectors.
    fn halve(&mut self, node: Node) -> Value;

    /// Truncates a vector whose lanes are poison unless they fit those of `ty` with this extension.
    fn narrow_in_range(&mut self, vector: Value, ty: Type, extension: Extension) -> Value;

    /// Whether a register, or each of its lanes, is known to be the extension of its low `bits`.
    fn fits(&self, value: Value, bits: u32, extension: Extension) -> bool;

    fn is_optimizing(&self) -> bool;

    /// Whether the function may change the rounding mode, or test for float exceptions.
    fn is_strict(&self) -> bool;

    fn intrinsics(&self) -> &'static rcc_ir::VendorIntrinsics;

    /// The results of the intrinsic `name`, if it has a form for these types and the features allow
    /// it.
    fn vendor(&mut self, name: &str, operands: &[Value], results: &[Type]) -> Option<Values>;

    /// Calls a routine of the run-time library, with the C convention.
    fn call_runtime(&mut self, name: &'static str, ty: Type, arguments: &[Value]) -> Value;

    /// Does `node` by the routine that libgcc or libm has for it.
    fn call_library(&mut self, node: Node) -> Value;

    /// Does a 128-bit `CompareExchange` by the target's intrinsic for it, if that is enabled.
    fn compare_exchange_pair(&mut self, node: Node) -> Option<Value>;

    /// A pure instruction of the target. Its register operands come first, and `immediate` fills a
    /// last one if there is any.
    fn native(
        &mut self,
        opcode: MachineOpcode,
        ty: Type,
        operands: &[Value],
        immediate: u32,
    ) -> Value {
        let node = Node::spanning(Opcode::Native, ty, self.list_of(operands));
        self.append(node.with_detail(opcode.0).with_data(immediate))
    }

    /// A register that begins with `count` lanes of one of `parts`, from the lane `start` of them
    /// all.
    fn lanes_from(&mut self, parts: &[Value], start: u32, count: u32) -> Value {
        let lanes = self.ty(parts[0]).lanes();
        let source = parts[(start / lanes) as usize];
        let taken = (start % lanes..).take(count as usize);
        let mask = taken.chain(std::iter::repeat(ANY_LANE));
        self.shuffle(source, source, mask.take(lanes as usize))
    }
}
