"""Names that modules pickled by PyTorch 1.2 and earlier refer to."""
