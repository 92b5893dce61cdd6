//! Infers what a function's callers may count on, and tells their calls. In the other direction,
//! gives a function the constants that all its calls pass.

use rcc_ir::{BlockId, ControlFlow, Function, Linkage, Node, Opcode, Passing};

use crate::alias::{Aliasing, Effect, Object};
use crate::library;
use crate::program::{Behaviour, Program};

/// Another copy of a weak function may have been optimised less, so nothing is inferred from one.
pub fn infer(
    function: &Function,
    program: &dyn Program,
    flow: &ControlFlow,
    aliasing: &mut Aliasing,
) -> Behaviour {
    let module = program.module();
    let symbol = &module.symbols[function.symbol];
    let attributes = program.attributes(function.symbol);
    let is_exact =
        symbol.is_defined && symbol.linkage != Linkage::Weak && module.has_final_definition(symbol);
    let is_traced = attributes.instrumentation.reports_calls();
    if !is_exact || attributes.is_naked || attributes.no_optimization || is_traced {
        return Behaviour::default();
    }
    aliasing.survey_fully(function, flow);
    let parameters = &function.abi_values[function.signature.parameters.range()];
    let mask = |holds: &dyn Fn(usize) -> bool| {
        let positions = (0..parameters.len().min(u32::BITS as usize)).filter(|&it| holds(it));
        positions.fold(0, |mask, position| mask | 1 << position)
    };
    let mut behaviour = Behaviour {
        never_unwinds: true,
        never_writes: true,
        never_returns: true,
        always_returns: function.hints.is_acyclic,
        borrowed: mask(&|it| !aliasing.captures(it) && parameters[it].passing != Passing::Error),
        unused: mask(&|it| parameters[it].passing == Passing::Value),
    };
    for &block in flow.reverse_postorder() {
        for (_, node) in function.nodes_of(block) {
            behaviour.allow_for(function, node);
            behaviour.never_writes =
                behaviour.never_writes && !writes_outside(function, program, aliasing, node);
        }
    }
    behaviour
}

fn writes_outside(
    function: &Function,
    program: &dyn Program,
    aliasing: &Aliasing,
    node: &Node,
) -> bool {
    match aliasing.effect(function, program, node) {
        Effect::None | Effect::ReadsAny => false,
        Effect::Plain { written, .. } => {
            written.is_some_and(|it| !matches!(it.object, Object::Slot(_)))
        }
        Effect::WritesAny => true,
    }
}

impl Behaviour {
    fn allow_for(&mut self, function: &Function, node: &Node) {
        match node.opcode {
            Opcode::Parameter => self.unused &= !1_u32.unbounded_shl(node.position() as u32),
            Opcode::Return => self.never_returns = false,
            Opcode::Call => {
                let site = &function.calls[node.call_site()];
                self.never_unwinds &= site.never_unwinds;
                self.always_returns &= site.always_returns;
            }
            Opcode::InlineAssembly => self.never_unwinds &= !function.statement(node).may_unwind,
            _ => {}
        }
    }
}

/// Gives each call what is known of its callee. The arguments that it ignores become undefined.
pub fn mark_calls(function: &mut Function, program: &dyn Program) {
    for call in function.nodes.indices() {
        let node = function.nodes[call];
        let Some(known) = behaviour_of(function, program, &node) else {
            continue;
        };
        let site = &mut function.calls[node.call_site()];
        site.never_unwinds |= known.never_unwinds;
        site.never_writes |= known.never_writes;
        site.always_returns |= known.always_returns;
        site.never_returns |= known.never_returns;
        site.borrowed |= known.borrowed;
        let passed = site
            .signature
            .parameters
            .range()
            .zip(node.span().range().skip(1));
        for (bit, (described, listed)) in (0..u32::BITS).zip(passed) {
            let described = function.abi_values[described];
            if known.unused >> bit & 1 != 0 && described.passing == Passing::Value {
                function.lists[listed] =
                    function.float(Node::new(Opcode::Undefined, described.ty, []));
            }
        }
    }
}

fn behaviour_of(function: &Function, program: &dyn Program, node: &Node) -> Option<Behaviour> {
    let callee = (node.opcode == Opcode::Call).then(|| function.direct_callee(node))??;
    let Some(summary) = program.summary(callee) else {
        return library::behaviour(function, program, node);
    };
    // A call with another signature has its arguments at other positions.
    let given = &function.abi_values[function.calls[node.call_site()]
        .signature
        .parameters
        .range()];
    let is_alike = given
        .iter()
        .map(|it| it.ty)
        .eq(summary.parameters.iter().copied());
    Some(match is_alike {
        true => summary.behaviour,
        false => Behaviour {
            borrowed: 0,
            unused: 0,
            ..summary.behaviour
        },
    })
}

/// Replaces the parameters for which all calls pass one constant. Returns how many there are.
pub fn substitute_arguments(function: &mut Function, program: &dyn Program) -> usize {
    let parameters = function.signature.parameters;
    let Some(usage) = program.usage(function.symbol) else {
        return 0;
    };
    let mut count = 0;
    for value in function.values(BlockId::ENTRY) {
        let node = function.nodes[value];
        if node.opcode == Opcode::Parameter
            && let Some(constant) = usage.constant_at(node.position(), parameters.len())
            && constant.ty == node.ty
            && function.abi_values[parameters.range()][node.position()].passing == Passing::Value
            && program.permits("replace a parameter")
        {
            function.nodes[value] = constant;
            count += 1;
        }
    }
    count
}
