//! Random C functions, called from rcc's code into gcc's and the other way round.
//!
//! Both sides are the same source, with the roles exchanged. Each value that crosses is a global
//! whose fields are compared on arrival, so a wrong one is named.

use fastrand::Rng;

use super::{Report, Setting, pick};

const FUNCTIONS: usize = 25;

const PRELUDE: &str = "#include <stdarg.h>
#include <stdio.h>
#define VECTOR(name, lane, bytes) typedef lane name __attribute__((vector_size(bytes)))
VECTOR(v16i8, char, 16); VECTOR(v4i32, int, 16); VECTOR(v4f32, float, 16); VECTOR(v2f64, double, 16);
VECTOR(v4i16, short, 8); VECTOR(v2f32, float, 8);
#define CHECK(got, sent) if ((got) != (sent)) printf(\"%s: %s\\n\", __func__, #sent)
#ifdef __clang__
#define OURS(name) name##_rcc
#define THEIRS(name) name##_gcc
#else
#define OURS(name) name##_gcc
#define THEIRS(name) name##_rcc
#endif
";

/// The first `PROMOTED` of these are the types that a variadic call would promote.
const SCALARS: &[&str] = &[
    "_Bool",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "float",
    "float",
    "int",
    "unsigned",
    "long",
    "long",
    "double",
    "double",
    "long double",
    "__int128",
];
const PROMOTED: usize = 7;
const VECTORS: &[(&str, usize)] = &[
    ("v16i8", 16),
    ("v4i32", 4),
    ("v4f32", 4),
    ("v2f64", 2),
    ("v4i16", 4),
    ("v2f32", 2),
];

const SCALABLE_LANES: &[&str] = &[
    "int8", "uint16", "int32", "uint64", "float16", "float32", "float64",
];
/// Enough for a tuple of four vectors of 512 bits.
const SCALABLE_BYTES: usize = 256;
const SCALABLE_PRELUDE: &str = "#include <arm_sve.h>
#include <string.h>
#define CHECK_BYTES(got, sent, bytes) if (memcmp(&got, &sent, bytes)) printf(\"%s: %s\\n\", __func__, #sent)
";
/// A callee saves some of these, and which depends on its signature.
const CLOBBERS: &[&str] = &[
    "z0", "z8", "z9", "z15", "z16", "z23", "z24", "p3", "p4", "p8", "p15", "x19",
];

#[derive(Clone)]
struct Type {
    name: String,
    /// An expression for its size, if it is scalable.
    scalable_bytes: Option<String>,
    /// The path from a value to each of its scalars, such as `.m1[2]`.
    leaves: Vec<String>,
}

impl Type {
    fn each_leaf(&self, mut statement: impl FnMut(&str) -> String) -> String {
        self.leaves.iter().map(|leaf| statement(leaf)).collect()
    }

    fn check(&self, got: &str, sent: &str) -> String {
        match &self.scalable_bytes {
            Some(bytes) => format!("  CHECK_BYTES({got}, {sent}, {bytes});\n"),
            None => self.each_leaf(|leaf| format!("  CHECK({got}{leaf}, {sent}{leaf});\n")),
        }
    }
}

struct Generator<'a> {
    random: &'a mut Rng,
    source: String,
    /// Statements that give the globals their values.
    setup: String,
    /// gcc does not align the stack for an over-aligned variadic argument.
    is_variadic: bool,
    has_sve: bool,
}

impl Generator<'_> {
    /// No variable can be scalable, so the name is that of a macro, which reads an array.
    fn scalable_global(&mut self, name: String) -> (Type, String) {
        let lane = pick(self.random, SCALABLE_LANES);
        let (ty, bytes) = match pick(self.random, &[0, 0, 1, 1, 1, 2, 3, 4]) {
            0 => ("svbool_t".into(), "svcntd()".into()),
            1 => (format!("sv{lane}_t"), "svcntb()".into()),
            count => (format!("sv{lane}x{count}_t"), format!("{count} * svcntb()")),
        };
        let letters: String = (0..SCALABLE_BYTES)
            .map(|_| self.random.alphanumeric())
            .collect();
        self.source += &format!(
            "extern char {name}_bytes[];\n#ifndef __clang__\n_Alignas(16) char {name}_bytes[] = \"{letters}\";\n#endif\n\
             #define {name} (*({ty} *){name}_bytes)\n"
        );
        let ty = Type {
            name: ty,
            scalable_bytes: Some(bytes),
            leaves: Vec::new(),
        };
        (ty, name)
    }

    /// A global that may be passed by name or returned.
    fn named_global(&mut self, name: String, scalars: &[&str]) -> (Type, String) {
        match self.has_sve && self.random.bool() {
            true => self.scalable_global(name),
            false => self.global(name, scalars),
        }
    }

    /// Statements that keep scalable values in registers from before a call until after it.
    fn survivors(&mut self, name: &str) -> [String; 2] {
        let [mut before, mut after] = [String::new(), String::new()];
        let count = if self.has_sve {
            pick(self.random, &[0, 2, 10])
        } else {
            0
        };
        for number in 0..count {
            let (ty, sent) = self.scalable_global(format!("{name}_kept{number}"));
            before += &format!("  {} kept{number} = {sent};\n", ty.name);
            after += &format!("  {} copy{number} = kept{number};\n", ty.name);
            after += &ty.check(&format!("copy{number}"), &sent);
        }
        [before, after]
    }

    fn clobbers(&mut self) -> String {
        if !self.has_sve {
            return String::new();
        }
        let clobber = |_| match pick(self.random, CLOBBERS) {
            name if name.starts_with('z') => {
                format!("  __asm__ volatile(\"mov {name}.b, 0\" ::: \"{name}\");\n")
            }
            name if name.starts_with('p') => {
                format!("  __asm__ volatile(\"pfalse {name}.b\" ::: \"{name}\");\n")
            }
            name => format!("  __asm__ volatile(\"mov {name}, 0\" ::: \"{name}\");\n"),
        };
        (0..6).map(clobber).collect()
    }
    fn simple_type(&mut self, scalars: &[&str]) -> Type {
        if self.random.u32(..6) != 0 {
            return Type {
                name: pick(self.random, scalars).into(),
                scalable_bytes: None,
                leaves: vec![String::new()],
            };
        }
        let (name, lanes) = pick(self.random, VECTORS);
        Type {
            name: name.into(),
            scalable_bytes: None,
            leaves: (0..lanes).map(|lane| format!("[{lane}]")).collect(),
        }
    }

    fn structure(&mut self, depth: u32) -> Type {
        let uniform = self
            .random
            .bool()
            .then(|| self.simple_type(&["float", "double", "long double", "long", "int"]));
        let mut members = String::new();
        let mut leaves = Vec::new();
        for member in 0..pick(self.random, &[1, 2, 2, 3, 4, 5]) {
            let ty =
                uniform
                    .clone()
                    .unwrap_or_else(|| match depth == 0 && self.random.u32(..6) == 0 {
                        true => self.structure(depth + 1),
                        false => self.simple_type(SCALARS),
                    });
            let length = pick(self.random, &[1, 1, 1, 1, 2, 3]);
            members += &format!(" {} m{member}[{length}];", ty.name);
            for index in 0..length {
                leaves.extend(
                    ty.leaves
                        .iter()
                        .map(|leaf| format!(".m{member}[{index}]{leaf}")),
                )
            }
        }
        let name = format!("struct s{}", self.source.len());
        let alignment = if !self.is_variadic && self.random.u32(..6) == 0 {
            "__attribute__((aligned(32)))"
        } else {
            ""
        };
        self.source += &format!("{name} {{{members} }} {alignment};\n");
        Type {
            name,
            scalable_bytes: None,
            leaves,
        }
    }

    fn global(&mut self, name: String, scalars: &[&str]) -> (Type, String) {
        let ty = if self.random.u32(..3) == 0 {
            self.structure(0)
        } else {
            self.simple_type(scalars)
        };
        self.source += &format!(
            "extern {} {name};\n#ifndef __clang__\n{0} {name};\n#endif\n",
            ty.name
        );
        self.setup += &ty.each_leaf(|leaf| {
            format!(
                "  {name}{leaf} = (__int128){} * {};\n",
                self.random.i64(..),
                self.random.i32(..)
            )
        });
        (ty, name)
    }

    /// Writes a callee, a function that passes its arguments on to the other side's callee, and a
    /// caller.
    fn function(&mut self, name: &str) {
        let named = pick(self.random, &[1, 3, 7, 12, 20]);
        let unnamed = pick(self.random, &[0, 0, 4, 14]);
        self.is_variadic = unnamed != 0;
        let scalars = |position| {
            if unnamed != 0 && position + 1 >= named {
                &SCALARS[PROMOTED..]
            } else {
                SCALARS
            }
        };
        let arguments: Vec<_> = (0..named + unnamed)
            .map(|position| match position < named {
                true => self.named_global(format!("{name}_{position}"), scalars(position)),
                false => self.global(format!("{name}_{position}"), scalars(position)),
            })
            .collect();
        let (result_type, result) = self.named_global(format!("{name}_result"), SCALARS);
        let list = |count, item: &dyn Fn(usize) -> String| {
            (0..count).map(item).collect::<Vec<_>>().join(", ")
        };
        let parameters = list(named, &|position| {
            format!("{} p{position}", arguments[position].0.name)
        });
        let returned = &result_type.name;
        let more = if unnamed == 0 { "" } else { ", ..." };

        let mut text = format!(
            "{returned} THEIRS({name})({parameters}{more}), THEIRS({name}_relay)({parameters});\n"
        );
        text += &format!("{returned} OURS({name})({parameters}{more}) {{\n");
        for (position, (ty, sent)) in arguments.iter().enumerate() {
            if position == named {
                text += &format!("  va_list list;\n  va_start(list, p{});\n", named - 1);
            }
            if position >= named {
                text += &format!("  {} p{position} = va_arg(list, {0});\n", ty.name);
            }
            text += &ty.check(&format!("p{position}"), sent);
        }
        text += &self.clobbers();
        let relayed = list(arguments.len(), &|position| {
            if position < named {
                format!("p{position}")
            } else {
                arguments[position].1.clone()
            }
        });
        text += &format!(
            "  return {result};\n}}\n\
             {returned} OURS({name}_relay)({parameters}) {{ return THEIRS({name})({relayed}); }}\n"
        );
        let sent = list(named, &|position| arguments[position].1.clone());
        let check = result_type.check("got", &result);
        let room = pick(
            self.random,
            &[
                "",
                "",
                "volatile int size = 40; volatile char room[size]; room[0] = 0;",
            ],
        );
        let [before, after] = self.survivors(name);
        text += &format!(
            "void OURS({name}_call)(void) {{ {room}\n{before}  {returned} got = THEIRS({name}_relay)({sent});\n{check}{after}}}\n"
        );
        self.source += &(text + &format!("void THEIRS({name}_call)(void);\n"));
        self.setup += &format!("  OURS({name}_call)();\n  THEIRS({name}_call)();\n");
    }
}

pub fn check(setting: Setting, random: &mut Rng) -> Report {
    let front_end_level = pick(random, &["-O0", "-O2"]);
    let mut generator = Generator {
        random,
        source: [
            PRELUDE,
            if setting.has_sve {
                SCALABLE_PRELUDE
            } else {
                ""
            },
        ]
        .concat(),
        has_sve: setting.has_sve,
        setup: String::new(),
        is_variadic: false,
    };
    for index in 0..FUNCTIONS {
        generator.function(&format!("f{index}"));
    }
    let text = format!(
        "{}#ifndef __clang__\nint main(void) {{\n{}  puts(\"done\");\n}}\n#endif\n",
        generator.source, generator.setup
    );

    let mut flags = vec![front_end_level, "-S"];
    flags.extend(setting.has_sve.then_some("-march=armv8.2-a+sve"));
    let module = setting.front_end(&text, &flags);
    // Where clang and gcc disagree about the convention, rcc must do as llc does.
    Report {
        checked: FUNCTIONS,
        failures: setting.compare_with_llc("signatures.ll", module, Some(text), b"done\n"),
    }
}
