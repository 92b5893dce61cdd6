//! Vendor intrinsics: checks their features, then expands them or brings their operands to the
//! types of registers.

use rcc_ir::{
    Builder, Extension, Inserter, Node, Opcode, Type, Types, Value, Values, VendorBehaviour,
};

use super::Legalizer;
use crate::target::VendorLowering;

impl Legalizer<'_> {
    /// The results of the intrinsic `name` for operands of any type, if it has such a form and the
    /// features allow it.
    pub fn vendor(&mut self, name: &str, operands: &[Value], results: &[Type]) -> Option<Values> {
        let parameters: Types = operands.iter().map(|&operand| self.ty(operand)).collect();
        let form = self.enabled_form(name, &parameters, results)?;
        Some(self.vendor_form(form, operands))
    }

    /// Whether `vendor` would succeed with operands of these types.
    pub fn has_vendor(&self, name: &str, parameters: &[Type], results: &[Type]) -> bool {
        self.enabled_form(name, parameters, results).is_some()
    }

    fn enabled_form(&self, name: &str, parameters: &[Type], results: &[Type]) -> Option<u16> {
        let table = self.context.target.vendor_table().intrinsics;
        let form = table.resolve(table.find(name)?, parameters, results)?;
        (self.missing_features(form) == 0).then_some(form)
    }

    fn missing_features(&self, form: u16) -> u64 {
        self.context.target.vendor_table().intrinsics.forms[usize::from(form)].features
            & !self.context.target.features()
    }

    /// The results of the form at this position in the target's table.
    pub fn vendor_form(&mut self, form: u16, operands: &[Value]) -> Values {
        let patterns = self.context.target.vendor_table();
        let results = patterns.intrinsics.signature(form).results;
        let missing = self.missing_features(form);
        if let Some(feature) = patterns
            .features
            .iter()
            .rfind(|feature| feature.bit & missing != 0)
        {
            let name = patterns.intrinsics.name(form);
            self.fail(
                Type::VOID,
                format!(
                    "@llvm.{name} needs the feature '{}', which is not enabled",
                    feature.name
                ),
            );
            return results.iter().map(|&ty| self.undefined(ty)).collect();
        }
        match patterns.lowerings[usize::from(form)] {
            VendorLowering::Expand(expansion) => patterns.expansions[usize::from(expansion)](
                self,
                results.first().copied().unwrap_or_default(),
                operands,
            ),
            VendorLowering::Select(_) => self.keep_vendor(form, operands),
        }
    }

    fn keep_vendor(&mut self, form: u16, operands: &[Value]) -> Values {
        let table = self.context.target.vendor_table().intrinsics;
        let signature = table.signature(form);
        let mut registers = Values::new();
        for (&operand, &(ty, role)) in operands.iter().zip(signature.parameters) {
            match self
                .constant_of(operand)
                .and_then(|bits| role.accept(ty, bits))
            {
                Some(number) => registers.push(self.constant(Type::I64, number)),
                None => self.flatten(operand, Extension::Any, &mut registers),
            }
        }
        let types = self
            .actions
            .all_register_types(signature.results.iter().copied());
        let is_pure = table.forms[usize::from(form)].behaviour == VendorBehaviour::Pure;
        let opcode = if is_pure {
            Opcode::Vendor
        } else {
            Opcode::VendorEffect
        };
        let ty = if let [only] = types[..] {
            only
        } else {
            Type::VOID
        };
        let span = self.list_of(&registers);
        let node = self.append(Node::spanning(opcode, ty, span).with_detail(form));
        let result = |(position, ty)| self.append(Node::result(ty, node, position));
        let held: Values = if types.len() == 1 {
            Values::from_elem(node, 1)
        } else {
            (0..).zip(types).map(result).collect()
        };
        let mut rest = &held[..];
        signature
            .results
            .iter()
            .map(|&ty| self.assemble(ty, Extension::Any, &mut rest))
            .collect()
    }
}
