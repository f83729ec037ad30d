"""Saved models of earlier versions, brought up to date as JSON before anything reads them."""

from collections.abc import Callable
from typing import Any

from ridgecli.tables.values.identity import exact_level_of


def _from_version_1(document: Any) -> Any:
    """Features become blocks, and each term's rows and penalty per unit of λ are spelled out."""
    document.update(units={}, exact_levels=True, spreads=[])
    for fit in document["fits"]:
        blocks = []
        for feature in fit.pop("features"):
            own = {
                "kind": "levels",
                "levels": feature["levels"],
                "cells": list(map(exact_level_of, feature["levels"] or ())),
            }
            if feature["levels"] is None:
                own = {"kind": "number", "log": False, "date_format": None}
            blocks.append({"column": feature["name"], **own})
        fit.update(design={"blocks": blocks}, is_pooled=False, block_scales=[], effects=[], target_range=[None, None])
        fit["validation"].update(lines_rmse=None, weight=fit["rows"])
        # It matters only among unpenalised terms, where version 1 kept no trace of any --penalty-factor.
        scales, is_standard = fit["per_term"]["scales"], fit["method"] == "standard"
        fit["per_term"]["per_lam"] = [max(scale, 1e-100) ** -2 if is_standard else 1.0 for scale in scales]
        # A level's rows follow from its share, exactly so unless there were weights.
        is_level = [
            flag for block in blocks for flag in ([True] * len(block["levels"]) if "levels" in block else [False])
        ]
        shares = [mean if level else 1 for mean, level in zip(fit["per_term"]["means"], is_level, strict=True)]
        fit["per_term"]["rows"] = [max(round(share * fit["rows"]), 1) for share in shares]
    return document


# Each takes a document of its version to the next.
MIGRATIONS: dict[int, Callable[[Any], Any]] = {1: _from_version_1}
