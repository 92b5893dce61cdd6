//! Instruction rows: one for each form of each instruction.

mod derived;
mod extensions;
mod generate;
mod keywords;
mod operands;

use std::collections::{BTreeMap, HashMap};

use self::extensions::Extensions;
use self::keywords::Keywords;
pub use self::operands::{Bank, Class, Field, Kind, Mode};
use crate::source::{Error, Line};

/// The attributes that stand for constants of the compiler's `Effects`.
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
/// What starts the name of a row that only the assembler uses.
const NO_NAME: char = '-';
/// This is `Class::SCALABLE`.
const SCALABLE: u8 = 0x80;

/// This is `Description::MAX_POSITIONS`.
const MAX_POSITIONS: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub name: String,
    mnemonic: String,
    pub fields: Vec<Field>,
    encoding: String,
    effects: Vec<&'static str>,
    pub features: Vec<String>,
    /// The extensions that its attributes name.
    needs: extensions::Set,
    /// The number of the whole set of extensions that it needs.
    requirement: u8,
    /// The name of the list in which the assembler finds it by its mnemonic.
    index: String,
    /// The implicit registers, as lists of Rust constants.
    uses: String,
    defines: String,
    commutes: bool,
    /// It stands for a sequence of instructions.
    is_pseudo: bool,
    /// Its attributes, among those that the target has declared.
    own_attributes: Vec<String>,
    /// For a row that was derived from one of the assembler's: its name, before the form was chosen.
    family: Option<String>,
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
    /// The attributes that the target has declared.
    own_attributes: Vec<String>,
    extensions: Extensions,
    keywords: Keywords,
    /// What the last `requires` line of this file has named.
    required: extensions::Set,
    /// Words of the encoding, each with the extensions that the rows which have it need.
    needs_of_words: Vec<(String, extensions::Set)>,
    /// What the last `index` line has named.
    index: String,
}

impl Rows {
    pub fn parse(lines: &[Line]) -> Result<Self, Error> {
        let mut rows = Self {
            index: "BY_MNEMONIC".into(),
            ..Self::default()
        };
        for file in lines.chunk_by(|one, next| one.file() == next.file()) {
            rows.required.clear();
            for line in file {
                rows.add_line(&line.text)
                    .map_err(|message| line.error(message))?;
            }
        }
        Ok(rows)
    }

    fn add_line(&mut self, text: &str) -> Result<(), String> {
        let mut columns = text.split(';').map(str::trim);
        let [head, middle, attributes] = [(); 3].map(|()| columns.next().unwrap_or_default());
        let (keyword, rest) = head.split_once(' ').unwrap_or((head, ""));
        match keyword {
            "operand" => self.add_kind(rest, middle, attributes),
            "link" => self.add_link(rest),
            "bank" => self.add_bank(rest),
            "attribute" => self.add_attribute(rest.trim()),
            "extension" => self.extensions.add_extension(rest, middle),
            "processor" => self.extensions.add_processor(rest),
            "keywords" => {
                let requirement = self.extensions.requirement(self.required.clone())?;
                self.keywords.add(rest, requirement)
            }
            "requires" => {
                self.required = self.extensions.set_of(rest.split_whitespace())?;
                Ok(())
            }
            "word" => {
                let mut row = Row::default();
                self.apply_attribute(middle, &mut row)?;
                self.needs_of_words.push((rest.trim().into(), row.needs));
                Ok(())
            }
            "index" => {
                self.index = rest.trim().into();
                Ok(())
            }
            _ => self.add_row(head, middle, attributes),
        }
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
            either: None,
            among: None,
        };
        match self.bank_named(sort) {
            Some(bank) => {
                kind.class = Some(Class {
                    bank,
                    bytes: count
                        .strip_prefix("nx")
                        .map_or_else(|| number(count), |it| Ok(SCALABLE | number(it)?))?,
                })
            }
            None if sort == "parts" => kind.parts = number(count)?.into(),
            None => return Err(format!("unknown sort of operand `{sort}`")),
        }
        for attribute in attributes.split_whitespace() {
            let either = attribute.strip_prefix("either=");
            match attribute.split_once('=').filter(|_| kind.class.is_some()) {
                None if let Some(pair) = either.and_then(|pair| pair.split_once(',')) => {
                    kind.either = Some(<[&str; 2]>::from(pair).map(str::to_owned))
                }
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

    fn add_attribute(&mut self, name: &str) -> Result<(), String> {
        if self.apply_attribute(name, &mut Row::default()).is_ok() {
            return Err(format!("`{name}` is defined twice"));
        }
        self.own_attributes.push(name.into());
        Ok(())
    }

    fn add_row(&mut self, head: &str, encoding: &str, attributes: &str) -> Result<(), String> {
        let mut words = head.split([' ', ',']).filter(|word| !word.is_empty());
        let (Some(name), Some(mnemonic)) = (words.next(), words.next()) else {
            return Err("expected a name and a mnemonic".into());
        };
        let mut row = Row {
            name: name.into(),
            mnemonic: mnemonic.replace('~', " "),
            fields: words
                .map(|word| self.field(word))
                .collect::<Result<_, _>>()?,
            encoding: encoding.into(),
            index: self.index.clone(),
            ..Row::default()
        };
        for attribute in attributes.split_whitespace() {
            self.apply_attribute(attribute, &mut row)?;
        }
        row.check_operands()?;
        self.settle_needs(&mut row)?;
        if name.contains(derived::FORM_MARK) {
            self.add_family(row)
        } else {
            self.insert(row)
        }
    }

    /// Adds what the file and the encoding need to what the attributes have named.
    fn settle_needs(&mut self, row: &mut Row) -> Result<(), String> {
        row.needs.extend(&self.required);
        for (word, needs) in &self.needs_of_words {
            if row.encoding.split(' ').any(|it| it == word) {
                row.needs.extend(needs);
            }
        }
        let gates = self.extensions.gates(&row.needs);
        row.features
            .extend(gates.map(|gate| gate.to_uppercase().replace('-', "_")));
        row.requirement = self.extensions.requirement(row.needs.clone())?;
        Ok(())
    }

    fn insert(&mut self, mut row: Row) -> Result<(), String> {
        let index = self.rows.len();
        if row.name.starts_with(NO_NAME) {
            row.name = format!("UNNAMED{index}");
        }
        if self.by_name.insert(row.name.clone(), index).is_some() {
            return Err(format!("`{}` is defined twice", row.name));
        }
        if row.family.is_none() {
            let namesakes = self.by_mnemonic.entry(row.mnemonic.clone());
            namesakes.or_default().push(index);
        }
        self.rows.push(row);
        Ok(())
    }

    fn apply_attribute(&self, attribute: &str, row: &mut Row) -> Result<(), String> {
        let effects = EFFECTS.iter().find(|(word, _)| *word == attribute);
        let is_own = self.own_attributes.iter().any(|own| own == attribute);
        match attribute.split_once('=') {
            // A template may leave the name empty.
            Some(("feature", "")) => {}
            Some(("feature", feature)) => {
                row.features.push(feature.to_uppercase());
                row.needs.extend(self.extensions.of_feature(feature));
            }
            Some(("needs", names)) => row.needs.extend(self.extensions.set_of(names.split(','))?),
            Some(("uses", registers)) => row.uses = registers.to_uppercase(),
            Some(("defines", registers)) => row.defines = registers.to_uppercase(),
            None if attribute == "commutes" => row.commutes = true,
            None if attribute == "pseudo" => row.is_pseudo = true,
            None if let Some((_, effects)) = effects => row.effects.push(effects),
            None if is_own => row.own_attributes.push(attribute.into()),
            _ => return Err(format!("unknown attribute `{attribute}`")),
        }
        Ok(())
    }

    /// Reads an operand such as `+r32:reg`.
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
}
