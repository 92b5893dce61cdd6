//! Decodes the records of metadata nodes, on demand.

use std::borrow::Cow;
use std::cell::RefCell;

use rcc_ir::{
    Field, MetadataId, MetadataKind, MetadataName, MetadataNode, MetadataSource, MetadataValue,
    Type,
};

use super::bits::signed;
use super::codes::metadata as code;
use super::coding::Coding;
use super::constant::Constants;
use super::layouts::{Part, layout};
use super::metadata::{Place, View};
use super::record::Record;
use super::values::Entry;
use super::{Source, corrupt};
use crate::error::Result;
use crate::module::{SourceType, TypeTable};

thread_local! {
    /// Buffers for the record of a node, and for that of a constant in it. They are thread-local
    /// because millions of nodes are read through a shared source.
    static NODE: RefCell<Record> = RefCell::default();
    static CONSTANT: RefCell<Record> = RefCell::default();
}

impl MetadataSource for Source<'_> {
    fn read(&self, id: MetadataId, node: &mut MetadataNode) -> Result {
        let (view, number) = View::of(self, id);
        NODE.with_borrow_mut(|record| {
            view.record(
                number,
                view.function.map_or(0, |function| function.offset()),
                record,
            )?;
            view.read_node(record, node)
        })
    }

    fn string(&self, id: MetadataId) -> Result<Cow<'_, [u8]>> {
        let (view, number) = View::of(self, id);
        match view.place(number, 0)? {
            Place::String(_, bytes) => Ok(bytes.into()),
            Place::Record(..) => Err(corrupt(
                self.offset(id),
                "a metadata node stands where a string must",
            )),
        }
    }

    fn name_of(&self, id: MetadataId) -> MetadataName {
        let (view, number) = View::of(self, id);
        let Some(function) = view.function else {
            return MetadataName::Number(number as u32);
        };
        let functions = &self.tables.functions;
        let position = functions.partition_point(|other| other.offset() < function.offset());
        MetadataName::Local(position as u32, number as u32)
    }

    fn named(&self, name: MetadataName) -> Option<MetadataId> {
        let (function, number) = match name {
            MetadataName::Number(number) => (None, number),
            MetadataName::Local(position, number) => {
                (Some(self.tables.functions.get(position as usize)?), number)
            }
        };
        let view = View {
            source: self,
            function,
        };
        view.id(number.into(), 0).ok()
    }

    fn offset(&self, id: MetadataId) -> usize {
        let (view, number) = View::of(self, id);
        match view.place(number, 0) {
            Ok(Place::String(offset, _)) => offset,
            Ok(Place::Record(coding, position)) => position.min(coding.end) / 8,
            Err(_) => 0,
        }
    }
}

impl View<'_> {
    fn read_node(&self, record: &Record, node: &mut MetadataNode) -> Result {
        node.fields.clear();
        node.kind = match record.code {
            code::TUPLE | code::DISTINCT_TUPLE => MetadataKind::Tuple,
            code::ARGUMENT_LIST => MetadataKind::ArgList,
            code::EXPRESSION => MetadataKind::Expression,
            _ => return self.read_fields(record, node),
        };
        // An expression starts with its version.
        for &operand in record
            .operands
            .iter()
            .skip((node.kind == MetadataKind::Expression).into())
        {
            let item = match node.kind {
                MetadataKind::Expression => MetadataValue::Number(operand.into()),
                MetadataKind::ArgList => self.any(operand, record.offset())?,
                _ if operand == 0 => MetadataValue::Null,
                _ => self.any(operand - 1, record.offset())?,
            };
            node.fields.push((Field::Item, item));
        }
        Ok(())
    }

    fn read_fields(&self, record: &Record, node: &mut MetadataNode) -> Result {
        let (kind, parts) = layout(record.code);
        let flags = record.get(0);
        let offset = record.offset();
        let measures_flag = if kind == MetadataKind::CompositeType {
            4
        } else {
            2
        };
        let measures_are_nodes = flags & measures_flag != 0;
        node.kind = kind;
        for (&part, &operand) in parts.iter().zip(record.operands.iter().skip(1)) {
            node.fields.push(match part {
                Part::Required(field) => (field, self.node_or_string(operand, offset)?),
                Part::Optional(_) if operand as u32 == u32::MAX => continue,
                Part::Optional(field) => (field, MetadataValue::Number(operand.into())),
                Part::Unused => continue,
                _ if operand == 0 => continue,
                Part::Node(field) => (field, self.node_or_string(operand - 1, offset)?),
                Part::Any(field) => (field, self.any(operand - 1, offset)?),
                Part::Bound(field) => (field, self.bound(operand - 1, offset)?),
                Part::Measure(field) if measures_are_nodes => {
                    (field, self.bound(operand - 1, offset)?)
                }
                Part::Number(field) | Part::Measure(field) => {
                    (field, MetadataValue::Number(operand.into()))
                }
                Part::Signed(field) => (field, MetadataValue::Number((operand as i32).into())),
                Part::PlusOne(field) => (field, MetadataValue::Number((operand - 1).into())),
                Part::LanguageCode => {
                    let field = if operand >> 63 == 0 {
                        Field::Language
                    } else {
                        Field::SourceLanguageName
                    };
                    (field, MetadataValue::Number((operand as u16).into()))
                }
            });
        }
        // These kinds keep one field in bit 1 of their flags.
        let flagged = match kind {
            MetadataKind::Namespace => Some(Field::ExportSymbols),
            MetadataKind::Label => Some(Field::IsArtificial),
            MetadataKind::Enumerator => Some(Field::IsUnsigned),
            _ => None,
        };
        node.fields.extend(
            flagged
                .filter(|_| flags & 2 != 0)
                .map(|field| (field, MetadataValue::Number(1))),
        );
        if kind == MetadataKind::Enumerator {
            node.fields.push((
                Field::Value,
                MetadataValue::Number(enumerator_value(record)),
            ));
        }
        Ok(())
    }

    #[inline(always)]
    fn node_or_string(&self, number: u64, offset: usize) -> Result<MetadataValue> {
        let id = self.id(number, offset)?;
        Ok(if self.is_string(number, offset)? {
            MetadataValue::String(id)
        } else {
            MetadataValue::Node(id)
        })
    }

    pub fn any(&self, number: u64, offset: usize) -> Result<MetadataValue> {
        match self.place(number, offset)? {
            Place::Record(coding, position)
                if coding.code_at(self.source.tables.bytes, position)? == code::VALUE =>
            {
                self.constant(coding, position, offset)
            }
            Place::Record(..) => self.id(number, offset).map(MetadataValue::Node),
            Place::String(..) => self.id(number, offset).map(MetadataValue::String),
        }
    }

    /// Decodes a constant, whose record holds a type and a value. Sizes and offsets in types are
    /// such constants, so `i64` has a fast path.
    fn constant(&self, coding: &Coding, position: usize, offset: usize) -> Result<MetadataValue> {
        let tables = &self.source.tables;
        let id = CONSTANT.with_borrow_mut(|record| {
            coding
                .record_at(tables.bytes, position, record)
                .map(|()| record.get(1))
        })?;
        if let Entry::Integer(SourceType::Plain(Type::I64), value) = tables.entry(&[], id) {
            return Ok(MetadataValue::Constant(Type::I64, (value as u64).into()));
        }
        let mut local = TypeTable::default();
        let types = self.source.declarations.worker_types(&mut local);
        let constant = Constants::of_module(tables, &types, offset).get(id);
        Ok(constant.map_or(MetadataValue::Unknown, |constant| constant.as_metadata()))
    }

    fn bound(&self, number: u64, offset: usize) -> Result<MetadataValue> {
        self.any(number, offset)
            .map(|value| value.number().map_or(value, MetadataValue::Number))
    }
}

/// Decodes the value of an enumerator. The operands are flags, a width, a name and the words of the
/// value.
fn enumerator_value(record: &Record) -> i128 {
    let [low, high] = [3, 4].map(|index| u128::from(signed(record.get(index)) as u64));
    let is_unsigned = record.get(0) & 2 != 0;
    let unused = 128 - record.get(1).clamp(1, 128);
    let bits = high << 64 | low;
    if is_unsigned {
        bits as i128
    } else {
        (bits as i128) << unused >> unused
    }
}
