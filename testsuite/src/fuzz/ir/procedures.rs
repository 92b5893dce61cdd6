//! Small procedures as a front end writes them: every variable in an alloca, loops with their tests
//! at the top, pointers that may alias, and calls of each other. These exercise the optimiser.
//!
//! A procedure is `i32 (ptr %p, ptr %q, ptr %r, i32 %x)`. The arrays at `%p` and `%q` have one
//! type and may overlap. Nothing else reaches the one at `%r`, which may be stated in several ways.

use std::mem::{replace, take};

use super::{Generator, Type};

const INT: Type = Type::integer(32);
/// The elements that a procedure may touch, and how far into its array a pointer may start.
const REACH: u32 = 32;
const SLACK: u32 = 4;
const MAX_TRIPS: u32 = 20;
const SCALARS: [&str; 3] = ["%a", "%b", "%c"];

const CHAR: &str = r#"!{!"char", !{!"root"}, i64 0}"#;
/// A list of one alias scope, and what the module must define for it.
const SCOPES: &str = "!2";
pub const METADATA: &str = "!0 = distinct !{!0}\n!1 = distinct !{!1, !0}\n!2 = !{!1}\n";

#[derive(Clone)]
struct Array {
    address: String,
    ty: Type,
    is_writable: bool,
    /// Whether it has no other name.
    is_unique: bool,
    /// The scopes of its accesses.
    scopes: String,
}

#[derive(Clone)]
struct Procedure {
    name: String,
    writes_own: bool,
}

/// What the statements of one procedure can use.
struct Scope<'a> {
    /// The elements of `%p` and `%q`, and those of `%r`.
    types: [Type; 2],
    arrays: Vec<Array>,
    callees: &'a [Procedure],
    /// The variables of the loops around the statement.
    counters: Vec<(String, Type)>,
    has_type_tags: bool,
}

impl Generator {
    pub fn call_procedures(&mut self) {
        let types = [(); 2].map(|()| Type::integer(self.pick(&[8, 16, 32, 32, 64])));
        let mut procedures = Vec::new();
        for _ in 0..self.pick(&[1, 2, 3]) {
            let procedure = self.procedure(types, &procedures);
            procedures.push(procedure);
        }
        let [shared, own] = types.map(|ty| self.output((REACH + SLACK) * ty.width / 8));
        for procedure in procedures.iter().rev().take(self.pick(&[1, 2])) {
            let [p, q] = [(); 2].map(|()| {
                let skipped = self.below(INT, SLACK);
                self.untyped(&format!(
                    "getelementptr {}, ptr {shared}, {skipped}",
                    types[0]
                ))
            });
            let (name, x) = (&procedure.name, self.operand(INT));
            let result = define!(
                self,
                INT,
                "call i32 {name}(ptr {p}, ptr {q}, ptr {own}, {x})"
            );
            self.available.push((result, false));
        }
    }

    fn procedure(&mut self, types: [Type; 2], callees: &[Procedure]) -> Procedure {
        let outer = (take(&mut self.body), take(&mut self.slots));
        let name = self.fresh(&format!("@{}", self.name));
        let promise = self.pick(&["", "noalias", "noalias", "noalias readonly"]);
        let writes_own = !promise.ends_with("readonly");
        let mut scope = Scope {
            types,
            arrays: self.arrays(types, writes_own),
            callees,
            counters: Vec::new(),
            has_type_tags: self.random.bool(),
        };
        for scalar in SCALARS {
            self.slots += &format!("  {scalar} = alloca i32\n  store i32 %x, ptr {scalar}\n");
        }
        self.statements(&mut scope, 3);
        self.recur_at_times(&name);
        let result = self.expression(&scope, 2);
        let (body, slots) = (
            replace(&mut self.body, outer.0),
            replace(&mut self.slots, outer.1),
        );
        let bytes = self.pick(&[1, REACH * types[1].width / 8]);
        let linkage = self.word("internal internal dso_local linkonce_odr");
        let inlining = self.word("nounwind nounwind noinline inlinehint");
        self.globals += &format!(
            "define {linkage} i32 {name}(ptr noundef nonnull %p, ptr %q, \
             ptr {promise} dereferenceable({bytes}) %r, i32 %x) {inlining} {{\n\
             entry:\n{slots}{body}  ret i32 {result}\n}}\n"
        );
        Procedure { name, writes_own }
    }

    /// The parameters, two locals and a variable of the module.
    fn arrays(&mut self, [shared, own]: [Type; 2], writes_own: bool) -> Vec<Array> {
        let has_scopes = self.one_in(4);
        let array = |address: &str, ty, is_unique, kind: &str| Array {
            address: address.into(),
            ty,
            is_writable: true,
            is_unique,
            scopes: match has_scopes && !kind.is_empty() {
                true => format!(", !{kind} {SCOPES}"),
                false => String::new(),
            },
        };
        for (local, ty) in [("%first", shared), ("%second", own)] {
            let (byte, bytes) = (self.random.i8(..), REACH * ty.width / 8);
            self.slots += &format!("  {local} = alloca [{REACH} x {ty}]\n");
            perform!(
                self,
                "call void @llvm.memset(ptr {local}, i8 {byte}, i64 {bytes}, i1 0)"
            );
        }
        let variable = self.fresh(&format!("@{}", self.name));
        let elements = Vec::from_iter((0..REACH).map(|_| self.constant(shared).to_string()));
        let elements = elements.join(", ");
        self.globals +=
            &format!("{variable} = internal global [{REACH} x {shared}] [{elements}]\n");
        vec![
            array("%p", shared, false, "noalias"),
            array("%q", shared, false, "noalias"),
            Array {
                is_writable: writes_own,
                ..array("%r", own, true, "alias.scope")
            },
            array("%first", shared, true, ""),
            array("%second", own, true, ""),
            Array {
                is_writable: self.random.bool(),
                ..array(&variable, shared, false, "")
            },
        ]
    }

    /// Each call halves `%x`, so the recursion ends.
    fn recur_at_times(&mut self, name: &str) {
        if !self.one_in(5) {
            return;
        }
        let [deeper, done] = ["b"; 2].map(|prefix| self.fresh(prefix));
        perform!(
            self,
            "%less = lshr i32 %x, 9\n  %ends = icmp eq i32 %less, 0"
        );
        perform!(
            self,
            "br i1 %ends, label %{done}, label %{deeper}\n{deeper}:"
        );
        perform!(
            self,
            "%inner = call i32 {name}(ptr %q, ptr %p, ptr %r, i32 %less)"
        );
        perform!(self, "ret i32 %inner\n{done}:");
    }

    fn statements(&mut self, scope: &mut Scope, depth: u32) {
        for _ in 0..self.pick(&[1, 1, 2, 4]) {
            match self.random.u32(..if depth == 0 { 9 } else { 18 }) {
                0..2 => {
                    let value = self.expression(scope, 2);
                    self.assign_scalar(&value);
                }
                2..5 => self.assign_element(scope),
                5 => self.accumulate(scope),
                6 => self.move_block(scope),
                7 => self.call_procedure(scope),
                8 => self.look_up(scope),
                9..11 => self.conditional(scope, depth - 1),
                11 | 12 if scope.counters.len() < 3 => self.for_loop(scope, Self::move_element),
                13.. if scope.counters.len() < 2 => {
                    let depth = self.pick(&[0, 0, depth - 1]);
                    self.for_loop(scope, |this, scope| this.statements(scope, depth));
                }
                _ => self.accumulate(scope),
            }
        }
    }

    fn expression(&mut self, scope: &Scope, depth: u32) -> String {
        match self.random.u32(..if depth == 0 { 4 } else { 9 }) {
            0 => self.constant(INT).name,
            1 if !scope.counters.is_empty() => self.counter(scope, INT),
            1..4 => {
                let scalar = self.pick(&SCALARS);
                self.untyped(&format!("load i32, ptr {scalar}"))
            }
            4..7 => {
                let array = self.array(scope, |_| true);
                let place = self.place(scope, &array, depth - 1);
                let element = self.untyped(&format!("load {}, {place}", array.ty));
                let extension = self.word("zext sext");
                self.converted(&element, array.ty, INT, extension)
            }
            _ => {
                let [left, right] = [(); 2].map(|()| self.expression(scope, depth - 1));
                let operation = self.word("add add sub mul and or xor");
                self.untyped(&format!("{operation} i32 {left}, {right}"))
            }
        }
    }

    fn converted(&mut self, value: &str, from: Type, to: Type, extension: &str) -> String {
        match from.width.cmp(&to.width) {
            std::cmp::Ordering::Less => {
                self.untyped(&format!("{extension} {from} {value} to {to}"))
            }
            std::cmp::Ordering::Equal => value.into(),
            std::cmp::Ordering::Greater => self.untyped(&format!("trunc {from} {value} to {to}")),
        }
    }

    /// The variable of a loop, usually of the innermost one.
    fn counter(&mut self, scope: &Scope, wanted: Type) -> String {
        let outwards = self.pick(&[0, 0, 0, 1]).min(scope.counters.len() - 1);
        let (variable, ty) = &scope.counters[scope.counters.len() - 1 - outwards];
        let value = self.untyped(&format!("load {ty}, ptr {variable}"));
        self.converted(&value, *ty, wanted, "sext")
    }

    fn array(&mut self, scope: &Scope, suits: impl Fn(&Array) -> bool) -> Array {
        let suitable = Vec::from_iter(scope.arrays.iter().filter(|it| suits(it)));
        self.pick(&suitable).clone()
    }

    /// The address of an element, with the metadata of an access to it.
    fn place(&mut self, scope: &Scope, array: &Array, depth: u32) -> String {
        let offset = self.random.u32(..4);
        let index = match self.random.u32(..6) {
            0..3 if !scope.counters.is_empty() => {
                let counter = self.counter(scope, INT);
                self.untyped(&format!("add nsw i32 {counter}, {offset}"))
            }
            3 => {
                let any = self.expression(scope, depth);
                self.untyped(&format!("and i32 {any}, 7"))
            }
            _ => offset.to_string(),
        };
        self.place_at(scope, array, &index)
    }

    fn place_at(&mut self, scope: &Scope, array: &Array, index: &str) -> String {
        let Array {
            address,
            ty,
            scopes,
            ..
        } = array;
        let address = self.untyped(&format!(
            "getelementptr inbounds {ty}, ptr {address}, i32 {index}"
        ));
        let kind = match self.one_in(8) {
            true => CHAR.into(),
            false => format!(r#"!{{!"{ty}", {CHAR}, i64 0}}"#),
        };
        match scope.has_type_tags {
            true => format!("ptr {address}, align 1{scopes}, !tbaa !{{{kind}, {kind}, i64 0}}"),
            false => format!("ptr {address}, align 1{scopes}"),
        }
    }

    fn assign_scalar(&mut self, value: &str) {
        perform!(self, "store i32 {value}, ptr {}", self.pick(&SCALARS));
    }

    fn assign_element(&mut self, scope: &Scope) {
        let array = self.array(scope, |it| it.is_writable);
        let value = self.expression(scope, 2);
        let value = self.converted(&value, INT, array.ty, "sext");
        let place = self.place(scope, &array, 1);
        perform!(self, "store {} {value}, {place}", array.ty);
    }

    fn accumulate(&mut self, scope: &Scope) {
        let array = self.array(scope, |it| it.is_writable);
        let (ty, index) = (array.ty, self.random.u32(..3).to_string());
        let term = self.expression(scope, 1);
        let term = self.converted(&term, INT, ty, "zext");
        let place = self.place_at(scope, &array, &index);
        let old = self.untyped(&format!("load {ty}, {place}"));
        let sum = self.untyped(&format!("add {ty} {old}, {term}"));
        perform!(self, "store {ty} {sum}, {place}");
    }

    /// The body of a loop that fills or copies an array.
    fn move_element(&mut self, scope: &mut Scope) {
        let to = self.array(scope, |it| it.is_writable);
        let (ty, index) = (to.ty, self.counter(scope, INT));
        let value = if self.random.bool() {
            let from = self.array(scope, |it| it.ty == ty);
            let place = self.place_at(scope, &from, &index);
            self.untyped(&format!("load {ty}, {place}"))
        } else {
            self.word("0 0 -1 7").into()
        };
        let place = self.place_at(scope, &to, &index);
        perform!(self, "store {ty} {value}, {place}");
    }

    fn move_block(&mut self, scope: &Scope) {
        let to = self.array(scope, |it| it.is_writable);
        let from = self.array(scope, |it| it.ty == to.ty);
        let bytes = self.pick(&[1, 2, 3, 6, REACH, REACH]) * to.ty.width / 8;
        let are_apart = to.address != from.address && (to.is_unique || from.is_unique);
        let (operation, source) = match self.one_in(4) {
            true => ("memset", format!("i8 {}", self.random.i8(..))),
            false if are_apart => ("memcpy", format!("ptr {}", from.address)),
            false => ("memmove", format!("ptr {}", from.address)),
        };
        let to = to.address;
        perform!(
            self,
            "call void @llvm.{operation}(ptr {to}, {source}, i64 {bytes}, i1 0)"
        );
    }

    fn call_procedure(&mut self, scope: &Scope) {
        if scope.callees.is_empty() || scope.counters.len() > 1 {
            return self.assign_element(scope);
        }
        let Procedure { name, writes_own } =
            &scope.callees[self.random.usize(..scope.callees.len())];
        let [shared, own] = scope.types;
        let is_own = |it: &Array| it.ty == own && it.is_unique && (it.is_writable || !writes_own);
        let r = self.array(scope, is_own).address;
        let is_shared = |it: &Array| it.ty == shared && it.is_writable && it.address != r;
        let [p, q] = [(); 2].map(|()| self.array(scope, is_shared).address);
        let x = self.expression(scope, 0);
        let result = self.untyped(&format!(
            "call i32 {name}(ptr {p}, ptr {q}, ptr {r}, i32 {x})"
        ));
        self.assign_scalar(&result);
    }

    /// A switch whose cases only give a variable a constant.
    fn look_up(&mut self, scope: &Scope) {
        let [other, done] = ["b"; 2].map(|prefix| self.fresh(prefix));
        let any = self.expression(scope, 1);
        let (mask, first) = (self.pick(&[7, 15]), self.random.i32(-2..3));
        let selector = self.untyped(&format!("and i32 {any}, {mask}"));
        let (scalar, slope) = (self.pick(&SCALARS), self.pick(&[None, None, Some(3)]));
        let (mut cases, mut arms) = (String::new(), String::new());
        for case in first..first + self.pick(&[3, 5, 9]) {
            if self.one_in(9) {
                continue;
            }
            let label = self.fresh("b");
            let value = slope.map_or(self.constant(INT).name, |it| (it * case + 1).to_string());
            cases += &format!(" i32 {case}, label %{label}");
            arms += &format!("{label}:\n  store i32 {value}, ptr {scalar}\n  br label %{done}\n");
        }
        perform!(
            self,
            "switch i32 {selector}, label %{other} [{cases} ]\n{arms}{other}:"
        );
        let value = self.expression(scope, 0);
        perform!(
            self,
            "store i32 {value}, ptr {scalar}\n  br label %{done}\n{done}:"
        );
    }

    fn conditional(&mut self, scope: &mut Scope, depth: u32) {
        let [then, otherwise, done] = ["b"; 3].map(|prefix| self.fresh(prefix));
        let [left, right] = [(); 2].map(|()| self.expression(scope, 1));
        let relation = self.word("eq ne slt sge ult ugt");
        let holds = self.untyped(&format!("icmp {relation} i32 {left}, {right}"));
        perform!(
            self,
            "br i1 {holds}, label %{then}, label %{otherwise}\n{then}:"
        );
        self.statements(scope, depth);
        if self.one_in(5) {
            perform!(self, "ret i32 {left}\n{otherwise}:");
        } else {
            perform!(self, "br label %{done}\n{otherwise}:");
        }
        if self.random.bool() {
            self.statements(scope, depth);
        }
        perform!(self, "br label %{done}\n{done}:");
    }

    /// Within the body, the variable lies between 0 and a little above `MAX_TRIPS`.
    fn for_loop(&mut self, scope: &mut Scope, body: impl FnOnce(&mut Self, &mut Scope)) {
        let ty = Type::integer(self.pick(&[8, 32, 32, 32, 64]));
        let limit = if self.one_in(3) {
            self.random.u32(..=MAX_TRIPS).to_string()
        } else {
            let any = self.expression(scope, 1);
            let small = self.untyped(&format!("urem i32 {any}, {MAX_TRIPS}"));
            self.converted(&small, INT, ty, "zext")
        };
        let (first, relation, bound, step) = match self.random.u32(..6) {
            0 => ("0", "ne", &*limit, 1),
            1 => (&*limit, self.word("ne ugt sgt"), "0", -1),
            2 => (&*limit, self.word("sgt sge"), "0", self.pick(&[-1, -2, -3])),
            _ => (
                self.word("0 0 1 3"),
                self.word("slt slt ult sle ule"),
                &*limit,
                self.pick(&[1, 1, 1, 2, 3]),
            ),
        };
        let [test, trip, done] = ["b"; 3].map(|prefix| self.fresh(prefix));
        let variable = self.fresh("%v");
        self.slots += &format!("  {variable} = alloca {ty}\n");
        perform!(
            self,
            "store {ty} {first}, ptr {variable}\n  br label %{test}\n{test}:"
        );
        let current = self.untyped(&format!("load {ty}, ptr {variable}"));
        let goes_on = self.untyped(&format!("icmp {relation} {ty} {current}, {bound}"));
        perform!(
            self,
            "br i1 {goes_on}, label %{trip}, label %{done}\n{trip}:"
        );
        scope.counters.push((variable.clone(), ty));
        body(self, scope);
        scope.counters.pop();
        let flags = self.pick(&["", "nsw", "nsw"]);
        let next = self.untyped(&format!("add {flags} {ty} {current}, {step}"));
        perform!(
            self,
            "store {ty} {next}, ptr {variable}\n  br label %{test}\n{done}:"
        );
        if self.one_in(4) {
            let last = self.converted(&current, ty, INT, "sext");
            self.assign_scalar(&last);
        }
    }
}
