"""``parlearn similar``: the items that are most like each item."""

import sys
from argparse import Namespace

from .._tables.writer import write_frames
from .files import check_table_output, load_model
from .list_flags import catalog_options, typed_ids


def run(args: Namespace) -> None:
    """Write the lists of the items named, or of all."""
    check_table_output(args.output, args.model)
    model = load_model(args.model, args.threads)
    items = args.item and typed_ids(args.item, model.item_ids_, "--item", "item")
    lists = model.similar_items(items, args.n, **catalog_options(args, model))
    write_frames([lists], args.output or sys.stdout)
