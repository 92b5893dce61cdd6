fn main() {
    rcc_tables::build();
}
