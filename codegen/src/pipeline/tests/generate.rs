//! Makes random, valid functions: any flow graph, every kind of edge and operand, and more values
//! than registers.

use rcc_ir::{BlockId, ControlFlow, Dominators, EdgeKind, Index, LandingPad, SymbolId};

use super::build::{Builder, LIST, WORD, tied};
use super::mock::{LISTS, Op, list};
use crate::machine::{
    Bank, Class, JumpTable, MachineFunction, Modifier, Operand, Reference, Register, RegisterSet,
    Role, Virtual,
};

pub const MAX_BLOCKS: usize = 24;

const CLASSES: [Class; 6] = [
    LIST,
    WORD,
    WORD,
    Class {
        bank: Bank::INTEGER,
        bytes: 4,
    },
    Class {
        bank: Bank::VECTOR,
        bytes: 8,
    },
    Class {
        bank: Bank::VECTOR,
        bytes: 16,
    },
];

struct Generator {
    state: u64,
    builder: Builder,
    /// The values whose definitions dominate the current point.
    available: Vec<Virtual>,
    /// Phis that may be undefined. Instructions never read them, but other such phis do.
    doubtful: Vec<Virtual>,
}

pub fn generate(seed: u64) -> MachineFunction {
    let mut generator = Generator {
        state: seed,
        builder: Builder::default(),
        available: Vec::new(),
        doubtful: Vec::new(),
    };
    let graph = generator.graph();
    let mut flow = ControlFlow::default();
    let mut dominators = Dominators::default();
    flow.compute(graph.len(), |block| graph[block.index()].iter().copied());
    dominators.compute(&flow);

    generator.builder = Builder::new(graph.len());
    generator.builder.function.frame.reserved =
        RegisterSet::from_bits([0, 0b0001_0000, 0b1001_0000][generator.below(3)]);
    if generator.below(4) == 0 {
        generator.builder.function.frame.reserved.insert(list(3));
    }
    for block in (1..graph.len()).map(BlockId::new) {
        let classes: Vec<_> = (0..generator.below(6)).map(|_| generator.class()).collect();
        let phis = generator.builder.phis(block, &classes);
        if generator.below(8) == 0 {
            generator.doubtful.extend(phis.first());
        }
    }
    let mut available_after = vec![Vec::new(); graph.len()];
    for &block in flow.reverse_postorder() {
        generator.available = dominators
            .parent(block)
            .map_or(Vec::new(), |parent| available_after[parent.index()].clone());
        generator.block(
            block,
            &graph[block.index()],
            &mut available_after[block.index()],
        );
    }
    generator.builder.function
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self
            .state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    fn class(&mut self) -> Class {
        CLASSES[self.below(CLASSES.len())]
    }

    /// Each block but the last has an edge to the next, so all are reachable.
    fn graph(&mut self) -> Vec<Vec<BlockId>> {
        let count = 1 + self.below(MAX_BLOCKS);
        let mut graph = vec![Vec::new(); count];
        for (block, targets) in graph.iter_mut().enumerate().take(count - 1) {
            targets.push(BlockId::new(block + 1));
            for _ in 0..[0, 0, 1, 1, 1, 1, 3][self.below(7)] {
                let near = (block + self.below(7))
                    .saturating_sub(3)
                    .clamp(1, count - 1);
                let target = BlockId::new(if self.below(4) == 0 {
                    1 + self.below(count - 1)
                } else {
                    near
                });
                if !targets.contains(&target) {
                    targets.push(target);
                }
            }
        }
        graph
    }

    /// An available value of `bank` with at least `bytes`, most likely a recent one.
    fn pick(&mut self, bank: Bank, bytes: u8) -> Virtual {
        let classes = &self.builder.function.classes;
        let fits =
            |value: &&Virtual| classes[**value].bank == bank && classes[**value].bytes >= bytes;
        let choices: Vec<_> = self.available.iter().rev().filter(fits).copied().collect();
        if choices.is_empty() || self.below(10) == 0 {
            let value = self.below(3) as i64;
            return self.builder.constant(
                Class {
                    bank,
                    bytes: bytes.max(8),
                },
                value,
            );
        }
        let window = if self.below(2) == 0 {
            choices.len().min(3)
        } else {
            choices.len()
        };
        choices[self.below(window)]
    }

    fn integer(&mut self) -> Virtual {
        self.pick(Bank::INTEGER, 0)
    }

    /// `dominating` receives the values that the blocks below may use.
    fn block(&mut self, block: BlockId, targets: &[BlockId], dominating: &mut Vec<Virtual>) {
        self.builder.block = block;
        if block == BlockId::ENTRY {
            self.available
                .extend((0..3).map(|number| self.builder.parameter(number)));
        }
        self.available.extend(
            self.builder
                .function
                .phis(block)
                .iter()
                .filter(|phi| !self.doubtful.contains(phi)),
        );
        for _ in 0..[0, 2, 5, 14][self.below(4)] {
            if self.below(4) == 0 {
                self.constrained_instruction();
            }
            let result = self.instruction();
            self.available.push(result);
        }
        // Every cycle has an effect, so that a run can be cut off at the same place before and
        // after the passes.
        if targets.iter().any(|&target| target <= block) || self.below(3) == 0 {
            let bank = self.class().bank;
            let value = self.pick(bank, 0);
            self.builder.store(value);
        }
        dominating.clone_from(&self.available);
        self.terminate(targets);
    }

    fn instruction(&mut self) -> Virtual {
        let class = self.class();
        let first = self.pick(class.bank, 0);
        let second = self.pick(class.bank, 0);
        let inputs = [
            Operand::used(first),
            Operand::used(second),
            self.builder.width(&[first, second]),
        ];
        match self.below(12) {
            0 | 1 => self.builder.binary(Op::Add, first, second),
            2 | 3 => self.builder.binary(Op::Subtract, first, second),
            4 => self.builder.define(Op::Mix, class, &inputs),
            5 => self.builder.unary(Op::Load, class, first),
            6 => {
                let class = Class {
                    bytes: class.bytes.min(self.builder.function.classes[first].bytes),
                    ..class
                };
                self.builder.define(Op::Copy, class, &inputs[..1])
            }
            7 => {
                self.builder.compare(first, second);
                self.builder.binary(Op::Select, first, second)
            }
            8 => {
                let results = [class, WORD].map(|class| self.builder.function.classes.push(class));
                self.builder.emit(
                    Op::Mix,
                    &[
                        &results.map(|it| Operand::Register(it.into(), Role::EarlyDef)),
                        &inputs[..],
                    ]
                    .concat(),
                );
                results[0]
            }
            9 => {
                let count = self.integer();
                let fixed = self.builder.pass(&[count])[1];
                let tied = Operand::Register(first.into(), Role::Tied(0));
                self.builder.define(
                    Op::Mix,
                    class,
                    &[
                        tied,
                        self.builder.width(&[first, count]),
                        fixed,
                        Operand::defined(Register(1)),
                    ],
                )
            }
            10 => self.builder.unary(Op::Mix, WORD, first),
            _ => self.call(),
        }
    }

    /// The members of its tuples are picked one by one, so they may repeat or be in any order.
    fn constrained_instruction(&mut self) {
        let [first, second, third, fourth] = [(); 4].map(|()| self.pick(LISTS, 0));
        let integers = [(); 2].map(|()| self.integer());
        let [left, right] = integers.map(Operand::used);
        let width = self.builder.width(&integers);
        let choice = self.below(8);
        let builder = &mut self.builder;
        let results = match choice {
            0 => builder.load_tuple(integers[0]).to_vec(),
            1 => {
                builder.store_tuple([first, second, third]);
                Vec::new()
            }
            2 => builder.update_tuple([first, second], third).to_vec(),
            3 => vec![builder.look_up(first, [second, third], fourth)],
            4 => {
                let inputs = [
                    Operand::used(first),
                    Operand::used(second),
                    builder.width(&[first]),
                ];
                builder.define_tuple::<2>(Op::Shuffle, &inputs).to_vec()
            }
            5 => vec![builder.define(Op::Confined, WORD, &[left, right, width])],
            6 => vec![builder.define(
                Op::ConfinedUpdate,
                WORD,
                &[tied(integers[0], 0), right, width],
            )],
            _ => vec![builder.define(Op::ConfinedConstant, WORD, &[Operand::Immediate(8)])],
        };
        self.available.extend(results);
    }

    fn call(&mut self) -> Virtual {
        let arguments: Vec<_> = (0..self.below(4)).map(|_| self.integer()).collect();
        self.builder.call(&arguments)
    }

    fn arguments(&mut self, target: BlockId) -> Vec<Virtual> {
        let phis = self.builder.function.phis(target).to_vec();
        let argument = |phi: Virtual| {
            let class = self.builder.function.classes[phi];
            if self.doubtful.contains(&phi) && self.below(2) == 0 {
                self.builder.define(Op::Undefined, class, &[])
            } else {
                self.pick(class.bank, class.bytes)
            }
        };
        phis.into_iter().map(argument).collect()
    }

    fn terminate(&mut self, targets: &[BlockId]) {
        let arguments: Vec<_> = targets
            .iter()
            .map(|&target| self.arguments(target))
            .collect();
        let first = self.integer();
        let second = self.integer();
        match (targets, self.below(8)) {
            ([], _) => self.builder.leave(first),
            (&[next], 1..) => self.builder.jump(next, &arguments[0]),
            (&[next, handler], 1) => {
                self.call();
                let pad = self.landing_pad(handler);
                self.builder
                    .edge(pad, EdgeKind::Unwind, 0.01, &arguments[1]);
                self.builder.jump(next, &arguments[0]);
            }
            (&[next, other], 2..) => {
                let probability = [0.5, 0.5, 0.05, 0.9][self.below(4)];
                self.builder.compare(first, second);
                self.builder.branch_if(other, probability, &arguments[1]);
                self.builder.jump(next, &arguments[0]);
            }
            _ => self.dispatch(first, targets, &arguments),
        }
    }

    /// A new pad, which passes its phis on to `handler`.
    fn landing_pad(&mut self, handler: BlockId) -> BlockId {
        let function = &mut self.builder.function;
        let classes: Vec<_> = function
            .phis(handler)
            .iter()
            .map(|&phi| function.classes[phi])
            .collect();
        let pad = function.blocks.push(Default::default());
        function.layout.push(pad);
        function.exceptions.pads.push(LandingPad {
            block: pad,
            clauses: Vec::new(),
        });
        let phis = self.builder.phis(pad, &classes);
        let caller = std::mem::replace(&mut self.builder.block, pad);
        self.builder.jump(handler, &phis);
        self.builder.block = caller;
        pad
    }

    fn dispatch(&mut self, selector: Virtual, targets: &[BlockId], arguments: &[Vec<Virtual>]) {
        let address = |reference| Operand::Address {
            reference,
            modifier: Modifier::Direct,
            addend: 0,
        };
        let kind = if self.below(2) == 0 {
            EdgeKind::Normal
        } else {
            EdgeKind::Indirect
        };
        let mut operands = vec![Operand::used(selector), self.builder.width(&[selector])];
        let function = &mut self.builder.function;
        if kind == EdgeKind::Normal {
            operands.push(address(Reference::JumpTable(
                function.jump_tables.len() as u32
            )));
            function.jump_tables.push(JumpTable {
                owner: self.builder.block,
                targets: targets.to_vec(),
            });
        } else {
            for &target in targets {
                operands.push(address(Reference::Symbol(
                    *function.blocks[target].label.insert(SymbolId(target.0)),
                )));
            }
        }
        self.builder.emit(Op::Dispatch, &operands);
        for (&target, arguments) in targets.iter().zip(arguments) {
            self.builder
                .edge(target, kind, 1.0 / targets.len() as f32, arguments);
        }
    }
}
