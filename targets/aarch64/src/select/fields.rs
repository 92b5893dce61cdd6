//! Follows a run of bits through shifts, masks and extensions, for the bit-field instructions.
//!
//! ```text
//! (x >> 4) & 0xff  =>  ubfx x, #4, #8
//! ```
//!
//! The pattern's shape decides whether zeros or copies of the sign lie above the field.

use rcc_codegen::machine::Operand;
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{constant, unsigned};
use rcc_ir::{Opcode, Value};

/// The most operations that a pattern has between its root and the field's source.
const LONGEST_CHAIN: u32 = 3;

/// The bits from `start` to `end` of a result come from those of the source that are `distance`
/// lower.
#[derive(Clone, Copy)]
struct Field {
    start: i64,
    end: i64,
    distance: i64,
}

impl Field {
    fn moved(self, by: i64) -> Self {
        Self {
            start: self.start + by,
            end: self.end + by,
            distance: self.distance + by,
        }
    }

    fn within(self, start: i64, end: i64) -> Option<Self> {
        Some(Self {
            start: self.start.max(start),
            end: self.end.min(end),
            ..self
        })
        .filter(|field| field.start < field.end)
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - (self.end - self.start)) << self.start
    }
}

/// The field of `source` that `value` consists of, if at most `steps` operations lie between them.
fn trace(selector: &Selector, value: Value, source: Value, steps: u32) -> Option<Field> {
    let node = selector.node(value);
    let bits = node.ty.bits().into();
    if value == source {
        return Some(Field {
            start: 0,
            end: bits,
            distance: 0,
        });
    }
    let inner = || trace(selector, node.operand(0), source, steps.checked_sub(1)?);
    let second =
        || constant(selector, node.operand(1)).then(|| unsigned(selector, node.operand(1)));
    let field = match node.opcode {
        Opcode::ZExt | Opcode::SExt | Opcode::Trunc => inner()?,
        Opcode::SExtInPlace => inner()?.within(0, node.detail.into())?,
        Opcode::Shl => inner()?.moved(second()? as i64),
        Opcode::LShr | Opcode::AShr => inner()?.moved(-(second()? as i64)),
        Opcode::And => {
            let field = inner()?;
            let kept = second()? & field.mask();
            field
                .within(
                    kept.trailing_zeros().into(),
                    (64 - kept.leading_zeros()).into(),
                )
                .filter(|run| run.mask() == kept)?
        }
        _ => return None,
    };
    field.within(0, bits)
}

fn field(selector: &Selector, value: Value, source: Value) -> Option<Field> {
    trace(selector, value, source, LONGEST_CHAIN)
}

/// Whether `value` is a field of `source`, moved to bit 0.
pub fn extracts(selector: &Selector, value: Value, source: Value) -> bool {
    field(selector, value, source).is_some_and(|field| field.start == 0)
}

/// Whether `value` is the low bits of `source`, moved up.
pub fn deposits(selector: &Selector, value: Value, source: Value) -> bool {
    field(selector, value, source)
        .is_some_and(|field| field.start > 0 && field.start == field.distance)
}

/// Whether the constant `hole` has zeros exactly where the field lies.
pub fn fills(selector: &Selector, value: Value, source: Value, hole: Value) -> bool {
    let all = u64::MAX >> (64 - selector.node(value).ty.bits());
    field(selector, value, source)
        .is_some_and(|field| field.mask() == all ^ unsigned(selector, hole))
}

/// The start and the width, for a value that `extracts` or `deposits`.
pub fn bit_field(selector: &Selector, value: Value, source: Value) -> [Operand; 2] {
    let field = field(selector, value, source).expect("the rule has checked this");
    [field.distance.abs(), field.end - field.start].map(Operand::Immediate)
}
