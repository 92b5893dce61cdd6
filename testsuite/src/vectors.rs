//! A function for each operation on each vector type.

use std::fmt::Write;

use crate::trials::FINITE_START;

const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
const FLOATS: [&str; 2] = ["float", "double"];

/// Each template makes `%r` from `%a` and `%b`, of the type `$T` with lanes of `$B` bits. `$(x)` is a
/// splat of `x`, and `$M` the type of a compare.
#[rustfmt::skip]
const ON_INTEGERS: &[(&str, &str)] = &[
    ("mul", "%r = mul $T %a, %b"),
    ("mul.constant", "%r = mul $T %a, $(37)"),
    ("udiv", "%d = or $T %b, $(1); %r = udiv $T %a, %d"),
    ("udiv.constant", "%r = udiv $T %a, $(7)"),
    ("sdiv.constant", "%r = sdiv $T %a, $(-11)"),
    ("urem.constant", "%r = urem $T %a, $(10)"),
    ("srem.constant", "%r = srem $T %a, $(8)"),
    ("divisible", "%m = srem $T %a, $(6); %c = icmp eq $T %m, $(0); %r = sext $M %c to $T"),
    ("select", "%c = icmp ule $T %a, %b; %x = xor $T %a, %b; %r = select $M %c, $T %x, $T %b"),
    ("select.sign", "%c = icmp slt $T %a, $(0); %n = sub $T $(0), %b; %r = select $M %c, $T %n, $T %b"),
    ("distance", "%h = call $T @llvm.umax($T %a, $T %b); %l = call $T @llvm.umin($T %a, $T %b); %r = sub $T %h, %l"),
    ("abs", "%r = call $T @llvm.abs($T %a, i1 false)"),
    ("ctpop", "%r = call $T @llvm.ctpop($T %a)"),
    ("ctlz", "%r = call $T @llvm.ctlz($T %a, i1 false)"),
    ("cttz", "%r = call $T @llvm.cttz($T %a, i1 false)"),
    ("bitreverse", "%r = call $T @llvm.bitreverse($T %a)"),
    ("rotate", "%r = call $T @llvm.fshl($T %a, $T %a, $T %b)"),
    ("rotate.constant", "%r = call $T @llvm.fshr($T %a, $T %a, $T $(3))"),
    ("sign", "%r = ashr $T %a, $($B-1)"),
];
const BINARY_ON_INTEGERS: [&str; 8] = [
    "smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat",
];
const UNARY_ON_FLOATS: [&str; 7] = [
    "fabs",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "round",
    "roundeven",
];

pub struct Case {
    pub operation: String,
    /// The lanes of the operands, and those of the result if they differ.
    pub lanes: String,
    source: String,
    result: String,
    body: String,
}

fn bits_of(lane: &str) -> u32 {
    match lane {
        "float" => 32,
        "double" => 64,
        _ => lane[1..].parse().unwrap(),
    }
}

impl Case {
    /// The wider of the two types has `width` bits. The template calls the result's type `$R`.
    pub fn new(operation: &str, [from, to]: [&str; 2], width: u32, template: &str) -> Self {
        let count = width / bits_of(from).max(bits_of(to));
        let [source, result] = [from, to].map(|lane| format!("<{count} x {lane}>"));
        let body = template
            .replace("$B-1", &(bits_of(from) - 1).to_string())
            .replace("$(", &format!("splat ({from} "))
            .replace("$M", &format!("<{count} x i1>"))
            .replace("$N", &count.to_string())
            .replace("$T", &source)
            .replace("$R", &result)
            .replace("; ", "\n");
        let lanes = if from == to {
            from.into()
        } else {
            format!("{from}>{to}")
        };
        Self {
            operation: operation.into(),
            lanes,
            source,
            result,
            body,
        }
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.operation, self.source).replace(['<', '>'], "") + " " + &self.lanes
    }

    fn function(&self) -> String {
        let Self {
            source,
            result,
            body,
            ..
        } = self;
        format!(
            "define void @\"{}\"(ptr %in, ptr %out) {{
               %p = getelementptr i8, ptr %in, i64 {FINITE_START}
               %q = getelementptr i8, ptr %p, i64 256
               %a = load {source}, ptr %p
               %b = load {source}, ptr %q
               {body}
               store {result} %r, ptr %out
               ret void
             }}\n",
            self.name()
        )
    }
}

pub fn module_of(cases: &[Case]) -> String {
    let mut text: String = cases.iter().map(Case::function).collect();
    let mut entries = String::new();
    for (index, case) in cases.iter().enumerate() {
        let name = case.name();
        writeln!(
            text,
            "@name{index} = private constant [{} x i8] c\"{name}\\00\"",
            name.len() + 1
        )
        .unwrap();
        write!(entries, "[2 x ptr] [ptr @name{index}, ptr @\"{name}\"], ").unwrap();
    }
    text + &format!(
        "@trials = constant [{} x [2 x ptr]] [{entries}[2 x ptr] zeroinitializer]\n",
        cases.len() + 1
    )
}

pub fn all(width: u32) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |operation: &str, lanes, template: &str| {
        cases.push(Case::new(operation, lanes, width, template))
    };
    for lane in INTEGERS {
        for (name, template) in ON_INTEGERS {
            add(name, [lane; 2], template);
        }
        for name in BINARY_ON_INTEGERS {
            add(
                name,
                [lane; 2],
                &format!("%r = call $T @llvm.{name}($T %a, $T %b)"),
            );
        }
        for shift in ["shl", "lshr", "ashr"] {
            let shifted = |amounts: &str| {
                format!("%n = and $T %b, $($B-1); {amounts}; %r = {shift} $T %a, %s")
            };
            let amounts = (0..width / bits_of(lane))
                .map(|it| format!("{lane} {}", (it * 3 + 1) % bits_of(lane)));
            let constants = amounts.collect::<Vec<_>>().join(", ");
            add(shift, [lane; 2], &shifted("%s = add $T %n, $(0)"));
            add(
                &format!("{shift}.uniform"),
                [lane; 2],
                &shifted("%s = shufflevector $T %n, $T poison, <$N x i32> zeroinitializer"),
            );
            add(
                &format!("{shift}.constants"),
                [lane; 2],
                &format!("%r = {shift} $T %a, <{constants}>"),
            );
        }
        for other in INTEGERS
            .into_iter()
            .filter(|&it| bits_of(it) < bits_of(lane))
        {
            add_resizes(&mut add, lane, other);
        }
    }
    for float in FLOATS {
        for name in UNARY_ON_FLOATS {
            add(
                name,
                [float; 2],
                &format!("%r = call $T @llvm.{name}($T %a)"),
            );
        }
        for integer in INTEGERS {
            add_conversions(&mut add, float, integer);
        }
    }
    cases
}

fn add_resizes<'a>(add: &mut impl FnMut(&str, [&'a str; 2], &str), wide: &'a str, narrow: &'a str) {
    let limit = 1_i64 << bits_of(narrow);
    add("zext", [narrow, wide], "%r = zext $T %a to $R");
    add("sext", [narrow, wide], "%r = sext $T %a to $R");
    add("trunc", [wide, narrow], "%r = trunc $T %a to $R");
    for (name, least, most) in [
        ("clamp.signed", -limit / 2, limit / 2 - 1),
        ("clamp.unsigned", 0, limit - 1),
    ] {
        let clamp = format!(
            "%l = call $T @llvm.smax($T %a, $T $({least})); %h = call $T @llvm.smin($T %l, $T $({most}))"
        );
        add(
            name,
            [wide, narrow],
            &format!("{clamp}; %r = trunc $T %h to $R"),
        );
    }
    for extension in ["zext", "sext"] {
        let extended = format!("%x = {extension} $T %a to $R; %y = {extension} $T %b to $R");
        add(
            &format!("mul.{extension}"),
            [narrow, wide],
            &format!("{extended}; %r = mul $R %x, %y"),
        );
    }
}

/// Floats are first brought into range, as a plain conversion needs.
fn add_conversions<'a>(
    add: &mut impl FnMut(&str, [&'a str; 2], &str),
    float: &'a str,
    integer: &'a str,
) {
    for sign in ['s', 'u'] {
        add(
            &format!("{sign}itofp"),
            [integer, float],
            &format!("%r = {sign}itofp $T %a to $R"),
        );
        add(
            &format!("fpto{sign}i.sat"),
            [float, integer],
            &format!("%r = call $R @llvm.fpto{sign}i.sat($T %a)"),
        );
        let limit = f64::from(bits_of(integer) - u32::from(sign == 's'))
            .exp2()
            .to_bits();
        let source = if sign == 's' { "%a" } else { "%m" };
        let bounded = format!(
            "%m = call $T @llvm.fabs($T %a); %c = fcmp olt $T %m, $({limit:#x}); %s = select $M %c, $T {source}, $T zeroinitializer"
        );
        add(
            &format!("fpto{sign}i"),
            [float, integer],
            &format!("{bounded}; %r = fpto{sign}i $T %s to $R"),
        );
    }
}

/// Shuffles by masks that are random, but often stay near to a regular one.
pub fn shuffles(width: u32) -> Vec<Case> {
    const MASKS: u64 = 40;
    let mut cases = Vec::new();
    for (lane, seed) in INTEGERS
        .into_iter()
        .chain(FLOATS)
        .flat_map(|lane| (0..MASKS).map(move |seed| (lane, seed)))
    {
        let mut random = fastrand::Rng::with_seed(seed * u64::from(width + bits_of(lane)));
        let count = width / bits_of(lane);
        let range = count * random.u32(1..=2);
        let run = (1 << random.u32(0..3)).min(count / 2);
        let [start, stride] = [random.u32(..range), random.u32(..5)];
        let block = 128 / bits_of(lane);
        let pattern: Vec<_> = (0..count).map(|_| random.u32(..range)).collect();
        let source = |it: u32| match seed % 5 {
            0 => pattern[(it / run) as usize] / run * run + it % run,
            1 => (start + it * stride) % range,
            2 => {
                pattern[it as usize] / count * count
                    + it / block * block
                    + pattern[it as usize] % block
            }
            3 => {
                pattern[(it % block) as usize] / count * count
                    + it / block * block
                    + pattern[(it % block) as usize] % block
            }
            _ => (it / 2 * stride + start) % count + it % 2 * (range - count),
        };
        let mask: Vec<_> = (0..count).map(|it| format!("i32 {}", source(it))).collect();
        let second = if seed % 7 == 0 {
            "zeroinitializer"
        } else {
            "%b"
        };
        let template = format!(
            "%r = shufflevector $T %a, $T {second}, <$N x i32> <{}>",
            mask.join(", ")
        );
        cases.push(Case::new(
            &format!("shuffle{seed}"),
            [lane; 2],
            width,
            &template,
        ));
    }
    cases
}
