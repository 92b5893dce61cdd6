//! The ways in which an address is written into code or data.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    AArch64,
}

/// Relative kinds count from the address of the fixup itself. An AArch64 fixup lies at the start of its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    Absolute8,
    Absolute16,
    Absolute32,
    Absolute64,
    Relative8,
    Relative16,
    Relative32,
    Relative64,

    X86Absolute32Signed,
    X86Plt32,
    X86GotPcRel,
    X86GotPcRelRelaxable,
    X86GotPcRelRelaxableRex,
    X86TlsGeneralDynamic,
    X86GotTpOffset,
    X86TpOffset32,

    Arm64Call26,
    Arm64Jump26,
    Arm64Branch19,
    Arm64TestBranch14,
    Arm64Adr21,
    Arm64Page21,
    Arm64AddLow12,
    Arm64Access8Low12,
    Arm64Access16Low12,
    Arm64Access32Low12,
    Arm64Access64Low12,
    Arm64Access128Low12,
    Arm64GotPage21,
    Arm64GotLow12,
    Arm64TlsDescriptorPage21,
    Arm64TlsDescriptorLoadLow12,
    Arm64TlsDescriptorAddLow12,
    Arm64TlsDescriptorCall,
    Arm64GotTpOffsetPage21,
    Arm64GotTpOffsetLow12,
    Arm64TpOffsetHigh12,
    Arm64TpOffsetLow12,
}
