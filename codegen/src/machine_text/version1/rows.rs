//! The rows of version 1 that have gone, or take other operands now.

use crate::machine::{Effects, Operand, Role};
use crate::machine_text::instructions::Statement;
use crate::machine_text::{Parsed, Parser};

/// Appends to `code`, which holds the block so far, what an instruction of version 1 has become.
/// It may add registers and slots to the parser's function. An error is located at the instruction.
type RowConversion = for<'a> fn(
    parser: &mut Parser<'a>,
    old: Statement<'a>,
    code: &mut Vec<Statement<'a>>,
) -> Parsed;

/// None if the row of this name means what it did in version 1.
pub fn row_conversion(row: &str) -> Option<RowConversion> {
    match row {
        "UPDATELOOP" => Some(convert_update_loop),
        "PUT80" | "TAKE80" => Some(convert_x87_transfer),
        _ if X87_ROWS.iter().any(|(old, ..)| *old == row) => Some(convert_x87_row),
        _ => ListRow::named(row).map(|_| convert_list_row as RowConversion),
    }
}

const WRONG_OPERANDS: &str = "the instruction cannot take these operands";

/// AArch64's atomic loop named its operation by the number of a row, and now counts operations from
/// 0: `UPDATELOOP %1, %2, 105, 3  =>  UPDATELOOP %1, %2, 1, 3`.
fn convert_update_loop<'a>(
    parser: &mut Parser<'a>,
    mut statement: Statement<'a>,
    code: &mut Vec<Statement<'a>>,
) -> Parsed {
    /// The numbers that `ADDXrr`, `SUBXrr`, `ANDXrr`, `ORRXrr` and `EORXrr` had.
    const OLD_ROWS: [i64; 5] = [97, 105, 125, 130, 135];
    if let [_, _, _, _, Operand::Immediate(operation), ..] = &mut statement.operands[..] {
        let Some(position) = OLD_ROWS.iter().position(|row| row == operation) else {
            return parser.fail("the instruction cannot take this operation");
        };
        *operation = position as i64;
    }
    code.push(statement);
    Ok(())
}

/// An `f80` lived in a vector register, and reached the x87 stack through memory:
/// `PUT80 %1, address  =>  MOVUPSmr address, %1;  FLD80 address`, and `TAKE80` the other way round.
fn convert_x87_transfer<'a>(
    parser: &mut Parser<'a>,
    old: Statement<'a>,
    code: &mut Vec<Statement<'a>>,
) -> Parsed {
    let [vector, base, index, scale, offset] = old.operands[..] else {
        return parser.fail(WRONG_OPERANDS);
    };
    let address = [base, index, scale, offset];
    let ordered = |row, operands| Statement {
        row,
        operands,
        added_effects: old.added_effects | Effects::ORDERED,
        ..old
    };
    code.extend(match old.row {
        "PUT80" => [
            ordered("MOVUPSmr", [&address[..], &[vector]].concat()),
            ordered("FLD80", address.to_vec()),
        ],
        _ => [
            ordered("FSTP80", address.to_vec()),
            ordered("MOVUPSrm", old.operands.clone()),
        ],
    });
    Ok(())
}

/// The x87 rows that implied a position on the stack: each with its new row, and that position.
const X87_ROWS: [(&str, &str, i64); 6] = [
    ("FADDP", "FADDP_ST", 1),
    ("FMULP", "FMULP_ST", 1),
    ("FSUBP", "FSUBRP_ST", 1),
    ("FDIVP", "FDIVRP_ST", 1),
    ("FUCOMIP", "FUCOMIP_ST", 1),
    ("FPOP", "FSTP_ST", 0),
];

/// `FPOP  =>  FSTP_ST 0`
fn convert_x87_row<'a>(
    _: &mut Parser<'a>,
    mut statement: Statement<'a>,
    code: &mut Vec<Statement<'a>>,
) -> Parsed {
    for (old, new, position) in X87_ROWS {
        if statement.row == old {
            statement.row = new;
            statement.operands.insert(0, Operand::Immediate(position));
        }
    }
    code.push(statement);
    Ok(())
}

/// A pseudo row of AArch64 on a list of vectors. The list lay in implicit operands, from `v28` on,
/// and an operand gave the number of the real row.
#[derive(Clone, Copy)]
struct ListRow {
    /// How many operands come before the number of the real row.
    leading: usize,
    /// How many explicit operands come after it.
    trailing: usize,
    /// Whether the list is both read and written.
    is_updated: bool,
}

impl ListRow {
    fn named(name: &str) -> Option<Self> {
        let (leading, trailing, is_updated) = match name.strip_suffix(['2', '3', '4'])? {
            "LOADLIST" | "STORELIST" => (0, 1, false),
            "LOADLANES" => (0, 2, true),
            "STORELANES" => (0, 2, false),
            "TBLLIST" => (1, 1, false),
            "TBXLIST" => (2, 1, false),
            _ => return None,
        };
        Some(Self {
            leading,
            trailing,
            is_updated,
        })
    }
}

/// The list keeps its fixed registers:
/// `LOADLIST2 1487, %1, implicit-def $v28, implicit-def $v29  =>  $v28, $v29 = LD2_2x16B %1`.
fn convert_list_row<'a>(
    parser: &mut Parser<'a>,
    old: Statement<'a>,
    code: &mut Vec<Statement<'a>>,
) -> Parsed {
    let shape = ListRow::named(old.row).expect("the conversion was chosen by this name");
    let parts = old
        .operands
        .split_at_checked(shape.leading)
        .and_then(|(leading, rest)| {
            let (&Operand::Immediate(number), rest) = rest.split_first()? else {
                return None;
            };
            let (&row, _) = parser
                .names
                .opcodes
                .get_key_value(&*list_row_numbered(number)?)?;
            Some((row, leading, rest.split_at_checked(shape.trailing)?))
        });
    let Some((row, leading, (trailing, implicit))) = parts else {
        return parser.fail(WRONG_OPERANDS);
    };
    let mut list = implicit.to_vec();
    if shape.is_updated {
        // The uses came first, and are now tied to the definitions.
        let length = list.len() / 2;
        list.rotate_left(length);
        for (used, definition) in list[length..].iter_mut().zip(0..) {
            used.set_role(Role::Tied(definition));
        }
    }
    let operands = [leading, &list, trailing].concat();
    code.push(Statement {
        row,
        operands,
        ..old
    });
    Ok(())
}

/// Today's name of the row on a list that had this number.
fn list_row_numbered(number: i64) -> Option<String> {
    /// The number of the first load. Each load or store was followed by two forms that advance.
    const FIRST_ACCESS: i64 = 1382;
    const FORMS_PER_ACCESS: usize = 3;
    const TABLE_LOOKUPS: [(i64, &str); 6] = [
        (3290, "TBL_2"),
        (3292, "TBL_3"),
        (3294, "TBL_4"),
        (3297, "TBX_2"),
        (3299, "TBX_3"),
        (3301, "TBX_4"),
    ];
    let accesses = (FIRST_ACCESS..)
        .step_by(FORMS_PER_ACCESS)
        .zip(list_accesses());
    let lookups = TABLE_LOOKUPS.map(|(known, name)| (known, name.to_owned()));
    let (_, name) = accesses
        .chain(lookups)
        .find(|(known, _)| *known == number)?;
    Some(name)
}

/// The loads and stores of lists, in the order that their rows had.
fn list_accesses() -> Vec<String> {
    const SHAPES: [&str; 8] = ["8B", "4H", "2S", "1D", "16B", "8H", "4S", "2D"];
    const LANES: [[&str; 3]; 4] = [
        ["B", "8B", "16B"],
        ["H", "4H", "8H"],
        ["S", "2S", "4S"],
        ["D", "1D", "2D"],
    ];
    let mut names = Vec::new();
    for access in ["LD", "ST"] {
        for (ways, length) in [(1, 1), (1, 2), (1, 3), (1, 4), (2, 2), (3, 3), (4, 4)] {
            // A single lane cannot be interleaved.
            let shapes = SHAPES.iter().filter(|&&shape| ways == 1 || shape != "1D");
            names.extend(shapes.map(|shape| format!("{access}{ways}_{length}x{shape}")));
        }
    }
    for length in 1..=4 {
        for [lane, half, whole] in LANES {
            names.extend(["LD", "ST"].map(|access| format!("{access}{length}_{lane}")));
            names.extend([half, whole].map(|shape| format!("LD{length}R_{shape}")));
        }
    }
    names
}
