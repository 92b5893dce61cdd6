//! Regions of arbitrary control flow.

use std::collections::BTreeSet;
use std::mem::take;

use super::{Generator, Inputs, ROUNDS, Type, Value};

/// The type of the fuel, which counts the blocks that a region may still run through, so that every
/// loop ends.
const FUEL: Type = Type::integer(32);

/// A block of a region, while its predecessors are not all known.
struct Block {
    label: String,
    /// The fuel, then the values that the region works on.
    phis: Vec<Value>,
    incoming: Vec<(String, Vec<Value>)>,
    body: String,
}

impl Block {
    fn text(&self) -> String {
        let mut text = format!("{}:\n", self.label);
        for (position, Value { ty, name }) in self.phis.iter().enumerate() {
            let edges: Vec<_> = self
                .incoming
                .iter()
                .map(|(from, state)| format!("[{}, %{from}]", state[position].name))
                .collect();
            text += &format!("  {name} = phi {ty} {}\n", edges.join(", "));
        }
        text + &self.body
    }
}

impl Generator {
    /// Writes blocks that each lead to the next and to random others, so that loops may have
    /// several entries.
    pub fn region(&mut self) {
        let count = self.random.usize(2..7);
        let width = self.pick(&[1, 2, 4, 12]);
        let types: Vec<Type> = (0..width).map(|_| self.any_type()).collect();
        let block = |_| Block {
            label: self.fresh("b"),
            phis: [FUEL]
                .iter()
                .chain(&types)
                .map(|&ty| Value {
                    ty,
                    name: self.fresh("%v"),
                })
                .collect(),
            incoming: Vec::new(),
            body: String::new(),
        };
        let mut blocks: Vec<Block> = (0..count).map(block).collect();
        self.leave(
            &mut blocks,
            0,
            Value {
                ty: FUEL,
                name: "12".into(),
            },
        );
        let before = take(&mut self.body);
        let outer = self.available.len();
        self.is_in_region = true;
        for index in 0..count - 1 {
            self.fill(&mut blocks, index);
            self.observe_after(outer);
            blocks[index].body = take(&mut self.body);
        }
        self.is_in_region = false;
        self.body = before + &blocks.iter().map(Block::text).collect::<String>();
        self.begin(&blocks[count - 1]);
    }

    fn begin(&mut self, block: &Block) {
        self.block = block.label.clone();
        self.available
            .extend(block.phis[1..].iter().map(|phi| (phi.clone(), false)));
    }

    fn fill(&mut self, blocks: &mut [Block], index: usize) {
        self.begin(&blocks[index]);
        for _ in 0..self.random.u32(..4) {
            self.step();
        }
        let fuel = self.binary("sub", &blocks[index].phis[0], "1");
        self.leave(blocks, index + 1, fuel);
    }

    /// Ends the current block. Only an edge that tests the fuel may lead to a block before `next`.
    fn leave(&mut self, blocks: &mut [Block], next: usize, fuel: Value) {
        let mut state = vec![fuel];
        state.extend(blocks[0].phis[1..].iter().map(|phi| self.operand(phi.ty)));
        let label = |index: usize| format!("label %{}", blocks[index].label);
        let other = self.random.usize(..blocks.len());
        let mut targets = vec![next];
        let terminator = if other == next {
            format!("br {}", label(next))
        } else if other > next && self.one_in(6) {
            let condition = self.condition(0);
            let [first, second] = [other, next]
                .map(|index| format!("ptr blockaddress(@{}, %{})", self.name, blocks[index].label));
            targets.push(other);
            match self.inputs {
                Inputs::Hidden => {
                    perform!(
                        self,
                        "%{}.to = select {condition}, {first}, {second}",
                        self.block
                    );
                    format!(
                        "indirectbr ptr %{}.to, [{}, {}]",
                        self.block,
                        label(other),
                        label(next)
                    )
                }
                Inputs::Constant => format!("br {condition}, {}, {}", label(other), label(next)),
            }
        } else if other < next || self.one_in(2) {
            let mut condition = self.condition(0);
            if other < next {
                let has_fuel = self.test("icmp sgt", &state[0], "0");
                condition = if self.one_in(2) {
                    has_fuel
                } else {
                    self.binary("and", &condition, &has_fuel.name)
                };
            }
            targets.push(other);
            format!("br {condition}, {}, {}", label(other), label(next))
        } else {
            let (selector, values) = self.switch_cases();
            targets.extend(values.iter().map(|_| self.random.usize(next..blocks.len())));
            let cases: String = values
                .iter()
                .zip(&targets[1..])
                .map(|(value, &target)| format!(" {value}, {}", label(target)))
                .collect();
            format!("switch {selector}, {} [{cases} ]", label(next))
        };
        perform!(self, "{terminator}");
        for &target in targets.iter() {
            blocks[target]
                .incoming
                .push((self.block.clone(), state.clone()))
        }
    }

    /// Forgets the values of a finished block, and records before its terminator those that nothing
    /// used.
    fn observe_after(&mut self, outer: usize) {
        let terminator = self
            .body
            .split_off(self.body.trim_end().rfind('\n').map_or(0, |end| end + 1));
        self.observe_unused(outer);
        self.body += &terminator;
    }

    /// Clusters of cases, dense or sparse, and a selector that lands in and around them.
    fn switch_cases(&mut self) -> (Value, BTreeSet<String>) {
        let ty = Type::integer(self.any_type().width);
        let mut cases = BTreeSet::new();
        let mut nearby = Vec::new();
        for _ in 0..self.pick(&[1, 1, 2, 6]) {
            let start: num_bigint::BigInt = ty.random_scalar(&mut self.random).parse().unwrap();
            let span = self.pick(&[1, 4, 10, 64, 70]);
            let near = |random: &mut fastrand::Rng, margin: i32| {
                format!(
                    "{ty} {}",
                    ty.wrapped(&start + random.i32(-margin..span + margin))
                )
            };
            cases.extend((0..self.pick(&[2, 6, 20])).map(|_| near(&mut self.random, 0)));
            nearby.extend((0..ROUNDS).map(|_| near(&mut self.random, 2)));
        }
        self.random.shuffle(&mut nearby);
        let selector = if self.one_in(4) {
            self.first_operand(ty)
        } else {
            self.input_from(ty, &nearby[..ROUNDS])
        };
        (selector, cases)
    }
}
