"""Cuts the sample beside this file from the whole of Fashion-MNIST: python cut_sample.py FOLDER_OF_GZ_FILES"""

import gzip
import sys
from pathlib import Path

COUNTS = {"train": 6000, "t10k": 1000}
KINDS = {"images-idx3": (16, 28 * 28), "labels-idx1": (8, 1)}  # bytes in the header, and in each item

for part, count in COUNTS.items():
    for kind, (header, item) in KINDS.items():
        name = f"{part}-{kind}-ubyte.gz"
        whole = gzip.decompress(Path(sys.argv[1], name).read_bytes())
        sample = whole[:4] + count.to_bytes(4, "big") + whole[8 : header + count * item]
        (Path(__file__).parent / "FashionMNIST" / "raw" / name).write_bytes(gzip.compress(sample, mtime=0))
