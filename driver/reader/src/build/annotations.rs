//! Data that lies just before a function's code, and the sections that list its addresses.

use std::ops::Range;

use rcc_ir::{
    AddressList, Annotations, Flags, MetadataId, MetadataValue, Opcode, Type, intern_name,
};

use super::{Builder, DataWriter};
use crate::error::{Result, error, fail};
use crate::module::{Constant, Types};

const MAX_PREFIX_BYTES: u64 = 1 << 20;

impl Builder<'_> {
    pub(super) fn annotations(&mut self) -> &mut Annotations {
        self.function.annotations.get_or_insert_default()
    }
    /// Sets the function's `prefix` data.
    pub fn set_prefix(&mut self, types: &Types, constant: &Constant) -> Result {
        if !types.has_fixed_size(constant.ty) || types.size(constant.ty) > MAX_PREFIX_BYTES {
            fail!(
                self.offset,
                "prefix data needs a size of at most {MAX_PREFIX_BYTES} bytes"
            );
        }
        let mut writer = DataWriter::new(self.module, types.size(constant.ty));
        writer
            .constant(types, constant, 0)
            .map_err(|why| error(self.offset, why))?;
        let mut data = writer.finish(types, constant.ty);
        data.bytes.resize(types.size(constant.ty) as usize, 0);
        self.annotations().prefix = Some(data);
        Ok(())
    }

    /// Applies `!func_sanitize`, which lists numbers by which callers check the function's type.
    /// They go at the end of the prefix.
    pub(super) fn set_type_signature(&mut self, id: MetadataId) -> Result {
        for (bits, size) in self.numbers_in(id, "!func_sanitize")? {
            let prefix = self.annotations().prefix.get_or_insert_default();
            prefix.bytes.extend(&bits.to_le_bytes()[..size.into()]);
        }
        Ok(())
    }

    /// Applies `!kcfi_type`.
    pub(super) fn set_type_id(&mut self, id: MetadataId) -> Result {
        let [(type_id, 4)] = self.numbers_in(id, "!kcfi_type")?[..] else {
            fail!(self.offset, "!kcfi_type must hold one i32")
        };
        self.annotations().type_id = Some(type_id as u32);
        Ok(())
    }

    /// Reads `!pcsections`: names of sections, each of which may be followed by lists of numbers.
    pub(super) fn address_lists(&self, id: MetadataId) -> Result<Vec<AddressList>> {
        let mut lists: Vec<AddressList> = Vec::new();
        for item in self.metadata.node(id)?.items() {
            if let (Some(numbers), Some(list)) = (item.node(), lists.last_mut()) {
                list.numbers
                    .extend(self.numbers_in(numbers, "a node of !pcsections")?);
                continue;
            }
            let name = intern_name(&self.metadata.text(item)?);
            let (section, options) = name.split_once('!').unwrap_or((name, ""));
            if section.is_empty() || !matches!(options, "" | "C") {
                fail!(
                    self.offset,
                    "!pcsections must name a section, with no option but `!C`"
                );
            }
            lists.push(AddressList {
                section,
                is_compact: options == "C",
                numbers: Vec::new(),
            });
        }
        Ok(lists)
    }

    /// Applies `!pcsections` to the instruction that made `nodes`.
    pub(super) fn list_nodes(&mut self, nodes: Range<usize>, id: MetadataId) -> Result {
        use Opcode::*;
        let lists = self.address_lists(id)?;
        let known = &mut self.annotations().instruction_lists;
        if !known.is_empty() && *known != lists {
            fail!(
                self.offset,
                "the instructions of one function must all have the same !pcsections"
            );
        }
        *known = lists;
        let mut is_listed = false;
        for node in &mut self.function.nodes.raw[nodes] {
            node.flags |= match node.opcode {
                // A volatile access is never merged or dropped, so it keeps an address of its own.
                Load | Store => Flags::LISTED | Flags::VOLATILE,
                AtomicUpdate | CompareExchange | Fence | Call => Flags::LISTED,
                _ => continue,
            };
            is_listed = true;
        }
        if !is_listed {
            fail!(
                self.offset,
                "!pcsections is supported only on accesses to memory, fences and calls"
            );
        }
        Ok(())
    }

    /// The items of a node, each with its size in bytes. `what` names the node in the error.
    fn numbers_in(&self, id: MetadataId, what: &str) -> Result<Vec<(u64, u8)>> {
        let number = |item| match item {
            MetadataValue::Constant(ty, bits) if ty.bits() <= Type::I64.bits() => {
                Ok((bits as u64 & rcc_ir::low_bits(ty.bits()), ty.bytes() as u8))
            }
            _ => fail!(self.offset, "{what} must list numbers"),
        };
        self.metadata.node(id)?.items().map(number).collect()
    }
}
