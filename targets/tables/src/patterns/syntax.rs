//! Parses one line of a pattern file.

/// `name(arguments)`: an instruction, or a Rust function that tests or renders something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    pub name: String,
    /// `None` if it has no parentheses: a variable, a number, a register or a constant.
    pub arguments: Option<Vec<Term>>,
}

/// A node to match, or a leaf.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree {
    /// An opcode or a fragment; `None` for a leaf.
    pub head: Option<String>,
    pub variable: Option<String>,
    pub constant: Option<i64>,
    pub ty: Option<String>,
    pub guards: Vec<Term>,
    /// Whether it may be matched even though it has other uses.
    pub is_shared: bool,
    pub children: Vec<Tree>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    /// A temporary, or a physical register with its `%`.
    pub destination: Option<String>,
    pub term: Term,
}

/// What an intrinsic becomes.
pub enum Body {
    Instructions(Vec<Statement>),
    Nodes(Tree),
}

pub struct Intrinsic {
    pub name: String,
    pub parameters: Vec<Tree>,
    pub results: Vec<String>,
    pub attributes: Vec<Term>,
    pub body: Body,
}

/// One line of a pattern file.
pub enum Item {
    Intrinsic(Intrinsic),
    Refusal {
        start: String,
        feature: String,
    },
    Fragment {
        name: String,
        parameters: Vec<String>,
        alternatives: Vec<Tree>,
    },
    Rule {
        sets_flags: bool,
        tree: Tree,
        statements: Vec<Statement>,
    },
}

type Parsed<T> = Result<T, String>;

pub fn parse(text: &str) -> Parsed<Item> {
    let mut parser = Parser { rest: text };
    let item = if parser.eat("fragment ") {
        let Term { name, arguments } = parser.term()?;
        parser.expect("=")?;
        let parameters = arguments
            .unwrap_or_default()
            .into_iter()
            .map(|term| term.name)
            .collect();
        Item::Fragment {
            name,
            parameters,
            alternatives: parser.separated("|", Parser::tree)?,
        }
    } else if parser.eat("intrinsic ") {
        Item::Intrinsic(parser.intrinsic()?)
    } else if parser.eat("refuse ") {
        Item::Refusal {
            start: parser.dotted_name()?,
            feature: parser.dotted_name()?,
        }
    } else {
        let sets_flags = parser.eat("flags ");
        let tree = parser.tree()?;
        parser.expect("=>")?;
        Item::Rule {
            sets_flags,
            tree,
            statements: parser.separated(";", Parser::statement)?,
        }
    };
    if parser.rest.is_empty() {
        Ok(item)
    } else {
        Err(format!("unexpected `{}`", parser.rest.trim()))
    }
}

pub fn number(word: &str) -> Option<i64> {
    word.strip_prefix("0x").map_or_else(
        || word.parse().ok(),
        |digits| Some(u64::from_str_radix(digits, 16).ok()? as i64),
    )
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest
            .trim_start()
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(format!("expected `{token}` before `{}`", self.rest.trim()))
        }
    }

    fn word(&mut self) -> Parsed<String> {
        let text = self.rest.trim_start();
        let end = text
            .find(|next: char| !next.is_alphanumeric() && !"_%-:".contains(next))
            .unwrap_or(text.len());
        self.rest = &text[end..];
        if end == 0 {
            Err(format!("expected a name before `{text}`"))
        } else {
            Ok(text[..end].to_owned())
        }
    }

    fn dotted_name(&mut self) -> Parsed<String> {
        Ok(self.separated(".", Self::word)?.join("."))
    }

    fn intrinsic(&mut self) -> Parsed<Intrinsic> {
        let name = self.dotted_name()?;
        let parameters = self
            .enclosed("(", ")", Self::tree)?
            .ok_or("expected the parameters")?;
        let results = if self.eat("->") {
            self.separated(",", Self::word)?
        } else {
            Vec::new()
        };
        let attributes = self.enclosed("[", "]", Self::term)?.unwrap_or_default();
        let body = if self.eat("=>") {
            Body::Instructions(self.separated(";", Self::statement)?)
        } else {
            self.expect("=")?;
            Body::Nodes(self.tree()?)
        };
        Ok(Intrinsic {
            name,
            parameters,
            results,
            attributes,
            body,
        })
    }

    fn separated<T>(
        &mut self,
        separator: &str,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Reads a list between brackets, if the opening one is next.
    fn enclosed<T>(
        &mut self,
        open: &str,
        close: &str,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<Vec<T>>> {
        if !self.eat(open) {
            return Ok(None);
        }
        if self.eat(close) {
            return Ok(Some(Vec::new()));
        }
        let items = self.separated(",", item)?;
        self.expect(close).map(|()| Some(items))
    }

    fn term(&mut self) -> Parsed<Term> {
        Ok(Term {
            name: self.word()?,
            arguments: self.enclosed("(", ")", Self::term)?,
        })
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let term = self.term()?;
        if !self.eat("=") {
            return Ok(Statement {
                destination: None,
                term,
            });
        }
        Ok(Statement {
            destination: Some(term.name),
            term: self.term()?,
        })
    }

    /// Reads `variable@Head*.type[guards](children)`, of which all but one word is optional.
    fn tree(&mut self) -> Parsed<Tree> {
        let mut tree = Tree::default();
        let mut name = self.word()?;
        if self.eat("@") {
            tree.variable = Some(std::mem::replace(&mut name, self.word()?));
        }
        tree.is_shared = self.eat("*");
        tree.ty = if self.eat(".") {
            Some(self.word()?)
        } else {
            None
        };
        tree.guards = self.enclosed("[", "]", Self::term)?.unwrap_or_default();
        match (self.enclosed("(", ")", Self::tree)?, number(&name)) {
            (Some(children), _) => {
                tree.head = Some(name);
                tree.children = children;
            }
            (None, Some(constant)) => tree.constant = Some(constant),
            (None, None) => tree.variable = Some(name),
        }
        Ok(tree)
    }
}
