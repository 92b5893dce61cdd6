//! The templates of one module, which all its workers share.
//!
//! They lie in a trie of their recipes' hashes. Nothing in it ever moves, so reading takes no lock.

use std::sync::OnceLock;

use super::Walk;
use super::digest::digest;
use super::template::Template;
use super::token::{Binding, Code};

const ROOT_BITS: u32 = 10;
const BRANCH_BITS: u32 = 2;

type Link = OnceLock<Box<Entry>>;

#[derive(Default)]
pub struct Library {
    roots: OnceLock<Box<Roots>>,
}

pub struct Roots([Link; 1 << ROOT_BITS]);

struct Entry {
    /// The address of the target, since functions with other features need other code.
    target: usize,
    recipe: Box<[Code]>,
    /// `None` stands for a recipe that makes no template.
    template: Option<Template>,
    branches: [Link; 1 << BRANCH_BITS],
}

impl Library {
    pub(super) fn roots(&self) -> &Roots {
        self.roots
            .get_or_init(|| Box::new(Roots([const { Link::new() }; _])))
    }
}

impl Entry {
    #[inline]
    fn is_for(&self, target: usize, recipe: &[Binding]) -> bool {
        let mut pairs = self.recipe.iter().zip(recipe);
        self.target == target
            && self.recipe.len() == recipe.len()
            && pairs.all(|(&own, binding)| own == binding.code)
    }
}

/// The upper bits are the well-mixed ones.
#[inline]
fn hash(target: usize, recipe: &[Binding]) -> u64 {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    recipe.iter().fold(target as u64, |hash, binding| {
        let Code(head, data) = binding.code;
        (hash.rotate_left(23) ^ head ^ data.rotate_left(13)).wrapping_mul(MULTIPLIER)
    })
}

impl<'a> Walk<'a> {
    /// The template of the recipe that has just been written from `base` on. If it is new, `write`
    /// writes it once more.
    #[inline(always)]
    pub(super) fn look_up(
        &mut self,
        base: usize,
        write: impl Fn(&mut Self) -> Option<()>,
    ) -> Option<&'a Template> {
        let target = std::ptr::from_ref(self.context.target).addr();
        let mut path = hash(target, &self.buffers.bindings[base..]).rotate_left(ROOT_BITS);
        let mut link = &self.library.0[path as usize % (1 << ROOT_BITS)];
        loop {
            let entry = match link.get() {
                Some(entry) => entry,
                None => self.fill(link, target, base, &write),
            };
            if entry.is_for(target, &self.buffers.bindings[base..]) {
                return entry.template.as_ref();
            }
            path = path.rotate_left(BRANCH_BITS);
            link = &entry.branches[path as usize % (1 << BRANCH_BITS)];
        }
    }

    /// Another worker may fill the link first, even with another recipe.
    #[cold]
    fn fill(
        &mut self,
        link: &'a Link,
        target: usize,
        base: usize,
        write: &dyn Fn(&mut Self) -> Option<()>,
    ) -> &'a Entry {
        link.get_or_init(|| {
            let template = self.learn(base, write);
            Box::new(Entry {
                target,
                recipe: self.buffers.bindings[base..]
                    .iter()
                    .map(|it| it.code)
                    .collect(),
                template,
                branches: Default::default(),
            })
        })
    }

    fn learn(&mut self, base: usize, write: &dyn Fn(&mut Self) -> Option<()>) -> Option<Template> {
        self.buffers.bindings.truncate(base);
        self.buffers.tokens.clear();
        self.keeps_tokens = true;
        write(self).expect("it has been written before");
        self.keeps_tokens = false;
        let template = self.make_template(base)?;
        if !template.may_hold_parts_of_numbers() {
            return Some(template);
        }
        for token in &mut self.buffers.tokens {
            *token = token.with_understudy();
        }
        (self.make_template(base)? == template).then_some(template)
    }

    fn make_template(&mut self, base: usize) -> Option<Template> {
        let recipe = (&self.buffers.tokens[..], &self.buffers.bindings[base..]);
        let symbol = self.function.symbol;
        let sample = (self.sampler).compile(recipe, symbol, self.patterns, &self.context)?;
        digest(sample, self.usable, &self.context)
    }
}
