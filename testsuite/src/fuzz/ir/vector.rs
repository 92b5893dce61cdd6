//! Operations that move bits between lanes.

use super::{Generator, Type, Value};

impl Generator {
    pub fn bitcast(&mut self, from: Type) -> Value {
        if self.vectors.are_scalable() {
            return self.scalable_bitcast(from);
        }
        let value = self.first_operand(from);
        let bits = from.bits();
        let widths = [1, 4, 8, 16, 16, 32, 32, 64, 64, 128, bits].into_iter();
        let widths: Vec<u32> = widths
            .filter(|&width| bits.is_multiple_of(width) && bits / width <= 64)
            .collect();
        let width = self.pick(&widths);
        let lanes = if width == bits && !self.one_in(4) {
            0
        } else {
            bits / width
        };
        let is_float = matches!(width, 16 | 32 | 64 | 128) && self.one_in(3);
        let to = self.vectors.emulable(Type {
            is_float,
            width,
            lanes,
        });
        let mut value = self.canonical(&value);
        // LLVM folds a cast wrongly if neither lane is a multiple of the other.
        if !from.width.is_multiple_of(width) && !width.is_multiple_of(from.width) {
            value = self.cast("bitcast", &value, Type::integer(bits));
        }
        let result = self.cast("bitcast", &value, to);
        self.canonical(&result)
    }

    /// An operation whose result a mask merges with an operand, another value or zero.
    pub fn masked_operation(&mut self, ty: Type) -> Value {
        let masks = ty.integers(1);
        let mask = match self.random.u32(..3) {
            0 => self.variable(masks),
            1 => self.compare(ty),
            _ if self.vectors.are_scalable() => self.active_lanes(ty.lanes),
            _ => {
                let bits = self.variable(Type::integer(ty.lanes));
                self.cast("bitcast", &bits, masks)
            }
        };
        let computed = match ty.is_float {
            true => self.float_operation(ty),
            false => self.integer_operation(ty),
        };
        if [mask.ty, computed.ty] != [masks, ty] {
            return computed;
        }
        let mut arms = [computed.to_string(), self.variable(ty).to_string()];
        if self.one_in(3) {
            arms[1] = format!("{ty} zeroinitializer");
        }
        if self.one_in(4) {
            arms.reverse();
        }
        define!(self, ty, "select {mask}, {}", arms.join(", "))
    }

    pub fn move_lanes(&mut self, ty: Type) -> Value {
        let vector = self.first_operand(ty);
        let element = ty.element();
        let index = Type::integer(self.pick(&[8, 32, 64]));
        match self.random.u32(..10) {
            0 => define!(
                self,
                element,
                "extractelement {vector}, {}",
                self.below(index, ty.lanes)
            ),
            1 => {
                define!(
                    self,
                    ty,
                    "insertelement {vector}, {}, {}",
                    self.operand(element),
                    self.below(index, ty.lanes)
                )
            }
            2 => self.build(ty),
            3 | 4 => self.reduce(&vector),
            _ => self.shuffle(&vector),
        }
    }

    fn build(&mut self, ty: Type) -> Value {
        let mut vector = Value {
            ty,
            name: "poison".into(),
        };
        let count = self.pick(&[1, ty.lanes]);
        for lane in 0..count {
            vector = define!(
                self,
                ty,
                "insertelement {vector}, {}, i32 {lane}",
                self.operand(ty.element())
            );
        }
        if count == ty.lanes {
            return vector;
        }
        define!(
            self,
            ty,
            "shufflevector {vector}, {ty} poison, {} zeroinitializer",
            ty.integers(32)
        )
    }

    pub fn reduce(&mut self, vector: &Value) -> Value {
        let ty = vector.ty.element();
        if !ty.is_float {
            let name = self.word("add mul and or xor smin smax umin umax");
            return define!(self, ty, "call {ty} @llvm.vector.reduce.{name}({vector})");
        }
        if self.one_in(2) || ty.width > 64 {
            let name = self.word("fadd fmul");
            return define!(
                self,
                ty,
                "call {ty} @llvm.vector.reduce.{name}({}, {vector})",
                self.operand(ty)
            );
        }
        let bound = define!(
            self,
            ty,
            "call {ty} @llvm.vector.reduce.{}({vector})",
            self.word("fmin fmax fminimum fmaximum")
        );
        self.binary("fadd", &bound, &ty.zero())
    }

    fn shuffle(&mut self, first: &Value) -> Value {
        let count = first.ty.lanes;
        let doubled = if first.ty.bits() <= 256 {
            2 * count
        } else {
            count
        };
        let other = self.random.u32(1..=doubled);
        let lanes = self.pick(&[
            count,
            count,
            count,
            count,
            count.div_ceil(2),
            doubled,
            other,
        ]);
        let mask = self.shuffle_mask(lanes, count);
        let second = if self.one_in(5) {
            Value {
                ty: first.ty,
                name: "zeroinitializer".into(),
            }
        } else {
            self.operand(first.ty)
        };
        let ty = first.ty.with_lanes(lanes);
        if !self.one_in(4) {
            return self.shuffled(first, &second, mask.into_iter().map(Some).collect());
        }
        // A second shuffle fills the lanes that the first leaves undefined.
        let kept: Vec<bool> = mask.iter().map(|_| !self.one_in(3)).collect();
        let partial = self.shuffled(
            first,
            &second,
            mask.iter()
                .zip(&kept)
                .map(|(&lane, kept)| kept.then_some(lane))
                .collect(),
        );
        let filling = self.operand(ty);
        self.shuffled(
            &partial,
            &filling,
            (0..)
                .zip(kept)
                .map(|(lane, kept)| Some(if kept { lane } else { lane + lanes }))
                .collect(),
        )
    }

    fn shuffled(&mut self, first: &Value, second: &Value, mask: Vec<Option<u32>>) -> Value {
        let ty = first.ty.with_lanes(mask.len() as u32);
        let mut lanes = mask.into_iter();
        let mask = ty.integers(32).each_lane(|| {
            lanes
                .next()
                .flatten()
                .map_or("poison".into(), |lane| lane.to_string())
        });
        define!(
            self,
            ty,
            "shufflevector {first}, {second}, {} {mask}",
            ty.integers(32)
        )
    }

    /// Makes a mask in one of the shapes that targets have instructions for, or nearly so, or at
    /// random. Lanes move in groups.
    fn shuffle_mask(&mut self, lanes: u32, source_lanes: u32) -> Vec<u32> {
        let group = Some(self.pick(&[1, 1, 1, 2, 4]))
            .filter(|&group| source_lanes.is_multiple_of(group))
            .unwrap_or(1);
        let count = source_lanes / group;
        let shape = self.random.u32(..12);
        let start = self.random.u32(..count);
        let flip = self.pick(&[1, 3, 7]);
        let mut source = |index: u32| match shape {
            0 => start,
            1 => start + index,
            2 => (start + index) % count,
            3 => index / 2 + index % 2 * count + start % 2 * count / 2,
            4 => 2 * index + start % 2,
            5 => index / 2 * 2 + index % 2 * count + start % 2,
            6 => index + count * self.random.u32(..2),
            7 => index ^ flip,
            8 => index / 2 + start % 2 * count / 2,
            9 => index,
            _ => self.random.u32(..2 * count),
        };
        let groups: Vec<u32> = (0..lanes).map(&mut source).collect();
        let mut mask: Vec<u32> = (0..lanes)
            .map(|lane| groups[(lane / group) as usize] * group + lane % group)
            .collect();
        if shape == 9 || self.one_in(6) {
            mask[self.random.usize(..lanes as usize)] = self.random.u32(..2 * source_lanes);
        }
        let limit = source_lanes * self.pick(&[1, 2, 2]);
        let turn = source_lanes * self.pick(&[0, 0, 1]);
        mask.iter().map(|lane| (lane + turn) % limit).collect()
    }
}
