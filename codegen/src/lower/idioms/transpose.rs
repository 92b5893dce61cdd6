//! Takes registers of structures apart into their fields, and puts them together, by shuffles.
//!
//! All shuffles stay within blocks of 128 bits. For that, the blocks of a wide register come from
//! places in memory that lie as many blocks apart as a structure has fields.

use rcc_ir::{Builder, Type, Value, Values};

use crate::legalize::Legalizer;
use crate::target::{VECTOR_BITS, narrow_type};

impl Legalizer<'_> {
    /// Whether transposing fields of type `ty` is shorter than a shuffle for each register.
    pub(super) fn transposes(&self, ty: Type, stride: u32) -> bool {
        let has_short_way = stride == 4 || stride == 3 && self.actions.permutes_bytes;
        has_short_way && self.actions.is_packed(ty) && {
            let part = self.actions.part_type(ty);
            // One instruction permutes wide lanes across a whole register.
            let is_needed = stride == 4 || part.bits() == VECTOR_BITS || part.element_bits() < 32;
            is_needed
                && ty.bits().is_multiple_of(part.bits())
                && part.bits() <= 2 * VECTOR_BITS
                && !self.actions.has_predicates(part)
        }
    }

    /// The fields of type `ty` of the structures in `whole`.
    pub(super) fn split_fields(&mut self, whole: Value, ty: Type, stride: usize) -> Values {
        let part = self.actions.part_type(ty);
        let blocks = self.narrow_parts(whole);
        let mut fields = vec![Values::new(); stride];
        for chunk in blocks.chunks(stride * (part.bits() / VECTOR_BITS) as usize) {
            let register = |index: usize| {
                let own: Values = chunk[index..].iter().step_by(stride).copied().collect();
                self.join_narrow(part, &own)
            };
            let registers: Values = (0..stride).map(register).collect();
            let split = if stride == 3 {
                self.split_three(&registers)
            } else {
                self.split_four(&registers)
            };
            fields
                .iter_mut()
                .zip(split)
                .for_each(|(field, part)| field.push(part));
        }
        fields.iter().map(|parts| self.join(ty, parts)).collect()
    }

    /// The blocks of the structures that have these fields, in the order of memory.
    pub(super) fn join_fields(&mut self, fields: &[Value]) -> Values {
        let parts: Vec<Values> = fields.iter().map(|&field| self.parts(field)).collect();
        let mut blocks = Values::new();
        for index in 0..parts[0].len() {
            let registers: Values = parts.iter().map(|field| field[index]).collect();
            let joined = if fields.len() == 3 {
                self.join_three(&registers)
            } else {
                self.join_four(&registers)
            };
            let halves: Vec<Values> = joined.into_iter().map(|it| self.narrow_parts(it)).collect();
            blocks.extend(
                (0..halves[0].len()).flat_map(|half| halves.iter().map(move |it| it[half])),
            );
        }
        blocks
    }

    /// Does one shuffle in each block. `source` takes a lane and the count of lanes in a block.
    fn shuffle_blocks(
        &mut self,
        [first, second]: [Value; 2],
        source: impl Fn(u32, u32) -> u32,
    ) -> Value {
        let ty = self.ty(first);
        let count = narrow_type(ty).lanes();
        let place = |lane: u32| {
            let within = source(lane % count, count);
            within / count * ty.lanes() + lane / count * count + within % count
        };
        self.shuffle(first, second, (0..ty.lanes()).map(place))
    }

    /// Keeps each lane in its place, from the register that `choice` gives for it.
    fn blend_three(&mut self, registers: &[Value], choice: impl Fn(u32, u32) -> u32) -> Value {
        (1..3).fold(registers[0], |blended, index| {
            let source = |lane, count| lane + count * u32::from(choice(lane, count) == index);
            self.shuffle_blocks([blended, registers[index as usize]], source)
        })
    }

    /// With an odd stride, the lanes of one field all have different places.
    fn split_three(&mut self, registers: &[Value]) -> Values {
        let field = |field: u32| {
            let holder = |lane, count| {
                (0..3)
                    .find(|it| (it * count + lane) % 3 == field)
                    .unwrap_or(0)
            };
            let blended = self.blend_three(registers, holder);
            self.shuffle_blocks([blended; 2], |lane, count| (3 * lane + field) % count)
        };
        (0..3).map(field).collect()
    }

    fn join_three(&mut self, fields: &[Value]) -> Values {
        let spread = |field: u32| {
            let source = |place, count| {
                (0..count)
                    .find(|it| (3 * it + field) % count == place)
                    .unwrap_or(0)
            };
            self.shuffle_blocks([fields[field as usize]; 2], source)
        };
        let spread: Values = (0..3).map(spread).collect();
        (0..3)
            .map(|index| self.blend_three(&spread, |lane, count| (index * count + lane) % 3))
            .collect()
    }

    fn split_four(&mut self, registers: &[Value]) -> Values {
        let ty = self.ty(registers[0]);
        if ty.element_bits() < 32 && self.actions.permutes_bytes {
            // The lanes of each field are first brought together in one doubleword.
            let group = |&register: &Value| {
                let grouped = self.shuffle_blocks([register; 2], |lane, count| {
                    lane % (count / 4) * 4 + lane / (count / 4)
                });
                self.bitcast(Type::I32.vector(ty.bits() / 32), grouped)
            };
            let groups: Values = registers.iter().map(group).collect();
            return self
                .split_four(&groups)
                .into_iter()
                .map(|it| self.bitcast(ty, it))
                .collect();
        }
        let mut registers = Values::from_slice(registers);
        for _ in 0..2 {
            let take = |index: usize| {
                let pair = [registers[index % 2 * 2], registers[index % 2 * 2 + 1]];
                self.shuffle_blocks(pair, |lane, _| 2 * lane + index as u32 / 2)
            };
            registers = (0..4).map(take).collect();
        }
        registers
    }

    fn join_four(&mut self, fields: &[Value]) -> Values {
        let mut registers = Values::from_slice(fields);
        for _ in 0..2 {
            let interleave = |index: usize| {
                let pair = [registers[index / 2], registers[index / 2 + 2]];
                self.shuffle_blocks(pair, |lane, count| {
                    index as u32 % 2 * count / 2 + lane / 2 + lane % 2 * count
                })
            };
            registers = (0..4).map(interleave).collect();
        }
        registers
    }
}
