//! Rewrites of the code of SVE.

use rcc_codegen::machine::{Effects, Operand};

use super::{Block, Footprint};
use crate::instructions::scalable::may_follow_prefix;
use crate::instructions::{MOVPRFX, row};

/// How the mnemonics start that set the flags by whether any bit of their result is set.
const TESTING: [&str; 4] = ["cmp", "while", "match", "nmatch"];

impl Block<'_> {
    /// `mov z0, z1; add z0, p0/m, z0, z2  =>  movprfx z0, z1; add …`, which a processor does as one.
    pub(super) fn make_prefix(&mut self, copy: usize) {
        let next = copy + 1;
        if next == self.range.end || !may_follow_prefix(self.at(next).opcode) {
            return;
        }
        let operands: [Operand; 2] = [self.operands(copy)[0], self.operands(copy)[1]];
        let is_destination = |operand: &Operand| operand.register() == operands[0].register();
        let user = self.operands(next);
        // After the definition and the use that is tied to it come the other sources.
        if is_destination(&user[0]) && !user[2..].iter().any(is_destination) {
            self.replace(copy, MOVPRFX, &operands);
        }
    }

    /// `whilelo p0.s, x0, x1; ptest p0, p0.b  =>  whilelo p0.s, x0, x1`
    pub(super) fn absorb_test(&mut self, test: usize) {
        let predicate = self.operands(test)[0]
            .register()
            .expect("it tests a register");
        let writes = |position| {
            Footprint::of(self.operands(position))
                .written
                .contains(predicate)
        };
        let source = self
            .before(test)
            .find(|&it| self.at(it).has(Effects::WRITES_FLAGS) || writes(it));
        let tests = |position| {
            TESTING
                .iter()
                .any(|it| row(self.at(position).opcode).mnemonic.starts_with(it))
        };
        if source
            .is_some_and(|it| writes(it) && self.at(it).has(Effects::WRITES_FLAGS) && tests(it))
        {
            self.remove(test);
        }
    }
}
