//! Calling conventions, by their keywords in text and their numbers in bitcode and after `cc`.

use rcc_ir::Convention;

/// The keyword, number and meaning of each convention. Unsupported ones are listed so that errors
/// can name them.
const CONVENTIONS: &[(&str, u64, Option<Convention>)] = &[
    ("ccc", 0, Some(Convention::C)),
    ("fastcc", 8, Some(Convention::C)),
    ("coldcc", 9, Some(Convention::Cold)),
    ("ghccc", 10, Some(Convention::Haskell)),
    ("anyregcc", 13, None),
    ("preserve_mostcc", 14, Some(Convention::PreserveMost)),
    ("preserve_allcc", 15, Some(Convention::PreserveAll)),
    ("swiftcc", 16, Some(Convention::Swift)),
    ("cxx_fast_tlscc", 17, None),
    ("tailcc", 18, Some(Convention::Tail)),
    ("swifttailcc", 20, Some(Convention::SwiftTail)),
    ("preserve_nonecc", 21, Some(Convention::PreserveNone)),
    ("x86_64_sysvcc", 78, Some(Convention::SystemV)),
    ("win64cc", 79, Some(Convention::Windows)),
    ("x86_vectorcallcc", 80, None),
    ("x86_intrcc", 83, Some(Convention::Interrupt)),
    ("x86_regcallcc", 92, None),
    ("aarch64_vector_pcs", 97, Some(Convention::Vector)),
    ("aarch64_sve_vector_pcs", 98, Some(Convention::Scalable)),
];

pub fn convention_named(name: &[u8]) -> Result<Convention, String> {
    let row = CONVENTIONS
        .iter()
        .find(|(known, ..)| known.as_bytes() == name);
    row.and_then(|row| row.2).ok_or_else(|| {
        format!(
            "calling convention {} is not supported",
            name.escape_ascii()
        )
    })
}

#[inline]
pub fn convention_numbered(number: u64) -> Result<Convention, String> {
    match CONVENTIONS.iter().find(|row| row.1 == number) {
        Some(&(_, _, Some(convention))) => Ok(convention),
        Some((name, ..)) => convention_named(name.as_bytes()),
        None => Err(format!("calling convention cc {number} is not supported")),
    }
}
