//! Instruction rows: one for each form of each instruction.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use crate::source::{Error, Line};

/// The rows that every target starts with, in the order of `MachineOpcode`'s constants.
const SHARED_ROWS: [(&str, &str, &str); 5] = [
    ("COPY", "Role::Def, Role::Use", ""),
    ("UNDEFINED", "Role::Def", "CHEAP"),
    ("UNWIND", "Role::Use", "ORDERED"),
    ("BARRIER", "", "ORDERED"),
    ("INLINE_ASSEMBLY", "", "ORDERED"),
];

const EFFECTS: [(&str, &str); 13] = [
    ("loads", "LOADS"),
    ("stores", "STORES"),
    ("ordered", "ORDERED"),
    ("traps", "TRAPS"),
    ("reads-flags", "READS_FLAGS"),
    ("flags", "WRITES_FLAGS"),
    ("call", "CALL"),
    ("branch", "TERMINATOR"),
    ("jump", "TERMINATOR NO_FALL_THROUGH"),
    ("return", "TERMINATOR NO_FALL_THROUGH RETURN"),
    ("relaxable", "RELAXABLE"),
    ("cheap", "CHEAP"),
    ("updates", "LOADS STORES"),
];

/// The banks that every target starts with, in the order of the constants of the compiler's `Bank`.
const SHARED_BANKS: [&str; 2] = ["integer", "vector"];
/// This is `Description::MAX_POSITIONS`.
const MAX_POSITIONS: usize = 16;

/// A register bank, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bank(usize);

impl Bank {
    pub const INTEGER: Self = Self(0);
    const VECTOR: Self = Self(1);

    /// The Rust expression for it.
    pub fn expression(self) -> String {
        format!("rcc_codegen::machine::Bank({})", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class {
    pub bank: Bank,
    pub bytes: u8,
}

/// A kind of operand, as an `operand` line declares it.
#[derive(Clone, Debug)]
pub struct Kind {
    pub name: String,
    /// `None` for anything but a register.
    pub class: Option<Class>,
    /// How many machine operands it takes. Several registers are a tuple.
    pub parts: usize,
    expression: String,
    /// The kind that stands in for this register in a memory form.
    memory: Option<String>,
    /// The constant that lists the registers that it can name, unless it can name its whole bank.
    among: Option<String>,
}

impl Kind {
    fn is_tuple(&self) -> bool {
        self.class.is_some() && self.parts > 1
    }

    fn is_constrained(&self) -> bool {
        self.is_tuple() || self.among.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Written,
    WrittenEarly,
    /// Read and written: the definitions, and then a use tied to each.
    Updated,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub kind: Kind,
    pub mode: Mode,
    place: String,
}

impl Field {
    pub fn is_input(&self) -> bool {
        matches!(self.mode, Mode::Read | Mode::Updated) && self.kind.parts > 0
    }

    fn roles(&self, position: usize) -> Vec<String> {
        let repeated = |role: &str| vec![format!("Role::{role}"); self.kind.parts];
        match self.mode {
            Mode::Read => repeated("Use"),
            Mode::Written => repeated("Def"),
            Mode::WrittenEarly => repeated("EarlyDef"),
            Mode::Updated => {
                let definitions = position..position + self.kind.parts;
                let ties = definitions.map(|definition| format!("Role::Tied({definition})"));
                repeated("Def").into_iter().chain(ties).collect()
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct Row {
    pub name: String,
    mnemonic: String,
    pub fields: Vec<Field>,
    encoding: String,
    effects: Vec<&'static str>,
    pub features: Vec<String>,
    uses: String,
    defines: String,
    commutes: bool,
    /// It stands for a sequence of instructions.
    is_pseudo: bool,
}

impl Row {
    fn check_operands(&self) -> Result<(), String> {
        let positions: usize = self.fields.iter().map(|field| field.roles(0).len()).sum();
        if positions > MAX_POSITIONS {
            return Err(format!(
                "a row may have at most {MAX_POSITIONS} machine operands"
            ));
        }
        // The allocator exchanges the inputs of such a row without a look at their constraints.
        let mut inputs = self.fields.iter().filter(|field| field.mode == Mode::Read);
        let has_tuple = self.fields.iter().any(|field| field.kind.is_tuple());
        if self.commutes && (has_tuple || inputs.any(|field| field.kind.is_constrained())) {
            return Err("a row that commutes cannot have a tuple or a constrained input".into());
        }
        Ok(())
    }

    pub fn has_effect(&self, names: &[&str]) -> bool {
        self.effects
            .iter()
            .flat_map(|effects| effects.split(' '))
            .any(|effect| names.contains(&effect))
    }
}

#[derive(Default)]
pub struct Rows {
    /// The banks after the shared ones: the name of each, and the types that live in it.
    banks: Vec<(String, Vec<String>)>,
    kinds: HashMap<String, Kind>,
    rows: Vec<Row>,
    by_name: HashMap<String, usize>,
    by_mnemonic: BTreeMap<String, Vec<usize>>,
    /// The name of a function, and the suffix that it adds to the names of rows.
    links: Vec<(String, String)>,
}

impl Rows {
    pub fn parse(lines: &[Line]) -> Result<Self, Error> {
        let mut rows = Self::default();
        for line in lines {
            let mut sections = line.text.split(';').map(str::trim);
            let sections = [(); 3].map(|()| sections.next().unwrap_or_default());
            let outcome = match sections[0].strip_prefix("operand ") {
                Some(head) => rows.add_kind(head, sections[1], sections[2]),
                None if let Some(link) = sections[0].strip_prefix("link ") => rows.add_link(link),
                None if let Some(bank) = sections[0].strip_prefix("bank ") => rows.add_bank(bank),
                None => rows.add_row(sections),
            };
            outcome.map_err(|message| line.error(message))?;
        }
        Ok(rows)
    }

    pub fn get(&self, name: &str) -> Option<&Row> {
        self.by_name.get(name).map(|&index| &self.rows[index])
    }

    /// The bank in which a value of type `ty` lives.
    pub fn bank_of(&self, ty: &str) -> Bank {
        let own = self
            .banks
            .iter()
            .position(|(_, types)| types.iter().any(|it| it == ty));
        match own {
            Some(position) => Bank(SHARED_BANKS.len() + position),
            None if ty.starts_with('i') || ty == "ptr" => Bank::INTEGER,
            None => Bank::VECTOR,
        }
    }

    fn bank_named(&self, name: &str) -> Option<Bank> {
        let own = self.banks.iter().map(|(name, _)| name.as_str());
        SHARED_BANKS
            .into_iter()
            .chain(own)
            .position(|known| known == name)
            .map(Bank)
    }

    fn add_bank(&mut self, declaration: &str) -> Result<(), String> {
        let mut words = declaration.split_whitespace().map(str::to_owned);
        let name = words.next().ok_or("expected `bank NAME TYPE...`")?;
        if self.bank_named(&name).is_some() {
            return Err(format!("`{name}` is defined twice"));
        }
        self.banks.push((name, words.collect()));
        Ok(())
    }

    fn add_kind(&mut self, head: &str, expression: &str, attributes: &str) -> Result<(), String> {
        let [name, sort, count] = head.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("expected `operand NAME BANK BYTES` or `operand NAME parts COUNT`".into());
        };
        let number = |text: &str| {
            text.parse::<u8>()
                .map_err(|_| format!("`{text}` is not a count"))
        };
        let mut kind = Kind {
            name: name.into(),
            class: None,
            parts: 1,
            expression: expression.into(),
            memory: None,
            among: None,
        };
        match self.bank_named(sort) {
            Some(bank) => {
                kind.class = Some(Class {
                    bank,
                    bytes: number(count)?,
                })
            }
            None if sort == "parts" => kind.parts = number(count)?.into(),
            None => return Err(format!("unknown sort of operand `{sort}`")),
        }
        for attribute in attributes.split_whitespace() {
            match attribute.split_once('=').filter(|_| kind.class.is_some()) {
                Some(("memory", other)) => kind.memory = Some(other.into()),
                Some(("tuple", length)) => kind.parts = number(length)?.into(),
                Some(("among", registers)) => kind.among = Some(registers.into()),
                _ => {
                    return Err(format!(
                        "this operand cannot have the attribute `{attribute}`"
                    ));
                }
            }
        }
        self.kinds.insert(name.into(), kind);
        Ok(())
    }

    fn add_link(&mut self, link: &str) -> Result<(), String> {
        let (function, suffix) = link
            .split_once(' ')
            .ok_or("expected `link FUNCTION SUFFIX`")?;
        self.links.push((function.into(), suffix.trim().into()));
        Ok(())
    }

    fn add_row(&mut self, [head, encoding, attributes]: [&str; 3]) -> Result<(), String> {
        let mut words = head.split([' ', ',']).filter(|word| !word.is_empty());
        let (name, mnemonic) = words
            .next()
            .zip(words.next())
            .ok_or("expected a name and a mnemonic")?;
        let fields = words
            .map(|word| self.field(word))
            .collect::<Result<_, _>>()?;
        let name = if name == "-" {
            format!("UNNAMED{}", self.rows.len())
        } else {
            name.to_owned()
        };
        let name = name;
        let mnemonic = mnemonic.replace('~', " ");
        let mut row = Row {
            name,
            mnemonic,
            fields,
            encoding: encoding.into(),
            ..Row::default()
        };
        for attribute in attributes.split_whitespace() {
            match attribute.split_once('=') {
                Some(("feature", "")) => {}
                Some(("feature", feature)) => row.features.push(feature.to_uppercase()),
                Some(("uses", registers)) => row.uses = registers.to_uppercase(),
                Some(("defines", registers)) => row.defines = registers.to_uppercase(),
                None if attribute == "commutes" => row.commutes = true,
                None if attribute == "pseudo" => row.is_pseudo = true,
                _ => {
                    let known = EFFECTS.iter().find(|(word, _)| *word == attribute);
                    row.effects
                        .push(known.ok_or(format!("unknown attribute `{attribute}`"))?.1);
                }
            }
        }
        row.check_operands()?;
        if self
            .by_name
            .insert(row.name.clone(), self.rows.len())
            .is_some()
        {
            return Err(format!("`{}` is defined twice", row.name));
        }
        self.by_mnemonic
            .entry(row.mnemonic.clone())
            .or_default()
            .push(self.rows.len());
        self.rows.push(row);
        Ok(())
    }

    fn field(&self, word: &str) -> Result<Field, String> {
        let modes = [
            ('=', Mode::Written),
            ('&', Mode::WrittenEarly),
            ('+', Mode::Updated),
        ];
        let marked = modes
            .iter()
            .find_map(|&(mark, mode)| Some((mode, word.strip_prefix(mark)?)));
        let (mode, word) = marked.unwrap_or((Mode::Read, word));
        let (kind, place) = word.split_once(':').unwrap_or((word, "0"));
        let kind = self
            .kinds
            .get(kind)
            .ok_or(format!("unknown kind of operand `{kind}`"))?
            .clone();
        Ok(Field {
            kind,
            mode,
            place: place.to_uppercase(),
        })
    }

    /// The row that is `row` with memory in place of the register at `position`.
    fn memory_form(&self, row: &Row, position: usize) -> Option<&Row> {
        let memory = row.fields[position].kind.memory.as_ref()?;
        self.by_mnemonic[&row.mnemonic]
            .iter()
            .map(|&index| &self.rows[index])
            .find(|other| {
                let agrees = |(index, (ours, theirs)): (usize, (&Field, &Field))| {
                    if index == position {
                        theirs.kind.name == *memory
                    } else {
                        theirs.kind.name == ours.kind.name && theirs.mode == ours.mode
                    }
                };
                other.fields.len() == row.fields.len()
                    && row.fields.iter().zip(&other.fields).enumerate().all(agrees)
            })
    }

    /// The real rows of each mnemonic, in order of mnemonic.
    fn index(&self) -> String {
        let mut index: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for row in self.rows.iter().filter(|row| !row.is_pseudo) {
            index.entry(&row.mnemonic).or_default().push(&row.name);
        }
        let entries: String = index
            .iter()
            .map(|(mnemonic, rows)| format!("({mnemonic:?}, &[{}]),\n", rows.join(",")))
            .collect();
        format!("pub static BY_MNEMONIC: &[(&str, &[MachineOpcode])] = &[\n{entries}];\n")
    }

    fn link_function(&self, (function, suffix): &(String, String)) -> String {
        let stems = self
            .rows
            .iter()
            .filter_map(|row| row.name.strip_suffix(suffix))
            .filter(|stem| self.get(stem).is_some());
        let arms: String = stems
            .map(|stem| format!("{stem} => {stem}{suffix},\n"))
            .collect();
        format!(
            "pub fn {function}(opcode: MachineOpcode) -> Option<MachineOpcode> {{\nSome(match opcode {{\n{arms}_ => return None }}) }}\n"
        )
    }

    /// Constants for the opcodes, `DESCRIPTIONS` for the passes, `ROWS` for the encoder and the
    /// printer, and `BY_MNEMONIC` for the assembler.
    pub fn generate(&self) -> String {
        let mut opcodes = String::new();
        let mut descriptions = String::new();
        let mut rows = String::new();
        for (name, roles, effects) in SHARED_ROWS {
            descriptions += &describe(
                &Row {
                    name: name.into(),
                    effects: vec![effects],
                    ..Row::default()
                },
                roles,
            );
        }
        for (index, row) in self.rows.iter().enumerate() {
            let mut roles = Vec::new();
            let mut fields = String::new();
            for (position, field) in row.fields.iter().enumerate() {
                let memory_form = self
                    .memory_form(row, position)
                    .map(|other| other.name.as_str());
                let _ = write!(
                    fields,
                    "Field {{ kind: Kind::{}, place: {}, position: {}, memory_form: {} }},",
                    field.kind.expression,
                    field.place,
                    roles.len(),
                    memory_form.map_or("None".into(), |name| format!("Some({name})")),
                );
                roles.extend(field.roles(roles.len()));
            }
            let number = index + SHARED_ROWS.len();
            let _ = writeln!(
                opcodes,
                "pub const {}: MachineOpcode = MachineOpcode({number});",
                row.name
            );
            descriptions += &describe(row, &roles.join(","));
            let _ = writeln!(
                rows,
                "Row {{ mnemonic: {:?}, fields: &[{fields}], form: Form::parse({:?}), is_pseudo: {} }},",
                row.mnemonic, row.encoding, row.is_pseudo
            );
        }
        format!(
            "{opcodes}pub static DESCRIPTIONS: &[Description] = &[\n{descriptions}];\npub static ROWS: &[Row] = &[\n{rows}];\n"
        ) + &self.index()
            + &self
                .links
                .iter()
                .map(|link| self.link_function(link))
                .collect::<String>()
    }
}

fn describe(row: &Row, roles: &str) -> String {
    let names = row
        .effects
        .iter()
        .flat_map(|names| names.split_whitespace());
    let effects: String = names
        .map(|name| format!(".union(Effects::{name})"))
        .collect();
    let mut banks = [u8::MAX; MAX_POSITIONS];
    let mut constraints = String::new();
    let mut position = 0;
    for field in &row.fields {
        let kind = &field.kind;
        let count = field.roles(position).len();
        if let Some(class) = kind.class {
            banks[position..position + count].fill(class.bank.0 as u8);
        }
        if kind.is_constrained() {
            let among = kind
                .among
                .as_ref()
                .map_or("ALL".into(), |list| format!("of({list})"));
            let _ = write!(
                constraints,
                "rcc_codegen::machine::Constraint {{ position: {position}, length: {}, among: RegisterSet::{among} }},",
                kind.parts
            );
        }
        position += count;
    }
    let is_plain_tie = |field: &Field| field.mode == Mode::Updated && !field.kind.is_tuple();
    let may_tie = row.name == "INLINE_ASSEMBLY" || row.fields.iter().any(is_plain_tie);
    format!(
        "Description {{ name: {:?}, effects: Effects::empty(){effects}, roles: &[{roles}], banks: *b\"{}\", \
         constraints: &[{constraints}], \
         implicit_uses: RegisterSet::of(&[{}]), implicit_defs: RegisterSet::of(&[{}]), may_tie: {may_tie}, \
         commutes: {} }},\n",
        row.name,
        banks.escape_ascii(),
        row.uses,
        row.defines,
        row.commutes
    )
}
