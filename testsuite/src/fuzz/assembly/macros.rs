//! Random macros and calls of them. Most put their arguments into a string, which shows exactly how
//! they were split.

use super::Syntax;
use super::expressions::Known;
use super::statements::Generator;

const DEFINITIONS: &str = r#".macro show a, b=B c d,e , f = 7, g, h, i, j
.ascii "<\a|\b|\c|\d|\e|\f|\g|\h|\i|\j>"
.endm
.macro rest first, others:vararg
.ascii "<\first>"
.ifnb \others
.ifc \first, \others
.exitm
.endif
show \others
.endif
.endm
.macro values a:req b=7 c = -1
.Lv\@: .quad \a, \b
.quad \c, .Lv\@
.endm
.macro count from, to
.byte \from
.if \to - \from
count "(\from+1)", \to
.endif
.endm
.macro run statement:vararg
\statement
.endm
"#;

/// Pieces of arguments.
const TOKENS: [&str; 36] = [
    "x", "y1", "x0", ".Lz", "12", "0x1f", "1f", "$", "_", "+", "-", "-", "*", "/ 2", "%", "%rax",
    "&", "|", "^", "~", "!", "<<", ">", "@", ":", "?", "(", ")", "(1 + 2)", "[", "]", "[x1, 8]",
    "{", "}", "{v0.4s}", "'a'",
];

/// Pieces of the string in the body of a macro whose parameters are `p` and `q2`.
const BODY_TOKENS: [&str; 16] = [
    "\\p", "\\q2", "\\p\\()", "\\()", "\\@", "\\p\\q2", "&p", "&q2&", "&", "p", "q2", ".", "_",
    " ", "1", "+",
];

impl Generator {
    pub fn define_macros(&mut self) {
        // Each definition goes on one line, so that one step of shrinking can remove it.
        self.text.push_str(
            &DEFINITIONS
                .replace('\n', "; ")
                .replace(".endm; ", ".endm\n"),
        );
    }

    pub fn use_macro(&mut self) {
        let arguments = self.arguments();
        let plain = arguments.replace('"', "");
        let text = match self.random.u8(..14) {
            0..3 => format!("{}{arguments}", self.fill("`show |show |SHOW\t|7: show |7:show  `")),
            3 => format!("rest {plain}"),
            4 => self.fill("show `0..9` `c|e`` = |=|= ``x|\"y z\"|(1 + 2)|``, | `a=`known&7`"),
            5 => format!("values {}", self.numbers()),
            6 => self.fill("count `0..3`, `3..6`"),
            7 => format!("run {}", self.instruction()),
            8 => format!(".irp p{} {arguments}\n.ascii \"<\\p>\"\n.endr", self.pick(&[",", "", " ,"])),
            9 => self.fill(".irpc p, `123|\"4 5\"|6 7|a+b|`\n.ascii \"<\\p>\"\n.endr"),
            10 => format!(".ifc {},{}\n.byte 1\n.else\n.byte 2\n.endif", self.comparand(), self.comparand()),
            11 => self.own_macro(&plain),
            12 => self.alternate_macro(),
            _ => self.fill(".rept `known&3`\n.irp n, 1, 2\n.byte \\n\n.if \\n == `1..3`\n.exitm\n.endif\n.endr\n.endr"),
        };
        self.line(&text);
    }

    fn arguments(&mut self) -> String {
        let mut text = String::new();
        for _ in 0..self.random.usize(..8) {
            match self.random.u8(..16) {
                0 => text += &self.fill(" \"`a b|a,b||(`\"`,| ,|, `"),
                1 if self.syntax == Syntax::AArch64 => text += "#",
                _ => text += self.pick(&TOKENS),
            }
            text += self.pick(&["", "", " ", " ", "  ", "\t", ",", ", ", " , ", " /* */ "]);
        }
        // A colon at the start would make a label of the macro's name.
        text.trim_start_matches([':', ' ', '\t']).to_owned()
    }

    fn numbers(&mut self) -> String {
        let mut text = self.number(2, Known::AtEnd);
        if self.syntax != Syntax::AArch64 && !self.is_rare() {
            text = format!(
                "\"{}\"",
                text.replace('\'', "")
                    .replace(['#', ';', ',', '\\', 'Z'], "1")
            );
        }
        text + &self.fill("`|, 2|,3|,,4| -5| - 6|, (7 + 8), 9| +1|, c=3|, (2)`")
    }

    fn comparand(&mut self) -> String {
        self.fill("`a + b|a+b| a+b |a -b|a-b|a b|a  b|\"a+b\"|(a)|( a )|97|'a'|`")
    }

    fn body_string(&mut self) -> String {
        (0..self.random.usize(1..6))
            .map(|_| format!("{}{}", self.pick(&BODY_TOKENS), self.pick(&["", "-", "-"])))
            .collect()
    }

    fn own_macro(&mut self, arguments: &str) -> String {
        let inner = self.fill("show `\\p|\\ p|x \\p|\\p x|\\p\\() y|1 -\\p|(\\p) \\q2|\\p + \\q2`");
        format!(
            ".macro own p q2=d r:vararg\n.ascii \"{}\"\n{inner}\n.endm\nown {arguments}\n.purgem own",
            self.body_string()
        )
    }

    fn alternate_macro(&mut self) -> String {
        let body = self.body_string();
        let local = self
            .fill("`|LOCAL one, two\none: two: .byte two - one + 1\n|.irp n, 1, 2\nlocal unused\n.byte n\n.endr\n`");
        let call =
            self.fill("other `%1+2|<a, b>|<x!>y>|w|%v0*2|<>`` |,|, ``%(3 - 5)|<1 + 2>|z|<<n>>|`");
        format!(
            ".altmacro\n.macro other p, q2\n{local}.ascii \"{body}\"\n.endm\n{call}\n.purgem other\n.noaltmacro"
        )
    }
}
