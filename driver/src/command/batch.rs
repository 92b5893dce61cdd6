//! Compiles many files and archive members in parallel.

use std::cmp::Reverse;
use std::path::Path;

use super::archive::{self, Member};
use super::files::Input;
use super::report::{self, Failure, Outcome, Progress};
use crate::compile::{Job, Log};
use crate::threads::Threads;
use crate::timing::Timings;

/// A smaller module gains too little from having all threads to itself.
const MIN_BYTES_FOR_ALL_THREADS: usize = 1 << 20;
/// Work with this many modules, or this many bytes, takes long enough to show its progress.
const LONG_WORK_MODULES: usize = 32;
const LONG_WORK_BYTES: usize = 8 << 20;

pub struct Batch<'a> {
    pub job: Job<'a>,
}

/// What an input becomes: one object for a file, and one for each member of an archive.
pub struct Product {
    pub is_archive: bool,
    /// Whether there was nothing to compile.
    pub is_unchanged: bool,
    pub members: Vec<Member>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Module,
    Assembly,
    /// An object, or any other member of an archive that is kept as it is.
    Finished,
}

struct Unit<'a> {
    /// The name that diagnostics show.
    title: String,
    kind: Kind,
    source: &'a [u8],
}

fn has_extension(name: &str, extension: &str) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|found| found == extension)
}

/// The name of the object that takes the place of a file in an archive.
fn object_name(name: &str, kind: Kind) -> String {
    let path = Path::new(Path::new(name).file_name().unwrap_or(name.as_ref()));
    match kind {
        Kind::Finished => path.display().to_string(),
        _ => path.with_extension("o").display().to_string(),
    }
}

impl<'a> Unit<'a> {
    fn of_file(input: &'a Input) -> Self {
        let kind = match &input[..] {
            [0x7f, b'E', b'L', b'F', ..] => Kind::Finished,
            _ if has_extension(&input.name, "s") => Kind::Assembly,
            _ => Kind::Module,
        };
        Self {
            title: input.name.clone(),
            kind,
            source: input,
        }
    }

    fn of_member(archive: &Input, member: &'a Member) -> Self {
        let is_module = rcc_reader::is_bitcode(&member.bytes) || has_extension(&member.name, "ll");
        let kind = if is_module {
            Kind::Module
        } else {
            Kind::Finished
        };
        Self {
            title: format!("{}({})", archive.name, member.name),
            kind,
            source: &member.bytes,
        }
    }
}

impl Product {
    /// The contents of the file that stands for the input.
    pub fn into_bytes(mut self) -> Result<Vec<u8>, String> {
        match self.is_archive {
            true => archive::write(&self.members),
            false => Ok(self.members.swap_remove(0).bytes),
        }
    }
}

impl Batch<'_> {
    /// Compiles all inputs, and reports the errors of all of them in their order.
    pub fn compile(&self, inputs: &[Input], timings: &mut Timings) -> Outcome<Vec<Product>> {
        let unpack = |input: &Input| {
            archive::is_archive(input)
                .then(|| archive::read(&input.name, input))
                .transpose()
        };
        let archives = inputs.iter().map(unpack).collect::<Result<Vec<_>, _>>()?;
        let mut units = Vec::new();
        let mut names = Vec::new();
        for (input, archive) in inputs.iter().zip(&archives) {
            if archive.is_none() {
                units.push(Unit::of_file(input));
                names.push(&input.name);
            }
            for member in archive.iter().flatten() {
                units.push(Unit::of_member(input, member));
                names.push(&member.name);
            }
        }
        let mut members = self.compile_members(&units, names, timings)?.into_iter();
        let mut units = units.iter();
        let product = |archive: &Option<Vec<Member>>| {
            let count = archive.as_ref().map_or(1, Vec::len);
            let compiled = units
                .by_ref()
                .take(count)
                .filter(|unit| unit.kind != Kind::Finished)
                .count();
            Product {
                is_archive: archive.is_some(),
                is_unchanged: compiled == 0,
                members: members.by_ref().take(count).collect(),
            }
        };
        Ok(archives.iter().map(product).collect())
    }

    /// Compiles each unit to a member that is named after the corresponding one of `names`.
    fn compile_members(
        &self,
        units: &[Unit],
        names: Vec<&String>,
        timings: &mut Timings,
    ) -> Outcome<Vec<Member>> {
        let mut members = Vec::new();
        let mut errors = String::new();
        for ((unit, name), (outcome, log)) in units.iter().zip(names).zip(self.compile_units(units))
        {
            report::print_log(&log, &unit.title, unit.source);
            timings.join(log.timings);
            match outcome {
                Ok(bytes) => members.push(Member {
                    name: object_name(name, unit.kind),
                    bytes,
                }),
                Err(failure) => errors += &failure.text,
            }
        }
        if errors.is_empty() {
            Ok(members)
        } else {
            Err(Failure {
                text: errors,
                status: 1,
            })
        }
    }

    fn compile_units(&self, units: &[Unit]) -> Vec<(Outcome<Vec<u8>>, Log)> {
        let size = |unit: &Unit| {
            if unit.kind == Kind::Finished {
                0
            } else {
                unit.source.len()
            }
        };
        share(
            self.job.threads,
            &units.iter().map(size).collect::<Vec<_>>(),
            |index| {
                let mut log = Log::default();
                (self.compile_unit(&units[index], &mut log), log)
            },
        )
    }

    fn compile_unit(
        &self,
        Unit {
            title,
            kind,
            source,
        }: &Unit,
        log: &mut Log,
    ) -> Outcome<Vec<u8>> {
        let fail = |errors| Failure::in_file(errors, title, source, false);
        match kind {
            Kind::Finished => Ok(source.to_vec()),
            Kind::Assembly => self.job.assemble(title, source, log).map_err(fail),
            Kind::Module => self.job.compile(source, log).map_err(fail),
        }
    }
}

/// Calls `work` with each index of `sizes`, and returns the results in that order. `sizes` are
/// those of the modules, in bytes.
///
/// A module that is more than one thread's share of the work gets all threads. The others get one
/// thread each, largest first.
pub fn share<T: Send>(
    threads: &Threads,
    sizes: &[usize],
    work: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|&index| Reverse(sizes[index]));
    let count = order.partition_point(|&index| sizes[index] > 0);
    let total: usize = sizes.iter().sum();
    let is_long = count > 1 && (count >= LONG_WORK_MODULES || total >= LONG_WORK_BYTES);
    let progress = is_long.then(|| Progress::start(count)).flatten();
    let step = |done: &mut Vec<_>, &index: &usize| {
        done.push((index, work(index)));
        if let Some(progress) = &progress
            && sizes[index] > 0
        {
            progress.step();
        }
    };
    let fair_share = MIN_BYTES_FOR_ALL_THREADS.max(total / threads.limit());
    let (large, small) = order.split_at(order.partition_point(|&index| sizes[index] > fair_share));
    let mut done = Vec::new();
    for index in large.iter() {
        step(&mut done, index);
    }
    done.extend(
        threads
            .share(small, count - large.len(), step)
            .into_iter()
            .flatten(),
    );
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
