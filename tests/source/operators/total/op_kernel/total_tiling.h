#pragma once

#include <cstdint>

struct TotalTiling {
    uint32_t share;
    uint32_t tile;
    uint32_t tiles;
};
