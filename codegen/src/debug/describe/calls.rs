//! Call sites, from which a debugger learns the values that parameters had on entry, and the frames
//! that tail calls have removed.
//!
//! A call names its callee by a declaration that has only the symbol's name, so no function depends
//! on another's metadata. Several files may have a local function of one name, so there the
//! definition takes the declaration's place.

use rcc_ir::{DebugOperand, Linkage};
use rcc_objwriter::dwarf::constants::{self as dw, DwAt, DwTag};
use rcc_objwriter::dwarf::{EntryId, Expression, Format, Tree};

use super::{Describer, Entity};
use crate::debug::location_lists::{FinishedFunction, Locator};
use crate::encoded::Placed;
use crate::machine::{
    Effects, Fact, Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Reference,
};
use crate::target::CallingConvention;

/// The tags and attributes of call sites. DWARF 5 adopted GNU's extension under other codes.
pub struct CallSiteCodes {
    pub all_calls: DwAt,
    site: DwTag,
    return_address: DwAt,
    origin: DwAt,
    target: DwAt,
    tail_call: DwAt,
    parameter: DwTag,
    value: DwAt,
}

impl CallSiteCodes {
    pub fn of(format: Format) -> &'static Self {
        const STANDARD: CallSiteCodes = CallSiteCodes {
            all_calls: dw::DW_AT_call_all_calls,
            site: dw::DW_TAG_call_site,
            return_address: dw::DW_AT_call_return_pc,
            origin: dw::DW_AT_call_origin,
            target: dw::DW_AT_call_target,
            tail_call: dw::DW_AT_call_tail_call,
            parameter: dw::DW_TAG_call_site_parameter,
            value: dw::DW_AT_call_value,
        };
        const GNU: CallSiteCodes = CallSiteCodes {
            all_calls: dw::DW_AT_GNU_all_call_sites,
            site: dw::DW_TAG_GNU_call_site,
            return_address: dw::DW_AT_low_pc,
            origin: dw::DW_AT_abstract_origin,
            target: dw::DW_AT_GNU_call_site_target,
            tail_call: dw::DW_AT_GNU_tail_call,
            parameter: dw::DW_TAG_GNU_call_site_parameter,
            value: dw::DW_AT_GNU_call_site_value,
        };
        if format.version >= 5 { &STANDARD } else { &GNU }
    }
}

#[derive(Clone, Copy)]
pub struct Call {
    instruction: Instruction,
    /// The offset just after the instruction, which is the return address.
    end: u32,
    is_tail: bool,
}

pub fn find_calls(
    function: &MachineFunction,
    placed: &Placed,
    convention: &CallingConvention,
    calls: &mut Vec<Call>,
) {
    calls.clear();
    if !function.debug.scopes.raw[0].subprogram.describes_calls {
        return;
    }
    for (block, code) in placed.walk(function) {
        let mut code = code.peekable();
        while let Some((instruction, offset)) = code.next() {
            let is_tail =
                [convention.tail_call, convention.indirect_tail_call].contains(&instruction.opcode);
            if is_tail
                || instruction.has(Effects::CALL)
                    && instruction.opcode != MachineOpcode::INLINE_ASSEMBLY
            {
                let end = code
                    .peek()
                    .map_or_else(|| placed.block_end(block), |&(_, next)| next);
                calls.extend((offset < end).then_some(Call {
                    instruction,
                    end,
                    is_tail,
                }));
            }
        }
    }
}

impl Describer<'_> {
    pub(super) fn call_site(
        &mut self,
        finished: FinishedFunction,
        locator: &mut Locator,
        call: Call,
    ) {
        let Call {
            instruction,
            end,
            is_tail,
        } = call;
        let codes = CallSiteCodes::of(finished.format);
        let facts = finished
            .function
            .tracking
            .facts_of(&finished.function.debug, instruction);
        let pointer = facts.iter().find_map(|&fact| match fact {
            Fact::Calls(operand) => Some(operand),
            _ => None,
        });
        self.out.open(codes.site);
        self.out.address(codes.return_address, end);
        self.out.flag(codes.tail_call, is_tail);
        if let Some(callee) =
            callee_name(finished, instruction, pointer).and_then(|name| self.callee(name))
        {
            self.out.reference(codes.origin, callee.concrete());
        } else if let Some(target) =
            pointer.and_then(|operand| locator.value_in_call(finished, operand, end, is_tail))
        {
            self.out.expression(codes.target, target);
        }
        for &fact in facts {
            if let Fact::Passes(register, operand) = fact
                && register.is_tracked_physical()
                && let Some(value) = locator.value_in_call(finished, operand, end, is_tail)
            {
                let mut location = Expression::default();
                location.register((finished.registers.dwarf_number)(register));
                self.out.open(codes.parameter);
                self.out.expression(dw::DW_AT_location, &location);
                self.out.expression(codes.value, value);
                self.out.close();
            }
        }
        self.out.close();
    }

    /// The entry that declares the symbol `name`. This worker will write it if no other has
    /// mentioned it.
    fn callee(&mut self, name: &[u8]) -> Option<EntryId> {
        let name = self.catalog.pools.string(name)?;
        let (number, is_new) = self.catalog.entities.claim(Entity::Callee(name));
        let entry = EntryId::of_entity(number);
        self.pending_callees.extend(is_new.then_some((entry, name)));
        Some(entry)
    }

    pub(super) fn declare_callees(&mut self) {
        for (entry, name) in self.pending_callees.drain(..) {
            self.out
                .open_tree(Tree::new(entry, None), dw::DW_TAG_subprogram);
            self.out.string(dw::DW_AT_linkage_name, name);
            self.out.string(dw::DW_AT_name, name);
            self.out.flag(dw::DW_AT_external, true);
            self.out.flag(dw::DW_AT_declaration, true);
            self.out.close_tree();
        }
    }

    /// Makes calls of this function refer to its own tree, if the function is local.
    pub(super) fn offer_as_callee(&mut self, function: &MachineFunction, tree: EntryId) {
        let symbol = &self.catalog.module.symbols[function.symbol];
        if matches!(symbol.linkage, Linkage::Internal | Linkage::Private)
            && let Some(callee) = self.callee(&symbol.name)
        {
            self.out.add_alias(callee.concrete(), tree);
        }
    }
}

/// `pointer` is the debug operand that an indirect call goes through.
fn callee_name<'a>(
    finished: FinishedFunction<'a>,
    call: Instruction,
    pointer: Option<u32>,
) -> Option<&'a [u8]> {
    let FinishedFunction {
        function, module, ..
    } = finished;
    let reference = match (
        function.operands(call).first()?,
        pointer.map(|it| function.debug.operands[it as usize]),
    ) {
        (
            &Operand::Address {
                modifier: Modifier::Direct | Modifier::Plt,
                addend: 0,
                reference,
            },
            _,
        ) => reference,
        (_, Some(DebugOperand::Symbol(symbol, 0))) => Reference::Symbol(symbol),
        _ => return None,
    };
    match reference {
        Reference::Symbol(symbol) => Some(&module.symbols[symbol].name),
        Reference::Runtime(position) => Some(function.runtime_names[position as usize].as_bytes()),
        Reference::Constant(_) | Reference::JumpTable(_) => None,
    }
}
