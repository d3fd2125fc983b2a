from palmcore.cli import run

run()
