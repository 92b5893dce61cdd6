//! Random expressions, and templates into which they are put.

use super::Syntax;
use super::statements::{CONSTANTS, Generator, VARIABLES};

const INFIXES: [&str; 21] = [
    "+", "-", "*", "/", "%", "<<", ">>", "|", "&", "^", "!", "!!", "==", "!=", "<>", "<", "<=",
    ">", ">=", "&&", "||",
];
const INTEL_INFIXES: [&str; 14] = [
    " and ", " or ", " xor ", " shl ", " shr ", " mod ", " eq ", " ne ", " lt ", " le ", " gt ",
    " ge ", " AND ", " SHL ",
];
const EDGES: [u64; 16] = [
    0x7f,
    0x80,
    0xff,
    0x100,
    0xfff,
    0x1000,
    0x7fff,
    0x8000,
    0xffff,
    0x1_0000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
    0x1_0000_0000,
    0x1234_5678_9abc_def0,
    u64::MAX,
];
const CHARACTERS: [&str; 9] = [
    "'a'", "'Z'", "' '", "'#'", "';'", "','", "'\\n'", "'\\\\'", "'\\0'",
];

/// When the value of an expression must be known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Now,
    AtEnd,
}

impl Generator {
    /// Replaces each word between backquotes in `template` with something random. See
    /// `Generator::placeholder`.
    pub fn fill(&mut self, template: &str) -> String {
        let parts = template.split('`').enumerate();
        parts
            .map(|(position, part)| {
                if position % 2 == 0 {
                    part.to_owned()
                } else {
                    self.placeholder(part)
                }
            })
            .collect()
    }

    fn placeholder(&mut self, word: &str) -> String {
        if word.contains('|') {
            return self.pick(&word.split('|').collect::<Vec<_>>()).to_owned();
        }
        if let Some((low, high)) = word.split_once("..") {
            return self
                .random
                .i32(low.parse::<i32>().unwrap()..=high.parse().unwrap())
                .to_string();
        }
        match word.split_once('&').unwrap_or((word, "")) {
            ("number", "") => self.number(3, Known::AtEnd),
            ("known", "") => self.number(3, Known::Now),
            ("number", mask) => format!(
                "(({}){}{mask})",
                self.number(2, Known::AtEnd),
                self.spaced("&")
            ),
            ("known", mask) => format!(
                "(({}){}{mask})",
                self.number(2, Known::Now),
                self.spaced("&")
            ),
            ("small", _) => self.small(),
            ("difference", _) => self.difference(Known::AtEnd),
            ("address", _) => self.address(),
            ("symbol", _) => self.symbol(),
            ("label", _) => self.any_label(),
            ("near", _) => self.near_label(),
            ("external", _) => self.fill("e`0..2`"),
            ("here", _) => if self.syntax == Syntax::Intel {
                self.pick(&[".", "$"])
            } else {
                "."
            }
            .to_owned(),
            _ => panic!("unknown placeholder `{word}`"),
        }
    }

    pub fn spaced(&mut self, operator: &str) -> String {
        let [before, after] = self.pick(&[
            ["", ""],
            ["", ""],
            [" ", " "],
            [" ", " "],
            [" ", ""],
            ["", "\t"],
        ]);
        format!("{before}{operator}{after}")
    }

    /// Writes a numeric expression. Operators often meet without parentheses, which tests their
    /// precedence.
    pub fn number(&mut self, depth: u32, known: Known) -> String {
        match if depth == 0 { 0 } else { self.random.u8(..10) } {
            0..3 => self.leaf(known),
            3 => {
                let prefix = self.pick(&["-", "-", "~", "!", "+", "not "]);
                let prefix = if prefix == "not " && self.syntax != Syntax::Intel {
                    "~"
                } else {
                    prefix
                };
                format!("{prefix}{}", self.number(depth - 1, known))
            }
            4 => format!("({})", self.number(depth - 1, known)),
            _ => {
                let is_word = self.syntax == Syntax::Intel && self.random.bool();
                let infix = if is_word {
                    self.pick(&INTEL_INFIXES)
                } else {
                    self.pick(&INFIXES)
                };
                let infix = if self.avoids_equals_sign && infix.contains('=') {
                    "<>"
                } else {
                    infix
                };
                let left = self.number(depth - 1, known);
                let right = self.number(depth - 1, known);
                let right = match infix.trim() {
                    "/" | "%" | "mod" if !self.is_rare() => format!("(({right})|1)"),
                    "<<" | ">>" | "shl" | "shr" if !self.is_rare() => format!("(({right})&15)"),
                    _ => right,
                };
                match (infix, known) {
                    // In an address, GNU as 2.40 takes `0 ! n` for -1 if `n` is not known yet.
                    ("!", Known::AtEnd) if self.syntax == Syntax::Intel => {
                        format!("((({left})|1) ! ({right}))")
                    }
                    // GNU as 2.40 works `n` out too early in `n - n`, and keeps that value.
                    ("-", Known::AtEnd)
                        if right.starts_with('n')
                            && right.get(..2).is_some_and(|name| left.ends_with(name)) =>
                    {
                        format!("{left} + {right}")
                    }
                    _ => format!("{left}{}{right}", self.spaced(infix)),
                }
            }
        }
    }

    fn leaf(&mut self, known: Known) -> String {
        match self.random.u8(..12) {
            0..3 => self.constant(known),
            3..6 => format!("({})", self.difference(known)),
            6 if known == Known::AtEnd && !self.avoids_equals_sign && self.is_rare() => {
                let [first, second] = self.label_pair(known).unwrap_or(["1".into(), "2".into()]);
                format!(
                    "({first} {} {second})",
                    self.pick(&["==", "!=", "<", "<=", ">", ">="])
                )
            }
            7 => format!("{:#x}", self.pick(&EDGES)),
            _ => self.literal(),
        }
    }

    fn literal(&mut self) -> String {
        let value = if self.random.bool() {
            self.random.u8(..10)
        } else {
            self.random.u8(..)
        };
        match self.random.u8(..16) {
            0 => format!("0{value:o}"),
            1 => format!("{value:#b}"),
            2 => format!("0X{value:X}"),
            3 => format!("{value:#x}"),
            4 => self.pick(&CHARACTERS).to_owned(),
            5 if self.syntax == Syntax::Intel => self
                .pick(&["byte", "WORD", "dword", "qword", "xmmword"])
                .to_owned(),
            _ => value.to_string(),
        }
    }

    /// Picks a name that stands for a number. Each is defined only in terms of earlier ones, so
    /// none depends on itself.
    fn constant(&mut self, known: Known) -> String {
        let index = self.random.usize(..CONSTANTS);
        match known {
            _ if index >= self.usable_constants => self.literal(),
            // GNU as 2.40 gives `y = x + 1` the value 1 if `x` is an operation that it cannot work
            // out yet. rcc gives the right value, as later versions do. The product keeps an
            // assignment from having that shape.
            Known::AtEnd if self.usable_constants < CONSTANTS && self.computed_constants[index] => {
                format!("(n{index}*1)")
            }
            Known::AtEnd => format!("n{index}"),
            Known::Now if self.known_constants[index] => format!("n{index}"),
            Known::Now => format!("v{}", index % VARIABLES),
        }
    }

    fn difference(&mut self, known: Known) -> String {
        match self.label_pair(known) {
            Some([end, start]) => format!("{end}{}{start}", self.spaced("-")),
            None => self.literal(),
        }
    }

    /// Writes a number of modest size, in one of the shapes that people write, with no mask around
    /// it.
    fn small(&mut self) -> String {
        let constant = self.constant(Known::AtEnd);
        let literal = self.literal();
        match self.random.u8(..12) {
            0 => literal,
            1 => constant,
            2 => format!("{constant}{}{literal}", self.spaced("+")),
            3 => format!("{literal}{}{constant}", self.spaced("-")),
            4 => format!("{constant}*2"),
            5 => format!("-{constant}"),
            6 => format!("({constant}+1)*2"),
            7 => self.fill("(`difference`)`/|*|>>|+``1..4`"),
            8 => self.fill("`difference``+|-``0..130`"),
            9 => self.fill("`0..130`+`difference`"),
            _ => self.difference(Known::AtEnd),
        }
    }

    fn symbol(&mut self) -> String {
        match self.random.u8(..12) {
            0..3 => self.fill("`external`"),
            3 | 4 => self.fill("a`0..2`"),
            5 => self.fill("`1f|2f|1b|2b`"),
            6 if self.is_rare() => self.fill("`.text|.data|.other|common|.Lmerged`"),
            _ => self.any_label(),
        }
    }

    fn address(&mut self) -> String {
        match self.random.u8(..10) {
            // GNU as 2.40 loses the constant in `[_GLOBAL_OFFSET_TABLE_ + 6]`.
            0 if self.syntax != Syntax::Intel && self.is_rare() => {
                self.fill("_GLOBAL_OFFSET_TABLE_`||+6`")
            }
            0..4 => self.symbol(),
            4 | 5 => self.fill("`symbol``+|-| + | - ``0..40`"),
            6 => self.fill("`0..40`+`symbol`"),
            7 => self.fill("`here``+|-``0..9`"),
            8 => self.fill("`symbol`+(`small`)"),
            _ => self.fill("(`symbol`-`number&63`)"),
        }
    }
}
