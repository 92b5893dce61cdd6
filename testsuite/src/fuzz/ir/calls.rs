//! Calls of new functions, which record some of their arguments and return one, or throw.

use std::mem::{replace, take};

use super::{Generator, Inputs, Type, Value};

/// A new function, and what to call it with.
struct Callee {
    name: String,
    /// The result type, with the calling convention before it.
    result_type: String,
    extensions: Vec<&'static str>,
    parameters: Vec<Value>,
    arguments: Vec<Value>,
}

impl Callee {
    /// The start of a call or a definition of a function like it.
    fn head(&self, name: &str) -> String {
        format!("{} {name}(ptr %out", self.result_type)
    }

    fn list(&self, values: &[Value]) -> String {
        let items = values.iter().zip(&self.extensions);
        items
            .map(|(Value { ty, name }, extension)| format!(", {ty} {extension} {name}"))
            .collect()
    }
}

impl Generator {
    pub fn call(&mut self, ty: Type) -> Value {
        let callee = self.callee(ty, None);
        define!(self, ty, "call {callee}")
    }

    /// Calls a function that passes its parameters on in another order, by a tail call in one of
    /// the shapes that front ends leave.
    pub fn tail_call(&mut self, ty: Type) -> Value {
        let callee = self.new_callee(ty, None);
        let mut passed = callee.parameters.clone();
        let alike: Vec<_> = (0..passed.len())
            .filter(|&position| passed[position].ty == ty)
            .collect();
        for pair in alike.windows(2) {
            passed.swap(pair[0], pair[1]);
        }
        let call = format!(
            "call {}{})",
            callee.head(&callee.name),
            callee.list(&passed)
        );
        let kept = &passed[alike[0]].name;
        // No compiler can promise a tail call that passes the address of a copy.
        let may_copy = self.vectors.are_scalable() && passed.len() > 1;
        let shape = self.random.u32(u32::from(may_copy)..5);
        let body = match shape {
            0 => format!("%r = musttail {call}\n  ret {ty} %r"),
            1 => format!("%r = tail {call}\n  ret {ty} %r"),
            2 => format!("%r = tail {call}\n  br label %done\ndone:\n  ret {ty} %r"),
            3 => format!(
                "%r = tail {call}\n  br label %on\non:\n  br label %done\ndone:\n  %p = phi {ty} [%r, %on]\n  ret {ty} %p"
            ),
            _ => format!(
                "br i1 %skips, label %done, label %on\non:\n  %r = tail {call}\n  br label %done\n\
                 done:\n  %p = phi {ty} [{kept}, %entry], [%r, %on]\n  ret {ty} %p"
            ),
        };
        // A `musttail` call needs the callee's own signature.
        let skips = self.condition(0);
        let (formal, actual) = if shape == 0 {
            ("", String::new())
        } else {
            (", i1 %skips", format!(", {skips}"))
        };
        let head = callee.head(&self.fresh(&format!("@{}", self.name)));
        let parameters = callee.list(&callee.parameters);
        self.globals += &format!(
            "define internal {head}{parameters}{formal}) {} {{\nentry:\n  {body}\n}}\n",
            self.inlining()
        );
        define!(
            self,
            ty,
            "call {head}{}{actual})",
            callee.list(&callee.arguments)
        )
    }

    /// Writes one or two invokes. If two share the landing pad, it has phis of its own.
    pub fn invoke(&mut self, ty: Type) -> Value {
        let [pad, join] = ["b"; 2].map(|prefix| self.fresh(prefix));
        let mut thrown = Vec::new();
        let mut returned = None::<Value>;
        for _ in 0..self.pick(&[1, 1, 2]) {
            let substitute = returned.take().unwrap_or_else(|| self.operand(ty));
            let throws = self.condition(0);
            let next = self.fresh("b");
            let known = self.available.len();
            let callee = self.callee(ty, Some(&throws));
            returned = Some(match self.inputs {
                Inputs::Hidden => define!(
                    self,
                    ty,
                    "invoke {callee} to label %{next} unwind label %{pad}"
                ),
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
        let last = replace(&mut self.block, join);
        let returned = returned.expect("there is a call");
        define!(
            self,
            ty,
            "phi {ty} [{}, %{last}], [{}, %{pad}]",
            returned.name,
            caught.name
        )
    }

    /// Makes a new callee, and returns the text that follows the word `call`.
    fn callee(&mut self, ty: Type, throws: Option<&Value>) -> String {
        let callee = self.new_callee(ty, throws);
        let last = throws.map_or(String::new(), |throws| format!(", {throws}"));
        format!(
            "{}{}{last})",
            callee.head(&callee.name),
            callee.list(&callee.arguments)
        )
    }

    fn inlining(&self) -> &'static str {
        if self.inputs == Inputs::Hidden {
            "noinline"
        } else {
            "alwaysinline"
        }
    }

    /// Defines a function to call. Its arguments are live across the throw, which makes it save
    /// registers.
    fn new_callee(&mut self, ty: Type, throws: Option<&Value>) -> Callee {
        let count = self.pick(&[1, 3, 10, 20]);
        let mut types: Vec<Type> = (1..count).map(|_| self.any_type()).collect();
        let returned = self.random.usize(..count);
        types.insert(returned, ty);
        let arguments: Vec<Value> = types.iter().map(|&ty| self.operand(ty)).collect();
        let parameters: Vec<Value> = types
            .iter()
            .map(|&ty| Value {
                ty,
                name: self.fresh("%p"),
            })
            .collect();
        let extension = |ty: &Type| {
            if ty.is_float || ty.lanes != 0 {
                ""
            } else {
                self.pick(&["", "zeroext", "signext"])
            }
        };
        let extensions: Vec<&str> = types.iter().map(extension).collect();

        let caller = take(&mut self.body);
        let result = parameters[returned].clone();
        match (throws, self.inputs) {
            (None, _) => {}
            (_, Inputs::Hidden) => perform!(self, "call void @throw_if(i1 zeroext %throws)"),
            (_, Inputs::Constant) => {
                perform!(
                    self,
                    "br i1 %throws, label %out.early, label %on\nout.early:\n  ret {result}\non:"
                )
            }
        }
        for parameter in parameters.iter().skip(self.random.usize(..count)) {
            self.observe(parameter);
        }
        let body = replace(&mut self.body, caller);
        let name = self.fresh(&format!("@{}", self.name));
        let result_type = format!("{} {} {ty}", self.word("ccc fastcc"), extensions[returned]);
        let callee = Callee {
            name,
            result_type,
            extensions,
            parameters,
            arguments,
        };
        let last = if throws.is_some() { ", i1 %throws" } else { "" };
        let signature = format!(
            "{}{}{last})",
            callee.head(&callee.name),
            callee.list(&callee.parameters)
        );
        self.globals += &format!(
            "define internal {signature} {} {{\n{body}  ret {result}\n}}\n",
            self.inlining()
        );
        callee
    }
}
