//! Builds Linux and musl through rcc, and boots them.

use std::path::Path;

use clap::Parser;
use rcc_testsuite::systems::linux::{Configuration, Kernel, complaints};
use rcc_testsuite::systems::musl::Musl;
use rcc_testsuite::{Finished, PLATFORMS, Platform, build_rcc};

/// How many suites the configuration has, built in or as modules.
const KUNIT_SUITES: usize = 12;

/// Builds Debian's Linux 6.12 and musl through rcc, and boots them under QEMU.
#[derive(Parser)]
#[command(name = "scripts/check-kernel")]
struct Arguments {
    /// Build only for this target
    #[arg(long, value_parser = PLATFORMS.map(|platform| platform.name))]
    target: Option<String>,
    /// Build all of defconfig instead, and do not boot it
    #[arg(long)]
    defconfig: bool,
    /// Build with clang alone too, and print its time and size
    #[arg(long)]
    compare: bool,
    /// Keep clang's IR in ccache, which makes later runs quick and all times meaningless
    #[arg(long)]
    ccache: bool,
}

impl Arguments {
    fn build(&self, platform: Platform, name: &str, launcher: &str) -> (Kernel, Finished) {
        let (configuration, suffix) = match self.defconfig {
            true => (Configuration::Default, "-defconfig"),
            false => (Configuration::Bootable, ""),
        };
        let compiler = [
            launcher,
            if self.ccache { "ccache " } else { "" },
            "clang-22",
        ]
        .concat();
        let kernel =
            Kernel::configure(platform, &[name, suffix].concat(), &compiler, configuration);
        let build = kernel.build();
        println!(
            "{} by {name}: {:.0} s, {:.0} s of CPU time, {} bytes of text",
            platform.name,
            build.wall_time.as_secs_f64(),
            build.cpu_time.as_secs_f64(),
            kernel.text_bytes()
        );
        (kernel, build)
    }

    fn check(&self, platform: Platform, rcc: &Path) {
        let (kernel, build) = self.build(platform, "rcc", &format!("{} cc ", rcc.display()));
        println!("{}", kernel.assert_made_by(rcc));
        if !self.defconfig {
            let printed = kernel.boot(&Musl::build(rcc, platform));
            let suites = printed
                .lines()
                .filter(|line| line.starts_with("ok "))
                .count();
            assert!(
                suites >= KUNIT_SUITES,
                "only {suites} KUnit suites have run"
            );
            println!("it boots, and passes init's checks and {suites} KUnit suites");
        }
        let ours = complaints(&build);
        ours.iter().for_each(|complaint| println!("{complaint}"));
        if self.compare || !ours.is_empty() {
            let added = &ours - &complaints(&self.build(platform, "clang", "").1);
            assert!(
                added.is_empty(),
                "objtool says of rcc's build alone: {added:#?}"
            );
        }
    }
}

fn main() {
    let arguments = Arguments::parse();
    let rcc = build_rcc("release");
    for platform in PLATFORMS {
        if arguments
            .target
            .as_ref()
            .is_none_or(|name| name == platform.name)
        {
            arguments.check(platform, &rcc);
        }
    }
}
