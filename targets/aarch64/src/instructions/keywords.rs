//! The keywords of system instructions. Each table has words of the form `name=value`. A value with
//! points lists the fields op0, op1, CRn, CRm and op2, or the last four of them.

use std::fmt::{self, Write};

const BARRIERS: &str = "\
    oshld=1 oshst=2 osh=3 nshld=5 nshst=6 nsh=7 ishld=9 ishst=10 ish=11 ld=13 st=14 sy=15";

const PREFETCHES: &str = "\
    pldl1keep=0 pldl1strm=1 pldl2keep=2 pldl2strm=3 pldl3keep=4 pldl3strm=5 plil1keep=8 plil1strm=9 plil2keep=10 \
    plil2strm=11 plil3keep=12 plil3strm=13 pstl1keep=16 pstl1strm=17 pstl2keep=18 pstl2strm=19 pstl3keep=20 \
    pstl3strm=21";

const CONTROLS: &str = "\
    c0=0 c1=1 c2=2 c3=3 c4=4 c5=5 c6=6 c7=7 c8=8 c9=9 c10=10 c11=11 c12=12 c13=13 c14=14 c15=15";

const DATA_CACHE: &str = "\
    ivac=0.7.6.1 isw=0.7.6.2 csw=0.7.10.2 cisw=0.7.14.2 zva=3.7.4.1 cvac=3.7.10.1 cvau=3.7.11.1 cvap=3.7.12.1 \
    cvadp=3.7.13.1 civac=3.7.14.1";

const TRANSLATIONS: &str = "\
    s1e1r=0.7.8.0 s1e1w=0.7.8.1 s1e0r=0.7.8.2 s1e0w=0.7.8.3 s1e1rp=0.7.9.0 s1e1wp=0.7.9.1 s1e2r=4.7.8.0 s1e2w=4.7.8.1 \
    s12e1r=4.7.8.4 s12e1w=4.7.8.5 s12e0r=4.7.8.6 s12e0w=4.7.8.7 s1e3r=6.7.8.0 s1e3w=6.7.8.1";

const WHOLE_INVALIDATIONS: &str = "\
    vmalle1is=0.8.3.0 vmalle1=0.8.7.0 alle2is=4.8.3.0 alle1is=4.8.3.4 vmalls12e1is=4.8.3.6 alle2=4.8.7.0 \
    alle1=4.8.7.4 vmalls12e1=4.8.7.6 alle3is=6.8.3.0 alle3=6.8.7.0";

const INVALIDATIONS: &str = "\
    vae1is=0.8.3.1 vae1=0.8.7.1 aside1is=0.8.3.2 aside1=0.8.7.2 vaae1is=0.8.3.3 vaae1=0.8.7.3 vale1is=0.8.3.5 \
    vale1=0.8.7.5 vaale1is=0.8.3.7 vaale1=0.8.7.7 vae2is=4.8.3.1 vae2=4.8.7.1 vale2is=4.8.3.5 vale2=4.8.7.5 \
    vae3is=6.8.3.1 vae3=6.8.7.1 vale3is=6.8.3.5 vale3=6.8.7.5 ipas2e1is=4.8.0.1 ipas2le1is=4.8.0.5 ipas2e1=4.8.4.1 \
    ipas2le1=4.8.4.5";

const READ_ONLY_REGISTERS: &str = "\
    midr_el1=3.0.0.0.0 mpidr_el1=3.0.0.0.5 revidr_el1=3.0.0.0.6 id_aa64pfr0_el1=3.0.0.4.0 id_aa64pfr1_el1=3.0.0.4.1 \
    id_aa64zfr0_el1=3.0.0.4.4 id_aa64dfr0_el1=3.0.0.5.0 id_aa64dfr1_el1=3.0.0.5.1 id_aa64afr0_el1=3.0.0.5.4 \
    id_aa64afr1_el1=3.0.0.5.5 id_aa64isar0_el1=3.0.0.6.0 id_aa64isar1_el1=3.0.0.6.1 id_aa64isar2_el1=3.0.0.6.2 \
    id_aa64mmfr0_el1=3.0.0.7.0 id_aa64mmfr1_el1=3.0.0.7.1 id_aa64mmfr2_el1=3.0.0.7.2 currentel=3.0.4.2.2 \
    isr_el1=3.0.12.1.0 ccsidr_el1=3.1.0.0.0 clidr_el1=3.1.0.0.1 aidr_el1=3.1.0.0.7 ctr_el0=3.3.0.0.1 \
    dczid_el0=3.3.0.0.7 rndr=3.3.2.4.0 rndrrs=3.3.2.4.1 cntpct_el0=3.3.14.0.1 cntvct_el0=3.3.14.0.2 \
    cntpctss_el0=3.3.14.0.5 cntvctss_el0=3.3.14.0.6 pmceid0_el0=3.3.9.12.6 pmceid1_el0=3.3.9.12.7 oslsr_el1=2.0.1.1.4 \
    mdccsr_el0=2.3.0.1.0";

const WRITE_ONLY_REGISTERS: &str = "oslar_el1=2.0.1.0.4";

const REGISTERS: &str = "\
    tpidr_el0=3.3.13.0.2 tpidrro_el0=3.3.13.0.3 tpidr2_el0=3.3.13.0.5 fpcr=3.3.4.4.0 fpsr=3.3.4.4.1 nzcv=3.3.4.2.0 \
    daif=3.3.4.2.1 dit=3.3.4.2.5 ssbs=3.3.4.2.6 spsel=3.0.4.2.0 pan=3.0.4.2.3 uao=3.0.4.2.4 csselr_el1=3.2.0.0.0 \
    cntfrq_el0=3.3.14.0.0 cntp_tval_el0=3.3.14.2.0 cntp_ctl_el0=3.3.14.2.1 cntp_cval_el0=3.3.14.2.2 \
    cntv_tval_el0=3.3.14.3.0 cntv_ctl_el0=3.3.14.3.1 cntv_cval_el0=3.3.14.3.2 cntkctl_el1=3.0.14.1.0 \
    cnthp_tval_el2=3.4.14.2.0 cnthp_ctl_el2=3.4.14.2.1 cnthp_cval_el2=3.4.14.2.2 cnthv_tval_el2=3.4.14.3.0 \
    cnthv_ctl_el2=3.4.14.3.1 cnthv_cval_el2=3.4.14.3.2 cntps_tval_el1=3.7.14.2.0 cntps_ctl_el1=3.7.14.2.1 \
    cntps_cval_el1=3.7.14.2.2 icc_pmr_el1=3.0.4.6.0 icc_ctlr_el1=3.0.12.12.4 icc_sre_el1=3.0.12.12.5 \
    icc_sre_el2=3.4.12.9.5 icc_sre_el3=3.6.12.12.5 icc_bpr1_el1=3.0.12.12.3 icc_igrpen0_el1=3.0.12.12.6 \
    icc_igrpen1_el1=3.0.12.12.7 pmovsset_el0=3.3.9.14.3 disr_el1=3.0.12.1.1 \
    cnthctl_el2=3.4.14.1.0 cntvoff_el2=3.4.14.0.3 pmcr_el0=3.3.9.12.0 pmcntenset_el0=3.3.9.12.1 \
    pmcntenclr_el0=3.3.9.12.2 pmovsclr_el0=3.3.9.12.3 pmselr_el0=3.3.9.12.5 pmccntr_el0=3.3.9.13.0 \
    pmxevtyper_el0=3.3.9.13.1 pmxevcntr_el0=3.3.9.13.2 pmuserenr_el0=3.3.9.14.0 pmccfiltr_el0=3.3.14.15.7 \
    pmintenset_el1=3.0.9.14.1 pmintenclr_el1=3.0.9.14.2 mdscr_el1=2.0.0.2.2 osdlr_el1=2.0.1.3.4 cpacr_el1=3.0.1.0.2 \
    ttbr1_el1=3.0.2.0.1 ttbr1_el2=3.4.2.0.1 par_el1=3.0.7.4.0 contextidr_el1=3.0.13.0.1 contextidr_el2=3.4.13.0.1 \
    tpidr_el1=3.0.13.0.4 tpidr_el2=3.4.13.0.2 tpidr_el3=3.6.13.0.2 sp_el0=3.0.4.1.0 sp_el1=3.4.4.1.0 sp_el2=3.6.4.1.0 \
    hcr_el2=3.4.1.1.0 mdcr_el2=3.4.1.1.1 cptr_el2=3.4.1.1.2 hstr_el2=3.4.1.1.3 vttbr_el2=3.4.2.1.0 vtcr_el2=3.4.2.1.2 \
    vpidr_el2=3.4.0.0.0 vmpidr_el2=3.4.0.0.5 hpfar_el2=3.4.6.0.4 scr_el3=3.6.1.1.0 cptr_el3=3.6.1.1.2 \
    mdcr_el3=3.6.1.3.1 sctlr_el1=3.0.1.0.0 sctlr_el2=3.4.1.0.0 sctlr_el3=3.6.1.0.0 actlr_el1=3.0.1.0.1 \
    actlr_el2=3.4.1.0.1 actlr_el3=3.6.1.0.1 ttbr0_el1=3.0.2.0.0 ttbr0_el2=3.4.2.0.0 ttbr0_el3=3.6.2.0.0 \
    tcr_el1=3.0.2.0.2 tcr_el2=3.4.2.0.2 tcr_el3=3.6.2.0.2 spsr_el1=3.0.4.0.0 spsr_el2=3.4.4.0.0 spsr_el3=3.6.4.0.0 \
    elr_el1=3.0.4.0.1 elr_el2=3.4.4.0.1 elr_el3=3.6.4.0.1 afsr0_el1=3.0.5.1.0 afsr0_el2=3.4.5.1.0 afsr0_el3=3.6.5.1.0 \
    afsr1_el1=3.0.5.1.1 afsr1_el2=3.4.5.1.1 afsr1_el3=3.6.5.1.1 esr_el1=3.0.5.2.0 esr_el2=3.4.5.2.0 esr_el3=3.6.5.2.0 \
    far_el1=3.0.6.0.0 far_el2=3.4.6.0.0 far_el3=3.6.6.0.0 mair_el1=3.0.10.2.0 mair_el2=3.4.10.2.0 mair_el3=3.6.10.2.0 \
    amair_el1=3.0.10.3.0 amair_el2=3.4.10.3.0 amair_el3=3.6.10.3.0 vbar_el1=3.0.12.0.0 vbar_el2=3.4.12.0.0 \
    vbar_el3=3.6.12.0.0 apiakeylo_el1=3.0.2.1.0 apiakeyhi_el1=3.0.2.1.1 apibkeylo_el1=3.0.2.1.2 \
    apibkeyhi_el1=3.0.2.1.3 apdakeylo_el1=3.0.2.2.0 apdakeyhi_el1=3.0.2.2.1 apdbkeylo_el1=3.0.2.2.2 \
    apdbkeyhi_el1=3.0.2.2.3 apgakeylo_el1=3.0.2.3.0 apgakeyhi_el1=3.0.2.3.1";

/// The widths of op2, CRm, CRn, op1 and op0.
const FIELD_BITS: [u32; 5] = [3, 4, 4, 3, 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Names {
    Barrier,
    Prefetch,
    Control,
    DataCache,
    Translation,
    /// The operations of `tlbi` without a register.
    WholeInvalidation,
    Invalidation,
    ReadableRegister,
    WritableRegister,
}

/// Packs fields, given from op2 upwards.
fn pack<'a>(fields: impl Iterator<Item = &'a str>) -> Option<i64> {
    let mut value = 0;
    let mut shift = 0;
    for (field, bits) in fields.zip(FIELD_BITS) {
        value |= i64::from(
            field
                .parse::<u8>()
                .ok()
                .filter(|field| field >> bits == 0)?,
        ) << shift;
        shift += bits;
    }
    Some(value)
}

fn parse(value: &str) -> i64 {
    value
        .parse()
        .ok()
        .or_else(|| pack(value.rsplit('.')))
        .expect("the tables are well formed")
}

/// A register that is written as `s3_3_c14_c0_2`.
fn numbered_register(name: &str) -> Option<i64> {
    let [op0, op1, n, m, op2] = name.strip_prefix('s')?.split('_').collect::<Vec<_>>()[..] else {
        return None;
    };
    pack([op2, m.strip_prefix('c')?, n.strip_prefix('c')?, op1, op0].into_iter())
}

impl Names {
    fn entries(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let tables: &[&str] = match self {
            Self::Barrier => &[BARRIERS],
            Self::Prefetch => &[PREFETCHES],
            Self::Control => &[CONTROLS],
            Self::DataCache => &[DATA_CACHE],
            Self::Translation => &[TRANSLATIONS],
            Self::WholeInvalidation => &[WHOLE_INVALIDATIONS],
            Self::Invalidation => &[INVALIDATIONS],
            Self::ReadableRegister => &[REGISTERS, READ_ONLY_REGISTERS],
            Self::WritableRegister => &[REGISTERS, WRITE_ONLY_REGISTERS],
        };
        tables
            .iter()
            .flat_map(|table| table.split(' '))
            .filter_map(|entry| entry.split_once('='))
    }

    /// The values that have names.
    pub fn values(self) -> impl Iterator<Item = i64> {
        self.entries().map(|(_, value)| parse(value))
    }

    /// How many values, from zero, may be written as plain numbers.
    pub(crate) fn numbers(self) -> i64 {
        match self {
            Self::Barrier => 16,
            Self::Prefetch => 32,
            _ => 0,
        }
    }

    pub(crate) fn value(self, name: &[u8]) -> Option<i64> {
        let name = str::from_utf8(name).ok()?;
        let named = self
            .entries()
            .find(|&(known, _)| known == name)
            .map(|(_, value)| parse(value));
        let is_register = matches!(self, Self::ReadableRegister | Self::WritableRegister);
        named.or_else(|| numbered_register(name).filter(|_| is_register))
    }

    pub(crate) fn write(self, value: i64, text: &mut String) -> fmt::Result {
        match self.entries().find(|&(_, known)| parse(known) == value) {
            Some((name, _)) => text.write_str(name),
            None if self.numbers() > 0 => write!(text, "#{value}"),
            None => {
                let [op0, op1, n, m] = [
                    value >> 14,
                    value >> 11 & 7,
                    value >> 7 & 15,
                    value >> 3 & 15,
                ];
                write!(text, "s{op0}_{op1}_c{n}_c{m}_{}", value & 7)
            }
        }
    }
}
