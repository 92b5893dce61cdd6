//! Runs of memory accesses that may overlap, and counted loops around them. These exercise pairing,
//! strength reduction, hoisting and sinking.

use super::{Generator, Type, Value};

const WORD: Type = Type::integer(64);

/// How far from its middle, in elements, an array is ever reached.
const REACH: u32 = 24;

impl Generator {
    pub fn array_accesses(&mut self, like: Type) {
        let is_plain = like.width.is_power_of_two()
            && like.width >= 8
            && like.bits().is_power_of_two()
            && like.bits() <= 256;
        let ty = if is_plain {
            like
        } else {
            Type::integer(self.pick(&[8, 16, 32, 64]))
        };
        let start = self.output(2 * REACH * ty.bits() / 8);
        for position in REACH - 4..REACH + 4 {
            let address = self.element(ty, &start, &format!("i64 {position}"));
            let value = self.constant(ty);
            perform!(self, "store {value}, ptr {address}, align 1");
        }
        let middle = self.element(ty, &start, &format!("i64 {REACH}"));
        let distance = self.below(WORD, 3);
        let alias = self.element(ty, &middle, &distance.to_string());
        if self.one_in(3) {
            self.run_of_accesses(ty, &[middle, alias])
        } else {
            self.counted_loop(ty, middle, alias)
        }
    }

    fn element(&mut self, ty: Type, base: &str, index: &str) -> String {
        self.untyped(&format!("getelementptr inbounds {ty}, ptr {base}, {index}"))
    }

    fn run_of_accesses(&mut self, ty: Type, bases: &[String]) {
        let mut base = 0;
        let mut position = 0;
        let mut is_store = false;
        for _ in 0..self.random.u32(2..9) {
            if self.one_in(3) {
                base = self.random.usize(..bases.len());
                position = self.random.i32(-1..2);
                is_store = self.random.bool();
            }
            let address = self.element(ty, &bases[base], &format!("i64 {position}"));
            position = (position + self.pick(&[1, 1, 1, -1, 0])).clamp(-3, 3);
            if is_store {
                let value = self.operand(ty);
                perform!(
                    self,
                    "store {}, ptr {address}, align 1",
                    self.canonical(&value)
                );
            } else {
                let loaded = define!(self, ty, "load {ty}, ptr {address}, align 1");
                let loaded = self.canonical(&loaded);
                self.available.push((loaded, false));
                if self.one_in(2) {
                    let changed = if ty.is_float {
                        self.float_operation(ty)
                    } else {
                        self.integer_operation(ty)
                    };
                    self.available.push((changed, false));
                }
            }
        }
    }

    /// Writes a loop of one to four iterations, in which both an index and a pointer advance.
    fn counted_loop(&mut self, ty: Type, middle: String, alias: String) {
        let counter = Type::integer(self.pick(&[8, 32, 32, 64, 64]));
        let stride = self.pick(&[1, 1, 2, -1, -3]);
        let first = self.random.i32(-2..3);
        let trips = self.below(counter, 4);
        let travel = self.binary("mul", &trips, &stride.to_string());
        let end = self.binary("add", &travel, &(first + stride).to_string());
        let [header, latch, exit] = ["b"; 3].map(|prefix| self.fresh(prefix));
        let next_index = self.fresh("%v");
        let next_pointer = self.fresh("%v");
        let before = self.block.clone();
        perform!(self, "br label %{header}\n{header}:");
        let index = define!(
            self,
            counter,
            "phi {counter} [{first}, %{before}], [{next_index}, %{latch}]"
        );
        let pointer = self.untyped(&format!(
            "phi ptr [{middle}, %{before}], [{next_pointer}, %{latch}]"
        ));
        let flags = self.pick(&["", "nsw"]);
        perform!(self, "{next_index} = add {flags} {index}, {stride}");
        perform!(
            self,
            "{next_pointer} = getelementptr {ty}, ptr {pointer}, i64 {stride}"
        );
        let indexed = self.element(ty, &alias, &index.to_string());
        self.available.push((index, self.random.bool()));
        let bases = [pointer, indexed, next_pointer, alias];
        self.run_of_accesses(ty, &bases);
        perform!(self, "br label %{latch}\n{latch}:");
        let comparison = self.pick(&["icmp ne", if stride > 0 { "icmp slt" } else { "icmp sgt" }]);
        let again = self.test(
            comparison,
            &Value {
                ty: counter,
                name: next_index,
            },
            &end.name,
        );
        perform!(self, "br {again}, label %{header}, label %{exit}\n{exit}:");
        self.block = exit;
        if self.one_in(2) {
            self.run_of_accesses(ty, &bases);
        }
    }
}
