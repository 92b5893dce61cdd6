//! Calls of x86-64's vendor intrinsics, as rcc's own table describes them.

use rcc_codegen::Processor;
use rcc_ir::{Kind, VendorBehaviour, VendorIntrinsics, VendorRole};

use super::{Generator, Type, Value};
use crate::emulator::EMULATED_FEATURES;
use crate::intrinsics::samples;

/// Estimates differ between processors, and llc is not allowed GFNI.
const LEFT_OUT: [&str; 3] = ["rcp", "rsqrt", "gf2p8"];

/// The forms that need AVX-512 or its like, that both `cpu` and the emulator have, and that only
/// compute a value.
fn usable_forms(cpu: &str) -> Vec<u16> {
    let definition = &rcc_x86_64::DEFINITION;
    let vendor = definition.patterns.vendor;
    let features_of = |processor| {
        let target = (definition.configure)(&processor, &mut Vec::new());
        target.unwrap().features()
    };
    let named = |name| Processor {
        name: Some(name),
        ..Processor::default()
    };
    let emulated = Processor::with(&format!("+{}", EMULATED_FEATURES.join(",+")));
    let allowed = features_of(named(cpu)) & features_of(emulated);
    let older = features_of(named("x86-64-v3"));
    let is_usable = |&position: &u16| {
        let form = vendor.intrinsics.forms[usize::from(position)];
        let name = vendor.intrinsics.name(position);
        form.behaviour == VendorBehaviour::Pure
            && form.is_enabled(allowed)
            && !form.is_enabled(older)
            && !name.starts_with(VendorIntrinsics::INTERNAL)
            && !LEFT_OUT.iter().any(|word| name.contains(word))
    };
    (0..vendor.intrinsics.forms.len() as u16)
        .filter(is_usable)
        .collect()
}

fn type_of(ty: rcc_ir::Type) -> Type {
    Type {
        is_float: ty.kind() != Kind::Integer,
        width: ty.element_bits(),
        lanes: if ty.is_vector() { ty.lanes() } else { 0 },
    }
}

impl Generator {
    pub fn vendor_call(&mut self, cpu: &str) -> Value {
        let table = rcc_x86_64::DEFINITION.patterns.vendor.intrinsics;
        let form = self.pick(&usable_forms(cpu));
        let signature = table.signature(form);
        let arguments = signature.parameters.iter();
        let arguments: Vec<_> = arguments
            .map(|&(ty, role)| self.argument(type_of(ty), role))
            .collect();
        let ty = type_of(signature.results[0]);
        let name = table.name(form);
        define!(self, ty, "call {ty} @llvm.{name}({})", arguments.join(", "))
    }

    fn argument(&mut self, ty: Type, role: VendorRole) -> String {
        if role.is_constant() {
            return format!("{ty} {}", ty.wrapped(self.pick(&samples(role))));
        }
        // Which NaN an earlier step gives is open, and some instructions tell them apart.
        let value = self.first_operand(ty);
        self.canonical(&value).to_string()
    }
}
