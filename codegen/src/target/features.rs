//! Reads lists of features against a target's tables.

pub use rcc_ir::Features;

/// A feature that changes what the target emits.
pub struct Feature {
    pub name: &'static str,
    pub bit: Features,
    /// The features that come with it, directly or not.
    pub implies: Features,
}

/// The verdict on every feature of a target. Each text lists whole names, with white space between
/// them.
pub struct FeatureTable {
    pub honoured: &'static [Feature],
    /// Features that rcc does not use, each row with the honoured ones that come with them.
    pub harmless: &'static [(Features, &'static str)],
    /// Features that ask for code which rcc does not make.
    pub refused: &'static str,
}

impl FeatureTable {
    /// Applies a list such as `+a,-b` to `enabled`. As in llc, a name that the target does not have
    /// draws a warning.
    pub fn apply(
        &self,
        mut enabled: Features,
        list: &str,
        warnings: &mut Vec<String>,
    ) -> Result<Features, String> {
        let mut refused = Vec::new();
        for item in list.split(',').filter(|item| !item.is_empty()) {
            let name = item.trim_start_matches(['+', '-']);
            let is_on = !item.starts_with('-');
            let is_listed =
                |names: &str| names.split_ascii_whitespace().any(|listed| listed == name);
            if let Some(feature) = self.honoured.iter().find(|feature| feature.name == name) {
                enabled = if is_on {
                    enabled | feature.bit | feature.implies
                } else {
                    enabled & !self.needing(feature)
                };
            } else if let Some((implied, _)) =
                self.harmless.iter().find(|(_, names)| is_listed(names))
            {
                enabled |= if is_on { *implied } else { 0 };
            } else if is_listed(self.refused) {
                refused.retain(|&earlier| earlier != name);
                refused.extend(is_on.then_some(name));
            } else {
                warnings.push(format!(
                    "'{item}' is not a recognized feature for this target (ignoring feature)"
                ));
            }
        }
        refused.first().map_or(Ok(enabled), |name| {
            Err(format!("the feature '{name}' is not supported"))
        })
    }

    /// A feature, and all that cannot do without it.
    fn needing(&self, feature: &Feature) -> Features {
        let dependants = self
            .honoured
            .iter()
            .filter(|other| other.implies & feature.bit != 0);
        dependants.fold(feature.bit, |bits, other| bits | other.bit)
    }
}

/// Declares each feature's bit, and lists it in `FEATURES` with its name and all that comes with
/// it.
#[macro_export]
macro_rules! features {
    ($($(#[$doc:meta])* $constant:ident $name:literal $($implied:ident)*;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($constant),* }
        $($(#[$doc])* pub const $constant: $crate::target::Features = 1 << Position::$constant as u32;)*
        pub const FEATURES: &[$crate::target::Feature] =
            &[$($crate::target::Feature { name: $name, bit: $constant, implies: 0 $(| $implied)* }),*];
    };
}
