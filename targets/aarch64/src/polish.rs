pub fn run(_: &mut rcc_codegen::machine::MachineFunction) {}
