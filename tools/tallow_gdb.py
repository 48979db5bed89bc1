"""Teaches gdb to print a `tl_tensor`. Load it with `gdb -x "$(tallow config --gdb)"`.

It only reads memory, so it works under any lock and in a core file. It needs a build with DEBUG=1.
"""

from __future__ import annotations

import struct

import gdb

EDGE = 3  # the items shown at each end of a long dimension
MOST_SHOWN = 256  # elements in all
FORMATS = {"bool": "?", "uint8": "B", "int8": "b", "int16": "h", "int32": "i", "int64": "q"}
FORMATS |= {"float16": "e", "bfloat16": "H", "float32": "f", "float64": "d"}


class TensorPrinter:
    """Shows a tensor's shape, dtype and device, and its values if they are in the host's memory."""

    def __init__(self, tensor: gdb.Value) -> None:
        self.tensor = tensor

    def to_string(self) -> str:
        t = self.tensor
        if t.address is not None and int(t.address) == 0:
            return "NULL"
        if t.address is not None and int(t.address) == int(gdb.parse_and_eval("(unsigned long)&tl_none_marker")):
            return "TL_NONE"
        self.dtype, self.device = (str(name).removeprefix("TL_").lower() for name in (t["dtype"], t["device"]["type"]))
        if not 0 <= int(t["ndim"]) < t["size"].type.range()[1] + 2 or not self.device.isalpha():
            return "<not a tensor>"
        self.size = tuple(int(t["size"][i]) for i in range(int(t["ndim"])))
        self.shown = 0
        grad = ", requires_grad=True" if t["history"]["requires_grad"] else ""
        return f"tensor({self.contents()}, size={self.size}, dtype={self.dtype}, device={self.device}{grad})"

    def contents(self) -> str:
        storage = self.tensor["storage"]
        if 0 in self.size:
            return "[]"
        if self.device != "cpu" or self.dtype not in FORMATS:
            return "..."
        use = storage["last_use"]
        if use and (use["writes"] or use["writer"]):
            return "<not computed yet: run with TALLOW_SYNC=1>"
        return self.nested(0, int(self.tensor["offset"])) if storage["data"] else "<no values>"

    def nested(self, dim: int, offset: int) -> str:
        if dim == len(self.size):
            return self.element(offset)
        count, stride = self.size[dim], int(self.tensor["stride"][dim])
        parts = []
        for i in range(count) if count <= 2 * EDGE + 2 else [*range(EDGE), None, *range(count - EDGE, count)]:
            if self.shown >= MOST_SHOWN:
                parts.append("...")
                break
            parts.append("..." if i is None else self.nested(dim + 1, offset + i * stride))
        return f"[{', '.join(parts)}]"

    def element(self, offset: int) -> str:
        storage, code = self.tensor["storage"], FORMATS[self.dtype]
        channels, pixels = int(storage["hidden"]["channels"]), int(storage["hidden"]["pixels"])
        if channels:  # the storage holds (images, pixels, channels)
            image, channel, pixel = offset // pixels // channels, offset // pixels % channels, offset % pixels
            offset = (image * pixels + pixel) * channels + channel
        width = struct.calcsize(code)
        raw = bytes(gdb.selected_inferior().read_memory(int(storage["data"]) + offset * width, width))
        (value,) = struct.unpack("f", b"\0\0" + raw) if self.dtype == "bfloat16" else struct.unpack(code, raw)
        self.shown += 1
        return f"{value:.6g}" if isinstance(value, float) else str(value)


def printer_for(value: gdb.Value) -> TensorPrinter | None:
    """Takes a tensor, or a pointer to one."""
    kind = value.type.strip_typedefs()
    is_pointer = kind.code == gdb.TYPE_CODE_PTR
    target = kind.target().strip_typedefs() if is_pointer else kind
    complete = gdb.lookup_static_symbol("tl_tensor", gdb.SYMBOL_STRUCT_DOMAIN) if target.tag == "tl_tensor" else None
    if complete is None or value.is_optimized_out:
        return None
    return TensorPrinter(value.cast(complete.type.pointer()).dereference() if is_pointer else value)


gdb.pretty_printers.append(printer_for)
gdb.execute("set breakpoint pending on")  # Python loads the library only at the import
