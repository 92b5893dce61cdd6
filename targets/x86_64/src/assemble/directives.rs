//! The directives that only x86 has.

use rcc_assembler::{Assembler, Cursor, Result, lossy};
use rcc_objwriter::Architecture;

use super::X86Syntax;
use super::processor::Processor;
use super::settings::{Check, Mode};
use crate::emit::padding::{MODERN, OLD_16, OLD_32};

impl X86Syntax {
    pub(super) fn apply_directive<'a>(
        &mut self,
        assembler: &mut Assembler<'a>,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        let settings = &mut self.settings;
        match name {
            b".intel_syntax" | b".att_syntax" => {
                settings.is_intel = name == b".intel_syntax";
                assembler.is_intel = settings.is_intel;
                // Compilers write `.intel_syntax` alone, and mean `noprefix`.
                settings.has_bare_registers = !cursor.eat_word("prefix")
                    && (cursor.eat_word("noprefix") || settings.is_intel);
            }
            b".intel_mnemonic" | b".att_mnemonic" => {
                settings.has_intel_mnemonics = name == b".intel_mnemonic";
                self.settings_changed(assembler);
            }
            b".allow_index_reg" => settings.has_no_index_names = true,
            b".disallow_index_reg" => settings.has_no_index_names = false,
            b".operand_check" => return Some(read_check(cursor, &mut settings.operand_check)),
            b".sse_check" => return Some(read_check(cursor, &mut settings.sse_check)),
            b".code16" => return Some(self.enter_mode(assembler, Mode::Bits16, false)),
            b".code16gcc" => return Some(self.enter_mode(assembler, Mode::Bits16, true)),
            b".code32" => return Some(self.enter_mode(assembler, Mode::Bits32, false)),
            b".code64" => return Some(self.enter_mode(assembler, Mode::Bits64, false)),
            b".arch" => return Some(self.architecture(assembler, cursor)),
            b".largecomm" => return Some(assembler.large_common(cursor)),
            b".noopt" | b".optim" => drop(cursor.take_rest()),
            _ => return None,
        }
        Some(Ok(()))
    }

    fn enter_mode(
        &mut self,
        assembler: &mut Assembler,
        mode: Mode,
        has_wide_stack: bool,
    ) -> Result<()> {
        self.settings.processor.check_mode(mode)?;
        self.settings.mode = mode;
        self.settings.has_wide_stack = has_wide_stack;
        self.settings_changed(assembler);
        Ok(())
    }

    /// Carries out `.arch`.
    fn architecture(&mut self, assembler: &mut Assembler, cursor: &mut Cursor) -> Result<()> {
        let settings = &mut self.settings;
        let mut processor = settings.processor;
        let code = (settings.mode, settings.has_wide_stack);
        let name = lossy(cursor.word());
        match &*name {
            "" => return Err("missing cpu architecture".into()),
            "push" => self.pushed_processors.push((processor, code)),
            "pop" => {
                let (pushed, its_code) =
                    self.pushed_processors.pop().ok_or(".arch stack is empty")?;
                if its_code != code {
                    return Err("this `.arch pop' is in another mode than its `.arch push'".into());
                }
                processor = pushed;
            }
            "default" => {
                processor = Processor::default();
                processor.has_long_nops = self
                    .is_tuned_for_long_nops
                    .or(Some(settings.mode == Mode::Bits64));
            }
            _ if let Some(extension) = name.strip_prefix('.') => processor.switch(extension)?,
            _ => processor.choose(&name)?,
        }
        if !matches!(&*name, "push" | "pop") && !name.starts_with('.') {
            processor.check_mode(settings.mode)?;
            processor.lengthens_jumps = true;
            if cursor.eat(b',') {
                processor.lengthens_jumps = match cursor.word() {
                    b"jumps" => true,
                    b"nojumps" => false,
                    other => {
                        return Err(format!("no such architecture modifier: `{}'", lossy(other)));
                    }
                };
            }
        }
        settings.processor = processor;
        self.settings_changed(assembler);
        Ok(())
    }

    /// Brings all that depends on the mode or the processor up to date.
    pub(super) fn settings_changed(&mut self, assembler: &mut Assembler) {
        self.mnemonics.iter_mut().for_each(|known| known.clear());
        let settings = &self.settings;
        let chosen = settings
            .processor
            .has_long_nops
            .or(self.is_tuned_for_long_nops);
        let has_long_nops = chosen.unwrap_or(settings.architecture != Architecture::I386);
        // In 64-bit mode, the old no-operations would clear the upper half of `rsi`.
        match settings.mode {
            Mode::Bits16 => {
                assembler.write_padding = |bytes, length| OLD_16.write(bytes, length, usize::MAX);
                assembler.write_no_operations =
                    |bytes, length, longest| OLD_16.write(bytes, length, longest);
            }
            Mode::Bits32 if !has_long_nops => {
                assembler.write_padding = |bytes, length| OLD_32.write(bytes, length, usize::MAX);
                assembler.write_no_operations =
                    |bytes, length, longest| OLD_32.write(bytes, length, longest);
            }
            _ => {
                assembler.write_padding = |bytes, length| MODERN.write(bytes, length, usize::MAX);
                assembler.write_no_operations =
                    |bytes, length, longest| MODERN.write(bytes, length, longest);
            }
        }
    }
}

fn read_check(cursor: &mut Cursor, check: &mut Check) -> Result<()> {
    *check = Check::named(&lossy(cursor.word())).ok_or("expected `none', `warning' or `error'")?;
    Ok(())
}
