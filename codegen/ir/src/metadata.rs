//! A view of a module's metadata that does not depend on the format of the input.
//!
//! Nothing is decoded until it is asked for, and any thread may ask for any node at any time. Kinds
//! and fields have the names that LLVM's text gives them. `DW_*` names, flags and other keywords
//! are the numbers that LLVM gives them. The input is not trusted: a field may hold a value of any
//! sort, and nodes may form cycles.

use std::borrow::Cow;
use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use crate::{InputError, SymbolId, Type, index_type};

index_type! {
    /// A node or a string. It means the same throughout the module, but its number depends on the
    /// format.
    pub MetadataId
}

/// How machine IR files name a node. Unlike an id, it follows from the input alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataName {
    /// `12`: the number that the module gives it.
    Number(u32),
    /// `3.12`: for a node of text that is written in place, its line and column. For a node of
    /// bitcode that only one function has, the position of that function's body, and its number
    /// there.
    Local(u32, u32),
}

impl fmt::Display for MetadataName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(formatter, "{number}"),
            Self::Local(outer, inner) => write!(formatter, "{outer}.{inner}"),
        }
    }
}

impl FromStr for MetadataName {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.split_once('.') {
            Some((outer, inner)) => Self::Local(outer.parse()?, inner.parse()?),
            None => Self::Number(text.parse()?),
        })
    }
}

/// A `DILocation` as the input states it.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub scope: MetadataId,
    pub inlined_at: Option<MetadataId>,
}

pub trait MetadataSource: Sync {
    /// Replaces the contents of `node`.
    fn read(&self, id: MetadataId, node: &mut MetadataNode) -> Result<(), Box<InputError>>;

    /// Reads a `DILocation`, if the format has a quicker way for it than `read`. Most nodes are these.
    fn plain_position(&self, _: MetadataId) -> Option<Position> {
        None
    }

    /// The contents of a [`MetadataValue::String`].
    fn string(&self, id: MetadataId) -> Result<Cow<'_, [u8]>, Box<InputError>>;

    /// Where a node or string lies in the input, for errors.
    fn offset(&self, id: MetadataId) -> usize;

    fn name_of(&self, id: MetadataId) -> MetadataName;

    /// The inverse of `name_of`. What it finds need not be a node, but is safe to read.
    fn named(&self, name: MetadataName) -> Option<MetadataId>;

    fn node(&self, id: MetadataId) -> Result<MetadataNode, Box<InputError>> {
        let mut node = MetadataNode::default();
        self.read(id, &mut node).map(|()| node)
    }

    /// Empty unless `value` is a string.
    fn text(&self, value: MetadataValue) -> Result<Cow<'_, [u8]>, Box<InputError>> {
        if let MetadataValue::String(id) = value {
            self.string(id)
        } else {
            Ok(Cow::default())
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataValue {
    Null,
    /// Also a truth value, a keyword or a set of flags. Unsigned numbers of 128 bits wrap around.
    Number(i128),
    /// An integer, a float or a null pointer of the program: its bits, with zeros above its width.
    Constant(Type, u128),
    Address(SymbolId, i64),
    String(MetadataId),
    Node(MetadataId),
    /// A keyword that rcc does not know, or a constant that is undefined or fits none of the above.
    Unknown,
}

impl MetadataValue {
    /// A number, or an integer constant taken as signed.
    #[inline]
    pub fn number(self) -> Option<i128> {
        match self {
            Self::Number(number) => Some(number),
            Self::Constant(ty, bits) if ty.is_integer() => {
                Some((bits as i128) << (128 - ty.bits()) >> (128 - ty.bits()))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn node(self) -> Option<MetadataId> {
        if let Self::Node(id) = self {
            Some(id)
        } else {
            None
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct MetadataNode {
    pub kind: MetadataKind,
    /// A field that is zero, false or null may be left out, unless zero differs from absence, as in
    /// a subrange.
    pub fields: Vec<(Field, MetadataValue)>,
}

impl MetadataNode {
    #[inline]
    pub fn get(&self, field: Field) -> MetadataValue {
        self.fields
            .iter()
            .find(|(own, _)| *own == field)
            .map_or(MetadataValue::Null, |&(_, value)| value)
    }

    /// The low bits of a number, or else 0.
    #[inline]
    pub fn number(&self, field: Field) -> u64 {
        self.get(field).number().unwrap_or(0) as u64
    }

    /// The items of a tuple, or the operators and operands of an expression.
    pub fn items(&self) -> impl ExactSizeIterator<Item = MetadataValue> {
        self.fields.iter().map(|&(_, value)| value)
    }
}

/// Declares an enumeration in which some variants have names in LLVM's text.
macro_rules! named {
    ($(#[$attribute:meta])* $enumeration:ident { $($unnamed:tt)* } $($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        $(#[$attribute])*
        pub enum $enumeration {
            $($unnamed)*
            $($variant,)*
        }

        impl $enumeration {
            #[inline]
            pub fn named(name: &[u8]) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

named! {
    /// The kinds of node, by their names in LLVM's text without the prefix `DI`.
    #[derive(Default)]
    MetadataKind {
        #[default]
        Tuple,
        Unknown,
    }
    Location b"Location", Expression b"Expression", ArgList b"ArgList", AssignId b"AssignID", File b"File",
    CompileUnit b"CompileUnit", Subprogram b"Subprogram", LexicalBlock b"LexicalBlock",
    LexicalBlockFile b"LexicalBlockFile", Namespace b"Namespace", Module b"Module",
    ImportedEntity b"ImportedEntity", BasicType b"BasicType", DerivedType b"DerivedType",
    CompositeType b"CompositeType", SubroutineType b"SubroutineType", Subrange b"Subrange",
    GenericSubrange b"GenericSubrange", Enumerator b"Enumerator", TemplateTypeParameter b"TemplateTypeParameter",
    TemplateValueParameter b"TemplateValueParameter", GlobalVariable b"GlobalVariable",
    GlobalVariableExpression b"GlobalVariableExpression", LocalVariable b"LocalVariable", Label b"Label",
    Macro b"Macro", MacroFile b"MacroFile",
}

named! {
    Field {
        /// Every part of a tuple or an expression.
        Item,
    }
    Tag b"tag", Name b"name", LinkageName b"linkageName", Scope b"scope", File b"file", Line b"line", Column b"column",
    Type b"type", Flags b"flags", Annotations b"annotations", InlinedAt b"inlinedAt", IsImplicitCode b"isImplicitCode",
    AtomGroup b"atomGroup", AtomRank b"atomRank", Discriminator b"discriminator", Filename b"filename",
    Directory b"directory", ChecksumKind b"checksumkind", Checksum b"checksum", Source b"source", Language b"language",
    SourceLanguageName b"sourceLanguageName", SourceLanguageVersion b"sourceLanguageVersion", Producer b"producer",
    IsOptimized b"isOptimized", RuntimeVersion b"runtimeVersion", SplitDebugFilename b"splitDebugFilename",
    EmissionKind b"emissionKind", Enums b"enums", RetainedTypes b"retainedTypes", Globals b"globals",
    Imports b"imports", Macros b"macros", DwoId b"dwoId", SplitDebugInlining b"splitDebugInlining",
    DebugInfoForProfiling b"debugInfoForProfiling", NameTableKind b"nameTableKind",
    RangesBaseAddress b"rangesBaseAddress", Sysroot b"sysroot", Sdk b"sdk", ScopeLine b"scopeLine",
    ContainingType b"containingType", SpFlags b"spFlags", VirtualIndex b"virtualIndex",
    ThisAdjustment b"thisAdjustment", Unit b"unit", TemplateParams b"templateParams", Declaration b"declaration",
    RetainedNodes b"retainedNodes", ThrownTypes b"thrownTypes", TargetFuncName b"targetFuncName",
    KeyInstructions b"keyInstructions", BaseType b"baseType", Size b"size", Align b"align", Offset b"offset",
    Encoding b"encoding", DataSize b"dataSize", ExtraData b"extraData", DwarfAddressSpace b"dwarfAddressSpace",
    Elements b"elements", RuntimeLang b"runtimeLang", VtableHolder b"vtableHolder", Identifier b"identifier",
    DataLocation b"dataLocation", Associated b"associated", Allocated b"allocated", Rank b"rank",
    Specification b"specification", EnumKind b"enumKind", BitStride b"bitStride", Cc b"cc", Types b"types",
    Count b"count", LowerBound b"lowerBound", UpperBound b"upperBound", Stride b"stride", Value b"value",
    IsUnsigned b"isUnsigned", Defaulted b"defaulted", ExportSymbols b"exportSymbols", Entity b"entity",
    IsLocal b"isLocal", IsDefinition b"isDefinition", Var b"var", Expr b"expr", Arg b"arg",
    IsArtificial b"isArtificial", CoroSuspendIdx b"coroSuspendIdx", Nodes b"nodes",
}

bitflags::bitflags! {
    /// The meaning of [`Field::Flags`]. The names are those of LLVM's text, without their `DIFlag`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct DebugFlags: u32 {
        const Zero = 0;
        const Private = 1;
        const Protected = 2;
        const Public = 3;
        const FwdDecl = 1 << 2;
        const AppleBlock = 1 << 3;
        const Virtual = 1 << 5;
        const Artificial = 1 << 6;
        const Explicit = 1 << 7;
        const Prototyped = 1 << 8;
        const ObjcClassComplete = 1 << 9;
        const ObjectPointer = 1 << 10;
        const Vector = 1 << 11;
        const StaticMember = 1 << 12;
        const LValueReference = 1 << 13;
        const RValueReference = 1 << 14;
        const ExportSymbols = 1 << 15;
        const SingleInheritance = 1 << 16;
        const MultipleInheritance = 1 << 17;
        const IntroducedVirtual = 1 << 18;
        const BitField = 1 << 19;
        const NoReturn = 1 << 20;
        const TypePassByValue = 1 << 22;
        const TypePassByReference = 1 << 23;
        const EnumClass = 1 << 24;
        const Thunk = 1 << 25;
        const NonTrivial = 1 << 26;
        const BigEndian = 1 << 27;
        const LittleEndian = 1 << 28;
        const AllCallsDescribed = 1 << 29;
        const NameIsSimplified = 1 << 30;
        const VirtualInheritance = 3 << 16;
        const IndirectVirtualBase = 1 << 2 | 1 << 5;
    }

    /// The meaning of [`Field::SpFlags`], without their `DISPFlag`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SubprogramFlags: u32 {
        const Zero = 0;
        const Virtual = 1 << 0;
        const PureVirtual = 1 << 1;
        const LocalToUnit = 1 << 2;
        const Definition = 1 << 3;
        const Optimized = 1 << 4;
        const Pure = 1 << 5;
        const Elemental = 1 << 6;
        const Recursive = 1 << 7;
        const MainSubprogram = 1 << 8;
        const Deleted = 1 << 9;
        const ObjCDirect = 1 << 11;
    }
}

/// The operators that LLVM adds to DWARF's in an expression.
pub mod llvm_operator {
    pub const FRAGMENT: u16 = 0x1000;
    pub const CONVERT: u16 = 0x1001;
    pub const TAG_OFFSET: u16 = 0x1002;
    pub const ENTRY_VALUE: u16 = 0x1003;
    pub const IMPLICIT_POINTER: u16 = 0x1004;
    pub const ARGUMENT: u16 = 0x1005;
    pub const EXTRACT_SIGNED_BITS: u16 = 0x1006;
    pub const EXTRACT_UNSIGNED_BITS: u16 = 0x1007;
}
