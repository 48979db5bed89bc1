"""The older launcher, which also passes `--local-rank` to the program unless given `--use-env`."""

import sys

from tallow.distributed.run import main

if __name__ == "__main__":
    sys.exit(main(passes_local_rank=True))
