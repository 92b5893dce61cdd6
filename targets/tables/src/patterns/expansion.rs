//! Compiles the tree of nodes that an intrinsic stands for into a Rust closure that builds it.

use std::fmt::Write;

use super::Checked;
use super::syntax::Tree;

/// The Rust expression for a type such as `i8`, `v4f16`, `nxv4i32` or `ptr`, legal or not.
pub fn type_expression(name: &str) -> Checked<String> {
    if name == "ptr" {
        return type_expression("i64");
    }
    let (lanes, element) = name.split_at(name.find(['i', 'f', 'b']).unwrap_or(0));
    let scalar = match element
        .split_at_checked(1)
        .map(|(kind, bits)| (kind, bits.parse::<u32>()))
    {
        Some(("i", Ok(bits))) => format!("Type::integer({bits})"),
        Some(("f", Ok(bits))) => format!("Type::float({bits})"),
        _ if element == "bf16" => "Type::BF16".to_owned(),
        _ => return Err(format!("`{name}` is not a type")),
    };
    Ok(match lanes.split_once('v') {
        Some(("nx", count)) => format!("{scalar}.scalable({count})"),
        Some((_, count)) => format!("{scalar}.vector({count})"),
        None => scalar,
    })
}

/// A closure on the builder `l`, the first result's type `ty` and the arguments `a`.
pub fn expansion(tree: &Tree, parameters: &[Tree]) -> Checked<String> {
    let mut expansion = Expansion {
        parameters,
        text: String::new(),
        count: 0,
    };
    let result = expansion.value(tree, Some("ty"))?;
    Ok(format!(
        "|l, ty, a| {{ {}{result}.into_values() }}",
        expansion.text
    ))
}

struct Expansion<'a> {
    parameters: &'a [Tree],
    /// The statements so far, each of which binds a variable.
    text: String,
    /// How many variables they bind.
    count: usize,
}

impl Expansion<'_> {
    /// A Rust expression that does not borrow the builder.
    fn value(&mut self, tree: &Tree, root_type: Option<&str>) -> Checked<String> {
        let stated = tree
            .ty
            .as_deref()
            .map(type_expression)
            .transpose()?
            .or(root_type.map(str::to_owned));
        let Some(head) = &tree.head else {
            return self.leaf(tree, stated);
        };
        let mut operands = tree
            .children
            .iter()
            .map(|child| self.value(child, None))
            .collect::<Checked<Vec<_>>>()?;
        if head == "results" {
            return Ok(format!("[{}]", operands.join(", ")));
        }
        if head.starts_with(char::is_lowercase) {
            return Ok(self.bind(format!(
                "{head}(l, {}, {})",
                stated.as_deref().unwrap_or("ty"),
                operands.join(", ")
            )));
        }
        let first = operands
            .first()
            .cloned()
            .ok_or(format!("`{head}` needs operands"))?;
        for (operand, child) in operands.iter_mut().zip(&tree.children) {
            if child.constant.is_some() && child.ty.is_none() {
                *operand = self.bind(format!("l.constant(l.ty({first}), {operand})"));
            }
        }
        let ty = stated.unwrap_or(format!("l.ty({first})"));
        Ok(self.bind(format!(
            "l.emit(Node::new(Opcode::{head}, {ty}, [{}]))",
            operands.join(", ")
        )))
    }

    fn leaf(&mut self, leaf: &Tree, ty: Option<String>) -> Checked<String> {
        let Some(name) = &leaf.variable else {
            let number = leaf.constant.unwrap_or_default();
            return Ok(ty.map_or(number.to_string(), |ty| {
                self.bind(format!("l.constant({ty}, {number})"))
            }));
        };
        match self
            .parameters
            .iter()
            .position(|parameter| parameter.variable == leaf.variable)
        {
            Some(position) => Ok(format!("a[{position}]")),
            None if name.starts_with(char::is_uppercase) => Ok(name.clone()),
            None => Err(format!("`{name}` is not a parameter")),
        }
    }

    fn bind(&mut self, expression: String) -> String {
        self.count += 1;
        let _ = write!(self.text, "let v{} = {expression}; ", self.count);
        format!("v{}", self.count)
    }
}
