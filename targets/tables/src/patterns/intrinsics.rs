//! Compiles `intrinsic` lines: the table that the reader checks calls against, and each form's
//! rules or expansion.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::nodes::{self, Fragments};
use super::rule::{self, Rule, Test};
use super::syntax::{Body, Intrinsic, Term, Tree};
use super::{Pool, Table};
use crate::rows::Rows;
use crate::source::{Error, Line};

/// An intrinsic at one choice of types. Several lines may give it rules.
#[derive(Default)]
struct Form<'a> {
    signature: String,
    behaviour: Option<&'static str>,
    /// Those that all its rules need.
    features: Option<BTreeSet<String>>,
    rules: Vec<(Rule, &'a Line)>,
    expansion: Option<String>,
}

#[derive(Default)]
pub struct Intrinsics<'a> {
    /// By name and types.
    forms: BTreeMap<(String, String), Form<'a>>,
    refused: Vec<(String, String)>,
}

type Checked<T> = Result<T, String>;

impl<'a> Intrinsics<'a> {
    pub fn refuse(&mut self, start: String, feature: String) {
        self.refused.push((start, feature));
    }

    pub fn add(
        &mut self,
        mut intrinsic: Intrinsic,
        fragments: &Fragments,
        rows: &Rows,
        line: &'a Line,
    ) -> Checked<()> {
        let results: String = intrinsic
            .results
            .iter()
            .map(|ty| Ok(type_expression(ty)? + ","))
            .collect::<Checked<_>>()?;
        let mut types = results.clone() + ";";
        let mut parameters = String::new();
        for parameter in &mut intrinsic.parameters {
            let ty = type_expression(parameter.ty.as_deref().ok_or("a parameter needs a type")?)?;
            let _ = write!(parameters, "({ty}, VendorRole::{}),", take_role(parameter));
            types += &ty;
        }
        let form = self
            .forms
            .entry((intrinsic.name.clone(), types))
            .or_default();
        if form.expansion.is_some()
            || !form.rules.is_empty() && matches!(intrinsic.body, Body::Nodes(_))
        {
            return Err("an intrinsic that becomes nodes can have only one line".into());
        }
        form.signature =
            format!("VendorSignature {{ parameters: &[{parameters}], results: &[{results}] }}");
        let stated = form.read_attributes(&intrinsic.attributes)?;
        if intrinsic.results.len() != 1 {
            form.behaviour.get_or_insert("Effect");
        }
        let statements = match &intrinsic.body {
            Body::Instructions(statements) => statements,
            Body::Nodes(tree) => {
                form.features = Some(stated);
                form.expansion = Some(expansion(tree, &intrinsic.parameters)?);
                return Ok(());
            }
        };
        let root = Tree {
            children: intrinsic.parameters.clone(),
            ..Tree::default()
        };
        for variant in nodes::with_operand_variants(&root, fragments)? {
            let mut rule =
                rule::compile_intrinsic(&variant.children, &intrinsic.results, statements, rows)?;
            rule.tests
                .splice(0..0, stated.iter().cloned().map(Test::Feature));
            form.add_rule(rule, line);
        }
        Ok(())
    }

    /// Lays the rules out in `table`. Returns the source of `VENDOR_TABLE`.
    pub fn generate(self, table: &mut Table) -> Result<String, Error> {
        let mut names = Pool::default();
        let mut signatures = Pool::default();
        let mut expansions = Pool::default();
        let mut forms = String::new();
        let mut lowerings = String::new();
        for ((name, _), form) in self.forms {
            let features = form.features.unwrap_or_default();
            let _ = writeln!(
                forms,
                "VendorForm {{ name: {}, signature: {}, behaviour: VendorBehaviour::{}, features: {} }},",
                names.intern(format!("{name:?}")),
                signatures.intern(form.signature),
                form.behaviour.unwrap_or("Pure"),
                features
                    .into_iter()
                    .reduce(|all, next| format!("{all} | {next}"))
                    .unwrap_or("0".into()),
            );
            let _ = match form.expansion {
                Some(closure) => writeln!(
                    lowerings,
                    "VendorLowering::Expand({}),",
                    expansions.intern(closure)
                ),
                None => writeln!(
                    lowerings,
                    "VendorLowering::Select({}),",
                    table.add_group(form.rules)?
                ),
            };
        }
        let intrinsics = format!(
            "pub static INTRINSICS: VendorIntrinsics = VendorIntrinsics {{\nnames: &[\n{}],\nsignatures: &[\n{}],\n\
             forms: &[\n{forms}],\nrefused: &{:?},\n}};\n",
            names.joined(),
            signatures.joined(),
            self.refused,
        );
        Ok(format!(
            "{intrinsics}#[allow(unused_variables)]\npub static VENDOR_TABLE: VendorTable = VendorTable {{\n\
             intrinsics: &INTRINSICS,\nlowerings: &[\n{lowerings}],\nexpansions: &[\n{}],\n\
             features: FEATURES,\n}};\n",
            expansions.joined()
        ))
    }
}

impl<'a> Form<'a> {
    /// Returns the features among them.
    fn read_attributes(&mut self, attributes: &[Term]) -> Checked<BTreeSet<String>> {
        let mut features = BTreeSet::new();
        for Term { name, arguments } in attributes {
            match name.as_str() {
                "feature" => features.extend(
                    arguments
                        .iter()
                        .flatten()
                        .map(|feature| feature.name.to_uppercase()),
                ),
                "effect" => self.behaviour = Some("Effect"),
                "varies" => self.behaviour = Some("Varies"),
                "traps" => self.behaviour = Some("Traps"),
                _ => return Err(format!("unknown attribute `{name}`")),
            }
        }
        Ok(features)
    }

    fn add_rule(&mut self, rule: Rule, line: &'a Line) {
        let feature = |test: &Test| {
            if let Test::Feature(name) = test {
                Some(name.clone())
            } else {
                None
            }
        };
        let needed: BTreeSet<String> = rule.tests.iter().filter_map(feature).collect();
        self.features = Some(
            self.features
                .as_ref()
                .map_or(needed.clone(), |earlier| earlier & &needed),
        );
        if rule.has_effect {
            self.behaviour.get_or_insert("Effect");
        }
        self.rules.push((rule, line));
    }
}

/// Takes the word that says what a parameter accepts from among its guards.
fn take_role(parameter: &mut Tree) -> String {
    let position = parameter
        .guards
        .iter()
        .position(|guard| ["immediate", "scale", "width", "offset"].contains(&&*guard.name));
    match position.map(|position| parameter.guards.remove(position)) {
        Some(Term { name, arguments }) => {
            let bounds = arguments.map(|bounds| {
                bounds
                    .into_iter()
                    .map(|bound| bound.name)
                    .collect::<Vec<_>>()
            });
            name[..1].to_uppercase()
                + &name[1..]
                + &bounds.map_or(String::new(), |it| format!("({})", it.join(", ")))
        }
        None if parameter.ty.as_deref() == Some("ptr") => "Pointer".into(),
        None => "Value".into(),
    }
}

/// The Rust expression for a type such as `i8`, `v4f16` or `ptr`, legal or not.
fn type_expression(name: &str) -> Checked<String> {
    if name == "ptr" {
        return type_expression("i64");
    }
    let (lanes, element) = name.split_at(name.find(['i', 'f', 'b']).unwrap_or(0));
    let scalar = match element
        .split_at_checked(1)
        .map(|(kind, bits)| (kind, bits.parse::<u32>()))
    {
        Some(("i", Ok(bits))) => format!("Type::integer({bits})"),
        Some(("f", Ok(bits))) => format!("Type::float({bits})"),
        _ if element == "bf16" => "Type::BF16".to_owned(),
        _ => return Err(format!("`{name}` is not a type")),
    };
    Ok(lanes
        .strip_prefix('v')
        .map_or(scalar.clone(), |count| format!("{scalar}.vector({count})")))
}

/// A closure on the builder `l`, the first result's type `ty` and the arguments `a`.
fn expansion(tree: &Tree, parameters: &[Tree]) -> Checked<String> {
    let mut expansion = Expansion {
        parameters,
        text: String::new(),
        count: 0,
    };
    let result = expansion.value(tree, Some("ty"))?;
    Ok(format!(
        "|l, ty, a| {{ {}{result}.into_values() }}",
        expansion.text
    ))
}

struct Expansion<'a> {
    parameters: &'a [Tree],
    text: String,
    count: usize,
}

impl Expansion<'_> {
    /// A Rust expression that does not borrow the builder.
    fn value(&mut self, tree: &Tree, root_type: Option<&str>) -> Checked<String> {
        let stated = tree
            .ty
            .as_deref()
            .map(type_expression)
            .transpose()?
            .or(root_type.map(str::to_owned));
        let Some(head) = &tree.head else {
            return self.leaf(tree, stated);
        };
        let mut operands = tree
            .children
            .iter()
            .map(|child| self.value(child, None))
            .collect::<Checked<Vec<_>>>()?;
        if head == "results" {
            return Ok(format!("[{}]", operands.join(", ")));
        }
        if head.starts_with(char::is_lowercase) {
            return Ok(self.bind(format!(
                "{head}(l, {}, {})",
                stated.as_deref().unwrap_or("ty"),
                operands.join(", ")
            )));
        }
        let first = operands
            .first()
            .cloned()
            .ok_or(format!("`{head}` needs operands"))?;
        for (operand, child) in operands.iter_mut().zip(&tree.children) {
            if child.constant.is_some() && child.ty.is_none() {
                *operand = self.bind(format!("l.constant(l.ty({first}), {operand})"));
            }
        }
        let ty = stated.unwrap_or(format!("l.ty({first})"));
        Ok(self.bind(format!(
            "l.emit(Node::new(Opcode::{head}, {ty}, [{}]))",
            operands.join(", ")
        )))
    }

    fn leaf(&mut self, leaf: &Tree, ty: Option<String>) -> Checked<String> {
        let Some(name) = &leaf.variable else {
            let number = leaf.constant.unwrap_or_default();
            return Ok(ty.map_or(number.to_string(), |ty| {
                self.bind(format!("l.constant({ty}, {number})"))
            }));
        };
        match self
            .parameters
            .iter()
            .position(|parameter| parameter.variable == leaf.variable)
        {
            Some(position) => Ok(format!("a[{position}]")),
            None if name.starts_with(char::is_uppercase) => Ok(name.clone()),
            None => Err(format!("`{name}` is not a parameter")),
        }
    }

    fn bind(&mut self, expression: String) -> String {
        self.count += 1;
        let _ = write!(self.text, "let v{} = {expression}; ", self.count);
        format!("v{}", self.count)
    }
}
