//! Structures and arrays as values.

use super::{Generator, Type, Value};

impl Generator {
    /// Builds two aggregates, chooses one, perhaps copies it through memory, and takes it apart
    /// again.
    pub fn through_aggregate(&mut self, ty: Type) -> Value {
        let first = self.any_type();
        let last = self.any_type();
        let length = self.random.u32(1..4);
        let (open, close) = self.pick(&[("{", "}"), ("<{", "}>")]);
        let shape = format!("{open} {first}, [{length} x {ty}], {{ {last} }} {close}");
        let elements = (0..length).map(|index| (format!("1, {index}"), ty));
        let fields: Vec<_> = [("0".into(), first), ("2, 0".into(), last)]
            .into_iter()
            .chain(elements)
            .collect();
        let [left, right] = [(); 2].map(|()| {
            let mut whole = "zeroinitializer".to_owned();
            for _ in 0..self.random.u32(..4) {
                let (path, ty) = &fields[self.random.usize(..fields.len())];
                let field = self.operand(*ty);
                whole = self.untyped(&format!("insertvalue {shape} {whole}, {field}, {path}"));
            }
            whole
        });
        let condition = self.condition(0);
        let mut whole = self.untyped(&format!(
            "select {condition}, {shape} {left}, {shape} {right}"
        ));
        if self.one_in(2) {
            let address = self.untyped(&format!("alloca {shape}"));
            perform!(self, "store {shape} {whole}, ptr {address}, align 1");
            whole = self.untyped(&format!("load {shape}, ptr {address}, align 1"));
        }
        for (path, ty) in &fields[..fields.len() - 1] {
            let field = define!(self, *ty, "extractvalue {shape} {whole}, {path}");
            self.available.push((field, self.random.bool()));
        }
        define!(self, ty, "extractvalue {shape} {whole}, 1, {}", length - 1)
    }
}
