//! Programs that boot on a bare machine.

use rcc_testsuite::systems::machine;
use rcc_testsuite::{PLATFORMS, Platform, Scratch, Tool, rcc, suite_path};

const SECONDS: u32 = 60;
const FIRST_LINE: &str = "1122334455667786 1b 5 6 0 1258f60bbc2975b 1 0 2\n";

fn boot(platform: Platform, flags: &str, [start, load]: [&str; 2], rest: &str) {
    for level in ["-O0", "-O2"] {
        let scratch = Scratch::default();
        rcc()
            .args([
                "cc",
                "clang-22",
                &format!("--target={}-none-elf", platform.name),
            ])
            .args([
                level,
                "-c",
                "-ffreestanding",
                "-fno-pic",
                "-mgeneral-regs-only",
            ])
            .args(flags.split(' '))
            .args(["main", platform.name].map(|it| suite_path(&format!("firmware/{it}.c"))))
            .directory(scratch.folder())
            .run_silently();
        let image = scratch.path("image");
        Tool::new("ld.lld-22")
            .args([
                format!("--defsym=START={start}"),
                format!("--defsym=LOAD={load}"),
                "-T".into(),
            ])
            .arg(suite_path("firmware/layout.ld"))
            .args(["main", platform.name].map(|it| scratch.path(&format!("{it}.o"))))
            .output(&image)
            .run_silently();
        assert_eq!(
            machine(platform, &image, SECONDS).run(),
            [FIRST_LINE, rest].concat(),
            "{level}"
        );
    }
}

#[test]
fn a_kernel_takes_interrupts_on_x86_64() {
    let flags = "-mcmodel=kernel -mno-red-zone -mstack-alignment=8 -mretpoline -mharden-sls=all -fsanitize=kcfi";
    boot(
        PLATFORMS[0],
        flags,
        ["0xffffffff80100000", "0x100000"],
        "code 120\n10 120 6 7 8 b\n",
    );
}

#[test]
fn firmware_runs_before_its_mmu_on_aarch64() {
    let flags = "-mcmodel=tiny -mstrict-align -mtp=el1 -ffixed-x18 -ffixed-x20 -fsanitize=shadow-call-stack,kcfi -mharden-sls=all";
    boot(PLATFORMS[1], flags, ["0x40200000"; 2], "18 3 55\n");
}
