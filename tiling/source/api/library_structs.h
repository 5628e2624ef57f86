// The tiling structs of the high-level API. Each exists twice: as a plain struct, and as one declared by macros.
#pragma once

#include <cstdint>

#include "library_fields.h"
#include "tiling_data.h"

#define TILETUNE_PLAIN_FIELD(type, name) type name = 0;
#define TILETUNE_SET_FIELD(type, name) target.set_##name(plain.name);
#define TILETUNE_LIBRARY_STRUCT(name)                                                                         \
    namespace AscendC::tiling {                                                                               \
    struct name {                                                                                             \
        TILETUNE_##name##_FIELDS(TILETUNE_PLAIN_FIELD)                                                        \
    };                                                                                                        \
    }                                                                                                         \
    namespace optiling {                                                                                      \
    BEGIN_TILING_DATA_DEF(name)                                                                               \
    TILETUNE_##name##_FIELDS(TILING_DATA_FIELD_DEF) END_TILING_DATA_DEF                                       \
    }                                                                                                         \
    namespace tiletune {                                                                                      \
    inline void Assign(AscendC::tiling::name& target, const AscendC::tiling::name& plain) { target = plain; } \
    inline void Assign(optiling::name& target, const AscendC::tiling::name& plain) {                          \
        TILETUNE_##name##_FIELDS(TILETUNE_SET_FIELD)                                                          \
    }                                                                                                         \
    }

TILETUNE_LIBRARY_STRUCT(SoftMaxTiling)
TILETUNE_LIBRARY_STRUCT(LayerNormTiling)
TILETUNE_LIBRARY_STRUCT(LayerNormSeparateTiling)
TILETUNE_LIBRARY_STRUCT(TopkTiling)
