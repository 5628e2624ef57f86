// Every access to global memory: its bounds, what other blocks do with the same bytes, and what stays unwritten.
#pragma once

#include "runtime/core.h"

namespace tiletune {

constexpr int64_t CACHE_LINE_BYTES = 64;  // of the scalar unit

void MapRegions(int file);
void CheckTensors();

// The tensor that `bytes` from `address` belong to, or run out of. The launch ends if there is none nearby.
int16_t TensorAt(const void* address, uint64_t bytes, bool writes);

// One run of bytes, for the event that `pipe` issued last. The buffer is used only if the launch has data.
void ReadRun(Pipe pipe, int16_t tensor, const void* address, uint64_t bytes, uint8_t* buffer);
void WriteRun(Pipe pipe, int16_t tensor, void* address, uint64_t bytes, const uint8_t* buffer);

}  // namespace tiletune
