#pragma once

#include <cstdint>

struct RowNormTiling {
    uint32_t rows;
    uint32_t width;
    uint32_t rowsPerCore;
    uint32_t rowsPerTile;
};
