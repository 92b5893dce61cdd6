//! Carries out a plan. What is computed once goes in a new block ahead of the loop; new nodes
//! within it are loose.

use rcc_ir::{Block, Edge, Function, Location, Node, Opcode, Span, Type, Value};
use smallvec::SmallVec;

use super::Loop;
use super::plan::{Method, Plan, Stream};
use super::progressions::{Exit, Progressions};
use super::sum::Sum;

/// A new phi.
struct Stepped {
    start: Value,
    step: Value,
}

/// A stream's addresses are `base + (index << shift)`, plus their distance from `origin`.
struct Source {
    base: Option<Value>,
    index: Index,
    shift: u32,
    origin: i64,
}

#[derive(Clone, Copy)]
enum Index {
    Old(Value),
    /// A position among the new phis.
    New(usize),
    /// The pointer of the stream at this position.
    Earlier(usize),
}

struct Writer<'a> {
    function: &'a mut Function,
    found: &'a Progressions,
    within: &'a Loop,
    stepped: Vec<Stepped>,
    /// The steps that have a distance, each with its position among the new phis.
    distances: Vec<(&'a Sum, usize)>,
}

pub fn apply(function: &mut Function, within: &Loop, found: &Progressions, plan: &Plan) {
    let first = function.nodes.len();
    let mut writer = Writer {
        function,
        found,
        within,
        stepped: Vec::new(),
        distances: Vec::new(),
    };
    let mut sources = Vec::new();
    for (stream, method) in &plan.streams {
        sources.push(writer.prepare(stream, method, &sources));
    }
    // The counter comes last, so that its step leaves the flags for the branch.
    let exit = found
        .exit
        .filter(|_| plan.counts_down)
        .inspect(|&exit| writer.prepare_counter(exit));
    writer.insert_preheader(first);
    let phis = writer.add_phis();
    let mut pointers = Vec::new();
    for ((stream, _), source) in plan.streams.iter().zip(&sources) {
        pointers.push(writer.readdress(stream, source, &phis, &pointers));
    }
    if let Some((exit, &(counter, next))) = exit.zip(phis.last()) {
        writer.retest(
            exit,
            if exit.block == within.latch() {
                next
            } else {
                counter
            },
        );
    }
}

impl<'a> Writer<'a> {
    fn push(&mut self, node: Node) -> Value {
        self.function.push(node, Location::NONE)
    }

    fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.push(Node::new(opcode, Type::I64, [left, right]))
    }

    fn with_constant(&mut self, opcode: Opcode, left: Value, right: i64) -> Value {
        let right = self.push(Node::constant(Type::I64, right));
        self.binary(opcode, left, right)
    }

    fn compute(&mut self, sum: &Sum) -> Value {
        let mut terms = sum.terms.clone();
        terms.sort_by_key(|term| (term.factor < 0, term.factor != 1));
        let mut total = self.push(Node::constant(Type::I64, 0));
        for term in terms {
            let product = term.times.map_or(term.value, |times| {
                self.binary(Opcode::Mul, term.value, times)
            });
            let scaled = self.with_constant(Opcode::Mul, product, term.factor.wrapping_abs());
            total = self.binary(
                if term.factor < 0 {
                    Opcode::Sub
                } else {
                    Opcode::Add
                },
                total,
                scaled,
            );
        }
        self.with_constant(Opcode::Add, total, sum.constant)
    }

    fn add_stepped(&mut self, start: &Sum, step: &Sum) -> usize {
        let stepped = Stepped {
            start: self.compute(start),
            step: self.compute(step),
        };
        self.stepped.push(stepped);
        self.stepped.len() - 1
    }

    fn prepare(&mut self, stream: &'a Stream, method: &Method, sources: &[Source]) -> Source {
        let origin = stream.start.constant;
        match *method {
            Method::Indexed {
                ref base,
                phi,
                shift,
            } => {
                let variable = &self.found.all[phi];
                let origin = base.constant.wrapping_add(variable.start.constant << shift);
                let base = (*base != Sum::default()).then(|| self.compute(base));
                Source {
                    base,
                    index: Index::Old(variable.value),
                    shift,
                    origin,
                }
            }
            Method::Distance => {
                let known = self
                    .distances
                    .iter()
                    .find(|(step, _)| **step == stream.step)
                    .map(|&(_, known)| known);
                let position =
                    known.unwrap_or_else(|| self.add_stepped(&Sum::default(), &stream.step));
                self.distances.push((&stream.step, position));
                Source {
                    base: Some(self.compute(&stream.start)),
                    index: Index::New(position),
                    shift: 0,
                    origin,
                }
            }
            Method::Chained {
                earlier,
                ref distance,
            } => Source {
                base: Some(self.compute(distance)),
                index: Index::Earlier(earlier),
                shift: 0,
                ..sources[earlier]
            },
            Method::Pointer => Source {
                base: None,
                index: Index::New(self.add_stepped(&stream.start, &stream.step)),
                shift: 0,
                origin,
            },
        }
    }

    /// It holds what is left until the bound. The latch tests its next value, and so starts one
    /// step earlier.
    fn prepare_counter(&mut self, exit: Exit) {
        let [counter, bound] = [exit.counter, exit.bound].map(|position| &self.found.all[position]);
        let left = bound.start.clone().plus(&counter.start, -1);
        let start = left.plus(&counter.step, (exit.block == self.within.latch()).into());
        let sign = if counter.step.constant < 0 { -1 } else { 1 };
        self.add_stepped(&start.scaled(sign), &counter.step.scaled(-sign));
    }

    fn extended(&mut self, list: Span, more: impl IntoIterator<Item = Value>) -> Span {
        let lists = &mut self.function.lists;
        let start = lists.len();
        lists.extend_from_within(list.range());
        lists.extend(more);
        Span::new(start, lists.len())
    }

    /// Makes a block of the nodes from `first` on, on the loop's entry edge.
    fn insert_preheader(&mut self, first: usize) {
        let end = self.push(Node::new(Opcode::Jump, Type::VOID, [])).0 as usize + 1;
        let entry = self.function.edges[self.within.entry];
        let starts: SmallVec<[Value; 8]> =
            self.stepped.iter().map(|stepped| stepped.start).collect();
        let onward = Edge {
            arguments: self.extended(entry.arguments, starts),
            weight: 0,
            ..entry
        };
        let edges = Span::append(&mut self.function.edges, [onward]);
        let target = self.function.blocks.push(Block {
            nodes: Span::new(first, end),
            edges,
            ..Block::default()
        });
        self.function.edges[self.within.entry] = Edge {
            target,
            arguments: Span::default(),
            ..entry
        };
    }

    /// Returns each with its next value.
    fn add_phis(&mut self) -> Vec<(Value, Value)> {
        let add = |Stepped { step, .. }| {
            let phi = self
                .function
                .push(Node::new(Opcode::Phi, Type::I64, []), Location::NONE);
            (
                phi,
                self.function.push(
                    Node::new(Opcode::Add, Type::I64, [phi, step]),
                    Location::NONE,
                ),
            )
        };
        let phis: Vec<_> = self.stepped.drain(..).map(add).collect();
        let header = self.within.header();
        let back_edge = self.within.back_edge;
        self.function.blocks[header].phis = self.extended(
            self.function.blocks[header].phis,
            phis.iter().map(|it| it.0),
        );
        self.function.edges[back_edge].arguments = self.extended(
            self.function.edges[back_edge].arguments,
            phis.iter().map(|it| it.1),
        );
        phis
    }

    /// Returns the stream's pointer.
    fn readdress(
        &mut self,
        stream: &Stream,
        source: &Source,
        phis: &[(Value, Value)],
        pointers: &[Value],
    ) -> Value {
        let index = match source.index {
            Index::Old(phi) => phi,
            Index::New(position) => phis[position].0,
            Index::Earlier(position) => pointers[position],
        };
        let shifted = self.with_constant(Opcode::Shl, index, source.shift.into());
        let pointer = source
            .base
            .map_or(shifted, |base| self.binary(Opcode::Add, base, shifted));
        for access in &stream.accesses {
            let offset = self.found.all[access.address]
                .start
                .constant
                .wrapping_sub(source.origin);
            self.function.nodes[access.node].words[access.operand] =
                self.with_constant(Opcode::Add, pointer, offset);
        }
        pointer
    }

    fn retest(&mut self, exit: Exit, counter: Value) {
        let zero = self.push(Node::constant(Type::I64, 0));
        let condition = self.function.nodes[exit.compare].condition();
        let branch = self.function.terminator(exit.block);
        self.function.nodes[branch].words[0] =
            self.push(Node::new(Opcode::ICmp, Type::I1, [counter, zero]).with_condition(condition));
    }
}
