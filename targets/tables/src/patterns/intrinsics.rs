//! Compiles `intrinsic` lines: the table that the reader checks calls against, and each form's
//! rules or expansion.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::Checked;
use super::expansion::{expansion, type_expression};
use super::nodes::{self, Fragments};
use super::rule::{self, Rule, Test};
use super::syntax::{Body, Intrinsic, Term, Tree};
use super::table::{Pool, Table};
use crate::rows::Rows;
use crate::source::{Error, Line};

/// The marks that stand for variants of `VendorRole`.
const ROLES: [&str; 7] = [
    "angle",
    "immediate",
    "scale",
    "width",
    "offset",
    "rounding",
    "quieting",
];

/// An intrinsic at one choice of types. Several lines may give it rules.
#[derive(Default)]
struct Form<'a> {
    signature: String,
    behaviour: Option<&'static str>,
    /// The least sets of features with which some rule applies.
    features: Vec<BTreeSet<String>>,
    rules: Vec<(Rule, &'a Line)>,
    expansion: Option<String>,
}

#[derive(Default)]
pub struct Intrinsics<'a> {
    /// The keys are the name of an intrinsic and the types of a form.
    forms: BTreeMap<(String, String), Form<'a>>,
    /// The starts of refused names, each with the feature that they need.
    refused: Vec<(String, String)>,
}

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
                form.features = vec![stated];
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
            form.add_rule(rule, line)?;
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
            let [features, alternative] =
                [form.features.first(), form.features.last()].map(|set| {
                    let names = set.into_iter().flatten().cloned();
                    names
                        .reduce(|all, next| format!("{all} | {next}"))
                        .unwrap_or("0".into())
                });
            let _ = writeln!(
                forms,
                "VendorForm {{ name: {}, signature: {}, behaviour: VendorBehaviour::{}, \
                 features: {features}, alternative: {alternative} }},",
                names.intern(format!("{name:?}")),
                signatures.intern(form.signature),
                form.behaviour.unwrap_or("Pure"),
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
    /// Applies the attributes of a line, and returns the features among them.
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

    fn add_rule(&mut self, rule: Rule, line: &'a Line) -> Checked<()> {
        let feature = |test: &Test| match test {
            Test::Feature(name) => Some(name.clone()),
            _ => None,
        };
        let needed: BTreeSet<String> = rule.tests.iter().filter_map(feature).collect();
        if !self.features.iter().any(|known| known.is_subset(&needed)) {
            self.features.retain(|known| !needed.is_subset(known));
            self.features.push(needed);
        }
        if self.features.len() > 2 {
            return Err("a form may have at most two alternative sets of features".into());
        }
        if rule.has_effect {
            self.behaviour.get_or_insert("Effect");
        }
        self.rules.push((rule, line));
        Ok(())
    }
}

/// Takes the word that says what a parameter accepts from among its guards.
fn take_role(parameter: &mut Tree) -> String {
    let position = parameter
        .guards
        .iter()
        .position(|guard| ROLES.contains(&&*guard.name));
    match position.map(|position| parameter.guards.remove(position)) {
        Some(Term { name, arguments }) => {
            let variant = name[..1].to_uppercase() + &name[1..];
            let Some(bounds) = arguments else {
                return variant;
            };
            let bounds: Vec<_> = bounds.into_iter().map(|bound| bound.name).collect();
            format!("{variant}({})", bounds.join(", "))
        }
        None if parameter.ty.as_deref() == Some("ptr") => "Pointer".into(),
        None => "Value".into(),
    }
}
