//! Idioms of scalable vectors: structures, indexed addresses, dot products and averages.

use rcc_ir::{Builder, Extension, Function, Node, Opcode, Type, Uses, Value, Values};
use rustc_hash::FxHashMap;

use crate::legalize::Addresses;
use crate::lower::LegalRewriter;

#[derive(Default)]
pub struct ScalableIdioms {
    /// For each load of structures in the input, the output's vector of each field.
    fields: FxHashMap<Value, Values>,
}

impl ScalableIdioms {
    #[inline]
    pub fn clear(&mut self) {
        if !self.fields.is_empty() {
            self.fields.clear();
        }
    }

    /// Takes a node that gives or stores a scalable vector.
    pub fn rewrite(
        &mut self,
        rewriter: &mut LegalRewriter,
        uses: &mut Uses,
        value: Value,
    ) -> Option<Value> {
        use Opcode::*;
        let input = rewriter.input;
        let node = &input.nodes[value];
        match node.opcode {
            MaskedLoad | MaskedStore if input.ty(node.operand(0)).is_vector() => {
                move_indexed(rewriter, node)
            }
            Load | MaskedLoad => self.load_structures(rewriter, uses.ensure(input), value),
            Deinterleave => Some(self.fields.get(&node.operand(0))?[node.data() as usize]),
            // The store does the work.
            Interleave => match *uses.ensure(input).of(value) {
                [only] if stored_structures(rewriter, &input.nodes[only]) == Some(value) => {
                    Some(rewriter.undefined(node.ty))
                }
                _ => None,
            },
            Store | MaskedStore => store_structures(rewriter, node),
            PartialSum => dot_product(rewriter, node),
            Trunc => average(rewriter, node),
            _ => None,
        }
    }

    /// `deinterleave(load(p))  =>  one instruction for all fields`
    fn load_structures(
        &mut self,
        rewriter: &mut LegalRewriter,
        uses: &Uses,
        load: Value,
    ) -> Option<Value> {
        let input = rewriter.input;
        let node = &input.nodes[load];
        let mut users = uses.of(load).iter().map(|&user| &input.nodes[user]);
        let field = users.clone().next()?.ty;
        users
            .all(|user| user.opcode == Opcode::Deinterleave && user.ty == field)
            .then_some(())?;
        let stride = (node.ty.lanes() / field.lanes()) as usize;
        let keeps_lanes = node.opcode == Opcode::MaskedLoad
            && input.nodes[node.operand(2)].opcode != Opcode::Undefined;
        (!keeps_lanes && is_by_structures(rewriter, node, field, stride)).then_some(())?;
        let place = place_of(rewriter, node, field);
        self.fields
            .insert(load, rewriter.output.load_structures(field, stride, place));
        Some(rewriter.undefined(node.ty))
    }
}

fn is_masked(access: &Node) -> bool {
    matches!(access.opcode, Opcode::MaskedLoad | Opcode::MaskedStore)
}

/// Whether an access moves each structure of `stride` fields wholly or not at all.
fn is_by_structures(rewriter: &LegalRewriter, access: &Node, field: Type, stride: usize) -> bool {
    let input = rewriter.input;
    let is_uniform = || {
        let mask = &input.nodes[access.operand(1)];
        let copies = input.operands_of(mask);
        mask.opcode == Opcode::Interleave
            && copies.len() == stride
            && copies.iter().all(|&it| it == copies[0])
    };
    rewriter.output.has_structures(field, stride)
        && match is_masked(access) {
            true => access.detail == 0 && !input.ty(access.operand(0)).is_vector() && is_uniform(),
            false => access.is_plain(),
        }
}

/// The address of such an access, and the mask of its structures.
fn place_of(rewriter: &mut LegalRewriter, access: &Node, field: Type) -> [Value; 2] {
    if is_masked(access) {
        return [
            access.operand(0),
            rewriter.input.operands(access.operand(1))[0],
        ]
        .map(|it| rewriter.mapped(it));
    }
    [
        rewriter.mapped(access.pointer()),
        rewriter.constant(field.with_element(Type::I1), -1),
    ]
}

/// The `Interleave` that `store` can do itself.
fn stored_structures(rewriter: &LegalRewriter, store: &Node) -> Option<Value> {
    let input = rewriter.input;
    let stored = match store.opcode {
        Opcode::Store => store.stored_value(),
        Opcode::MaskedStore => store.operand(2),
        _ => return None,
    };
    let fields = input.operands(stored);
    (input.nodes[stored].opcode == Opcode::Interleave
        && is_by_structures(rewriter, store, input.ty(fields[0]), fields.len()))
    .then_some(stored)
}

fn store_structures(rewriter: &mut LegalRewriter, store: &Node) -> Option<Value> {
    let fields = rewriter.input.operands(stored_structures(rewriter, store)?);
    let place = place_of(rewriter, store, rewriter.input.ty(fields[0]));
    let fields = rewriter.all_mapped(fields);
    rewriter.output.store_structures(&fields, place);
    Some(fields[0])
}

/// The operand of an extension, and its kind.
fn unextended(input: &Function, value: Value) -> Option<(Value, Extension)> {
    let node = &input.nodes[value];
    matches!(node.opcode, Opcode::ZExt | Opcode::SExt)
        .then(|| {
            (
                node.operand(0),
                Extension::of_signedness(node.opcode == Opcode::SExt),
            )
        })
        .filter(|&(source, _)| input.ty(source).element() != Type::I1)
}

/// `gather(splat(p) + (extend(i) << 2))  =>  gather(p, i)`, and the same for scatters.
fn move_indexed(rewriter: &mut LegalRewriter, access: &Node) -> Option<Value> {
    let input = rewriter.input;
    let [first, second] = input.nodes[access.operand(0)].operands_if(Opcode::Add)?;
    let splat = |value: Value, other| {
        Some((
            input.nodes[value].operands_if::<1>(Opcode::Splat)?[0],
            other,
        ))
    };
    let (base, distances) = splat(first, second).or_else(|| splat(second, first))?;
    let lane = input.ty(access.operand(2)).element();
    if !lane.bits().is_power_of_two() || lane == Type::I1 {
        return None;
    }
    let scaled = input
        .split_constant(distances, Opcode::Shl)
        .filter(|it| it.1 == lane.bytes().ilog2().into());
    let offsets = scaled.map_or(distances, |(indices, _)| indices);
    let (offsets, extension) = unextended(input, offsets).unwrap_or((offsets, Extension::Any));
    let [base, offsets] = [base, offsets].map(|it| rewriter.mapped(it));
    let node = rewriter.translate(*access);
    let addresses = Addresses {
        base,
        offsets,
        extension,
        is_scaled: scaled.is_some(),
    };
    Some(rewriter.output.access_scalable_lanes(node, Some(addresses)))
}

/// `total + extend(a) * extend(b)`, in any lanes, by the target's intrinsic for that.
fn dot_product(rewriter: &mut LegalRewriter, sum: &Node) -> Option<Value> {
    let input = rewriter.input;
    let [total, mut terms] = sum.operands();
    let mut mask = None;
    if let Some([condition, chosen, otherwise]) = input.nodes[terms].operands_if(Opcode::Select)
        && input.constant(otherwise) == Some(0)
    {
        (terms, mask) = (chosen, Some(condition));
    }
    let (left, right) = input.nodes[terms]
        .operands_if(Opcode::Mul)
        .map_or((terms, None), |[a, b]| (a, Some(b)));
    let (left, extension) = unextended(input, left)?;
    let narrow = input.ty(left);
    let (right, other) = match right.map(|it| (unextended(input, it), input.constant(it))) {
        Some((Some((right, other)), _)) if input.ty(right) == narrow => {
            (rewriter.mapped(right), other)
        }
        None => (rewriter.constant(narrow, 1), extension),
        Some((_, Some(factor @ 0..=127))) => (rewriter.constant(narrow, factor), extension),
        Some(_) => return None,
    };
    let [total, mut left] = [total, left].map(|it| rewriter.mapped(it));
    if let Some(mask) = mask {
        let [mask, zero] = [rewriter.mapped(mask), rewriter.constant(narrow, 0)];
        left = rewriter.select(mask, left, zero);
    }
    let (name, operands) = match (extension, other) {
        (Extension::Sign, Extension::Sign) => {
            ("internal.scalable.dot.signed", [total, left, right])
        }
        (Extension::Sign, _) => ("internal.scalable.dot.mixed", [total, right, left]),
        (_, Extension::Sign) => ("internal.scalable.dot.mixed", [total, left, right]),
        _ => ("internal.scalable.dot.unsigned", [total, left, right]),
    };
    Some(rewriter.output.vendor(name, &operands, &[sum.ty])?[0])
}

/// `trunc((a + b + 1) >> 1)  =>  (a | b) - ((a ^ b) >> 1)`, which needs no wider lanes. Without the
/// 1, it is `(a & b) + ((a ^ b) >> 1)`.
fn average(rewriter: &mut LegalRewriter, truncation: &Node) -> Option<Value> {
    let input = rewriter.input;
    let halved = truncation.operand(0);
    let halve = |opcode| input.split_constant(halved, opcode).filter(|it| it.1 == 1);
    let (sum, _) = halve(Opcode::LShr).or_else(|| halve(Opcode::AShr))?;
    let mut ones = 0;
    let mut without_one = |value| match input.split_constant(value, Opcode::Add) {
        Some((rest, 1)) => {
            ones += 1;
            rest
        }
        _ => value,
    };
    let terms: [Value; 2] = input.nodes[without_one(sum)].operands_if(Opcode::Add)?;
    let [(left, extension), (right, other)] = [
        unextended(input, without_one(terms[0]))?,
        unextended(input, without_one(terms[1]))?,
    ];
    let is_narrow = [left, right]
        .iter()
        .all(|&it| input.ty(it) == truncation.ty);
    (is_narrow && extension == other && ones <= 1).then_some(())?;
    let [left, right] = [left, right].map(|it| rewriter.mapped(it));
    let (common, join) = if ones == 1 {
        (Opcode::Or, Opcode::Sub)
    } else {
        (Opcode::And, Opcode::Add)
    };
    let [common, different] =
        [common, Opcode::Xor].map(|opcode| rewriter.binary(opcode, left, right));
    let half = rewriter.with_constant(extension.shift_right(), different, 1);
    Some(rewriter.binary(join, common, half))
}
