//! `machine-sink` alone.

use crate::Passed;

/// Runs the pass on a function in which `code` defines %2, and only the rare side of a branch uses
/// it.
fn sink_for_one_way(code: &str) -> Passed {
    let body = format!(
        "
  bb.0:
    liveins: $x0, $x1
    successors: %bb.1(0.1), %bb.2
    %0:gpr64 = COPY $x0
    %1:gpr64 = COPY $x1
    {code}
    BCC 0, %bb.1
    B %bb.2
  bb.1:
    $x0 = COPY %2
    RET implicit $x0
  bb.2:
    RET"
    );
    Passed::new("machine-sink", &body)
}

#[test]
fn a_whole_expression_sinks_to_its_use() {
    let sunk = sink_for_one_way(
        "%3:gpr64 = LDRX %0, $noreg, 0 \n %2:gpr64 = ADDXrr %3, %1 \n CMPXrr %0, %1",
    );
    sunk.assert_in("LDRX", &[1]);
    sunk.assert_in("ADDXrr", &[1]);
    sunk.assert_says(&["ADDXrr", "sinks to bb.1"]);
}

#[test]
fn a_load_passes_no_store() {
    let sunk = sink_for_one_way(
        "%2:gpr64 = LDRX %0, $noreg, 0 \n STRX %0, %1, $noreg, 0 \n CMPXrr %0, %1",
    );
    sunk.assert_in("LDRX", &[0]);
    sunk.assert_says(&["LDRX", "stays: a store"]);
}

#[test]
fn a_volatile_load_stays() {
    let sunk = sink_for_one_way("%2:gpr64 = LDRX %0, $noreg, 0 :: +ordered \n CMPXrr %0, %1");
    sunk.assert_in("LDRX", &[0]);
    sunk.assert_says(&["LDRX", "side effect"]);
}

#[test]
fn flags_that_are_read_keep_their_writer() {
    let sunk = sink_for_one_way("%2:gpr64 = SUBSXrr %0, %1");
    sunk.assert_in("SUBSXrr", &[0]);
    sunk.assert_says(&["SUBSXrr", "reads its flags"]);
}

#[test]
fn nothing_enters_a_loop() {
    let body = "
  bb.0:
    liveins: $x0
    successors: %bb.1(0.001), %bb.2
    %0:gpr64 = COPY $x0
    %1:gpr64 = ADDXri %0, 1
    CMPXri %0, 0
    BCC 0, %bb.1
    B %bb.2
  bb.1:
    successors: %bb.1(0.9), %bb.2
    STRX %1, %0, $noreg, 0
    CMPXri %0, 1
    BCC 0, %bb.1
    B %bb.2
  bb.2:
    RET";
    let sunk = Passed::new("machine-sink", body);
    sunk.assert_in("ADDXri", &[0]);
    sunk.assert_says(&["ADDXri", "in a loop"]);
}

#[test]
fn a_critical_edge_is_split_only_if_it_is_rare() {
    for (probability, block) in [(0.1, 3), (0.6, 0)] {
        let body = format!(
            "
  bb.0:
    liveins: $x0
    successors: %bb.2({probability}), %bb.1
    %0:gpr64 = COPY $x0
    %1:gpr64 = ADDXri %0, 1
    CMPXri %0, 0
    BCC 0, %bb.2
    B %bb.1
  bb.1:
    successors: %bb.2
    B %bb.2
  bb.2:
    %2:gpr64 = PHI %1, %bb.0, %0, %bb.1
    $x0 = COPY %2
    RET implicit $x0"
        );
        Passed::new("machine-sink", &body).assert_in("ADDXri", &[block]);
    }
}
