//! The optional parts of an instruction set, which `.arch` and `-march` switch on and off.
//!
//! A target declares its extensions among its rows, and `rcc-tables` generates its [`Extensions`].

/// Extensions of one target, by their positions in its [`Extensions`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExtensionSet([u64; 4]);

impl ExtensionSet {
    pub const ALL: Self = Self([u64::MAX; 4]);

    pub const fn of(mut positions: &[u8]) -> Self {
        let mut words = [0; 4];
        while let [position, rest @ ..] = positions {
            words[*position as usize / 64] |= 1 << (*position % 64);
            positions = rest;
        }
        Self(words)
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    #[inline]
    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    #[inline]
    pub fn includes(self, other: Self) -> bool {
        other.without(self) == Self::default()
    }
}

#[derive(Debug)]
pub struct Extension {
    pub name: &'static str,
    /// The extension alone.
    pub own: ExtensionSet,
    /// The extension and all that it builds on.
    pub implied: ExtensionSet,
    /// Its names among the `target-features` of LLVM IR.
    pub features: &'static [&'static str],
    /// Whether it comes only with a processor or another extension, and text cannot name it.
    pub is_internal: bool,
}

#[derive(Debug)]
pub struct Extensions {
    /// Each comes after those that it builds on.
    pub extensions: &'static [Extension],
    /// Processors and versions of the architecture.
    pub processors: &'static [(&'static str, ExtensionSet)],
    /// The sets that rows need. A row's `requirement` is a position in this list.
    pub requirements: &'static [ExtensionSet],
}

impl Extensions {
    pub fn processor(&self, name: &str) -> Option<ExtensionSet> {
        let found = self.processors.iter().find(|(known, _)| *known == name);
        found.map(|&(_, set)| set)
    }

    /// The extension that assembly text means by `name`.
    pub fn named(&self, name: &str) -> Option<&Extension> {
        let mut public = self.extensions.iter().filter(|it| !it.is_internal);
        public.find(|extension| extension.name == name)
    }

    /// Switches an extension on together with all that it builds on, or off together with all that
    /// builds on it.
    pub fn switch(&self, enabled: ExtensionSet, extension: &Extension, on: bool) -> ExtensionSet {
        if on {
            return enabled.union(extension.implied);
        }
        let all = self.extensions.iter();
        all.filter(|other| other.implied.includes(extension.own))
            .fold(enabled, |rest, dependent| rest.without(dependent.own))
    }

    #[inline]
    pub fn required(&self, requirement: u8) -> ExtensionSet {
        self.requirements[usize::from(requirement)]
    }

    /// The name of an extension that is needed and not enabled. Of several, it gives the latest,
    /// which may bring the others with it.
    pub fn missing(&self, enabled: ExtensionSet, needed: ExtensionSet) -> Option<&'static str> {
        let lacking = needed.without(enabled);
        let found = self.extensions.iter().rfind(|it| lacking.includes(it.own));
        found.map(|extension| extension.name)
    }
}
