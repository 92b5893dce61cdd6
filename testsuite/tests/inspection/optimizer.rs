//! The options that look inside the optimiser.

use rcc_testsuite::{Scratch, rcc, suite_path};

use crate::refusal;

const MODULE: &str = "
define internal i32 @twice(i32 %x) {
  %sum = add i32 %x, %x
  ret i32 %sum
}
define i32 @f(ptr %p) {
  store i32 4, ptr %p
  %four = load i32, ptr %p
  %result = call i32 @twice(i32 %four)
  ret i32 %result
}";

#[test]
fn it_is_refused_with_machine_ir() {
    let command = rcc().args(["-optimize-ir", "-stop-after=isel", "-o", "-"]);
    assert!(
        refusal(command.arg(suite_path("examples/hello.ll")))
            .contains("-optimize-ir cannot be combined")
    );
}

#[test]
fn a_limit_stops_it_after_a_named_step() {
    let scratch = Scratch::default();
    let input = scratch.write("in.ll", MODULE);
    let compile = |option: &str| {
        let finished = rcc()
            .args(["-march=x86-64", "-optimize-ir", "-o", "-", option])
            .arg(&input)
            .finish();
        (String::from_utf8(finished.stdout).unwrap(), finished.stderr)
    };
    let steps = Vec::from_iter((0..60).map(|limit| compile(&format!("-opt-bisect-limit={limit}"))));
    let position = |step: &str| steps.iter().position(|it| it.1.ends_with(step)).unwrap();
    let inlining = position(": inline on @f: inline a call\n");
    assert!(position(": early-cse on @f: forward a load\n") < inlining);
    assert!(steps[inlining].1.starts_with(&format!("step {inlining}: ")));
    assert!(steps[inlining - 1].0.contains("twice") && !steps[inlining].0.contains("twice"));
    assert_eq!(steps.last().unwrap().0, compile("-O2").0);
}

#[test]
fn explain_shows_its_passes() {
    let scratch = Scratch::default();
    let input = scratch.write("in.ll", MODULE);
    let page = rcc()
        .arg("explain")
        .arg(input)
        .args(["-optimize-ir", "--function=f"])
        .run();
    let places = ["source", "early-cse", "inline", "loop-unroll", "isel"]
        .map(|pass| page.find(&format!(">{pass} ")));
    assert!(places[0].is_some() && places.is_sorted(), "{places:?}");
}
