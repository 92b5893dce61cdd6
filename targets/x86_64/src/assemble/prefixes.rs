//! What may be written before a mnemonic: prefixes, and words in braces that ask for a particular
//! encoding.

use rcc_assembler::{Cursor, ExtensionSet, Result, lossy};

use super::fit::has_vector;
use super::operand::{Direction, Instruction, Written};
use super::settings::{Mode, Settings};
use crate::instructions::extensions::{_386, HLE, IBT, MPX, TABLE};
use crate::instructions::{Bank, Kind, RM, Row, Scheme, stem_and_suffix};

/// By the segment register's number.
pub const SEGMENTS: [u8; 6] = [0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65];
pub const NOT_TAKEN: u8 = 0x2e;
pub const TAKEN: u8 = 0x3e;
pub const OPERAND_SIZE: u8 = 0x66;
pub const ADDRESS_SIZE: u8 = 0x67;
pub const WAIT: u8 = 0x9b;
pub const LOCK: u8 = 0xf0;
pub const REPEAT_UNEQUAL: u8 = 0xf2;
const REPEAT: u8 = 0xf3;
pub const REX: u8 = 0x40;
const REX_W: u8 = 8;

/// The instructions that may be repeated, and those to which the prefix gives another meaning.
const REPEATABLE: &str = "movs movsd cmps cmpsd stos lods scas ins outs ret nop bsf bsr montmul xsha1 xsha256 xstore \
                          xcryptecb xcryptcbc xcryptctr xcryptcfb xcryptofb";
const LOCKABLE: &str =
    "add adc and btc btr bts cmpxchg cmpxchg8b cmpxchg16b dec inc neg not or sbb sub xadd xchg xor";

/// An instruction has at most one prefix of each group, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Wait,
    Segment,
    Address,
    Operand,
    Repeat,
    Lock,
    Rex,
}

/// What a prefix is for, where its byte has several uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    Repeat,
    Acquire,
    Release,
    Bound,
    Untracked,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Prefixes {
    /// The byte of each group, or 0.
    bytes: [u8; 8],
    /// A bit for each purpose that has been written.
    purposes: u8,
}

fn group_of(byte: u8) -> Group {
    match byte {
        WAIT => Group::Wait,
        ADDRESS_SIZE => Group::Address,
        OPERAND_SIZE => Group::Operand,
        REPEAT | REPEAT_UNEQUAL => Group::Repeat,
        LOCK => Group::Lock,
        0x40..=0x4f => Group::Rex,
        _ => Group::Segment,
    }
}

impl Prefixes {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes == [0; 8]
    }

    #[inline]
    pub fn get(&self, group: Group) -> Option<u8> {
        Some(self.bytes[group as usize]).filter(|&byte| byte != 0)
    }

    pub fn take(&mut self, group: Group) -> Option<u8> {
        Some(std::mem::take(&mut self.bytes[group as usize])).filter(|&byte| byte != 0)
    }

    /// Adds a prefix that the instruction needs, unless it has been written already.
    pub fn ensure(&mut self, byte: u8) -> Result<()> {
        match self.get(group_of(byte)) {
            Some(present) if present == byte => Ok(()),
            _ => self.add(byte),
        }
    }

    /// REX prefixes combine, if they have no bit in common.
    pub fn add(&mut self, byte: u8) -> Result<()> {
        let group = group_of(byte);
        let present = &mut self.bytes[group as usize];
        let clashes = match group {
            Group::Rex => *present & byte & !REX != 0,
            _ => *present != 0,
        };
        if clashes {
            return Err("same type of prefix used twice".into());
        }
        *present |= byte;
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = u8> + use<> {
        self.bytes.into_iter().filter(|&byte| byte != 0)
    }

    pub fn gives_operand_size(&self) -> bool {
        self.get(Group::Operand).is_some() || self.is_wide()
    }

    pub fn is_wide(&self) -> bool {
        self.get(Group::Rex).is_some_and(|rex| rex & REX_W != 0)
    }

    fn is_for(&self, purpose: Purpose) -> bool {
        self.purposes & 1 << purpose as u8 != 0
    }

    /// Adds the prefix that has this name. Returns whether there is one.
    pub fn add_named(&mut self, name: &[u8], settings: &Settings) -> Result<bool> {
        let Some((byte, purpose, needed)) = meaning(name, settings.mode)? else {
            return Ok(false);
        };
        if let Some(missing) = TABLE.missing(settings.processor.extensions, needed) {
            return Err(format!("`{}' needs the extension `{missing}'", lossy(name)));
        }
        self.purposes |= purpose.map_or(0, |purpose| 1 << purpose as u8);
        self.add(byte).map(|()| true)
    }

    /// Refuses written prefixes that make no sense before this row.
    #[cold]
    pub fn check(&self, row: &Row, instruction: &Instruction) -> Result<()> {
        let stem = stem_and_suffix(row).0;
        let is_among = |names: &str| names.split_whitespace().any(|name| name == stem);
        let has_kind =
            |accepts: fn(Kind) -> bool| row.fields.iter().any(|field| accepts(field.kind));
        let writes_memory = match instruction.operands[..] {
            [Written::Memory(_), ..] => true,
            [_, Written::Memory(_)] => stem == "xchg",
            _ => false,
        };
        let is_locked = self.get(Group::Lock).is_some();
        let is_atomic = (is_locked || stem == "xchg") && stem != "cmpxchg16b";
        let is_store = stem == "mov"
            && writes_memory
            && row.fields[0].place == RM
            && !has_kind(|kind| matches!(kind, Kind::Special(_)));
        let is_indirect =
            has_kind(|kind| matches!(kind, Kind::IndirectRegister(_) | Kind::IndirectMemory(_)));
        let is_legacy = row.form.scheme == Scheme::Legacy;
        let has_own_use_for_66 = !is_legacy
            || has_vector(row)
            || has_kind(|kind| matches!(kind, Kind::Special(Bank::Mmx | Bank::Bound)));
        let is_repeatable = is_among(REPEATABLE) && (stem != "nop" || row.fields.is_empty());
        let is_lockable = writes_memory && is_among(LOCKABLE);
        let has = |group| self.get(group).is_some();
        let rules = [
            ("lock", is_locked, is_lockable),
            ("rep", self.is_for(Purpose::Repeat), is_repeatable),
            ("xacquire", self.is_for(Purpose::Acquire), is_atomic),
            (
                "xrelease",
                self.is_for(Purpose::Release),
                is_atomic || is_store,
            ),
            ("bnd", self.is_for(Purpose::Bound), takes_bound_prefix(row)),
            ("notrack", self.is_for(Purpose::Untracked), is_indirect),
            ("data size", has(Group::Operand), !has_own_use_for_66),
            ("REX", has(Group::Rex), is_legacy),
        ];
        match rules
            .iter()
            .find(|&&(_, is_written, is_allowed)| is_written && !is_allowed)
        {
            Some((prefix, ..)) => Err(format!("this instruction cannot have the {prefix} prefix")),
            None => Ok(()),
        }
    }
}

pub fn takes_bound_prefix(row: &Row) -> bool {
    matches!(stem_and_suffix(row).0, "call" | "jmp" | "j?" | "ret")
}

/// The byte of the prefix that has this name, its purpose, and the extensions that it needs.
fn meaning(name: &[u8], mode: Mode) -> Result<Option<(u8, Option<Purpose>, ExtensionSet)>> {
    let always = ExtensionSet::default();
    let is_64 = mode == Mode::Bits64;
    let (byte, exists, needed) = match name {
        b"rep" | b"repe" | b"repz" => return Ok(Some((REPEAT, Some(Purpose::Repeat), always))),
        b"repne" | b"repnz" => return Ok(Some((REPEAT_UNEQUAL, Some(Purpose::Repeat), always))),
        b"xacquire" => return Ok(Some((REPEAT_UNEQUAL, Some(Purpose::Acquire), HLE))),
        b"xrelease" => return Ok(Some((REPEAT, Some(Purpose::Release), HLE))),
        b"bnd" => return Ok(Some((REPEAT_UNEQUAL, Some(Purpose::Bound), MPX))),
        b"notrack" => return Ok(Some((TAKEN, Some(Purpose::Untracked), IBT))),
        b"lock" => (LOCK, true, always),
        b"wait" => (WAIT, true, always),
        b"cs" | b"hnt" => (NOT_TAKEN, true, always),
        b"ds" | b"ht" => (TAKEN, true, always),
        b"es" => (SEGMENTS[0], !is_64, always),
        b"ss" => (SEGMENTS[2], !is_64, always),
        b"fs" => (SEGMENTS[4], true, _386),
        b"gs" => (SEGMENTS[5], true, _386),
        b"data16" | b"word" => (OPERAND_SIZE, mode != Mode::Bits16, _386),
        b"data32" | b"dword" => (OPERAND_SIZE, mode == Mode::Bits16, _386),
        b"addr16" | b"aword" => (ADDRESS_SIZE, mode == Mode::Bits32, _386),
        b"addr32" | b"adword" => (ADDRESS_SIZE, mode != Mode::Bits32, _386),
        _ if let Some(byte) = rex_named(name) => (byte, is_64, always),
        _ => return Ok(None),
    };
    match exists {
        true => Ok(Some((byte, None, needed))),
        false => Err(format!(
            "`{}' is not supported in {}-bit mode",
            lossy(name),
            mode.bits()
        )),
    }
}

/// `rex.wb` or, in an older spelling, `rex64z` names the bits of a REX prefix, from the highest.
fn rex_named(name: &[u8]) -> Option<u8> {
    let rest = name.strip_prefix(b"rex")?;
    let (mut rest, bits) = match rest {
        [b'.', letters @ ..] if !letters.is_empty() => (letters, ["w", "r", "x", "b"]),
        _ => (rest, ["64", "x", "y", "z"]),
    };
    let mut byte = REX;
    for (spelling, bit) in bits.into_iter().zip([8, 4, 2, 1]) {
        if let Some(after) = rest.strip_prefix(spelling.as_bytes()) {
            rest = after;
            byte |= bit;
        }
    }
    rest.is_empty().then_some(byte)
}

/// Reads a word and its closing brace.
pub fn read_hint(cursor: &mut Cursor, instruction: &mut Instruction, mode: Mode) -> Result<()> {
    let hints = &mut instruction.hints;
    let word = cursor.word().to_ascii_lowercase();
    match &word[..] {
        b"disp8" => hints.displacement_bytes = Some(1),
        b"disp16" => hints.displacement_bytes = Some(2),
        b"disp32" => hints.displacement_bytes = Some(4),
        b"load" => hints.direction = Some(Direction::Load),
        b"store" => hints.direction = Some(Direction::Store),
        b"vex" | b"vex2" | b"vex3" => {
            hints.scheme = Some(Scheme::Vex);
            instruction.decorations.wants_long_vex = word == b"vex3";
        }
        b"evex" => hints.scheme = Some(Scheme::Evex),
        b"rex" if mode == Mode::Bits64 => hints.wants_rex = true,
        // No instruction is ever replaced by a shorter one.
        b"nooptimize" => {}
        other => return Err(format!("`{{{}}}' is not supported", lossy(other))),
    }
    cursor.expect(b'}')
}
