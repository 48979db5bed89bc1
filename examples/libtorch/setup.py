"""Builds cube.cpp: `tallow pip install --no-build-isolation .`"""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(name="cube", ext_modules=[CppExtension("cube", ["cube.cpp"])], cmdclass={"build_ext": BuildExtension})
