//! What patterns must know about IR opcodes, and the expansion of fragments and commutative nodes.

use std::collections::HashMap;

use super::syntax::Tree;

/// A letter for each operand: `T` has the node's type, `P` is an address, `?` is not known from the
/// node's type.
const SIGNATURES: &[(&str, &str)] = &[
    (
        "",
        "Constant WideConstant VectorConstant Undefined SymbolAddress RuntimeAddress SlotAddress IncomingAddress",
    ),
    (
        "",
        "OutgoingAddress Fence StackSave FrameAddress ThreadPointer Trap DebugTrap Jump Unreachable BuildVector",
    ),
    (
        "T",
        "Abs LeadingZeros TrailingZeros PopCount ByteSwap BitReverse FNeg FAbs Sqrt Floor Ceil FTrunc Rint",
    ),
    ("T", "NearbyInt Round RoundEven SExtInPlace"),
    (
        "TT",
        "Sub UDiv SDiv URem SRem Shl LShr AShr RotateLeft RotateRight USubSat SSubSat FSub FDiv CopySign Shuffle",
    ),
    ("TT", COMMUTATIVE),
    ("TTT", "FunnelLeft FunnelRight Fma"),
    (
        "?",
        "Trunc ZExt SExt Bitcast FpExt FpTrunc FpToSi FpToUi FpToSiSat FpToUiSat FpToSiRounded SiToFp UiToFp",
    ),
    (
        "?",
        "Splat Reduce ZExtLow ZExtHigh SExtLow SExtHigh LaneMask Branch TableJump",
    ),
    (
        "??",
        "ICmp FCmp UAddOverflows SAddOverflows USubOverflows SSubOverflows UMulOverflows SMulOverflows",
    ),
    ("??", "ExtractLane Narrow Concatenate"),
    ("?", "LowHalf HighHalf"),
    ("T??", "InsertLane"),
    ("?TT", "Select"),
    (
        "P",
        "Load Prefetch StackRestore ReturnAddress ThreadLocalAddress IndirectJump",
    ),
    ("?P", "Store"),
    ("TP", "AtomicUpdate"),
    ("TTP", "CompareExchange"),
];

const COMMUTATIVE: &str = "Add Mul UMulHigh SMulHigh And Or Xor UMin UMax SMin SMax UAddSat SAddSat FAdd FMul MinNum MaxNum Minimum Maximum";

fn lists(names: &str, opcode: &str) -> bool {
    names.split(' ').any(|name| name == opcode)
}

pub fn signature(opcode: &str) -> Option<&'static str> {
    SIGNATURES
        .iter()
        .find(|(_, names)| lists(names, opcode))
        .map(|(signature, _)| *signature)
}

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
    if lists(COMMUTATIVE, head) && !is_leaf_with_test(&tree.children[1]) {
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
