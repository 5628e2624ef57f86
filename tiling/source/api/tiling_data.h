// Tiling structs that are declared by macros. Each field has its natural alignment; a nested struct, and the size of
// the whole, are aligned to 8 bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "registry.h"

namespace tiletune {
template <typename T>
constexpr const char* KindOf() {
    if constexpr (std::is_same_v<T, bool>) {
        return "bool";
    } else if constexpr (std::is_enum_v<T>) {
        return KindOf<std::underlying_type_t<T>>();
    } else if constexpr (std::is_integral_v<T>) {
        return std::is_signed_v<T> ? "int" : "uint";
    } else {
        return "float";
    }
}
}  // namespace tiletune

namespace optiling {
class TilingDef {
public:
    // A copy shares the bytes of its original, as in the toolkit.
    TilingDef();
    TilingDef(const TilingDef& other);
    TilingDef& operator=(const TilingDef& other);
    ~TilingDef();
    size_t GetDataSize() const { return data_size_; }
    const char* GetTilingClassName() const { return class_name_; }
    void SaveToBuffer(void* buffer, size_t capacity);
    void SetDataPtr(void* buffer);  // later writes go straight there

    void Describe() const;

protected:
    // Each returns the field's offset. A length of 0 is a scalar.
    size_t AddField(const char* name, const char* kind, size_t bytes, size_t length);
    size_t AddStruct(const char* name, TilingDef& nested);
    void EndFields(const char* class_name);
    void Allocate();

    uint8_t* data_ptr_ = nullptr;
    size_t data_size_ = 0;

private:
    struct Field {
        const char* name;
        const char* kind;
        size_t bytes;
        size_t length;
        size_t offset;
        ptrdiff_t nested_at;  // from this object, so that it holds in a copy; 0 for a number
    };

    TilingDef& Nested(const Field& field) const;
    void Point(uint8_t* data);

    std::vector<Field> fields_;
    const char* class_name_ = "";
    bool writes_to_buffer_ = false;
};
}  // namespace optiling

namespace tiletune {
bool AddTilingStruct(const char* registered_as, optiling::TilingDef* (*make)());
void DescribeTilingStructs();
}  // namespace tiletune

#define BEGIN_TILING_DATA_DEF(name)             \
    class name : public ::optiling::TilingDef { \
    public:                                     \
        name() : name(nullptr) { Allocate(); }  \
        explicit name(void* buffer) {           \
            EndFields(#name);                   \
            if (buffer != nullptr) {            \
                SetDataPtr(buffer);             \
            }                                   \
        }

#define TILING_DATA_FIELD_DEF(type, name)                                     \
public:                                                                       \
    void set_##name(type tiletune_value) {                                    \
        name##_ = tiletune_value;                                             \
        __builtin_memcpy(data_ptr_ + name##_offset_, &name##_, sizeof(type)); \
    }                                                                         \
    type get_##name() const { return name##_; }                               \
                                                                              \
private:                                                                      \
    type name##_ = {};                                                        \
    size_t name##_offset_ = AddField(#name, ::tiletune::KindOf<type>(), sizeof(type), 0);

#define TILING_DATA_FIELD_DEF_ARR(type, length, name)                                        \
public:                                                                                      \
    void set_##name(const type* tiletune_values) {                                           \
        __builtin_memmove(get_##name(), tiletune_values, sizeof(type) * (length));           \
    }                                                                                        \
    type* get_##name() const { return reinterpret_cast<type*>(data_ptr_ + name##_offset_); } \
                                                                                             \
private:                                                                                     \
    size_t name##_offset_ = AddField(#name, ::tiletune::KindOf<type>(), sizeof(type), length);

#define TILING_DATA_FIELD_DEF_STRUCT(type, name) \
public:                                          \
    type name{nullptr};                          \
                                                 \
private:                                         \
    size_t name##_offset_ = AddStruct(#name, name);

#define END_TILING_DATA_DEF \
    }                       \
    ;

#define REGISTER_TILING_DATA_CLASS(type, name)            \
    static const bool TILETUNE_UNIQUE(tiletune_struct_) = \
        ::tiletune::AddTilingStruct(#type, []() -> ::optiling::TilingDef* { return new name(); });
