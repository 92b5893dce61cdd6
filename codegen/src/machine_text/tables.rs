//! The syntax of the entries in a function's tables.

use rcc_ir::{
    AssemblyOperand, AssemblyPlace, BlockId, Clause, Exceptions, InlineAssembly, LandingPad, Risk,
};
use rcc_objwriter::UnwindStep;

use super::{Parsed, Parser, Printer, Syntax, record, variants};
use crate::machine::{Form, Frame, FrameSlot, JumpTable, Modifier, PoolConstant, SlotKind};

variants!(Form { "ssa": Ssa, "allocated": Allocated, "placed": Placed, "framed": Framed });

record!(Frame {
    "maxCallFrameSize": outgoing_bytes,
    "incomingSize": incoming_bytes,
    "stackSize": stack_bytes,
    "isOveraligned": is_overaligned,
    "hasCalls": has_calls,
    "hasDynamicStack": is_dynamic,
    "hasFramePointer": has_frame_pointer,
    "exposesReturnsTwice": calls_returns_twice,
    "argumentGrowth": argument_growth,
    "savesAllRegisters": saves_all_registers,
    "savePoint": save_point,
    "reserved": reserved,
} except { slots, addresses, signature } from Self::default());

record!(FrameSlot { "type": kind, "size": size, "alignment": alignment, "scalable": is_scalable }
    from Self { kind: SlotKind::Local(Risk::None), size: 0, alignment: 1, is_scalable: false });

variants!(SlotKind { "local": Local { 0: risk }, "guest": Guest { 0: host }, "spill-slot": Spill, "incoming": Incoming { 0: offset } });

variants!(Risk {
    "plain": None,
    "address-taken": AddressTaken,
    "small-array": SmallArray,
    "large-array": LargeArray,
    "guard": Guard,
});

record!(PoolConstant { "size": bytes, "value": bits } from Self { bytes: 0, bits: [0; 4] });

record!(JumpTable { "from": owner, "blocks": targets } from Self { owner: BlockId::ENTRY, targets: Vec::new() });

variants!(Modifier {
    "direct": Direct,
    "plt": Plt,
    "got": Got,
    "tpoff": ThreadOffset,
    "gottpoff": GotThreadOffset,
    "tlsgd": ThreadDynamic,
    "tlsld": ThreadBlock,
    "dtpoff": BlockOffset,
    "tlsdesc": Descriptor,
    "tlscall": DescriptorCall,
    "absolute": Absolute,
    "halfword": Halfword { 0: index },
    "gotoff": GotOffset,
    "got-entry": GotEntryOffset,
    "gotpc": GotDistance,
    "tiny": Tiny,
    "tiny-got": TinyGot,
});

record!(InlineAssembly {
    "template": template,
    "intel": is_intel,
    "usesStack": uses_stack,
    "labels": label_count,
    "operands": operands,
} except { constraints, label_exits, has_side_effects, may_unwind, element_bytes, results, needs } from Self::default());

record!(AssemblyOperand {
    "place": place,
    "output": is_output,
    "earlyClobber": is_early,
    "hidden": is_hidden,
    "scalable": is_scalable,
    "bits": bits,
    "relay": relay,
} from Self::input(AssemblyPlace::Memory, 0));

variants!(AssemblyPlace {
    "register": Register { is_vector: in_vector_bank, choices: mask },
    "tied": Tied { 0: position },
    "reserved": Reserved { 0: register },
    "float-stack": FloatStack { 0: position },
    "memory": Memory,
    "address": Address,
    "unnamed-memory": UnnamedMemory,
    "memory-at": SymbolMemory { 0: symbol, 1: offset },
    "condition": Condition { 0: code },
    "number": Number { 0: value },
    "symbol": Symbol { 0: symbol, 1: offset },
    "label": Label { 0: number },
});

record!(Exceptions { "personality": personality, "types": types, "filters": filters, "pads": pads } except { shows_selectors }
    from Self::default());

record!(LandingPad { "block": block, "clauses": clauses } from Self { block: BlockId::ENTRY, clauses: Vec::new() });

variants!(Clause { "catch": Catch { 0: selector }, "filter": Filter { 0: position }, "cleanup": Cleanup });

variants!(UnwindStep {
    "def_cfa": DefineFrame { register: number, offset: bytes },
    "def_cfa_register": FrameRegister { 0: number },
    "def_cfa_offset": FrameOffset { 0: bytes },
    "offset": Saved { register: number, offset: bytes },
    "restore": Restored { 0: number },
    "val_offset": IsAddress { register: number, offset: bytes },
    "register": Moved { register: number, to: other },
    "same_value": Unchanged { 0: number },
    "undefined": Lost { 0: number },
    "escape": Raw { 0: byte },
    "remember_state": RememberState,
    "restore_state": RestoreState,
});
