//! The table of types. One that rcc does not support is an error only where it is used.

use rcc_ir::Type;

use super::codes::types as code;
use super::corrupt;
use super::record::Record;
use super::stream::Block;
use crate::error::{Error, Result, error};
use crate::module::{Shape, SourceType, Types, integer_type, vector_type};

pub struct FunctionType {
    /// The result and parameters are kept as type numbers, because an intrinsic may take metadata,
    /// which is no [`SourceType`].
    pub result: u64,
    pub parameters: Box<[u64]>,
    pub is_variadic: bool,
}

enum Entry {
    Value(SourceType),
    Function(Box<FunctionType>),
    Metadata,
    Refused(Box<str>),
}

#[derive(Default)]
pub struct Table(Vec<Entry>);

impl Table {
    pub fn read(&mut self, mut block: Block, types: &mut Types) -> Result {
        let mut record = Record::default();
        while block.next_record(&mut record)? {
            if !matches!(record.code, code::COUNT | code::NAME) {
                let entry = self
                    .entry(&record, types)
                    .unwrap_or_else(|problem| Entry::Refused(problem.into()));
                self.0.push(entry);
            }
        }
        Ok(())
    }

    fn entry(&self, record: &Record, types: &mut Types) -> Result<Entry, String> {
        let part = |id: u64| {
            self.value(id, record.offset())
                .map_err(|error| error.message)
        };
        let after = |count: usize| record.operands.get(count..).unwrap_or_default();
        let refuse = |name: &str| Err(format!("type {name} is not supported"));
        Ok(Entry::Value(match record.code {
            code::VOID => SourceType::VOID,
            code::HALF => SourceType::Plain(Type::F16),
            code::BFLOAT => SourceType::Plain(Type::BF16),
            code::FLOAT => SourceType::Plain(Type::F32),
            code::DOUBLE => SourceType::Plain(Type::F64),
            code::X86_FP80 => SourceType::Plain(Type::F80),
            code::FP128 => SourceType::Plain(Type::F128),
            code::INTEGER => integer_type(record.get(0))?,
            code::POINTER => types.layout.pointer_type(record.get(0))?,
            code::TYPED_POINTER => types.layout.pointer_type(record.get(1))?,
            code::VECTOR => vector_type(part(record.get(1))?, record.get(0), record.get(2) != 0)?,
            code::ARRAY => types.intern(Shape::Array {
                element: part(record.get(1))?,
                count: record.get(0),
            })?,
            code::STRUCT | code::NAMED_STRUCT => {
                let fields = after(1)
                    .iter()
                    .map(|&id| part(id))
                    .collect::<Result<_, _>>()?;
                types.intern(Shape::Struct {
                    fields,
                    is_packed: record.get(0) != 0,
                })?
            }
            code::OPAQUE => types.intern(Shape::Opaque)?,
            code::FUNCTION => {
                let is_variadic = record.get(0) != 0;
                let result = record.get(1);
                let parameters = after(2).into();
                return Ok(Entry::Function(Box::new(FunctionType {
                    result,
                    parameters,
                    is_variadic,
                })));
            }
            code::METADATA => return Ok(Entry::Metadata),
            code::LABEL => return refuse("label"),
            code::TOKEN => return refuse("token"),
            code::PPC_FP128 => return refuse("ppc_fp128"),
            code::X86_MMX => return refuse("x86_mmx"),
            code::X86_AMX => return refuse("x86_amx"),
            code::TARGET => return refuse("target"),
            other => return Err(super::unknown(record.offset(), "type code", other).message),
        }))
    }

    #[inline]
    pub fn value_or_void(&self, id: u64, offset: usize) -> Result<SourceType> {
        if let Some(&Entry::Value(ty)) = self.0.get(id as usize) {
            Ok(ty)
        } else {
            Err(self.refusal(id, offset))
        }
    }

    #[inline]
    pub fn value(&self, id: u64, offset: usize) -> Result<SourceType> {
        match self.0.get(id as usize) {
            Some(&Entry::Value(ty)) if ty != SourceType::VOID => Ok(ty),
            _ => Err(self.refusal(id, offset)),
        }
    }

    #[inline]
    pub fn function(&self, id: u64, offset: usize) -> Result<&FunctionType> {
        match self.0.get(id as usize) {
            Some(Entry::Function(function)) => Ok(function),
            _ => Err(corrupt(offset, "a function or call lacks a function type")),
        }
    }

    pub fn is_function(&self, id: u64) -> bool {
        matches!(self.0.get(id as usize), Some(Entry::Function(_)))
    }

    pub fn is_metadata(&self, id: u64) -> bool {
        matches!(self.0.get(id as usize), Some(Entry::Metadata))
    }

    #[cold]
    fn refusal(&self, id: u64, offset: usize) -> Box<Error> {
        match self.0.get(id as usize) {
            Some(Entry::Refused(problem)) => error(offset, problem),
            Some(Entry::Metadata) => error(offset, "type metadata is not supported"),
            Some(_) => corrupt(offset, "a value has a function type or void"),
            None => corrupt(offset, "a type is never defined"),
        }
    }
}
