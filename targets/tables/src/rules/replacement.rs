//! Turns the right side of a rule into Rust that builds it.
//!
//! The root and conversions have the type of the node that is replaced, unless a conversion states
//! a width. Any other node, and any constant, has the type of the first operand that is no
//! constant.

use std::fmt::Write;

use super::Checked;
use super::expression::{Scope, Sort, Vocabulary};
use super::pattern::{check_operand_count, is_compare};
use super::syntax::{Expression, Node};

const ROOT_TYPE: &str = "n.ty";

/// The body of a closure that gives `Option<Value>`.
pub fn compile(replacement: &Expression, scope: &Scope) -> Checked<String> {
    let mut writer = Writer {
        scope,
        code: String::new(),
        count: 0,
    };
    let result = match scope.sort_of(replacement) {
        Sort::Value => writer.value(replacement, true)?,
        Sort::Number => writer.constant(replacement, ROOT_TYPE)?,
    };
    Ok(format!("{}Some({result})", writer.code))
}

/// The names that `expression` hands to algorithms.
pub fn inspected_names<'a>(expression: &'a Expression, vocabulary: &Vocabulary) -> Vec<&'a str> {
    match expression {
        Expression::Node(node) => (node.operands.iter())
            .flat_map(|operand| inspected_names(operand, vocabulary))
            .collect(),
        Expression::Call(name, arguments) if vocabulary.algorithms.contains(name) => {
            let name_of = |argument: &'a Expression| match argument {
                Expression::Name(name) => Some(name.as_str()),
                _ => None,
            };
            arguments.iter().filter_map(name_of).collect()
        }
        _ => Vec::new(),
    }
}

/// Each method returns a Rust expression that does not borrow the simplifier.
struct Writer<'a> {
    scope: &'a Scope<'a>,
    code: String,
    count: usize,
}

impl Writer<'_> {
    fn value(&mut self, expression: &Expression, is_root: bool) -> Checked<String> {
        match expression {
            Expression::Node(node) => self.node(node, is_root),
            Expression::Call(name, arguments) => {
                let call = self.scope.call(name, arguments)?;
                Ok(self.bind(&format!("{call}?")))
            }
            _ => self.scope.translate(expression),
        }
    }

    fn constant(&mut self, number: &Expression, ty: &str) -> Checked<String> {
        let number = self.scope.translate(number)?;
        Ok(self.bind(&format!("s.constant({ty}, {number} as i64)")))
    }

    fn node(&mut self, node: &Node, is_root: bool) -> Checked<String> {
        check_operand_count(node)?;
        let (operands, operand_type) = self.operands(node)?;
        let detail = node.detail.as_deref().map(|it| self.scope.translate(it));
        let detail = detail.transpose()?;
        let opcode = node.opcode.as_str();
        if let Some(extension) = extension_of(opcode) {
            let ty = match detail {
                Some(width) => {
                    format!("{operand_type}.with_element(Type::integer({width} as u32))")
                }
                None => ROOT_TYPE.to_owned(),
            };
            return Ok(self.bind(&format!("s.resize({operands}, {ty}, {extension})")));
        }
        if is_compare(opcode) && !(is_root && detail.is_some()) {
            return Err("a compare needs a predicate, and must be the whole right side".into());
        }
        let ty = if is_root { ROOT_TYPE } else { &operand_type };
        let mut new = format!("Node::new(Opcode::{opcode}, {ty}, [{operands}])");
        let _ = match detail {
            Some(predicate) if is_compare(opcode) => write!(new, ".with_condition({predicate})"),
            Some(number) => write!(new, ".with_detail({number} as u16)"),
            None => Ok(()),
        };
        Ok(self.bind(&format!("s.emit({new})")))
    }

    /// Returns the operands, separated by commas, and the type that constants among them have.
    fn operands(&mut self, node: &Node) -> Checked<(String, String)> {
        let mut values = Vec::new();
        for operand in &node.operands {
            let is_value = self.scope.sort_of(operand) == Sort::Value;
            values.push(is_value.then(|| self.value(operand, false)).transpose()?);
        }
        let Some(first) = values.iter().flatten().next() else {
            return Err(format!("`{}` has only constant operands", node.opcode));
        };
        let ty = format!("s.ty({first})");
        let mut operands = Vec::new();
        for (value, operand) in values.into_iter().zip(&node.operands) {
            operands.push(value.map_or_else(|| self.constant(operand, &ty), Ok)?);
        }
        Ok((operands.join(", "), ty))
    }

    fn bind(&mut self, expression: &str) -> String {
        self.count += 1;
        let _ = write!(self.code, "let v{} = {expression}; ", self.count);
        format!("v{}", self.count)
    }
}

/// How a change of an integer's width fills new bits.
fn extension_of(opcode: &str) -> Option<&'static str> {
    match opcode {
        "Trunc" => Some("Extension::Any"),
        "ZExt" => Some("Extension::Zero"),
        "SExt" => Some("Extension::Sign"),
        _ => None,
    }
}
