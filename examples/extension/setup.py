from Cython.Build import cythonize
from setuptools import Extension, setup

import palmcore

include = [palmcore.get_include()]
in_c = Extension("best_match", ["best_match.c"], include_dirs=include)
in_cython = Extension("palm_blocks", ["palm_blocks.pyx"], include_dirs=include)
setup(
    py_modules=[],
    ext_modules=[in_c, *cythonize([in_cython], include_path=include, build_dir="build")],
)
