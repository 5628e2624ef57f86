#pragma once

#include <cstdint>

struct ScaleGroupsTiling {
    uint32_t rows;
    uint32_t width;
    uint32_t keep;
    uint32_t groups;  // 0 without group_sizes
    uint32_t scales;
};
