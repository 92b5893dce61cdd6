//! Arithmetic in the format of any float type, independent of the host.

/// Evaluates `$body` with `$format` standing for the format of the type `$ty`. Returns `None` if
/// that is not a scalar float.
macro_rules! with_format {
    ($ty:expr, $format:ident => $body:expr) => {
        with_format!($ty, $format => $body; F16 Half, BF16 BFloat, F32 Single, F64 Double, F80 X87DoubleExtended, F128 Quad)
    };
    ($ty:expr, $format:ident => $body:expr; $($name:ident $own:ident),*) => {
        match $ty {
            $(rcc_ir::Type::$name => {
                type $format = rustc_apfloat::ieee::$own;
                Some($body)
            })*
            _ => None,
        }
    };
}
pub(super) use with_format;
