//! Encodes the thunks that a function calls and that no library defines.

use rcc_objwriter::Listing;

use crate::Context;
use crate::machine::{MachineFunction, Operand, Reference};
use crate::target::{CodeBuilder, CodeFixup, Encoding, Namer, Reach, ThunkPlace};

#[derive(Debug)]
pub struct Thunk {
    pub name: &'static str,
    pub place: ThunkPlace,
    pub bytes: Vec<u8>,
    /// Each with the routine that it names.
    pub fixups: Vec<(CodeFixup, &'static str)>,
    pub listing: Listing,
}

/// A thunk refers to nothing but routines of the runtime library.
struct RuntimeNames<'a>(&'a [&'static str]);

impl RuntimeNames<'_> {
    fn of(&self, target: Operand) -> &'static str {
        let Operand::Address {
            reference: Reference::Runtime(index),
            ..
        } = target
        else {
            unreachable!("a thunk names only routines")
        };
        self.0[index as usize]
    }
}

impl Namer for RuntimeNames<'_> {
    fn write_name(&self, target: Operand, text: &mut String) {
        text.push_str(self.of(target));
    }
}

pub fn encode_all(function: &MachineFunction, context: &Context) -> Vec<Thunk> {
    let names = function.runtime_names.iter();
    names.filter_map(|name| encode(name, context)).collect()
}

fn encode(name: &'static str, context: &Context) -> Option<Thunk> {
    let target = context.target;
    let mut function = MachineFunction::default();
    let mut code = Vec::new();
    let place = target.write_thunk(
        name,
        &mut CodeBuilder::new(&mut function, target, &mut code),
    )?;
    let names = RuntimeNames(&function.runtime_names);
    let mut encoding = Encoding::default();
    let mut listing = Listing::default();
    for instruction in code {
        let operands = function.operands(instruction);
        let dialect = context.options.dialect;
        target.encode(instruction.opcode, operands, Reach::Short, &mut encoding);
        target.print(
            instruction.opcode,
            operands,
            Reach::Short,
            dialect,
            &names,
            &mut listing.text,
        );
    }
    let named = |fixup: CodeFixup| (fixup, names.of(fixup.target));
    Some(Thunk {
        name,
        place,
        bytes: encoding.bytes,
        fixups: encoding.fixups.into_iter().map(named).collect(),
        listing,
    })
}
