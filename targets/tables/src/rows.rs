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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class {
    pub is_vector: bool,
    pub bytes: u8,
}

/// A kind of operand, as an `operand` line declares it.
#[derive(Clone, Debug)]
pub struct Kind {
    pub name: String,
    /// `None` for anything but a register.
    pub class: Option<Class>,
    /// How many machine operands it takes.
    pub parts: usize,
    expression: String,
    /// The kind that stands in for this register in a memory form.
    memory: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Written,
    WrittenEarly,
    /// Read and written: a definition and a use tied to it.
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
        match self.mode {
            Mode::Read => vec!["Role::Use".to_owned(); self.kind.parts],
            Mode::Written => vec!["Role::Def".to_owned()],
            Mode::WrittenEarly => vec!["Role::EarlyDef".to_owned()],
            Mode::Updated => vec!["Role::Def".to_owned(), format!("Role::Tied({position})")],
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
    pub fn has_effect(&self, names: &[&str]) -> bool {
        self.effects
            .iter()
            .flat_map(|effects| effects.split(' '))
            .any(|effect| names.contains(&effect))
    }
}

#[derive(Default)]
pub struct Rows {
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
                None => rows.add_row(sections),
            };
            outcome.map_err(|message| line.error(message))?;
        }
        Ok(rows)
    }

    pub fn get(&self, name: &str) -> Option<&Row> {
        self.by_name.get(name).map(|&index| &self.rows[index])
    }

    fn add_kind(&mut self, head: &str, expression: &str, memory: &str) -> Result<(), String> {
        let [name, sort, count] = head.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("expected `operand NAME integer|vector|parts COUNT`".into());
        };
        let count: u8 = count
            .parse()
            .map_err(|_| format!("`{count}` is not a count"))?;
        let (class, parts) = match sort {
            "integer" | "vector" => (
                Some(Class {
                    is_vector: sort == "vector",
                    bytes: count,
                }),
                1,
            ),
            "parts" => (None, count.into()),
            _ => return Err(format!("unknown sort of operand `{sort}`")),
        };
        let memory = memory.strip_prefix("memory=").map(str::to_owned);
        self.kinds.insert(
            name.into(),
            Kind {
                name: name.into(),
                class,
                parts,
                expression: expression.into(),
                memory,
            },
        );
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
    let mut banks = [0_u16; 2];
    let mut position = 0;
    for field in &row.fields {
        let count = field.roles(position).len();
        if let Some(class) = field.kind.class {
            banks[usize::from(class.is_vector)] |= ((1 << count) - 1) << position;
        }
        position += count;
    }
    let may_tie =
        row.name == "INLINE_ASSEMBLY" || row.fields.iter().any(|field| field.mode == Mode::Updated);
    format!(
        "Description {{ name: {:?}, effects: Effects::empty(){effects}, roles: &[{roles}], banks: {banks:?}, \
         implicit_uses: RegisterSet::of(&[{}]), implicit_defs: RegisterSet::of(&[{}]), may_tie: {may_tie}, \
         commutes: {} }},\n",
        row.name, row.uses, row.defines, row.commutes
    )
}
