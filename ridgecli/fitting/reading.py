"""A table read for a fit, with any derived terms."""

from typing import Any

from ridgecli.data.read import Needs, TableData, read
from ridgecli.options import Options


def read_with_terms(data: Any, options: Options, needs: Needs) -> TableData:
    if options.derives_terms:
        # Imported here, so that a plain fit starts without the search for terms.
        from ridgecli.fitting.terms import derived_blocks

        needs = needs._replace(derive=derived_blocks, keep_factor=needs.keep_factor and not options.learns_rates)
    return read(data, options, needs)
