use super::*;
use crate::*;

/// `b0: branch x < 0, b1, b2`, where both pass a number to `b3`, which returns it plus `x`.
struct Diamond {
    function: Function,
    parameter: Value,
    test: Value,
    phi: Value,
    sum: Value,
}

const LEFT: BlockId = BlockId(1);
const RIGHT: BlockId = BlockId(2);
const JOIN: BlockId = BlockId(3);

fn diamond() -> Diamond {
    let mut cursor = Cursor::default();
    let word = Span::append(
        &mut cursor.function.abi_values,
        [AbiValue::plain(Type::I64)],
    );
    cursor.function.signature.parameters = word;
    cursor.function.signature.results = word;
    cursor.function.blocks.reset(4, Block::default());

    let parameter = cursor.append(Node::new(Opcode::Parameter, Type::I64, []));
    let test = cursor.compare_with(Condition::SLT, parameter, 0);
    let branch = Node::new(Opcode::Branch, Type::VOID, [test]);
    cursor.end_block(branch, &[Edge::to(LEFT), Edge::to(RIGHT)]);
    for block in [LEFT, RIGHT] {
        cursor.enter(block);
        let number = cursor.constant(Type::I64, block.0.into());
        let arguments = cursor.list_of(&[number]);
        cursor.jump(Edge::to(JOIN).with_arguments(arguments));
    }
    cursor.enter(JOIN);
    let phi = cursor.append_phis(&[Type::I64])[0];
    let sum = cursor.binary(Opcode::Add, phi, parameter);
    let returned = cursor.list_of(&[sum]);
    cursor.end_block(Node::spanning(Opcode::Return, Type::VOID, returned), &[]);
    Diamond {
        function: cursor.function,
        parameter,
        test,
        phi,
        sum,
    }
}

fn edge_of(function: &Function, block: BlockId, position: u32) -> EdgeId {
    EdgeId(function.blocks[block].edges.start + position)
}

/// Verifies `function`, and runs it.
fn run(function: &Function, argument: i64) -> i64 {
    assert_eq!(
        Verifier::default().verify_in(Phase::Edited, function),
        Ok(())
    );
    let mut values = vec![0; function.nodes.len()];
    let mut block = BlockId::ENTRY;
    loop {
        let read = |values: &[i64], value| {
            let constant = function.constant(value);
            constant.unwrap_or(values[value.index()])
        };
        let mut taken = 0;
        for (value, node) in function.nodes_of(block) {
            let operand = |position| read(&values, function.operands(value)[position]);
            values[value.index()] = match node.opcode {
                Opcode::Parameter => argument,
                Opcode::Add => operand(0) + operand(1),
                Opcode::Mul => operand(0) * operand(1),
                Opcode::ICmp => (operand(0) < operand(1)).into(),
                Opcode::Return => return operand(0),
                Opcode::Branch => {
                    taken = usize::from(operand(0) == 0);
                    continue;
                }
                _ => continue,
            };
        }
        let edge = function.successors(block)[taken];
        block = edge.target;
        let phis = function.list(function.blocks[block].phis);
        for (phi, &argument) in phis.iter().zip(function.list(edge.arguments)) {
            values[phi.index()] = read(&values, argument);
        }
    }
}

#[test]
fn users_are_listed_with_edges_as_their_terminators() {
    let it = diamond();
    let mut uses = Uses::default();
    let uses = uses.ensure(&it.function);
    assert_eq!(uses.of(it.parameter), [it.test, it.sum]);
    let passed = it.function.list(it.function.successors(LEFT)[0].arguments)[0];
    assert_eq!(uses.of(passed), [it.function.terminator(LEFT)]);
}

#[test]
fn equal_nodes_are_shared_within_a_block() {
    let mut it = diamond();
    let mut cursor = Cursor::default();
    cursor.start_copy_of(&mut it.function);
    cursor.number_values(0);
    let parameter = cursor.append(Node::new(Opcode::Parameter, Type::I64, []));
    let sum = Node::new(Opcode::Add, Type::I64, [parameter; 2]);
    let first = cursor.append(sum.with_flags(Flags::NO_SIGNED_WRAP));
    assert_eq!(cursor.append(sum), first);
    assert_eq!(cursor.node(first).flags, Flags::empty());
    cursor.enter(LEFT);
    assert_ne!(cursor.append(sum), first);
}

#[test]
fn inserted_nodes_take_over_uses() {
    let mut it = diamond();
    Editor::default().edit(&mut it.function, |editor| {
        editor.insert_before(it.sum);
        let product = editor.binary(Opcode::Mul, it.phi, it.parameter);
        let more = editor.offset(product, 100);
        editor.replace(it.sum, more);
    });
    assert_eq!(run(&it.function, 7), 114);
    assert_eq!(run(&it.function, -7), 93);
}

#[test]
fn a_new_phi_takes_a_value_from_a_split_edge() {
    let mut it = diamond();
    Editor::default().edit(&mut it.function, |editor| {
        let (block, onward) = editor.split_edge(edge_of(editor.function(), LEFT, 0));
        editor.insert_at_end(block);
        let tenfold = editor.with_constant(Opcode::Mul, it.parameter, 10);
        let phi = editor.add_phi(JOIN, Type::I64);
        editor.add_argument(onward, tenfold);
        editor.add_argument(edge_of(editor.function(), RIGHT, 0), it.parameter);
        editor.set_node(it.sum, editor.node(it.sum).with_operand(1, phi));
    });
    assert_eq!(run(&it.function, 7), 9);
    assert_eq!(run(&it.function, -7), -69);
}

#[test]
fn a_split_block_keeps_its_phis_and_gives_up_its_edges() {
    let mut it = diamond();
    let mut tails = Vec::new();
    Editor::default().edit(&mut it.function, |editor| {
        tails.push(editor.split_block(BlockId::ENTRY, it.test));
        tails.push(editor.split_block(JOIN, it.sum));
    });
    assert_eq!(it.function.successors(tails[0]).len(), 2);
    assert_eq!(it.function.successors(JOIN), [Edge::to(tails[1])]);
    assert_eq!(run(&it.function, 7), 9);
    assert_eq!(run(&it.function, -7), -6);
}

#[test]
fn a_folded_branch_takes_one_way() {
    let mut it = diamond();
    Editor::default().edit(&mut it.function, |editor| {
        editor.fold_branch(
            BlockId::ENTRY,
            edge_of(editor.function(), BlockId::ENTRY, 1),
        );
    });
    assert_eq!(run(&it.function, -7), -5);
}

#[test]
fn a_redirected_edge_passes_its_own_arguments() {
    let mut it = diamond();
    Editor::default().edit(&mut it.function, |editor| {
        let edge = edge_of(editor.function(), BlockId::ENTRY, 0);
        editor.redirect_edge(edge, JOIN, &[it.parameter]);
    });
    assert_eq!(run(&it.function, -7), -14);
    assert_eq!(run(&it.function, 7), 9);
}

#[test]
fn a_lifetime_mark_stays_before_its_node() {
    let mut it = diamond();
    it.function.lifetimes.push(LifetimeMark {
        position: it.sum,
        slot: None,
        is_start: true,
    });
    Editor::default().edit(&mut it.function, |editor| {
        editor.insert_before(it.sum);
        editor.binary(Opcode::Mul, it.phi, it.phi);
    });
    let position = it.function.lifetimes[0].position;
    assert!(it.function.is_in_block(position, JOIN));
    assert_eq!(it.function.nodes[position].opcode, Opcode::Add);
}

#[test]
fn a_rewriter_replaces_nodes_while_it_copies() {
    let mut input = diamond().function;
    let mut cursor = Cursor::default();
    cursor.start_copy_of(&mut input);
    cursor.function.signature = input.signature;
    cursor.function.abi_values = input.abi_values.clone();
    let mut map = ValueMap::default();
    let mut rewriter = Rewriter::new(&input, cursor, &mut map);
    for block in input.blocks.indices() {
        rewriter.begin_block(block);
        for (value, &node) in input.nodes_of(block) {
            let copy = match node.opcode {
                Opcode::Constant | Opcode::Phi => continue,
                opcode if opcode.is_terminator() => break,
                Opcode::Add => rewriter.copy_node(node.with_opcode(Opcode::Mul)),
                _ => rewriter.copy_node(node),
            };
            rewriter.define(value, copy);
        }
        let edges = input.successors(block).iter();
        let edges: Vec<_> = edges.map(|&edge| rewriter.copy_edge(edge)).collect();
        let terminator = rewriter.translate(input.nodes[input.terminator(block)]);
        rewriter.end_block(terminator, &edges);
    }
    let output = rewriter.finish().function;
    assert_eq!(run(&output, 7), 14);
    assert_eq!(run(&output, -7), -7);
}
