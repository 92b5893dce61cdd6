//! `register-coalescer` and `greedy`, each alone. The checker also proves every allocation of a
//! machine IR file.

use crate::Passed;

/// A loop that counts in %1 and %2. `after_step` runs when both exist.
fn counting_loop(after_step: &str) -> String {
    format!(
        "
  bb.0:
    liveins: $x0
    successors: %bb.1
    %0:gpr64 = COPY $x0
    B %bb.1
  bb.1:
    successors: %bb.1(0.9), %bb.2
    %1:gpr64 = PHI %0, %bb.0, %2, %bb.1
    %2:gpr64 = ADDXri %1, 1
    {after_step}
    CMPXri %2, 100
    BCC 1, %bb.1
    B %bb.2
  bb.2:
    RET"
    )
}

#[test]
fn a_phi_is_joined_with_its_arguments() {
    let joined = Passed::new("register-coalescer", &counting_loop(""));
    assert!(
        joined.text.contains("%variable.0: [%1, %0, %2]"),
        "{}",
        joined.text
    );
    joined.assert_says(&["%1 = PHI %2", "joined"]);
    joined.assert_says(&["ADDXri", "%1 <- 1@12B-phi"]);
}

#[test]
fn values_that_overlap_are_not_joined() {
    let joined = Passed::new(
        "register-coalescer",
        &counting_loop("STRX %1, %2, $noreg, 0"),
    );
    assert!(
        joined.text.contains("%variable.0: [%1, %0]\n"),
        "{}",
        joined.text
    );
    joined.assert_says(&["%1 = PHI %2", "kept", "both live at 16r"]);
}

#[test]
fn the_hotter_of_two_rivals_is_joined() {
    for (probability, variable) in [(0.9, "[%2, %0]"), (0.1, "[%1, %2]")] {
        let body = format!(
            "
  bb.0:
    liveins: $x0, $x1
    successors: %bb.1({probability}), %bb.2
    %0:gpr64 = COPY $x0
    %1:gpr64 = COPY $x1
    CMPXrr %0, %1
    BCC 0, %bb.1
    B %bb.2
  bb.1:
    successors: %bb.3
    B %bb.3
  bb.2:
    successors: %bb.3
    B %bb.3
  bb.3:
    %2:gpr64 = PHI %0, %bb.1, %1, %bb.2
    $x0 = COPY %2
    RET implicit $x0"
        );
        let joined = Passed::new("register-coalescer", &body).text;
        assert!(joined.contains(variable), "{joined}");
    }
}

#[test]
fn a_joined_loop_needs_no_move() {
    let allocated = Passed::new("register-coalescer,greedy", &counting_loop(""));
    allocated.assert_in("$x0 = ADDXri $x0, 1", &[1]);
    allocated.assert_in("MOV", &[]);
}

/// Loads `count` values, and stores them all after `between`.
fn keep_values(count: usize, between: &str) -> Passed {
    let loads: String = (1..=count)
        .map(|it| format!("%{it}:gpr64 = LDRX %0, $noreg, {}\n", 8 * it))
        .collect();
    let stores: String = (1..=count)
        .map(|it| format!("STRX %{it}, %0, $noreg, 0\n"))
        .collect();
    Passed::new(
        "greedy",
        &format!("\nbb.0:\nliveins: $x0\n%0:gpr64 = COPY $x0\n{loads}{between}\n{stores}RET"),
    )
}

#[test]
fn only_what_does_not_fit_is_spilled() {
    assert!(!keep_values(28, "").text.contains("spill-slot"));
    let slots = keep_values(32, "").text.matches("spill-slot").count();
    assert!((3..=4).contains(&slots), "{slots} slots");
}

#[test]
fn no_value_stays_in_a_register_that_a_call_destroys() {
    let allocated = keep_values(3, "BL @g, clobbers [$x0 - $x18, $x30]").text;
    let after_call = allocated.split_once("$x30]").unwrap().1;
    let first_use = after_call
        .lines()
        .find(|line| line.contains("STRX"))
        .unwrap();
    let is_safe = |register: &str| {
        let is_reloaded = after_call
            .split_once(first_use)
            .unwrap()
            .0
            .contains(&format!("$x{register} ="));
        is_reloaded || (19..30).contains(&register.parse::<u32>().unwrap())
    };
    assert!(
        first_use
            .split("$x")
            .skip(1)
            .all(|rest| is_safe(rest.split(',').next().unwrap())),
        "{allocated}"
    );
}

#[test]
fn a_constant_is_made_again_and_not_spilled() {
    let body = "
  bb.0:
    %0:gpr64 = CONSTX 7
    BL @g, clobbers [$x0 - $x30]
    STRX %0, %0, $noreg, 0
    RET";
    let allocated = Passed::new("greedy", body).text;
    assert!(
        !allocated.contains("spill-slot") && allocated.rfind("CONSTX") > allocated.find("BL @g"),
        "{allocated}"
    );
}
