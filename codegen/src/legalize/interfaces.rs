//! What the legalizer is to others: a builder, the host of the simplifier, the output of a
//! rewriter, and the tool of a target's custom lowerings.

use rcc_ir::{
    Condition, Cursor, Destination, Extension, Function, Inserter, Node, Span, Type, Value, Values,
};
use rcc_optimizer::{Costs, Simplifier, Simplify};

use super::Legalizer;
use crate::target::{Actions, Features, LegalBuilder};

impl Inserter for Legalizer<'_> {
    #[inline]
    fn cursor(&self) -> &Cursor {
        self.simplifier.cursor()
    }

    #[inline]
    fn cursor_mut(&mut self) -> &mut Cursor {
        self.simplifier.cursor_mut()
    }

    #[inline]
    fn append(&mut self, node: Node) -> Value {
        self.simplifier.append(node)
    }

    /// The operands of `node` may have any type.
    #[inline]
    fn emit(&mut self, node: Node) -> Value {
        if self.has_types(&node, Actions::is_narrow_and_legal) {
            self.emit_legal(node)
        } else {
            self.legalize_types(node)
        }
    }
}

/// What the simplifier's rules may know of a target.
pub fn costs(actions: &Actions) -> Costs {
    Costs {
        address_bits: Type::POINTER.bits(),
        index_shift_limit: actions.addressing.shift_limit,
        indexed_offset_limit: actions.addressing.indexed_offset_limit,
        extracts_fields: actions.extracts_fields,
        sign_extensions: Actions::SIGN_EXTENSIONS.iter().map(|bits| 1 << bits).sum(),
        widest_merged_store: actions.widest_merged_store,
        needs_alignment: actions.needs_alignment,
    }
}

impl Simplify for Legalizer<'_> {
    #[inline]
    fn simplifier(&self) -> &Simplifier {
        self.simplifier
    }

    #[inline]
    fn simplifier_mut(&mut self) -> &mut Simplifier {
        self.simplifier
    }

    #[inline]
    fn is_legalized(&self) -> bool {
        true
    }

    #[inline]
    fn is_legal(&self, ty: Type) -> bool {
        self.actions.is_legal(ty)
    }

    fn has_condition(&self, condition: Condition, ty: Type) -> bool {
        self.actions.has_condition(condition, ty)
    }

    #[inline]
    fn takes_offset(&self, address: &Node, offset: i64) -> bool {
        super::addresses::takes_offset(address, offset, &self.context)
    }
}

impl Destination for Legalizer<'_> {
    #[inline]
    fn copy_floating(&mut self, node: Node, input: &Function) -> Value {
        self.legalize_floating(node, input)
    }

    fn receive_arguments(&mut self, types: &[Type]) -> Values {
        self.legal_phis(types)
    }

    fn edge_arguments(&mut self, values: &[Value]) -> Span {
        self.legal_arguments(values)
    }
}

impl LegalBuilder for Legalizer<'_> {
    fn actions(&self) -> &Actions {
        self.actions
    }

    fn features(&self) -> Features {
        self.context.target.features()
    }

    fn parts(&mut self, vector: Value) -> Values {
        Legalizer::parts(self, vector)
    }

    fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        Legalizer::join(self, ty, parts)
    }

    fn narrow_parts(&mut self, vector: Value) -> Values {
        Legalizer::narrow_parts(self, vector)
    }

    fn join_narrow(&mut self, ty: Type, parts: &[Value]) -> Value {
        Legalizer::join_narrow(self, ty, parts)
    }

    fn halve(&mut self, node: Node) -> Value {
        Legalizer::halve(self, node)
    }

    fn narrow_in_range(&mut self, vector: Value, ty: Type, extension: Extension) -> Value {
        Legalizer::narrow_in_range(self, vector, ty, extension)
    }

    fn fits(&self, value: Value, bits: u32, extension: Extension) -> bool {
        self.is_extended(value, bits, extension)
    }

    fn is_optimizing(&self) -> bool {
        Legalizer::is_optimizing(self)
    }

    fn is_strict(&self) -> bool {
        self.context.attributes.has_strict_floats
    }

    fn intrinsics(&self) -> &'static rcc_ir::VendorIntrinsics {
        self.context.target.vendor_table().intrinsics
    }

    fn vendor(&mut self, name: &str, operands: &[Value], results: &[Type]) -> Option<Values> {
        Legalizer::vendor(self, name, operands, results)
    }

    fn call_runtime(&mut self, name: &'static str, ty: Type, arguments: &[Value]) -> Value {
        Legalizer::call_runtime(self, name, ty, arguments)
    }

    fn call_library(&mut self, node: Node) -> Value {
        Legalizer::call_library(self, node)
    }

    fn compare_exchange_pair(&mut self, node: Node) -> Option<Value> {
        Legalizer::compare_exchange_pair(self, node)
    }
}
