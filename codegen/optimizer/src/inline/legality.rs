//! When a body means the same in the place of a call. Each refusal gives its reason.

use rcc_ir::{
    AbiValue, Attributes, CallSite, Convention, Function, Inlining, Opcode, Passing, Span, Tail,
};

/// Every function holds vectors of this width in registers, if its features have any.
const USUAL_VECTOR_BITS: u32 = 256;

pub type Verdict = Result<(), &'static str>;

fn require(holds: bool, reason: &'static str) -> Verdict {
    holds.then_some(()).ok_or(reason)
}

/// Checks what depends on the callee alone.
pub fn check_body(function: &Function, attributes: &Attributes) -> Verdict {
    use Opcode::*;
    let is_forced = attributes.inlining == Inlining::Always;
    require(attributes.inlining != Inlining::Never, "it is noinline")?;
    require(
        !attributes.is_naked && !attributes.no_optimization,
        "it must stay as it is",
    )?;
    require(
        matches!(
            function.signature.convention,
            Convention::C | Convention::Cold
        ),
        "it has a special calling convention",
    )?;
    require(
        !function.calls_returns_twice,
        "it calls a function that returns twice",
    )?;
    require(
        !function.makes_trampolines && function.blocks.raw.iter().all(|it| it.label.is_none()),
        "it takes addresses in its own code",
    )?;
    let lists_code =
        (function.annotations.as_ref()).is_some_and(|it| !it.instruction_lists.is_empty());

    require(
        !lists_code && (is_forced || !attributes.instrumentation.reports_calls()),
        "it is instrumented",
    )?;
    function
        .nodes
        .raw
        .iter()
        .try_for_each(|node| match node.opcode {
            DynamicAlloca | StackSave | VaStart | SaveRegisters => {
                Err("it needs a frame of its own")
            }
            FrameAddress | ReturnAddress => require(is_forced, "it looks at its frame"),
            InlineAssembly => require(
                !function.statement(node).may_unwind,
                "its assembly may unwind",
            ),
            Call => {
                let site = &function.calls[node.call_site()];
                let recurs = function.direct_callee(node) == Some(function.symbol);
                require(!recurs, "it calls itself")?;
                require(
                    site.tail != Tail::Required && !site.is_unique,
                    "one of its calls must stay",
                )
            }
            _ => Ok(()),
        })
}

pub fn has_signature_of(caller: &Function, site: &CallSite, callee: &Function) -> bool {
    let agree = |given: Span, taken: Span| {
        let kind = |it: &AbiValue| (it.ty, it.passing);
        let given = caller.abi_values[given.range()].iter().map(kind);
        given.eq(callee.abi_values[taken.range()].iter().map(kind))
    };
    site.signature.convention == callee.signature.convention
        && agree(site.signature.parameters, callee.signature.parameters)
        && agree(site.signature.results, callee.signature.results)
}

/// Checks that a call passes what its callee expects, and that one exception table serves both.
pub fn check_call(caller: &Function, site: &CallSite, callee: &Function) -> Verdict {
    require(site.inlining != Inlining::Never, "the call is noinline")?;
    require(site.tail != Tail::Required, "the call is musttail")?;
    require(
        has_signature_of(caller, site, callee),
        "the call has another signature",
    )?;
    let parameters = &callee.abi_values[callee.signature.parameters.range()];
    require(
        parameters.iter().all(|it| it.passing != Passing::Error),
        "it has a swifterror",
    )?;
    let (outer, inner) = (&caller.exceptions, &callee.exceptions);
    if inner.pads.is_empty() && !inner.shows_selectors {
        return Ok(());
    }
    require(
        outer.personality.is_none() || outer.personality == inner.personality,
        "it has another personality",
    )?;
    require(
        !inner.shows_selectors || outer.types.iter().zip(&inner.types).all(|(a, b)| a == b),
        "it numbers the types of exceptions in another way",
    )
}

/// Checks that the callee's code may be compiled under the caller's attributes.
pub fn check_attributes(outer: &Attributes, inner: &Attributes, callee: &Function) -> Verdict {
    let is_forced = inner.inlining == Inlining::Always;
    require(
        outer.has_strict_floats == inner.has_strict_floats || !inner.has_strict_floats && is_forced,
        "only one of the two has strict floats",
    )?;
    require(
        is_forced || outer.float_use == inner.float_use,
        "it uses floats in another way",
    )?;
    require(
        is_forced || outer.hardening == inner.hardening,
        "it is hardened in another way",
    )?;
    let needed = |it: &Attributes| it.tuning.needed_vector_bits.unwrap_or(u32::MAX);
    let is_alike = (&outer.cpu, &outer.features) == (&inner.cpu, &inner.features);
    let has_room = needed(inner) <= needed(outer).max(USUAL_VECTOR_BITS);
    require(
        has_room || !has_wide_vectors(callee),
        "it needs wider vectors",
    )?;
    if is_alike {
        return Ok(());
    }
    let has_cpu = inner.cpu == outer.cpu || is_forced;
    let has_features = features(inner)
        .filter(|feature| feature.starts_with('+'))
        .all(|feature| features(outer).any(|other| other == feature));
    let forbids =
        |feature: &str| feature.starts_with('-') && !features(inner).any(|it| it == feature);
    require(
        has_cpu && has_features && (is_forced || !features(outer).any(forbids)),
        "it needs other features",
    )?;
    let in_calls = callee.calls.raw.iter().flat_map(|site| {
        let rcc_ir::Signature {
            parameters,
            results,
            ..
        } = site.signature;
        parameters.range().chain(results.range())
    });
    let is_wide = |position: usize| callee.abi_values[position].ty.bits() > 128;
    require(
        !{ in_calls }.any(is_wide),
        "its calls would pass vectors in another way",
    )
}

fn features(attributes: &Attributes) -> impl Iterator<Item = &str> {
    attributes.features.iter().flat_map(|list| list.split(','))
}

fn has_wide_vectors(function: &Function) -> bool {
    (function.nodes.raw.iter())
        .any(|node| node.ty.is_vector() && node.ty.bits() > USUAL_VECTOR_BITS)
}
