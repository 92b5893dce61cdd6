//! Tables of names with values, such as those of system registers.

use std::collections::BTreeMap;

/// For each table, its entries as Rust expressions, by name.
#[derive(Default)]
pub struct Keywords(BTreeMap<String, BTreeMap<String, String>>);

impl Keywords {
    /// Reads `keywords TABLE NAME=VALUE...`, without its first word.
    pub fn add(&mut self, declaration: &str, requirement: u8) -> Result<(), String> {
        let mut words = declaration.split_whitespace().filter(|word| *word != "|");
        let table = words
            .next()
            .ok_or("expected `keywords TABLE NAME=VALUE...`")?;
        let table = self.0.entry(table.to_uppercase()).or_default();
        for word in words {
            let malformed = || format!("`{word}` is neither `NAME=VALUE` nor `NAME<0-9>=VALUE`");
            let (names, value) = word.split_once('=').ok_or_else(malformed)?;
            for (name, number) in numbered(names).ok_or_else(malformed)? {
                let entry =
                    format!("Keyword::new({name:?}, {value:?}, {number}, {requirement}),\n");
                if table.insert(name, entry).is_some() {
                    return Err(format!("`{names}` is defined twice"));
                }
            }
        }
        Ok(())
    }

    /// Gives a list for each table, in order of name.
    pub fn generate(&self) -> String {
        let list = |(table, entries): (&String, &BTreeMap<String, String>)| {
            let entries: String = entries.values().map(String::as_str).collect();
            format!("pub static {table}_KEYWORDS: &[Keyword] = &[\n{entries}];\n")
        };
        self.0.iter().map(list).collect()
    }
}

/// `r<0-2>x` stands for `r0x`, `r1x` and `r2x`. Any other name stands for itself, with the number 0.
fn numbered(names: &str) -> Option<Vec<(String, u8)>> {
    let Some((before, rest)) = names.split_once('<') else {
        return Some(vec![(names.into(), 0)]);
    };
    let (range, after) = rest.split_once('>')?;
    let (first, last) = range.split_once('-')?;
    let numbers = first.parse().ok()?..=last.parse().ok()?;
    let named = |number| (format!("{before}{number}{after}"), number);
    Some(numbers.map(named).collect())
}
