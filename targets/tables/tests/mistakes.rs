//! A mistake in a table fails the build, with its file and line.

const ROWS: &str = "\
operand r integer 4 ; Integer
operand f vector 4  ; Vector
operand i parts 1   ; Immediate
each NAME in ADD | SUB
    {NAME}rr op +r, r ;
    {NAME}ri op +r, i ;
FNEG op +f ;
bank extended f80
operand e extended 16 ; Extended
operand pair vector 4 ; Pair ; tuple=2
ENEG op =e, e ;
LOADPAIR op =pair, r ; ; loads
";

fn compile(patterns: &str) -> Result<String, String> {
    let tables = rcc_tables::compile(
        &[("a.rows".into(), ROWS.into())],
        &[("a.patterns".into(), patterns.into())],
    );
    tables
        .map(|tables| tables.patterns)
        .map_err(|error| error.to_string())
}

#[test]
fn ill_typed_and_unreachable_rules_are_refused() {
    for (rule, complaint) in [
        (
            "Add.i32(x, y) => SUBrr(x, y)",
            "the rule at a.patterns:1 always matches first",
        ),
        ("Sub.i32(a, b.i64) => SUBrr(a, b)", "i64 should be i32"),
        (
            "FAdd.f32(a, b) => ADDrr(a, b)",
            "`a` is in the wrong register bank",
        ),
        ("Bitcast.i32(a) => FNEG(a)", "`FNEG` does not give i32"),
        (
            "FNeg.f80(a) => FNEG(a)",
            "`a` is in the wrong register bank",
        ),
        ("FpTrunc.f32(a.f80) => ENEG(a)", "`ENEG` does not give f32"),
        (
            "intrinsic load (p.ptr) -> f32, f32, f32 => LOADPAIR(p)",
            "`LOADPAIR` does not give f32, f32, f32",
        ),
        ("Sub.i32(a, b) => SUBrr(a)", "`SUBrr` takes 2 operands"),
        (
            "Sub.i32(a) => SUBrr(a, a)",
            "`Sub` has the wrong number of operands",
        ),
        ("Sub.i32(a, b) => MUL(a, b)", "unknown instruction `MUL`"),
        (
            "Sub.i32(a, Load*(p)) => SUBrr(a, p)",
            "a load cannot fold into a shared node",
        ),
    ] {
        let error = compile(&format!("Add.i32(a, b) => ADDrr(a, b)\n{rule}\n")).unwrap_err();
        assert!(
            error.starts_with(&format!("a.patterns:2: error: {complaint}")),
            "{error}"
        );
    }
}

#[test]
fn constraints_that_the_allocators_cannot_meet_are_refused() {
    for (line, complaint) in [
        (
            "operand x parts 1 ; X ; tuple=2",
            "this operand cannot have the attribute",
        ),
        ("operand x masks 8 ; X", "unknown sort of operand `masks`"),
        ("bank vector f16", "`vector` is defined twice"),
        (
            "SWAP op =f, pair ; ; commutes",
            "a row that commutes cannot have a tuple",
        ),
    ] {
        let rows = [("a.rows".into(), format!("{ROWS}{line}\n"))];
        let error = rcc_tables::compile(&rows, &[]).err().unwrap().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn a_larger_rule_goes_first_and_commutes() {
    let table =
        compile("Add.i32(a, b) => ADDrr(a, b)\nAdd.i32(a, Sub(0, b)) => SUBrr(a, b)\n").unwrap();
    let lines: Vec<_> = table
        .split(", line: ")
        .skip(1)
        .map(|rest| &rest[..1])
        .collect();
    let origins: Vec<_> = table
        .split("Accept(")
        .skip(1)
        .map(|rest| lines[rest[..1].parse::<usize>().unwrap()])
        .collect();
    assert_eq!(origins, ["2", "2", "1"]);
}

#[test]
fn a_declared_attribute_becomes_a_function() {
    let compile = |rows: String| rcc_tables::compile(&[("a.rows".into(), rows)], &[]);
    let marked = "NOT op +r ; ; is-slow\n";
    let tables = compile(format!("{ROWS}attribute is-slow\n{marked}")).unwrap();
    let (_, function) = tables.instructions.split_once("fn is_slow").unwrap();
    assert!(function.contains("NOT => true") && !function.contains("FNEG"));

    let error = compile(format!("{ROWS}{marked}")).unwrap_err();
    assert!(error.message.starts_with("unknown attribute `is-slow`"));
    let error = compile("attribute loads".into()).unwrap_err();
    assert!(error.message.starts_with("`loads` is defined twice"));
}

#[test]
fn malformed_simplification_rules_are_refused() {
    for (rule, complaint) in [
        ("Add(y, 0) => 0", "an earlier rule always applies first"),
        ("Sub(x) => x", "`Sub` has the wrong number of operands"),
        ("Minus(x, y) => x", "`Minus` is not an opcode"),
        ("Sub(x, y) => z", "`z` is not bound on the left"),
        ("Sub(x, y) => Add(1, 2)", "`Add` has only constant operands"),
        (
            "Sub(x, y) if !is_odd(x) => x",
            "the fact `is_odd` can only be required",
        ),
        (
            "Sub(x, 1 + 2) => x",
            "only nodes, names and constants can be matched",
        ),
        ("Sub(x, y) x", "expected `=>`"),
    ] {
        let text = format!("facts is_odd\nAdd(x, 0) => x\n{rule}\n");
        let error = rcc_tables::compile_rules(&[("a.rules".into(), text)]).unwrap_err();
        let expected = format!("a.rules:3: error: {complaint}");
        assert!(error.to_string().starts_with(&expected), "{error}");
    }
}
