//! Does the driver's assembler jobs with rcc's assembler.

use rcc_codegen::emit::PRODUCER;

use super::compile;
use super::job::Job;
use crate::command::assemble::{self, Arguments};
use crate::command::census::ASSEMBLER_MARK;
use crate::command::fallback::Fault;
use crate::command::report::{self, Failure, Outcome};
use crate::command::{files, response};

/// With `-fno-integrated-as`, the job is a call of GNU as.
pub fn read_gnu_options(job: &Job) -> Outcome<Arguments> {
    let prefix = job.gnu_assembler_prefix().unwrap_or_default();
    let arguments =
        Arguments::for_target(prefix, response::expand_regular_files(job.arguments())?)?;
    if arguments.inputs != [job.input()] {
        return Err("rcc assembles one file for each source".into());
    }
    Ok(arguments)
}

pub fn run(job: &Job, arguments: &Arguments) -> Result<(), Fault> {
    if arguments.answer_query()? {
        return Ok(());
    }
    let source = job.read_input()?;
    let mut arguments = arguments.clone();
    arguments.options.producer = Some(format!("{PRODUCER} {ASSEMBLER_MARK}"));
    let messages = write_object(job, &arguments, &[(&source.name, &source)])?;
    report::print(&messages);
    Ok(())
}

/// Assembles `sources` and writes the job's outputs. Returns the assembler's warnings.
pub fn write_object(
    job: &Job,
    arguments: &Arguments,
    sources: &[(&str, &[u8])],
) -> Result<String, Fault> {
    let assembled = crate::panics::catch(|| assemble::assemble(arguments, sources)).flatten();
    let (assembled, messages) = assembled.map_err(|message| Fault::Refused(message.into()))?;
    let Some(object) = &assembled.object else {
        return Err(Fault::Refused(Failure {
            text: messages,
            status: 1,
        }));
    };
    files::write(None, assembled.printed.as_bytes())?;
    arguments.write_side_files(&assembled)?;
    compile::write_products(job, object, assembled.split.as_deref())?;
    Ok(messages)
}
