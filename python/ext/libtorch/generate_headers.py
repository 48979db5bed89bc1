"""Writes the generated part of libtorch's C++ API. Usage: python -m libtorch.generate_headers OUT_FOLDER

Each public row of the table of ops becomes an inline function over C's types, and the functions and methods that call
it. A header under each of libtorch's paths includes one of include/tallow/libtorch.
"""

from __future__ import annotations

import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from generate import Parameter, Signature, read_signatures

HERE = Path(__file__).parent

# Rows that C++ does not have, or has with other parameters; then those that the headers write by hand.
RESPELLED = """
    affine_grid argsort batch_norm bfloat16 bool byte cdist cdouble cfloat char double embedding embedding_bag
    float fold grid_sample gumbel_softmax half instance_norm int local_response_norm logsigmoid long normalize short
    sort

    contiguous dim element_size get_num_threads index_put index_put_ is_contiguous ndimension numel size storage_offset
    stride to
""".split()  # noqa: SIM905
TYPES = {
    "TENSOR": ("const Tensor &", "tallow::aten::MaybeTensor "),
    "OPERAND": ("const tallow::aten::Operand &",) * 2,
    "NUMBER": ("const Scalar &", "const tallow::aten::Number &"),
    "TENSORS": ("TensorList ",) * 2,
    "INT": ("int64_t ", "optional<int64_t> "),
    "INTS": ("IntArrayRef ", "OptionalIntArrayRef "),
    "FLOAT": ("tallow::aten::Real ",) * 2,
    "BOOL": ("bool ",) * 2,
    "STR": ("const tallow::aten::Text &",) * 2,
    "DTYPE": ("TypeMeta ", "optional<TypeMeta> "),
    "DEVICE": ("Device ", "optional<Device> "),
    "FORMAT": ("MemoryFormat ", "optional<MemoryFormat> "),
    "HANDLE": ("const optional<Generator> &",) * 2,
}
RESULTS = {
    "TENSOR": ("Tensor ", "tl_tensor *"),
    "TENSORS": ("std::vector<Tensor> ", "tl_tensors "),
    "PAIR": ("std::tuple<Tensor, Tensor> ", "tl_pair "),
    "STATUS": ("void ", "tl_status "),
    "BOOL": ("bool ", "bool "),
    "INT": ("int64_t ", "int64_t "),
}
DEFAULTS = {"None": "{}", "True": "true", "False": "false", "contiguous_format": "MemoryFormat::Contiguous"}
FLOATS, INTEGERS, COMPLEX = "Double Float", "Byte Char Int Long Short", "ComplexDouble ComplexFloat"
FAMILIES = {
    "FLOATING_TYPES": FLOATS,
    "FLOATING_TYPES_AND_HALF": f"{FLOATS} Half",
    "REDUCED_FLOATING_TYPES": "Half BFloat16",
    "INTEGRAL_TYPES": INTEGERS,
    "ALL_TYPES": f"{INTEGERS} {FLOATS}",
    "ALL_TYPES_AND_HALF": f"{INTEGERS} {FLOATS} Half",
    "COMPLEX_TYPES": COMPLEX,
    "FLOATING_AND_COMPLEX_TYPES": f"{FLOATS} {COMPLEX}",
    "ALL_TYPES_AND_COMPLEX": f"{INTEGERS} {FLOATS} {COMPLEX}",
}


@dataclass
class Slot:
    """A parameter in C++."""

    type: str
    name: str
    default: str | None = None


@dataclass
class Overload:
    """A function or a method in C++."""

    name: str
    is_method: bool
    result: str
    slots: list[Slot]
    body: str

    @property
    def required(self) -> int:
        return max((i + 1 for i, slot in enumerate(self.slots) if slot.default is None), default=0)

    def head(self, scope: str, with_defaults: bool) -> str:
        first = self.required if with_defaults else len(self.slots)
        slots = (f"{s.type}{s.name}{f' = {s.default}' * (i >= first)}" for i, s in enumerate(self.slots))
        return f"{self.result}{scope}{self.name}({', '.join(slots)}){' const' * self.is_method}"

    def template(self, with_defaults: bool) -> str:
        """Each is a template, so that only those that a file calls are compiled."""
        parameters = [("int", " = 0"), ("class Op", " = tallow::aten::Op")]
        if any(slot.type == "Flag " for slot in self.slots):
            parameters += [("class Flag", ""), ("std::enable_if_t<std::is_same_v<Flag, bool>, int>", " = 0")]
        return f"template <{', '.join(name + default * with_defaults for name, default in parameters)}>"


def own_parameters(s: Signature) -> list[Parameter]:
    return s.parameters[: -5 if s.has_options else None]


def cpp_default(p: Parameter) -> str | None:
    text = DEFAULTS.get(p.default or "", p.default)
    return text and text.replace("(", "{").replace(")", "}").replace("'", '"').replace("/", ".0 / ")


def as_cpp(code: str) -> str:
    """The few things in the table's C that are not C++ too."""
    code = re.sub(r"TL_INTS\(((?:[^()]|\([^()]*\))*)\)", r"ints_of({\1})", code)
    return re.sub(r"\bNULL\b", "nullptr", code).replace("){0}", "){}")


def row_function(s: Signature) -> str:
    parameters = [f"{p.kind.c_type}{p.name}" for p in own_parameters(s)] + ["tl_options options"] * s.has_options
    return (
        f"inline {RESULTS[s.result.constant][1]}row{s.number}({', '.join(parameters)}) {{ return {as_cpp(s.call)}; }}"
    )


def in_c(p: Parameter, value: str) -> str:
    """A value of C++ as the row takes it."""
    if p.kind.constant == "OPERAND" and not p.optional:
        return f"op.required(op({value}))"
    plain = {"BOOL": value, "FLOAT": f"{value}.value", "INT": f"op({value})" if p.optional else value}
    return plain.get(p.kind.constant, f"op({value})")


def shapes(s: Signature) -> Iterator[list[Slot]]:
    """The row's lists of parameters. Options may follow any that may be left out, and the memory format them."""
    slots = [Slot(TYPES[p.kind.constant][p.optional], p.name, cpp_default(p)) for p in own_parameters(s)]
    slots = [slot for slot in slots if slot.name != "inplace"]
    if not s.has_options:
        yield slots
        return
    last = [Slot("TensorOptions ", "options", "{}"), *(slot for slot in slots if slot.name == "memory_format")]
    slots = [slot for slot in slots if slot not in last]
    for count in range(sum(slot.default is None for slot in slots), len(slots) + 1):
        yield [replace(slot, default=None) for slot in slots[:count]] + last


def row_call(s: Signature, values: dict[str, str]) -> str:
    """Calls the row with these values of its parameters, and the defaults of the others."""
    arguments = []
    for p in own_parameters(s):
        value = values.get(p.name) or f"std::decay_t<{TYPES[p.kind.constant][p.optional]}>({cpp_default(p)})"
        if p.name == "memory_format" and "options" in values:
            value = f"{value} ? {value} : {values['options']}.memory_format_opt()" if p.name in values else value
        arguments.append(in_c(p, value.replace(">({})", ">()")))
    if s.has_options:
        arguments.append(f"{'tallow::aten::to_c' if 'memory_format' in values else 'op.plain'}({values['options']})")
    return f"tallow::aten::row{s.number}({', '.join(arguments)})"


def with_out(s: Signature, name: str, slots: list[Slot]) -> Overload:
    """The results go into tensors that come first, and that stand for the options."""
    slots = [slot for slot in slots if slot.name != "options"]
    values = {slot.name: slot.name for slot in slots} | {"options": "out.options()"}
    if "dtype" in values and slots[-1].type.startswith("optional") and "same-dtype" not in s.forms:
        values["dtype"] = "dtype ? dtype : out.dtype()"
    start = f'Op op("{name}"); const auto result = {row_call(s, values)};'
    if s.result.constant == "TENSOR":
        result = "op.like(out, result)" if "same-dtype" in s.forms else "result"
        body = f"{start} return op.give_back(out, tl_store(out.get(), {result}));"
        return Overload(name, False, "Tensor &", [Slot("const Tensor &", "out"), *slots], body)
    first, second = (f"tl_store({out}.get(), op.like({out}, result.{out}))" for out in ("first", "second"))
    body = f"{start} op.give(tl_pair{{{first}, {second}}}); return {{first, second}};"
    outs = [Slot("Tensor &", "first"), Slot("Tensor &", "second")]
    return Overload(name, False, "std::tuple<Tensor &, Tensor &> ", [*outs, *slots], body)


def overloads_of(s: Signature, name: str, slots: list[Slot]) -> Iterator[Overload]:
    result, values = RESULTS[s.result.constant][0], {slot.name: slot.name for slot in slots}
    subject = s.parameters[s.self_index].name
    others = [slot for slot in slots if slot.name != subject]
    for form in s.forms:
        is_method = form not in ("function", "functional")
        me, taken = ("*this", others) if is_method else (subject, slots)
        call = row_call(s, values | {subject: me})
        if form in ("function", "functional", "method") and name.endswith("_"):
            body = f'Op op("{name}"); return op.give_back({me}, {call});'
            yield Overload(name, is_method, "Tensor &", taken, body)
        elif form in ("function", "functional", "method"):
            yield Overload(name, is_method, result, taken, f'Op op("{name}"); return op.give({call});')
        elif form in ("inplace", "inplace-view"):
            prepare, write = ("op.will_write(*this); ", "tl_update") if form == "inplace" else ("", "tl_become_")
            body = f'Op op("{name}_"); {prepare}return op.give_back(*this, {write}(get(), {call}));'
            yield Overload(f"{name}_", True, "Tensor &", others, body)
            if len(slots) == 1 or name.startswith("clamp"):
                body = f"return {subject}.{name}_<0, Op>({', '.join(slot.name for slot in others)});"
                yield Overload(f"{name}_", False, "Tensor &", slots, body)
        elif form == "out" and s.result.constant in ("TENSOR", "PAIR"):
            yield with_out(s, f"{name}_out", slots)
        if form == "functional" and s.parameters[-1].name == "inplace":
            body = f'Op op("{name}_"); return op.give_back(input, {row_call(s, values | {"inplace": "true"})});'
            yield Overload(f"{name}_", False, "Tensor &", slots, body)


def set_apart(new: Overload, earlier: list[Overload]) -> bool:
    """Python takes the first row that fits, and C++ wants only one to. False if no call is left for this one."""
    new.slots = [replace(slot) for slot in new.slots]
    for old in earlier:
        pairs = list(zip(new.slots, old.slots))
        for mine, theirs in pairs:
            if "Operand" in mine.type and theirs.type == "const Tensor &" and mine.name == theirs.name:
                mine.type = "const Scalar &"
            if mine.type == "bool " and ("int64_t" in theirs.type or "IntArrayRef" in theirs.type):
                mine.type = "Flag "  # so that no dimension is taken for it
        same = next((i for i, (mine, theirs) in enumerate(pairs) if mine.type != theirs.type), len(pairs))
        if same == len(new.slots) and old.required <= same:
            return False
        for slot in new.slots[: same + 1] if old.required <= same else ():
            slot.default = None
    return True


def is_offered(s: Signature) -> bool:
    kinds_fit = all(p.kind.constant in TYPES and p.handle in (None, "tl_generator") for p in own_parameters(s))
    is_im2col = s.names == ["unfold"] and s.forms == ["functional"]
    has_out = any(p.name == "out" for p in s.parameters)
    return (
        kinds_fit
        and s.result.constant in RESULTS
        and (s.takes_tensors or s.gives_tensors)
        and not (is_im2col or has_out)
    )


def public_rows() -> list[Signature]:
    table = read_signatures()
    for s in table:
        names = (name.replace("_fft_", "fft_", 1) for name in s.names if name not in RESPELLED)
        s.names = [name for name in names if not name.startswith("_")]
    own = [replace(s, number=len(table) + s.number) for s in read_signatures(HERE)]
    # Of two rows that a bare dimension would both fit, C++ prefers the one with no `correction`.
    table.sort(key=lambda s: any(p.name == "correction" for p in s.parameters))
    return [s for s in table + own if s.names and is_offered(s)]


def all_overloads(rows: list[Signature]) -> list[Overload]:
    found: dict[tuple[str, bool], list[Overload]] = defaultdict(list)
    for s in rows:
        for new in (new for name in s.names for slots in shapes(s) for new in overloads_of(s, name, slots)):
            if set_apart(new, found[new.name, new.is_method]):
                found[new.name, new.is_method].append(new)
    return [overload for group in found.values() for overload in group]


def table_ops(rows: list[Signature], overloads: list[Overload]) -> Iterator[str]:
    helpers = (HERE.parent / "signatures/helpers.h").read_text()
    macros = re.findall(r"^#define (\w+)[ (]", helpers, re.MULTILINE)
    yield from (f'#pragma push_macro("{name}")\n#undef {name}' for name in macros)
    yield "namespace tallow::aten {"
    yield as_cpp(re.sub(r"^#(include|ifndef|endif|define \w+$).*", "", helpers, flags=re.MULTILINE)).replace(
        "static inline", "inline"
    )
    yield from map(row_function, rows)
    yield "}"
    yield from (f'#undef {name}\n#pragma pop_macro("{name}")' for name in macros)
    yield "namespace at {"
    for o in overloads:
        yield f"{o.template(not o.is_method)} {o.head('Tensor::' * o.is_method, not o.is_method)} {{ {o.body} }}"
    yield "#ifdef TALLOW_COMPILE_EVERY_OP"
    yield from (f"template {o.head('Tensor::' * o.is_method, False).replace('Flag ', 'bool ')};" for o in overloads)
    yield "#endif\n}"


def dispatch_families() -> Iterator[str]:
    for family, names in FAMILIES.items():
        for count, suffix in [(0, ""), (1, "_AND"), *((count, f"_AND{count}") for count in range(1, 6))]:
            extra = [f"extra{i}" for i in range(count)]
            types, given = [f"::c10::k{name}" for name in names.split()] + extra, "".join(f"{e}, " for e in extra)
            cases = " ".join(f"AT_DISPATCH_CASE({type}, __VA_ARGS__)" for type in types)
            yield f"#define AT_DISPATCH_CASE_{family}{suffix}({given}...) {cases}"
            switch = f"AT_DISPATCH_SWITCH(type, name, {cases})"
            yield f"#define AT_DISPATCH_{family}{suffix}({given}type, name, ...) {switch}"


def write(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main() -> None:
    folder, rows = Path(sys.argv[1]), public_rows()
    overloads = all_overloads(rows)
    parts = {
        "table_methods": (f"{o.template(True)} {o.head('', True)};" for o in overloads if o.is_method),
        "table_ops": table_ops(rows, overloads),
        "dispatch_families": dispatch_families(),
    }
    for name, lines in parts.items():
        start = "/* Generated by generate_headers.py. */\n#pragma GCC system_header\n"
        write(folder / f"tallow/libtorch/{name}.inc", start + "\n".join(lines) + "\n")
    paths = tomllib.loads((HERE / "paths.toml").read_text())
    paths["aten"] += {f"ATen/ops/{name}.h" for s in rows for name in s.names if not name.endswith("_")}
    for header, aliases in paths.items():
        for alias in aliases:
            write(folder / alias, f'#include "tallow/libtorch/{header}.hpp"\n')


if __name__ == "__main__":
    main()
