//! Writes a module with a function for each form of each vendor intrinsic, and for a few of its
//! immediates.
//!
//! A function loads its operands from `%in` and stores its results at `%out`. A pointer leads
//! further into `%out`, so what an intrinsic stores is compared too. The `intrinsics` suite's
//! `runner.c` has the sizes.

pub mod dataflow;

use std::fmt::Write;

use rcc_codegen::select::Patterns;
use rcc_ir::{Features, VendorSignature};
use rcc_ir::{Kind, Type, VendorBehaviour, VendorIntrinsics, VendorRole};

use crate::trials::{FINITE_START, MEMORY_START};

const OPERAND_STRIDE: usize = 64;
/// A wider result is the only one.
const RESULT_STRIDE: usize = 32;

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
    if ty.is_scalable() {
        format!("<vscale x {} x {element}>", ty.lanes())
    } else if ty.is_vector() {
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
pub fn samples(role: VendorRole) -> Vec<i32> {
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
        VendorRole::Angle(least, step) => (least..360).step_by(step as usize).collect(),
        VendorRole::Scale => vec![1, 4, 8],
        VendorRole::Rounding => vec![4, 9, 10],
        VendorRole::Quieting => vec![4, 8],
        VendorRole::Width => vec![1, 2, 4, 8],
        _ => vec![0],
    };
    samples.dedup();
    samples
}

/// The `-mattr` list of these feature bits.
pub fn feature_list(patterns: &Patterns, bits: Features) -> String {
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

/// A form of an intrinsic, with one set of the features that enable it.
#[derive(Clone, Copy, PartialEq)]
pub struct Case {
    form: u16,
    pub name: &'static str,
    pub features: Features,
    pub traps: bool,
}

/// llc takes these forms only with a declaration, which the current form's calls rule out.
fn is_of_older_llvm(table: &VendorIntrinsics, case: &Case) -> bool {
    let signature = table.signature(case.form);
    let parameters = signature.parameters.iter().map(|(ty, _)| ty);
    let mut types = parameters.chain(signature.results);
    case.name == "aarch64.sve.rev"
        || case.name.contains(".vpdp") && signature.parameters[1].0 == signature.results[0]
        || case.name.contains(".avx512bf16.") && types.all(|ty| ty.element() != Type::BF16)
}

pub fn cases(patterns: &Patterns) -> Vec<Case> {
    let table = patterns.vendor.intrinsics;
    let mut cases = Vec::new();
    for (position, form) in (0..).zip(table.forms) {
        cases.extend([form.features, form.alternative].map(|features| Case {
            form: position,
            name: table.name(position),
            features,
            traps: form.behaviour == VendorBehaviour::Traps,
        }));
    }
    cases.dedup();
    cases.retain(|case| {
        !case.name.starts_with(VendorIntrinsics::INTERNAL) && !is_of_older_llvm(table, case)
    });
    cases
}

pub fn generate(patterns: &Patterns, cases: &[Case]) -> String {
    let table = patterns.vendor.intrinsics;
    let mut text = String::new();
    let mut trials = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let name = case.name;
        let parameters = table.signature(case.form).parameters;
        let counts = parameters.iter().map(|&(_, role)| samples(role).len());
        for sample in 0..counts.max().unwrap_or(1) {
            let id = format!("{name}.{number}.{sample}");
            // Predicates beyond the first eight need AVX.
            let features = if name.starts_with("x86.sse") && name.contains(".cmp.") && sample != 1 {
                "+avx".into()
            } else {
                feature_list(patterns, case.features)
            };
            let body = body(table, case.form, sample);
            writeln!(text, "define void @{id}(ptr %in, ptr %out) \"target-features\"=\"{features}\" {{\n{body}}}")
                .unwrap();
            if !case.traps {
                let types: Vec<_> = parameters.iter().map(|(ty, _)| ty.to_string()).collect();
                let label = format!("{id}({})", types.join(", "));
                let bytes = label.len() + 1;
                writeln!(
                    text,
                    "@name.{id} = private constant [{bytes} x i8] c\"{label}\\00\""
                )
                .unwrap();
                trials.extend([format!("ptr @name.{id}"), format!("ptr @{id}")]);
            }
        }
    }
    trials.push("ptr null".into());
    text + &format!(
        "@trials = constant [{} x ptr] [{}]\n",
        trials.len(),
        trials.join(", ")
    )
}

fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.element() == Type::I1
}

/// A mask of `lanes` lanes, from those of `value` and then zeros.
fn resized_mask(value: &str, from: u32, lanes: u32) -> String {
    let indices: Vec<_> = (0..lanes)
        .map(|lane| format!("i32 {}", lane.min(from)))
        .collect();
    let ty = format!("<{from} x i1>");
    format!(
        "shufflevector {ty} {value}, {ty} zeroinitializer, <{lanes} x i32> <{}>",
        indices.join(", ")
    )
}

/// Defines `%a{at}`. A mask comes from an integer, as it does in front ends.
fn load(ty: Type, at: usize, start: usize) -> String {
    let address = format!(
        "  %p{at} = getelementptr i8, ptr %in, i64 {}\n",
        start + at * OPERAND_STRIDE
    );
    if is_mask(ty) && ty.is_scalable() && ty != Type::NXV16I1 {
        // The bits between its lanes are whatever was loaded, and must not matter.
        let (whole, ty) = (spell(Type::NXV16I1), spell(ty));
        return format!(
            "{address}  %b{at} = load {whole}, ptr %p{at}\n  \
             %a{at} = call {ty} @llvm.aarch64.sve.convert.from.svbool({whole} %b{at})\n"
        );
    }
    if !is_mask(ty) || ty.is_scalable() {
        return format!("{address}  %a{at} = load {}, ptr %p{at}\n", spell(ty));
    }
    let bits = ty.lanes().max(8);
    let lanes = resized_mask(&format!("%m{at}"), bits, ty.lanes());
    format!(
        "{address}  %b{at} = load i{bits}, ptr %p{at}\n  %m{at} = bitcast i{bits} %b{at} to <{bits} x i1>\n  %a{at} = {lanes}\n"
    )
}

fn store(mut ty: Type, value: &str, at: usize) -> String {
    let mut text = format!(
        "  %q{at} = getelementptr i8, ptr %out, i64 {}\n",
        at * RESULT_STRIDE
    );
    let mut value = value.to_owned();
    if is_mask(ty) && ty.is_scalable() {
        let (whole, own) = (spell(Type::NXV16I1), spell(ty));
        text += &format!(
            "  %w{at} = call {whole} @llvm.aarch64.sve.convert.to.svbool({own} {value})\n"
        );
        (ty, value) = (Type::NXV16I1, format!("%w{at}"));
    } else if is_mask(ty) {
        let bits = ty.lanes().max(8);
        let lanes = resized_mask(&value, ty.lanes(), bits);
        text +=
            &format!("  %w{at} = {lanes}\n  %i{at} = bitcast <{bits} x i1> %w{at} to i{bits}\n");
        (ty, value) = (Type::integer(bits), format!("%i{at}"));
    }
    text + &format!("  store {} {value}, ptr %q{at}\n", spell(ty))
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
    // These leave it open which NaN they give, and what is in the inactive lanes.
    let is_loose = name.starts_with("aarch64.sve.") && name.ends_with(".u");
    let start = if is_loose { FINITE_START } else { 0 };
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
                memory += OPERAND_STRIDE;
                format!("ptr %a{at}")
            }
            // The bases of this access are small, so its offset must be the address.
            VendorRole::Value if ty == Type::I64 && name.ends_with(".scalar.offset") => {
                writeln!(text, "  %b{at} = getelementptr i8, ptr %out, i64 {memory}").unwrap();
                writeln!(text, "  %a{at} = ptrtoint ptr %b{at} to i64").unwrap();
                format!("i64 %a{at}")
            }
            _ if role.is_constant() => format!(
                "{spelt} {}",
                constant(ty, samples[(sample + at) % samples.len()])
            ),
            _ => {
                text += &load(ty, at, start);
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
    for (at, &ty) in signature.results.iter().enumerate().filter(|_| is_compared) {
        let value = if results.len() == 1 {
            "%r".to_owned()
        } else {
            format!("%r{at}")
        };
        if results.len() > 1 {
            writeln!(text, "  {value} = extractvalue {whole} %r, {at}").unwrap();
        }
        text += &match defined_bits(name, signature) {
            Some(bits) => {
                format!("  %low = trunc {} {value} to i{bits}\n", spell(ty))
                    + &store(Type::integer(bits), "%low", at)
            }
            None if is_loose => {
                let (mask, spelt) = (&arguments[0], spell(ty));
                format!("  %active = select {mask}, {spelt} {value}, {spelt} zeroinitializer\n")
                    + &store(ty, "%active", at)
            }
            None => store(ty, &value, at),
        };
    }
    text + "  ret void\n"
}
