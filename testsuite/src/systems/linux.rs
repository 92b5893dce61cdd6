//! Builds Linux, checks who made its objects, and boots it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use goblin::elf::Elf;
use goblin::elf::header::{EI_CLASS, ELFCLASS32};

use super::musl::Musl;
use super::{fresh_folder, machine, make};
use crate::packages::fetch_kernel;
use crate::{Finished, Platform, Tool, suite_path};

const PACKAGE: &str = "linux-source-6.12";
const BOOT_SECONDS: u32 = 600;
/// The folders of the programs that run on the host, during the build.
const HOST_FOLDERS: [&str; 2] = ["scripts", "tools"];
const MODULES: [&str; 2] = ["fs/ext2/ext2.ko", "lib/test_list_sort.ko"];
/// The kernel prints one of these when something is amiss, even if it goes on.
const ALARMS: [&str; 7] = [
    "not ok ",
    "WARNING:",
    "BUG:",
    "Oops",
    "CFI failure",
    "Kernel panic",
    "FAILED",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Configuration {
    /// tinyconfig, with the fragments in `testsuite/kernel/`.
    Bootable,
    Default,
}

pub struct Kernel {
    platform: Platform,
    folder: PathBuf,
    /// The value of `CC`.
    compiler: String,
}

impl Kernel {
    /// `name` tells this build from the others of the same target.
    pub fn configure(
        platform: Platform,
        name: &str,
        compiler: &str,
        configuration: Configuration,
    ) -> Self {
        let folder = fresh_folder(&format!("linux-{}-{name}", platform.name));
        let kernel = Self {
            platform,
            folder,
            compiler: compiler.into(),
        };
        if configuration == Configuration::Default {
            kernel.make().arg("defconfig").run();
            return kernel;
        }
        let fragment =
            |name| fs::read_to_string(suite_path(&format!("kernel/{name}.config"))).unwrap();
        let wanted = fragment("common") + &fragment(platform.name);
        let file = kernel.folder.join(".config");
        kernel.make().arg("tinyconfig").run();
        fs::write(&file, fs::read_to_string(&file).unwrap() + &wanted).unwrap();
        kernel.make().arg("olddefconfig").run();
        let settled = fs::read_to_string(&file).unwrap();
        for line in wanted.lines().filter(|line| line.starts_with("CONFIG_")) {
            assert!(
                settled.lines().any(|it| it == line),
                "the configuration lacks {line}"
            );
        }
        kernel
    }

    /// LLVM may take what rcc refuses. `assert_made_by` checks what that was.
    fn make(&self) -> Tool {
        make(&fetch_kernel(PACKAGE))
            .with_fallback()
            .args([
                format!("O={}", self.folder.display()),
                format!("CC={}", self.compiler),
            ])
            .args([
                &format!("ARCH={}", self.architecture().0),
                "LLVM=-22",
                "HOSTCC=gcc",
            ])
    }

    /// The kernel's name for the target, and the image that boots.
    fn architecture(&self) -> (&'static str, &'static str) {
        match self.platform.name {
            "x86_64" => ("x86", "bzImage"),
            _ => ("arm64", "Image"),
        }
    }

    pub fn build(&self) -> Finished {
        self.make()
            .args([self.architecture().1, "modules"])
            .finish()
    }

    /// The size of all code but that of modules, without the padding that the last link adds.
    pub fn text_bytes(&self) -> u64 {
        let bytes = fs::read(self.folder.join("vmlinux.o")).unwrap();
        let sections = Elf::parse(&bytes).unwrap().section_headers;
        sections
            .iter()
            .filter(|it| it.is_executable())
            .map(|it| it.sh_size)
            .sum()
    }

    /// Checks that LLVM has made no object but those of 16-bit and 32-bit C. Returns the last line of
    /// rcc's report.
    pub fn assert_made_by(&self, rcc: &Path) -> String {
        let report = Tool::new(rcc)
            .args(["report", "."])
            .directory(&self.folder)
            .run();
        let others = report
            .lines()
            .filter_map(|line| line.strip_prefix("not rcc")?.split_whitespace().next());
        // The members of the kernel's archives are listed as files too.
        let strays: Vec<_> = others
            .filter(|it| !it.ends_with(')'))
            .filter(|it| !self.may_be_foreign(Path::new(it)))
            .collect();
        assert!(strays.is_empty(), "rcc has not made {strays:?}");
        report.lines().last().unwrap().into()
    }

    /// The build keeps the command for each object beside it.
    fn may_be_foreign(&self, object: &Path) -> bool {
        if object
            .iter()
            .any(|part| HOST_FOLDERS.iter().any(|&it| it == part))
        {
            return true;
        }
        let object = self.folder.join(object);
        let record = format!(".{}.cmd", object.file_name().unwrap().display());
        let command = fs::read_to_string(object.with_file_name(record)).unwrap_or_default();
        let is_c = command
            .lines()
            .any(|line| line.starts_with("source_") && line.ends_with(".c"));
        let is_narrow_c = is_c && fs::read(&object).unwrap()[EI_CLASS] == ELFCLASS32;
        is_narrow_c || !command.is_empty() && !command.contains(&self.compiler)
    }

    /// Boots with `testsuite/kernel/init.c`, checks what the kernel prints, and returns that.
    pub fn boot(&self, musl: &Musl) -> String {
        let (architecture, image) = self.architecture();
        let image = self
            .folder
            .join(format!("arch/{architecture}/boot/{image}"));
        let console = if architecture == "x86" {
            "ttyS0"
        } else {
            "ttyAMA0"
        };
        let mut qemu = machine(self.platform, &image, BOOT_SECONDS)
            .args([
                "-smp",
                "2,sockets=2",
                "-append",
                &format!("console={console} panic=-1 reboot=t"),
                "-initrd",
            ])
            .arg(self.initial_files(musl));
        let printed = String::from_utf8_lossy(&qemu.attempt().stdout).replace('\r', "");
        let log = self.folder.join("console.log");
        fs::write(&log, &printed).unwrap();
        let alarm = printed
            .lines()
            .find(|line| ALARMS.iter().any(|it| line.contains(it)));
        assert_eq!(alarm, None, "see {}", log.display());
        assert!(
            printed.contains("init: all passed"),
            "init has not finished; see {}",
            log.display()
        );
        printed
    }

    /// The archive from which the kernel makes its root.
    fn initial_files(&self, musl: &Musl) -> PathBuf {
        let [init, disk, list, archive] =
            ["our-init", "disk", "initrd.list", "initrd"].map(|it| self.folder.join(it));
        musl.compile(&suite_path("kernel/init.c"), &init);
        Tool::new("/sbin/mke2fs")
            .args(["-q", "-F", "-t", "ext2"])
            .arg(&disk)
            .arg("1M")
            .run();
        let mut lines = ["dev", "mnt", "sys"]
            .map(|it| format!("dir /{it} 755 0 0\n"))
            .concat();
        lines += "nod /dev/console 600 0 0 c 5 1\nfile /init our-init 755 0 0\nfile /disk disk 644 0 0\n";
        for module in MODULES {
            lines += &format!(
                "file /{} {module} 644 0 0\n",
                module.rsplit('/').next().unwrap()
            );
        }
        fs::write(&list, lines).unwrap();
        let packer = Tool::new(self.folder.join("usr/gen_init_cpio")).directory(&self.folder);
        fs::write(&archive, packer.arg(list).finish().stdout).unwrap();
        archive
    }
}

/// What objtool has said during a build, without the offsets.
pub fn complaints(build: &Finished) -> BTreeSet<String> {
    let without_offsets = |line: &str| {
        let mut parts = line.split("+0x");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |text, part| {
            text + part.trim_start_matches(|it: char| it.is_ascii_hexdigit())
        })
    };
    let lines = build
        .stderr
        .lines()
        .filter(|line| line.contains("objtool:"));
    lines.map(without_offsets).collect()
}
