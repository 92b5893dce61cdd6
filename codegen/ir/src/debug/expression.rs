//! The operators of a `DIExpression`.

use gimli::constants::{self as dw, DwOp};

use crate::{MetadataNode, Span, llvm_operator as llvm};

/// A range of a variable's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fragment {
    pub start: u32,
    pub end: u32,
}

impl Fragment {
    pub const WHOLE: Self = Self {
        start: 0,
        end: u32::MAX,
    };

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// A step of a computation on a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// Pushes an operand. If there is no such step, the first operand is on the stack from the
    /// start.
    Argument(u32),
    Constant {
        bits: u64,
        is_signed: bool,
    },
    Add(u64),
    /// Pushes the register that has this number in DWARF, plus the offset.
    Register {
        number: u16,
        offset: i64,
    },
    /// Extends the low bits of the top.
    Convert {
        bits: u32,
        is_signed: bool,
    },
    Load {
        bytes: u8,
    },
    /// One of DWARF's that has no operands.
    Plain(u8),
}

pub struct ParsedExpression {
    /// None if it has an operator that rcc does not know.
    pub operators: Option<Span>,
    pub fragment: Fragment,
    /// Whether it says that it computes a value, and not an address.
    pub is_value: bool,
}

impl ParsedExpression {
    /// Appends the operators to `pool`.
    pub fn new(node: &MetadataNode, pool: &mut Vec<Operator>) -> Self {
        let mut parsed = Self {
            operators: None,
            fragment: Fragment::WHOLE,
            is_value: false,
        };
        let start = pool.len();
        let mut is_known = true;
        let mut words = node.items().map(|item| item.number().unwrap_or(0) as u64);
        while let Some(code) = words.next() {
            is_known &= parsed
                .take(code as u16, || words.next().unwrap_or(0), pool)
                .is_some();
        }
        Self {
            operators: is_known.then(|| Span::new(start, pool.len())),
            ..parsed
        }
    }

    fn take(
        &mut self,
        code: u16,
        mut next: impl FnMut() -> u64,
        pool: &mut Vec<Operator>,
    ) -> Option<()> {
        match code {
            llvm::FRAGMENT => {
                let start = u32::try_from(next()).ok()?;
                self.fragment = Fragment {
                    start,
                    end: start.checked_add(u32::try_from(next()).ok()?)?,
                };
            }
            llvm::ARGUMENT => pool.push(Operator::Argument(next() as u32)),
            llvm::TAG_OFFSET => _ = next(),
            llvm::CONVERT => {
                let bits = next();
                let is_signed = next() == dw::DW_ATE_signed.0.into();
                pool.push(Operator::Convert {
                    bits: (bits <= 64).then_some(bits as u32)?,
                    is_signed,
                });
            }
            llvm::EXTRACT_SIGNED_BITS | llvm::EXTRACT_UNSIGNED_BITS => pool.extend([
                Operator::Constant {
                    bits: next(),
                    is_signed: false,
                },
                Operator::Plain(dw::DW_OP_shr.0),
                Operator::Convert {
                    bits: next() as u32,
                    is_signed: code == llvm::EXTRACT_SIGNED_BITS,
                },
            ]),
            _ if code == dw::DW_OP_stack_value.0.into() => self.is_value = true,
            _ => pool.push(standard(DwOp(code.try_into().ok()?), next)?),
        }
        Some(())
    }
}

fn standard(operator: DwOp, mut next: impl FnMut() -> u64) -> Option<Operator> {
    let is_between = |first: DwOp, last: DwOp| (first..=last).contains(&operator);
    Some(match operator {
        dw::DW_OP_constu | dw::DW_OP_consts => Operator::Constant {
            bits: next(),
            is_signed: operator == dw::DW_OP_consts,
        },
        dw::DW_OP_plus_uconst => Operator::Add(next()),
        dw::DW_OP_bregx => Operator::Register {
            number: next().try_into().ok()?,
            offset: next() as i64,
        },
        dw::DW_OP_deref => Operator::Load { bytes: 8 },
        dw::DW_OP_deref_size => Operator::Load {
            bytes: next() as u8,
        },
        dw::DW_OP_push_object_address => Operator::Plain(operator.0),
        _ if is_between(dw::DW_OP_dup, dw::DW_OP_over)
            || is_between(dw::DW_OP_swap, dw::DW_OP_xor)
            || is_between(dw::DW_OP_eq, dw::DW_OP_ne)
            || is_between(dw::DW_OP_lit0, dw::DW_OP_lit31) =>
        {
            Operator::Plain(operator.0)
        }
        _ => return None,
    })
}
