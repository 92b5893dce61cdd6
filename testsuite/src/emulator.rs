//! Runs x86-64 programs that need AVX-512 on hosts that lack it. QEMU has none, so this uses bochs's
//! Tiger Lake, with `emulator/kernel.s` in place of firmware and an operating system.
//!
//! A program must be linked with `-static`. It has no files, no clock, no threads and no signals.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use goblin::elf::Elf;
use goblin::elf::program_header::PT_LOAD;

use crate::{Finished, PLATFORMS, Scratch, Tool, cache, suite_path};

/// The features of the emulated processor that QEMU lacks, by their names in LLVM.
pub const EMULATED_FEATURES: &[&str] = &[
    "avx512f",
    "avx512vl",
    "avx512bw",
    "avx512dq",
    "avx512cd",
    "avx512ifma",
    "avx512vnni",
    "avx512vbmi",
    "avx512vbmi2",
    "avx512bitalg",
    "avx512vpopcntdq",
    "gfni",
    "vaes",
    "vpclmulqdq",
    "sha",
];

// These agree with the kernel.
const PAGE: usize = 4096;
const PROGRAM: u64 = 0x40_0000;
const FIRST_PAGE: u64 = 0x3fff_f000;
const MEGABYTES: u32 = 1024;
const MARK: &[u8] = b"rcc>";

const HEADS: usize = 16;
const SECTORS_IN_TRACK: usize = 63;
const CYLINDER_BYTES: usize = HEADS * SECTORS_IN_TRACK * 512;

// The types of the entries of the auxiliary vector.
const AT_PHDR: u64 = 3;
const AT_PHNUM: u64 = 5;
const AT_PAGESZ: u64 = 6;
const AT_RANDOM: u64 = 25;

static FIRMWARE: LazyLock<PathBuf> = LazyLock::new(|| {
    let x86 = PLATFORMS[0];
    let scratch = Scratch::default();
    let [object, image] = ["kernel.o", "kernel.rom"].map(|name| scratch.path(name));
    let source = suite_path("emulator/kernel.s");
    x86.gnu("as").arg(source).output(&object).run_silently();
    let copy = x86.gnu("objcopy").args(["-Obinary", "-j.text"]);
    copy.args([&object, &image]).run_silently();
    // Another process may be reading the file, so it is replaced in one step.
    fs::create_dir_all(cache()).unwrap();
    let file = tempfile::NamedTempFile::new_in(cache()).unwrap();
    fs::copy(image, &file).unwrap();
    file.persist(cache().join("kernel.rom")).unwrap();
    cache().join("kernel.rom")
});

/// Whether the host is an x86-64 processor with all of `EMULATED_FEATURES`.
fn host_has_features() -> bool {
    let description = fs::read_to_string("/proc/cpuinfo")
        .unwrap()
        .replace('_', "");
    let flags: Vec<_> = description.split_whitespace().collect();
    let has = |name: &&str| flags.contains(if *name == "sha" { &"shani" } else { name });
    EMULATED_FEATURES.iter().all(has)
}

/// Runs a static program natively if the host has the emulator's features, and else in the emulator.
#[track_caller]
pub fn run_with_avx512(program: &Path, arguments: &[&str], seconds: u32) -> Finished {
    match host_has_features() {
        true => Tool::within(program, seconds).args(arguments).attempt(),
        false => emulate(program, arguments, seconds),
    }
}

/// An exception gives the exit status 128 plus its number, which is 134 for an unknown instruction.
#[track_caller]
pub fn emulate(program: &Path, arguments: &[&str], seconds: u32) -> Finished {
    let scratch = Scratch::default();
    let disk = disk_image(&fs::read(program).unwrap(), arguments);
    scratch.write("bochsrc", configuration(disk.len() / CYLINDER_BYTES));
    scratch.write("disk", disk);
    scratch.write("commands", "continue\nquit\n");
    let bochs = Tool::new("timeout").args(["-sKILL", &seconds.to_string(), "bochs-bin"]);
    let mut finished = (bochs.args(["-q", "-f", "bochsrc", "-rc", "commands"]))
        .variable("TERM", "vt100")
        .directory(scratch.folder())
        .attempt();
    read_messages(&mut finished);
    finished
}

fn configuration(cylinders: usize) -> String {
    let firmware = FIRMWARE.display();
    format!(
        "display_library: term
        romimage: file=\"{firmware}\"
        cpu: model=tigerlake, reset_on_triple_fault=0
        memory: guest={MEGABYTES}, host={MEGABYTES}
        ata0-master: type=disk, path=disk, cylinders={cylinders}, heads={HEADS}, spt={SECTORS_IN_TRACK}
        boot: disk
        port_e9_hack: enabled=1
        speaker: enabled=0
        sound: driver=dummy
        log: log
        panic: action=fatal
        "
    )
}

/// The top page of the stack, and then the program as it lies in memory.
fn disk_image(file: &[u8], arguments: &[&str]) -> Vec<u8> {
    let elf = Elf::parse(file).unwrap();
    assert!(
        !elf.is_lib && elf.interpreter.is_none(),
        "the program must be static"
    );
    let mut disk = vec![0; PAGE];
    let mut end = 0;
    for segment in elf.program_headers.iter().filter(|it| it.p_type == PT_LOAD) {
        disk.resize(PAGE + (segment.p_vaddr - PROGRAM) as usize, 0);
        disk.extend(&file[segment.file_range()]);
        end = segment.p_vaddr + segment.p_memsz;
    }
    let pages = disk.len().div_ceil(PAGE) as u64;
    let footer = [
        FIRST_PAGE,
        elf.entry,
        end.next_multiple_of(PAGE as u64),
        pages,
    ];
    let footer = footer.map(u64::to_le_bytes).concat();
    let stack = initial_stack(&elf, arguments);
    disk[..stack.len()].copy_from_slice(&stack);
    disk[PAGE - footer.len()..PAGE].copy_from_slice(&footer);
    disk.resize((disk.len() + PAGE).next_multiple_of(CYLINDER_BYTES), 0);
    disk
}

/// The arguments, an empty environment and the auxiliary vector, and then the arguments' text.
fn initial_stack(elf: &Elf, arguments: &[&str]) -> Vec<u8> {
    const TEXT_OFFSET: usize = PAGE / 4;
    let mut words = vec![1 + arguments.len() as u64];
    let mut text = Vec::new();
    for argument in ["program"].iter().chain(arguments) {
        words.push(FIRST_PAGE + (TEXT_OFFSET + text.len()) as u64);
        text.extend(argument.bytes().chain([0]));
    }
    let auxiliary = [
        [AT_PHDR, PROGRAM + elf.header.e_phoff],
        [AT_PHNUM, elf.header.e_phnum.into()],
        [AT_PAGESZ, PAGE as u64],
        [AT_RANDOM, PROGRAM],
    ];
    words.extend([0, 0].iter().chain(auxiliary.as_flattened()));
    let mut stack: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
    stack.resize(TEXT_OFFSET, 0);
    stack.extend(text);
    stack
}

/// Replaces the emulator's output and status by those of the program.
fn read_messages(finished: &mut Finished) {
    let printed = std::mem::take(&mut finished.stdout);
    let own_errors = std::mem::take(&mut finished.stderr);
    finished.code = None;
    let mut rest = &printed[..];
    while let Some(start) = rest.windows(MARK.len()).position(|it| it == MARK)
        && let Some((&[descriptor, ref length @ ..], after)) =
            rest[start + MARK.len()..].split_first_chunk::<5>()
    {
        let length = u32::from_le_bytes(*length);
        let (message, after) = after.split_at(after.len().min(length as usize));
        match descriptor {
            0 => return finished.code = Some(length as i32),
            1 => finished.stdout.extend(message),
            _ => finished.stderr += &String::from_utf8_lossy(message),
        }
        rest = after;
    }
    finished.stderr += &format!("the program did not end, and bochs said:\n{own_errors}");
}

/// Runs an AArch64 program with vectors of `vscale` times 128 bits, which no host can promise.
pub fn run_with_sve(program: &Path, vscale: u32, seconds: impl ToString) -> Tool {
    let platform = crate::PLATFORMS[1];
    let cpu = format!("max,sme=off,sve-default-vector-length={}", 16 * vscale);
    Tool::within(platform.emulator(), seconds)
        .args(["-cpu", &cpu, "-L"])
        .arg(platform.system_root())
        .arg(program)
}
