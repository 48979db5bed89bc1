"""Builds swish.cpp: `pip install --no-build-isolation .`"""

from setuptools import setup

from tallow.utils.cpp_extension import BuildExtension, CppExtension

setup(name="swish", ext_modules=[CppExtension("swish", ["swish.cpp"])], cmdclass={"build_ext": BuildExtension})
