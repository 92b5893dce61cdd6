//! Checks calls to vendor intrinsics against the target's table.

use rcc_ir::{Node, Opcode, Span, Type, Value, VendorBehaviour, VendorIntrinsics, VendorRole};
use smallvec::SmallVec;

use super::{Argument, Builder, Leaves, Operand};
use crate::error::{Result, fail};
use crate::module::{SourceType, Types};

impl Builder<'_> {
    pub(super) fn vendor_intrinsic(
        &mut self,
        types: &Types,
        (table, name): (&VendorIntrinsics, u16),
        result: SourceType,
        arguments: &[Argument],
    ) -> Result<Operand> {
        let mut values = arguments
            .iter()
            .map(|it| self.accessed(it))
            .collect::<Result<Leaves>>()?;
        if let Some(bytes) = arguments
            .iter()
            .map(|it| it.attributes.element_bytes)
            .find(|&bytes| bytes != 0)
        {
            values.push(self.integer(Type::I8, bytes.into()));
        }
        let parameters: SmallVec<[Type; 8]> = values
            .iter()
            .map(|&value| self.function.ty(value))
            .collect();
        let mut results = SmallVec::<[Type; 4]>::new();
        if result != SourceType::VOID {
            self.check_value_type(types, result)?;
            types.for_each_leaf(result, 0, &mut |ty, _| results.push(ty));
        }
        let Some(form) = table.resolve(name, &parameters, &results) else {
            let name = table.names[usize::from(name)];
            fail!(
                self.offset,
                "@llvm.{name} is not supported with these arguments and this result type"
            );
        };
        for (position, (value, &(ty, role))) in values
            .iter_mut()
            .zip(table.signature(form).parameters)
            .enumerate()
        {
            if !role.is_constant() {
                continue;
            }
            let Some(number) = self
                .uniform_constant(*value)
                .and_then(|bits| role.accept(ty, bits))
            else {
                let name = table.name(form);
                let wanted = describe(role);
                fail!(
                    self.offset,
                    "argument {} of @llvm.{name} must be {wanted}",
                    position + 1
                );
            };
            *value = self.push(Node::constant(ty, number));
        }
        let is_pure = table.forms[usize::from(form)].behaviour == VendorBehaviour::Pure;
        let opcode = if is_pure {
            Opcode::Vendor
        } else {
            Opcode::VendorEffect
        };
        let ty = if let [only] = results[..] {
            only
        } else {
            Type::VOID
        };
        let span = Span::append(&mut self.function.lists, values);
        let node = self.push(Node::spanning(opcode, ty, span).with_detail(form));
        let leaves: Leaves = match results[..] {
            [] if result == SourceType::VOID => return Ok(Operand::VOID),
            [_] => Leaves::from_elem(node, 1),
            _ => (0..)
                .zip(results)
                .map(|(at, ty)| self.push(Node::new(Opcode::Result, ty, [node]).with_data(at)))
                .collect(),
        };
        Ok(self.gather(types, result, &leaves))
    }

    /// The bits of a scalar constant, or those that all lanes of a vector have.
    fn uniform_constant(&self, value: Value) -> Option<i64> {
        let node = &self.function.nodes[value];
        if node.opcode != Opcode::VectorConstant {
            return self.function.constant(value);
        }
        let mut lanes = self
            .function
            .list(node.span())
            .iter()
            .filter_map(|&lane| self.function.constant(lane));
        lanes
            .next()
            .filter(|&first| lanes.all(|other| other == first))
    }

    pub(super) fn refuse_feature(&self, feature: &str) -> Result<Operand> {
        let name = self.module.symbols[self.function.symbol]
            .name
            .escape_ascii();
        fail!(
            self.offset,
            "in '@{name}': this intrinsic needs the feature '{feature}', which rcc does not support"
        );
    }
}

fn describe(role: VendorRole) -> String {
    match role {
        VendorRole::Immediate(least, most) => format!("a constant from {least} to {most}"),
        VendorRole::Rounding => "4, or a constant from 8 to 11".into(),
        VendorRole::Quieting => "4, 8 or 12".into(),
        VendorRole::Angle(0, step) => format!("a multiple of {step} below 360"),
        VendorRole::Angle(least, step) => format!("{least} or {}", least + step),
        _ => "the constant 1, 2, 4 or 8".to_owned(),
    }
}
