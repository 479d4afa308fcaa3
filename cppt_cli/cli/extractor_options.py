"""Options that `eval` shares with `extract` and `bias`. Importing them costs nothing."""

import click

adapter_option = click.option(
    "--adapter", metavar="NAME", help="With a model from `bias tune`: whose convention to follow."
)
map_option = click.option(
    "--map",
    "map_file",
    metavar="FILE",
    help="Shared names for types, in lines such as: person = PER, Peop",
)
