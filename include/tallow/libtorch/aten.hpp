/* Tensors and their ops: what <ATen/ATen.h> and most headers under ATen/ and c10/ give. */
#ifndef TALLOW_LIBTORCH_ATEN_HPP
#define TALLOW_LIBTORCH_ATEN_HPP

/* Extensions count on getting these too. */
#include <cfloat>
#include <climits>
#include <iostream>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "tallow/libtorch/data.hpp"
#include "tallow/libtorch/dispatch.hpp"
#include "tallow/libtorch/indexing.hpp"
#include "tallow/libtorch/runtime.hpp"

#endif
