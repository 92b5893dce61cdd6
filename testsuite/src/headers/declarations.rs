//! Finds the inline functions and the macros of headers, and what their text says of their
//! parameters.

use std::collections::BTreeMap;

use super::Headers;
use crate::Scratch;

pub struct Declaration {
    pub name: String,
    /// The header that defines it.
    pub file: String,
    pub is_macro: bool,
    pub parameters: Vec<Parameter>,
}

pub enum Parameter {
    /// It is a variable of this type, or initialises one.
    Declared(String),
    /// The macro casts it to this type.
    Cast(String),
    Unknown,
}

/// All the declarations, sorted by name.
pub fn read(headers: &Headers) -> Vec<Declaration> {
    let scratch = Scratch::default();
    let preprocessed = headers.clang("", &scratch).args(["-E", "-dD"]).run();
    let (code, macros) = separate(&preprocessed);
    let mut declarations = describe_macros(headers, &macros);
    declarations.extend(code.iter().flat_map(|(file, text)| functions(file, text)));
    declarations.extend(code.iter().flat_map(|(file, text)| aliases(file, text)));
    declarations.sort_by(|a, b| a.name.cmp(&b.name));
    declarations
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The text before the last word, and that word.
fn split_last_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (before, word) = text.split_at(text.trim_end_matches(is_in_word).len());
    (before.trim_end(), word)
}

/// The items of a list of parameters.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let items = list.split(',').map(str::trim);
    items.filter(|item| !matches!(*item, "" | "void"))
}

/// The file and the number of parameters of each macro.
type Macros<'a> = BTreeMap<&'a str, (&'a str, usize)>;

/// The code of each of the vendor's headers, and their macros.
fn separate(preprocessed: &str) -> (BTreeMap<&str, String>, Macros<'_>) {
    let mut code = BTreeMap::<_, String>::new();
    let mut file = "";
    let mut macros = BTreeMap::new();
    let mut is_vendors = false;
    for line in preprocessed.lines() {
        if line.starts_with("# ") {
            let path = line.split('"').nth(1).unwrap();
            file = path.rsplit('/').next().unwrap();
            is_vendors = file.ends_with(".h") && !file.trim_start_matches('_').starts_with("std");
        } else if let Some(name) = line.strip_prefix("#undef ") {
            macros.remove(name);
        } else if let Some(definition) = line.strip_prefix("#define ") {
            let head = definition.split(' ').next().unwrap();
            if is_vendors && let Some((name, list)) = head.split_once('(') {
                macros.insert(name, (file, items(list.trim_end_matches(')')).count()));
            }
        } else if is_vendors && !line.starts_with('#') {
            code.entry(file).or_default().extend([line, " "]);
        }
    }
    (code, macros)
}

/// A function is a brace at the top level that follows a parenthesis.
fn functions(file: &str, code: &str) -> Vec<Declaration> {
    let mut functions = Vec::new();
    let mut depth = 0;
    for (at, brace) in code.match_indices(['{', '}']) {
        if depth == 0
            && let Some(head) = code[..at].trim_end().strip_suffix(')')
        {
            let (before, list) = head.rsplit_once('(').unwrap();
            let declared = |item: &str| match item.ends_with(']') {
                true => Parameter::Declared("void *".into()),
                false => Parameter::Declared(split_last_word(item).0.into()),
            };
            functions.push(Declaration {
                name: split_last_word(before).1.into(),
                file: file.into(),
                is_macro: false,
                parameters: items(list).map(declared).collect(),
            });
        }
        depth += if brace == "{" { 1 } else { -1 };
    }
    functions
}

/// A prototype that stands for a builtin, and is not overloaded. It does not say which of its
/// numbers must be constants.
fn aliases(file: &str, code: &str) -> Vec<Declaration> {
    let describe = |statement: &str| {
        let (before, list) = statement.trim_end().strip_suffix(')')?.rsplit_once('(')?;
        let parameter = |item: &str| match item.trim_end_matches(" op") {
            ty if ty == "uint64_t" || ty.starts_with("enum ") => Parameter::Cast(ty.into()),
            ty => Parameter::Declared(ty.into()),
        };
        let is_alias = before.contains("builtin_alias") && !before.contains("overloadable");
        is_alias.then(|| Declaration {
            name: split_last_word(before).1.into(),
            file: file.into(),
            is_macro: false,
            parameters: items(list).map(parameter).collect(),
        })
    };
    code.split(';').filter_map(describe).collect()
}

fn placeholder(position: usize) -> String {
    format!("parameter{position}_")
}

/// Expands each macro fully, to see what becomes of its parameters.
fn describe_macros(headers: &Headers, macros: &Macros) -> Vec<Declaration> {
    let call = |(name, &(_, count)): (&&str, &(&str, usize))| {
        let arguments: Vec<_> = (0..count).map(placeholder).collect();
        format!("@@ {name}({})\n", arguments.join(", "))
    };
    let calls: String = macros.iter().map(call).collect();
    let scratch = Scratch::default();
    let expanded = headers.clang(&calls, &scratch).args(["-E", "-P"]).run();
    let expansions = expanded.split("@@").skip(1);
    let describe =
        |((&name, &(file, count)), expansion): ((&&str, &(&str, usize)), &str)| Declaration {
            name: name.into(),
            file: file.into(),
            is_macro: true,
            parameters: (0..count).map(|at| parameter(expansion, at)).collect(),
        };
    macros.iter().zip(expansions).map(describe).collect()
}

fn parameter(expansion: &str, position: usize) -> Parameter {
    let placeholder = placeholder(position);
    let mut uses = expansion.match_indices(&placeholder);
    uses.find_map(|(at, _)| stated_type(&expansion[..at]))
        .unwrap_or(Parameter::Unknown)
}

/// What the text before a value says of it, if that ends in `TYPE name =` or in `(TYPE)`.
fn stated_type(before: &str) -> Option<Parameter> {
    let is_type =
        |text: &str| !text.is_empty() && text.chars().all(|it| is_in_word(it) || " *".contains(it));
    if let Some(declaration) = before.trim_end().strip_suffix('=') {
        let (ty, _) = split_last_word(declaration.rsplit([';', '{']).next()?);
        return is_type(ty).then(|| Parameter::Declared(ty.into()));
    }
    let cast = before.trim_end_matches(['(', ' ']).strip_suffix(')')?;
    let (_, ty) = cast.rsplit_once('(')?;
    is_type(ty).then(|| Parameter::Cast(ty.into()))
}
