#include "tiling_data.h"

#include <set>
#include <string>
#include <utility>

#include "reply.h"

namespace {
constexpr size_t kStructAlignment = 8;

size_t Aligned(size_t offset, size_t alignment) { return (offset + alignment - 1) / alignment * alignment; }

auto& RegisteredStructs() {
    static std::vector<std::pair<const char*, optiling::TilingDef* (*)()>> structs;
    return structs;
}
}  // namespace

namespace optiling {
TilingDef::TilingDef() = default;
TilingDef::TilingDef(const TilingDef& other) = default;
TilingDef& TilingDef::operator=(const TilingDef& other) = default;
TilingDef::~TilingDef() = default;  // the bytes last until the call's process ends

size_t TilingDef::AddField(const char* name, const char* kind, size_t bytes, size_t length) {
    const size_t offset = Aligned(data_size_, bytes);
    fields_.push_back({name, kind, bytes, length, offset, 0});
    data_size_ = offset + bytes * (length == 0 ? 1 : length);
    return offset;
}

size_t TilingDef::AddStruct(const char* name, TilingDef& nested) {
    const size_t offset = Aligned(data_size_, kStructAlignment);
    const ptrdiff_t nested_at = reinterpret_cast<char*>(&nested) - reinterpret_cast<char*>(this);
    fields_.push_back({name, nested.class_name_, nested.data_size_, 0, offset, nested_at});
    data_size_ = offset + nested.data_size_;
    return offset;
}

void TilingDef::EndFields(const char* class_name) {
    class_name_ = class_name;
    data_size_ = Aligned(data_size_, kStructAlignment);
}

void TilingDef::Allocate() { Point(new uint8_t[data_size_]()); }

TilingDef& TilingDef::Nested(const Field& field) const {
    return *reinterpret_cast<TilingDef*>(reinterpret_cast<char*>(const_cast<TilingDef*>(this)) + field.nested_at);
}

void TilingDef::Point(uint8_t* data) {
    data_ptr_ = data;
    for (const Field& field : fields_) {
        if (field.nested_at != 0) {
            Nested(field).writes_to_buffer_ = true;
            Nested(field).Point(data + field.offset);
        }
    }
}

void TilingDef::SetDataPtr(void* buffer) {
    writes_to_buffer_ = true;
    Point(static_cast<uint8_t*>(buffer));
    tiletune::NoteTilingType(buffer, class_name_);
}

void TilingDef::SaveToBuffer(void* buffer, size_t capacity) {
    if (!writes_to_buffer_ && data_size_ <= capacity) {
        std::memcpy(buffer, data_ptr_, data_size_);
        tiletune::NoteTilingType(buffer, class_name_);
    }
}

// Nested structs come before those that hold them.
void TilingDef::Describe() const {
    static std::set<std::string> described;
    if (!described.insert(class_name_).second) {
        return;
    }
    for (const Field& field : fields_) {
        if (field.nested_at != 0) {
            Nested(field).Describe();
        }
    }
    tiletune::Line("struct") << class_name_ << data_size_;
    for (const Field& field : fields_) {
        tiletune::Line("field") << class_name_ << field.name << field.kind << field.bytes << field.length
                                << field.offset;
    }
}
}  // namespace optiling

namespace tiletune {
bool AddTilingStruct(const char* registered_as, optiling::TilingDef* (*make)()) {
    RegisteredStructs().emplace_back(registered_as, make);
    return true;
}

void DescribeTilingStructs() {
    for (const auto& [registered_as, make] : RegisteredStructs()) {
        const optiling::TilingDef* made = make();
        made->Describe();
        Line("registered") << registered_as << made->GetTilingClassName();
    }
}
}  // namespace tiletune
