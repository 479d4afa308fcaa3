"""Options that `extract`, `bias` and `eval` share. Importing them costs nothing."""

import click

from cppt_cli.cli.options import SEED

TASK = click.Choice(["entities", "relations"])

adapter_option = click.option(
    "--adapter", metavar="NAME", help="With a model from `bias tune`: whose convention to follow."
)
map_option = click.option(
    "--map",
    "map_file",
    metavar="FILE",
    help="Shared names for types, in lines such as: person = PER, Peop",
)
task_option = click.option(
    "--task", type=TASK, help="What to look at.  [default: relations if every dataset has triples]"
)
seed_option = click.option(
    "--seed",
    type=SEED,
    metavar="N",
    default=0,
    show_default=True,
    help="Seed of the samples and of training.",
)
