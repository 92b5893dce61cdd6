//! Signatures, parameters and calls.

use rcc_ir::{
    CallSite, Convention, Flags, Node, Opcode, Passing, Signature, Span, SymbolId, Tail, Type,
    Value,
};

use super::{Builder, Operand};
use crate::error::{Result, fail};
use crate::module::{CallAttributes, CallFlags, ParameterAttributes, Shape, SourceType, Types};

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub operand: Operand,
    pub attributes: ParameterAttributes,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub result: SourceType,
    pub result_attributes: ParameterAttributes,
    pub convention: Convention,
    pub is_variadic: bool,
    pub tail: Tail,
}

impl Call {
    fn signature(&self, parameters: Span, results: Span) -> Signature {
        Signature {
            convention: self.convention,
            parameters,
            results,
            is_variadic: self.is_variadic,
            popped_bytes: 0,
        }
    }
}

impl Builder<'_> {
    /// Appends the leaves of a parameter or result to the function's `abi_values`.
    #[inline]
    fn describe(
        &mut self,
        types: &Types,
        ty: SourceType,
        attributes: &ParameterAttributes,
    ) -> Result<Span> {
        let start = self.function.abi_values.len();
        if let Some(shape) = types.shape(ty) {
            self.check_value_type(types, ty)?;
            let pool = &mut self.function.abi_values;
            types.for_each_leaf(ty, 0, &mut |ty, _| pool.push(attributes.describe(ty)));
            let leaves = &mut pool[start..];
            if matches!(shape, Shape::Array { .. })
                && leaves.windows(2).all(|pair| pair[0].ty == pair[1].ty)
            {
                // The first leaf of a homogeneous array records how many there are.
                let mut count = leaves.len() as u16;
                for leaf in leaves {
                    leaf.group = std::mem::take(&mut count);
                }
            }
        } else if ty != SourceType::VOID {
            self.function
                .abi_values
                .push(attributes.describe(ty.lowered()));
        }
        Ok(Span::new(start, self.function.abi_values.len()))
    }

    /// C's convention gives way to another if it is to pass any scalable vector.
    #[inline]
    fn convention_for(&self, stated: Convention, values: Span) -> Convention {
        let mut values = self.function.abi_values[values.range()].iter();
        match stated == Convention::C && values.any(|it| it.ty.is_scalable()) {
            true => Convention::Scalable,
            false => stated,
        }
    }

    /// Appends a parameter to those in `earlier`, and returns the end of them all.
    #[inline]
    fn describe_parameter(
        &mut self,
        types: &Types,
        ty: SourceType,
        attributes: &ParameterAttributes,
        earlier: Span,
    ) -> Result<u32> {
        if attributes.passing != Passing::Value {
            self.check_passing(ty, attributes, earlier)?;
        }
        Ok(self.describe(types, ty, attributes)?.end)
    }

    fn check_passing(
        &self,
        ty: SourceType,
        attributes: &ParameterAttributes,
        earlier: Span,
    ) -> Result {
        let passing = attributes.passing;
        let is_context = matches!(passing, Passing::Context | Passing::AsyncContext);
        let is_word = ty.lowered() == Type::POINTER;
        let mut earlier = self.function.abi_values[earlier.range()].iter();
        let problem = match passing {
            _ if ty != SourceType::POINTER && !(is_context && is_word) => {
                "byval, sret, nest and Swift's attributes apply only to pointers"
            }
            Passing::ResultAddress if attributes.is_in_register => {
                "attribute `inreg` is not supported together with `sret`"
            }
            Passing::Copied(_) => return Ok(()),
            _ if earlier.any(|other| other.passing == passing) => {
                "only one parameter may have each of sret, nest and Swift's attributes"
            }
            _ => return Ok(()),
        };
        fail!(self.offset, "{problem}")
    }

    /// Starts the function's own signature; its parameters follow.
    pub fn begin_signature(&mut self, types: &Types, call: &Call) -> Result {
        let results = self.describe(types, call.result, &call.result_attributes)?;
        let parameters = Span {
            start: results.end,
            end: results.end,
        };
        let convention = self.convention(
            call,
            self.declarations.prototypes[self.function.symbol]
                .at_call
                .flags,
        )?;
        self.function.signature = Signature {
            convention: self.convention_for(convention, results),
            ..call.signature(parameters, results)
        };
        Ok(())
    }

    /// Returns the calling convention, which an attribute may change.
    #[inline]
    fn convention(&self, call: &Call, flags: CallFlags) -> Result<Convention> {
        match call.convention {
            stated
                if !flags
                    .intersects(CallFlags::SAVES_NO_REGISTERS | CallFlags::SAVES_ALL_REGISTERS) =>
            {
                Ok(stated)
            }
            Convention::Interrupt if !flags.contains(CallFlags::SAVES_NO_REGISTERS) => {
                Ok(Convention::Interrupt)
            }
            stated => {
                let changed = if flags.contains(CallFlags::SAVES_ALL_REGISTERS) {
                    Convention::NoCallerSaved
                } else {
                    Convention::NoCalleeSaved
                };
                if !matches!(stated, Convention::C | Convention::SystemV) {
                    fail!(
                        self.offset,
                        "`{}` is not supported with {}",
                        changed.name(),
                        stated.name()
                    );
                }
                Ok(changed)
            }
        }
    }

    pub fn parameter(
        &mut self,
        types: &Types,
        ty: SourceType,
        attributes: &ParameterAttributes,
    ) -> Result<Operand> {
        let earlier = self.function.signature.parameters;
        let mut position = earlier.len() as u32;
        if self.function.signature.convention == Convention::Interrupt && position > 0 {
            self.function.signature.convention = Convention::InterruptWithCode;
        }
        self.function.signature.parameters.end =
            self.describe_parameter(types, ty, attributes, earlier)?;
        if types.is_scalable(ty) {
            let Signature {
                convention,
                parameters,
                ..
            } = self.function.signature;
            self.function.signature.convention = self.convention_for(convention, parameters);
        }
        let is_described = self.keeps_hints() && ty == SourceType::POINTER;
        self.assemble(types, ty, |builder, ty, _| {
            let mut node = Node::new(Opcode::Parameter, ty, []).with_data(position);
            if is_described {
                node = node
                    .with_flags(attributes.promises | Flags::POINTER)
                    .with_detail(attributes.readable_bytes);
            }
            position += 1;
            builder.push(node)
        })
    }

    /// Applies the attributes of the call, those of the caller, and those of the callee if it is
    /// known.
    #[inline]
    pub fn complete_call(
        &mut self,
        call: &mut Call,
        mut attributes: CallAttributes,
        callee: Option<SymbolId>,
        arguments: &mut [Argument],
    ) -> Result {
        let prototypes = &self.declarations.prototypes;
        if call.tail == Tail::Allowed && self.attributes().forbids_tail_calls {
            call.tail = Tail::No;
        }
        if let Some(callee) = callee {
            let prototype = &prototypes[callee];
            attributes.include(&prototype.at_call);
            attributes.flags -= CallFlags::UNTRACKED;
            if self.forbids_builtin(callee) {
                attributes.flags |= CallFlags::NOT_BUILTIN;
            }
            call.result_attributes.inherit(&prototype.result);
            let parameters = &self.declarations.parameters[prototype.parameters.range()];
            for (argument, (ty, attributes)) in arguments.iter_mut().zip(parameters) {
                if argument.operand.ty == *ty {
                    argument.attributes.inherit(attributes);
                }
            }
        }
        if let Some(name) = attributes.refused {
            fail!(
                self.offset,
                "a call with the attribute `{name}` is not supported"
            );
        }
        if call.convention == Convention::Interrupt {
            fail!(
                self.offset,
                "only the processor can call an interrupt handler"
            );
        }
        call.convention = self.convention(call, attributes.flags)?;
        attributes.flags |= self.call_attributes.flags & CallFlags::KEEPS_FRAME;
        self.call_attributes = attributes;
        self.function.calls_returns_twice |= attributes.flags.contains(CallFlags::RETURNS_TWICE);
        Ok(())
    }

    /// Applies `notail` to the next call.
    pub fn keep_frame(&mut self) {
        self.call_attributes.flags |= CallFlags::KEEPS_FRAME;
    }

    /// Applies an operand bundle "kcfi" to the next call.
    pub fn expect_callee_type(&mut self, operands: &[Operand]) -> Result {
        if !self.module.type_checks.are_enabled {
            fail!(
                self.offset,
                "operand bundle \"kcfi\" needs the module flag \"kcfi\""
            );
        }
        let type_id = match operands {
            [only] if only.ty == SourceType::Plain(Type::I32) => self.function.constant(only.value),
            _ => None,
        };
        let Some(type_id) = type_id else {
            fail!(
                self.offset,
                "operand bundle \"kcfi\" takes one constant i32"
            );
        };
        self.callee_type = Some(type_id as u32);
        Ok(())
    }

    /// Whether this function's attributes forbid treating `callee` as the library function of that
    /// name.
    #[inline]
    fn forbids_builtin(&self, callee: SymbolId) -> bool {
        let own = self.attributes();
        own.forbids_builtins
            || own
                .forbidden_builtins
                .iter()
                .any(|it| *it.as_bytes() == *self.module.symbols[callee].name)
    }

    pub fn call(
        &mut self,
        types: &Types,
        call: &Call,
        callee: Value,
        arguments: &[Argument],
    ) -> Result<Operand> {
        let CallAttributes {
            flags, inlining, ..
        } = std::mem::take(&mut self.call_attributes);
        let callee_type = self.callee_type.take();
        if flags.contains(CallFlags::WRITES_NOTHING)
            && !flags.contains(CallFlags::NOT_BUILTIN)
            && let Some(result) = self.call_as_operation(callee, call.result, arguments)?
        {
            return Ok(result);
        }
        let results = self.describe(types, call.result, &call.result_attributes)?;
        let mut parameters = Span {
            start: results.end,
            end: results.end,
        };
        let start = self.function.lists.len();
        self.function.lists.push(callee);
        for Argument {
            operand,
            attributes,
        } in arguments
        {
            parameters.end = self.describe_parameter(types, operand.ty, attributes, parameters)?;
            for &leaf in &self.leaves(types, *operand) {
                self.function.lists.push(leaf);
            }
        }
        let passed = Span {
            start: results.start,
            end: parameters.end,
        };
        let signature = Signature {
            convention: self.convention_for(call.convention, passed),
            ..call.signature(parameters, results)
        };
        let site = self.function.calls.push(CallSite {
            signature,
            tail: call.tail,
            is_cold: flags.contains(CallFlags::COLD),
            is_untracked: flags.contains(CallFlags::UNTRACKED),
            is_builtin: !flags.contains(CallFlags::NOT_BUILTIN),
            is_unmergeable: flags.contains(CallFlags::UNMERGEABLE),
            is_unique: flags.contains(CallFlags::UNIQUE),
            keeps_frame: flags.contains(CallFlags::KEEPS_FRAME),
            never_unwinds: flags.contains(CallFlags::NEVER_UNWINDS),
            never_writes: flags.contains(CallFlags::WRITES_NOTHING),
            always_returns: flags.contains(CallFlags::ALWAYS_RETURNS),
            never_returns: false,
            borrowed: 0,
            inlining,
            is_invoke: false,
            callee_type,
            input_offset: self.offset as u32,
        });
        let operands = Span::new(start, self.function.lists.len());
        let node = self.push(Node::spanning(Opcode::Call, Type::VOID, operands).with_data(site.0));
        if call.result == SourceType::VOID {
            return Ok(Operand::VOID);
        }
        let mut position = 0;
        self.assemble(types, call.result, |builder, ty, _| {
            position += 1;
            builder.push(Node::new(Opcode::Result, ty, [node]).with_data(position - 1))
        })
    }
}

impl Builder<'_> {
    /// Calls a routine of the runtime with the C convention.
    pub(super) fn call_runtime(
        &mut self,
        types: &Types,
        name: &'static str,
        result: SourceType,
        operands: &[Operand],
    ) -> Result<Operand> {
        let attributes = ParameterAttributes::default();
        let arguments: Vec<_> = operands
            .iter()
            .map(|&operand| Argument {
                operand,
                attributes,
            })
            .collect();
        self.call_runtime_with(types, name, result, &arguments)
    }

    /// Like `call_runtime`, for arguments that have attributes.
    pub(super) fn call_runtime_with(
        &mut self,
        types: &Types,
        name: &'static str,
        result: SourceType,
        arguments: &[Argument],
    ) -> Result<Operand> {
        let name = self.function.runtime_name(name);
        let callee = self.push(Node::address(Opcode::RuntimeAddress, name, 0));
        let result_attributes = ParameterAttributes::default();
        let call = Call {
            result,
            result_attributes,
            convention: Convention::C,
            is_variadic: false,
            tail: Tail::No,
        };
        self.call(types, &call, callee, arguments)
    }
}
