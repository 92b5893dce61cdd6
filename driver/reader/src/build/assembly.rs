//! Inline assembly, and the branch that follows a statement with labels.

use rcc_ir::{Flags, InlineAssembly, Node, Opcode, Span, Type, Value};

use super::{Argument, Builder, Label, Operand};
use crate::error::Result;
use crate::module::{SourceType, Types};

/// An `asm goto` is written so that it usually falls through. Each of its labels weighs 1.
const FALL_THROUGH_WEIGHT: u32 = 4;

/// Numbers the ways out of an `asm goto`, and returns the blocks to which they lead. Labels of one
/// block share a way, since tools that patch or check the statement take them for one address.
pub fn number_exits(statement: &mut InlineAssembly, next: Label, labels: &[Label]) -> Vec<Label> {
    let mut blocks = vec![next];
    for &label in labels {
        let exit = blocks.iter().position(|&it| it == label);
        statement
            .label_exits
            .push(exit.unwrap_or(blocks.len()) as u32);
        blocks.extend(exit.is_none().then_some(label));
    }
    statement.label_count = blocks.len() as u32 - 1;
    blocks.split_off(1)
}

impl Builder<'_> {
    pub fn inline_assembly(
        &mut self,
        types: &Types,
        mut statement: InlineAssembly,
        result: SourceType,
        arguments: &[Argument],
    ) -> Result<Operand> {
        let takes_argument = |it: &&str| it.starts_with("=*") || !it.starts_with(['=', '~', '!']);
        let with_arguments = statement.constraints.split(',').filter(takes_argument);
        let mut are_indirect = with_arguments.map(|it| it.trim_start_matches('=').starts_with('*'));
        let values = arguments
            .iter()
            .map(|argument| match are_indirect.next() {
                Some(true) => self.accessed(argument),
                _ => self.single(argument.operand),
            })
            .collect::<Result<Vec<_>>>()?;
        let operands = Span::append(&mut self.function.lists, values);
        let index = self.function.assembly.len() as u32;
        let has_labels = statement.label_count > 0;
        statement.element_bytes = arguments
            .iter()
            .map(|argument| argument.attributes.element_bytes)
            .collect();
        let has_constraint = |prefix| {
            statement
                .constraints
                .split(',')
                .any(|it| it.starts_with(prefix))
        };
        let writes_memory = has_constraint("=*");
        // A statement without outputs would be useless unless it had a side effect.
        statement.has_side_effects |=
            has_constraint("!") || has_constraint("~{memory}") || !has_constraint("=");
        let flags = if statement.has_side_effects || writes_memory {
            Flags::VOLATILE
        } else {
            Flags::empty()
        };
        self.function.assembly.push(statement);
        let node = Node::spanning(Opcode::InlineAssembly, Type::VOID, operands);
        let node = self.push(node.with_data(index).with_flags(flags));
        let outputs = match result {
            SourceType::VOID => Operand::VOID,
            _ => self.assemble(types, result, |builder, ty, _| {
                builder.assembly_result(node, ty)
            })?,
        };
        if has_labels {
            self.assembly_result(node, Type::I32);
        }
        Ok(outputs)
    }

    fn assembly_result(&mut self, statement: Value, ty: Type) -> Value {
        let results =
            &mut self.function.assembly[self.function.nodes[statement].data() as usize].results;
        let position = results.len() as u32;
        results.push(ty);
        self.push(Node::new(Opcode::Result, ty, [statement]).with_data(position))
    }

    /// Ends the block after an `asm goto`, with a switch on the statement's last result, which says
    /// which label it took.
    pub fn leave_assembly(&mut self, next: Label, labels: &[Label]) -> Result {
        if labels.is_empty() {
            self.jump(next);
            return Ok(());
        }
        let exit = Operand {
            ty: SourceType::Plain(Type::I32),
            value: Value(self.function.nodes.len() as u32 - 1),
        };
        let cases: Vec<_> = (1..)
            .zip(labels)
            .map(|(number, &label)| (self.integer(Type::I32, number), label))
            .collect();
        self.switch(exit, next, &cases)?;
        let weights: Vec<_> = [FALL_THROUGH_WEIGHT]
            .into_iter()
            .chain(labels.iter().map(|_| 1))
            .collect();
        self.weigh_successors(Value(self.function.nodes.len() as u32 - 1), &weights);
        Ok(())
    }
}
