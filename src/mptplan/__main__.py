from mptplan.cli import command

command()
