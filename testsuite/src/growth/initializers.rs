//! Large initialisers, in each of the ways in which IR can write them.

use std::fmt::Write;

use super::{put, scatter};

pub struct Data {
    pub name: &'static str,
    /// What one element takes in an object, with its relocations.
    pub element_bytes: usize,
    form: Form,
}

enum Form {
    /// Strings, divided among this many variables.
    Strings(usize),
    /// The type of an element, and the text of one.
    Array(&'static str, fn(usize) -> String),
}

const PHRASE: &str = "some text\\00";
const PHRASE_BYTES: usize = 10;

const fn array(
    name: &'static str,
    element_bytes: usize,
    ty: &'static str,
    element: fn(usize) -> String,
) -> Data {
    Data {
        name,
        element_bytes,
        form: Form::Array(ty, element),
    }
}

pub const INITIALIZERS: [Data; 9] = [
    Data {
        name: "one string",
        element_bytes: PHRASE_BYTES,
        form: Form::Strings(1),
    },
    Data {
        name: "1,000 strings",
        element_bytes: PHRASE_BYTES,
        form: Form::Strings(1000),
    },
    array("i8", 1, "i8", |n| (n % 127).to_string()),
    array("i32", 4, "i32", |n| scatter(n).to_string()),
    array("double", 8, "double", |n| format!("{n}.5")),
    array("structs", 8, "{i32, i32}", |n| {
        format!("{{i32 {}, i32 {n}}}", scatter(n))
    }),
    array("pointers", 32, "ptr", |n| {
        format!("getelementptr (i8, ptr @escape, i64 {n})")
    }),
    array("structs with pointers", 40, "{ptr, i64}", |n| {
        format!("{{ptr @escape, i64 {n}}}")
    }),
    array("nested arrays and zeros", 16, "[2 x i64]", |n| {
        match n % 5 {
            0 => "zeroinitializer".to_owned(),
            _ => format!("[i64 {n}, i64 {}]", scatter(n)),
        }
    }),
];

impl Data {
    /// A module with this many elements.
    pub fn module(&self, count: usize) -> String {
        let mut out = String::from("source_filename = \"data\"\ndeclare void @escape(ptr)\n");
        match self.form {
            Form::Strings(variables) => {
                let phrases = count / variables;
                for n in 0..variables {
                    put!(
                        out,
                        "@text{n} = global [{} x i8] c\"{}\"",
                        phrases * PHRASE_BYTES,
                        PHRASE.repeat(phrases)
                    );
                }
            }
            Form::Array(ty, element) => {
                write!(out, "@array = global [{count} x {ty}] [{ty} {}", element(0)).unwrap();
                for n in 1..count {
                    write!(out, ", {ty} {}", element(n)).unwrap();
                }
                put!(out, "]");
            }
        }
        out
    }
}
