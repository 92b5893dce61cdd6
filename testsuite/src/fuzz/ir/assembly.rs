//! Statements of inline assembly, with operands in every kind of place and as many as the registers
//! allow.
//!
//! Each mixes its inputs into a sum and derives its outputs from that. LLVM's builds get the same
//! computation as plain instructions, so they run on any target, and what LLVM makes of the
//! constraints does not matter.

use super::{Generator, Type, Value};

/// How one target spells the steps of a statement. `#` stands for the number of an operand.
///
/// Each list has the same length on every target, so that a seed makes the same choices for all.
struct Dialect {
    /// The two registers that the statement computes in.
    scratch: [&'static str; 2],
    /// The registers that operands and further clobbers may take.
    registers: &'static str,
    /// Constraints that allow memory, and a register too if one instruction can take both.
    flexible: &'static str,
    vector: &'static str,
    start: &'static str,
    /// These fetch an input, from a register or a constant, from memory and from a vector register.
    fetch: [&'static str; 3],
    mix: &'static str,
    step: &'static str,
    /// These write an output to the same kinds of place.
    put: [&'static str; 3],
    test_sign: &'static str,
    sign_flag: &'static str,
}

const X86_64: Dialect = Dialect {
    scratch: ["r10", "r11"],
    registers: "rax rbx rcx rdx rsi rdi r8 r9 r12 r13 r14 r15",
    flexible: "rm imr",
    vector: "x",
    start: "xorl %r10d, %r10d",
    fetch: ["movq ${#}, %r11"; 3],
    mix: "leaq (%r11,%r10,2), %r10",
    step: "incq %r10",
    put: ["movq %r10, ${#}"; 3],
    test_sign: "testq %r10, %r10",
    sign_flag: "{@ccs}",
};

const AARCH64: Dialect = Dialect {
    scratch: ["x9", "x10"],
    registers: "x0 x1 x2 x3 x4 x5 x8 x11 x16 x19 x20 x30",
    flexible: "m o",
    vector: "w",
    start: "mov x9, xzr",
    fetch: ["mov x10, ${#}", "ldr x10, ${#}", "fmov x10, ${#:d}"],
    mix: "add x9, x10, x9, lsl 1",
    step: "add x9, x9, 1",
    put: ["mov ${#}, x9", "str x9, ${#}", "fmov ${#:d}, x9"],
    test_sign: "cmp x9, 0",
    sign_flag: "{@ccmi}",
};

/// With these clobbered too, AArch64 has as few registers as x86-64.
const AARCH64_OTHERS: &str = "x6 x7 x12 x13 x14 x15 x18 x21 x22 x23 x24 x25 x26 x27 x28";

const WORD: Type = Type::integer(64);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Register,
    Memory,
    Vector,
}

struct Operand {
    constraint: String,
    place: Place,
    /// The value of an input, or the address of an operand in memory.
    argument: Option<String>,
}

/// A statement while its operands are chosen.
struct Statement {
    dialect: &'static Dialect,
    /// The registers that no clobber or operand has named.
    unnamed: Vec<&'static str>,
    /// How many more registers the statement can read, and how many it can write.
    readable: usize,
    writable: usize,
    outputs: Vec<Operand>,
    /// The inputs, each with its value.
    inputs: Vec<(Operand, Value)>,
}

impl Statement {
    fn take(&mut self, read: usize, written: usize) -> bool {
        let has_room = read <= self.readable && written <= self.writable;
        if has_room {
            self.readable -= read;
            self.writable -= written;
        }
        has_room
    }

    fn template(&self, has_flag: bool) -> String {
        let dialect = self.dialect;
        let spell = |forms: [&str; 3], operand: &Operand, position: usize| {
            forms[operand.place as usize].replace('#', &position.to_string())
        };
        let put = |(position, output)| spell(dialect.put, output, position);
        let outputs = || self.outputs.iter().enumerate();
        let is_tied = |position: usize| {
            self.inputs
                .iter()
                .any(|(input, _)| input.constraint == position.to_string())
        };
        let mut lines = vec![dialect.start.to_owned()];
        lines.extend(
            outputs()
                .filter(|&(position, it)| it.constraint.contains('&') && !is_tied(position))
                .map(put),
        );
        for (position, (input, _)) in
            (self.outputs.len() + usize::from(has_flag)..).zip(&self.inputs)
        {
            lines.extend([
                spell(dialect.fetch, input, position),
                dialect.mix.to_owned(),
            ]);
        }
        lines.extend(outputs().flat_map(|output| [dialect.step.to_owned(), put(output)]));
        lines.push(dialect.test_sign.to_owned());
        lines.join("; ")
    }
}

impl Generator {
    pub fn assembly(&mut self) {
        let dialect = if self.assembly_target == Some("aarch64") {
            &AARCH64
        } else {
            &X86_64
        };
        let mut unnamed: Vec<_> = dialect.registers.split(' ').collect();
        self.random.shuffle(&mut unnamed);
        let mut clobbers = unnamed.split_off(self.pick(&[2, 3, 5, 8, 12, 12]));
        clobbers.extend(dialect.scratch);
        if self.random.bool() && self.assembly_target == Some("aarch64") {
            clobbers.extend(AARCH64_OTHERS.split(' '));
        }
        clobbers.extend(self.one_in(4).then_some("memory"));

        let readable = unnamed.len();
        let writable = unnamed.len();
        let mut statement = Statement {
            dialect,
            unnamed,
            readable,
            writable,
            outputs: Vec::new(),
            inputs: Vec::new(),
        };
        for _ in 0..self.pick(&[1, 1, 2, 4, 9]) {
            self.add_output(&mut statement);
        }
        for _ in 0..self.pick(&[0, 1, 2, 3, 6, 14]) {
            self.add_input(&mut statement);
        }
        let has_flag = self.one_in(5);
        let keyword = self.pick(&["", "", "sideeffect"]);
        let values = match self.assembly_target {
            Some(_) => self.run_statement(&statement, keyword, &clobbers, has_flag),
            None => self.imitate_statement(&statement, has_flag),
        };
        // Some outputs stay unused, which may let the whole statement be deleted.
        for value in values {
            let is_dropped = self.one_in(5);
            self.available.push((value, is_dropped));
        }
    }

    /// A stack slot, perhaps a field of a larger one.
    fn assembly_slot(&mut self) -> String {
        let slot = self.fresh("%slot");
        self.slots += &format!("  {slot} = alloca [3 x i64]\n");
        let field = self.random.u32(..3);
        self.untyped(&format!("getelementptr i64, ptr {slot}, i64 {field}"))
    }

    /// Makes a constraint that names a register which no other operand has: either that register
    /// alone, or a set that includes it.
    fn named_register(&mut self, statement: &mut Statement) -> String {
        let own = statement
            .unnamed
            .pop()
            .expect("each named register is counted");
        let other = self.word(statement.dialect.registers);
        if self.random.bool() {
            format!("{{{own}}}")
        } else {
            format!("{{{other}}}{{{own}}}")
        }
    }

    fn add_output(&mut self, statement: &mut Statement) {
        let dialect = statement.dialect;
        let is_tied = self.one_in(3);
        let early = self.pick(&["", "", "&"]);
        let is_read = usize::from(is_tied || !early.is_empty());
        let (constraint, place, argument) = match self.random.u32(..8) {
            0 if statement.take(1, 1) => (
                format!("={early}{}", self.named_register(statement)),
                Place::Register,
                None,
            ),
            1 if statement.outputs.len() < 4 => {
                (format!("={early}{}", dialect.vector), Place::Vector, None)
            }
            2 => (
                format!("=*{}", self.word(dialect.flexible)),
                Place::Memory,
                Some(self.assembly_slot()),
            ),
            3..7 if statement.take(is_read, 1) => (format!("={early}r"), Place::Register, None),
            _ => ("=*m".to_owned(), Place::Memory, Some(self.assembly_slot())),
        };
        if is_tied {
            let value = self.operand(WORD);
            let constraint = statement.outputs.len().to_string();
            statement.inputs.push((
                Operand {
                    constraint,
                    place,
                    argument: Some(value.to_string()),
                },
                value,
            ));
        }
        let argument = argument.map(|address| format!("ptr elementtype(i64) {address}"));
        statement.outputs.push(Operand {
            constraint,
            place,
            argument,
        });
    }

    fn add_input(&mut self, statement: &mut Statement) {
        let dialect = statement.dialect;
        let value = self.operand(WORD);
        let direct = |constraint: &str, place| Operand {
            constraint: constraint.to_owned(),
            place,
            argument: Some(value.to_string()),
        };
        let operand = match self.random.u32(..10) {
            0 if statement.take(1, 1) => direct(&self.named_register(statement), Place::Register),
            1 if statement.inputs.len() < 8 => direct(dialect.vector, Place::Vector),
            2 | 3 => direct(self.word(dialect.flexible), Place::Memory),
            4..7 if statement.take(1, 0) => direct("r", Place::Register),
            kind => {
                let address = match kind {
                    7 if statement.take(1, 0) => self.assembly_field(),
                    _ => self.assembly_slot(),
                };
                perform!(self, "store {value}, ptr {address}, align 1");
                let argument = Some(format!("ptr elementtype(i64) {address}"));
                Operand {
                    constraint: "*m".to_owned(),
                    place: Place::Memory,
                    argument,
                }
            }
        };
        statement.inputs.push((operand, value));
    }

    /// Memory that is reached from a register: a part of the results, or an element of a table.
    fn assembly_field(&mut self) -> String {
        if self.random.bool() {
            return self.output(8);
        }
        let table = self.fresh(&format!("@{}", self.name));
        self.globals += &format!(
            "{table} = global [{} x i64] zeroinitializer\n",
            super::ROUNDS
        );
        self.untyped(&format!("getelementptr i64, ptr {table}, i64 %round"))
    }

    fn run_statement(
        &mut self,
        statement: &Statement,
        keyword: &str,
        clobbers: &[&str],
        has_flag: bool,
    ) -> Vec<Value> {
        let inputs = || statement.inputs.iter().map(|(input, _)| input);
        let mut constraints: Vec<_> = statement
            .outputs
            .iter()
            .map(|output| output.constraint.clone())
            .collect();
        constraints.extend(has_flag.then(|| format!("={}", statement.dialect.sign_flag)));
        constraints.extend(inputs().map(|input| input.constraint.clone()));
        constraints.extend(clobbers.iter().map(|name| format!("~{{{name}}}")));
        let arguments: Vec<_> = statement
            .outputs
            .iter()
            .chain(inputs())
            .filter_map(|it| it.argument.clone())
            .collect();
        let count = statement
            .outputs
            .iter()
            .filter(|output| output.argument.is_none())
            .count()
            + usize::from(has_flag);
        let ty = match count {
            0 => "void".to_owned(),
            1 => "i64".to_owned(),
            _ => format!("{{ {} }}", vec!["i64"; count].join(", ")),
        };
        let template = statement.template(has_flag);
        let call = format!(
            "call {ty} asm {keyword} \"{template}\", \"{}\"({})",
            constraints.join(","),
            arguments.join(", ")
        );
        let all = self.fresh("%v");
        perform!(
            self,
            "{}{call}",
            if count == 0 {
                String::new()
            } else {
                format!("{all} = ")
            }
        );

        let mut fields = 0..count;
        let addresses = statement
            .outputs
            .iter()
            .map(|output| output.argument.as_deref());
        let fetch = |address: Option<&str>| match address
            .and_then(|argument| argument.rsplit(' ').next())
        {
            Some(address) => define!(self, WORD, "load i64, ptr {address}"),
            None if count == 1 => Value {
                ty: WORD,
                name: all.clone(),
            },
            None => define!(
                self,
                WORD,
                "extractvalue {ty} {all}, {}",
                fields.next().expect("each has a field")
            ),
        };
        addresses
            .chain(has_flag.then_some(None))
            .map(fetch)
            .collect()
    }

    fn imitate_statement(&mut self, statement: &Statement, has_flag: bool) -> Vec<Value> {
        let mut sum = Value {
            ty: WORD,
            name: "0".to_owned(),
        };
        for (_, input) in &statement.inputs {
            let doubled = self.binary("shl", &sum, "1");
            sum = self.binary("add", &doubled, &input.name);
        }
        let mut values = Vec::new();
        for _ in &statement.outputs {
            sum = self.binary("add", &sum, "1");
            values.push(sum.clone());
        }
        values.extend(has_flag.then(|| self.binary("lshr", &sum, "63")));
        values
    }
}
