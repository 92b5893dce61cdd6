//! Operations that work lane by lane, each guarded against undefined results.

use super::{Generator, Type, Value};

impl Generator {
    pub fn binary(&mut self, operation: &str, left: &Value, right: &str) -> Value {
        define!(self, left.ty, "{operation} {left}, {right}")
    }

    pub fn test(&mut self, comparison: &str, left: &Value, right: &str) -> Value {
        define!(self, left.ty.integers(1), "{comparison} {left}, {right}")
    }

    pub fn cast(&mut self, operation: &str, value: &Value, ty: Type) -> Value {
        define!(self, ty, "{operation} {value} to {ty}")
    }

    fn replace_if(&mut self, condition: &Value, scalar: &str, value: &Value) -> Value {
        define!(
            self,
            value.ty,
            "select {condition}, {} {}, {value}",
            value.ty,
            value.ty.splat(scalar)
        )
    }

    /// Gives every NaN the same bits.
    pub fn canonical(&mut self, value: &Value) -> Value {
        if !value.ty.is_float {
            return value.clone();
        }
        let is_nan = self.test("fcmp uno", value, &value.name);
        self.replace_if(&is_nan, &value.ty.nan(), value)
    }

    pub fn compare(&mut self, ty: Type) -> Value {
        let left = self.first_operand(ty);
        let right = self.operand(ty);
        let comparison = match ty.is_float {
            true => format!(
                "fcmp {}",
                self.word("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true false")
            ),
            false => format!(
                "icmp {}",
                self.word("eq ne ugt uge ult ule sgt sge slt sle")
            ),
        };
        self.test(&comparison, &left, &right.name)
    }

    pub fn condition(&mut self, lanes: u32) -> Value {
        let ty = self.any_type().with_lanes(lanes);
        match self.random.u32(..6) {
            0 | 1 => self.first_operand(ty.integers(1)),
            2 => {
                let first = self.condition(lanes);
                let second = self.compare(ty);
                let join = self.word("and or xor");
                self.binary(join, &first, &second.name)
            }
            _ if ty.width == 80 && lanes != 0 => self.first_operand(ty.integers(1)),
            _ => self.compare(ty),
        }
    }

    pub fn choose(&mut self, ty: Type) -> Value {
        let lanes = self.pick(&[0, ty.lanes, ty.lanes]);
        let condition = self.condition(lanes);
        let if_true = self.operand(ty);
        let if_false = self.operand(ty);
        define!(self, ty, "select {condition}, {if_true}, {if_false}")
    }

    /// Makes a value from 0 up to but not including `limit`.
    pub fn below(&mut self, ty: Type, limit: u32) -> Value {
        if self.random.bool() {
            let is_splat = !self.one_in(3) || self.vectors.are_scalable();
            let mut scalar = || ty.wrapped(self.random.u32(..limit));
            return Value {
                ty,
                name: if is_splat {
                    ty.splat(scalar())
                } else {
                    ty.each_lane(scalar)
                },
            };
        }
        let value = self.variable(ty);
        match limit.is_power_of_two() {
            true => self.binary("and", &value, &ty.splat(ty.wrapped(limit - 1))),
            false => self.binary("urem", &value, &ty.splat(ty.wrapped(limit))),
        }
    }

    pub fn integer_operation(&mut self, ty: Type) -> Value {
        let left = self.first_operand(ty);
        self.operate_on(left)
    }

    pub fn operate_on(&mut self, left: Value) -> Value {
        let ty = left.ty;
        match self.random.u32(..24) {
            0..7 => {
                let operation = self.word("add add sub mul and and or xor");
                let right = self.operand(ty);
                self.binary(operation, &left, &right.name)
            }
            7..11 => {
                let operation = self.word("shl lshr ashr");
                let amount = self.below(ty, ty.width);
                self.binary(operation, &left, &amount.name)
            }
            11..14 if ty.width > 1 => self.divide(&left),
            14..17 => {
                let name = self.word("smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat");
                define!(
                    self,
                    ty,
                    "call {ty} @llvm.{name}({left}, {})",
                    self.operand(ty)
                )
            }
            17 => {
                let name = self.word("fshl fshr");
                let low = if self.one_in(2) {
                    left.clone()
                } else {
                    self.operand(ty)
                };
                define!(
                    self,
                    ty,
                    "call {ty} @llvm.{name}({left}, {low}, {})",
                    self.operand(ty)
                )
            }
            18 => define!(
                self,
                ty,
                "call {ty} @llvm.{}({left}, i1 false)",
                self.word("abs ctlz cttz")
            ),
            19 | 20 => self.with_overflow(&left),
            21 if self.one_in(2) => {
                define!(
                    self,
                    ty,
                    "call {ty} @llvm.{}shl.sat({left}, {})",
                    self.word("u s"),
                    self.below(ty, ty.width)
                )
            }
            21 => {
                let order = ty.integers(self.pick(&[2, 8, 32, 64]));
                define!(
                    self,
                    order,
                    "call {order} @llvm.{}cmp({left}, {})",
                    self.word("u s"),
                    self.operand(ty)
                )
            }
            22 if ty.width.is_multiple_of(16) => define!(self, ty, "call {ty} @llvm.bswap({left})"),
            22 => define!(self, ty, "freeze {left}"),
            _ => define!(
                self,
                ty,
                "call {ty} @llvm.{}({left})",
                self.word("ctpop bitreverse")
            ),
        }
    }

    fn divide(&mut self, dividend: &Value) -> Value {
        let ty = dividend.ty;
        let operation = self.word("udiv sdiv urem srem");
        if self.one_in(3) {
            let divisor = self.variable(ty);
            let is_zero = self.test("icmp eq", &divisor, &ty.splat(0));
            let is_minus_one = self.test("icmp eq", &divisor, &ty.splat(-1));
            let is_least = self.test("icmp eq", dividend, &ty.splat(ty.least()));
            let overflows = self.binary("and", &is_least, &is_minus_one.name);
            let traps = self.binary("or", &is_zero, &overflows.name);
            let divisor = self.replace_if(&traps, "1", &divisor);
            return self.binary(operation, dividend, &divisor.name);
        }
        let is_splat = !self.one_in(3) || self.vectors.are_scalable();
        let mut scalar = || {
            let candidates = std::iter::repeat_with(|| ty.random_scalar(&mut self.random));
            candidates
                .into_iter()
                .find(|text| text != "0" && (text != "-1" || operation.starts_with('u')))
                .unwrap()
        };
        let divisor = if is_splat {
            ty.splat(scalar())
        } else {
            ty.each_lane(scalar)
        };
        if operation.ends_with("div") && self.one_in(4) {
            let remainder = self.binary(&operation.replace("div", "rem"), dividend, &divisor);
            let multiple = self.binary("sub", dividend, &remainder.name);
            return self.binary(&format!("{operation} exact"), &multiple, &divisor);
        }
        self.binary(operation, dividend, &divisor)
    }

    pub fn with_overflow(&mut self, left: &Value) -> Value {
        let ty = left.ty;
        let flag = left.ty.integers(1);
        let name = self.word("uadd sadd usub ssub umul smul");
        let pair = define!(
            self,
            ty,
            "call {{ {ty}, {flag} }} @llvm.{name}.with.overflow({left}, {})",
            self.operand(ty)
        );
        let result = define!(self, ty, "extractvalue {{ {ty}, {flag} }} {}, 0", pair.name);
        self.available.push((result, self.random.bool()));
        define!(
            self,
            flag,
            "extractvalue {{ {ty}, {flag} }} {}, 1",
            pair.name
        )
    }

    pub fn float_operation(&mut self, ty: Type) -> Value {
        let left = self.first_operand(ty);
        match self.random.u32(..15) {
            0..5 => {
                let operation = self.word("fadd fadd fsub fsub fmul fmul fdiv frem");
                let right = self.operand(ty);
                self.binary(operation, &left, &right.name)
            }
            5 => define!(self, ty, "fneg {left}"),
            6 => {
                let donor = self.operand(ty);
                define!(
                    self,
                    ty,
                    "call {ty} @llvm.copysign({left}, {})",
                    self.canonical(&donor)
                )
            }
            // These may return either of two zeros, and adding zero hides which.
            7 => {
                let bound = define!(
                    self,
                    ty,
                    "call {ty} @llvm.{}num({left}, {})",
                    self.word("min max"),
                    self.operand(ty)
                );
                self.binary("fadd", &bound, &ty.splat(ty.zero()))
            }
            // llc cannot compile these for the widest types.
            8 if ty.width <= 64 => {
                define!(
                    self,
                    ty,
                    "call {ty} @llvm.{}imum({left}, {})",
                    self.word("min max"),
                    self.operand(ty)
                )
            }
            9 => define!(
                self,
                ty,
                "call {ty} @llvm.fma({left}, {}, {})",
                self.operand(ty),
                self.operand(ty)
            ),
            11 if self.one_in(2) => {
                let exponent = self.below(ty.integers(32), 32);
                define!(self, ty, "call {ty} @llvm.ldexp({left}, {exponent})")
            }
            11 => {
                let rounded = define!(self, ty, "call {ty} @llvm.fabs({left})");
                let is_large =
                    self.test("fcmp uge", &rounded, &ty.splat(ty.power_of_two(30, false)));
                let small = self.replace_if(&is_large, &ty.zero(), &left);
                let whole = ty.integers(64);
                define!(
                    self,
                    whole,
                    "call {whole} @llvm.{}({small})",
                    self.word("lrint llrint lround")
                )
            }
            10 => {
                let truth = ty.integers(1);
                let value = self.canonical(&left);
                define!(
                    self,
                    truth,
                    "call {truth} @llvm.is.fpclass({value}, i32 {})",
                    self.random.u32(..1024)
                )
            }
            _ => {
                let name =
                    self.word("fabs fabs sqrt floor ceil trunc rint nearbyint round roundeven");
                define!(self, ty, "call {ty} @llvm.{name}({left})")
            }
        }
    }

    pub fn convert(&mut self, from: Type) -> Value {
        let value = self.first_operand(from);
        let mut to = self.any_type().with_lanes(from.lanes);
        if to == from || to.width == 80 && to.lanes != 0 {
            to = from.integers(self.pick(&[1, 8, 16, 32, 64]));
        }
        let operation = match (from.is_float, to.is_float) {
            _ if to == from => return self.bitcast(from),
            (false, false) if to.width < from.width => "trunc",
            (false, false) => self.word("zext sext"),
            (true, true) if to.width < from.width => "fptrunc",
            (true, true) => "fpext",
            // llc's conversions from more than 128 bits do not overflow to infinity.
            (false, true) if from.width > 128 && to.width <= 32 => return self.bitcast(from),
            (false, true) => self.word("sitofp uitofp"),
            (true, false) => return self.float_to_integer(&value, to),
        };
        self.cast(operation, &value, to)
    }

    fn float_to_integer(&mut self, value: &Value, to: Type) -> Value {
        let from = value.ty;
        let is_signed = self.random.bool();
        let operation = if is_signed { "fptosi" } else { "fptoui" };
        if self.one_in(3) {
            return define!(self, to, "call {to} @llvm.{operation}.sat({value})");
        }
        let magnitude_bits = to.width - u32::from(is_signed);
        let lowest = from.power_of_two(if is_signed { magnitude_bits } else { 0 }, true);
        let is_low = self.test("fcmp ule", value, &from.splat(lowest));
        let is_high = self.test(
            "fcmp uge",
            value,
            &from.splat(from.power_of_two(magnitude_bits, false)),
        );
        let is_outside = self.binary("or", &is_low, &is_high.name);
        let inside = self.replace_if(&is_outside, &from.zero(), value);
        self.cast(operation, &inside, to)
    }
}
