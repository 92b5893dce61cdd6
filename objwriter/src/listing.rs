//! The assembly text of one function.

/// The text of a function, with the places where the labels of `Label::Code` can go.
#[derive(Debug, Default)]
pub struct Listing {
    pub text: String,
    /// Pairs of an offset in the code and the matching position in the text, in ascending order.
    pub(crate) marks: Vec<(u32, usize)>,
}

impl Listing {
    /// Notes that the text so far stands for `offset` bytes of code.
    #[inline]
    pub fn mark(&mut self, offset: u32) {
        self.marks.push((offset, self.text.len()));
    }

    /// Pads the code to a multiple of `1 << alignment_log2` bytes.
    pub fn align(&mut self, alignment_log2: u8) {
        self.text += &format!("\t.p2align\t{alignment_log2}\n");
    }

    /// Starts the function's unwind information.
    pub fn start_unwind(&mut self, uses_second_key: bool) {
        self.text.push_str("\t.cfi_startproc\n");
        if uses_second_key {
            self.text.push_str("\t.cfi_b_key_frame\n");
        }
    }

    /// Names the pointer to the function's personality routine, and its exception table.
    pub fn set_handlers(&mut self, pointer: &str, table: &str) {
        self.text += &format!(
            "\t.cfi_personality {}, {pointer}\n",
            crate::INDIRECT_ENCODING
        );
        self.text += &format!("\t.cfi_lsda {}, {table}\n", crate::TABLE_ENCODING);
    }

    pub fn end_unwind(&mut self) {
        self.text.push_str("\t.cfi_endproc\n");
    }
}
