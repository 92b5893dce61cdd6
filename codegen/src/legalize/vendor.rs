//! Vendor intrinsics: checks their features, then expands them or brings their operands to the
//! types of registers.

use rcc_ir::{
    Builder, Extension, Inserter, Node, Opcode, Type, Types, Value, Values, VendorBehaviour,
};

use super::Legalizer;
use crate::target::{Features, VendorLowering};

impl Legalizer<'_> {
    /// The results of the intrinsic `name` for operands of any type, if it has such a form and the
    /// features allow it.
    pub fn vendor(&mut self, name: &str, operands: &[Value], results: &[Type]) -> Option<Values> {
        let parameters: Types = operands.iter().map(|&operand| self.ty(operand)).collect();
        let form = self.enabled_form(name, &parameters, results)?;
        Some(self.vendor_form(form, operands))
    }

    /// Applies an intrinsic to each pair of registers of two integer vectors. The result, of type
    /// `ty`, has as many bits as each of those.
    pub fn vendor_on_parts(&mut self, name: &str, operands: [Value; 2], ty: Type) -> Option<Value> {
        let is_whole = self
            .actions
            .has(Opcode::Add, self.actions.part_type(self.ty(operands[0])));
        let [left, right] = operands.map(|it| {
            if is_whole {
                self.parts(it)
            } else {
                self.narrow_parts(it)
            }
        });
        let part = ty.vector(self.ty(left[0]).bits() / ty.element_bits());
        let apply = |(left, right)| Some(self.vendor(name, &[left, right], &[part])?[0]);
        let results: Values = left
            .into_iter()
            .zip(right)
            .map(apply)
            .collect::<Option<_>>()?;
        Some(self.join_narrow(ty, &results))
    }

    /// Whether `vendor` would succeed with operands of these types.
    pub fn has_vendor(&self, name: &str, parameters: &[Type], results: &[Type]) -> bool {
        self.enabled_form(name, parameters, results).is_some()
    }

    fn enabled_form(&self, name: &str, parameters: &[Type], results: &[Type]) -> Option<u16> {
        let table = self.context.target.vendor_table().intrinsics;
        let form = table.resolve(table.find(name)?, parameters, results)?;
        (self.is_enabled(form) && self.homeless_type(form).is_none()).then_some(form)
    }

    fn is_enabled(&self, form: u16) -> bool {
        let target = self.context.target;
        target.vendor_table().intrinsics.forms[usize::from(form)].is_enabled(target.features())
    }

    /// Names a feature that is missing from each set which would enable a form.
    #[cold]
    fn describe_missing(&self, form: u16) -> String {
        let target = self.context.target;
        let table = target.vendor_table();
        let form = table.intrinsics.forms[usize::from(form)];
        let name = |needed: Features| {
            let missing = needed & !target.features();
            let feature = table.features.iter().rfind(|it| it.bit & missing != 0);
            format!("'{}'", feature.expect("every bit has a name").name)
        };
        let mut names = vec![name(form.features), name(form.alternative)];
        names.dedup();
        names.join(" or ")
    }

    /// A type of the form's for which the function may use no register.
    fn homeless_type(&self, form: u16) -> Option<Type> {
        let signature = self
            .context
            .target
            .vendor_table()
            .intrinsics
            .signature(form);
        let parameters = signature.parameters.iter().map(|(ty, _)| ty);
        let mut types = parameters.chain(signature.results).copied();
        match self.actions.has_vectors() {
            true => types.find(|ty| ty.is_vector() && ty.bits() > self.actions.vector_bits()),
            false => {
                types.find(|&ty| ty.is_vector() || ty.is_float() && !self.actions.is_legal(ty))
            }
        }
    }

    /// The results of the form at this position in the target's table.
    pub fn vendor_form(&mut self, form: u16, operands: &[Value]) -> Values {
        let patterns = self.context.target.vendor_table();
        let results = patterns.intrinsics.signature(form).results;
        if !self.is_enabled(form) {
            let name = patterns.intrinsics.name(form);
            let missing = self.describe_missing(form);
            let message = format!("@llvm.{name} needs the feature {missing}, which is not enabled");
            self.fail(Type::VOID, message);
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
        if let Some(ty) = self.homeless_type(form) {
            let name = table.name(form);
            let reason = match self.actions.has_vectors() {
                true => "\"min-legal-vector-width\" rules",
                false => "the features rule",
            };
            let message = format!("@llvm.{name} needs a register for {ty}, which {reason} out");
            self.fail(Type::VOID, message);
            return signature
                .results
                .iter()
                .map(|&ty| self.undefined(ty))
                .collect();
        }
        let mut registers = Values::new();
        for (&operand, &(ty, role)) in operands.iter().zip(signature.parameters) {
            match self
                .constant_of(operand)
                .and_then(|bits| role.accept(ty, bits))
            {
                Some(number) => registers.push(self.constant(Type::I64, number)),
                None => self.flatten_within(operand, Extension::Any, &mut registers),
            }
        }
        let types = self.register_types_within(signature.results);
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
        // Only loads give unpacked scalable vectors, and they extend the lanes with zeros.
        let assemble = |&ty: &Type| {
            if ty.is_scalable() && ty.lane_bits().is_some() && !self.actions.is_legal(ty) {
                self.simplifier
                    .assume_extended(rest[0], ty.element_bits(), Extension::Zero);
            }
            self.assemble_within(ty, Extension::Any, &mut rest)
        };
        signature.results.iter().map(assemble).collect()
    }
}
