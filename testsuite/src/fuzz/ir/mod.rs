//! Generates functions in LLVM IR whose every observable bit is defined.
//!
//! A function is `void (ptr %out, i64 %round)`. It takes its inputs from tables of its own, by
//! round, and stores its results in `%out`. It grows one step at a time, so the same seed with
//! fewer steps gives a prefix of it.

/// Appends an instruction, and gives its value.
macro_rules! define {
    ($generator:expr, $ty:expr, $($text:tt)*) => {{
        let ty = $ty;
        let text = format!($($text)*);
        $generator.define(ty, &text)
    }};
}

/// Appends an instruction that has no value.
macro_rules! perform {
    ($generator:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        $generator.body += &format!("  {text}\n");
    }};
}

mod aggregates;
mod arithmetic;
mod arrays;
mod assembly;
mod calls;
mod control;
mod idioms;
mod memory;
mod procedures;
mod scalable;
mod types;
mod vector;
mod vendor;

use std::fmt;

use fastrand::Rng;

pub use self::scalable::{as_fixed, as_scalable};
use self::types::Type;
use super::pick;

/// As in `runner.c`.
const ROUNDS: usize = 8;

/// Whether an optimiser can see what a function is given, and so work out its results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inputs {
    Hidden,
    Constant,
}

/// All that it takes to generate one function again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FunctionSpec {
    pub seed: u64,
    pub steps: u32,
    /// Whether it may use `x86_fp80`. Otherwise it suits every target.
    pub has_x87: bool,
    pub vectors: Vectors,
}

/// What a function does with vectors, beyond what every function may.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Vectors {
    /// Whether it mostly uses the types of AVX-512.
    pub are_wide: bool,
    /// The x86-64 processor whose intrinsics it calls.
    pub intrinsics_of: Option<&'static str>,
    /// The `vscale` with which it will run, if its vectors are scalable. Otherwise it is zero.
    pub vscale: u32,
}

impl Vectors {
    fn are_scalable(self) -> bool {
        self.vscale != 0
    }
    /// bochs rounds ties wrongly when it makes a `half`, so these are integers where it may run.
    fn emulable(self, ty: Type) -> Type {
        Type {
            is_float: ty.is_float && !(self.are_wide && ty.width == 16),
            ..ty
        }
    }
}

impl FunctionSpec {
    pub fn random(random: &mut Rng, has_x87: bool, vectors: Vectors) -> Self {
        Self {
            seed: random.u32(..).into(),
            steps: pick(random, &[2, 3, 4, 6, 8, 12, 16, 40]),
            has_x87,
            vectors,
        }
    }

    pub fn name(self) -> String {
        format!("f{}_{}_", self.seed, self.steps)
    }

    /// The function, after the tables and helpers that it uses, and its row for `runner.c`.
    fn text(self, inputs: Inputs, assembly_target: Option<&'static str>) -> String {
        let mut generator = Generator::new(self, inputs, assembly_target);
        let attribute =
            generator.word(r#"nounwind nounwind uwtable optsize noredzone "frame-pointer"="all""#);
        if generator.is_crowded {
            generator.add_pressure();
        }
        for _ in 0..self.steps {
            generator.step();
        }
        generator.observe_unused(0);
        let Generator {
            name,
            globals,
            slots,
            body,
            written,
            has_landing_pads,
            ..
        } = generator;
        let body = slots + &body;
        let personality = if has_landing_pads {
            " personality ptr @__gcc_personality_v0"
        } else {
            ""
        };
        let length = name.len() + 1;
        let define =
            |head: &str, body: &str| format!("define {head} {{\nentry:\n{body}  ret void\n}}\n\n");
        let head = format!("void @{name}(ptr %out, i64 %round) {attribute}{personality}");
        let functions = match inputs {
            Inputs::Hidden => define(&head, &body),
            Inputs::Constant => {
                let round = |round| {
                    format!(
                        "  %is{round} = icmp eq i64 %round, {round}\n  \
                         br i1 %is{round}, label %run{round}, label %next{round}\n\
                         run{round}:\n  call void @{name}body(ptr %out, i64 {round})\n  ret void\nnext{round}:\n"
                    )
                };
                define(
                    &format!("internal void @{name}body(ptr %out, i64 %round) alwaysinline"),
                    &body,
                ) + &define(&head, &(0..ROUNDS).map(round).collect::<String>())
            }
        };
        format!(
            "{globals}@{name}name = constant [{length} x i8] c\"{name}\\00\"\n\
             @{name}row = global {{ ptr, ptr, i64 }} {{ ptr @{name}name, ptr @{name}, i64 {written} }}, \
             section \"functions\", align 8\n{functions}"
        )
    }
}

/// `assembly_target` names the platform that inline assembly is for. Without one, plain
/// instructions stand in for it.
pub fn module(
    specs: &[FunctionSpec],
    inputs: Inputs,
    assembly_target: Option<&'static str>,
) -> String {
    let functions: String = specs
        .iter()
        .map(|spec| spec.text(inputs, assembly_target))
        .collect();
    functions
        + "declare void @throw_if(i1 zeroext)\ndeclare i32 @__gcc_personality_v0(...)\n"
        + procedures::METADATA
}

/// Gives every function the attributes of one that uses no vector of more than 256 bits.
pub fn with_narrow_vectors(module: &str) -> String {
    const ATTRIBUTES: &str = r#" "prefer-vector-width"="256" "min-legal-vector-width"="256""#;
    let amend = |line: &str| match line.find(" personality").or(line.rfind(" {")) {
        Some(end) if line.starts_with("define ") => {
            [&line[..end], ATTRIBUTES, &line[end..]].concat()
        }
        _ => line.to_owned(),
    };
    module.split_inclusive('\n').map(amend).collect()
}

/// A value of the IR. It displays with its type, as most operands are written.
#[derive(Clone)]
struct Value {
    ty: Type,
    name: String,
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.name)
    }
}

struct Generator {
    random: Rng,
    inputs: Inputs,
    assembly_target: Option<&'static str>,
    name: String,
    globals: String,
    /// The allocas that open the entry block.
    slots: String,
    body: String,
    block: String,
    names: u32,
    /// The values that later steps may use, each with whether it has been used.
    available: Vec<(Value, bool)>,
    /// A function keeps to a few types, so that its steps feed each other.
    types: Vec<Type>,
    vectors: Vectors,
    /// Whether it keeps to the integers of C, and mostly to idioms.
    is_everyday: bool,
    /// Whether it keeps all registers busy, and mostly to what the one walk of `-O0` takes. One rare step
    /// sends a whole function down the general path.
    is_crowded: bool,
    /// How many bytes of `%out` are taken.
    written: u32,
    is_in_region: bool,
    has_landing_pads: bool,
}

impl Generator {
    fn new(spec: FunctionSpec, inputs: Inputs, assembly_target: Option<&'static str>) -> Self {
        let mut random = Rng::with_seed(spec.seed);
        let is_wide = spec.vectors.are_wide && random.u32(..6) != 0;
        let is_scalable = spec.vectors.are_scalable();
        let is_everyday = !is_wide && !is_scalable && random.u32(..5) < 2;
        let is_crowded = !is_wide && !is_scalable && !is_everyday && random.u32(..3) == 0;
        let types = match (is_wide, is_everyday) {
            _ if is_crowded => Type::of_one_register(&mut random),
            _ if is_scalable => Type::scalable_vectors(&mut random, spec.vectors.vscale),
            (true, _) => Type::wide_vectors(&mut random),
            (_, true) => Type::everyday_integers(&mut random),
            _ => Type::any_of_one_length(&mut random, spec.has_x87),
        };
        Self {
            types: types.map(|ty| spec.vectors.emulable(ty)).into(),
            vectors: spec.vectors,
            is_everyday,
            is_crowded,
            random,
            inputs,
            assembly_target,
            name: spec.name(),
            globals: String::new(),
            slots: String::new(),
            body: String::new(),
            block: "entry".into(),
            names: 0,
            available: Vec::new(),
            written: 0,
            is_in_region: false,
            has_landing_pads: false,
        }
    }

    fn step(&mut self) {
        if self.is_everyday && !self.is_in_region && self.one_in(12) {
            return self.call_procedures();
        }
        let latest = self.available.last().map(|(value, _)| value.ty);
        let ty = latest
            .filter(|_| !self.one_in(3))
            .unwrap_or_else(|| self.any_type());
        let value = match self.vectors.are_scalable() {
            true => self.scalable_step(ty),
            false if self.is_crowded && !self.one_in(8) => Some(self.plain_step(ty)),
            false => self.fixed_step(ty),
        };
        let Some(value) = value else { return };
        if self.one_in(6) {
            self.observe(&value);
        }
        self.available.push((value, false));
    }

    fn without_value(&mut self, step: impl FnOnce(&mut Self)) -> Option<Value> {
        step(self);
        None
    }

    fn plain_step(&mut self, ty: Type) -> Value {
        match self.random.u32(..12) {
            0 => self.compare(ty),
            1 => self.choose(ty),
            2 | 3 => self.convert(ty),
            4 => self.through_memory(ty),
            _ if ty.is_float => self.float_operation(ty),
            _ => self.integer_operation(ty),
        }
    }

    fn fixed_step(&mut self, ty: Type) -> Option<Value> {
        Some(
            match self.random.u32(..if self.is_everyday { 90 } else { 50 }) {
                0..15
                    if let Some(cpu) = self.vectors.intrinsics_of
                        && self.random.bool() =>
                {
                    self.vendor_call(cpu)
                }
                28..34 if self.vectors.are_wide && ty.lanes != 0 => self.masked_operation(ty),
                45 | 50..56 => self.without_value(Self::assembly)?,
                46 | 56 => self.tail_call(ty),
                45.. => self.idiom(ty),
                0 | 1 if !self.is_in_region => self.without_value(Self::region)?,
                40..43 => self.without_value(|it| it.array_accesses(ty))?,
                43 if self.one_in(3) => self.without_value(Self::add_pressure)?,
                43 => self.through_aggregate(ty),
                44 => self.invoke(ty),
                2 => self.call(ty),
                3 if ty.lanes != 0 && ty.is_whole() => self.masked_access(ty),
                3 | 4 => self.through_memory(ty),
                5 => self.atomic(ty),
                6 if self.one_in(2) => self.without_value(Self::block_operation)?,
                7 if self.one_in(2) => self.indexed(ty),
                6..9 => self.compare(ty),
                9..12 => self.choose(ty),
                12..18 => self.convert(ty),
                18 | 19 => self.bitcast(ty),
                20..28 if ty.lanes != 0 => self.move_lanes(ty),
                _ if ty.is_float => self.float_operation(ty),
                _ => self.integer_operation(ty),
            },
        )
    }

    /// Adds more values than there are registers. They stay live until later steps use them, or to
    /// the end.
    fn add_pressure(&mut self) {
        let widest = if self.vectors.are_wide {
            512
        } else {
            256 * self.vectors.vscale.max(1)
        };
        for _ in 0..self.pick(&[8, 16, 34]) {
            let ty = self.any_type();
            let value = self.input(if ty.bits() > widest { ty.element() } else { ty });
            self.available.push((value, false));
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.random, choices)
    }

    /// Picks one of the words in a list that is separated by spaces.
    fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&words.split_whitespace().collect::<Vec<_>>())
    }

    fn any_type(&mut self) -> Type {
        pick(&mut self.random, &self.types)
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn define(&mut self, ty: Type, text: &str) -> Value {
        let name = self.fresh("%v");
        perform!(self, "{name} = {text}");
        Value { ty, name }
    }

    /// Defines a pointer or an aggregate, which later steps do not see.
    fn untyped(&mut self, text: &str) -> String {
        self.define(Type::integer(64), text).name
    }

    fn constant(&mut self, ty: Type) -> Value {
        let is_splat = self.random.bool() || self.vectors.are_scalable();
        let mut scalar = || ty.random_scalar(&mut self.random);
        Value {
            ty,
            name: if is_splat {
                ty.splat(scalar())
            } else {
                ty.each_lane(scalar)
            },
        }
    }

    fn input(&mut self, ty: Type) -> Value {
        if self.vectors.are_scalable() {
            return self.scalable_input(ty);
        }
        let rows: Vec<_> = (0..ROUNDS).map(|_| self.constant(ty).to_string()).collect();
        self.input_from(ty, &rows)
    }

    fn table(&mut self, ty: Type, rows: &[String]) -> String {
        let table = self.fresh(&format!("@{}", self.name));
        let kind = if self.inputs == Inputs::Constant {
            "constant"
        } else {
            "global"
        };
        self.globals += &format!("{table} = {kind} [{ROUNDS} x {ty}] [{}]\n", rows.join(", "));
        table
    }

    fn input_from(&mut self, ty: Type, rows: &[String]) -> Value {
        let table = self.table(ty, rows);
        let address = self.untyped(&format!("getelementptr {ty}, ptr {table}, i64 %round"));
        define!(self, ty, "load {ty}, ptr {address}")
    }

    /// Picks a value that is not constant: usually a recent one of this type, and otherwise a new
    /// input.
    fn variable(&mut self, ty: Type) -> Value {
        for (value, is_used) in self
            .available
            .iter_mut()
            .rev()
            .filter(|(value, _)| value.ty == ty)
        {
            if self.random.u32(..4) < if *is_used { 1 } else { 3 } {
                *is_used = true;
                return value.clone();
            }
        }
        let value = self.input(ty);
        self.available.push((value.clone(), true));
        value
    }

    fn operand(&mut self, ty: Type) -> Value {
        if self.one_in(3) {
            self.constant(ty)
        } else {
            self.variable(ty)
        }
    }

    /// Picks a first operand, which is seldom constant.
    fn first_operand(&mut self, ty: Type) -> Value {
        if self.one_in(3) {
            self.operand(ty)
        } else {
            self.variable(ty)
        }
    }

    fn observe_unused(&mut self, first: usize) {
        for (value, _) in self
            .available
            .split_off(first)
            .iter()
            .filter(|(_, is_used)| !is_used)
        {
            self.observe(value);
        }
    }

    /// Stores `value` in a place of its own. The byte after it stays free, to show a store that is
    /// too wide.
    fn observe(&mut self, value: &Value) {
        let mut value = self.canonical(value);
        if !value.ty.width.is_multiple_of(8) || self.vectors.are_scalable() && !value.ty.is_whole()
        {
            let ty = value.ty.integers(value.ty.width.next_power_of_two().max(8));
            let extension = self.word("zext sext");
            value = self.cast(extension, &value, ty);
        }
        let address = self.output(value.ty.bits() / 8);
        perform!(self, "store {value}, ptr {address}, align 1");
    }

    fn output(&mut self, bytes: u32) -> String {
        let address = self.untyped(&format!("getelementptr i8, ptr %out, i64 {}", self.written));
        self.written += bytes + 1;
        address
    }
}
