//! Holds the leaves of a function's aggregate values.
//!
//! A small aggregate is a list of its leaves, and each change copies the list. For a large one that
//! would make a chain of `insertvalue` quadratic. So a large one is a persistent tree over its
//! members: a change copies only the path to one member, and shares the rest.
//!
//! Reading or replacing a member then takes logarithmic time and memory. A `select` costs that much
//! for each member in which its operands differ. A load or a phi touches every leaf, and
//! `MAX_LEAVES` bounds that cost.
//!
//! Lists and tree nodes lie in one vector. A member is named as in an [`Operand`]: a scalar by its
//! value, and an aggregate by the position of its list or its root.

use rcc_ir::Value;
use rustc_hash::FxHashMap;

use super::{Leaves, Operand};
use crate::module::{Constant, Form, Shape, SourceType, Types};

/// An aggregate with more leaves than this is a tree.
const MAX_LIST_LEAVES: u64 = 32;
/// The number of children of a tree node.
const FANOUT: usize = 8;
/// Stands where a node has no child.
const VACANT: Value = Value(u32::MAX);

#[derive(Default)]
pub(super) struct AggregatePool {
    words: Vec<Value>,
    /// Large all-zero and undefined constants, which are built only once. The key is the type, and
    /// whether the constant is zero.
    uniform: FxHashMap<(SourceType, bool), Operand>,
}

#[inline]
fn is_tree(types: &Types, ty: SourceType) -> bool {
    matches!(ty, SourceType::Aggregate(_)) && types.leaf_count(ty) > MAX_LIST_LEAVES
}

fn member_count(types: &Types, ty: SourceType) -> usize {
    match types.shape(ty) {
        Some(Shape::Array { count, .. }) => *count as usize,
        Some(Shape::Struct { fields, .. }) => fields.len(),
        Some(Shape::Opaque) | None => 0,
    }
}

/// How many members lie below each child of the root of a tree.
fn root_stride(types: &Types, ty: SourceType) -> usize {
    FANOUT.pow((member_count(types, ty) - 1).max(1).ilog(FANOUT))
}

#[inline]
fn uniform_key(types: &Types, constant: &Constant) -> Option<(SourceType, bool)> {
    let is_zero = matches!(constant.form, Form::Zero);
    let is_uniform = is_zero || matches!(constant.form, Form::Undefined);
    (is_uniform && is_tree(types, constant.ty)).then_some((constant.ty, is_zero))
}

impl AggregatePool {
    pub fn clear(&mut self) {
        self.words.clear();
        self.uniform.clear();
    }

    /// The operand that was made for an equal `zeroinitializer`, `undef` or `poison`, if that is
    /// large.
    #[inline]
    pub fn uniform(&self, types: &Types, constant: &Constant) -> Option<Operand> {
        self.uniform.get(&uniform_key(types, constant)?).copied()
    }

    #[inline]
    pub fn remember_uniform(&mut self, types: &Types, constant: &Constant, operand: Operand) {
        if let Some(key) = uniform_key(types, constant) {
            self.uniform.insert(key, operand);
        }
    }

    #[inline]
    fn append(&mut self, words: &[Value]) -> Value {
        let start = Value(self.words.len() as u32);
        self.words.extend_from_slice(words);
        start
    }

    fn children(&self, node: Value) -> [Value; FANOUT] {
        std::array::from_fn(|position| self.words[node.0 as usize + position])
    }

    /// Makes an operand of any type from its leaves.
    #[inline]
    pub fn add(&mut self, types: &Types, ty: SourceType, leaves: &[Value]) -> Operand {
        let value = match ty {
            SourceType::Aggregate(_) if is_tree(types, ty) => self.add_tree(types, ty, leaves),
            SourceType::Aggregate(_) => self.append(leaves),
            _ => leaves[0],
        };
        Operand { ty, value }
    }

    #[cold]
    fn add_tree(&mut self, types: &Types, ty: SourceType, leaves: &[Value]) -> Value {
        let mut level = Vec::new();
        for member in (0..).map_while(|index| types.member(ty, index)) {
            let own = &leaves[member.first_leaf as usize..][..types.leaf_count(member.ty) as usize];
            level.push(self.add(types, member.ty, own).value);
        }
        loop {
            level.resize(level.len().next_multiple_of(FANOUT), VACANT);
            level = level
                .chunks(FANOUT)
                .map(|children| self.append(children))
                .collect();
            if let [root] = level[..] {
                return root;
            }
        }
    }

    #[inline]
    pub fn leaves(&self, types: &Types, operand: Operand) -> Leaves {
        let mut leaves = Leaves::new();
        self.collect_leaves(types, operand, &mut leaves);
        leaves
    }

    fn collect_leaves(&self, types: &Types, operand: Operand, leaves: &mut Leaves) {
        match operand.ty {
            SourceType::Aggregate(_) if is_tree(types, operand.ty) => {
                for index in 0..member_count(types, operand.ty) as u64 {
                    self.collect_leaves(types, self.member(types, operand, index), leaves);
                }
            }
            SourceType::Aggregate(_) => {
                let list = &self.words[operand.value.0 as usize..];
                leaves.extend_from_slice(&list[..types.leaf_count(operand.ty) as usize]);
            }
            _ => leaves.push(operand.value),
        }
    }

    /// Returns a member of an aggregate. The member must exist.
    pub fn member(&self, types: &Types, whole: Operand, index: u64) -> Operand {
        let member = types.member(whole.ty, index).expect("the member exists");
        if !is_tree(types, whole.ty) {
            let start = whole.value.0 + member.first_leaf as u32;
            let value = if types.shape(member.ty).is_some() {
                Value(start)
            } else {
                self.words[start as usize]
            };
            return Operand {
                ty: member.ty,
                value,
            };
        }
        let mut value = whole.value;
        let mut stride = root_stride(types, whole.ty);
        while stride > 0 {
            value = self.words[value.0 as usize + index as usize / stride % FANOUT];
            stride /= FANOUT;
        }
        Operand {
            ty: member.ty,
            value,
        }
    }

    /// Returns a copy of `whole` in which `part` replaces the member that `indices` lead to. That
    /// member must exist, and have the type of `part`.
    pub fn replace(
        &mut self,
        types: &Types,
        whole: Operand,
        indices: &[u64],
        part: Operand,
    ) -> Operand {
        let mut path = smallvec::SmallVec::<[(Operand, u64); 4]>::new();
        let mut inner = whole;
        for &index in indices {
            path.push((inner, index));
            inner = self.member(types, inner, index);
        }
        path.into_iter().rfold(part, |part, (outer, index)| {
            self.replace_member(types, outer, index, part)
        })
    }

    fn replace_member(
        &mut self,
        types: &Types,
        whole: Operand,
        index: u64,
        part: Operand,
    ) -> Operand {
        if is_tree(types, whole.ty) {
            let value = self.copy_path(
                whole.value,
                root_stride(types, whole.ty),
                index as usize,
                part.value,
            );
            return Operand { value, ..whole };
        }
        let first = types
            .member(whole.ty, index)
            .expect("the member exists")
            .first_leaf as usize;
        let mut leaves = self.leaves(types, whole);
        let new = self.leaves(types, part);
        leaves[first..][..new.len()].copy_from_slice(&new);
        Operand {
            value: self.append(&leaves),
            ..whole
        }
    }

    fn copy_path(&mut self, node: Value, stride: usize, index: usize, member: Value) -> Value {
        if stride == 0 {
            return member;
        }
        let mut children = self.children(node);
        let child = &mut children[index / stride % FANOUT];
        *child = self.copy_path(*child, stride / FANOUT, index, member);
        self.append(&children)
    }

    /// Combines two values of type `ty` leaf by leaf. What two trees share is kept as it is.
    pub fn merge(
        &mut self,
        types: &Types,
        ty: SourceType,
        pair: [Value; 2],
        combine: &mut impl FnMut(Value, Value) -> Value,
    ) -> Value {
        if is_tree(types, ty) {
            return self.merge_nodes(types, ty, pair, 0, root_stride(types, ty), combine);
        }
        let [first, second] = pair.map(|value| self.leaves(types, Operand { ty, value }));
        let leaves: Leaves = first
            .into_iter()
            .zip(second)
            .map(|(first, second)| combine(first, second))
            .collect();
        self.add(types, ty, &leaves).value
    }

    /// Merges two tree nodes. The members below them start at `first_index`.
    fn merge_nodes(
        &mut self,
        types: &Types,
        ty: SourceType,
        pair: [Value; 2],
        first_index: usize,
        stride: usize,
        combine: &mut impl FnMut(Value, Value) -> Value,
    ) -> Value {
        if pair[0] == pair[1] {
            return pair[0];
        }
        if stride == 0 {
            let member = types
                .member(ty, first_index as u64)
                .expect("only vacant children lie past the end");
            return self.merge(types, member.ty, pair, combine);
        }
        let [first, second] = pair.map(|node| self.children(node));
        let children: [Value; FANOUT] = std::array::from_fn(|position| {
            let pair = [first[position], second[position]];
            self.merge_nodes(
                types,
                ty,
                pair,
                first_index + position * stride,
                stride / FANOUT,
                combine,
            )
        });
        self.append(&children)
    }
}
