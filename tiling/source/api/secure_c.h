// The bounds-checked functions of securec.h.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstring>

using errno_t = int;
#define EOK 0

inline errno_t memmove_s(void* target, size_t capacity, const void* source, size_t count) {
    if (target == nullptr || source == nullptr || capacity == 0 || count > capacity) {
        return 1;
    }
    std::memmove(target, source, count);
    return EOK;
}

inline errno_t memcpy_s(void* target, size_t capacity, const void* source, size_t count) {
    return memmove_s(target, capacity, source, count);
}

inline errno_t memset_s(void* target, size_t capacity, int byte, size_t count) {
    if (target == nullptr || capacity == 0) {
        return 1;
    }
    std::memset(target, byte, count < capacity ? count : capacity);
    return count <= capacity ? EOK : 1;
}

inline errno_t strcpy_s(char* target, size_t capacity, const char* source) {
    return memmove_s(target, capacity, source, std::strlen(source) + 1);
}

inline errno_t strcat_s(char* target, size_t capacity, const char* source) {
    const size_t used = strnlen(target, capacity);
    return strcpy_s(target + used, capacity - used, source);
}

template <typename... Values>
int sprintf_s(char* target, size_t capacity, const char* format, Values... values) {
    const int length = std::snprintf(target, capacity, format, values...);
    return static_cast<size_t>(length) < capacity ? length : -1;
}

template <typename... Values>
int snprintf_s(char* target, size_t capacity, size_t count, const char* format, Values... values) {
    return sprintf_s(target, count < capacity ? count + 1 : capacity, format, values...);
}
