//! Compiles pattern files into the matcher table.
//!
//! Rules are grouped by their root's opcode and type, which the interpreter looks up directly.
//! `syntax` parses a line, `nodes` expands it into variants, and `rule` compiles each to tests and
//! actions. `decision` merges the rules of a group into a tree, which `table` lays out flat.

mod decision;
mod expansion;
mod intrinsics;
mod nodes;
mod rule;
mod syntax;
mod table;

use std::collections::{BTreeMap, HashMap};

use self::intrinsics::Intrinsics;
use self::nodes::Fragment;
use self::rule::Rule;
use self::syntax::Item;
use self::table::Table;
use crate::rows::Rows;
use crate::source::{Error, Line};

/// What the rules of a group have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Root {
    sets_flags: bool,
    /// Flag rules without an opcode are the fallback for any boolean.
    opcode: Option<String>,
    ty: Option<String>,
}

type Groups<'a> = BTreeMap<Root, Vec<(Rule, &'a Line)>>;

/// A result whose error still lacks its file and line.
type Checked<T> = Result<T, String>;

pub fn compile(lines: &[Line], rows: &Rows) -> Result<String, Error> {
    let mut table = Table::default();
    let mut intrinsics = Intrinsics::default();
    for (root, rules) in group(lines, rows, &mut intrinsics)? {
        let first_step = table.add_group(rules)?;
        table.add_entry(&root, first_step);
    }
    let intrinsics = intrinsics.generate(&mut table)?;
    Ok(intrinsics + &table.generate())
}

/// Compiles the rules and sorts them by root. The lines about intrinsics go to `intrinsics`.
fn group<'a>(
    lines: &'a [Line],
    rows: &Rows,
    intrinsics: &mut Intrinsics<'a>,
) -> Result<Groups<'a>, Error> {
    let mut fragments = HashMap::new();
    let mut groups = Groups::new();
    for line in lines {
        let located = |message| line.error(message);
        match syntax::parse(&line.text).map_err(located)? {
            Item::Intrinsic(intrinsic) => intrinsics
                .add(intrinsic, &fragments, rows, line)
                .map_err(located)?,
            Item::Refusal { start, feature } => intrinsics.refuse(start, feature),
            Item::Fragment {
                name,
                parameters,
                alternatives,
            } => {
                fragments.insert(
                    name,
                    Fragment {
                        parameters,
                        alternatives,
                    },
                );
            }
            Item::Rule {
                sets_flags,
                tree,
                statements,
            } => {
                for variant in nodes::variants(&tree, &fragments).map_err(located)? {
                    if variant.head.is_none() && !sets_flags {
                        return Err(line.error("the root must be a node"));
                    }
                    let rule =
                        rule::compile(&variant, &statements, sets_flags, rows).map_err(located)?;
                    let root = Root {
                        sets_flags,
                        opcode: variant.head,
                        ty: variant.ty.filter(|_| !sets_flags),
                    };
                    groups.entry(root).or_default().push((rule, line));
                }
            }
        }
    }
    Ok(groups)
}
