"""A design as JSON. docs/model-format.md describes it."""

from typing import Any

from ridgecli.design.basis import Basis
from ridgecli.design.cells import JOINER, Cells
from ridgecli.design.design import Block, Design
from ridgecli.design.levels import Levels
from ridgecli.design.margins import DAYS_PER_CYCLE, Curve, Cycle, Indicators, Line, Margin
from ridgecli.design.number import Number
from ridgecli.documents import expect, texts, typed, vector


def dump_design(design: Design) -> dict[str, Any]:
    return {"blocks": list(map(_dump_block, design.blocks))}


def load_design(record: Any) -> Design:
    design = Design(list(map(_load_block, typed(record["blocks"], list))))
    expect(bool(design.blocks) and min(design.sizes) > 0, "the blocks are incomplete")
    columns = {*design.numbers, *design.texts}
    in_order = not design.plain.derived and all(columns.issuperset(block.columns) for block, _ in design.derived)
    expect(in_order, "a derived block lacks its columns")
    return design


def _dump_block(block: Block) -> dict[str, Any]:
    if isinstance(block, Number):
        return {"kind": "number", "column": block.name, "log": block.is_logged, "date_format": block.date_format}
    if isinstance(block, Basis):
        return {"kind": "basis", "margins": list(map(_dump_margin, block.margins))}
    if isinstance(block, Levels):
        return {
            "kind": "levels",
            "column": block.name,
            "levels": block.levels,
            "cells": None if block.cells == block.levels else block.cells,
        }
    return {"kind": "cells", "columns": block.columns, "cells": [cell.split(JOINER) for cell in block.cells]}


def _load_block(record: Any) -> Block:
    if record["kind"] == "number":
        return Number(
            typed(record["column"], str), typed(record["log"], bool), typed(record["date_format"], str | None)
        )
    if record["kind"] == "basis":
        expect(len(record["margins"]) in (1, 2), "a basis needs one or two margins")
        return Basis(tuple(map(_load_margin, record["margins"])))
    if record["kind"] == "levels":
        levels = texts(record["levels"])
        cells = levels if record["cells"] is None else texts(record["cells"])
        expect(len(cells) == len(levels), "a column's levels are incomplete")
        return Levels(typed(record["column"], str), levels, cells)
    expect(record["kind"] == "cells" and len(record["columns"]) in (1, 2), "a block is of an unknown kind")
    return Cells(texts(record["columns"]), tuple(JOINER.join(texts(cell)) for cell in record["cells"]))


def _dump_margin(margin: Margin) -> dict[str, Any]:
    own: dict[str, Any] = {"kind": "line"}
    if isinstance(margin, Curve):
        own = {"kind": "curve", "knots": margin.knots.tolist(), "waves": margin.waves, "ramp": margin.has_ramp}
    elif isinstance(margin, Cycle):
        own = {"kind": margin.period, "waves": margin.waves}
    elif isinstance(margin, Indicators):
        own = {"kind": margin.of, "levels": margin.levels, "stands_in": margin.stands_in}
    return own | {"column": margin.column, "centres": margin.centres.tolist()}


def _load_margin(record: Any) -> Margin:
    kind, column, centres = record["kind"], typed(record["column"], str), vector(record, "centres")
    margin: Margin = Line(column, centres=centres)
    expect(len(centres) > 0 and record.get("waves", len(centres)) == len(centres), "a margin's centres are incomplete")
    if kind == "curve":
        knots = vector(record, "knots")
        expect(len(knots) > 1 and bool((knots[1:] > knots[:-1]).all()), "a curve's knots do not rise")
        margin = Curve(column, knots, len(centres), typed(record["ramp"], bool), centres=centres)
    elif kind in DAYS_PER_CYCLE:
        margin = Cycle(column, kind, len(centres), centres=centres)
    elif kind != "line":
        expect(kind in ("level", "weekday", "gap"), "a margin is of an unknown kind")
        margin = Indicators(column, kind, texts(record["levels"]), typed(record["stands_in"], bool), centres=centres)
    expect(len(margin.labels) == len(centres), "a margin's centres are incomplete")
    return margin
