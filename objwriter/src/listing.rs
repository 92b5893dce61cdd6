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
}
