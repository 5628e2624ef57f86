// Vector kernels that began as copies of cube kernels still say `using namespace matmul`. None of its names is
// modelled.
#pragma once

namespace matmul {}
