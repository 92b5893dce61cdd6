//! The flags of a module.

use rcc_ir::{MetadataId, MetadataSource, MetadataValue, Module};

use super::verdicts::{self, UnknownNames, Verdict};
use crate::error::{Result, error, fail};

pub struct Flag {
    offset: usize,
    pub name: String,
    /// The value as a number. Any other value counts as 1, except that the string "none" counts as
    /// 0.
    pub number: u64,
    /// The value as a string, or empty if it is something else.
    pub text: Vec<u8>,
    pub node: Option<MetadataId>,
}

impl Flag {
    pub fn read(metadata: &dyn MetadataSource, id: MetadataId) -> Result<Self> {
        let [_, (_, MetadataValue::String(name)), (_, value)] = metadata.node(id)?.fields[..]
        else {
            fail!(
                metadata.offset(id),
                "a module flag needs a behaviour, a name and a value"
            );
        };
        let text = metadata.text(value)?.into_owned();
        Ok(Self {
            offset: metadata.offset(name),
            name: String::from_utf8_lossy(&metadata.string(name)?).into_owned(),
            number: if let MetadataValue::Constant(_, bits) = value {
                bits as u64
            } else {
                (text != b"none").into()
            },
            text,
            node: value.node(),
        })
    }

    pub fn apply(&self, module: &mut Module, unknown: UnknownNames) -> Result {
        let action = match verdicts::module_flag(self) {
            Verdict::Refused => Err(format!(
                "module flag \"{}\" is not supported with this value",
                self.name
            )),
            verdict => verdict.accept("module flag", self.name.as_bytes(), unknown),
        };
        if let Some(action) = action.map_err(|why| error(self.offset, why))? {
            action(module, self);
        }
        Ok(())
    }
}
