//! The two shapes that a key's value takes: the rest of its line, or a table of numbered entries.
//!
//! ```text
//! form: ssa
//! stack:
//!   %stack.0: { size: 16, alignment: 16 }
//! ```

use super::{Parsed, Parser, Printer, Syntax};

impl Printer<'_> {
    pub fn line(&mut self, key: &str, value: &impl Syntax) {
        self.write(key).write(": ").print(value).write("\n");
    }

    pub fn table(&mut self, key: &str, prefix: &str, entries: &[impl Syntax]) {
        self.heading(key, entries.len());
        for (number, entry) in (0..).zip(entries) {
            self.entry(prefix, number, entry, None);
        }
    }

    /// Starts a table, unless it is empty.
    pub fn heading(&mut self, key: &str, entry_count: usize) {
        if entry_count > 0 {
            self.write(key).write(":\n");
        }
    }

    pub fn entry(&mut self, prefix: &str, number: u32, entry: &impl Syntax, comment: Option<&str>) {
        self.write(format_args!("  {prefix}{number}: "))
            .print(entry);
        if let Some(comment) = comment {
            self.write(" ; ").write(comment);
        }
        self.write("\n");
    }
}

impl Parser<'_> {
    /// Reads a value that ends its line.
    pub fn line<T: Syntax>(&mut self) -> Parsed<T> {
        let value = self.parse()?;
        self.end_line()?;
        Ok(value)
    }

    pub fn table<T: Syntax>(&mut self, prefix: &str) -> Parsed<Vec<T>> {
        let mut entries = Vec::new();
        self.entries(prefix, 0, |_, entry| {
            entries.push(entry);
            Ok(())
        })?;
        Ok(entries)
    }

    /// Reads a table whose entries are numbered from `first`, and gives each to `add`. An error of
    /// `add` is located at the start of the entry.
    pub fn entries<T: Syntax>(
        &mut self,
        prefix: &str,
        first: usize,
        mut add: impl FnMut(&mut Self, T) -> Parsed,
    ) -> Parsed {
        self.end_line()?;
        let mut expected = first;
        while self.sees(prefix) {
            let start = self.offset();
            if self.index(prefix)? as usize != expected {
                return self.fail(format!(
                    "expected {prefix}{expected}: entries are numbered in order"
                ));
            }
            self.expect(":")?;
            let entry = self.parse()?;
            self.token = start;
            add(self, entry)?;
            self.end_line()?;
            expected += 1;
        }
        Ok(())
    }
}
