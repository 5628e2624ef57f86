// How a kernel is entered, and how it gets its tiling data, its key and its workspace.
#pragma once

#include "api/constants.h"

namespace tiletune {

struct Cursor {
    uint32_t pointers = 0;
    uint32_t scalarBytes = 0;
};

template <class T>
T NextArgument(Cursor& cursor) {
    if constexpr (std::is_pointer_v<T>) {
        return static_cast<T>(PointerArgument(cursor.pointers++));
    } else {
        T value;
        ScalarArgument(&value, sizeof(T), alignof(T), cursor.scalarBytes);
        return value;
    }
}

// Braces evaluate their elements in order.
struct Call {
    template <class Result, class... Parameters>
    explicit Call(Result (*kernel)(Parameters...), std::decay_t<Parameters>... arguments) {
        kernel(arguments...);
    }
};

template <class Result, class... Parameters>
void Launch(Result (*kernel)(Parameters...)) {
    Cursor cursor;
    Call{kernel, NextArgument<std::decay_t<Parameters>>(cursor)...};
}

template <class T>
T TilingAt(const void* bytes) {
    T tiling;
    __builtin_memcpy(static_cast<void*>(&tiling), bytes, sizeof(T));
    return tiling;
}

}  // namespace tiletune

// The program names the struct of a host's header as TiletuneTiling. A kernel's own choice hides that.
#define REGISTER_TILING_DEFAULT(Struct) using TiletuneTiling = Struct
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, bytes) Struct name = tiletune::TilingAt<Struct>(bytes);
#define GET_TILING_DATA(name, bytes) GET_TILING_DATA_WITH_STRUCT(TiletuneTiling, name, bytes)
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, bytes) Struct* name = reinterpret_cast<Struct*>(bytes);
#define GET_TILING_DATA_MEMBER(Struct, member, name, bytes) auto name = tiletune::TilingAt<Struct>(bytes).member;
#define __tiling_data_ptr__

// A program that is built for one key defines TILING_KEY_VAR as a number.
#define TILING_KEY_VAR tiletune::TilingKey()
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))

#define KERNEL_TASK_TYPE_DEFAULT(...)
#define KERNEL_TASK_TYPE(...)

// The host reads these declarations of template keys. The program instantiates the entry for one key.
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

inline uint8_t* GetSysWorkSpacePtr() { return tiletune::Workspace(); }

namespace AscendC {

using ::GetSysWorkSpacePtr;

inline void SetSysWorkspace(uint8_t* /*workspace*/) {}
inline void SetSysWorkspaceForce(uint8_t* /*workspace*/) {}
inline uint8_t* GetUserWorkspace(uint8_t* /*workspace*/) { return tiletune::Workspace() + RESERVED_WORKSPACE; }

}  // namespace AscendC
