"""Writes the binding's op tables and tallow/_C.pyi from signatures/. Usage: generate.py OUT.c OUT.pyi"""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent


class Kind(NamedTuple):
    """How one type of the tables is spelled in C and in the stubs."""

    constant: str
    c_type: str
    member: str
    hint: str


PARAMETERS = {
    "Tensor": Kind("TENSOR", "tl_tensor *", "tensor", "Tensor"),
    "Operand": Kind("OPERAND", "tl_tensor *", "tensor", "Tensor | builtins.complex"),
    "Number": Kind("NUMBER", "tl_tensor *", "tensor", "Tensor | builtins.complex"),
    "Tensors": Kind("TENSORS", "tl_tensors ", "tensors", "Sequence[Tensor]"),
    "Indices": Kind("INDICES", "tl_tensors ", "tensors", "Sequence[Tensor | None]"),
    "int": Kind("INT", "int64_t ", "integer", "_int"),
    "ints": Kind("INTS", "tl_ints ", "ints", "_int | Sequence[_int]"),
    "float": Kind("FLOAT", "double ", "real", "_float"),
    "floats": Kind("FLOATS", "float_list ", "floats", "_float | Sequence[_float]"),
    "bool": Kind("BOOL", "bool ", "flag", "_bool"),
    "str": Kind("STR", "const char *", "text", "str"),
    "dtype": Kind("DTYPE", "tl_dtype ", "dtype", "_dtype"),
    "device": Kind("DEVICE", "tl_device ", "device", "_device | str | _int"),
    "format": Kind("FORMAT", "tl_memory_format ", "format", "_memory_format"),
    "layout": Kind("LAYOUT", "", "", "_layout"),
    "Generator": Kind("HANDLE", "tl_generator *", "handle", "_Generator"),
    "Handle": Kind("HANDLE", "void *", "handle", "object"),
}
RESULTS = {
    "Tensor": Kind("TENSOR", "", "tensor", "Tensor"),
    "Tensor?": Kind("TENSOR", "", "tensor", "Tensor | None"),
    "Tensors": Kind("TENSORS", "", "tensors", "tuple[Tensor, ...]"),
    "Pair": Kind("PAIR", "", "pair", "tuple[Tensor, Tensor]"),
    "Status": Kind("STATUS", "", "status", "None"),
    "None": Kind("NOTHING", "", "", "None"),
    "bool": Kind("BOOL", "", "flag", "_bool"),
    "int": Kind("INT", "", "integer", "_int"),
    "ints": Kind("INTS", "", "ints", "tuple[_int, ...]"),
    "Size": Kind("SIZE", "", "ints", "_Size"),
    "float": Kind("FLOAT", "", "real", "_float"),
    "str": Kind("STR", "", "text", "str"),
    "dtype": Kind("DTYPE", "", "dtype", "_dtype"),
    "dtype?": Kind("DTYPE", "", "dtype", "_dtype | None"),
    "device": Kind("DEVICE", "", "device", "_device"),
    "Handle": Kind("HANDLE", "", "handle", "object"),
}
FORMS = {
    "function": "AS_FUNCTION",
    "functional": "AS_FUNCTIONAL",
    "method": "AS_METHOD",
    "inplace": "IN_PLACE",
    "inplace-view": "RESHAPES_IN_PLACE",
    "out": "TAKES_OUT",
    "same-dtype": "OUT_KEEPS_DTYPE",
    "fills": "FILLS_OUT",
}
OPTIONS = (
    "dtype? dtype=None, device? device=None, bool? requires_grad=False, bool? pin_memory=False, layout? layout=None"
)
ROW = re.compile(
    r"(?P<names>[\w|]+)\((?P<parameters>.*)\) -> (?P<result>\w+\??)(?:<(?P<detail>.*)>)?(?: +\[(?P<forms>.*)\])?"
)
PARAMETER = re.compile(
    r"(?P<type>\w+)(?:<(?P<handle>\w+)>)?(?P<optional>\?)?(?P<variadic>\.\.\.)? (?P<name>\w+)(?:=(?P<default>.+))?"
)


@dataclass
class Parameter:
    kind: Kind
    name: str
    handle: str | None
    optional: bool
    variadic: bool
    default: str | None
    positional: bool


@dataclass
class Signature:
    number: int
    names: list[str]
    text: str
    parameters: list[Parameter]
    has_options: bool
    result: Kind
    detail: list[str]
    forms: list[str]
    call: str
    doc: str
    home: str = "_C"

    @property
    def self_index(self) -> int:
        """The parameter that the method form is called on."""
        return next((i for i, p in enumerate(self.parameters) if p.name == "input"), 0)

    @property
    def gives_tensors(self) -> bool:
        return self.result.member in ("tensor", "tensors", "pair")

    @property
    def takes_tensors(self) -> bool:
        return any(p.kind.member in ("tensor", "tensors") for p in self.parameters)


def parse_parameters(text: str) -> Iterator[Parameter]:
    positional = True
    for part in filter(None, re.split(r", (?![^()]*\))", text.replace("Options", OPTIONS))):
        if part == "*":
            positional = False
            continue
        match = PARAMETER.fullmatch(part)
        if not match or match["type"] not in PARAMETERS:
            raise ValueError(f"cannot read the parameter {part!r}")
        handle = "tl_generator" if match["type"] == "Generator" else match["handle"]
        yield Parameter(
            PARAMETERS[match["type"]],
            match["name"],
            handle,
            bool(match["optional"]),
            bool(match["variadic"]),
            match["default"],
            positional,
        )


def parse_row(number: int, lines: list[str], forms: str) -> Signature:
    match = ROW.fullmatch(lines[0])
    if not match or match["result"] not in RESULTS:
        raise ValueError("cannot read this row")
    names, parameters = match["names"].split("|"), list(parse_parameters(match["parameters"]))
    has_options = "Options" in match["parameters"]
    arguments = [p.name for p in parameters[: -5 if has_options else None]] + ["options"] * has_options
    call = (
        " ".join(line[2:] for line in lines[1:] if line.startswith("= "))
        or f"tl_{names[0].lstrip('_')}({', '.join(arguments)})"
    )
    doc = " ".join(line for line in lines[1:] if not line.startswith("= "))
    detail = match["detail"].split(", ") if match["detail"] else []
    chosen = (match["forms"] or forms).split()
    if not chosen or not set(chosen) <= set(FORMS):
        raise ValueError(f"the forms must be some of {list(FORMS)}")
    return Signature(
        number,
        names,
        f"({match['parameters']})",
        parameters,
        has_options,
        RESULTS[match["result"]],
        detail,
        chosen,
        call,
        doc,
    )


def read_signatures(folder: Path = HERE / "signatures") -> list[Signature]:
    signatures: list[Signature] = []
    for path in sorted(folder.glob("*.sig")):
        forms, home = "", "_C"
        for row in re.findall(r"^[^\s#].*(?:\n +\S.*)*", path.read_text(), re.MULTILINE):
            lines = [line.strip() for line in row.splitlines()]
            if row.startswith("forms:"):
                forms = row.removeprefix("forms:")
                continue
            if row.startswith("home:"):
                home = row.removeprefix("home:").strip()
                continue
            try:
                signatures.append(replace(parse_row(len(signatures), lines, forms), home=home))
            except ValueError as error:
                sys.exit(f"{path}: {lines[0]}: {error}")
    return signatures


class Entry(NamedTuple):
    """One name in Python, as a module's function or as a method."""

    name: str
    form: str

    @property
    def is_method(self) -> bool:
        return not self.form.startswith("function")

    @property
    def attribute(self) -> str:
        return f"nn_{self.name}" if self.form == "functional" else self.name


def collect_entries(signatures: list[Signature]) -> dict[Entry, list[Signature]]:
    entries = defaultdict(list)
    for signature in signatures:
        for name in signature.names:
            for form in signature.forms:
                if form not in ("out", "same-dtype", "fills"):
                    entries[Entry(f"{name}_" if form.startswith("inplace") else name, form)].append(signature)
    seen = set()
    for entry, overloads in entries.items():
        if (entry.attribute, entry.is_method) in seen:
            sys.exit(f"{entry.name} is defined in two ways")
        if not entry.name.startswith("_") and not docstring(entry, overloads):
            sys.exit(f"{entry.name} has no line of documentation")
        seen.add((entry.attribute, entry.is_method))
    return entries


def docstring(entry: Entry, overloads: list[Signature]) -> str:
    if entry.form.startswith("inplace"):
        return f"Does {entry.name[:-1]}() in place."
    return next((signature.doc for signature in overloads if signature.doc), "")


def public_path(entry: Entry, overloads: list[Signature]) -> tuple[str, str]:
    """The module in which users find a function, and its name there."""
    home = overloads[0].home
    if not entry.name.startswith("_"):
        return "tallow.nn.functional" if entry.form == "functional" else "tallow", entry.name
    return f"tallow.{home}", entry.name if home == "_C" else entry.name[1:].removeprefix(f"{home}_")


def c_text(text: str | None) -> str:
    return json.dumps(text) if text else "NULL"


def c_signature(s: Signature) -> Iterator[str]:
    yield f"static void call_{s.number}(const value *v_, value *r_) {{"
    if s.has_options:
        first = len(s.parameters) - 5
        members = (f"v_[{i}].{member}" for i, member in enumerate(["dtype", "device", "flag", "flag"], first))
        yield f"    tl_options options = {{{', '.join(members)}}};"
    for i, p in enumerate(s.parameters[: -5 if s.has_options else None]):
        if p.kind.member and p.name != "non_blocking":  # only a hint; any other parameter that goes unused is a warning
            yield f"    {p.kind.c_type}{p.name} = v_[{i}].{p.kind.member};"
    yield f"    r_->{s.result.member} = {s.call};\n}}" if s.result.member else f"    {s.call};\n}}"

    rows = [
        f"{{{c_text(p.name)}, {c_text(p.default)}, {c_text(p.handle)}, "
        f"TAKES_{p.kind.constant}, {int(p.optional)}, NULL, NULL}}"
        for p in s.parameters
    ]
    yield f"static parameter parameters_{s.number}[] = {{{', '.join(rows) or '{0}'}}};"
    is_handle = s.result.constant == "HANDLE"
    fields = [
        c_text(s.names[0]),
        c_text(s.text),
        f"parameters_{s.number}, call_{s.number}",
        f"{len(s.parameters)}, {sum(p.positional for p in s.parameters)}, {s.self_index}",
        " | ".join(FORMS[form] for form in s.forms),
        f"GIVES_{s.result.constant}, {int(any(p.variadic for p in s.parameters))}",
        c_text(s.detail[0] if is_handle else " ".join(s.detail)),
        f"(void (*)(void *)){s.detail[1]}" if is_handle and len(s.detail) > 1 else "NULL",
    ]
    yield f"static signature signature_{s.number} = {{{', '.join(fields)}, NULL}};\n"


def c_source(signatures: list[Signature], entries: dict[Entry, list[Signature]]) -> Iterator[str]:
    yield '/* Generated by generate.py. */\n#include "signature.h"\n#include "signatures/helpers.h"\n'
    for signature in signatures:
        yield from c_signature(signature)
    rows = []
    for i, (entry, overloads) in enumerate(entries.items()):
        candidates = "".join(f"&signature_{s.number}, " for s in overloads)
        yield f"static signature *const candidates_{i}[] = {{{candidates}NULL}};"
        yield f"static PyObject *entry_{i}("
        yield "    PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {"
        receiver = "self" if entry.is_method else "NULL"
        yield f"    return dispatch(&op_table[{i}], {receiver}, args, count, keywords);\n}}"
        name, computes = c_text(entry.name), any(s.gives_tensors for s in overloads)
        on_tensors = computes or (not entry.name.startswith("_") and any(s.takes_tensors for s in overloads))
        home, public = map(c_text, public_path(entry, overloads))
        definition = f"{{{public}, FASTCALL(entry_{i}), {c_text(docstring(entry, overloads))}}}"
        fields = [c_text(entry.attribute), home, f"candidates_{i}", FORMS[entry.form], str(int(on_tensors))]
        rows.append(f"    {{{{{name}, {int(computes)}, NULL}}, {definition}, {', '.join(fields)}}},\n")
    yield f"table_entry op_table[] = {{\n{''.join(rows)}    {{.attribute = NULL}}}};"


def exports(entries: dict[Entry, list[Signature]]) -> list[str]:
    return ["Tensor"] + [entry.name for entry in entries if entry.form == "function" and not entry.name.startswith("_")]


def stub_parameters(entry: Entry, s: Signature, spread: bool) -> str:
    parts, starred = ["self"] * entry.is_method, False
    for i, p in enumerate(s.parameters):
        if entry.is_method and i == s.self_index:
            continue
        if not p.positional and not starred:
            parts.append("*")
        starred = starred or not p.positional or (spread and p.variadic)
        name = f"{p.name}_" if p.name in ("from", "lambda") else p.name
        if spread and p.variadic:
            parts.append(f"*{name}: {'_int' if p.kind.constant == 'INTS' else 'Tensor'}")
        else:
            parts.append(f"{name}: {p.kind.hint}{' | None' * p.optional}{' = ...' * (p.default is not None)}")
    if "out" in s.forms and not entry.is_method:
        parts += ["*"] * (not starred) + [f"out: {s.result.hint} | None = None"]
    return ", ".join(parts)


def stub_lines(entry: Entry, overloads: list[Signature]) -> Iterator[str]:
    variants = [(s, spread) for s in overloads for spread in {False, any(p.variadic for p in s.parameters)}]
    doc = docstring(entry, overloads)
    for s, spread in variants:
        if len(variants) > 1:
            yield "@overload"
        result = "_NamedPair" if s.result.constant == "PAIR" and s.detail else s.result.hint
        yield f"def {entry.attribute}({stub_parameters(entry, s, spread)}) -> {result}:"
        yield f"    {json.dumps(doc)}" if doc else "    ..."


def stub_source(entries: dict[Entry, list[Signature]]) -> Iterator[str]:
    yield "# Generated by generate.py."
    yield (HERE / "handwritten.pyi").read_text().rstrip()
    for is_method in (True, False):
        for entry, overloads in entries.items():
            if entry.is_method == is_method:
                yield from ("    " * is_method + line for line in stub_lines(entry, overloads))
    yield f"__all__ = {exports(entries)}"


def main() -> None:
    signatures = read_signatures()
    entries = collect_entries(signatures)
    Path(sys.argv[1]).write_text("\n".join(c_source(signatures, entries)) + "\n")
    Path(sys.argv[2]).write_text("\n".join(stub_source(entries)) + "\n")


if __name__ == "__main__":
    main()
