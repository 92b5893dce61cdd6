//! Folds calls of the C library whose arguments are known, and replaces others by cheaper ones.
//!
//! A call and its result are changed where they lie, so only floating nodes are added.

use rcc_ir::{
    AbiValue, Access, Function, Initializer, Linkage, Node, Opcode, Span, Tail, Type, Value, Values,
};

use crate::program::{Behaviour, Program};

const INT: Type = Type::I32;
const WORD: Type = Type::I64;

/// The name of the routine that a call is known to mean.
fn routine<'a>(function: &Function, program: &'a dyn Program, call: &Node) -> Option<&'a [u8]> {
    let site = &function.calls[call.call_site()];
    let symbol = &program.module().symbols[function.direct_callee(call)?];
    let is_foreign = !symbol.is_defined && symbol.linkage == Linkage::External;
    (site.is_builtin && site.tail != Tail::Required && is_foreign).then_some(&symbol.name)
}

/// What is known of the routines that only read memory.
pub fn behaviour(function: &Function, program: &dyn Program, call: &Node) -> Option<Behaviour> {
    let borrowed = match routine(function, program, call)? {
        b"bcmp" | b"memcmp" | b"strcmp" | b"strlen" | b"strncmp" | b"strnlen" => u32::MAX,
        b"memchr" | b"strchr" | b"strrchr" | b"strstr" => 0,
        _ => return None,
    };
    Some(Behaviour {
        never_unwinds: true,
        never_writes: true,
        always_returns: true,
        borrowed,
        ..Behaviour::default()
    })
}

/// Whether a function may be given calls of this routine that it did not have.
pub fn may_call(function: &Function, program: &dyn Program, name: &str) -> bool {
    let attributes = program.attributes(function.symbol);
    !attributes.forbids_builtins
        && !attributes.forbidden_builtins.iter().any(|it| it == name)
        && !program.defines(name)
}

/// Returns how many calls it changed. Output is left alone unless the function `is_final`, since
/// the inliner does not copy new constants.
pub fn simplify_calls(function: &mut Function, program: &dyn Program, is_final: bool) -> usize {
    let mut count = 0;
    for value in function.nodes.indices() {
        let node = function.nodes[value];
        if node.opcode == Opcode::Call
            && !function.calls[node.call_site()].is_invoke
            && let Some(name) = routine(function, program, &node)
        {
            let result = function.results(value).next();
            let mut call = Call {
                function,
                program,
                value,
                result,
            };
            let outcome = call
                .fold(name)
                .or_else(|| is_final.then(|| call.print_simply(name))?);
            count += usize::from(outcome.is_some());
        }
    }
    count
}

struct Call<'a, 'p> {
    function: &'a mut Function,
    program: &'p dyn Program,
    value: Value,
    /// It is absent if nothing uses it.
    result: Option<Value>,
}

impl<'p> Call<'_, 'p> {
    fn fold(&mut self, name: &[u8]) -> Option<()> {
        match name {
            b"strlen" => {
                let [text] = self.arguments([WORD], WORD)?;
                self.become_number(self.text(text)?.len() as i64)
            }
            b"strcmp" => {
                let [left, right] = self.arguments([WORD; 2], INT)?.map(|it| self.text(it));
                self.become_number(left?.cmp(right?) as i64)
            }
            b"strncmp" | b"memcmp" | b"bcmp" => self.compare(name == b"strncmp"),
            b"strcpy" => {
                let [to, from] = self.arguments([WORD; 2], WORD)?;
                let length = self.number(WORD, self.text(from)?.len() as i64 + 1);
                self.become_block(Opcode::MemCopy, [to, from, length])
            }
            b"memcpy" => self.become_block(Opcode::MemCopy, self.arguments([WORD; 3], WORD)?),
            b"memmove" => self.become_block(Opcode::MemMove, self.arguments([WORD; 3], WORD)?),
            b"__memcpy_chk" => self.become_block(Opcode::MemCopy, self.checked(WORD)?),
            b"__memmove_chk" => self.become_block(Opcode::MemMove, self.checked(WORD)?),
            b"memset" => self.fill(self.arguments([WORD, INT, WORD], WORD)?),
            b"__memset_chk" => self.fill(self.checked(INT)?),
            _ => None,
        }
    }

    fn compare(&mut self, ends_at_zero: bool) -> Option<()> {
        let [left, right, length] = self.arguments([WORD; 3], INT)?;
        let length = usize::try_from(self.function.constant(length)?).ok()?;
        let compared = |address| match ends_at_zero {
            _ if length == 0 => Some(&[][..]),
            true => self
                .text(address)
                .map(|text| &text[..length.min(text.len())]),
            false => self.bytes(address)?.0.get(..length),
        };
        self.become_number(compared(left)?.cmp(compared(right)?) as i64)
    }

    fn fill(&mut self, [to, byte, length]: [Value; 3]) -> Option<()> {
        let byte = self.number(Type::I8, self.function.constant(byte)?);
        self.become_block(Opcode::MemSet, [to, byte, length])
    }

    /// The first arguments of a fortified call whose check cannot fail.
    fn checked(&self, second: Type) -> Option<[Value; 3]> {
        let [to, from, length, room] = self.arguments([WORD, second, WORD, WORD], WORD)?;
        let longest = self
            .function
            .constant(length)
            .map_or(u64::MAX, |it| it as u64);
        (longest <= self.function.constant(room)? as u64).then_some([to, from, length])
    }

    /// The routines that take the place of `printf` give other results, so it must have none.
    fn print_simply(&mut self, name: &[u8]) -> Option<()> {
        self.result.is_none().then_some(())?;
        let is_literal = |text: &[u8]| !text.contains(&b'%');
        match (
            name,
            &Values::from_slice(&self.function.operands(self.value)[1..])[..],
        ) {
            (b"printf", &[format]) => match self.text(format).filter(|it| is_literal(it))? {
                &[letter] => {
                    let letter = self.number(INT, letter.into());
                    self.become_call("putchar", &[(letter, INT)])
                }
                [line @ .., b'\n'] if may_call(self.function, self.program, "puts") => {
                    let line = self.new_string(line);
                    self.become_call("puts", &[(line, WORD)])
                }
                _ => None,
            },
            (b"printf", &[format, argument]) => match self.text(format)? {
                b"%s\n" => self.become_call("puts", &[(argument, WORD)]),
                b"%c" => self.become_call("putchar", &[(argument, INT)]),
                _ => None,
            },
            (b"fprintf", &[stream, format]) => {
                let length = self
                    .text(format)
                    .filter(|it| is_literal(it) && !it.is_empty())?
                    .len();
                let [size, count] = [length as i64, 1].map(|it| self.number(WORD, it));
                self.become_call(
                    "fwrite",
                    &[format, size, count, stream].map(|it| (it, WORD)),
                )
            }
            _ => None,
        }
    }

    /// The arguments, if the call has this signature.
    fn arguments<const COUNT: usize>(
        &self,
        types: [Type; COUNT],
        result: Type,
    ) -> Option<[Value; COUNT]> {
        let function = &*self.function;
        let arguments: [Value; COUNT] = function.operands(self.value)[1..].try_into().ok()?;
        let results = function.calls[function.nodes[self.value].call_site()]
            .signature
            .results;
        let gives = function.abi_values[results.range()]
            .iter()
            .map(|it| it.ty)
            .eq([result]);
        (gives && arguments.map(|it| function.ty(it)) == types).then_some(arguments)
    }

    /// The bytes of a constant from an address on, and whether zeros follow them.
    fn bytes(&self, address: Value) -> Option<(&'p [u8], bool)> {
        let node = &self.function.nodes[address];
        let symbol = (node.opcode == Opcode::SymbolAddress).then(|| node.symbol())?;
        let contents = self
            .program
            .contents(symbol)
            .filter(|it| it.addresses.is_empty())?;
        let is_padded = (contents.bytes.len() as u64) < self.program.module().symbols[symbol].size;
        Some((
            contents
                .bytes
                .get(usize::try_from(node.immediate()).ok()?..)?,
            is_padded,
        ))
    }

    /// A constant string, without its zero.
    fn text(&self, address: Value) -> Option<&'p [u8]> {
        let (bytes, is_padded) = self.bytes(address)?;
        let end = bytes.iter().position(|&byte| byte == 0);
        Some(&bytes[..end.or(is_padded.then_some(bytes.len()))?])
    }

    fn number(&mut self, ty: Type, bits: i64) -> Value {
        self.function.float(Node::constant(ty, bits))
    }

    fn new_string(&mut self, text: &[u8]) -> Value {
        let bytes = [text, &[0]].concat();
        let string = Initializer {
            bytes,
            addresses: Vec::new(),
            string_element_size: Some(1),
        };
        let address = self.function.hints.add_constant(string, 1);
        self.function.float(address)
    }

    fn permit(&self) -> Option<()> {
        self.program
            .permits("simplify a call of the library")
            .then_some(())
    }

    fn become_number(&mut self, bits: i64) -> Option<()> {
        self.permit()?;
        self.function.nodes[self.value] = Node::VACANT;
        if let Some(result) = self.result {
            self.function.nodes[result] = Node::constant(self.function.ty(result), bits);
        }
        Some(())
    }

    fn become_block(&mut self, opcode: Opcode, operands: [Value; 3]) -> Option<()> {
        self.permit()?;
        self.function.nodes[self.value] =
            Node::new(opcode, Type::VOID, operands).with_access(Access::aligned(1));
        if let Some(result) = self.result {
            self.function.nodes[result] = Node::new(Opcode::Bitcast, WORD, [operands[0]]);
        }
        Some(())
    }

    fn become_call(&mut self, name: &'static str, arguments: &[(Value, Type)]) -> Option<()> {
        let are_typed = arguments
            .iter()
            .all(|&(value, ty)| self.function.ty(value) == ty);
        (are_typed && may_call(self.function, self.program, name)).then(|| self.permit())??;
        let function = &mut *self.function;
        let name = function.runtime_name(name);
        let callee = function.float(Node::address(Opcode::RuntimeAddress, name, 0));
        let call = function.nodes[self.value];
        let mut site = function.calls[call.call_site()];
        site.signature.is_variadic = false;
        site.signature.parameters = Span::append(
            &mut function.abi_values,
            arguments.iter().map(|it| AbiValue::plain(it.1)),
        );
        let operands = Span::append(
            &mut function.lists,
            [callee].into_iter().chain(arguments.iter().map(|it| it.0)),
        );
        function.nodes[self.value] = call
            .with_span(operands)
            .with_data(function.calls.push(site).0);
        Some(())
    }
}
