//! Turns the bitcode of one crate into objects. Each comes from the cache, from rcc, or else from
//! LLVM.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::BufWriter;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::llvm;
use crate::command::archive;
use crate::command::cache::{Cache, Entry, Key};
use crate::command::files::{self, Input};
use crate::command::report::{self, Failure, Outcome};
use crate::command::temporary::Temporary;
use crate::command::{batch, llvm_options, response};
use crate::compile::{Job, Log};
use crate::settings::{FileType, Relocation, Settings};
use crate::threads::Threads;

/// The kinds of files that the cache holds for a module.
const OBJECT: &str = "o";
const SPLIT_DWARF: &str = "dwo";
const OBJECT_BY_LLVM: &str = "llvm-o";
const REFUSAL: &str = "txt";

/// The environment variables in which a `BackEnd` passes through rustc to the linker. They are
/// private to one build of rcc.
const OPTIONS: &str = "RCC_PRIVATE_OPTIONS";
const LLD: &str = "RCC_PRIVATE_LLD";
const CACHE: &str = "RCC_PRIVATE_CACHE";
const DWO_FOLDER: &str = "RCC_PRIVATE_DWO_FOLDER";
const SHOWN_DWO_FOLDER: &str = "RCC_PRIVATE_SHOWN_DWO_FOLDER";

/// In an incremental build, the name of each object has a part of this length that changes with
/// each run of rustc.
const RUN_MARK_LENGTH: usize = 7;
const WRITE_BUFFER_SIZE: usize = 1 << 16;

#[derive(Clone, Default)]
pub struct BackEnd {
    /// The options, as llc spells them.
    pub options: Vec<OsString>,
    /// The `rust-lld` that compiles the modules that rcc refuses, if that is allowed.
    pub lld: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    /// With split debug information: the folder for its files, and the path by which the objects
    /// name that folder.
    pub dwo_folder: Option<(PathBuf, PathBuf)>,
}

struct Module<'a> {
    /// The name of the file, or of the archive's member.
    name: &'a str,
    /// The name that diagnostics show.
    title: String,
    bitcode: &'a [u8],
}

struct Object {
    contents: Contents,
    /// The name and the contents of the `.dwo` file.
    split_dwarf: Option<(String, Vec<u8>)>,
    /// Why rcc refused the module, if LLVM made the object.
    refusal: Option<String>,
}

enum Contents {
    Cached(Entry),
    /// A new object, and the file in the cache that now holds it, if there is one.
    Made(Vec<u8>, Option<PathBuf>),
}

/// What a file of bitcode, or an archive with bitcode, becomes.
pub struct Product<'a> {
    /// The members of the input, if it is an archive.
    members: Option<Vec<(String, &'a [u8])>>,
    /// One object for each module.
    objects: Vec<Object>,
    is_rust_library: bool,
}

pub struct Compiled<'a> {
    /// One product for each input.
    pub products: Vec<Product<'a>>,
    /// Why LLVM compiled some of the modules, if it did.
    pub refusal: Option<Failure>,
}

impl Contents {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Cached(entry) => &entry.bytes,
            Self::Made(bytes, _) => bytes,
        }
    }
}

impl Product<'_> {
    /// The file in the cache that is the whole product, if there is one.
    pub fn cached(&self) -> Option<&Path> {
        match &self
            .objects
            .first()
            .filter(|_| self.members.is_none())?
            .contents
        {
            Contents::Cached(entry) => Some(&entry.path),
            Contents::Made(_, path) => path.as_deref(),
        }
    }

    /// Writes the product. An edit leaves most of a large library as it was, so the objects go
    /// straight from the cache to the file.
    pub fn write(&self, path: &Path) -> Result<(), String> {
        let Some(members) = &self.members else {
            return files::write(Some(path), self.objects[0].contents.bytes());
        };
        let mut objects = self.objects.iter();
        let members = members
            .iter()
            .map(|(name, bytes)| match rcc_reader::is_bitcode(bytes) {
                true => (
                    &**name,
                    objects
                        .next()
                        .expect("each module has an object")
                        .contents
                        .bytes(),
                ),
                false => (&**name, *bytes),
            });
        // rustc looks for `.dwo` files in libraries when it packs a program's debug information.
        let dwo_files = self
            .objects
            .iter()
            .filter(|_| self.is_rust_library)
            .filter_map(|it| it.split_dwarf.as_ref());
        let members = members.chain(dwo_files.map(|(name, bytes)| (&**name, &**bytes)));
        let written =
            Temporary::file_in(path.parent().unwrap_or(path)).and_then(|(temporary, file)| {
                archive::write_to(
                    &mut BufWriter::with_capacity(WRITE_BUFFER_SIZE, file),
                    members,
                )?;
                // ext4 flushes a file to the disk at once if it replaces another, so the old one
                // goes first.
                drop(fs::remove_file(path));
                temporary.persist(path)
            });
        written.map_err(|error| format!("cannot write '{}': {error}", path.display()))
    }
}

impl Module<'_> {
    /// The name without its extension, and without the part that changes with each run of rustc.
    fn label(&self) -> String {
        let stem = Path::new(self.name)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        match stem.rsplitn(3, '.').collect::<Vec<_>>()[..] {
            ["rcgu", mark, start] if mark.len() == RUN_MARK_LENGTH && start.contains('.') => {
                format!("{start}.rcgu")
            }
            _ => stem.into_owned(),
        }
    }
}

/// The modules of an input. `members` are given if it is an archive.
fn modules_in<'a>(input: &'a Input, members: Option<&'a [(String, &'a [u8])]>) -> Vec<Module<'a>> {
    let Some(members) = members else {
        return vec![Module {
            name: &input.name,
            title: input.name.clone(),
            bitcode: input,
        }];
    };
    members
        .iter()
        .filter(|(_, bytes)| rcc_reader::is_bitcode(bytes))
        .map(|(name, bitcode)| Module {
            name,
            title: format!("{}({name})", input.name),
            bitcode,
        })
        .collect()
}

impl BackEnd {
    pub fn variables(&self) -> [(&'static str, OsString); 5] {
        let (dwo_folder, shown_dwo_folder) = self.dwo_folder.clone().unwrap_or_default();
        [
            (OPTIONS, OsString::from_vec(response::join(&self.options))),
            (LLD, self.lld.clone().unwrap_or_default().into()),
            (CACHE, self.cache.clone().unwrap_or_default().into()),
            (DWO_FOLDER, dwo_folder.into()),
            (SHOWN_DWO_FOLDER, shown_dwo_folder.into()),
        ]
    }

    pub fn from_variables() -> Self {
        let value = |name| env::var_os(name).unwrap_or_default();
        let path = |name| Some(PathBuf::from(value(name))).filter(|path| path != "");
        Self {
            options: response::split(value(OPTIONS).as_bytes()),
            lld: path(LLD),
            cache: path(CACHE),
            dwo_folder: path(DWO_FOLDER).map(|folder| (folder, value(SHOWN_DWO_FOLDER).into())),
        }
    }

    fn settings(&self, file_type: FileType) -> Outcome<Settings> {
        let settings = llvm_options::settings(self.options.clone())?;
        Ok(Settings {
            filetype: Some(file_type),
            relocation_model: Some(Relocation::AsModuleSays),
            ..settings
        })
    }

    pub fn assembly_text(&self, module: &Input, threads: &Threads) -> Outcome<Vec<u8>> {
        let compiled =
            Job::new(&self.settings(FileType::Asm)?, threads).compile(module, &mut Log::default());
        compiled.map_err(|errors| Failure::in_file(errors, &module.name, module, true))
    }

    /// Compiles the inputs, each of which is a module or an archive.
    pub fn compile<'a>(&self, inputs: &'a [Input], threads: &Threads) -> Outcome<Compiled<'a>> {
        let unpack = |input: &'a Input| {
            archive::is_archive(input).then(|| archive::members(&input.name, input))
        };
        let archives = inputs
            .iter()
            .map(|input| unpack(input).transpose())
            .collect::<Result<Vec<_>, _>>()?;
        let mut modules = Vec::new();
        let mut counts = Vec::new();
        for (input, members) in inputs.iter().zip(&archives) {
            let earlier = modules.len();
            modules.extend(modules_in(input, members.as_deref()));
            counts.push(modules.len() - earlier);
        }
        let objects = self.compile_modules(&modules, threads)?;
        let refusal = objects
            .iter()
            .find_map(|object| object.refusal.clone())
            .map(|text| Failure { text, status: 1 });

        let mut objects = objects.into_iter();
        let products = inputs
            .iter()
            .zip(archives)
            .zip(counts)
            .map(|((input, members), count)| Product {
                members,
                objects: objects.by_ref().take(count).collect(),
                is_rust_library: input.name.ends_with(".rlib"),
            });
        Ok(Compiled {
            products: products.collect(),
            refusal,
        })
    }

    fn compile_modules(&self, modules: &[Module], threads: &Threads) -> Outcome<Vec<Object>> {
        let settings = self.settings(FileType::Obj)?;
        // A build does not fail because its cache cannot be opened.
        let cache = self
            .cache
            .clone()
            .and_then(|folder| Cache::open(folder).ok());
        let sizes: Vec<_> = modules.iter().map(|module| module.bitcode.len()).collect();
        let objects = batch::share(threads, &sizes, |index| {
            self.object(
                &modules[index],
                Job::new(&settings, threads),
                cache.as_ref(),
            )
        });
        let objects = objects.into_iter().collect::<Outcome<Vec<_>>>()?;
        if let Some(cache) = cache {
            cache.prune();
        }
        Ok(objects)
    }

    fn object(&self, module: &Module, job: Job, cache: Option<&Cache>) -> Outcome<Object> {
        let label = module.label();
        let dwo_name = format!("{label}.dwo");
        let mut settings = job.settings.clone();
        if let Some((folder, shown_folder)) = &self.dwo_folder {
            settings.split_dwarf_file = Some(shown_folder.join(&dwo_name));
            settings.split_dwarf_output = Some(folder.join(&dwo_name));
        }
        let slot = cache.map(|cache| (cache, cache.key(&label, module.bitcode, &settings)));
        let slot = slot.as_ref().map(|(cache, key)| (*cache, key));
        let object = match slot.and_then(|slot| self.cached_object(slot, &dwo_name)) {
            Some(object) => object,
            None => self.make(
                module,
                Job {
                    settings: &settings,
                    ..job
                },
                slot,
                &dwo_name,
            )?,
        };
        if let Some((path, (_, dwo))) = settings
            .split_dwarf_output
            .as_ref()
            .zip(object.split_dwarf.as_ref())
            && files::read(Some(path)).map_or(true, |present| *present != **dwo)
        {
            files::write(Some(path), dwo)?;
        }
        Ok(object)
    }

    fn cached_object(&self, (cache, key): (&Cache, &Key), dwo_name: &str) -> Option<Object> {
        if let Some(entry) = cache.get(key, OBJECT) {
            let dwo = if self.dwo_folder.is_some() {
                cache.get(key, SPLIT_DWARF)?.bytes.to_vec()
            } else {
                Vec::new()
            };
            let split_dwarf = (!dwo.is_empty()).then(|| (dwo_name.into(), dwo));
            return Some(Object {
                contents: Contents::Cached(entry),
                split_dwarf,
                refusal: None,
            });
        }
        self.lld.as_ref()?;
        let refusal = String::from_utf8_lossy(&cache.get(key, REFUSAL)?.bytes).into_owned();
        let contents = Contents::Cached(cache.get(key, OBJECT_BY_LLVM)?);
        Some(Object {
            contents,
            split_dwarf: None,
            refusal: Some(refusal),
        })
    }

    fn make(
        &self,
        module: &Module,
        job: Job,
        slot: Option<(&Cache, &Key)>,
        dwo_name: &str,
    ) -> Outcome<Object> {
        let mut log = Log::default();
        let compiled = job.compile(module.bitcode, &mut log);
        // An object that depends on other files is not cached.
        let slot = slot.filter(|_| !log.has_included_files);
        let keep = |kind: &str, bytes: &[u8]| {
            slot.and_then(|(cache, key)| cache.put(key, kind, bytes).ok())
        };
        let kept = |kind: &str, bytes: Vec<u8>| {
            let path = keep(kind, &bytes);
            Contents::Made(bytes, path)
        };
        match compiled {
            Ok(bytes) => {
                report::print_log(&log, &module.title, module.bitcode);
                if self.dwo_folder.is_some() {
                    keep(SPLIT_DWARF, log.split_dwarf.as_deref().unwrap_or_default());
                }
                let split_dwarf = log.split_dwarf.map(|bytes| (dwo_name.into(), bytes));
                Ok(Object {
                    contents: kept(OBJECT, bytes),
                    split_dwarf,
                    refusal: None,
                })
            }
            Err(errors) => {
                let failure = Failure::in_file(errors, &module.title, module.bitcode, false);

                let by_llvm = self
                    .lld
                    .as_ref()
                    .and_then(|lld| llvm::compile(lld, module.bitcode, job.settings));
                let Some(bytes) = by_llvm else {
                    return Err(failure);
                };
                let refusal = failure.text.replace(&format!("{}: ", module.title), "");
                keep(REFUSAL, refusal.as_bytes());
                Ok(Object {
                    contents: kept(OBJECT_BY_LLVM, bytes),
                    split_dwarf: None,
                    refusal: Some(refusal),
                })
            }
        }
    }
}
