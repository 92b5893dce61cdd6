//! Replaces the counted loops that only fill or copy memory, and those that do nothing but count.
//!
//! The whole effect happens on the way in. The block then runs once, as its last trip, so that the
//! values which are used after it are still computed.

use rcc_ir::{
    Access, Builder, Cursor, Extension, Function, Inserter, Node, Opcode, Type, Value, Values,
};

use super::counted::is_computed_in;
use super::{Counted, Forest};
use crate::alias::Aliasing;
use crate::append::{arguments_of, divert, edge_with, with_cursor};
use crate::library::may_call;
use crate::program::Program;

/// How far an address is followed to a phi.
const MAX_DEPTH: u32 = 6;
/// A loop of this many trips is better unrolled.
const FEW_TRIPS: u32 = 2;

/// A store that covers a range of memory, trip by trip.
struct Sweep {
    store: Value,
    source: Source,
    stride: i64,
}

enum Source {
    /// The address of a load that keeps pace with the store.
    Memory(Value),
    /// A constant whose bytes are all equal.
    Constant(i64),
    Byte(Value),
}

/// Returns how many loops are gone. `aliasing` must have surveyed the function.
pub fn replace(
    function: &mut Function,
    program: &dyn Program,
    forest: &Forest,
    aliasing: &Aliasing,
) -> usize {
    let counted = forest
        .loops
        .raw
        .iter()
        .filter_map(|it| Counted::find(function, it));
    let found = counted.filter_map(|it| Some((recognize(function, program, aliasing, &it)?, it)));
    let found = Vec::from_iter(found.filter(|_| program.permits("replace a loop")));
    for (sweep, counted) in &found {
        with_cursor(function, |cursor| {
            skip_trips(cursor, counted, sweep.as_ref())
        });
        counted.break_out(function);
    }
    found.len()
}

/// The loop's only effect, if it has one. Gives None if the loop must stay.
fn recognize(
    function: &Function,
    program: &dyn Program,
    aliasing: &Aliasing,
    counted: &Counted,
) -> Option<Option<Sweep>> {
    let all_step =
        (0..counted.phis(function).len()).all(|it| counted.step_of(function, it).is_some());
    (all_step && counted.is_exact() && counted.constant_trips(function, FEW_TRIPS).is_none())
        .then_some(())?;
    let nodes = function.nodes_of(counted.block).rev().skip(1);
    let mut impure = nodes.filter(|(_, node)| !node.opcode.is_pure() && node.opcode != Opcode::Phi);
    let Some((store, node)) = impure.next() else {
        return counted.is_finite().then_some(None);
    };
    // A loop that never ended would run out of memory to write to.
    (node.opcode == Opcode::Store && node.is_plain()).then_some(())?;
    let (value, ty) = (node.stored_value(), function.accessed_type(node));
    let stride = stride_of(function, counted, node.pointer(), MAX_DEPTH)?;
    (8 * i128::from(stride).abs() == ty.bits().into()
        && ty.element_bits().is_multiple_of(8)
        && !ty.is_scalable())
    .then_some(())?;
    let (source, routine) = match (impure.next(), impure.next()) {
        (None, _) => (filling(function, counted, value)?, "memset"),
        (Some((load, read)), None)
            if load == value && read.opcode == Opcode::Load && read.is_plain() =>
        {
            let [from, to] = [read, node].map(|it| aliasing.accessed(function, program, it));
            let keeps_pace =
                stride_of(function, counted, read.pointer(), MAX_DEPTH) == Some(stride);
            (keeps_pace && from.is_apart_from(&to))
                .then_some((Source::Memory(read.pointer()), "memcpy"))?
        }
        _ => return None,
    };
    may_call(function, program, routine).then_some(Some(Sweep {
        store,
        source,
        stride,
    }))
}

/// What each trip adds to a 64-bit value.
fn stride_of(function: &Function, counted: &Counted, value: Value, depth: u32) -> Option<i64> {
    if !is_computed_in(function, value, counted.block) {
        return Some(0);
    }
    let node = &function.nodes[value];
    let of = |position| {
        stride_of(
            function,
            counted,
            node.operand(position),
            depth.checked_sub(1)?,
        )
    };
    let constant = || function.constant(node.operand(1));
    match node.opcode {
        Opcode::Phi => counted.step_of(
            function,
            counted.phis(function).iter().position(|&it| it == value)?,
        ),
        Opcode::Add => of(0)?.checked_add(of(1)?),
        Opcode::Sub => of(0)?.checked_sub(of(1)?),
        Opcode::Mul => of(0)?.checked_mul(constant()?),
        Opcode::Shl => of(0)?.checked_mul(1 << constant().filter(|it| (0..32).contains(it))?),
        _ => None,
    }
}

fn filling(function: &Function, counted: &Counted, value: Value) -> Option<Source> {
    let ty = function.ty(value);
    let Some(bits) = function.constant(value) else {
        return (ty == Type::I8 && !is_computed_in(function, value, counted.block))
            .then_some(Source::Byte(value));
    };
    let bytes = &bits.to_le_bytes()[..ty.element_bits() as usize / 8];
    bytes
        .iter()
        .all(|&it| it == bytes[0])
        .then_some(Source::Constant(bits))
}

fn skip_trips(cursor: &mut Cursor, counted: &Counted, sweep: Option<&Sweep>) {
    let entry = divert(cursor, counted.entry);
    let starts = arguments_of(&cursor.function, entry);
    let repeats = counted.repeats(cursor, starts[counted.counter]);
    if let Some(sweep) = sweep {
        sweep.at_once(cursor, counted, &starts, repeats);
    }
    let advance = |(position, &start): (usize, &Value)| {
        let step = counted
            .step_of(&cursor.function, position)
            .expect("every phi steps");
        let trips = cursor.resize(repeats, cursor.ty(start), Extension::Zero);
        let travel = cursor.with_constant(Opcode::Mul, trips, step);
        cursor.binary(Opcode::Add, start, travel)
    };
    let lasts: Values = starts.iter().enumerate().map(advance).collect();
    let edge = edge_with(cursor, counted.block, &lasts);
    cursor.jump(edge);
}

impl Sweep {
    fn at_once(&self, cursor: &mut Cursor, counted: &Counted, starts: &[Value], repeats: Value) {
        let first = counted.copy_trip(cursor, starts, |node| node.opcode.is_pure());
        let store = std::mem::replace(&mut cursor.function.nodes[self.store], Node::VACANT);
        cursor.location = cursor.function.locations[self.store];
        let repeats = cursor.resize(repeats, Type::I64, Extension::Zero);
        let trips = cursor.with_constant(Opcode::Add, repeats, 1);
        let length = cursor.with_constant(Opcode::Mul, trips, self.stride.abs());
        let descent = cursor.with_constant(Opcode::Mul, repeats, self.stride.min(0));
        let to = cursor.binary(Opcode::Add, first.of(store.pointer()), descent);
        let (opcode, source) = match self.source {
            Source::Memory(address) => (
                Opcode::MemCopy,
                cursor.binary(Opcode::Add, first.of(address), descent),
            ),
            Source::Constant(bits) => (Opcode::MemSet, cursor.constant(Type::I8, bits)),
            Source::Byte(byte) => (Opcode::MemSet, byte),
        };
        cursor.append(
            Node::new(opcode, Type::VOID, [to, source, length]).with_access(Access::aligned(1)),
        );
    }
}
