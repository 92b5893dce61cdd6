//! Reads CPU names and feature lists against a target's tables.

/// A feature that changes what the target emits.
pub struct Feature {
    pub name: &'static str,
    pub bit: u64,
    /// The features that come with it, directly or not.
    pub implies: u64,
}

/// Applies a list such as `+a,-b` to `enabled`.
///
/// A name that is neither in `table` nor accepted by `is_unused` draws a warning.
pub fn apply_features(
    mut enabled: u64,
    list: &str,
    table: &[Feature],
    is_unused: fn(&str) -> bool,
    warnings: &mut Vec<String>,
) -> u64 {
    for item in list.split(',').filter(|item| !item.is_empty()) {
        let name = item.trim_start_matches(['+', '-']);
        match table.iter().find(|feature| feature.name == name) {
            Some(feature) if item.starts_with('-') => {
                let dependants = table.iter().filter(|other| other.implies & feature.bit != 0);
                enabled &= !dependants.fold(feature.bit, |bits, other| bits | other.bit);
            }
            Some(feature) => enabled |= feature.bit | feature.implies,
            None if is_unused(name) => {}
            None => warnings.push(format!("'{item}' is not a recognized feature for this target (ignoring feature)")),
        }
    }
    enabled
}

/// Declares each feature's bit, and lists it in `FEATURES` with its name and all that comes with it.
#[macro_export]
macro_rules! features {
    ($($(#[$doc:meta])* $constant:ident $name:literal $($implied:ident)*;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($constant),* }
        $($(#[$doc])* pub const $constant: u64 = 1 << Position::$constant as u32;)*
        pub const FEATURES: &[$crate::target::Feature] =
            &[$($crate::target::Feature { name: $name, bit: $constant, implies: 0 $(| $implied)* }),*];
    };
}
