"""A design as JSON. docs/model-format.md describes it."""

from typing import Any

from ridgecli.design.design import Block, Design
from ridgecli.design.levels import Levels
from ridgecli.design.number import Number
from ridgecli.documents import expect, texts, typed


def dump_design(design: Design) -> dict[str, Any]:
    return {"blocks": list(map(_dump_block, design.blocks))}


def load_design(record: Any) -> Design:
    design = Design(list(map(_load_block, typed(record["blocks"], list))))
    expect(bool(design.blocks) and min(design.sizes) > 0, "the blocks are incomplete")
    return design


def _dump_block(block: Block) -> dict[str, Any]:
    if isinstance(block, Levels):
        return {"kind": "levels", "column": block.name, "levels": block.levels}
    return {"kind": "number", "column": block.name}


def _load_block(record: Any) -> Block:
    if record["kind"] == "levels":
        return Levels(typed(record["column"], str), texts(record["levels"]))
    expect(record["kind"] == "number", "a block is of an unknown kind")
    return Number(typed(record["column"], str))
