from palmcore.cli import main

main(prog_name="palmcore")
