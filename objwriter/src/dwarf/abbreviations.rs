//! `.debug_abbrev`, which all units share. Codes are given out in the order of first use.
//!
//! A worker knows only an entry's *shape*: its tag, whether it has children, and the name and form
//! of each attribute. The merge turns each shape that is used into one or more abbreviations.

use gimli::constants::{self as dw, DwForm};

use crate::leb128::push_unsigned;

/// How the merge changes a shape that a worker has made.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Variant {
    pub gains_children: bool,
    /// One bit for each reference attribute, in order. It is set if the reference leads to another
    /// unit.
    pub far_references: u32,
}

pub struct Abbreviations<'a> {
    version: u16,
    /// Each shape is a tag, a flag for children, and then pairs of an attribute's name and form.
    shapes: Vec<&'a [u16]>,
    codes: Vec<Vec<(Variant, u32)>>,
    count: u32,
    bytes: Vec<u8>,
}

impl<'a> Abbreviations<'a> {
    pub fn new(version: u16, shapes: Vec<&'a [u16]>) -> Self {
        Self {
            version,
            codes: vec![Vec::new(); shapes.len()],
            shapes,
            count: 0,
            bytes: Vec::new(),
        }
    }

    #[inline]
    pub fn code(&mut self, shape: u32, variant: Variant) -> u32 {
        if let Some(&(_, code)) = self.codes[shape as usize]
            .iter()
            .find(|(known, _)| *known == variant)
        {
            return code;
        }
        let code = self.add(self.shapes[shape as usize], variant);
        self.codes[shape as usize].push((variant, code));
        code
    }

    pub fn tag(&self, shape: u32) -> dw::DwTag {
        dw::DwTag(self.shapes[shape as usize][0])
    }

    pub fn add(
        &mut self,
        shape: &[u16],
        Variant {
            gains_children,
            mut far_references,
        }: Variant,
    ) -> u32 {
        self.count += 1;
        push_unsigned(&mut self.bytes, self.count.into());
        push_unsigned(&mut self.bytes, shape[0].into());
        self.bytes.push((shape[1] != 0 || gains_children).into());
        for &[name, form] in shape[2..].as_chunks().0 {
            let form = match DwForm(form) {
                dw::DW_FORM_ref4 => {
                    let is_far = far_references & 1 != 0;
                    far_references >>= 1;
                    if is_far {
                        dw::DW_FORM_ref_addr
                    } else {
                        dw::DW_FORM_ref4
                    }
                }
                // DWARF 2 and 3 have other forms for the same bytes.
                dw::DW_FORM_exprloc if self.version < 4 => dw::DW_FORM_block,
                dw::DW_FORM_sec_offset if self.version < 4 => dw::DW_FORM_data4,
                form => form,
            };
            push_unsigned(&mut self.bytes, name.into());
            push_unsigned(&mut self.bytes, form.0.into());
        }
        self.bytes.extend([0, 0]);
        self.count
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.push(0);
        self.bytes
    }
}
