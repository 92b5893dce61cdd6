//! Decodes constant expressions and the addresses of blocks.

use super::Constants;
use crate::bitcode::codes::constant as code;
use crate::bitcode::instruction::{binary_numbered, cast_numbered, condition_numbered};
use crate::bitcode::record::Record;
use crate::bitcode::unknown;
use crate::bitcode::values::Entry;
use crate::error::{Result, error, fail};
use crate::module::{Constant, Form, SourceType};

impl<'c> Constants<'c> {
    pub(super) fn block_address(&self, function: u64, block: u64) -> Result<Constant> {
        if let Entry::Symbol(function) = self.tables.entry(&[], function)
            && let Some(&label) = self
                .tables
                .labels
                .get(&function)
                .and_then(|labels| labels.get(&block))
        {
            return Ok(Constant {
                ty: SourceType::POINTER,
                form: Form::Address(label, 0),
            });
        }
        fail!(
            self.offset,
            "blockaddress needs a function that this module defines"
        )
    }

    pub(super) fn expression(&mut self, ty: SourceType, record: &mut Record) -> Result<Constant> {
        let offset = self.offset;
        let [first, second, third, fourth] = [0, 1, 2, 3].map(|index| record.get(index));
        let folded = match record.code {
            code::BINARY if matches!(ty, SourceType::Plain(_)) => {
                Ok(self.of_type(second, ty)?.combine(
                    binary_numbered(first, ty, offset)?,
                    self.of_type(third, ty)?,
                ))
            }
            code::CAST => {
                let operand = self.get(third)?;
                let opcode =
                    cast_numbered(first, offset)?.lower(self.types, operand.ty, ty, offset)?;
                Ok(operand.convert(opcode, ty))
            }
            code::COMPARE => self
                .get(second)?
                .compare(condition_numbered(fourth, offset)?, self.get(third)?),
            code::SELECT => self.get(first)?.select(self.get(second)?, self.get(third)?),
            code::NEGATE => self.get(second)?.negate(),
            code::EXTRACT_LANE => self.get(second)?.extract_lane(self.get(fourth)?),
            code::INSERT_LANE => self
                .get(first)?
                .insert_lane(self.get(second)?, self.get(fourth)?),
            code::SHUFFLE => self
                .get(first)?
                .shuffle(self.get(second)?, self.get(third)?),
            code::RESIZING_SHUFFLE => self
                .get(second)?
                .shuffle(self.get(third)?, self.get(fourth)?),
            code::ADDRESS
            | code::RANGED_ADDRESS
            | code::OLD_ADDRESS
            | code::OLD_INBOUNDS_ADDRESS
            | code::OLD_RANGED_ADDRESS => {
                return self.element_address(record);
            }
            other => return Err(unknown(offset, "constant expression", other)),
        };
        folded.map_err(|why| error(offset, why))
    }

    fn element_address(&mut self, record: &mut Record) -> Result<Constant> {
        let pointee = self.tables.types.value(record.take()?, self.offset)?;
        if !matches!(record.code, code::OLD_ADDRESS | code::OLD_INBOUNDS_ADDRESS) {
            let _flags = record.take()?;
        }
        if record.code == code::RANGED_ADDRESS {
            let width = record.take()?;
            record.skip_range(width)?;
        }
        // Each operand comes after its type.
        let mut operands = record
            .rest()
            .iter()
            .skip(1)
            .step_by(2)
            .map(|&id| self.get(id));
        let base = operands.next().transpose()?;
        let indices = operands.collect::<Result<Vec<_>>>()?;
        let Some(base) = base.filter(|base| base.ty.is_pointer()) else {
            fail!(self.offset, "getelementptr needs a pointer");
        };
        base.element_address(self.types, pointee, &indices)
            .map_err(|why| error(self.offset, why))
    }
}
