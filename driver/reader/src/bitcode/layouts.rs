//! The order of the fields in each kind of debug node.

use rcc_ir::{Field, MetadataKind as Kind};

use super::codes::metadata as code;

/// How one operand holds a field.
#[derive(Clone, Copy)]
pub enum Part {
    Number(Field),
    Signed(Field),
    /// A number plus one, or 0 for none.
    PlusOne(Field),
    /// A number, or all ones for none.
    Optional(Field),
    /// The number of a node or string plus one, or 0 for none.
    Node(Field),
    /// The number of a node.
    Required(Field),
    /// Like `Node`, but it may also be a constant.
    Any(Field),
    /// Like `Any`, but a constant is read as its numeric value.
    Bound(Field),
    /// A `Number` before LLVM 21, and since then a `Bound`.
    Measure(Field),
    /// A `DW_LANG_*` code, or with its top bit set, a `DW_LNAME_*` code.
    LanguageCode,
    Unused,
}

/// The kind of node that a record holds, and the parts that follow its first operand, which holds
/// flags. Newer versions of LLVM only add parts at the end.
#[rustfmt::skip]
pub fn layout(code: u32) -> (Kind, &'static [Part]) {
    use {Field::*, Part::*};
    match code {
        code::LOCATION => (Kind::Location, &[
            Number(Line), Number(Column), Required(Scope), Node(InlinedAt), Number(IsImplicitCode), Number(AtomGroup),
            Number(AtomRank),
        ]),
        code::FILE => (Kind::File, &[
            Node(Filename), Node(Directory), Number(ChecksumKind), Node(Checksum), Node(Source),
        ]),
        code::COMPILE_UNIT => (Kind::CompileUnit, &[
            LanguageCode, Node(File), Node(Producer), Number(IsOptimized), Node(Flags), Number(RuntimeVersion),
            Node(SplitDebugFilename), Number(EmissionKind), Node(Enums), Node(RetainedTypes), Unused, Node(Globals),
            Node(Imports), Number(DwoId), Node(Macros), Number(SplitDebugInlining), Number(DebugInfoForProfiling),
            Number(NameTableKind), Number(RangesBaseAddress), Node(Sysroot), Node(Sdk), Number(SourceLanguageVersion),
        ]),
        code::SUBPROGRAM => (Kind::Subprogram, &[
            Node(Scope), Node(Name), Node(LinkageName), Node(File), Number(Line), Node(Type), Number(ScopeLine),
            Node(ContainingType), Number(SpFlags), Number(VirtualIndex), Number(Flags), Node(Unit),
            Node(TemplateParams), Node(Declaration), Node(RetainedNodes), Signed(ThisAdjustment), Node(ThrownTypes),
            Node(Annotations), Node(TargetFuncName), Number(KeyInstructions),
        ]),
        code::LEXICAL_BLOCK => (Kind::LexicalBlock, &[Node(Scope), Node(File), Number(Line), Number(Column)]),
        code::LEXICAL_BLOCK_FILE => (Kind::LexicalBlockFile, &[Node(Scope), Node(File), Number(Discriminator)]),
        code::NAMESPACE => (Kind::Namespace, &[Node(Scope), Node(Name)]),
        code::MODULE => (Kind::Module, &[Node(File), Node(Scope), Node(Name), Unused, Unused, Unused, Number(Line)]),
        code::IMPORTED_ENTITY => (Kind::ImportedEntity, &[
            Number(Tag), Node(Scope), Node(Entity), Number(Line), Node(Name), Node(File), Node(Elements),
        ]),
        code::BASIC_TYPE => (Kind::BasicType, &[
            Number(Tag), Node(Name), Measure(Size), Number(Align), Number(Encoding), Number(Flags), Unused,
            Number(DataSize),
        ]),
        code::DERIVED_TYPE => (Kind::DerivedType, &[
            Number(Tag), Node(Name), Node(File), Number(Line), Node(Scope), Node(BaseType), Measure(Size),
            Number(Align), Measure(Offset), Number(Flags), Any(ExtraData), PlusOne(DwarfAddressSpace),
            Node(Annotations),
        ]),
        code::COMPOSITE_TYPE => (Kind::CompositeType, &[
            Number(Tag), Node(Name), Node(File), Number(Line), Node(Scope), Node(BaseType), Measure(Size),
            Number(Align), Measure(Offset), Number(Flags), Node(Elements), Number(RuntimeLang), Node(VtableHolder),
            Node(TemplateParams), Node(Identifier), Node(Discriminator), Node(DataLocation), Node(Associated),
            Node(Allocated), Bound(Rank), Node(Annotations), Unused, Node(Specification), Optional(EnumKind),
            Bound(BitStride),
        ]),
        code::SUBROUTINE_TYPE => (Kind::SubroutineType, &[Number(Flags), Node(Types), Number(Cc)]),
        code::SUBRANGE => (Kind::Subrange, &[Bound(Count), Bound(LowerBound), Bound(UpperBound), Bound(Stride)]),
        code::GENERIC_SUBRANGE => (Kind::GenericSubrange, &[
            Bound(Count), Bound(LowerBound), Bound(UpperBound), Bound(Stride),
        ]),
        code::ENUMERATOR => (Kind::Enumerator, &[Unused, Node(Name)]),
        code::TEMPLATE_TYPE => (Kind::TemplateTypeParameter, &[Node(Name), Node(Type), Number(Defaulted)]),
        code::TEMPLATE_VALUE => (Kind::TemplateValueParameter, &[
            Number(Tag), Node(Name), Node(Type), Number(Defaulted), Any(Value),
        ]),
        code::GLOBAL_VARIABLE => (Kind::GlobalVariable, &[
            Node(Scope), Node(Name), Node(LinkageName), Node(File), Number(Line), Node(Type), Number(IsLocal),
            Number(IsDefinition), Node(Declaration), Node(TemplateParams), Number(Align), Node(Annotations),
        ]),
        code::GLOBAL_EXPRESSION => (Kind::GlobalVariableExpression, &[Node(Var), Node(Expr)]),
        code::LOCAL_VARIABLE => (Kind::LocalVariable, &[
            Node(Scope), Node(Name), Node(File), Number(Line), Node(Type), Number(Arg), Number(Flags), Number(Align),
            Node(Annotations),
        ]),
        code::LABEL => (Kind::Label, &[
            Node(Scope), Node(Name), Node(File), Number(Line), Number(Column), Optional(CoroSuspendIdx),
        ]),
        code::MACRO => (Kind::Macro, &[Number(Type), Number(Line), Node(Name), Node(Value)]),
        code::MACRO_FILE => (Kind::MacroFile, &[Number(Type), Number(Line), Node(File), Node(Nodes)]),
        code::ASSIGN_ID => (Kind::AssignId, &[]),
        _ => (Kind::Unknown, &[]),
    }
}
