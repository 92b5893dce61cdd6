//! Calls of new functions, which record some of their arguments and return one, or throw.

use std::mem::{replace, take};

use super::{Generator, Inputs, Type, Value};

impl Generator {
    pub fn call(&mut self, ty: Type) -> Value {
        let callee = self.callee(ty, None);
        define!(self, ty, "call {callee}")
    }

    /// The landing pad has phis of its own if two calls share it.
    pub fn invoke(&mut self, ty: Type) -> Value {
        let [pad, join] = ["b"; 2].map(|prefix| self.fresh(prefix));
        let (mut thrown, mut returned) = (Vec::new(), None::<Value>);
        for _ in 0..self.pick(&[1, 1, 2]) {
            let substitute = returned.take().unwrap_or_else(|| self.operand(ty));
            let (throws, next, known) = (self.condition(0), self.fresh("b"), self.available.len());
            let callee = self.callee(ty, Some(&throws));
            returned = Some(match self.inputs {
                Inputs::Hidden => define!(self, ty, "invoke {callee} to label %{next} unwind label %{pad}"),
                Inputs::Constant => {
                    let result = define!(self, ty, "call {callee}");
                    perform!(self, "br {throws}, label %{pad}, label %{next}");
                    result
                }
            });
            thrown.push((format!("[{}, %{}]", substitute.name, self.block), known));
            perform!(self, "\n{next}:");
            self.block = next;
        }
        // What came after the first call does not reach the join on every path.
        self.observe_unused(thrown[0].1);
        perform!(self, "br label %{join}\n{pad}:");
        let edges: Vec<_> = thrown.into_iter().map(|(edge, _)| edge).collect();
        let caught = define!(self, ty, "phi {ty} {}", edges.join(", "));
        if self.inputs == Inputs::Hidden {
            self.has_landing_pads = true;
            perform!(self, "%{pad}.caught = landingpad {{ ptr, i32 }} cleanup");
        }
        perform!(self, "br label %{join}\n{join}:");
        let (last, returned) = (replace(&mut self.block, join), returned.expect("there is a call"));
        define!(self, ty, "phi {ty} [{}, %{last}], [{}, %{pad}]", returned.name, caught.name)
    }

    /// What follows the word `call`. The arguments are live while the callee throws, so it saves registers.
    fn callee(&mut self, ty: Type, throws: Option<&Value>) -> String {
        let count = self.pick(&[1, 3, 10, 20]);
        let mut types: Vec<Type> = (1..count).map(|_| self.any_type()).collect();
        let returned = self.random.usize(..count);
        types.insert(returned, ty);
        let arguments: Vec<Value> = types.iter().map(|&ty| self.operand(ty)).collect();
        let parameters: Vec<Value> = types.iter().map(|&ty| Value { ty, name: self.fresh("%p") }).collect();
        let extension =
            |ty: &Type| if ty.is_float || ty.lanes != 0 { "" } else { self.pick(&["", "zeroext", "signext"]) };
        let extensions: Vec<&str> = types.iter().map(extension).collect();
        let list = |values: &[Value]| -> String {
            let items = values.iter().zip(&extensions);
            items.map(|(Value { ty, name }, extension)| format!(", {ty} {extension} {name}")).collect()
        };

        let (caller, result) = (take(&mut self.body), &parameters[returned]);
        match (throws, self.inputs) {
            (None, _) => {}
            (_, Inputs::Hidden) => perform!(self, "call void @throw_if(i1 zeroext %throws)"),
            (_, Inputs::Constant) => {
                perform!(self, "br i1 %throws, label %out.early, label %on\nout.early:\n  ret {result}\non:")
            }
        }
        parameters.iter().skip(self.random.usize(..count)).for_each(|parameter| self.observe(parameter));
        let (body, callee) = (replace(&mut self.body, caller), self.fresh(&format!("@{}", self.name)));
        let head = format!("{} {} {ty} {callee}(ptr %out", self.word("ccc fastcc"), extensions[returned]);
        let inlining = if self.inputs == Inputs::Hidden { "noinline" } else { "alwaysinline" };
        let (formal, actual) = throws.map_or(("", String::new()), |throws| (", i1 %throws", format!(", {throws}")));
        self.globals +=
            &format!("define internal {head}{}{formal}) {inlining} {{\n{body}  ret {result}\n}}\n", list(&parameters));
        format!("{head}{}{actual})", list(&arguments))
    }
}
