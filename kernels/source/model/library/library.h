// Simple versions of the vendor's high-level library, for a machine that lacks it. They are exact to float32, and so
// differ from the vendor's polynomials in the last bits. Of a tiling struct, they read only the shape.
#pragma once

#include "library/activations.h"
#include "library/math.h"
#include "library/norms.h"
#include "library/quantization.h"
#include "library/reductions.h"
#include "library/selection.h"
#include "library/softmax.h"
#include "library/top_k.h"
