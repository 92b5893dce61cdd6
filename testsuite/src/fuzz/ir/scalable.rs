//! Functions whose vectors are scalable.
//!
//! A trial knows its vector length, so a function is generated with fixed vectors of that length,
//! and then respelt. The reference is the same module made fixed again, which LLVM can compile for
//! any target. So the steps here keep to what means the same in both spellings.

use regex::{Captures, Regex};

use super::{Generator, Type, Value};

/// Marks a vector that is fixed in both spellings.
const FIXED: &str = "<fixed ";

/// Replaces each match of a pattern whose only group is a number.
fn replace_numbers(text: &str, pattern: &Regex, spell: impl Fn(u32) -> String) -> String {
    let replace = |found: &Captures| spell(found[1].parse().unwrap());
    pattern.replace_all(text, replace).into_owned()
}

/// Makes the vectors scalable, except in the definitions of variables.
pub fn as_scalable(module: &str, vscale: u32) -> String {
    let vector = Regex::new(r"<(\d+) x ").unwrap();
    let respell = |line: &str| match line.starts_with('@') {
        true => line.to_owned(),
        false => replace_numbers(line, &vector, |lanes| {
            format!("<vscale x {} x ", lanes / vscale)
        }),
    };
    let lines = module.split_inclusive('\n').map(respell);
    lines.collect::<String>().replace(FIXED, "<")
}

/// A module without scalable vectors that does what this one does at `vscale`.
pub fn as_fixed(module: &str, vscale: u32) -> String {
    let [vector, start, scaled_start, length, suffixes] = [
        r"<vscale x (\d+) x ",
        r", i64 (\d+)\)",
        r"<vscale[^@]*@llvm.vector.extract|@llvm.vector.insert.*, <vscale",
        r"(?:tail )?call.* (i\d+) @llvm.vscale.*",
        r"(@llvm\.[\w.]*?)(\.(nxv|v\d|[ifp]\d)\w*)+\(",
    ]
    .map(|pattern| Regex::new(pattern).unwrap());
    let respell = |line: &str| {
        let line = match scaled_start.is_match(line) {
            true => replace_numbers(line, &start, |lane| format!(", i64 {})", lane * vscale)),
            false => line.to_owned(),
        };
        let line = replace_numbers(&line, &vector, |lanes| format!("<{} x ", lanes * vscale));
        let line = length.replace(&line, format!("add $1 0, {vscale}"));
        suffixes.replace(&line, "$1(").into_owned()
    };
    let is_needed = |line: &&str| !(line.starts_with("declare") && line.contains("@llvm."));
    module
        .split_inclusive('\n')
        .filter(is_needed)
        .map(respell)
        .collect()
}

impl Generator {
    pub fn scalable_step(&mut self, ty: Type) -> Option<Value> {
        // These are the types that a call can pass.
        let vscale = self.vectors.vscale;
        let is_passed = |ty: Type| {
            ty.lanes != vscale && ty.lanes * ty.width.next_power_of_two() <= 1024 * vscale
        };
        let can_call = is_passed(ty) && self.types.iter().all(|&ty| is_passed(ty));

        Some(match self.random.u32(..50) {
            0..20 if ty.lanes == 0 => self.vector_from(ty),
            0 | 1 if !self.is_in_region => self.without_value(Self::region)?,
            2 if self.one_in(2) => self.without_value(Self::add_pressure)?,
            3 if can_call => self.call(ty),
            4 if can_call && self.one_in(2) => self.tail_call(ty),
            4 if can_call => self.invoke(ty),
            5 if ty.bits().is_multiple_of(8 * vscale) || ty.lanes == 0 => self.through_memory(ty),
            6..9 if ty.is_whole() => self.masked_access(ty),
            9..20 => self.move_scalable_lanes(ty),
            20..23 => self.compare(ty),
            23..26 => self.choose(ty),
            26..32 => self.convert(ty),
            32 => self.bitcast(ty),
            33..37 if ty.lanes != 0 => self.masked_operation(ty),
            37..41 => self.idiom(ty),
            _ if ty.is_float => self.float_operation(ty),
            _ => self.integer_operation(ty),
        })
    }

    /// Whether a vector of this many lanes can be scalable, and is not too long to be of interest.
    fn suits(&self, ty: Type, lanes: u32) -> bool {
        let vscale = self.vectors.vscale;
        lanes != 0
            && lanes.is_multiple_of(vscale)
            && lanes <= 64 * vscale
            && ty.width * lanes <= 1024 * vscale
    }

    /// Loads the lanes from a table. Those that are no whole integer of C come from wider ones.
    pub fn scalable_input(&mut self, ty: Type) -> Value {
        let stored = Type {
            width: ty.width.next_power_of_two().max(8),
            ..ty
        };
        let mut row = |_| {
            let lanes = stored.each_lane(|| ty.random_scalar(&mut self.random));
            format!("{stored} {lanes}")
        };
        let rows: Vec<_> = (0..super::ROUNDS).map(&mut row).collect();
        let loaded = self.input_from(stored, &rows);
        match stored == ty {
            true => loaded,
            false => self.cast("trunc", &loaded, ty),
        }
    }

    pub fn scalable_bitcast(&mut self, from: Type) -> Value {
        let value = self.first_operand(from);
        let width = self.pick(&[1, 4, 8, 8, 16, 16, 32, 32, 64, 64]);
        let to = Type {
            is_float: width > 8 && self.one_in(3),
            width,
            lanes: from.bits() / width,
        };
        // LLVM folds a cast wrongly if neither lane is a multiple of the other.
        let is_even = from.width.is_multiple_of(width) || width.is_multiple_of(from.width);
        if from.lanes == 0 || !is_even || to.bits() != from.bits() || !self.suits(to, to.lanes) {
            return define!(self, from, "freeze {value}");
        }
        let value = self.canonical(&value);
        let result = self.cast("bitcast", &value, to);
        self.canonical(&result)
    }

    fn vector_from(&mut self, scalar: Type) -> Value {
        let ty = scalar.with_lanes(self.types[0].lanes);
        let value = self.first_operand(scalar);
        match self.random.u32(..5) {
            0 if !ty.is_float && ty.width >= 8 => {
                let start = self.broadcast(&value, ty.lanes);
                let steps = define!(self, ty, "call {ty} @llvm.stepvector()");
                let stride = self.operand(scalar);
                let stride = self.broadcast(&stride, ty.lanes);
                let scaled = self.binary("mul", &steps, &stride.name);
                self.binary("add", &scaled, &start.name)
            }
            1 => self.active_lanes(ty.lanes),
            2 if !ty.is_float && ty.width >= 8 => {
                let vscale = define!(self, scalar, "call {scalar} @llvm.vscale()");
                let factor = self.pick(&[1, 2, 3, 4, 6, 8, 16, 48, -2, -16, -32, 100]);
                let scaled = self.binary("mul", &vscale, &factor.to_string());
                let operation = self.word("add sub");
                self.binary(operation, &value, &scaled.name)
            }
            _ => self.broadcast(&value, ty.lanes),
        }
    }

    /// Indices of the lanes of `ty`, which may have been extended.
    pub fn scalable_indices(&mut self, ty: Type) -> Value {
        let width = self.pick(&[32, 64]);
        let indices = self.below(ty.integers(width), ty.lanes);
        match self.pick(&[None, Some("zext"), Some("sext")]) {
            Some(extension) if width == 32 => self.cast(extension, &indices, ty.integers(64)),
            _ => indices,
        }
    }

    fn broadcast(&mut self, scalar: &Value, lanes: u32) -> Value {
        let ty = scalar.ty.with_lanes(lanes);
        let first = define!(self, ty, "insertelement {ty} poison, {scalar}, i64 0");
        let indices = ty.integers(32);
        define!(
            self,
            ty,
            "shufflevector {first}, {ty} poison, {indices} zeroinitializer"
        )
    }

    pub fn active_lanes(&mut self, lanes: u32) -> Value {
        let counter = Type::integer(self.pick(&[16, 32, 64, 64]));
        let mask = Type::integer(1).with_lanes(lanes);
        let first = self.below(counter, 8);
        let limit = self.below(counter, 2 * lanes + 4);
        define!(
            self,
            mask,
            "call {mask} @llvm.get.active.lane.mask({first}, {limit})"
        )
    }

    fn move_scalable_lanes(&mut self, ty: Type) -> Value {
        let vector = self.first_operand(ty);
        let least = ty.lanes / self.vectors.vscale;
        let element = ty.element();
        let index = Type::integer(self.pick(&[32, 64]));
        match self.random.u32(..16) {
            0 => define!(
                self,
                element,
                "extractelement {vector}, {}",
                self.below(index, ty.lanes)
            ),
            1 => define!(
                self,
                ty,
                "insertelement {vector}, {}, {}",
                self.operand(element),
                self.below(index, ty.lanes)
            ),
            2 => define!(self, ty, "call {ty} @llvm.vector.reverse({vector})"),
            3 => {
                // llc takes a right splice of no lanes for a left one.
                let (side, fewest) = self.pick(&[("left", 0), ("right", 1)]);
                let count = fewest + self.random.u32(..least);
                let second = self.operand(ty);
                define!(
                    self,
                    ty,
                    "call {ty} @llvm.vector.splice.{side}({vector}, {second}, i32 {count})"
                )
            }
            4 => self.interleave(&vector),
            5 => self.deinterleave(&vector),
            6 | 7 => self.scalable_part(&vector),
            8 => self.fixed_part(&vector),
            9 if !ty.is_float => self.partial_sum(&vector),
            10 => {
                let mask = self.condition(ty.lanes);
                define!(
                    self,
                    index,
                    "call {index} @llvm.experimental.cttz.elts({mask}, i1 false)"
                )
            }
            11 => self.vector_from(element),
            _ => self.reduce(&vector),
        }
    }

    /// llc often fails on more than two fields, which makes a trial slow.
    fn field_count(&mut self) -> u32 {
        if self.one_in(6) { 4 } else { 2 }
    }

    fn interleave(&mut self, first: &Value) -> Value {
        let count = self.field_count();
        let ty = first.ty.with_lanes(first.ty.lanes * count);
        if !self.suits(ty, ty.lanes) {
            return first.clone();
        }
        let others: String = (1..count)
            .map(|_| format!(", {}", self.operand(first.ty)))
            .collect();
        define!(
            self,
            ty,
            "call {ty} @llvm.vector.interleave{count}({first}{others})"
        )
    }

    fn deinterleave(&mut self, vector: &Value) -> Value {
        let count = self.field_count();
        let ty = vector.ty.with_lanes(vector.ty.lanes / count);
        if ty.lanes * count != vector.ty.lanes || !self.suits(ty, ty.lanes) {
            return vector.clone();
        }
        let shape = format!("{{ {} }}", vec![ty.to_string(); count as usize].join(", "));
        let parts = self.untyped(&format!(
            "call {shape} @llvm.vector.deinterleave{count}({vector})"
        ));
        for position in 1..count {
            let part = define!(self, ty, "extractvalue {shape} {parts}, {position}");
            self.available.push((part, self.random.bool()));
        }
        define!(self, ty, "extractvalue {shape} {parts}, 0")
    }

    /// Extracts or replaces a half or a quarter.
    fn scalable_part(&mut self, whole: &Value) -> Value {
        let count = self.pick(&[2, 2, 4]);
        let ty = whole.ty.with_lanes(whole.ty.lanes / count);
        if ty.lanes * count != whole.ty.lanes || !self.suits(ty, ty.lanes) {
            return whole.clone();
        }
        let start = self.random.u32(..count) * ty.lanes / self.vectors.vscale;
        if self.one_in(2) {
            return define!(
                self,
                ty,
                "call {ty} @llvm.vector.extract({whole}, i64 {start})"
            );
        }
        let part = self.operand(ty);
        let ty = whole.ty;
        define!(
            self,
            ty,
            "call {ty} @llvm.vector.insert({whole}, {part}, i64 {start})"
        )
    }

    /// Moves some lanes through a fixed vector.
    fn fixed_part(&mut self, whole: &Value) -> Value {
        let ty = whole.ty;
        let least = ty.lanes / self.vectors.vscale;
        let lanes = (least >> self.random.u32(..3)).max(1);
        let [from, to] = [(); 2].map(|()| self.random.u32(..least / lanes) * lanes);
        let fixed = format!("{FIXED}{lanes} x {}>", ty.element());
        let part = self.untyped(&format!(
            "call {fixed} @llvm.vector.extract({whole}, i64 {from})"
        ));
        let other = self.operand(ty);
        define!(
            self,
            ty,
            "call {ty} @llvm.vector.insert({other}, {fixed} {part}, i64 {to})"
        )
    }

    /// Only the sum of all the lanes of a partial reduction is defined.
    fn partial_sum(&mut self, narrow: &Value) -> Value {
        let ratio = self.pick(&[2, 4, 4]);
        let wide = narrow.ty.integers(narrow.ty.width * ratio);
        let ty = wide.with_lanes(wide.lanes / ratio);
        // llc fails on a sum of one lane.
        if wide.width > 64
            || ty.lanes == 1
            || ty.lanes * ratio != wide.lanes
            || !self.suits(ty, ty.lanes)
        {
            return narrow.clone();
        }
        let extension = self.word("zext sext");
        let mut terms = self.cast(extension, narrow, wide);
        if !self.one_in(3) {
            let factor = self.operand(narrow.ty);
            let extension = self.pick(&[extension, extension, "zext"]);
            let factor = self.cast(extension, &factor, wide);
            terms = self.binary("mul", &terms, &factor.name);
        }
        let total = self.operand(ty);
        let sums = define!(
            self,
            ty,
            "call {ty} @llvm.vector.partial.reduce.add({total}, {terms})"
        );
        let sum = ty.element();
        define!(self, sum, "call {sum} @llvm.vector.reduce.add({sums})")
    }
}
