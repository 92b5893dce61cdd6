//! A target's registers as data, and the constraints that rows put on their operands.

use std::ops::Range;

use rcc_ir::Type;

use super::{Bank, BankSet, Class, Operand, Register, RegisterSet, Role};

/// A call keeps this many bytes of a partly preserved register.
pub const PRESERVED_BYTES: u8 = 8;

#[derive(Debug)]
pub struct RegisterFile {
    /// The names of the tracked registers, by number.
    pub names: &'static [&'static str],
    /// The names of the registers that passes ignore, in the order of [`Register::untracked`].
    pub untracked_names: &'static [&'static str],
    pub dwarf_number: fn(Register) -> u16,
    pub scalable_dwarf: Option<ScalableDwarf>,
    /// Indexed by [`Bank`].
    pub banks: &'static [RegisterBank],
    /// Using one of these costs a save and a restore.
    pub callee_saved: RegisterSet,
    /// Registers of which a call keeps only the low [`PRESERVED_BYTES`], though they are not among
    /// its clobbers.
    pub partly_preserved: RegisterSet,
}

/// How DWARF speaks of scalable registers.
#[derive(Clone, Copy, Debug)]
pub struct ScalableDwarf {
    /// The number for the whole of a register.
    pub number: fn(Register) -> u16,
    /// The number of the register that holds `vscale` times `length_factor`.
    pub length_register: u16,
    pub length_factor: i64,
}

#[derive(Debug)]
pub struct RegisterBank {
    /// What the names of its classes begin with in machine IR, such as `gpr`.
    pub name: &'static str,
    /// The sizes of its classes in bytes, in ascending order.
    pub sizes: &'static [u8],
    /// How many bytes a copy moves if both of its registers are physical.
    pub copy_bytes: u8,
    /// The number of its first register, and how many it has. They are numbered consecutively.
    first: u32,
    count: u32,
    /// The registers to allocate, best first. Those in `Frame::reserved` are passed over.
    pub allocation_order: &'static [Register],
    /// The same registers, as a set of each kind.
    pub allocatable: RegisterSet,
    allocatable_word: BankSet,
    /// The types that live here, though they would otherwise be integers or vectors.
    pub types: &'static [Type],
    /// Whether the machine reaches these registers as a stack. They are allocated like any others,
    /// and the target then turns their numbers into positions on the stack.
    pub is_stack: bool,
}

impl RegisterBank {
    /// A bank of the registers with these `numbers`, which must lie in one word of a set.
    pub const fn new(
        name: &'static str,
        sizes: &'static [u8],
        numbers: Range<u32>,
        allocation_order: &'static [Register],
    ) -> Self {
        assert!(numbers.start / u64::BITS == (numbers.end - 1) / u64::BITS);
        Self {
            name,
            sizes,
            copy_bytes: sizes[sizes.len() - 1],
            first: numbers.start,
            count: numbers.end - numbers.start,
            allocation_order,
            allocatable: RegisterSet::of(allocation_order),
            allocatable_word: BankSet::around(
                Register(numbers.start),
                RegisterSet::of(allocation_order),
            ),
            types: &[],
            is_stack: false,
        }
    }

    pub const fn with_copy_bytes(self, copy_bytes: u8) -> Self {
        Self { copy_bytes, ..self }
    }

    /// Makes it the home of the values of `types`.
    pub const fn holding(self, types: &'static [Type]) -> Self {
        Self { types, ..self }
    }

    /// Makes it a stack that holds the values of `types`.
    pub const fn stack_of(self, types: &'static [Type]) -> Self {
        Self {
            types,
            is_stack: true,
            ..self
        }
    }

    pub const fn widest_bytes(&self) -> u8 {
        self.sizes[self.sizes.len() - 1]
    }

    /// All its registers, including those that are never allocated.
    pub const fn registers(&self) -> RegisterSet {
        RegisterSet::consecutive(Register(self.first), self.count)
    }

    /// The bank's allocatable registers that are in `set`.
    #[inline]
    pub fn allocatable_among(&self, set: &RegisterSet) -> BankSet {
        self.allocatable_word.within(set)
    }

    /// The registers of `among`, best first.
    #[inline]
    pub fn in_order(&self, among: BankSet) -> impl Iterator<Item = Register> + use<> {
        let order = self.allocation_order.iter().copied();
        order.filter(move |&register| among.contains_member(register))
    }

    /// The registers of the tuple that begins with `first`. After the bank's last register, a tuple
    /// goes on with its first.
    pub fn tuple(&self, first: Register, length: u8) -> impl Iterator<Item = Register> + Clone {
        let start = first.0 - self.first;
        (start..start + u32::from(length)).map(|index| Register(self.first + index % self.count))
    }
}

impl RegisterFile {
    pub fn all(&self) -> impl Iterator<Item = (Register, &'static str)> {
        let tracked = (0..).map(Register).zip(self.names);
        let untracked = (0..).map(Register::untracked).zip(self.untracked_names);
        tracked
            .chain(untracked)
            .map(|(register, &name)| (register, name))
    }

    pub fn name(&self, register: Register) -> &'static str {
        let number = register.0 as usize;
        match number.checked_sub(Register::UNITS) {
            Some(position) => self.untracked_names[position],
            None => self.names[number],
        }
    }

    #[inline]
    pub fn bank(&self, bank: Bank) -> &'static RegisterBank {
        &self.banks[bank.index()]
    }

    pub fn each_bank(&self) -> impl Iterator<Item = (Bank, &'static RegisterBank)> + use<> {
        (0..).map(Bank).zip(self.banks)
    }

    /// The bank of a physical register. An untracked one counts as an integer.
    pub fn bank_of(&self, register: Register) -> Bank {
        self.each_bank()
            .find(|(_, bank)| bank.registers().contains(register))
            .map_or(Bank::INTEGER, |(bank, _)| bank)
    }

    /// The bank that takes the values of `ty` away from the integer or the vector bank, if any
    /// does.
    #[inline]
    pub fn special_bank(&self, ty: Type) -> Option<Bank> {
        let position = self
            .banks
            .iter()
            .position(|bank| bank.types.contains(&ty))?;
        Some(Bank(position as u8))
    }

    /// The class in which a physical register is copied to another.
    pub fn class_of(&self, register: Register) -> Class {
        let bank = self.bank_of(register);
        Class {
            bank,
            bytes: self.bank(bank).copy_bytes,
        }
    }

    /// The registers of all banks that may be allocated.
    pub fn allocatable(&self) -> RegisterSet {
        let sets = self.banks.iter().map(|bank| bank.allocatable);
        sets.fold(RegisterSet::EMPTY, RegisterSet::union)
    }

    /// The registers of the banks that are stacks.
    pub fn stack_registers(&self) -> RegisterSet {
        let stacks = self.banks.iter().filter(|bank| bank.is_stack);
        stacks.fold(RegisterSet::EMPTY, |all, bank| all | bank.registers())
    }
}

/// What a row asks of the registers of some of its operands, beyond their bank.
///
/// The `length` operands from `position` on must have consecutive registers, of which the first is
/// in `among`. With a length of 1, this confines one operand to a part of its bank. A use that is
/// tied to one of the operands shares its register as usual.
///
/// The parts of a bank to which one row confines its operands must have a register in common, since
/// one value may be all of those operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub position: u8,
    pub length: u8,
    pub among: RegisterSet,
}

impl Constraint {
    pub fn positions(&self) -> Range<usize> {
        usize::from(self.position)..usize::from(self.position + self.length)
    }

    pub fn is_tuple(&self) -> bool {
        self.length > 1
    }

    /// How far from the first register the operand at `position` must be, if the constraint governs
    /// it.
    pub fn offset_of(&self, position: usize, role: Role) -> Option<usize> {
        let governed = match role {
            Role::Tied(definition) => definition.into(),
            _ => position,
        };
        let positions = self.positions();
        positions
            .contains(&governed)
            .then(|| governed - positions.start)
    }

    /// Says what is wrong with operands that do not meet it.
    pub fn describe_violation(&self) -> String {
        let Range { start, end } = self.positions();
        if self.is_tuple() {
            format!(
                "operands {start} to {} must be a tuple of consecutive registers that the instruction can name",
                end - 1
            )
        } else {
            format!("operand {start} is a register that the instruction cannot name")
        }
    }

    /// Whether the operands have physical registers that meet it.
    pub fn is_met_by(&self, operands: &[Operand], file: &RegisterFile) -> bool {
        let registers = operands[self.positions()].iter().map(|it| it.register());
        let first = registers.clone().next().flatten();
        first.is_some_and(|first| {
            let bank = file.bank(file.bank_of(first));
            (self.among & bank.registers()).contains(first)
                && registers.eq(bank.tuple(first, self.length).map(Some))
        })
    }
}
