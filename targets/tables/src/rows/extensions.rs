//! The extensions of an instruction set, the processors that have them, and the sets of them that
//! rows need.

use std::collections::BTreeSet;

/// Positions in the list of extensions.
pub type Set = BTreeSet<u8>;

struct Extension {
    name: String,
    /// The extension and all that it builds on.
    implied: Set,
    features: Vec<String>,
    is_internal: bool,
    /// Patterns need its first feature for every row that needs it.
    is_gate: bool,
}

#[derive(Default)]
pub struct Extensions {
    extensions: Vec<Extension>,
    processors: Vec<(String, Set)>,
    requirements: Vec<Set>,
}

impl Extensions {
    /// Reads `extension NAME BASES... ; ATTRIBUTES`, without its first word.
    pub fn add_extension(&mut self, declaration: &str, attributes: &str) -> Result<(), String> {
        let mut words = declaration.split_whitespace();
        let name = words.next().ok_or("expected `extension NAME BASE...`")?;
        if self.position(name).is_ok() {
            return Err(format!("`{name}` is defined twice"));
        }
        let own = u8::try_from(self.extensions.len()).map_err(|_| "too many extensions")?;
        let mut extension = Extension {
            name: name.into(),
            implied: &self.closure(words)? | &Set::from([own]),
            features: Vec::new(),
            is_internal: false,
            is_gate: false,
        };
        for attribute in attributes.split_whitespace() {
            match attribute.split_once('=') {
                Some(("feature", feature)) => extension.features.push(feature.into()),
                Some(("gate", feature)) => {
                    extension.features.insert(0, feature.into());
                    extension.is_gate = true;
                }
                None if attribute == "internal" => extension.is_internal = true,
                _ => return Err(format!("unknown attribute `{attribute}`")),
            }
        }
        self.extensions.push(extension);
        Ok(())
    }

    /// Reads `processor NAME MEMBERS...`, without its first word.
    pub fn add_processor(&mut self, declaration: &str) -> Result<(), String> {
        let mut words = declaration.split_whitespace();
        let name = words.next().ok_or("expected `processor NAME MEMBER...`")?;
        if self.processor(name).is_some() {
            return Err(format!("`{name}` is defined twice"));
        }
        let mut members = Set::new();
        // A bar starts a further line.
        for word in words.filter(|&word| word != "|") {
            match (word.strip_prefix('-'), self.processor(word)) {
                (Some(lacking), _) => drop(members.remove(&self.position(lacking)?)),
                (None, Some(set)) => members.extend(set),
                (None, None) => members.extend(self.closure([word])?),
            }
        }
        self.processors.push((name.into(), members));
        Ok(())
    }

    pub fn set_of<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Set, String> {
        let names = names.into_iter().filter(|name| !name.is_empty());
        names.map(|name| self.position(name)).collect()
    }

    /// The extension that has the name of a feature of the compiler, or that lists it.
    pub fn of_feature(&self, feature: &str) -> Option<u8> {
        let stands_for = |it: &Extension| it.features.iter().any(|known| known == feature);
        let listing = self.extensions.iter().position(stands_for);
        self.position(feature).ok().or(listing.map(|it| it as u8))
    }

    /// The features that patterns need for a row with this set of extensions.
    pub fn gates(&self, needed: &Set) -> impl Iterator<Item = &str> {
        let all = needed.iter().map(|&it| &self.extensions[usize::from(it)]);
        all.filter(|it| it.is_gate)
            .map(|it| it.features[0].as_str())
    }

    /// The number by which rows name the set that they need.
    pub fn requirement(&mut self, needed: Set) -> Result<u8, String> {
        let known = self.requirements.iter().position(|set| *set == needed);
        let position = known.unwrap_or_else(|| {
            self.requirements.push(needed);
            self.requirements.len() - 1
        });
        u8::try_from(position).map_err(|_| "rows need too many different sets".into())
    }

    fn position(&self, name: &str) -> Result<u8, String> {
        let found = self.extensions.iter().position(|it| it.name == name);
        let position = found.ok_or_else(|| format!("unknown extension `{name}`"))?;
        Ok(position as u8)
    }

    fn processor(&self, name: &str) -> Option<&Set> {
        let found = self.processors.iter().find(|(known, _)| known == name);
        found.map(|(_, set)| set)
    }

    fn closure<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Set, String> {
        let implied = |position| &self.extensions[usize::from(position)].implied;
        let named = self.set_of(names)?;
        Ok(named.into_iter().flat_map(implied).copied().collect())
    }

    /// Gives the module `extensions`, with the `TABLE` and a constant for each extension.
    pub fn generate(&self) -> String {
        let mut constants = String::new();
        let mut extensions = String::new();
        for (extension, position) in self.extensions.iter().zip(0..) {
            let Extension {
                name,
                implied,
                features,
                is_internal,
                ..
            } = extension;
            let constant = constant_name(name);
            let own = literal(&Set::from([position]));
            constants += &format!("pub const {constant}: ExtensionSet = {own};\n");
            extensions += &format!(
                "rcc_assembler::Extension {{ name: {name:?}, own: {constant}, implied: {}, \
                 features: &{features:?}, is_internal: {is_internal} }},\n",
                literal(implied)
            );
        }
        let processor = |(name, set): &(String, Set)| format!("({name:?}, {}),\n", literal(set));
        let processors: String = self.processors.iter().map(processor).collect();
        let requirements: Vec<_> = self.requirements.iter().map(literal).collect();
        format!(
            "#[allow(dead_code)]\npub mod extensions {{\nuse rcc_assembler::{{ExtensionSet, Extensions}};\n\
             {constants}pub static TABLE: Extensions = Extensions {{ extensions: &[{extensions}], \
             processors: &[{processors}], requirements: &[{}] }};\n}}\n",
            requirements.join(",")
        )
    }
}

fn literal(set: &Set) -> String {
    format!("ExtensionSet::of(&{:?})", Vec::from_iter(set))
}

/// `sse4.1` gives `SSE4_1`, and `3dnow` gives `_3DNOW`.
fn constant_name(name: &str) -> String {
    let starts_with_digit = name.starts_with(|first: char| first.is_ascii_digit());
    let prefix = if starts_with_digit { "_" } else { "" };
    format!("{prefix}{}", name.to_uppercase().replace(['.', '-'], "_"))
}
