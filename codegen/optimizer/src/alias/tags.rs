//! What `!tbaa`, `!alias.scope` and `!noalias` say about two accesses.
//!
//! A type tag names a field by an outer type and an offset. Its *path* leads from there through the
//! types of the fields to the scalar that is accessed, and on through ever more general types to a
//! root. Two accesses meet only if the outer type of one is on the path of the other. Metadata is
//! decoded when it is first needed. What is malformed, or in a newer format, says nothing.

use std::hash::{DefaultHasher, Hash, Hasher};

use rcc_ir::{AccessTags, Flags, Function, MetadataId, MetadataSource, MetadataValue, Node};
use rustc_hash::FxHashMap;

/// This also ends the walk around a cycle.
const MAX_DEPTH: usize = 40;

/// The tags of an access, as its node holds them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tag {
    data: u32,
    flags: Flags,
}

impl Tag {
    pub const NONE: Self = Self {
        data: 0,
        flags: Flags::empty(),
    };

    pub fn of(access: &Node) -> Self {
        Self {
            data: access.data(),
            flags: access.flags & Flags::SCOPED,
        }
    }

    fn decode(self, function: &Function) -> AccessTags {
        function.hints.decode(self.data, self.flags)
    }
}

/// A hash of a type's name and fields. Equal nodes are one type, wherever they are written.
type TypeKey = u64;

struct Path {
    /// Each type, with the offset of the access in it.
    steps: Vec<(TypeKey, u64)>,
    scalar: TypeKey,
}

#[derive(Default)]
pub struct Tags {
    /// Each with the depth of the fields below it.
    keys: FxHashMap<MetadataId, (TypeKey, usize)>,
    paths: FxHashMap<MetadataId, Option<Path>>,
    type_answers: FxHashMap<[MetadataId; 2], bool>,
    scope_answers: FxHashMap<[MetadataId; 2], bool>,
}

impl Tags {
    /// Whether the accesses cannot touch the same memory.
    #[inline]
    pub fn exclude(
        &mut self,
        function: &Function,
        metadata: &dyn MetadataSource,
        tags: [Tag; 2],
    ) -> bool {
        if tags.contains(&Tag::NONE) || tags[0] == tags[1] {
            return false;
        }
        let [first, second] = tags.map(|tag| tag.decode(function));
        let mut lists = [
            first.scopes.zip(second.excluded),
            second.scopes.zip(first.excluded),
        ]
        .into_iter()
        .flatten();
        lists.any(|pair| self.is_among(metadata, pair.into()))
            || first
                .ty
                .zip(second.ty)
                .is_some_and(|pair| self.types_differ(metadata, pair.into()))
    }

    /// Whether the first list has scopes, and the second has them all.
    fn is_among(&mut self, metadata: &dyn MetadataSource, lists: [MetadataId; 2]) -> bool {
        *self.scope_answers.entry(lists).or_insert_with(|| {
            let [scopes, excluded] = lists.map(|list| metadata.node(list).unwrap_or_default());
            let is_excluded = |scope: MetadataValue| {
                scope.node().is_some() && excluded.items().any(|it| it == scope)
            };
            scopes.items().len() > 0 && scopes.items().all(is_excluded)
        })
    }

    fn types_differ(&mut self, metadata: &dyn MetadataSource, tags: [MetadataId; 2]) -> bool {
        if let Some(&known) = self.type_answers.get(&tags) {
            return known;
        }
        for tag in tags {
            if !self.paths.contains_key(&tag) {
                let path = self.path(metadata, tag);
                self.paths.insert(tag, path);
            }
        }
        let differ = match tags.map(|tag| self.paths[&tag].as_ref()) {
            [Some(first), Some(second)] => {
                first.root() == second.root() && !first.meets(second) && !second.meets(first)
            }
            _ => false,
        };
        self.type_answers.insert(tags, differ);
        differ
    }

    fn path(&mut self, metadata: &dyn MetadataSource, tag: MetadataId) -> Option<Path> {
        let [outer, scalar, offset, ..] = Vec::from_iter(metadata.node(tag).ok()?.items())[..]
        else {
            return None;
        };
        (fields(metadata, scalar.node()?)?.1.len() <= 1).then_some(())?;
        let scalar = self.key(metadata, scalar.node()?, MAX_DEPTH)?.0;
        let mut steps = Vec::new();
        let mut next = Some((outer.node()?, u64::try_from(offset.number()?).ok()?));
        // A type that has a key has no cycle below it.
        while let Some((ty, offset)) = next {
            steps.push((self.key(metadata, ty, MAX_DEPTH)?.0, offset));
            let holder = fields(metadata, ty)?
                .1
                .into_iter()
                .rfind(|field| field.1 <= offset);
            next = holder.map(|(inner, start)| (inner, offset - start));
        }
        steps
            .contains(&(scalar, 0))
            .then_some(Path { steps, scalar })
    }

    /// The key of a type and its depth, unless that exceeds `limit`.
    fn key(
        &mut self,
        metadata: &dyn MetadataSource,
        ty: MetadataId,
        limit: usize,
    ) -> Option<(TypeKey, usize)> {
        if let Some(&known) = self.keys.get(&ty) {
            return (known.1 <= limit).then_some(known);
        }
        let (name, fields) = fields(metadata, ty)?;
        let mut hasher = DefaultHasher::new();
        metadata.string(name).ok()?.hash(&mut hasher);
        let mut depth = 0;
        for (inner, offset) in fields {
            let (key, below) = self.key(metadata, inner, limit.checked_sub(1)?)?;
            (key, offset).hash(&mut hasher);
            depth = depth.max(below + 1);
        }
        Some(*self.keys.entry(ty).or_insert((hasher.finish(), depth)))
    }
}

/// The name of a type, and its fields with their offsets. That of a scalar is its more general type.
fn fields(
    metadata: &dyn MetadataSource,
    ty: MetadataId,
) -> Option<(MetadataId, Vec<(MetadataId, u64)>)> {
    let [MetadataValue::String(name), ref rest @ ..] =
        Vec::from_iter(metadata.node(ty).ok()?.items())[..]
    else {
        return None;
    };
    let field = |pair: &[MetadataValue]| {
        let offset = pair.get(1).map_or(Some(0), |it| it.number())?;
        Some((pair[0].node()?, offset.try_into().ok()?))
    };
    Some((name, rest.chunks(2).map(field).collect::<Option<_>>()?))
}

impl Path {
    fn root(&self) -> Option<TypeKey> {
        Some(self.steps.last()?.0)
    }

    /// Whether the outer object of `inner` may be a part of this one, with both accessing one field.
    fn meets(&self, inner: &Self) -> bool {
        let (outer, offset) = inner.steps[0];
        let is_same = |own| own == offset || outer == inner.scalar || outer == self.scalar;
        self.steps
            .iter()
            .any(|&(ty, own)| ty == outer && is_same(own))
    }
}
