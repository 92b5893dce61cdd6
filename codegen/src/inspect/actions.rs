//! The legalization tables as text.

use std::fmt::Write;

use rcc_ir::{Condition, Extension, Opcode, Type};

use crate::target::{Actions, REGISTER_TYPES};

/// Types that show each way of legalizing one.
const SAMPLE_TYPES: [Type; 9] = [
    Type::I1,
    Type::integer(8),
    Type::integer(16),
    Type::integer(33),
    Type::integer(128),
    Type::float(16),
    Type::I1.vector(4),
    Type::I32.vector(2),
    Type::I32.vector(16),
];
const ACCESS_SIZES: [u32; 4] = [1, 2, 4, 8];

pub fn list_actions(actions: &Actions) -> String {
    let legal: Vec<Type> = REGISTER_TYPES
        .into_iter()
        .filter(|&ty| ty != Type::VOID && actions.is_legal(ty))
        .collect();
    let mut text = String::from("Types\n");
    let all_types: Vec<Type> = SAMPLE_TYPES
        .into_iter()
        .chain(REGISTER_TYPES)
        .filter(|&ty| ty != Type::VOID)
        .collect();
    rows(&mut text, "", &all_types, |ty| {
        Some(format!("{:?}", actions.type_action(ty)))
    });

    text.push_str("\nOperations (Expand for the types that are not listed)\n");
    for &opcode in Opcode::ALL {
        rows(&mut text, &format!("{opcode:?}"), &legal, |ty| {
            operation(actions, opcode, ty)
        });
    }

    text.push_str("\nCondition codes that patterns select\n");
    rows(&mut text, "", &legal, |ty| {
        let fitting = Condition::ALL
            .iter()
            .filter(|(condition, _)| condition.is_float() == ty.element().is_float());
        words(
            fitting
                .filter(|&&(condition, _)| actions.has_condition(condition, ty))
                .map(|(_, name)| name),
        )
    });

    text.push_str("\nNarrow accesses, in bytes\n");
    let sizes = |is_legal: &dyn Fn(u32) -> bool| {
        words(ACCESS_SIZES.into_iter().filter(|&bytes| is_legal(bytes)))
    };
    for (name, extension) in [("ZExtLoad", Extension::Zero), ("SExtLoad", Extension::Sign)] {
        rows(&mut text, name, &legal, |ty| {
            sizes(&|bytes| actions.has_extending_load(ty, bytes, extension))
        });
    }
    rows(&mut text, "TruncStore", &legal, |ty| {
        sizes(&|bytes| actions.has_truncating_store(ty, bytes))
    });
    text
}

fn operation(actions: &Actions, opcode: Opcode, ty: Type) -> Option<String> {
    use crate::target::Action;
    match actions.operation(opcode, ty) {
        Action::Expand => None,
        Action::Promote(to) => Some(format!("Promote({to})")),
        action => Some(format!("{action:?}")),
    }
}

fn words(items: impl Iterator<Item = impl ToString>) -> Option<String> {
    Some(
        items
            .map(|item| item.to_string())
            .collect::<Vec<_>>()
            .join(" "),
    )
    .filter(|text| !text.is_empty())
}

/// A line for each answer, with the types that give it.
fn rows(text: &mut String, name: &str, types: &[Type], answer: impl Fn(Type) -> Option<String>) {
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for (ty, answer) in types
        .iter()
        .filter_map(|&ty| Some((ty.to_string(), answer(ty)?)))
    {
        match groups.iter_mut().find(|(known, _)| *known == answer) {
            Some((_, group)) => group.push(ty),
            None => groups.push((answer, vec![ty])),
        }
    }
    let name = if name.is_empty() {
        String::new()
    } else {
        format!("{name:<20}")
    };
    for (answer, types) in groups {
        let _ = writeln!(text, "  {name}{answer}: {}", types.join(", "));
    }
}
