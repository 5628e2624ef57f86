// The structs with which a host prepares the library's routines. The program includes their fields first.
#pragma once

#include <cstdint>

#define TILETUNE_FIELD(type, name) type name = 0;
#define TILETUNE_STRUCT(Name)                    \
    namespace AscendC::tiling {                  \
    struct alignas(8) Name {                     \
        TILETUNE_##Name##_FIELDS(TILETUNE_FIELD) \
    };                                           \
    }                                            \
    using AscendC::tiling::Name;

TILETUNE_STRUCT(SoftMaxTiling)
TILETUNE_STRUCT(LayerNormTiling)
TILETUNE_STRUCT(LayerNormSeparateTiling)
TILETUNE_STRUCT(TopkTiling)
