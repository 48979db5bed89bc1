"""The versions of other vendors' toolkits."""

rocm = xpu = None
