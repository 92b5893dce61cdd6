//! Every row as text, in each mode and syntax. rcc must take what GNU as takes, with the same bytes,
//! and refuse what it refuses.

use std::collections::{BTreeMap, BTreeSet};

use rcc_codegen::machine::MachineOpcode;
use rcc_testsuite::{Scratch, Tool, rcc};
use rcc_x86_64::instructions::extensions::TABLE;
use rcc_x86_64::instructions::{Bank, Kind, Modes, ROWS, Row, Scheme, only_llvm, stem_and_suffix};

/// The room of one line.
const SLOT: usize = 32;
/// rcc stops after a few more errors than this.
const MAX_LINES: usize = 9000;

fn our_assembler() -> Tool {
    rcc().args(["as", "--target=x86_64"])
}

/// The bytes of each line, unless the assembler refuses it.
fn assemble(tool: &dyn Fn() -> Tool, header: &str, lines: &[String]) -> Vec<Option<Vec<u8>>> {
    let scratch = Scratch::default();
    let object = scratch.path("lines.o");
    let attempt = |refused: &BTreeSet<usize>| {
        let kept = lines.iter().enumerate().map(|(number, line)| {
            let line = if refused.contains(&number) { "" } else { line };
            format!("{line}; .org {}\n", (number + 1) * SLOT)
        });
        let source = format!("{header}\n{}", kept.collect::<String>());
        tool()
            .arg("-W")
            .arg(scratch.write("lines.s", source))
            .output(&object)
            .attempt()
    };
    let first = attempt(&BTreeSet::new());
    let number_in = |complaint: &str| complaint.split(':').nth(1)?.parse::<usize>().ok();
    let refused: BTreeSet<_> = first
        .stderr
        .lines()
        .filter_map(number_in)
        .map(|line| line - 2)
        .collect();
    let last = if refused.is_empty() {
        first
    } else {
        attempt(&refused)
    };
    assert_eq!(last.code, Some(0), "{}", last.stderr);
    let object = std::fs::read(object).unwrap();
    let slots = crate::text_section(&object).chunks(SLOT).enumerate();
    slots
        .map(|(number, bytes)| (!refused.contains(&number)).then(|| bytes.to_vec()))
        .collect()
}

/// Returns how many of the lines both assemblers take.
pub fn assert_agrees(flags: &[&str], header: &str, lines: &[String]) -> usize {
    let mut report = Vec::new();
    let mut taken = 0;
    for lines in lines.chunks(MAX_LINES) {
        let ours = assemble(&|| our_assembler().args(flags), header, lines);
        let theirs = assemble(
            &|| Tool::new("x86_64-linux-gnu-as").args(flags),
            header,
            lines,
        );
        assert_eq!((ours.len(), theirs.len()), (lines.len(), lines.len()));
        taken += theirs.iter().flatten().count();
        let shown =
            |bytes: &Option<Vec<u8>>| bytes.as_ref().map(|bytes| format!("{:02x?}", &bytes[..15]));
        for (line, (ours, theirs)) in lines.iter().zip(ours.iter().zip(&theirs)) {
            if ours != theirs {
                report.push(format!(
                    "{line}: {:?}, not {:?}",
                    shown(ours),
                    shown(theirs)
                ));
            }
        }
    }
    assert!(
        report.is_empty(),
        "{flags:?} {header}\n{}",
        report.join("\n")
    );
    taken
}

/// The rows that only LLVM has, or all the others.
fn rows_of_llvm(is_wanted: bool) -> impl Iterator<Item = &'static Row> {
    let numbered = ROWS.iter().zip(MachineOpcode::FIRST_OF_TARGET..);
    numbered.filter_map(move |(row, number)| {
        (only_llvm(MachineOpcode(number)) == is_wanted).then_some(row)
    })
}

/// One way of writing rows. `variant` chooses among registers, addresses and decorations.
#[derive(Clone, Copy)]
struct Style {
    bits: u8,
    is_intel: bool,
    variant: usize,
}

const VARIANTS: usize = 4;

impl Style {
    fn header(self) -> String {
        let syntax = if self.is_intel {
            ".intel_syntax noprefix"
        } else {
            ""
        };
        format!(".code{}; {syntax}", self.bits)
    }

    fn register(self, name: &str) -> String {
        format!("{}{name}", if self.is_intel { "" } else { "%" })
    }

    /// The upper registers come in turn, where there are any.
    fn number(self, position: usize, count: usize) -> usize {
        let count = if self.bits == 64 { count } else { 8 };
        (1 + position + 8 * ((self.variant + position) % 4) * self.variant.min(1)) % count
    }

    fn integer(self, bytes: u8, position: usize) -> String {
        let size = bytes.ilog2() as usize;
        self.register(&match self.number(position, 16) {
            number @ 8.. => format!("r{number}{}", ["b", "w", "d", ""][size]),
            number => {
                let letter = ["a", "c", "d", "b"][number % 4];
                format!(
                    "{}{letter}{}",
                    ["", "", "e", "r"][size],
                    if bytes == 1 { "l" } else { "x" }
                )
            }
        })
    }

    fn vector(self, row: &Row, bytes: u8, position: usize) -> String {
        let count = if row.form.scheme == Scheme::Evex {
            32
        } else {
            16
        };
        let letter = ["x", "y", "z"][usize::from(bytes / 32)];
        self.register(&format!("{letter}mm{}", self.number(position, count)))
    }

    fn memory(self, bytes: u8, offset: &str, base: &str, index: Option<String>) -> String {
        if !self.is_intel {
            return format!(
                "{offset}(%{base}{})",
                index.map_or(String::new(), |index| format!(",{index}"))
            );
        }
        let size = rcc_assembler::INTEL_SIZES
            .iter()
            .find(|(_, size)| *size == bytes);
        let size = size.map_or(String::new(), |(name, _)| format!("{name} ptr "));
        format!(
            "{size}{offset}[{base}{}]",
            index.map_or(String::new(), |index| format!("+{index}"))
        )
    }

    /// A register of the size of the row's addresses, by its name in 16 bits.
    fn pointer(self, row: &Row, name: &str, least_bits: u8) -> String {
        let bits = if row.form.address_bytes == 0 {
            self.bits
        } else {
            8 * row.form.address_bytes
        };
        format!(
            "{}{name}",
            ["", "e", "r"][usize::from(bits.max(least_bits) / 32)]
        )
    }

    fn address(self, row: &Row, bytes: u8) -> String {
        let offset = ["", "64", "-128", "8200"][self.variant];
        let base = self.pointer(row, ["bx", "bp"][self.variant % 2], 0);
        if row.form.broadcasts && self.variant == 3 {
            let element = if row.form.has_word_elements {
                2
            } else {
                4 << u8::from(row.form.is_wide)
            };
            return format!(
                "{}{{1to{}}}",
                self.memory(element, "8", &base, None),
                bytes / element
            );
        }
        let index = (self.variant == 2).then(|| self.register(&self.pointer(row, "si", 0)));
        self.memory(bytes, offset, &base, index)
    }

    fn operand(self, row: &Row, kind: Kind, position: usize) -> Option<String> {
        let star = if self.is_intel { "" } else { "*" };
        let dollar = if self.is_intel { "" } else { "$" };
        let wants_register =
            self.variant.is_multiple_of(3) && !(self.variant == 3 && row.form.broadcasts);
        Some(match kind {
            Kind::Integer(bytes) => self.integer(bytes, position),
            Kind::Vector(bytes) => self.vector(row, bytes, position),
            Kind::IntegerOrMemory(bytes, _) if wants_register => self.integer(bytes, position),
            Kind::VectorOrMemory(bytes, _) if wants_register => self.vector(row, bytes, position),
            Kind::Memory(bytes)
            | Kind::IntegerOrMemory(_, bytes)
            | Kind::VectorOrMemory(_, bytes) => self.address(row, bytes),
            Kind::Gathered(index, bytes) => self.memory(
                bytes,
                "64",
                &self.pointer(row, "bx", 32),
                Some(self.vector(row, index, position)),
            ),
            Kind::Implied(bytes, base) => {
                let name = ["bx", "", "", "si", "di"][base.0 as usize - 3];
                self.memory(bytes, "", &self.pointer(row, name, 0), None)
            }
            Kind::Absolute(_) => format!("{}:0x1234", self.register("fs")),
            Kind::IndirectRegister(bytes) => format!("{star}{}", self.integer(bytes, position)),
            Kind::IndirectMemory(bytes) => format!("{star}{}", self.address(row, bytes)),
            Kind::FarMemory(_) => format!("{star}{}", self.address(row, 0)),
            Kind::Immediate(bytes) => {
                let largest = i64::MAX >> (64 - 8 * bytes);
                format!("{dollar}{}", [1, 5, !largest, largest][self.variant])
            }
            Kind::Nibble => format!("{dollar}{}", self.variant),
            Kind::Label => ".".into(),
            Kind::Fixed(name) => name[usize::from(self.is_intel)..].into(),
            Kind::StackPosition => self.register("st(3)"),
            Kind::Special(Bank::Segment) => self.register("ds"),
            Kind::Special(bank) => {
                let letters = match bank {
                    Bank::Mask => "k",
                    Bank::Control => "cr",
                    Bank::Debug => "dr",
                    Bank::Test => "tr",
                    Bank::Bound => "bnd",
                    Bank::Tile => "tmm",
                    _ => "mm",
                };
                self.register(&format!("{letters}{}", (position + self.variant) % 4))
            }
            Kind::Condition | Kind::FlatStackRegister => return None,
        })
    }

    fn operands(self, row: &Row) -> String {
        let fields = row.fields.iter().enumerate();
        let mut operands: Vec<_> = fields
            .filter_map(|(position, field)| self.operand(row, field.kind, position))
            .collect();
        if row.form.scheme == Scheme::Evex {
            let is_gather = row
                .fields
                .iter()
                .any(|field| matches!(field.kind, Kind::Gathered(..)));
            if is_gather || self.variant == 1 {
                operands[0] += &format!("{{{}}}", self.register("k5"));
            }
        }
        if !self.is_intel && !row.form.keeps_order {
            operands.reverse();
        }
        operands.join(", ")
    }

    /// The name that asks for just this row, as far as the syntax has one.
    fn name(self, row: &Row) -> String {
        let (stem, suffix) = stem_and_suffix(row);
        let hint = match row.form.scheme {
            Scheme::Evex => "{evex} ",
            _ if row.form.needs_hint => "{vex} ",
            _ => "",
        };
        let suffix = if self.is_intel { "" } else { suffix };
        format!(
            "{hint}{}{suffix}",
            stem.replace('?', ["ne", "b", "s", "le"][self.variant])
        )
    }

    fn line(self, row: &Row) -> String {
        format!("{} {}", self.name(row), self.operands(row))
    }

    fn rows(self) -> impl Iterator<Item = &'static Row> {
        let has_wide_register = |row: &Row| {
            let is_wide = |kind| {
                matches!(
                    kind,
                    Kind::Integer(8) | Kind::IntegerOrMemory(8, _) | Kind::IndirectRegister(8)
                )
            };
            row.fields
                .iter()
                .any(|field| is_wide(field.kind) || field.kind == Kind::Fixed("%rax"))
        };
        // Outside 64-bit mode, Intel syntax would take those registers for symbols.
        let is_readable = move |row: &Row| match self.bits {
            64 => !self.is_intel || row.form.modes != Modes::Not64,
            _ => {
                !self.is_intel
                    || row.form.modes != Modes::Only64
                        && row.form.address_bytes != 8
                        && !has_wide_register(row)
            }
        };
        rows_of_llvm(false)
            .filter(move |row| !row.is_pseudo && !row.mnemonic.contains(' ') && is_readable(row))
    }
}

const PLAIN: Style = Style {
    bits: 64,
    is_intel: false,
    variant: 0,
};

#[test]
fn every_row_assembles_as_in_gnu_as() {
    for bits in [64, 32, 16] {
        for is_intel in [false, true] {
            let styles = (0..VARIANTS).map(|variant| Style {
                bits,
                is_intel,
                variant,
            });
            let lines = styles.flat_map(|style| style.rows().map(move |row| style.line(row)));
            let lines = Vec::from_iter(BTreeSet::from_iter(lines));
            let kind = if bits == 64 { "--64" } else { "--32" };
            let taken = assert_agrees(
                &[kind],
                &Style {
                    bits,
                    is_intel,
                    variant: 0,
                }
                .header(),
                &lines,
            );
            assert!(
                taken > lines.len() * 3 / 4,
                "only {taken} of {} lines are taken",
                lines.len()
            );
        }
    }
}

#[test]
fn rounding_and_zeroing_are_taken_where_gnu_as_takes_them() {
    let style = Style {
        is_intel: true,
        ..PLAIN
    };
    let mut lines = BTreeSet::new();
    for row in style.rows().filter(|row| row.form.scheme == Scheme::Evex) {
        let line = style.line(row);
        lines.insert(line.replacen(',', "{k1}{z},", 1));
        for rounding in ["{sae}", "{ru-sae}"] {
            lines.insert(match line.strip_suffix(", 1") {
                Some(registers) => format!("{registers}, {rounding}, 1"),
                None => format!("{line}, {rounding}"),
            });
        }
    }
    assert!(assert_agrees(&[], &style.header(), &Vec::from_iter(lines)) > 1000);
}

/// A name that differs from a row's by a last letter is often another instruction, as `vcvtph2psx`
/// and `shrd` are.
#[test]
fn no_mnemonic_is_taken_for_another() {
    for is_intel in [false, true] {
        let style = Style { is_intel, ..PLAIN };
        let by_name: BTreeMap<_, _> = style
            .rows()
            .map(|row| (style.name(row), style.operands(row)))
            .collect();
        let mut lines = Vec::new();
        for (name, operands) in by_name {
            let longer = "bwlqxyzstd".chars().map(|letter| format!("{name}{letter}"));
            let names = longer.chain([name[..name.len() - 1].to_owned()]);
            lines.extend(names.map(|name| format!("{name} {operands}")));
        }
        let is_llvms =
            |line: &String| rows_of_llvm(true).any(|row| line.starts_with(stem_and_suffix(row).0));
        lines.retain(|line| !is_llvms(line));
        // GNU as overlooks a wrong suffix here and there, which rcc need not do.
        let results = lines
            .chunks(MAX_LINES)
            .flat_map(|lines| assemble(&our_assembler, &style.header(), lines));
        let taken = lines
            .iter()
            .zip(results)
            .filter_map(|(line, bytes)| bytes.map(|_| line.clone()));
        assert!(assert_agrees(&[], &style.header(), &Vec::from_iter(taken)) > 100);
    }
}

#[test]
fn spellings_of_llvm_assemble_as_in_llvm_mc() {
    for is_intel in [false, true] {
        let style = Style { is_intel, ..PLAIN };
        let mut lines: Vec<_> = rows_of_llvm(true).map(|row| style.line(row)).collect();
        // llvm-mc exchanges the two registers of this instruction.
        lines.retain(|line| !line.starts_with("urdmsr") || line.matches('r').count() < 4);
        let llvm_mc =
            || Tool::new("llvm-mc-22").args(["-triple=x86_64-linux-gnu", "-filetype=obj"]);
        let ours = assemble(&our_assembler, &style.header(), &lines);
        assert!(ours.iter().all(Option::is_some));
        let theirs = assemble(&llvm_mc, &style.header(), &lines);
        for (line, (ours, theirs)) in lines.iter().zip(ours.iter().zip(&theirs)) {
            assert_eq!(ours, theirs, "{line}");
        }
    }
}

/// One row stands for all that have the same stem, prefix, length and requirement.
fn samples_of_requirements(style: Style, most: usize) -> Vec<String> {
    let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
    for row in style.rows() {
        let form = &row.form;
        let group = groups
            .entry((
                row.requirement,
                form.scheme as u8,
                form.length,
                form.has_one_length,
            ))
            .or_default();
        group
            .entry(stem_and_suffix(row).0)
            .or_insert_with(|| style.line(row));
    }
    groups
        .into_values()
        .flat_map(|group| group.into_values().take(most))
        .collect()
}

#[test]
fn processors_have_the_instructions_that_gnu_as_gives_them() {
    let lines = samples_of_requirements(Style { bits: 16, ..PLAIN }, 8);
    for (name, _) in TABLE.processors.iter().filter(|(name, _)| *name != "iamcu") {
        assert!(assert_agrees(&["--32"], &format!(".code16; .arch {name}"), &lines) > 0);
    }
}

#[test]
fn extensions_switch_the_instructions_that_gnu_as_switches() {
    let lines = samples_of_requirements(PLAIN, 1);
    let public = TABLE
        .extensions
        .iter()
        .filter(|it| !it.is_internal)
        .map(|it| it.name);
    for name in public.chain(["sse4", "tsx", "abm"]) {
        assert!(assert_agrees(&[&format!("-march=generic64+{name}")], "", &lines) > 0);
        assert!(assert_agrees(&[], &format!(".arch .no{name}"), &lines) < lines.len());
    }
}
