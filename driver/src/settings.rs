//! Everything besides the module that decides what is made of it, with the option of llc that sets
//! each.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use rcc_assembler::LlvmTarget;
use rcc_codegen::target::Dialect;
use rcc_codegen::{Definition, Options, Plan, RelocationModel};
use rcc_ir::{CodeModel, FramePointer, Module};
use rcc_objwriter::Compression;
use rcc_reader::UnknownNames;

use crate::targets;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum FileType {
    Asm,
    Obj,
    Null,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Relocation {
    Static,
    Pic,
    DynamicNoPic,
    // As the front end was told: static, unless the module's flags say otherwise.
    #[value(skip)]
    AsModuleSays,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum FramePolicy {
    All,
    NonLeaf,
    None,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum DebugCompression {
    None,
    Zlib,
    Zstd,
}

#[derive(Args, Clone, Debug, Default)]
#[group(skip)]
pub struct Settings {
    /// What to write [default: obj if the output ends in .o or .a, else asm]
    #[arg(long, value_name = "TYPE")]
    pub filetype: Option<FileType>,
    /// 0 compiles fastest; 1, 2 and 3 optimise [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=3))]
    pub level: Option<u8>,
    /// Optimise the IR first, in place of LLVM's opt
    #[arg(long)]
    pub optimize_ir: bool,
    /// Let the optimiser take only this many steps, and print the last
    #[arg(long, value_name = "STEPS", requires = "optimize_ir")]
    pub opt_bisect_limit: Option<u64>,
    /// Where .include and .incbin look
    #[arg(short = 'I', value_name = "FOLDER")]
    pub include_folders: Vec<PathBuf>,

    /// The architecture, whatever the triple says; --version lists them
    #[arg(long, value_name = "NAME")]
    pub march: Option<String>,
    /// The triple, in place of the module's
    #[arg(long, value_name = "TRIPLE")]
    pub mtriple: Option<String>,
    /// The CPU for functions that name none
    #[arg(long, value_name = "CPU")]
    pub mcpu: Option<String>,
    /// Features to add to or remove from every function
    #[arg(long, value_name = "+A,-B")]
    pub mattr: Vec<String>,
    // The features of functions that name none, from a front end's own options.
    #[arg(skip)]
    pub default_features: Option<String>,
    /// How the code may be linked [default: into a PIE, or a shared library if the module says PIC]
    #[arg(long, value_name = "MODEL")]
    pub relocation_model: Option<Relocation>,
    /// How far apart code and data may lie [default: as the module says, or small]
    #[arg(long, value_name = "MODEL", value_parser = code_model_parser())]
    pub code_model: Option<CodeModel>,
    /// In the medium model, put variables of more bytes than this in large sections
    #[arg(long, value_name = "BYTES")]
    pub large_data_threshold: Option<u64>,
    /// Which functions keep a frame pointer, besides those that ask for one
    #[arg(long, value_name = "WHICH")]
    pub frame_pointer: Option<FramePolicy>,
    /// The syntax of x86-64 assembly text
    #[arg(long, value_name = "SYNTAX", value_parser = ["att", "intel"])]
    pub x86_asm_syntax: Option<String>,
    /// Put each function in a section of its own
    #[arg(long)]
    pub function_sections: bool,
    /// Put each variable in a section of its own
    #[arg(long)]
    pub data_sections: bool,
    /// How many bits the offsets of thread-local variables may need [default: 24 on AArch64]
    #[arg(long, value_name = "BITS", value_parser = clap::value_parser!(u8).range(0..=48))]
    pub tls_size: Option<u8>,
    /// Let the runtime library allocate thread-local variables [default: before Android 29]
    #[arg(long, overrides_with = "no_emulated_tls")]
    pub emulated_tls: bool,
    #[arg(long, hide = true)]
    pub no_emulated_tls: bool,
    /// Find thread-local variables through descriptors on x86-64 too
    #[arg(long)]
    pub enable_tlsdesc: bool,
    /// Put variables that are all zeros with the others, and not in .bss
    #[arg(long)]
    pub nozero_initialized_in_bss: bool,
    /// List the size of each fixed frame in .stack_sizes
    #[arg(long)]
    pub stack_size_section: bool,
    /// The most stores that may take the place of a call of memset
    #[arg(long, value_name = "N")]
    pub max_store_memset: Option<u32>,
    /// Let every function be called with a misaligned stack
    #[arg(long)]
    pub stackrealign: bool,
    /// Skip the attributes, module flags and metadata that rcc does not know
    #[arg(long)]
    pub ignore_unknown: bool,
    /// Describe every function's frame in .debug_frame
    #[arg(long)]
    pub force_dwarf_frame_section: bool,
    /// The version of DWARF, in place of the module's
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=5))]
    pub dwarf_version: Option<u16>,
    /// Say in .debug_aranges which compile unit each address belongs to
    #[arg(long)]
    pub generate_arange_section: bool,
    /// Put debug entries in .dwo sections, and tell debuggers to find them in this file
    #[arg(long, value_name = "FILE")]
    pub split_dwarf_file: Option<PathBuf>,
    /// Move the .dwo sections to this file
    #[arg(long, value_name = "FILE")]
    pub split_dwarf_output: Option<PathBuf>,
    /// Compress the debug sections of objects
    #[arg(long, value_name = "FORMAT")]
    pub compress_debug_sections: Option<DebugCompression>,

    /// Print the time that each pass takes
    #[arg(long)]
    pub time_passes: bool,
    /// Write what each thread did when, for Perfetto
    #[arg(long)]
    pub time_trace: bool,
    /// Check the machine code after each pass
    #[arg(long)]
    pub verify_machineinstrs: bool,
    // Whether the text that is asked for goes straight to rcc's assembler.
    #[arg(skip)]
    pub assembles_own_text: bool,
    // Whether the log is to list the size of each frame.
    #[arg(skip)]
    pub stack_usage: bool,
    #[arg(skip)]
    pub plan: Plan,
}

fn code_model_parser() -> impl TypedValueParser<Value = CodeModel> {
    let names = PossibleValuesParser::new(CodeModel::ALL.map(|(_, name)| name));
    names.map(|name| CodeModel::named(name.as_bytes()).expect("it is one of the names"))
}

impl Settings {
    /// The triple to compile for, given that of the module.
    pub fn triple<'a>(&'a self, of_module: Option<&'a str>) -> &'a str {
        let mut stated = [self.mtriple.as_deref(), of_module].into_iter().flatten();
        stated
            .find(|triple| !triple.is_empty())
            .unwrap_or(std::env::consts::ARCH)
    }

    pub fn emulates_thread_locals(&self, module: &Module) -> bool {
        let by_default = || targets::emulates_thread_locals(self.triple(module.triple.as_deref()));
        self.emulated_tls || !self.no_emulated_tls && by_default()
    }
    pub fn wants_text(&self) -> bool {
        self.filetype == Some(FileType::Asm)
    }

    pub fn wants_intel_syntax(&self) -> bool {
        self.x86_asm_syntax.as_deref() == Some("intel") && self.wants_text()
    }

    pub fn dialect(&self) -> Dialect {
        if self.wants_intel_syntax() {
            Dialect::Intel
        } else {
            Dialect::Gnu
        }
    }

    pub fn unknown_names(&self) -> UnknownNames {
        if self.ignore_unknown {
            UnknownNames::Ignore
        } else {
            UnknownNames::Refuse
        }
    }

    pub fn assembler_options(&self) -> rcc_assembler::Options {
        rcc_assembler::Options {
            system: targets::system(self.triple(None)),
            include_folders: self.include_folders.clone(),
            compression: self.compression(),
            splits_dwarf: self.split_dwarf_output.is_some(),
            llvm_target: self.llvm_target(),
            ..Default::default()
        }
    }

    /// The CPU and the features, if the command line names any.
    pub fn llvm_target(&self) -> Option<LlvmTarget> {
        let lists: Vec<_> = self
            .default_features
            .iter()
            .chain(&self.mattr)
            .map(String::as_str)
            .collect();
        (self.mcpu.is_some() || !lists.is_empty()).then(|| LlvmTarget {
            cpu: self.mcpu.clone().unwrap_or_default(),
            features: lists.join(","),
        })
    }

    pub fn compression(&self) -> Option<Compression> {
        match self.compress_debug_sections? {
            DebugCompression::None => None,
            DebugCompression::Zlib => Some(Compression::Zlib),
            DebugCompression::Zstd => Some(Compression::Zstd),
        }
    }

    /// The frame pointer policy of a function whose attributes ask for `stated`.
    pub fn frame_pointer(&self, stated: FramePointer) -> FramePointer {
        match (self.frame_pointer, stated) {
            (Some(FramePolicy::All), _) => FramePointer::All,
            (Some(FramePolicy::NonLeaf), FramePointer::None) => FramePointer::NonLeaf,
            _ => stated,
        }
    }

    fn relocation_model(
        &self,
        module: &Module,
        code_model: CodeModel,
        target: &Definition,
    ) -> RelocationModel {
        // These models are made of absolute addresses.
        let is_fixed = code_model == CodeModel::Kernel
            || code_model == CodeModel::Large && !target.format.has_large_sections;
        match self.relocation_model {
            Some(Relocation::Static | Relocation::DynamicNoPic) => RelocationModel::Static,
            _ if module.is_pie => RelocationModel::Pie,
            Some(Relocation::AsModuleSays) if !module.is_pic => RelocationModel::Static,
            None if !module.is_pic && is_fixed => RelocationModel::Static,
            None if !module.is_pic => RelocationModel::Pie,
            _ => RelocationModel::Pic,
        }
    }

    pub fn options(&self, module: &Module, target: &Definition) -> Result<Options, String> {
        let code_model = self.code_model.or(module.code_model).unwrap_or_default();
        if !target.code_models.contains(&code_model) {
            return Err(format!(
                "{} has no {} code model",
                target.name,
                code_model.name()
            ));
        }
        Ok(Options {
            optimize: self.level != Some(0),
            relocation_model: self.relocation_model(module, code_model, target),
            code_model,
            large_data_threshold: self
                .large_data_threshold
                .or(module.large_data_threshold)
                .unwrap_or(0),
            tags_variables: false,
            abi: (target.system_abi)(targets::system(self.triple(module.triple.as_deref()))),
            uses_tls_descriptors: self.enable_tlsdesc,
            stores_zeros: self.nozero_initialized_in_bss,
            most_memset_stores: self.max_store_memset,
            lists_stack_sizes: self.stack_size_section,
            dialect: self.dialect(),
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            tls_size: self.tls_size.unwrap_or(0),
            force_debug_frame: self.force_dwarf_frame_section,
            dwarf_version: self.dwarf_version,
            address_ranges: self.generate_arange_section,
            split_dwarf_file: self
                .split_dwarf_file
                .as_ref()
                .map(|path| path.as_os_str().as_encoded_bytes().to_vec()),
            verify_machine_code: self.verify_machineinstrs,
            time_passes: self.time_passes || self.time_trace,
        })
    }
}
