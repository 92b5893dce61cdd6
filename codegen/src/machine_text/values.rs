//! The syntax of numbers, lists, registers and references.

use rcc_ir::{BlockId, SlotId, SymbolId};

use super::{Parsed, Parser, Printer, Syntax};
use crate::machine::{Bank, Class, Reference, Register, RegisterSet, Virtual};

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Syntax for $type {
            fn print(&self, printer: &mut Printer) {
                printer.write(self);
            }

            fn parse(parser: &mut Parser) -> Parsed<Self> {
                parser.number()
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, u128, i32, i64, f32);

impl Syntax for bool {
    fn print(&self, printer: &mut Printer) {
        printer.write(self);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        Ok(parser.one_of(&["true", "false"])? == "true")
    }
}

/// The quarters, lowest one first, are written as one hexadecimal number.
impl Syntax for [u128; 4] {
    fn print(&self, printer: &mut Printer) {
        let highest = self.iter().rposition(|&quarter| quarter != 0).unwrap_or(0);
        printer.write(format_args!("{:#x}", self[highest]));
        for quarter in self[..highest].iter().rev() {
            printer.write(format_args!("{quarter:032x}"));
        }
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        parser.expect("0x")?;
        let quarter = |digits| u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        match parser
            .tail()
            .rchunks(32)
            .map(quarter)
            .collect::<Option<Vec<_>>>()
        {
            Some(given) if (1..=4).contains(&given.len()) => Ok(std::array::from_fn(|position| {
                *given.get(position).unwrap_or(&0)
            })),
            _ => parser.fail("expected up to 128 hexadecimal digits"),
        }
    }
}

impl Syntax for String {
    fn print(&self, printer: &mut Printer) {
        printer.quoted(self.as_bytes());
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        Self::from_utf8(parser.quoted()?).or_else(|_| parser.fail("this string is not UTF-8"))
    }
}

impl<T: Syntax> Syntax for Vec<T> {
    fn print(&self, printer: &mut Printer) {
        printer
            .write("[")
            .separated(self, |printer, item| item.print(printer))
            .write("]");
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let mut items = Self::new();
        parser.delimited("[", "]", |parser| {
            parser.parse().map(|item| items.push(item))
        })?;
        Ok(items)
    }
}

impl<T: Syntax> Syntax for Option<T> {
    fn print(&self, printer: &mut Printer) {
        match self {
            Some(value) => printer.print(value),
            None => printer.write("null"),
        };
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        if parser.eat_word("null") {
            Ok(None)
        } else {
            parser.parse().map(Some)
        }
    }
}

impl Syntax for Virtual {
    fn print(&self, printer: &mut Printer) {
        printer.write('%').write(self.0);
    }

    /// The register gets a provisional class, since the text states its class only where it is
    /// defined.
    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let number = parser.index("%")?;
        let classes = &mut parser.function.classes.raw;
        classes.resize(
            classes.len().max(number as usize + 1),
            Class {
                bank: Bank::INTEGER,
                bytes: 8,
            },
        );
        Ok(Self(number))
    }
}

/// Starts the name of a scalable class.
const SCALABLE_PREFIX: &str = "nx";

impl Syntax for Class {
    fn print(&self, printer: &mut Printer) {
        let bank = printer.context.target.registers().bank(self.bank);
        let prefix = if self.is_scalable() {
            SCALABLE_PREFIX
        } else {
            ""
        };
        printer
            .write(prefix)
            .write(bank.name)
            .write(8 * u32::from(self.least_bytes()));
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        parser.offset();
        for (bank, known) in parser.context.target.registers().each_bank() {
            for (prefix, mark) in [("", 0), (SCALABLE_PREFIX, Self::SCALABLE)] {
                let name = [prefix, known.name].concat();
                if parser.sees(&name) {
                    let bits = parser.index(&name)?;
                    let mut classes = known.sizes.iter().map(|&bytes| Self { bank, bytes });
                    let class = classes.find(|it| {
                        it.bytes & Self::SCALABLE == mark && 8 * u32::from(it.least_bytes()) == bits
                    });
                    return class.map_or_else(|| parser.fail("no register has this size"), Ok);
                }
            }
        }
        parser.fail("expected a register class, such as gpr64 or fpr128")
    }
}

impl Syntax for Register {
    fn print(&self, printer: &mut Printer) {
        let file = printer.context.target.registers();
        match self.as_virtual() {
            Some(register) => printer.print(&register),
            None => printer.write('$').write(file.name(*self)),
        };
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        if parser.sees("%") {
            return parser.parse::<Virtual>().map(Self::from);
        }
        parser.expect("$")?;
        let name = parser.tail();
        let found = parser
            .context
            .target
            .registers()
            .all()
            .find(|(_, known)| known.as_bytes() == name);
        found.map_or_else(
            || parser.fail("the target has no register of this name"),
            |(register, _)| Ok(register),
        )
    }
}

/// A run of registers is written as `first - last`. Bits that stand for no register are left out.
impl Syntax for RegisterSet {
    fn print(&self, printer: &mut Printer) {
        let count = printer.context.target.registers().names.len();
        let registers: Vec<_> = self
            .iter()
            .filter(|register| (register.0 as usize) < count)
            .collect();
        printer
            .write("[")
            .separated(
                registers.chunk_by(|a, b| a.0 + 1 == b.0),
                |printer, run| match run {
                    [first, _, _, .., last] => _ = printer.print(first).write(" - ").print(last),
                    _ => _ = printer.separated(run, |printer, register| register.print(printer)),
                },
            );
        printer.write("]");
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let mut set = Self::EMPTY;
        parser.delimited("[", "]", |parser| {
            let first = parser.tracked_register()?;
            let last = if parser.eat("-") {
                parser.tracked_register()?
            } else {
                first
            };
            for number in first.0..=last.0 {
                set.insert(Register(number));
            }
            Ok(())
        })?;
        Ok(set)
    }
}

impl Parser<'_> {
    pub fn tracked_register(&mut self) -> Parsed<Register> {
        let register: Register = self.parse()?;
        self.require(
            register.is_tracked_physical(),
            "expected an ordinary physical register",
        )
        .map(|()| register)
    }
}

impl Syntax for BlockId {
    fn print(&self, printer: &mut Printer) {
        printer.write("%bb.").write(self.0);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let block = Self(parser.index("%bb.")?);
        parser.named_blocks.push((block, parser.token));
        Ok(block)
    }
}

impl Syntax for SlotId {
    fn print(&self, printer: &mut Printer) {
        printer.write("%stack.").write(self.0);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        parser
            .known_index("%stack.", parser.function.frame.slots.len())
            .map(Self)
    }
}

impl Syntax for SymbolId {
    fn print(&self, printer: &mut Printer) {
        let module = printer.context.module;
        printer.name('@', &module.symbols[*self].name);
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let name = parser.name("@")?;
        let found = parser.names.symbols.get(&*name).copied();
        found.map_or_else(
            || parser.fail(format!("the module has no '@{}'", name.escape_ascii())),
            Ok,
        )
    }
}

impl Syntax for Reference {
    fn print(&self, printer: &mut Printer) {
        let function = printer.function;
        match *self {
            Self::Symbol(symbol) => printer.print(&symbol),
            Self::Runtime(position) => {
                printer.name('&', function.runtime_names[position as usize].as_bytes())
            }
            Self::Constant(position) => printer.write("%const.").write(position),
            Self::JumpTable(position) => printer.write("%jump-table.").write(position),
        };
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        if parser.sees("%const.") {
            parser
                .known_index("%const.", parser.function.constants.len())
                .map(Self::Constant)
        } else if parser.sees("%jump-table.") {
            parser
                .known_index("%jump-table.", parser.function.jump_tables.len())
                .map(Self::JumpTable)
        } else if parser.sees("&") {
            let name = String::from_utf8(parser.name("&")?)
                .or_else(|_| parser.fail("this name is not UTF-8"))?;
            Ok(parser
                .function
                .runtime(rcc_ir::intern_name(name.as_bytes())))
        } else {
            parser.parse().map(Self::Symbol)
        }
    }
}
