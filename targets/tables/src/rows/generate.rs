//! Writes the rows as Rust.

use std::collections::BTreeMap;

use super::{Field, MAX_POSITIONS, Mode, Row, Rows};

/// The rows that every target starts with, in the order of `MachineOpcode`'s constants. Each has a
/// name, the roles of its operands, and its effects.
const SHARED_ROWS: [(&str, &str, &str); 5] = [
    ("COPY", "Role::Def, Role::Use", ""),
    ("UNDEFINED", "Role::Def", "CHEAP"),
    ("UNWIND", "Role::Use", "ORDERED"),
    ("BARRIER", "", "ORDERED"),
    ("INLINE_ASSEMBLY", "", "ORDERED"),
];

/// This is `Description::NO_BANK`.
const NO_BANK: u8 = u8::MAX;

impl Rows {
    /// Gives a constant for each opcode, `DESCRIPTIONS` for the passes, `ROWS` for the encoder and
    /// the printer, `BY_MNEMONIC` and `extensions` for the assembler, and a function for each link
    /// and attribute.
    pub fn generate(&self) -> String {
        let mut text = self.opcodes() + &self.descriptions() + &self.encodings() + &self.indices();
        text += &self.extensions.generate();
        text += &self.keywords.generate();
        for (function, suffix) in &self.links {
            text += &self.link_function(function, suffix);
        }
        for attribute in &self.own_attributes {
            text += &self.attribute_function(attribute);
        }
        text
    }

    fn opcodes(&self) -> String {
        let constant = |(row, number): (&Row, usize)| {
            format!(
                "pub const {}: MachineOpcode = MachineOpcode({number});\n",
                row.name
            )
        };
        self.rows
            .iter()
            .zip(SHARED_ROWS.len()..)
            .map(constant)
            .collect()
    }

    fn descriptions(&self) -> String {
        let mut entries = String::new();
        for (name, roles, effects) in SHARED_ROWS {
            let row = Row {
                name: name.into(),
                effects: vec![effects],
                ..Row::default()
            };
            entries += &row.description(roles);
        }
        for row in &self.rows {
            let roles = row
                .placed_fields()
                .flat_map(|(position, field)| field.roles(position));
            entries += &row.description(&roles.collect::<Vec<_>>().join(","));
        }
        format!("pub static DESCRIPTIONS: &[Description] = &[\n{entries}];\n")
    }

    fn encodings(&self) -> String {
        let entry = |row: &Row| {
            format!(
                "Row {{ mnemonic: {:?}, fields: &[{}], form: Form::parse({:?}), is_pseudo: {}, requirement: {} }},\n",
                row.mnemonic,
                self.fields(row),
                row.encoding,
                row.is_pseudo,
                row.requirement
            )
        };
        let entries: String = self.rows.iter().map(entry).collect();
        format!("pub static ROWS: &[Row] = &[\n{entries}];\n")
    }

    fn fields(&self, row: &Row) -> String {
        let mut entries = String::new();
        for (index, (position, field)) in row.placed_fields().enumerate() {
            let memory_form = match self.memory_form(row, index) {
                Some(other) => format!("Some({})", other.name),
                None => "None".into(),
            };
            entries += &format!(
                "Field {{ kind: Kind::{}, place: {}, position: {position}, memory_form: {memory_form} }},",
                field.kind.expression, field.place,
            );
        }
        entries
    }

    /// The row that is `row` with memory in place of the register in the field at `replaced`.
    fn memory_form(&self, row: &Row, replaced: usize) -> Option<&Row> {
        if row.family.is_some() {
            return self.derived_memory_form(row, replaced);
        }
        let memory = row.fields[replaced].kind.memory.as_ref()?;
        let agrees = |(index, (ours, theirs)): (usize, (&Field, &Field))| {
            if index == replaced {
                theirs.kind.name == *memory
            } else {
                theirs.kind.name == ours.kind.name && theirs.mode == ours.mode
            }
        };
        let mut namesakes = self.by_mnemonic[&row.mnemonic]
            .iter()
            .map(|&index| &self.rows[index]);
        namesakes.find(|other| {
            other.fields.len() == row.fields.len()
                && row.fields.iter().zip(&other.fields).enumerate().all(agrees)
        })
    }

    /// For each index, the real rows of each mnemonic, in order of mnemonic, and its first row.
    fn indices(&self) -> String {
        let mut indices: BTreeMap<&str, BTreeMap<&str, Vec<&str>>> = BTreeMap::new();
        for row in self
            .rows
            .iter()
            .filter(|row| !row.is_pseudo && row.family.is_none())
        {
            let index = indices.entry(&row.index).or_default();
            index.entry(&row.mnemonic).or_default().push(&row.name);
        }
        let mut text = String::new();
        for (name, index) in indices {
            let first = self.rows.iter().find(|row| row.index == name);
            let first = &first.expect("an index has rows").name;
            text += &format!("pub const {name}_START: MachineOpcode = {first};\n");
            let entries: String = index
                .iter()
                .map(|(mnemonic, rows)| format!("({mnemonic:?}, &[{}]),\n", rows.join(",")))
                .collect();
            text += &format!("pub static {name}: &[(&str, &[MachineOpcode])] = &[\n{entries}];\n");
        }
        text
    }

    /// A function from each row to the row whose name has `suffix` added.
    fn link_function(&self, function: &str, suffix: &str) -> String {
        let arms: String = self
            .rows
            .iter()
            .filter_map(|row| row.name.strip_suffix(suffix))
            .filter(|stem| self.get(stem).is_some())
            .map(|stem| format!("{stem} => {stem}{suffix},\n"))
            .collect();
        format!(
            "pub fn {function}(opcode: MachineOpcode) -> Option<MachineOpcode> {{\n\
             Some(match opcode {{\n{arms}_ => return None }}) }}\n"
        )
    }

    /// A function that tells whether a row has `attribute`.
    fn attribute_function(&self, attribute: &str) -> String {
        let function = attribute.replace('-', "_");
        let arms: String = self
            .rows
            .iter()
            .filter(|row| row.own_attributes.iter().any(|own| own == attribute))
            .map(|row| format!("{} => true,\n", row.name))
            .collect();
        format!(
            "#[allow(clippy::match_like_matches_macro)]\n#[inline]\n\
             pub fn {function}(opcode: MachineOpcode) -> bool {{\nmatch opcode {{\n{arms}_ => false }} }}\n"
        )
    }
}

impl Row {
    /// Each field, with the position of its first machine operand.
    fn placed_fields(&self) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().scan(0, |next, field| {
            let position = *next;
            *next += field.roles(position).len();
            Some((position, field))
        })
    }

    /// The row's entry in `DESCRIPTIONS`.
    fn description(&self, roles: &str) -> String {
        let Self {
            name,
            uses,
            defines,
            commutes,
            ..
        } = self;
        let effects = self
            .effects
            .iter()
            .flat_map(|names| names.split_whitespace());
        let effects: String = effects
            .map(|name| format!(".union(Effects::{name})"))
            .collect();
        let banks = self.banks().escape_ascii().to_string();
        let constraints = self.constraints();
        let is_plain_tie = |field: &Field| field.mode == Mode::Updated && !field.kind.is_tuple();
        let may_tie = name == "INLINE_ASSEMBLY" || self.fields.iter().any(is_plain_tie);
        format!(
            "Description {{ name: {name:?}, effects: Effects::empty(){effects}, roles: &[{roles}], \
             banks: *b\"{banks}\", constraints: &[{constraints}], \
             implicit_uses: RegisterSet::of(&[{uses}]), implicit_defs: RegisterSet::of(&[{defines}]), \
             may_tie: {may_tie}, commutes: {commutes} }},\n"
        )
    }

    /// The number of the bank at each position among the machine operands.
    fn banks(&self) -> [u8; MAX_POSITIONS] {
        let mut banks = [NO_BANK; MAX_POSITIONS];
        for (position, field) in self.placed_fields() {
            if let Some(class) = field.kind.class {
                let count = field.roles(position).len();
                banks[position..][..count].fill(class.bank.0 as u8);
            }
        }
        banks
    }

    fn constraints(&self) -> String {
        let mut entries = String::new();
        for (position, Field { kind, .. }) in self.placed_fields() {
            if kind.is_constrained() {
                let among = match &kind.among {
                    Some(list) => format!("RegisterSet::of({list})"),
                    None => "RegisterSet::ALL".into(),
                };
                entries += &format!(
                    "rcc_codegen::machine::Constraint {{ position: {position}, length: {}, among: {among} }},",
                    kind.parts
                );
            }
        }
        entries
    }
}
