//! Writes a module with a function for each form of each vendor intrinsic, and for a few of its
//! immediates.
//!
//! A function loads its operands from `%in` and stores its results at `%out`, 32 bytes apart. A
//! pointer leads further into `%out`, so what an intrinsic stores is compared too. The `intrinsics`
//! suite's `runner.c` has the sizes.

use std::fmt::Write;

use rcc_codegen::select::Patterns;
use rcc_ir::VendorSignature;
use rcc_ir::{Kind, Type, VendorBehaviour, VendorIntrinsics, VendorRole};

use crate::trials::MEMORY_START;

const STRIDE: usize = 32;
const POINTER_STRIDE: usize = 64;

/// The tables do not tell a result that is a pointer from an integer.
const GIVING_POINTERS: &[&str] = &[
    "aarch64.addg",
    "aarch64.gcsss",
    "aarch64.irg",
    "aarch64.ldg",
    "aarch64.mops.memset.tag",
];

fn spell(ty: Type) -> String {
    let element = match (ty.kind(), ty.element_bits()) {
        (Kind::Integer, bits) => format!("i{bits}"),
        (Kind::BrainFloat, _) => "bfloat".into(),
        (_, 16) => "half".into(),
        (_, 32) => "float".into(),
        _ => "double".into(),
    };
    if ty.is_vector() {
        format!("<{} x {element}>", ty.lanes())
    } else {
        element
    }
}

fn constant(ty: Type, number: i32) -> String {
    if ty.is_vector() {
        format!("splat ({} {number})", spell(ty.element()))
    } else {
        number.to_string()
    }
}

/// The values with which a constant parameter is tried: both ends, and a few between.
fn samples(role: VendorRole) -> Vec<i32> {
    let mut samples = match role {
        VendorRole::Immediate(least, most) => {
            let part = |share: i64| {
                (i64::from(least) + (i64::from(most) - i64::from(least)) * share / 255) as i32
            };
            if most - least > 64 {
                [0, 0x1b, 0x46, 0xa1, 255].map(part).into()
            } else {
                [0, 0xa1, 255].map(part).into()
            }
        }
        VendorRole::Scale => vec![1, 4, 8],
        VendorRole::Width => vec![1, 2, 4, 8],
        _ => vec![0],
    };
    samples.dedup();
    samples
}

/// The `-mattr` list of these feature bits.
pub fn feature_list(patterns: &Patterns, bits: u64) -> String {
    let needed = patterns
        .vendor
        .features
        .iter()
        .filter(|feature| feature.bit & bits != 0);
    needed
        .map(|feature| format!("+{}", feature.name))
        .collect::<Vec<_>>()
        .join(",")
}

pub fn generate(patterns: &Patterns) -> String {
    let table = patterns.vendor.intrinsics;
    let mut text = String::new();
    let mut trials = String::new();
    let mut count = 0;
    for (position, form) in (0..).zip(table.forms) {
        let name = table.name(position);
        let parameters = table.signature(position).parameters;
        if name.starts_with(VendorIntrinsics::INTERNAL) {
            continue;
        }
        for sample in 0..parameters
            .iter()
            .map(|&(_, role)| samples(role).len())
            .max()
            .unwrap_or(1)
        {
            let id = format!("{position}_{sample}");
            let features = feature_list(patterns, form.features);
            // Predicates beyond the first eight need AVX.
            let features = if name.starts_with("x86.sse") && name.contains(".cmp.") && sample != 1 {
                "+avx".into()
            } else {
                features
            };
            let body = body(table, position, sample);
            writeln!(text, "define void @f{id}(ptr %in, ptr %out) \"target-features\"=\"{features}\" {{\n{body}}}")
                .unwrap();
            if form.behaviour != VendorBehaviour::Traps {
                let types: Vec<_> = parameters.iter().map(|(ty, _)| ty.to_string()).collect();
                let label = format!("f{id} {name}({})", types.join(", "));
                writeln!(
                    text,
                    "@n{id} = private constant [{} x i8] c\"{label}\\00\"",
                    label.len() + 1
                )
                .unwrap();
                write!(trials, "ptr @n{id}, ptr @f{id}, ").unwrap();
                count += 2;
            }
        }
    }
    text + &format!(
        "@trials = constant [{} x ptr] [{trials}ptr null]\n",
        count + 1
    )
}

/// How many bits of the result are defined, if LLVM leaves the others undefined, as it does for
/// sums across narrow lanes.
fn defined_bits(name: &str, signature: &VendorSignature) -> Option<u32> {
    let is_across = name.starts_with("aarch64.neon.s") && name.ends_with('v');
    let bits = is_across
        .then(|| signature.parameters[0].0.element_bits() << u32::from(name.ends_with("lv")))?;
    (bits < signature.results[0].bits()).then_some(bits)
}

fn body(table: &VendorIntrinsics, form: u16, sample: usize) -> String {
    let name = table.name(form);
    let signature = table.signature(form);
    let mut text = String::new();
    let mut arguments = Vec::new();
    let mut memory = MEMORY_START;
    for (at, &(ty, role)) in signature.parameters.iter().enumerate() {
        let spelt = spell(ty);
        let samples = samples(role);
        if role == VendorRole::Width {
            let width = format!("ptr elementtype(i{})", 8 * samples[sample]);
            arguments
                .iter_mut()
                .for_each(|argument: &mut String| *argument = argument.replace("ptr", &width));
            continue;
        }
        arguments.push(match role {
            VendorRole::Pointer => {
                writeln!(text, "  %a{at} = getelementptr i8, ptr %out, i64 {memory}").unwrap();
                memory += POINTER_STRIDE;
                format!("ptr %a{at}")
            }
            _ if role.is_constant() => format!(
                "{spelt} {}",
                constant(ty, samples[(sample + at) % samples.len()])
            ),
            _ => {
                writeln!(
                    text,
                    "  %p{at} = getelementptr i8, ptr %in, i64 {}",
                    at * STRIDE
                )
                .unwrap();
                writeln!(text, "  %a{at} = load {spelt}, ptr %p{at}").unwrap();
                if role == VendorRole::Offset {
                    writeln!(text, "  %o{at} = and {spelt} %a{at}, {}", constant(ty, 15)).unwrap();
                }
                format!(
                    "{spelt} %{}{at}",
                    if role == VendorRole::Offset { 'o' } else { 'a' }
                )
            }
        });
    }
    let results: Vec<_> = signature.results.iter().map(|&ty| spell(ty)).collect();
    let gives_pointer = GIVING_POINTERS.contains(&name);
    let (target, whole) = match &results[..] {
        [] => ("", "void".to_owned()),
        _ if gives_pointer => ("%pointer = ", "ptr".to_owned()),
        [only] => ("%r = ", only.clone()),
        _ => ("%r = ", format!("{{ {} }}", results.join(", "))),
    };
    writeln!(
        text,
        "  {target}call {whole} @llvm.{name}({})",
        arguments.join(", ")
    )
    .unwrap();
    if gives_pointer {
        // Addresses differ between builds, but distances do not.
        text += "  %end = ptrtoint ptr %pointer to i64\n  %start = ptrtoint ptr %out to i64\n";
        text += "  %r = sub i64 %end, %start\n";
    }
    let is_compared = table.forms[usize::from(form)].behaviour != VendorBehaviour::Varies;
    for (at, ty) in results.iter().enumerate().filter(|_| is_compared) {
        let value = if results.len() == 1 {
            "%r".to_owned()
        } else {
            format!("%r{at}")
        };
        if results.len() > 1 {
            writeln!(text, "  {value} = extractvalue {whole} %r, {at}").unwrap();
        }
        let (ty, value) = match defined_bits(name, signature) {
            Some(bits) => {
                writeln!(text, "  %low = trunc {ty} {value} to i{bits}").unwrap();
                (&format!("i{bits}"), "%low".to_owned())
            }
            None => (ty, value),
        };
        writeln!(
            text,
            "  %q{at} = getelementptr i8, ptr %out, i64 {}\n  store {ty} {value}, ptr %q{at}",
            at * STRIDE
        )
        .unwrap();
    }
    text + "  ret void\n"
}
