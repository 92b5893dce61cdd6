//! Which symbols a module needs, and the order in which its functions are optimised.

use rcc_ir::{ComdatId, Function, IndexVec, Initializer, Module, Opcode, SymbolId, SymbolKind};

/// For each symbol, those that its contents mention, once for each mention.
pub type References = IndexVec<SymbolId, Vec<SymbolId>>;

pub fn mentioned_in_data(data: &Initializer) -> impl Iterator<Item = SymbolId> {
    data.addresses
        .iter()
        .flat_map(|it| [it.symbol].into_iter().chain(it.minus))
}

pub fn mentioned_in_code(function: &Function) -> Vec<SymbolId> {
    let operands = function
        .nodes
        .raw
        .iter()
        .flat_map(|node| function.operands_of(node));
    let arguments = function
        .edges
        .iter()
        .flat_map(|edge| function.list(edge.arguments));
    let nodes = operands
        .chain(arguments)
        .map(|&value| &function.nodes[value]);
    let addresses = nodes.filter(|node| node.opcode == Opcode::SymbolAddress);
    let exceptions = &function.exceptions;
    let prefix = function.annotations.iter().flat_map(|it| &it.prefix);
    (addresses.map(|node| node.symbol()))
        .chain(exceptions.personality)
        .chain(exceptions.types.iter().copied().flatten())
        .chain(prefix.flat_map(mentioned_in_data))
        .collect()
}

/// How often what is needed refers to each symbol. One that must stay for another reason, such as
/// its linkage, counts as used many times.
pub fn count_uses(module: &Module, references: &References) -> IndexVec<SymbolId, u32> {
    const MANY: u32 = 2;
    let mut members = IndexVec::<ComdatId, _>::from(vec![Vec::new(); module.comdats.len()]);
    let mut pending = Vec::new();
    for (id, symbol) in module.symbols.iter() {
        if let Some(comdat) = symbol.comdat {
            members[comdat].push(id);
        }
        let is_label = matches!(symbol.kind, SymbolKind::Label { .. });
        if symbol.is_defined && !is_label && (!symbol.is_discardable || symbol.is_retained) {
            pending.push((id, MANY));
        }
    }
    for structor in module.constructors.iter().chain(&module.destructors) {
        pending.extend(
            [structor.function]
                .into_iter()
                .chain(structor.key)
                .map(|it| (it, MANY)),
        );
    }
    let mut uses = IndexVec::from(vec![0_u32; module.symbols.len()]);
    while let Some((id, count)) = pending.pop() {
        let earlier = uses[id];
        uses[id] = earlier.saturating_add(count);
        if earlier > 0 {
            continue;
        }
        let symbol = &module.symbols[id];
        let behind = match symbol.kind {
            SymbolKind::Alias { target, .. } => Some(target),
            SymbolKind::IndirectFunction { resolver } => Some(resolver),
            SymbolKind::Label { function } => Some(function),
            _ => None,
        };
        // The linker may choose this object's group for all, so a group stays whole.
        let group = symbol.comdat.map(|it| std::mem::take(&mut members[it]));
        let others = group.into_iter().flatten().filter(|&it| it != id);
        pending.extend(
            others
                .chain(behind)
                .chain(symbol.associated)
                .map(|it| (it, MANY)),
        );
        pending.extend(references[id].iter().map(|&it| (it, 1)));
    }
    uses
}

/// Orders `functions` so that each follows those that it mentions, except where that closes a
/// cycle. Those that do not depend on each other lie together, so that threads seldom wait.
pub fn bottom_up(functions: &[SymbolId], references: &References) -> Vec<SymbolId> {
    let mut is_waiting = IndexVec::from(vec![false; references.len()]);
    functions.iter().for_each(|&id| is_waiting[id] = true);
    let mut heights = IndexVec::from(vec![0_u32; references.len()]);
    let mut stack = Vec::new();
    for &root in functions {
        let mut next = Some(root);
        while let Some(id) = next
            .take()
            .filter(|&it| std::mem::take(&mut is_waiting[it]))
        {
            stack.push((id, references[id].iter()));
            while let (None, Some((id, rest))) = (next, stack.last_mut()) {
                next = rest.find(|&&it| is_waiting[it]).copied();
                if next.is_none() {
                    let below = references[*id].iter().map(|&it| heights[it]).max();
                    heights[*id] = 1 + below.unwrap_or(0);
                    stack.pop();
                }
            }
        }
    }
    let mut order = functions.to_vec();
    order.sort_by_key(|&id| heights[id]);
    order
}
