//! Carries out a plan. What is computed once goes in a new block ahead of the loop, the preheader.
//! Each address is computed just before its access, where selection can fold it.

use rcc_ir::{BlockId, Builder, EdgeId, Editor, Opcode, Type, Value};

use super::loops::Loop;
use super::plan::{Method, Plan, Stream};
use super::recurrences::{Exit, Recurrences};
use super::sum::Sum;

/// A new induction variable.
#[derive(Clone, Copy)]
struct Variable {
    phi: Value,
    step: Value,
    /// The block at whose end it is stepped.
    block: BlockId,
}

/// A stream's pointer is `base + (index << shift)`. Each of its addresses is that pointer, plus the
/// address's distance from `origin`.
#[derive(Clone, Copy)]
struct Pointer {
    base: Option<Value>,
    index: Index,
    shift: u32,
    origin: i64,
}

#[derive(Clone, Copy)]
enum Index {
    Phi(Value),
    /// The pointer of the stream at this position.
    Earlier(usize),
}

struct Writer<'a> {
    editor: &'a mut Editor,
    found: &'a Recurrences,
    within: &'a Loop,
    /// The edge from the preheader to the header.
    entry: EdgeId,
    variables: Vec<Variable>,
    /// One for each stream that has been prepared.
    pointers: Vec<Pointer>,
    /// The phis that count from zero, each with its step.
    distances: Vec<(&'a Sum, Value)>,
}

pub fn apply(editor: &mut Editor, within: &Loop, found: &Recurrences, plan: &Plan) {
    let (preheader, entry) = editor.split_edge(within.entry);
    editor.insert_at_end(preheader);
    let mut writer = Writer {
        editor,
        found,
        within,
        entry,
        variables: Vec::new(),
        pointers: Vec::new(),
        distances: Vec::new(),
    };
    for (stream, method) in &plan.streams {
        let pointer = writer.prepare(stream, method);
        writer.pointers.push(pointer);
    }
    // The counter comes last, so that its step leaves the flags for the branch.
    let exit = found.exit.filter(|_| plan.counts_down);
    let counter = exit.map(|exit| writer.add_counter(exit));

    for (position, (stream, _)) in plan.streams.iter().enumerate() {
        writer.replace_addresses(stream, position);
    }
    let last_step = writer.step_variables();
    if let Some(exit) = exit {
        let is_after_step = exit.block == within.latch();
        let tested = if is_after_step { last_step } else { counter };
        writer.test_for_zero(
            exit.block,
            exit.compare,
            tested.expect("there is a counter"),
        );
    }
}

impl<'a> Writer<'a> {
    fn compute(&mut self, sum: &Sum) -> Value {
        let editor = &mut *self.editor;
        let mut terms = sum.terms.clone();
        terms.sort_by_key(|term| (term.factor < 0, term.factor != 1));
        let mut total = editor.constant(Type::I64, 0);
        for term in terms {
            let product = match term.times {
                Some(times) => editor.binary(Opcode::Mul, term.value, times),
                None => term.value,
            };
            let scaled = editor.with_constant(Opcode::Mul, product, term.factor.wrapping_abs());
            let opcode = if term.factor < 0 {
                Opcode::Sub
            } else {
                Opcode::Add
            };
            total = editor.binary(opcode, total, scaled);
        }
        editor.offset(total, sum.constant)
    }

    /// Returns the variable's phi. `step_variables` gives that its next value.
    fn add_variable(&mut self, start: &Sum, step: &Sum, block: BlockId) -> Value {
        let start = self.compute(start);
        let step = self.compute(step);
        let phi = self.editor.add_phi(self.within.header(), Type::I64);
        self.editor.add_argument(self.entry, start);
        self.variables.push(Variable { phi, step, block });
        phi
    }

    /// Computes, in the preheader, what the pointer of `stream` needs.
    fn prepare(&mut self, stream: &'a Stream, method: &Method) -> Pointer {
        let unscaled = |base, phi| Pointer {
            base,
            index: Index::Phi(phi),
            shift: 0,
            origin: stream.start.constant,
        };
        match method {
            Method::Indexed { base, phi, shift } => {
                let variable = &self.found.all[*phi];
                Pointer {
                    base: (!base.is_zero()).then(|| self.compute(base)),
                    index: Index::Phi(variable.value),
                    shift: *shift,
                    origin: base.constant.wrapping_add(variable.start.constant << shift),
                }
            }
            Method::Distance => {
                let distance = self.distance(&stream.step);
                unscaled(Some(self.compute(&stream.start)), distance)
            }
            Method::Pointer => {
                let block = self.block_of_step(stream);
                unscaled(None, self.add_variable(&stream.start, &stream.step, block))
            }
            Method::Chained { earlier, distance } => Pointer {
                base: Some(self.compute(distance)),
                index: Index::Earlier(*earlier),
                shift: 0,
                origin: self.pointers[*earlier].origin,
            },
        }
    }

    /// A pointer that only the header uses is stepped there, so that an access may absorb the step.
    fn block_of_step(&self, stream: &Stream) -> BlockId {
        let header = self.within.header();
        let function = self.editor.function();
        let is_early = stream.step.as_constant().is_some()
            && stream
                .accesses
                .iter()
                .all(|it| function.is_in_block(it.node, header));
        if is_early {
            header
        } else {
            self.within.latch()
        }
    }

    /// The phi that counts from zero by `step`.
    fn distance(&mut self, step: &'a Sum) -> Value {
        if let Some(&(_, phi)) = self.distances.iter().find(|(known, _)| *known == step) {
            return phi;
        }
        let phi = self.add_variable(&Sum::default(), step, self.within.latch());
        self.distances.push((step, phi));
        phi
    }

    /// The counter holds what is left until the bound. If the latch tests it, that sees its next
    /// value, and so it starts one step earlier.
    fn add_counter(&mut self, exit: Exit) -> Value {
        let old = &self.found.all[exit.counter];
        let bound = &self.found.all[exit.bound];
        let left = bound.start.clone().plus(&old.start, -1);
        let start = left.plus(&old.step, (exit.block == self.within.latch()).into());
        let sign = if old.step.constant < 0 { -1 } else { 1 };
        self.add_variable(
            &start.scaled(sign),
            &old.step.scaled(-sign),
            self.within.latch(),
        )
    }

    /// Steps each new variable. Returns the next value of the last one.
    fn step_variables(&mut self) -> Option<Value> {
        let mut last = None;
        for &Variable { phi, step, block } in &self.variables {
            self.editor.insert_at_end(block);
            let next = self.editor.binary(Opcode::Add, phi, step);
            self.editor.add_argument(self.within.back_edge, next);
            last = Some(next);
        }
        last
    }

    fn replace_addresses(&mut self, stream: &Stream, position: usize) {
        let origin = self.pointers[position].origin;
        for access in &stream.accesses {
            self.editor.insert_before(access.node);
            let pointer = self.compute_pointer(position);
            let start = self.found.all[access.address].start.constant;
            let address = self.editor.offset(pointer, start.wrapping_sub(origin));
            let node = self
                .editor
                .node(access.node)
                .with_operand(access.operand, address);
            self.editor.set_node(access.node, node);
        }
    }

    /// The recursion follows a chain of streams, whose number is bounded.
    fn compute_pointer(&mut self, position: usize) -> Value {
        let pointer = self.pointers[position];
        let mut value = match pointer.index {
            Index::Phi(phi) => phi,
            Index::Earlier(earlier) => self.compute_pointer(earlier),
        };
        if pointer.shift != 0 {
            value = self.editor.with_constant(Opcode::Shl, value, pointer.shift);
        }
        match pointer.base {
            Some(base) => self.editor.binary(Opcode::Add, base, value),
            None => value,
        }
    }

    /// Makes the branch of `block` compare `counter` with zero, in the way that `old_test`
    /// compares.
    fn test_for_zero(&mut self, block: BlockId, old_test: Value, counter: Value) {
        let condition = self.editor.node(old_test).condition();
        let branch = self.editor.function().terminator(block);
        self.editor.insert_before(branch);
        let test = self.editor.compare_with(condition, counter, 0);
        let node = self.editor.node(branch).with_operand(0, test);
        self.editor.set_node(branch, node);
    }
}
