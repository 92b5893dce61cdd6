//! The tables of a function that only the optimiser uses. They are empty when the back end starts.

use crate::{Flags, Initializer, MetadataId, Node, Opcode};

/// Equal tags share an entry, if that is among this many recent ones.
const MAX_COMPARED: usize = 64;

/// The metadata that keeps a load or a store apart from others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccessTags {
    /// `!tbaa`.
    pub ty: Option<MetadataId>,
    /// `!alias.scope`.
    pub scopes: Option<MetadataId>,
    /// `!noalias`.
    pub excluded: Option<MetadataId>,
}

/// Data that the optimiser has made, and that becomes a private variable of the module.
#[derive(Clone, Debug)]
pub struct NewConstant {
    pub contents: Initializer,
    pub alignment: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// Word 2 of an access with `Flags::SCOPED` is a position here, counted from 1. That of any
    /// other is its type tag plus 1, or else 0.
    scoped: Vec<AccessTags>,
    pub constants: Vec<NewConstant>,
    /// Whether some loop asks not to be unrolled.
    pub forbids_unrolling: bool,
    /// Whether it is known to have no loop. That is found out after the last pass that can add one.
    pub is_acyclic: bool,
}

impl Hints {
    pub fn clear(&mut self) {
        self.scoped.clear();
        self.constants.clear();
        self.forbids_unrolling = false;
        self.is_acyclic = false;
    }

    /// The tags of the access that has this word 2 and these flags.
    #[inline]
    pub fn decode(&self, data: u32, flags: Flags) -> AccessTags {
        match data.checked_sub(1) {
            Some(position) if flags.contains(Flags::SCOPED) => self.scoped[position as usize],
            ty => AccessTags {
                ty: ty.map(MetadataId),
                ..AccessTags::default()
            },
        }
    }

    pub fn tags_of(&self, access: &Node) -> AccessTags {
        self.decode(access.data(), access.flags)
    }

    /// `access` with these tags in place of its own.
    pub fn tagged(&mut self, access: Node, tags: AccessTags) -> Node {
        if tags.scopes.or(tags.excluded).is_none() {
            let data = tags.ty.map_or(0, |ty| ty.0.wrapping_add(1));
            return access
                .with_flags(access.flags - Flags::SCOPED)
                .with_data(data);
        }
        let mut recent = self.scoped.iter().enumerate().rev().take(MAX_COMPARED);
        let known = recent.find(|it| *it.1 == tags).map(|it| it.0);
        let position = known.unwrap_or_else(|| {
            self.scoped.push(tags);
            self.scoped.len() - 1
        });
        access
            .with_flags(access.flags | Flags::SCOPED)
            .with_data(position as u32 + 1)
    }

    /// Scopes hold within one run of the code that has them, so they must go if that is repeated.
    pub fn forget_scopes(&mut self) {
        self.scoped.iter_mut().for_each(|tags| tags.scopes = None);
    }

    /// Returns its address.
    pub fn add_constant(&mut self, contents: Initializer, alignment: u32) -> Node {
        self.constants.push(NewConstant {
            contents,
            alignment,
        });
        Node::address(Opcode::ConstantAddress, self.constants.len() as u32 - 1, 0)
    }
}
