//! Compares two builds of x86-64 functions without running them.
//!
//! Each function loads from `rdi`, does a few instructions without a branch, and stores at `rsi`.
//! Following the moves gives every operand a name that does not depend on the choice of registers.
//!
//! Nothing here knows what an instruction reads besides its written sources. llc's build shows that:
//! a register that it has filled, and not read since, can only be an input.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use crate::Tool;

/// These pass their last operand that is no constant on to their first, or as much of it as matters.
const MOVES: &str = "mov movzx movd movq movaps movups movapd movupd movdqa movdqu movdqa64 movdqu64 \
    movss movsd movsh movw pinsrw pextrw and";
const IGNORED: &str = "ret nop int3 push pop vzeroupper";

/// The place of an input that the instruction overwrites.
const FIRST_OPERAND: &str = "the first operand";

#[derive(Clone, Default, PartialEq)]
struct Value {
    /// This is empty for a constant.
    origin: String,
    offset: i64,
}

impl Value {
    fn of(origin: impl ToString) -> Self {
        let origin = origin.to_string();
        Self { origin, offset: 0 }
    }

    fn plus(mut self, offset: i64) -> Self {
        self.offset += offset;
        self
    }

    fn is_argument(&self) -> bool {
        self.offset == 0 && ["rdi", "rsi"].contains(&&*self.origin)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{:+}", self.origin, self.offset)
    }
}

/// The whole register that `text` names a part of, and the bits of that part.
fn register(text: &str) -> Option<(String, u32)> {
    let (letters, rest) = text.split_at(text.find(|it: char| it.is_numeric()).unwrap_or(0));
    let number = rest.trim_end_matches(['b', 'w', 'd']);
    let numbered = |prefix, bits| Some((format!("{prefix}{number}"), bits));
    match (letters, &rest[number.len()..]) {
        ("xmm", _) => return numbered("zmm", 128),
        ("ymm", _) => return numbered("zmm", 256),
        ("zmm", _) => return numbered("zmm", 512),
        ("k", _) | ("r", "") => return numbered(letters, 64),
        ("r", "d") => return numbered("r", 32),
        ("r", "w") => return numbered("r", 16),
        ("r", _) => return numbered("r", 8),
        _ => {}
    }
    let words = ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"];
    words.into_iter().find_map(|word| {
        let byte = format!("{}l", word.trim_end_matches('x'));
        let parts = [byte, word.into(), format!("e{word}"), format!("r{word}")];
        let size = parts.iter().position(|part| part == text)?;
        Some((format!("r{word}"), 8 << size))
    })
}

/// The bits of a register or of a vector in memory, or else zero.
fn width(operand: &str) -> u32 {
    let as_register = match operand.split_once("word ptr") {
        Some((kind, _)) => &format!("{kind}0"),
        None => operand,
    };
    register(as_register).map_or(0, |(_, bits)| bits)
}

fn number(text: &str) -> Option<i64> {
    i64::from_str_radix(&text.replace("0x", ""), 16).ok()
}

/// An instruction that does more than move.
struct Step {
    /// The instruction, with values in place of its sources.
    text: String,
    /// What each place held before it.
    before: BTreeMap<String, Value>,
    /// The places that were filled for it, and that are not among its sources.
    filled: Vec<String>,
}

#[derive(Default)]
struct Flow {
    registers: BTreeMap<String, Value>,
    unread: BTreeSet<String>,
    /// The keys are addresses.
    memory: BTreeMap<String, Value>,
    steps: Vec<Step>,
}

impl Flow {
    fn address(&mut self, operand: &str) -> Option<Value> {
        let inside = operand.split_once('[')?.1.trim_end_matches(']');
        let (base, offset) = inside.split_once(' ').unwrap_or((inside, "0"));
        let offset = number(&offset.replace(' ', "")).expect("the address has no index");
        Some(self.read(base).plus(offset))
    }

    fn read(&mut self, operand: &str) -> Value {
        if let Some(address) = self.address(operand) {
            let known = self.memory.get(&address.to_string()).cloned();
            known.unwrap_or(Value::of(format!("[{address}]")))
        } else if let Some((name, _)) = register(operand) {
            self.unread.remove(&name);
            let known = self.registers.get(&name).cloned();
            known.unwrap_or(Value::of(name))
        } else {
            number(operand).map_or(Value::of(operand), |it| Value::default().plus(it))
        }
    }

    /// Reads an operand for the last time, so that its register may next hold an implicit result.
    fn take(&mut self, operand: &str) -> Value {
        let value = self.read(operand);
        let may_be_reused = !value.is_argument() && !operand.starts_with('k');
        if let Some((name, _)) = register(operand).filter(|_| may_be_reused) {
            self.registers.remove(&name);
        }
        value
    }

    fn write(&mut self, operand: &str, value: Value) {
        if let Some(address) = self.address(operand) {
            self.memory.insert(address.to_string(), value);
        } else if let Some((name, _)) = register(operand) {
            if !value.is_argument() && value.origin != "rsp" {
                self.unread.insert(name.clone());
            }
            self.registers.insert(name, value);
        }
    }

    fn execute(&mut self, line: &str) {
        let (mnemonic, list) = match line.rsplit_once('\t') {
            Some((mnemonic, list)) if !mnemonic.ends_with('}') => (mnemonic, list),
            _ => (line, ""),
        };
        let list = list.replace(", {", " {").replace(" {", ", {");
        let operands: Vec<_> = list.split(", ").filter(|it| !it.is_empty()).collect();
        let is_among = |names: &str| {
            let plain = mnemonic.strip_prefix('v').unwrap_or(mnemonic);
            names.split(' ').any(|it| it == plain || it == mnemonic)
        };
        let is_move =
            (is_among(MOVES) || mnemonic.starts_with("kmov") || mnemonic.starts_with("kshift"))
                && !list.contains('{');
        let value = match (mnemonic, &operands[..]) {
            _ if is_among(IGNORED) => return,
            _ if is_move => {
                let source = operands[1..].iter().rfind(|it| number(it).is_none());
                let otherwise = &operands[usize::from(mnemonic == "mov")];
                self.take(source.unwrap_or(otherwise))
            }
            ("xor", [a, b]) if a == b => Value::default(),
            ("lea", [_, address]) => self.address(address).unwrap(),
            ("add", [a, n]) if let Some(n) = number(n) => self.read(a).plus(n),
            ("sub", [a, n]) if let Some(n) = number(n) => self.read(a).plus(-n),
            ("shl", [a, n]) => Value::of(format!("({} << {n})", self.read(a))),
            ("or", [a, b]) => {
                let both = BTreeSet::from([a, b].map(|it| self.read(it).to_string()));
                Value::of(format!("{both:?}"))
            }
            _ => return self.step(mnemonic, &operands),
        };
        self.write(operands[0], value);
    }

    fn step(&mut self, mnemonic: &str, operands: &[&str]) {
        let first = operands.first().and_then(|it| register(it));
        let mut text = mnemonic.to_owned();
        for (position, &operand) in operands.iter().enumerate() {
            let operand = operand.trim_matches(['{', '}']);
            let bits = width(operand);
            text += &match first {
                Some(_) if position == 0 => format!(" {bits}"),
                _ => format!(" {bits}:{}", self.read(operand)),
            };
        }
        let first = first.map(|(name, _)| name);
        let place = |name: &String| match first.as_ref() == Some(name) {
            true => FIRST_OPERAND.to_owned(),
            false => name.clone(),
        };
        let registers = self.registers.iter();
        let before = registers
            .map(|(name, it)| (place(name), it.clone()))
            .collect();
        let filled = std::mem::take(&mut self.unread).iter().map(place).collect();
        if let Some(name) = first {
            let result = Value::of(format!("result{}", self.steps.len()));
            if mnemonic.starts_with("vp2intersect") {
                let next = format!("k{}", number(&name[1..]).unwrap() + 1);
                self.registers.insert(next, result.clone().plus(1));
            }
            self.registers.insert(name, result);
        }
        self.steps.push(Step {
            text,
            before,
            filled,
        });
    }

    /// Lists the steps, each with the inputs that it has in `reference`, and then the results.
    fn describe(&self, reference: &Self) -> String {
        let mut lines = Vec::new();
        for (position, step) in self.steps.iter().enumerate() {
            lines.push(step.text.clone());
            for place in reference
                .steps
                .get(position)
                .iter()
                .flat_map(|it| &it.filled)
            {
                let value = step.before.get(place).map(Value::to_string);
                lines.push(format!("with {value:?} in {place}"));
            }
        }
        let results = self.memory.iter().filter(|(at, _)| at.starts_with("rsi"));
        lines.extend(results.map(|(at, value)| format!("[{at}] = {value}")));
        lines.join("; ")
    }
}

/// The functions of an object, by name.
fn flows(object: &Path) -> BTreeMap<String, Flow> {
    let options = ["-d", "-Mintel", "--no-show-raw-insn", "--no-leading-addr"];
    let listing = Tool::new("llvm-objdump-22").args(options).arg(object).run();
    let function = |text: &str| {
        let (name, code) = text.split_once(">:\n").unwrap();
        let mut flow = Flow::default();
        let lines = code.lines().map(|it| it.split('#').next().unwrap().trim());
        lines
            .take_while(|line| *line != "ret")
            .for_each(|line| flow.execute(line));
        (name.to_owned(), flow)
    };
    listing.split("\n<").skip(1).map(function).collect()
}

/// Says how the functions of rcc's object differ from those of llc's, which must be built at `-O0`
/// so that it exchanges no operands.
pub fn differences(ours: &Path, reference: &Path) -> Vec<String> {
    let [ours, reference] = [ours, reference].map(flows);
    assert!(!ours.is_empty() && ours.keys().eq(reference.keys()));
    let difference = |(name, reference): (&String, &Flow)| {
        assert!(!reference.steps.is_empty(), "{name} does nothing");
        let [actual, expected] = [&ours[name], reference].map(|it| it.describe(reference));
        (actual != expected).then(|| format!("{name}\n  rcc: {actual}\n  llc: {expected}"))
    };
    reference.iter().filter_map(difference).collect()
}
