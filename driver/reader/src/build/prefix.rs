//! Data that lies just before a function's code.

use rcc_ir::{Initializer, MetadataId, MetadataValue};

use super::{Builder, DataWriter};
use crate::error::{Result, error, fail};
use crate::module::{Constant, Types};

const MAX_PREFIX_BYTES: u64 = 1 << 20;

impl Builder<'_> {
    /// Sets the function's `prefix` data.
    pub fn set_prefix(&mut self, types: &Types, constant: &Constant) -> Result {
        if !types.is_sized(constant.ty) || types.size(constant.ty) > MAX_PREFIX_BYTES {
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
        self.function.prefix = Some(Box::new(data));
        Ok(())
    }

    /// Applies `!func_sanitize`, which lists numbers by which callers check the function's type.
    /// They go at the end of the prefix.
    pub(super) fn set_type_signature(&mut self, id: MetadataId) -> Result {
        let bytes = &mut self
            .function
            .prefix
            .get_or_insert_with(Box::<Initializer>::default)
            .bytes;
        for item in self.metadata.node(id)?.items() {
            let MetadataValue::Constant(ty, bits) = item else {
                fail!(self.offset, "!func_sanitize must list numbers")
            };
            bytes.extend(bits.to_le_bytes().into_iter().take(ty.bytes() as usize));
        }
        Ok(())
    }
}
