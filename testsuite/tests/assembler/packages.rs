//! A quick sample of `scripts/check-assembler`.

use rcc_testsuite::packages::PACKAGES;

#[test]
fn hand_written_sources_of_libffi_and_x264_agree() {
    for name in ["libffi", "x264"] {
        let package = PACKAGES.iter().find(|it| it.name == name).unwrap();
        for &machine in package.machines {
            let report = package.compare(machine);
            assert!(report.compared > 0);
            assert_eq!([report.differences, report.refusals].concat(), [""; 0]);
        }
    }
}
