//! Random files. The labels and names of a file are planned first, so that any statement can refer
//! forward to them.

use fastrand::Rng;

use super::Syntax;
use super::directives::{ATTRIBUTES, DATA, FILLS, OPEN_FILLS};
use super::expressions::Known;

pub const CONSTANTS: usize = 5;
/// The number of names that are assigned repeatedly, always with a value that is known at once.
pub const VARIABLES: usize = 2;
const ALIASES: usize = 3;
const LABELS: usize = 12;

/// The first `CODE_SECTIONS` hold code. Section 0 is chosen most often.
const SECTIONS: [&str; 4] = [
    ".text",
    ".section .other,\"ax\"",
    ".data",
    ".section .rodata",
];
const CODE_SECTIONS: usize = 2;

struct Label {
    name: String,
    section: usize,
    /// Once the label is defined, the number of statements of unknown size and changes of section
    /// before it. Two labels with the same number are a known distance apart.
    run: Option<u32>,
}

/// Something that the file must define exactly once.
#[derive(Clone, Copy)]
enum Definition {
    Label(usize),
    Constant(usize),
    Alias(usize),
}

pub struct Generator {
    pub syntax: Syntax,
    pub random: Rng,
    pub text: String,
    /// Which constants have a value that is known already.
    pub known_constants: [bool; CONSTANTS],
    /// Which constants, and which aliases, have a value that is not known at once.
    pub computed_constants: [bool; CONSTANTS],
    computed_aliases: [bool; ALIASES],
    /// How many of the constants an expression may name. It is all of them, except in the
    /// definition of one.
    pub usable_constants: usize,
    /// GNU as refuses `=` in the operands of an x86-64 instruction.
    pub avoids_equals_sign: bool,
    labels: Vec<Label>,
    section: usize,
    run: u32,
}

impl Generator {
    pub fn new(syntax: Syntax, mut random: Rng) -> Self {
        let label = |index| Label {
            name: if index < 9 {
                format!("l{index}")
            } else {
                format!(".L{index}")
            },
            section: random
                .usize(..2 * SECTIONS.len())
                .saturating_sub(SECTIONS.len()),
            run: None,
        };
        let labels = (0..LABELS).map(label).collect();
        Self {
            syntax,
            random,
            text: String::new(),
            known_constants: [false; CONSTANTS],
            computed_constants: [false; CONSTANTS],
            computed_aliases: [false; ALIASES],
            usable_constants: CONSTANTS,
            avoids_equals_sign: false,
            labels,
            section: 0,
            run: 0,
        }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        crate::fuzz::pick(&mut self.random, choices)
    }

    pub fn is_rare(&mut self) -> bool {
        self.random.u8(..12) == 0
    }

    pub fn line(&mut self, text: &str) {
        self.text.extend([text, "\n"]);
    }

    fn emit(&mut self, template: &str) {
        let text = self.fill(template);
        self.line(&text);
    }

    fn emit_one_of(&mut self, templates: &[&str]) {
        let template = self.pick(templates);
        self.emit(template);
    }

    pub fn file(mut self) -> String {
        if self.syntax == Syntax::Intel {
            self.line(".intel_syntax noprefix");
        }
        self.define_macros();
        self.emit(
            "v0 = `0..9`\n.set v1, `-200..200`\n.eqv formula, `v0 + 1|v0 * v1|. + 4`\n1:\n2:",
        );
        let labels = (0..LABELS).map(Definition::Label);
        let mut definitions: Vec<_> = labels
            .chain((0..CONSTANTS).map(Definition::Constant))
            .chain((0..ALIASES).map(Definition::Alias))
            .collect();
        self.random.shuffle(&mut definitions);
        let density = self.random.usize(2..6);
        for definition in definitions {
            for _ in 0..self.random.usize(..density) {
                self.statement(0);
            }
            self.define(definition);
        }
        self.emit("1:\n2:\n.comm common, `1..40``|, 8`\n.section .other,\"ax\"");
        self.emit(".section .merged,\"aM\",%progbits,`1|4|8|512`\n.skip `0..9`\n.Lmerged: .byte 1");
        self.text
    }

    fn define(&mut self, definition: Definition) {
        match definition {
            Definition::Label(index) => {
                self.switch_to(self.labels[index].section);
                if self.syntax == Syntax::AArch64 && self.section < CODE_SECTIONS {
                    // This aligns the label, so that it can be the target of a branch.
                    self.line("nop");
                    self.run += 1;
                }
                self.labels[index].run = Some(self.run);
                self.line(&format!("{}:", self.labels[index].name));
            }
            Definition::Constant(index) => {
                self.usable_constants = index;
                let template = self.pick(&[
                    "`known&255`",
                    "`0..200`",
                    "`number&255`",
                    "`small`",
                    "`difference`",
                ]);
                let value = self.fill(template);
                self.usable_constants = CONSTANTS;
                let is_formula = self.assign(&format!("n{index}"), &value);
                self.known_constants[index] = template.contains("known") || template.contains("..");
                self.computed_constants[index] = is_formula || !self.known_constants[index];
            }
            Definition::Alias(index) => {
                let earlier = format!("a{}`||+2`", index.saturating_sub(1));
                let templates = [
                    "`label`",
                    "`label``+|-``0..9`",
                    "`external``||+4`",
                    "`here`",
                    "`label`+(`small`)",
                    &earlier,
                ];
                // Only an alias of a symbol that is defined here can be global, as the first may
                // be. See `Generator::constant` for why a computed one is not given another name.
                let choices = if index == 0 {
                    2
                } else {
                    templates.len() - usize::from(self.computed_aliases[index - 1])
                };
                let template = self.pick(&templates[..choices]);
                let value = self.fill(template);
                let is_formula = self.assign(&format!("a{index}"), &value);
                self.computed_aliases[index] =
                    template.contains("small") || is_formula && template == earlier;
            }
        }
    }

    /// Returns whether the name has become a formula, which is worked out at each use.
    fn assign(&mut self, name: &str, value: &str) -> bool {
        let template = self.pick(&[
            "N = V",
            "N=V",
            "N = V",
            ".set N, V",
            ".set N, V",
            ".equ N,V",
            ".equiv N, V",
            ".eqv N, V",
        ]);
        // GNU as 2.40 may keep the first value that it has seen of a variable deep within a
        // formula.
        let template = if value.contains('v') && template.starts_with(".eqv") {
            "N = V"
        } else {
            template
        };
        self.line(&template.replace('N', name).replace('V', value));
        template.starts_with(".eqv")
    }

    fn switch_to(&mut self, section: usize) {
        if section != self.section {
            self.section = section;
            self.run += 1;
            self.line(SECTIONS[section]);
        }
    }

    /// Writes a random statement. `depth` counts the conditionals and other blocks around it.
    fn statement(&mut self, depth: u32) {
        let is_code = self.section < CODE_SECTIONS;
        let keeps_distances = match self.random.u8(..32) {
            0..9 if is_code => {
                let text = self.instruction();
                self.line(&text);
                self.syntax != Syntax::AArch64 && !text.contains("jmp")
            }
            9..14 if is_code => {
                let text = self.instruction_among(self.syntax.branches());
                self.line(&text);
                false
            }
            0..19 => {
                let template = self.pick(DATA);
                self.emit(template);
                !template.contains("leb")
            }
            19..22 => {
                self.emit_one_of(FILLS);
                false
            }
            22 => {
                self.open_fill();
                false
            }
            23 => {
                self.emit_one_of(&[
                    "`1|2`:",
                    "v`0|1` = `known&0xff`",
                    ".set v0, v0 + 1",
                    ".long formula",
                ]);
                true
            }
            24 => {
                self.emit_one_of(ATTRIBUTES);
                true
            }
            25..28 if depth < 2 => {
                self.block(depth + 1);
                false
            }
            _ => {
                self.use_macro();
                false
            }
        };
        self.run += u32::from(!keeps_distances);
    }

    pub fn instruction(&mut self) -> String {
        self.instruction_among(self.syntax.instructions())
    }

    fn instruction_among(&mut self, templates: &[&str]) -> String {
        let template = self.pick(templates);
        self.avoids_equals_sign = self.syntax != Syntax::AArch64;
        let text = self.fill(template);
        self.avoids_equals_sign = false;
        text
    }

    fn open_fill(&mut self) {
        if self.syntax != Syntax::AArch64 && self.is_rare() {
            self.emit(".nops `number&127``|, 0|, 4`");
        } else {
            self.emit_one_of(OPEN_FILLS);
        }
    }

    fn block(&mut self, depth: u32) {
        let parts: &[&str] = match self.random.u8(..8) {
            0 | 1 => &[
                "`.if|.ifne|.ifeq|.ifgt|.ifge|.iflt|.ifle` `known`",
                ".else",
                ".endif",
            ],
            2 => &[".if `known&1`", ".elseif `known&1`", ".else", ".endif"],
            3 => &[
                "`.ifdef|.ifndef|.ifnotdef` `l0|l1|n0|n1|a0|a1|e0|v0|never`",
                ".endif",
            ],
            4 => &[
                "`.ifb|.ifnb|.ifb x|.ifnb x|.ifeqs \"a\", \"\\141\"|.ifnes \"a\",\"b\"`",
                ".else",
                ".endif",
            ],
            5 => &[".rept `known&3`", ".endr"],
            6 => &[".subsection `1..2`", ".subsection 0"],
            _ => return self.pushed_section(depth),
        };
        for part in &parts[..parts.len() - 1] {
            self.emit(part);
            self.run += 1;
            for _ in 0..self.random.usize(1..3) {
                self.statement(depth);
            }
        }
        self.emit(parts[parts.len() - 1]);
    }

    fn pushed_section(&mut self, depth: u32) {
        let outer = std::mem::replace(&mut self.section, 1);
        self.run += 1;
        self.line(".pushsection .other,\"ax\"");
        for _ in 0..self.random.usize(1..4) {
            self.statement(depth);
        }
        self.line(".popsection");
        self.section = outer;
    }

    pub fn any_label(&mut self) -> String {
        self.labels[self.random.usize(..LABELS)].name.clone()
    }

    /// A label in the current section.
    pub fn near_label(&mut self) -> String {
        let near: Vec<_> = self
            .labels
            .iter()
            .filter(|label| label.section == self.section)
            .collect();
        self.random
            .choice(near)
            .map_or(".".into(), |label| label.name.clone())
    }

    /// Picks two places in one section. If their distance must be known now, nothing of unknown
    /// size lies between them.
    pub fn label_pair(&mut self, known: Known) -> Option<[String; 2]> {
        let here = Label {
            name: self.fill("`here`"),
            section: self.section,
            run: Some(self.run),
        };
        let usable = self
            .labels
            .iter()
            .chain([&here])
            .filter(|label| known == Known::AtEnd || label.run.is_some());
        let usable: Vec<_> = usable.collect();
        let first = self.random.choice(&usable)?;
        let is_partner = |other: &&&Label| {
            other.section == first.section && (known == Known::AtEnd || other.run == first.run)
        };
        let second = self
            .random
            .choice(usable.iter().filter(is_partner).collect::<Vec<_>>())?;
        Some([first.name.clone(), second.name.clone()])
    }
}
