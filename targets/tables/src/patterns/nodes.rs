//! Expands the fragments and the commutative nodes of a pattern.

use std::collections::HashMap;

use super::syntax::Tree;
use crate::opcodes::{is_commutative, signature};

pub struct Fragment {
    pub parameters: Vec<String>,
    pub alternatives: Vec<Tree>,
}

pub type Fragments = HashMap<String, Fragment>;

/// Every tree that `tree` stands for, without fragments.
pub fn variants(tree: &Tree, fragments: &Fragments) -> Result<Vec<Tree>, String> {
    let Some(head) = &tree.head else {
        return Ok(vec![tree.clone()]);
    };
    let fragment = fragments.get(head);
    let arity = fragment
        .map(|fragment| fragment.parameters.len())
        .or(signature(head).map(str::len));
    if arity.ok_or(format!("`{head}` is neither an opcode nor a fragment"))? != tree.children.len()
    {
        return Err(format!("`{head}` has the wrong number of operands"));
    }
    if let Some(fragment) = fragment {
        let mut all = Vec::new();
        for alternative in &fragment.alternatives {
            let mut instance = substitute(alternative, &fragment.parameters, &tree.children);
            merge_marks(&mut instance, tree);
            all.extend(variants(&instance, fragments)?);
        }
        return Ok(all);
    }
    let mut all = with_operand_variants(tree, fragments)?;
    // The legalizer keeps constants second, so only a nested node can turn up on either side. A
    // second operand that is tested is taken for a constant.
    let is_leaf_with_test = |child: &Tree| {
        child.head.is_none() && (child.constant.is_some() || !child.guards.is_empty())
    };
    if is_commutative(head) && !is_leaf_with_test(&tree.children[1]) {
        let nested = all
            .iter()
            .filter(|variant| variant.children.iter().any(|child| child.head.is_some()));
        let swap = |variant: &Tree| Tree {
            children: variant.children.iter().rev().cloned().collect(),
            ..variant.clone()
        };
        all.extend(nested.map(swap).collect::<Vec<_>>());
    }
    Ok(all)
}

/// `tree` with each choice among the variants of its operands.
pub fn with_operand_variants(tree: &Tree, fragments: &Fragments) -> Result<Vec<Tree>, String> {
    let mut all = vec![Tree {
        children: Vec::new(),
        ..tree.clone()
    }];
    for child in &tree.children {
        let choices = variants(child, fragments)?;
        let extended = |partial: &Tree, choice: &Tree| {
            let mut longer = partial.clone();
            longer.children.push(choice.clone());
            longer
        };
        all = all
            .iter()
            .flat_map(|partial| choices.iter().map(move |choice| extended(partial, choice)))
            .collect();
    }
    Ok(all)
}

/// The body of a fragment, with `arguments` in place of its parameters.
fn substitute(tree: &Tree, parameters: &[String], arguments: &[Tree]) -> Tree {
    match parameters
        .iter()
        .position(|parameter| Some(parameter) == tree.variable.as_ref())
    {
        Some(position) if tree.head.is_none() => {
            let mut argument = arguments[position].clone();
            merge_marks(
                &mut argument,
                &Tree {
                    variable: None,
                    ..tree.clone()
                },
            );
            argument
        }
        found => Tree {
            variable: found.map_or(tree.variable.clone(), |position| {
                arguments[position].variable.clone()
            }),
            children: tree
                .children
                .iter()
                .map(|child| substitute(child, parameters, arguments))
                .collect(),
            ..tree.clone()
        },
    }
}

/// Gives `tree` the name, type, guards and sharing that were written on `marks`.
fn merge_marks(tree: &mut Tree, marks: &Tree) {
    tree.variable = marks.variable.clone().or(tree.variable.take());
    tree.ty = marks.ty.clone().or(tree.ty.take());
    tree.guards.extend(marks.guards.iter().cloned());
    tree.is_shared |= marks.is_shared;
}
