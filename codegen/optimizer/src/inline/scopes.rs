//! Moves the scopes, locations and variables of a callee into its caller, below the call's scope.
//!
//! Only what the body still mentions is taken, so that the tables do not grow with dead code.

use rcc_ir::{
    DebugExpression, DebugOperand, DebugRecord, ExpressionId, Function, FunctionDebug, IndexVec,
    Location, RecordEffect, Scope, ScopeId, SlotId, SourceLocation, Span, Value, Variable,
    VariableId,
};

#[derive(Default)]
pub struct Scopes {
    call: Location,
    /// The caller's names for the callee's. They are empty if either has no debug information.
    scopes: IndexVec<ScopeId, Option<ScopeId>>,
    locations: IndexVec<Location, Option<Location>>,
    variables: IndexVec<VariableId, Option<VariableId>>,
    /// The first of the operands that name values of the callee.
    first_operand: usize,
}

impl Scopes {
    pub fn start(
        &mut self,
        caller: &mut FunctionDebug,
        callee: &Function,
        call: Location,
        keeps_variables: bool,
    ) {
        self.call = call;
        self.first_operand = caller.operands.len();
        self.scopes.clear();
        self.locations.clear();
        self.variables.clear();
        let inner = &callee.debug;
        let Some(around) = caller.scope_of(call).filter(|_| !inner.scopes.is_empty()) else {
            return;
        };
        self.scopes.reset(inner.scopes.len(), None);
        self.locations.reset(inner.locations.len(), None);
        if keeps_variables {
            self.variables.reset(inner.variables.len(), None);
        }
        for (id, is_used) in used_scopes(callee).iter() {
            if *is_used {
                self.add_scope(caller, inner, id, around);
            }
        }
    }

    fn add_scope(
        &mut self,
        caller: &mut FunctionDebug,
        inner: &FunctionDebug,
        id: ScopeId,
        around: ScopeId,
    ) {
        let scope = inner.scopes[id];
        let own = ScopeId(caller.scopes.len() as u32);
        let parent = self.scopes[scope.parent].unwrap_or(around);
        self.scopes[id] = Some(own);
        let call = match scope.call {
            Location::NONE => self.call,
            call => self.location(caller, inner, call),
        };
        caller.scopes.push(Scope {
            parent,
            instance: self.scopes[scope.instance].unwrap_or(own),
            call,
            ..scope
        });
    }

    /// Code that has no debug information of its own counts as part of the call.
    pub fn location(
        &mut self,
        caller: &mut FunctionDebug,
        inner: &FunctionDebug,
        location: Location,
    ) -> Location {
        if self.scopes.is_empty() {
            return self.call;
        }
        let Some(&position) = inner.position(location) else {
            return Location::NONE;
        };
        let scope = self.scopes[position.scope].expect("the scope of a location is in use");
        *self.locations[location]
            .get_or_insert_with(|| caller.locations.push(SourceLocation { scope, ..position }))
    }

    /// Adds a record of the callee. Its operands name the callee's values until `finish`.
    pub fn add_record(
        &mut self,
        caller: &mut FunctionDebug,
        inner: &FunctionDebug,
        record: DebugRecord,
    ) {
        if self.variables.is_empty() {
            return;
        }
        let variable = inner.variables[record.variable];
        let scope = self.scopes[variable.scope].expect("the scope of a variable is in use");
        let variable = *self.variables[record.variable]
            .get_or_insert_with(|| caller.variables.push(Variable { scope, ..variable }));
        let effect = match record.effect {
            RecordEffect::Value(it) => RecordEffect::Value(add_expression(caller, inner, it)),
            RecordEffect::Declare(it) => RecordEffect::Declare(add_expression(caller, inner, it)),
            RecordEffect::Label => RecordEffect::Label,
            RecordEffect::Assign { .. } => return,
        };
        caller.records.push(DebugRecord {
            variable,
            effect,
            ..record
        });
    }

    pub fn finish(
        &self,
        caller: &mut FunctionDebug,
        first_slot: SlotId,
        copy_of: impl Fn(Value) -> Option<Value>,
    ) {
        for operand in &mut caller.operands[self.first_operand..] {
            match operand {
                DebugOperand::Slot { slot, .. } => slot.0 += first_slot.0,
                DebugOperand::Value { value, .. } => match copy_of(*value) {
                    Some(copy) => *value = copy,
                    None => *operand = DebugOperand::Undefined,
                },
                _ => {}
            }
        }
    }
}

fn used_scopes(function: &Function) -> IndexVec<ScopeId, bool> {
    let debug = &function.debug;
    let mut is_used = IndexVec::from(vec![false; debug.scopes.len()]);
    let of_code = function
        .locations
        .raw
        .iter()
        .filter_map(|&it| debug.scope_of(it));
    let of_variables = debug
        .records
        .iter()
        .map(|it| debug.variables[it.variable].scope);
    for scope in of_code.chain(of_variables) {
        is_used[scope] = true;
    }
    // The scope of an inlined call is the parent of its body's, and parents come first.
    for (id, scope) in debug.scopes.iter().rev() {
        let is_needed = is_used[id];
        is_used[scope.parent] |= is_needed;
    }
    is_used
}

fn add_expression(
    caller: &mut FunctionDebug,
    inner: &FunctionDebug,
    id: ExpressionId,
) -> ExpressionId {
    let expression = inner.expressions[id];
    let operators = inner.operators[expression.operators.range()]
        .iter()
        .copied();
    let operands = inner.operands[expression.operands.range()].iter().copied();
    caller.expressions.push(DebugExpression {
        operators: Span::append(&mut caller.operators, operators),
        operands: Span::append(&mut caller.operands, operands),
        ..expression
    })
}
