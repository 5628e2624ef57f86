// A request is a run of 8-byte integers and of blobs. A blob is its length and its bytes, padded with 1 to 8 zeros,
// so that it is aligned for any number and ends as a C string does. wire.py writes these.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace tiletune {
class Reader {
public:
    explicit Reader(const char* next = nullptr) noexcept : next_(next) {}

    int64_t Integer() {
        int64_t value = 0;
        std::memcpy(&value, next_, sizeof value);
        next_ += sizeof value;
        return value;
    }

    std::string_view Blob() {
        const size_t size = Integer();
        const std::string_view blob(next_, size);
        next_ += (size / 8 + 1) * 8;
        return blob;
    }

    const char* Bytes() { return Blob().data(); }  // NOLINT(bugprone-suspicious-stringview-data-usage): see above

private:
    const char* next_;
};

// What this process is to do. The calls of a batch share the first, and each has a setting of its own.
Reader& TheCall();
void ApplySetting(Reader setting);
}  // namespace tiletune
