//! What row and pattern files share: comments, continued lines, and `each` templates.

use std::collections::HashMap;
use std::fmt;

#[derive(Debug)]
pub struct Error {
    /// `file:line`.
    pub origin: String,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: error: {}", self.origin, self.message)
    }
}

#[derive(Clone, Debug)]
pub struct Line {
    /// `file:line`.
    pub origin: String,
    indentation: usize,
    pub text: String,
}

impl Line {
    pub fn file(&self) -> &str {
        self.origin.rsplit_once(':').map_or("", |(file, _)| file)
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error {
            origin: self.origin.clone(),
            message: format!("{}\n    {}", message.into(), self.text),
        }
    }
}

#[derive(Default)]
pub struct Expander {
    lists: HashMap<String, String>,
    /// The result: no templates remain.
    pub lines: Vec<Line>,
}

impl Expander {
    pub fn add_file(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let mut lines: Vec<Line> = Vec::new();
        for (index, raw) in text.lines().enumerate() {
            let code = raw.split("//").next().unwrap_or_default().trim_end();
            let text = code.trim_start();
            let continues = ["|", "=", ";", "->"]
                .iter()
                .any(|mark| text.starts_with(mark));
            match lines.last_mut() {
                Some(last) if continues => last.text += &format!(" {text}"),
                _ if text.is_empty() => {}
                _ => {
                    let origin = format!("{name}:{}", index + 1);
                    let indentation = code.len() - text.len();
                    lines.push(Line {
                        origin,
                        indentation,
                        text: text.to_owned(),
                    });
                }
            }
        }
        self.expand(&lines)
    }

    fn expand(&mut self, mut lines: &[Line]) -> Result<(), Error> {
        while let [line, rest @ ..] = lines {
            let (body, after) = rest.split_at(
                rest.iter()
                    .take_while(|next| next.indentation > line.indentation)
                    .count(),
            );
            if let Some(header) = line.text.strip_prefix("each ") {
                self.expand_template(line, header, body)?;
            } else if let Some(stray) = body.first() {
                return Err(stray.error("only the body of `each` is indented"));
            } else if let Some((name, items)) = line
                .text
                .strip_prefix("list ")
                .and_then(|text| text.split_once('='))
            {
                self.lists
                    .insert(name.trim().to_owned(), self.spell_out(items));
            } else {
                self.lines.push(line.clone());
            }
            lines = after;
        }
        Ok(())
    }

    /// Replaces the names of lists by their items.
    fn spell_out(&self, items: &str) -> String {
        let items = items
            .split('|')
            .map(|item| self.lists.get(item.trim()).map_or(item, |list| list));
        items.collect::<Vec<_>>().join("|")
    }

    fn expand_template(&mut self, line: &Line, header: &str, body: &[Line]) -> Result<(), Error> {
        let (names, items) = header
            .split_once(" in ")
            .ok_or_else(|| line.error("expected `each NAMES in ITEMS`"))?;
        let names: Vec<&str> = names.split_whitespace().collect();
        for item in self.spell_out(items).split('|') {
            let words: Vec<&str> = item.split_whitespace().collect();
            if words.len() != names.len() {
                return Err(line.error(format!(
                    "`{}` should have {} words",
                    item.trim(),
                    names.len()
                )));
            }
            let mut instance = body.to_vec();
            for line in &mut instance {
                for (name, word) in names.iter().zip(&words) {
                    line.text = substitute(&line.text, name, word);
                }
            }
            self.expand(&instance)?;
        }
        Ok(())
    }
}

/// Where the name is a whole word of an item, an empty word stays `_`, so that the item keeps its
/// length.
fn substitute(text: &str, name: &str, word: &str) -> String {
    let plain = format!("{{{name}}}");
    let capital = format!("{{^{name}}}");
    if word != "_" {
        return text
            .replace(&plain, word)
            .replace(&capital, &word.to_uppercase());
    }
    let is_header = text.starts_with("each ");
    let replace = |piece: &str| {
        if is_header && piece == plain {
            word.into()
        } else {
            piece.replace(&plain, "").replace(&capital, "")
        }
    };
    text.split(' ').map(replace).collect::<Vec<_>>().join(" ")
}
