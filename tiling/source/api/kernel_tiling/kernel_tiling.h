// A header that host and kernel share includes this one, to hold the high-level API's tilings in a plain struct.
#pragma once

#include "../library_structs.h"

using AscendC::tiling::LayerNormSeparateTiling;
using AscendC::tiling::LayerNormTiling;
using AscendC::tiling::SoftMaxTiling;
using AscendC::tiling::TopkTiling;
