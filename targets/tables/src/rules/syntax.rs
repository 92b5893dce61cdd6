//! Parses one line of a rule file. Both sides of a rule, and its condition, are expressions.

use super::Checked;

/// Binary operators, from the loosest to the tightest. They rank as in Rust.
const OPERATORS: &[&[&str]] = &[
    &["&&"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["|"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
];

/// Tokens that begin with another token, and so must be looked for first.
const LONG_TOKENS: &[&str] = &["=>", "&&", "==", "!=", "<=", ">=", "<<", ">>"];

#[derive(Clone, Debug)]
pub enum Expression {
    Number(i128),
    Name(String),
    /// `#name`: any constant.
    Constant(String),
    Node(Node),
    Call(String, Vec<Expression>),
    Unary(&'static str, Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
}

/// `name@Opcode[detail](operands)`.
#[derive(Clone, Debug)]
pub struct Node {
    pub name: Option<String>,
    pub opcode: String,
    pub detail: Option<Box<Expression>>,
    pub operands: Vec<Expression>,
}

pub struct Rule {
    pub pattern: Expression,
    pub condition: Option<Expression>,
    pub replacement: Expression,
}

pub enum Item {
    Facts(Vec<String>),
    Algorithms(Vec<String>),
    Given(Expression),
    Rule(Rule),
}

pub fn parse(text: &str) -> Checked<Item> {
    let mut parser = Parser { rest: text };
    let item = if parser.eat("facts") {
        Item::Facts(parser.words()?)
    } else if parser.eat("algorithms") {
        Item::Algorithms(parser.words()?)
    } else if parser.eat("given") {
        Item::Given(parser.expression()?)
    } else {
        Item::Rule(parser.rule()?)
    };
    match parser.peek() {
        "" => Ok(item),
        token => Err(format!("unexpected `{token}`")),
    }
}

fn is_word_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// The next word or mark. It is empty at the end of the line.
    fn peek(&self) -> &'a str {
        let text = self.rest.trim_start();
        let length = match text.chars().next() {
            None => 0,
            Some(first) if is_word_part(first) => {
                text.find(|next| !is_word_part(next)).unwrap_or(text.len())
            }
            Some(_) if LONG_TOKENS.iter().any(|token| text.starts_with(token)) => 2,
            Some(first) => first.len_utf8(),
        };
        &text[..length]
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.rest = &self.rest.trim_start()[token.len()..];
        }
        is_next
    }

    fn expect(&mut self, token: &str) -> Checked<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(format!("expected `{token}` before `{}`", self.rest.trim()))
        }
    }

    fn word(&mut self) -> Checked<String> {
        let word = self.peek();
        if !word.starts_with(is_word_part) {
            return Err(format!("expected a name before `{}`", self.rest.trim()));
        }
        self.eat(word);
        Ok(word.to_owned())
    }

    fn words(&mut self) -> Checked<Vec<String>> {
        let mut words = Vec::new();
        while !self.peek().is_empty() {
            words.push(self.word()?);
        }
        Ok(words)
    }

    fn rule(&mut self) -> Checked<Rule> {
        let pattern = self.primary()?;
        let condition = self.eat("if").then(|| self.expression()).transpose()?;
        self.expect("=>")?;
        Ok(Rule {
            pattern,
            condition,
            replacement: self.expression()?,
        })
    }

    fn expression(&mut self) -> Checked<Expression> {
        self.binary(0)
    }

    fn binary(&mut self, rank: usize) -> Checked<Expression> {
        let Some(operators) = OPERATORS.get(rank) else {
            return self.unary();
        };
        let mut left = self.binary(rank + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(rank + 1)?;
            left = Expression::Binary(operator, Box::new([left, right]));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Checked<Expression> {
        let Some(operator) = ["-", "~", "!"].into_iter().find(|it| self.eat(it)) else {
            return self.primary();
        };
        Ok(match (operator, self.unary()?) {
            ("-", Expression::Number(number)) => Expression::Number(-number),
            (_, operand) => Expression::Unary(operator, Box::new(operand)),
        })
    }

    fn primary(&mut self) -> Checked<Expression> {
        if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        }
        if self.eat("#") {
            return Ok(Expression::Constant(self.word()?));
        }
        let word = self.word()?;
        Ok(if let Ok(number) = word.parse() {
            Expression::Number(number)
        } else if self.eat("@") {
            let opcode = self.word()?;
            self.node(Some(word), opcode)?
        } else if word.starts_with(char::is_uppercase) {
            self.node(None, word)?
        } else if self.peek() == "(" {
            Expression::Call(word, self.arguments()?)
        } else {
            Expression::Name(word)
        })
    }

    fn node(&mut self, name: Option<String>, opcode: String) -> Checked<Expression> {
        let mut detail = None;
        if self.eat("[") {
            detail = Some(Box::new(self.expression()?));
            self.expect("]")?;
        }
        Ok(Expression::Node(Node {
            name,
            opcode,
            detail,
            operands: self.arguments()?,
        }))
    }

    fn arguments(&mut self) -> Checked<Vec<Expression>> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.expression()?);
        }
        Ok(arguments)
    }
}
