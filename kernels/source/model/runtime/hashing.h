// Arithmetic that tells expression trees apart, for the test that two tilings give the same bits on all inputs.
//
// In Mode::HASH, an operation that rounds returns a hash of its operands. Outputs then agree only if they were computed
// by the same tree, up to the laws that floats obey exactly: a + b = b + a, a + 0 = a, a * 1 = a, and any order for a
// maximum. Whole numbers stay exact, because kernels compute indices with them.
//
// A hash is a float from 1/16 to 1, so it is harmless on the scalar unit, whose float32 arithmetic is the CPU's own. It
// is one-to-one in each operand, so a difference survives a long chain even in the 9 bits that bfloat16 has room for.
#pragma once

#include "runtime/launch.h"

namespace tiletune {

inline bool IsHashing() { return request.mode == Mode::HASH; }

// `results` hold the true ones, not yet rounded to `type`. An operand that is absent is zeros.
void HashResults(Op op, const float* a, const float* b, const float* c, float* results, uint32_t count, Type type);
float HashNarrowing(float value, Type type);
float HashToInteger(float value);
bool HashComparison(float a, float b, bool exact);

}  // namespace tiletune
