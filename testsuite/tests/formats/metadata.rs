//! Both formats must show the same metadata and the same debug records.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use rcc_ir::{
    DebugExpression, ExpressionId, Field, Function, MetadataId, MetadataKind, MetadataSource,
    MetadataValue, RecordEffect, SymbolKind, Variable, VendorIntrinsics,
};
use rcc_reader::Reader;
use rcc_testsuite::{Scratch, assert_same_lines};

use crate::{CLANGS, sample};

/// Describes metadata, with the nodes numbered in the order in which they are met.
struct Listing<'a> {
    metadata: &'a dyn MetadataSource,
    numbers: HashMap<MetadataId, usize>,
    waiting: Vec<MetadataId>,
    text: String,
}

impl Listing<'_> {
    fn value(&mut self, value: MetadataValue) -> String {
        match value {
            MetadataValue::String(id) => {
                format!("\"{}\"", self.metadata.string(id).unwrap().escape_ascii())
            }
            MetadataValue::Node(id) => self.reference(id),
            _ => format!("{value:?}"),
        }
    }

    fn reference(&mut self, id: MetadataId) -> String {
        // Text repeats an expression at each mention.
        if self.metadata.node(id).unwrap().kind == MetadataKind::Expression {
            return self.node(id);
        }
        let next = self.numbers.len();
        let number = self.numbers.entry(id).or_insert_with(|| {
            self.waiting.push(id);
            next
        });
        format!("!{number}")
    }

    fn node(&mut self, id: MetadataId) -> String {
        let mut node = self.metadata.node(id).unwrap();
        let keeps_zeros = node.kind == MetadataKind::Subrange;
        let is_absent = |value| {
            value == MetadataValue::Null || value == MetadataValue::Number(0) && !keeps_zeros
        };
        node.fields
            .retain(|&(field, value)| field == Field::Item || !is_absent(value));
        node.fields.sort_by_key(|&(field, _)| field);
        let fields: Vec<_> = node
            .fields
            .iter()
            .map(|&(field, value)| format!("{field:?}: {}", self.value(value)))
            .collect();
        format!("{:?}({})", node.kind, fields.join(", "))
    }

    fn expression(function: &Function, id: ExpressionId) -> String {
        let debug = &function.debug;
        let DebugExpression {
            operators,
            operands,
            fragment,
            is_address,
        } = function.debug.expressions[id];
        let operators = &debug.operators[operators.range()];
        let operands = &debug.operands[operands.range()];
        format!("{operators:?} of {operands:?} for {fragment:?}, {is_address}")
    }

    fn function(&mut self, function: &Function) {
        let mut lines: Vec<_> = function
            .debug
            .scopes
            .raw
            .iter()
            .map(|scope| self.reference(scope.node))
            .collect();
        for record in &function.debug.records {
            let effect = match record.effect {
                RecordEffect::Value(value) => format!("is {}", Self::expression(function, value)),
                RecordEffect::Declare(address) => {
                    format!("lies at {}", Self::expression(function, address))
                }
                RecordEffect::Assign {
                    value,
                    assignment,
                    address,
                } => {
                    let [value, address] =
                        [value, address].map(|part| Self::expression(function, part));
                    format!(
                        "gets {value} at {address} by {}",
                        self.reference(assignment)
                    )
                }
                RecordEffect::Label => "is here".into(),
            };
            let Variable { node, scope, .. } = function.debug.variables[record.variable];
            lines.push(format!(
                "before {:?}, in {scope:?}: {} {effect}",
                record.before,
                self.reference(node)
            ));
        }
        lines.extend(
            function
                .debug
                .assignments
                .iter()
                .map(|&(node, id)| format!("{node:?} does {}", self.reference(id))),
        );
        self.text.extend(lines.iter().flat_map(|line| [line, "\n"]));
    }
}

fn describe(module: &Path) -> String {
    let source = fs::read(module).unwrap();
    let reader = Reader::open(
        &source,
        VendorIntrinsics::NONE,
        rcc_reader::UnknownNames::Refuse,
        rcc_reader::ALONE,
    )
    .unwrap();
    let module = reader.module();
    let mut function = Function::default();
    let mut listing = Listing {
        metadata: reader.metadata(),
        numbers: HashMap::new(),
        waiting: Vec::new(),
        text: String::new(),
    };
    for id in module
        .debug
        .units
        .raw
        .iter()
        .map(|unit| unit.node)
        .chain(module.debug.variables.iter().map(|&(_, id)| id))
    {
        listing.reference(id);
    }
    for definition in reader
        .definitions()
        .iter()
        .filter(|it| module.symbols[it.symbol].kind == SymbolKind::Function)
    {
        reader
            .read_function(definition, &mut Default::default(), &mut function)
            .unwrap();
        listing.function(&function);
    }
    while let Some(id) = listing.waiting.pop() {
        let node = listing.node(id);
        writeln!(listing.text, "{node}").unwrap();
    }
    listing.text
}

#[test]
fn both_formats_show_the_same_metadata() {
    const EXPECTED: &str = "CompileUnit( File( Subprogram( LexicalBlock( Namespace( ImportedEntity( BasicType( \
        DerivedType( CompositeType( SubroutineType( Subrange( Enumerator( TemplateTypeParameter( Label( \
        TemplateValueParameter( GlobalVariable( GlobalVariableExpression( LocalVariable( Expression( Macro( \
        MacroFile( Number(-5) Number(1267650600228229401496703205376) lies gets here";
    let mut missing: BTreeSet<_> = EXPECTED.split_whitespace().collect();
    for (clang, level) in CLANGS
        .into_iter()
        .flat_map(|clang| [(clang, "-O0"), (clang, "-O2")])
    {
        let scratch = Scratch::default();
        let [text, bitcode] =
            sample(clang, &[level, "-fdebug-macro"], &scratch).map(|module| describe(&module));
        assert_same_lines(&bitcode, &text, &format!("{clang} {level}"));
        assert!(
            !text.contains("Unknown") && text.contains("\nbefore "),
            "{text}"
        );
        missing.retain(|part| !text.contains(part));
    }
    assert!(missing.is_empty(), "{missing:?}");
}
