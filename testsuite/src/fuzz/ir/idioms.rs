//! Dense trees of everyday integer operations, in the shapes that combines and patterns look for.

use num_bigint::BigInt;

use super::{Generator, Type, Value};

const WIDTHS: &[u32] = &[8, 16, 32, 32, 64, 64];

impl Generator {
    pub fn idiom(&mut self, like: Type) -> Value {
        let is_usual =
            !like.is_float && like.is_whole() && like.bits() <= 256 * self.vectors.vscale.max(1);
        let ty = if is_usual {
            like
        } else {
            Type::integer(self.pick(WIDTHS))
        };
        let depth = self.pick(&[2, 2, 3, 3, 4]);
        if self.one_in(4) {
            self.diamond(ty)
        } else {
            self.tree(ty, depth)
        }
    }

    /// Writes an expression tree. Now and then a node gets a second user, which folding must
    /// respect.
    fn tree(&mut self, ty: Type, depth: u32) -> Value {
        let value = if depth == 0 || self.one_in(8) {
            self.leaf(ty)
        } else {
            self.inner_node(ty, depth - 1)
        };
        if self.one_in(10) {
            self.available.push((value.clone(), false));
        }
        value
    }

    /// A new input is a load with one user.
    fn leaf(&mut self, ty: Type) -> Value {
        if self.one_in(3) {
            self.input(ty)
        } else {
            self.variable(ty)
        }
    }

    fn second(&mut self, ty: Type, depth: u32) -> Value {
        match self.random.u32(..5) {
            0 | 1 => self.special_number(ty),
            2 | 3 => self.leaf(ty),
            _ => self.tree(ty, depth),
        }
    }

    /// Picks a number that is small, a single bit, or a run of bits.
    fn special_number(&mut self, ty: Type) -> Value {
        let [high, low] = [(); 2]
            .map(|()| self.bit_position(ty))
            .map(|exponent| BigInt::from(1) << exponent);
        let number = match self.random.u32(..8) {
            0..3 => self
                .pick(&[0, 0, 0, 1, 1, -1, -1, 2, 3, 5, 9, 10, -2])
                .into(),
            3 => high,
            4 | 5 => high - 1,
            6 => high - low,
            _ => return self.constant(ty),
        };
        Value {
            ty,
            name: ty.splat(ty.wrapped(number)),
        }
    }

    /// Picks the position of a bit.
    fn bit_position(&mut self, ty: Type) -> u32 {
        let any = self.random.u32(..ty.width);
        self.pick(&[any, any, any, 1, 2, 3, 7, 8, 16, 32, ty.width - 1]) % ty.width
    }

    fn other_width(&mut self, ty: Type) -> Type {
        let other = ty.integers(self.pick(WIDTHS));
        if other.bits() > 512 { ty } else { other }
    }

    fn inner_node(&mut self, ty: Type, depth: u32) -> Value {
        match self.random.u32(..28) {
            0..8 => {
                let operation = self.word("add add sub sub and and or xor mul");
                let left = self.tree(ty, depth);
                let right = self.second(ty, depth);
                let [left, right] = if self.one_in(4) {
                    [right, left]
                } else {
                    [left, right]
                };
                self.binary(operation, &left, &right.name)
            }
            8..12 => {
                let value = if self.one_in(6) {
                    self.special_number(ty)
                } else {
                    self.tree(ty, depth)
                };
                let amount = if self.one_in(3) {
                    self.below(ty, ty.width).name
                } else {
                    ty.splat(self.bit_position(ty))
                };
                let operation = self.word("shl shl lshr lshr ashr");
                self.binary(operation, &value, &amount)
            }
            12..16 => {
                let from = self.other_width(ty);
                let value = self.tree(from, depth);
                self.resized(&value, ty)
            }
            16..19 => {
                let truth = self.truth(ty, depth);
                let base = self.second(ty, depth);
                let number = self.resized(&truth, ty);
                let operation = self.word("add sub sub and or xor");
                self.binary(operation, &base, &number.name)
            }
            19 | 20 => {
                let truth = self.truth(ty, depth);
                define!(
                    self,
                    ty,
                    "select {truth}, {}, {}",
                    self.second(ty, depth),
                    self.second(ty, depth)
                )
            }
            21 | 22 => self.choose_among_compared(ty, depth),
            23 | 24 => {
                let value = self.tree(ty, depth);
                self.negated_or_inverted(&value)
            }
            25 => self.with_flags(ty, depth),
            _ => {
                let value = self.tree(ty, depth);
                let result = self.operate_on(value);
                self.resized(&result, ty)
            }
        }
    }

    fn resized(&mut self, value: &Value, ty: Type) -> Value {
        let operation = if value.ty.width > ty.width {
            "trunc"
        } else {
            self.word("zext sext")
        };
        if value.ty == ty {
            value.clone()
        } else {
            self.cast(operation, value, ty)
        }
    }

    fn negated_or_inverted(&mut self, value: &Value) -> Value {
        let ty = value.ty;
        let (operation, number) = self.pick(&[("sub", 0), ("xor", -1), ("add", 1)]);
        self.binary(
            operation,
            &Value {
                ty,
                name: ty.splat(number),
            },
            &value.name,
        )
    }

    /// Writes minima, absolute values, clamps, and shapes that nearly are those.
    fn choose_among_compared(&mut self, ty: Type, depth: u32) -> Value {
        let compared = [self.tree(ty, depth), self.second(ty, depth)];
        let truth = self.relate(&compared[0], &compared[1]);
        let [if_true, if_false] = [(); 2].map(|()| {
            let side = self.random.usize(..2);
            match self.random.u32(..6) {
                0 => self.negated_or_inverted(&compared[side]),
                1 => self.binary("sub", &compared[side], &compared[1 - side].name),
                2 => self.special_number(ty),
                _ => compared[side].clone(),
            }
        });
        define!(self, ty, "select {truth}, {if_true}, {if_false}")
    }

    /// Writes an operation with flags such as `nsw` that hold, sometimes beside the same operation
    /// without them.
    fn with_flags(&mut self, ty: Type, depth: u32) -> Value {
        let first = self.tree(ty, depth);
        let second = self.second(ty, depth);
        let half = ty.splat(ty.width / 2);
        let halves = ty.splat(ty.width / 2 + 1);
        let (shift, operation, flags) = match self.random.u32(..3) {
            0 => ("lshr", self.word("add mul"), "nuw nsw"),
            1 => ("ashr", self.word("add sub mul"), "nsw"),
            _ => {
                let high = self.binary("shl", &first, &half);
                let low = self.binary("lshr", &second, &half);
                return self.binary("or disjoint", &high, &low.name);
            }
        };
        let left = self.binary(shift, &first, &halves);
        let right = self.binary(shift, &second, &halves);
        if self.one_in(3) {
            let plain = self.binary(operation, &left, &right.name);
            self.available.push((plain, false));
        }
        self.binary(&format!("{operation} {flags}"), &left, &right.name)
    }

    fn relate(&mut self, left: &Value, right: &Value) -> Value {
        let comparison = format!(
            "icmp {}",
            self.word("eq eq ne ne ugt uge ult ult ule sgt sge slt slt sle")
        );
        self.test(&comparison, left, &right.name)
    }

    fn truth(&mut self, like: Type, depth: u32) -> Value {
        if depth > 0 && self.one_in(4) {
            let first = self.truth(like, depth - 1);
            let second = self.truth(like, depth - 1);
            let join = self.word("and or and or xor");
            return self.binary(join, &first, &second.name);
        }
        let ty = if self.one_in(2) {
            like
        } else {
            self.other_width(like)
        };
        let depth = self.random.u32(..=depth);
        let left = self.tree(ty, depth);
        let right = self.second(ty, depth);
        if self.one_in(8) {
            self.with_overflow(&left)
        } else {
            self.relate(&left, &right)
        }
    }

    /// Writes a branch whose sides use what was computed before it, so that there is something to
    /// sink.
    fn diamond(&mut self, ty: Type) -> Value {
        let early = [self.tree(ty, 2), self.second(ty, 1)];
        let truth = self.truth(ty.element(), 2);
        let known = self.available.len();
        let [first, second, join] = ["b"; 3].map(|prefix| self.fresh(prefix));
        let is_triangle = self.one_in(3);
        perform!(
            self,
            "br {truth}, label %{first}, label %{}",
            if is_triangle { &join } else { &second }
        );
        let mut edges =
            Vec::from_iter(is_triangle.then(|| format!("[{}, %{}]", early[1].name, self.block)));
        for (label, early) in [first, second].into_iter().zip(early).take(2 - edges.len()) {
            perform!(self, "\n{label}:");
            let operation = self.word("add sub xor and");
            let other = self.second(ty, 1);
            let result = if self.one_in(3) {
                early
            } else {
                self.binary(operation, &early, &other.name)
            };
            self.observe_unused(known);
            perform!(self, "br label %{join}");
            edges.push(format!("[{}, %{label}]", result.name));
        }
        perform!(self, "\n{join}:");
        self.block = join;
        define!(self, ty, "phi {ty} {}", edges.join(", "))
    }
}
