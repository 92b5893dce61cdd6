//! Replaces a word that is put together from adjacent narrow loads by one load, in either order of
//! bytes.

use rcc_ir::{Access, Extension, Node, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::legalize::Legalizer;

/// How many operations may lie between a load and the word.
const MAX_DEPTH: usize = 16;
/// How many nodes before the word its first load may lie.
const REACH: usize = 96;

impl Legalizer<'_> {
    /// For an `Or` of disjoint bits.
    #[inline]
    pub(super) fn merge_loads(&mut self, node: &Node) -> Option<Value> {
        let ones = self.known(node.words[0]).ones | self.known(node.words[1]).ones;
        let is_word = self.optimize && matches!(ones, 0xffff | 0xffff_ffff | u64::MAX);
        is_word.then(|| self.load_word(node, ones.count_ones() / 8))?
    }

    fn load_word(&mut self, node: &Node, bytes: u32) -> Option<Value> {
        let sources: SmallVec<[_; 8]> = (0..bytes)
            .map(|byte| self.origin_of_byte(*node, byte))
            .collect::<Option<_>>()?;
        let place = |&(load, byte): &(Value, u32)| {
            let extent = self.extent(&self.node(load));
            (extent.base, extent.offset.wrapping_add(byte.into()))
        };
        let steps_by = |step: i64| {
            let mut pairs = sources
                .windows(2)
                .map(|pair| (place(&pair[0]), place(&pair[1])));
            pairs.all(|((base, offset), next)| next == (base, offset.wrapping_add(step)))
        };
        let step = [1, -1].into_iter().find(|&step| steps_by(step))?;
        let earliest = sources
            .iter()
            .map(|(load, _)| load.0)
            .min()
            .filter(|&first| first >= self.block_start)?;
        let since = &self.output.nodes.raw[earliest as usize..];
        if since.len() > REACH || since.iter().any(Node::has_effect) {
            return None;
        }
        let (lowest, byte) = sources[if step == 1 { 0 } else { sources.len() - 1 }];
        let address = self.offset(self.node(lowest).words[0], byte);
        let ty = Type::integer(8 * bytes);
        let word = self.load(ty, address, Access::default());
        let word = if step == 1 {
            word
        } else {
            self.unary(Opcode::ByteSwap, ty, word)
        };
        Some(self.resize(word, node.ty, Extension::Zero))
    }

    /// The load that gives this byte of `node`, and which of its bytes that is.
    fn origin_of_byte(&self, mut node: Node, mut byte: u32) -> Option<(Value, u32)> {
        for _ in 0..MAX_DEPTH {
            let [mut source, second, _] = node.words;
            let moved = || {
                self.constant_of(second)
                    .filter(|amount| amount % 8 == 0)
                    .map(|amount| amount as u32 / 8)
            };
            let has_byte = |value| self.known(value).ones >> (8 * byte) & 0xff != 0;
            match node.opcode {
                Opcode::Or if !has_byte(source) => source = second,
                Opcode::Or if !has_byte(second) => {}
                Opcode::Shl => byte = byte.checked_sub(moved()?)?,
                Opcode::LShr => byte += moved()?,
                Opcode::ByteSwap => byte = node.ty.bytes() - 1 - byte,
                Opcode::ZExt => {}
                _ => return None,
            }
            node = Some(self.node(source)).filter(|node| byte < node.ty.bytes())?;
            if node.opcode == Opcode::Load {
                return (byte < self.extent(&node).bytes).then_some((source, byte));
            }
        }
        None
    }
}
