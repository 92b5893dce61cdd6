//! Finds the values that some effect needs, in time linear in the function's size. Phis that only
//! feed each other are dead, and an assumption lives only as long as its operands.

use rcc_ir::{ControlFlow, Function, IndexVec, Node, Opcode, Value};

const END: u32 = u32::MAX;

#[derive(Default)]
pub struct Liveness {
    is_live: IndexVec<Value, bool>,
    /// For each phi, the start of the list of its arguments.
    first_inputs: IndexVec<Value, u32>,
    /// An argument, and the position of the next.
    inputs: Vec<(Value, u32)>,
    pending: Vec<Value>,
    assumptions: Vec<Value>,
}

impl Liveness {
    pub fn compute(&mut self, function: &Function, flow: &ControlFlow) {
        self.is_live.reset(function.nodes.len(), false);
        self.first_inputs.reset(function.nodes.len(), END);
        self.inputs.clear();
        for &block in flow.reverse_postorder() {
            for edge in function.successors(block) {
                let phis = function.list(function.blocks[edge.target].phis);
                for (&phi, &argument) in phis.iter().zip(function.list(edge.arguments)) {
                    self.inputs.push((argument, self.first_inputs[phi]));
                    self.first_inputs[phi] = self.inputs.len() as u32 - 1;
                }
            }
        }
        // Going backwards meets most uses before their definitions, so few values have to wait.
        for &block in flow.reverse_postorder().iter().rev() {
            for (value, node) in function.nodes_of(block).rev() {
                if node.has_effect() && !is_idle_call(function, node) {
                    self.mark(value);
                    self.drain(function);
                } else if node.opcode == Opcode::Assume {
                    self.assumptions.push(value);
                }
            }
        }
        for value in self.assumptions.drain(..) {
            let is_there =
                |&it: &Value| self.is_live[it] || function.nodes[it].opcode.is_floating();
            self.is_live[value] = function.operands(value).iter().all(is_there);
        }
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.is_live[value]
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.is_live[value], true) {
            self.pending.push(value);
        }
    }

    fn drain(&mut self, function: &Function) {
        while let Some(value) = self.pending.pop() {
            let node = &function.nodes[value];
            for &operand in function.operands_of(node) {
                self.mark(operand);
            }
            if node.opcode == Opcode::Phi {
                let mut next = self.first_inputs[value];
                while let Some(&(argument, later)) = self.inputs.get(next as usize) {
                    self.mark(argument);
                    next = later;
                }
            }
        }
    }
}

/// Whether `node` is a call that matters only for its results.
#[inline]
fn is_idle_call(function: &Function, node: &Node) -> bool {
    node.opcode == Opcode::Call && {
        let site = &function.calls[node.call_site()];
        site.never_writes
            && site.always_returns
            && site.never_unwinds
            && !site.is_invoke
            && site.tail != rcc_ir::Tail::Required
    }
}
