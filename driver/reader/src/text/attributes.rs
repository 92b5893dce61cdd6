//! Attributes of functions, calls, parameters and results, and calling conventions.

use rcc_ir::{Attributes, Convention, Extension, FramePointer, Passing};

use super::constant::is_constant_keyword;
use super::types::is_type_keyword;
use super::{Cursor, Parser, Tables};
use crate::build::ParameterAttributes;
use crate::error::{Result, fail};

/// Attributes that change a function's code in ways that rcc does not implement.
#[rustfmt::skip]
const REFUSED_KEYWORDS: &[&str] = &[
    "ssp", "sspstrong", "sspreq", "naked", "safestack", "shadowcallstack", "speculative_load_hardening", "strictfp",
    "alignstack", "fn_ret_thunk_extern", "noimplicitfloat", "presplitcoroutine", "sanitize_memtag",
];

/// The same, for attributes in quotes. These are prefixes, and harmless with a value that turns them off.
#[rustfmt::skip]
const REFUSED_STRINGS: &[&str] = &[
    "probe-stack", "split-stack", "stackrealign", "branch-target-enforcement", "branch-protection-pauth-lr",
    "guarded-control-stack", "ptrauth-", "patchable-function", "zero-call-used-regs", "instrument-function-",
    "fentry-call", "function-instrument", "xray-instruction-threshold", "no_caller_saved_registers",
    "no_callee_saved_registers", "interrupt", "use-soft-float", "aarch64_pstate_", "aarch64_new_",
];

/// The function attributes that can follow a call, where any other word starts the next instruction.
#[rustfmt::skip]
fn is_call_attribute(word: &[u8]) -> bool {
    matches!(word,
        b"nounwind" | b"noreturn" | b"cold" | b"hot" | b"returns_twice" | b"builtin" | b"nobuiltin" | b"noinline"
        | b"alwaysinline" | b"inlinehint" | b"memory" | b"readnone" | b"readonly" | b"writeonly" | b"argmemonly"
        | b"inaccessiblememonly" | b"willreturn" | b"mustprogress" | b"nofree" | b"nosync" | b"norecurse" | b"nomerge"
        | b"nocallback" | b"convergent" | b"noduplicate" | b"speculatable" | b"allocsize" | b"allockind" | b"optsize"
        | b"minsize" | b"optnone" | b"uwtable" | b"strictfp" | b"nocf_check" | b"noredzone" | b"nonlazybind" | b"ssp")
}

/// A numbered set of attributes.
#[derive(Clone, Copy)]
pub struct Group {
    /// That of its `{`.
    pub offset: usize,
    pub is_cold: bool,
    pub returns_twice: bool,
}

#[derive(Clone, Default)]
pub struct FunctionAttributes {
    pub kept: Attributes,
    pub alignment: u32,
    pub is_forbidden: bool,
    pub no_tail_calls: bool,
    /// The offset of an attribute that a definition must not have.
    pub refused: Option<usize>,
}

impl FunctionAttributes {
    /// Takes one attribute, or a reference to a group.
    pub(super) fn read(&mut self, cursor: &mut Cursor, tables: &Tables) -> Result {
        if cursor.peek() != b'#' {
            return self.read_single(cursor);
        }
        // LLVM takes a group that is never defined for an empty one.
        group(cursor, tables)?.map_or(Ok(()), |group| self.read_group(tables.cursor(group.offset)))
    }

    pub fn read_group(&mut self, mut cursor: Cursor) -> Result {
        cursor.expect(b'{')?;
        while !cursor.eat(b'}') {
            self.read_single(&mut cursor)?;
        }
        Ok(())
    }

    fn read_single(&mut self, cursor: &mut Cursor) -> Result {
        let start = cursor.position;
        let is_refused = if cursor.peek() == b'"' { self.read_quoted(cursor)? } else { self.read_keyword(cursor)? };
        self.refused = self.refused.or(is_refused.then_some(start));
        Ok(())
    }

    /// Tells whether the attribute is refused.
    fn read_keyword(&mut self, cursor: &mut Cursor) -> Result<bool> {
        let word = cursor.word();
        match word {
            b"" => return Err(cursor.expected("an attribute")),
            b"uwtable" => self.kept.wants_unwind_table = true,
            b"nounwind" => self.kept.never_unwinds = true,
            b"optnone" => self.kept.no_optimization = true,
            b"optsize" | b"minsize" => self.kept.optimize_for_size = true,
            b"cold" => self.kept.is_cold = true,
            b"noredzone" => self.kept.no_red_zone = true,
            b"returns_twice" => self.kept.returns_twice = true,
            b"nonlazybind" => self.kept.binds_eagerly = true,
            b"align" => {
                cursor.eat(b'=');
                self.alignment = cursor.alignment()?;
            }
            _ => {}
        }
        if cursor.eat(b'=') || cursor.peek() == b'(' {
            cursor.skip_item()?;
        }
        Ok(REFUSED_KEYWORDS.iter().any(|refused| refused.as_bytes() == word))
    }

    /// Tells whether the attribute is refused.
    fn read_quoted(&mut self, cursor: &mut Cursor) -> Result<bool> {
        let name = cursor.text()?;
        let value = if cursor.eat(b'=') { cursor.text()? } else { String::new() };
        let is_on = !matches!(value.as_str(), "0" | "none" | "false" | "skip" | "xray-never");
        match name.as_str() {
            "target-cpu" => self.kept.cpu = Some(value),
            "target-features" => self.kept.features = Some(value),
            "frame-pointer" if !is_on => self.kept.frame_pointer = FramePointer::None,
            "frame-pointer" if value.starts_with("non-leaf") => self.kept.frame_pointer = FramePointer::NonLeaf,
            "frame-pointer" => self.kept.frame_pointer = FramePointer::All,
            "no-jump-tables" => self.kept.no_jump_tables = is_on,
            "disable-tail-calls" => self.no_tail_calls = is_on,
            "dontcall-error" => self.is_forbidden = true,
            "sign-return-address" => return Ok(is_on),
            name => return Ok(is_on && REFUSED_STRINGS.iter().any(|refused| name.starts_with(refused))),
        }
        Ok(false)
    }
}

fn group(cursor: &mut Cursor, tables: &Tables) -> Result<Option<Group>> {
    let number = cursor.numbered(b'#').ok_or_else(|| cursor.expected("a group such as `#0`"))?;
    Ok(tables.groups.get(&number).copied())
}

impl Parser<'_, '_> {
    /// What follows the arguments of a call: whether it is cold, and whether it returns twice.
    pub fn call_attributes(&mut self) -> Result<(bool, bool)> {
        let (mut is_cold, mut returns_twice) = (false, false);
        loop {
            if self.peek() == b'#' && self.peek_at(1).is_ascii_digit() {
                let group = group(&mut self.cursor, self.tables)?;
                is_cold |= group.is_some_and(|group| group.is_cold);
                returns_twice |= group.is_some_and(|group| group.returns_twice);
            } else if (self.peek() == b'"' || is_call_attribute(self.peek_word())) && !self.is_at_label() {
                let mut attributes = FunctionAttributes::default();
                attributes.read_single(self)?;
                is_cold |= attributes.kept.is_cold;
                returns_twice |= attributes.kept.returns_twice;
            } else {
                return Ok((is_cold, returns_twice));
            }
        }
    }

    pub fn convention(&mut self) -> Result<Convention> {
        let (start, word) = (self.position, self.peek_word());
        let convention = match word {
            b"ccc" => Convention::C,
            b"fastcc" => Convention::Fast,
            b"coldcc" => Convention::Cold,
            [.., b'c', b'c'] | [b'c', b'c', ..] | [.., b'_', b'p', b'c', b's'] => {
                return refuse_convention(start, word);
            }
            _ if word.starts_with(b"aarch64_") || word.ends_with(b"_kernel") => return refuse_convention(start, word),
            _ => return Ok(Convention::C),
        };
        self.advance(word.len());
        Ok(convention)
    }

    /// Those of a parameter or result. They end where a type or a value starts.
    #[inline]
    pub fn parameter_attributes(&mut self) -> Result<ParameterAttributes> {
        let mut attributes = ParameterAttributes::default();
        while self.eat_word("noundef") || self.eat_word("nonnull") || self.parameter_attribute(&mut attributes)? {}
        Ok(attributes)
    }

    #[inline]
    fn parameter_attribute(&mut self, attributes: &mut ParameterAttributes) -> Result<bool> {
        match self.peek() {
            b'a'..=b'z' => self.parameter_keyword(attributes),
            b'"' => FunctionAttributes::default().read_single(self).map(|()| true),
            _ => Ok(false),
        }
    }

    fn parameter_keyword(&mut self, attributes: &mut ParameterAttributes) -> Result<bool> {
        let (start, word) = (self.position, self.peek_word());
        if is_type_keyword(word) || is_constant_keyword(word) {
            return Ok(false);
        }
        if word == b"addrspace" {
            return self.address_space().map(|()| true);
        }
        self.advance(word.len());
        match word {
            b"zeroext" => attributes.extension = Extension::Zero,
            b"signext" => attributes.extension = Extension::Sign,
            b"align" => attributes.alignment = self.parameter_alignment()?,
            b"alignstack" => attributes.stack_alignment = self.parameter_alignment()?,
            b"byval" => {
                self.expect(b'(')?;
                let ty = self.ty()?;
                let Some(size) = u32::try_from(self.types.size(ty)).ok().filter(|_| self.types.is_sized(ty)) else {
                    fail!(start, "byval needs a type with a size below 4 GiB");
                };
                attributes.passing = Passing::Copied(size);
                attributes.natural_alignment = self.types.alignment(ty) as u32;
                self.expect(b')')?;
            }
            b"sret" => {
                attributes.passing = Passing::ResultAddress;
                self.skip_parentheses()?;
            }
            b"inalloca" | b"preallocated" | b"nest" | b"inreg" | b"swiftself" | b"swifterror" | b"swiftasync" => {
                fail!(start, "attribute {} is not supported", word.escape_ascii());
            }
            _ if self.peek() == b'(' => self.skip_parentheses()?,
            _ => {}
        }
        Ok(true)
    }

    fn parameter_alignment(&mut self) -> Result<u32> {
        if !self.eat(b'(') {
            return self.alignment();
        }
        let alignment = self.alignment()?;
        self.expect(b')').map(|()| alignment)
    }
}

fn refuse_convention(offset: usize, name: &[u8]) -> Result<Convention> {
    fail!(offset, "calling convention {} is not supported", name.escape_ascii())
}
