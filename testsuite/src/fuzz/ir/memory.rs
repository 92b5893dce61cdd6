//! Loads, stores, atomics and operations on blocks of memory.

use super::{Generator, Inputs, ROUNDS, Type, Value};

impl Generator {
    /// A new variable that holds `value`, on the stack or not.
    fn cell(&mut self, value: &Value) -> String {
        let ty = value.ty;
        let alignment = self.pick(&[16, 16, 64]);
        let distance = self.pick(&[3, 70, 1100]);
        let address = match self.random.u32(..4) {
            0 if self.one_in(3) => {
                self.untyped(&format!("alloca [{distance} x {ty}], align {alignment}"))
            }
            0 if self.one_in(3) => {
                let spare = self.below(Type::integer(32), 8);
                let count = self.binary("add", &spare, "1");
                self.untyped(&format!("alloca {ty}, {count}, align {alignment}"))
            }
            0 => self.untyped(&format!("alloca {ty}, align {alignment}")),
            kind => {
                let name = self.fresh(&format!("@{}", self.name));
                let storage = self.word("internal dso_local weak");
                let thread = if kind == 1 { "thread_local" } else { "" };
                self.globals +=
                    &format!("{name} = {storage} {thread} global {ty} zeroinitializer, align 16\n");
                name
            }
        };
        perform!(self, "store {value}, ptr {address}, align 16");
        address
    }

    /// Reads, changes and writes a variable, with another access in between that folding must
    /// respect.
    pub fn through_memory(&mut self, ty: Type) -> Value {
        let value = self.operand(ty);
        let address = self.cell(&value);
        let volatile = self.pick(&["", "", "volatile"]);
        let alignment = self.pick(&[1, 4, 16]);
        let volatile = if self.inputs == Inputs::Hidden {
            volatile
        } else {
            ""
        };
        let other = self.operand(ty);
        let loaded = define!(
            self,
            ty,
            "load {volatile} {ty}, ptr {address}, align {alignment}"
        );
        if self.one_in(3) {
            perform!(
                self,
                "store {}, ptr {address}, align {alignment}",
                self.operand(ty)
            );
        }
        if self.one_in(4) {
            self.available.push((loaded.clone(), false));
        }
        let operation = self.word(if ty.is_float {
            "fadd fsub fmul"
        } else {
            "add sub and or xor mul"
        });
        let [left, right] = if self.one_in(3) {
            [other, loaded]
        } else {
            [loaded, other]
        };
        let changed = self.binary(operation, &left, &right.name);
        if self.one_in(3) {
            let between = define!(self, ty, "load {ty}, ptr {address}, align {alignment}");
            self.available.push((between, false));
        }
        perform!(
            self,
            "store {volatile} {changed}, ptr {address}, align {alignment}"
        );
        define!(self, ty, "load {ty}, ptr {address}, align {alignment}")
    }

    /// Writes some lanes of a variable, and reads some back.
    pub fn masked_access(&mut self, ty: Type) -> Value {
        let old = self.operand(ty);
        let start = self.cell(&old);
        let indices = match self.vectors.are_scalable() {
            true => self.scalable_indices(ty),
            false => Value {
                ty: ty.integers(64),
                name: ty
                    .integers(64)
                    .each_lane(|| self.random.u32(..ty.lanes).to_string()),
            },
        };
        let pointers = self.untyped(&format!(
            "getelementptr {}, ptr {start}, {indices}",
            ty.element()
        ));
        let whole = format!("ptr {start}");
        let scattered = format!("<{} x ptr> {pointers}", ty.lanes);
        let mut ways = [
            ("store", "load", &whole),
            ("compressstore", "expandload", &whole),
            ("scatter", "gather", &scattered),
        ];
        if self.vectors.are_scalable() {
            ways[1] = ways[0];
        }
        let (store, _, to) = self.pick(&ways);
        let (_, load, from) = self.pick(&ways);
        let [written, read] = [(); 2].map(|()| self.operand(ty.integers(1)));
        perform!(
            self,
            "call void @llvm.masked.{store}({}, {to}, {written})",
            self.operand(ty)
        );
        define!(
            self,
            ty,
            "call {ty} @llvm.masked.{load}({from}, {read}, {})",
            self.operand(ty)
        )
    }

    /// Reads a table through an address of several parts.
    pub fn indexed(&mut self, ty: Type) -> Value {
        let rows: Vec<_> = (0..ROUNDS).map(|_| self.constant(ty).to_string()).collect();
        let mut address = self.table(ty, &rows);
        let index_type = Type::integer(self.pick(&[8, 32, 64]));
        let detour = self.pick(&[0, 1, -3, 100, 1 << 20, 1 << 31, -1_i64 << 40]);
        let mut indices = [self.below(index_type, 4), self.below(index_type, 5)]
            .map(|index| index.to_string())
            .to_vec();
        indices.extend([detour, -detour].map(|distance| format!("i64 {distance}")));
        self.random.shuffle(&mut indices);
        for index in indices {
            address = self.untyped(&format!("getelementptr {ty}, ptr {address}, {index}"));
        }
        define!(self, ty, "load {ty}, ptr {address}")
    }

    pub fn atomic(&mut self, like: Type) -> Value {
        let width = like.width.next_power_of_two().clamp(8, 128);
        let ty = Type {
            is_float: like.is_float && width <= 64,
            width,
            lanes: 0,
        };
        let old = self.operand(ty);
        let operand = self.operand(ty);
        let address = self.cell(&old);
        let ordering = self.word("monotonic acquire release acq_rel seq_cst");
        match self.random.u32(..5) {
            0 => perform!(
                self,
                "store atomic {operand}, ptr {address} {}, align 16",
                self.word("monotonic release seq_cst")
            ),
            1 if !ty.is_float => {
                let expected = if self.one_in(2) {
                    old
                } else {
                    self.operand(ty)
                };
                let pair = define!(
                    self,
                    ty,
                    "cmpxchg ptr {address}, {expected}, {operand} {ordering} monotonic"
                );
                for (position, field) in [ty, Type::integer(1)].into_iter().enumerate() {
                    let result = define!(
                        self,
                        field,
                        "extractvalue {{ {ty}, i1 }} {}, {position}",
                        pair.name
                    );
                    self.available.push((result, false));
                }
            }
            _ => {
                let update = self.word(if ty.is_float {
                    "xchg fadd fsub"
                } else {
                    "xchg add sub and nand or xor max min umax umin"
                });
                let found = define!(
                    self,
                    ty,
                    "atomicrmw {update} ptr {address}, {operand} {ordering}"
                );
                self.available.push((found, self.random.bool()));
            }
        }
        define!(
            self,
            ty,
            "load atomic {ty}, ptr {address} {}, align 16",
            self.word("unordered monotonic acquire seq_cst")
        )
    }

    pub fn block_operation(&mut self) {
        let longest = self.pick(&[8, 40, 300]);
        let length = self.random.u32(..=longest);
        let volatile = self.one_in(4);
        let destination = self.output(length + 8);
        let source = self.fresh(&format!("@{}", self.name));
        let letters: String = (0..length + 8)
            .map(|_| self.random.alphanumeric())
            .collect();
        self.globals += &format!(
            "{source} = constant [{} x i8] c\"{letters}\"\n",
            letters.len()
        );
        let inline = self.pick(&["", "", ".inline"]);
        let rest = format!("{} {length}, i1 {volatile}", self.word("i32 i64"));
        if self.one_in(3) {
            return perform!(
                self,
                "call void @llvm.memset{inline}(ptr {destination}, {}, {rest})",
                self.operand(Type::integer(8))
            );
        }
        perform!(
            self,
            "call void @llvm.memcpy{inline}(ptr {destination}, ptr {source}, {rest})"
        );
        if self.one_in(2) {
            let distance = self.random.u32(..8);
            let near = self.untyped(&format!(
                "getelementptr i8, ptr {destination}, i64 {distance}"
            ));
            let [to, from] = if self.one_in(2) {
                [near, destination]
            } else {
                [destination, near]
            };
            perform!(
                self,
                "call void @llvm.memmove(ptr {to}, ptr {from}, {rest})"
            );
        }
    }
}
