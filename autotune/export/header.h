// Tuned tilings, written by `tiletune export`. Export again instead of editing.
//
// ${summary}
// ${notice}
//
// Call an operator's Lookup function (at the end of this file) from its host tiling function. On a miss, keep the
// vendor's tiling. An entry serves every chip with its core count and UB size, whichever it was tuned for.
// Two environment variables are read once per process:
//   TILETUNE_DISABLE=1  every lookup misses
//   TILETUNE_LOG=1      every hit prints its entry's evidence on standard error

#ifndef TILETUNE_TABLE_${digest}
#define TILETUNE_TABLE_${digest}

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tiletune {
// Named after the content, so that the linker never merges the tables of two different exports.
inline namespace table_${digest} {

using Shape = std::vector<std::int64_t>;

// As the platform reports them at run time. The UB size may include the bytes that the platform holds back, or not.
struct Chip {
    template <class Cores, class Bytes>
    Chip(Cores vector_cores, Bytes ub_size)
        : cores(static_cast<std::int64_t>(vector_cores)), ub_bytes(static_cast<std::int64_t>(ub_size)) {}
    std::int64_t cores;
    std::int64_t ub_bytes;
};

struct Knob {
    const char* name;
    std::int64_t value;
};

struct Tiling {
    std::uint64_t key;
    std::uint32_t block_dim;
    std::size_t workspace_bytes;
    std::vector<std::uint8_t> data;
    std::vector<Knob> knobs;
    const char* evidence;

    std::int64_t GetKnob(std::string_view name, std::int64_t otherwise) const {
        for (const Knob& knob : knobs) {
            if (name == knob.name) return knob.value;
        }
        return otherwise;
    }
};

// This call's value for a field of the tiling data. Its type must be the field's.
struct PerCall {
    template <class T>
    PerCall(const char* field, T value) : name(field), size(sizeof value), bytes() {
        static_assert(sizeof value <= sizeof bytes, "a per-call field is one number");
        std::memcpy(bytes, &value, sizeof value);  // hosts are little-endian, as the device is
    }
    std::string_view name;
    std::size_t size;
    std::uint8_t bytes[8];
};

namespace detail {

struct Field {
    const char* name;
    std::size_t offset, size;
};

struct Span {
    std::size_t begin, end;
};

struct Entry {
    const char* problem;  // operator|kind|sizes; the table is sorted by it, then by cores and UB size
    std::int64_t cores, ub_bytes, usable_ub_bytes;
    const char* evidence;
    std::uint64_t key;
    std::uint32_t block_dim;
    std::size_t workspace_bytes;
    Span knobs, per_call;  // in kKnobs and kPerCallFields
    const char* hex;       // the tiling data, with zeros in its per-call fields
};

${table}

inline bool IsSet(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && *value != '\0' && std::strcmp(value, "0") != 0;
}

inline const Entry* Find(std::string_view problem, Chip chip) {
    const auto before = [](const Entry& entry, std::string_view wanted) { return entry.problem < wanted; };
    auto at = std::lower_bound(kTable.begin(), kTable.end(), problem, before);
    for (; at != kTable.end() && at->problem == problem; ++at) {
        if (at->cores == chip.cores && (at->ub_bytes == chip.ub_bytes || at->usable_ub_bytes == chip.ub_bytes)) {
            return &*at;
        }
    }
    return nullptr;
}

inline std::vector<std::uint8_t> Decode(std::string_view hex) {
    const auto digit = [](char letter) { return letter <= '9' ? letter - '0' : letter - 'a' + 10; };
    std::vector<std::uint8_t> data(hex.size() / 2);
    for (std::size_t i = 0; i < data.size(); ++i) {
        data[i] = static_cast<std::uint8_t>(16 * digit(hex[2 * i]) + digit(hex[2 * i + 1]));
    }
    return data;
}

// The element count, or 0 if an axis is empty or unknown, or the count overflows.
inline std::int64_t Count(const Shape& shape) {
    std::int64_t count = 1;
    for (const std::int64_t size : shape) {
        if (size < 1 || count > INT64_MAX / size) return 0;
        count *= size;
    }
    return count;
}

struct Broadcast {
    Shape sizes;
    std::string pattern;  // per input, x for an axis that it has and 1 for one that it repeats
};

// Drops axes of length 1, and joins neighbours along which the same inputs repeat.
inline std::optional<Broadcast> MergeAxes(const std::vector<Shape>& inputs) {
    std::size_t rank = 0;
    for (const Shape& shape : inputs) rank = std::max(rank, shape.size());
    Broadcast merged;
    std::vector<std::string> columns;
    for (std::size_t from_end = rank; from_end > 0; --from_end) {
        std::int64_t size = 1;
        std::string column;
        for (const Shape& shape : inputs) {
            const std::int64_t own = from_end <= shape.size() ? shape[shape.size() - from_end] : 1;
            if (own < 1 || (own != 1 && size != 1 && own != size)) return std::nullopt;
            size = std::max(size, own);
            column += own == 1 ? '1' : 'x';
        }
        if (size == 1) continue;
        if (columns.empty() || columns.back() != column) {
            columns.push_back(column);
            merged.sizes.push_back(1);
        }
        merged.sizes.back() = Count({merged.sizes.back(), size});
    }
    if (columns.empty()) {
        columns.emplace_back(inputs.size(), '1');
        merged.sizes.push_back(1);
    }
    for (std::size_t input = 0; input < inputs.size(); ++input) {
        if (input > 0) merged.pattern += ',';
        for (const std::string& column : columns) merged.pattern += column[input];
    }
    return merged;
}

}  // namespace detail

// The entry for any operator, by canonical key. It misses unless `values` fill in every per-call field.
inline std::optional<Tiling> Lookup(Chip chip, std::string_view op, std::string_view kind, const Shape& sizes,
                                    std::initializer_list<PerCall> values = {}) {
    static const bool disabled = detail::IsSet("TILETUNE_DISABLE"), logged = detail::IsSet("TILETUNE_LOG");
    if (disabled) return std::nullopt;
    std::string problem(op);
    problem.append("|").append(kind).append("|");
    for (std::size_t i = 0; i < sizes.size(); ++i) problem.append(i > 0 ? "x" : "").append(std::to_string(sizes[i]));
    const detail::Entry* entry = detail::Find(problem, chip);
    if (entry == nullptr) return std::nullopt;

    Tiling tiling{entry->key, entry->block_dim, entry->workspace_bytes, detail::Decode(entry->hex), {}, entry->evidence};
    for (std::size_t i = entry->knobs.begin; i < entry->knobs.end; ++i) tiling.knobs.push_back(detail::kKnobs[i]);
    for (std::size_t i = entry->per_call.begin; i < entry->per_call.end; ++i) {
        const detail::Field& field = detail::kPerCallFields[i];
        const auto fits = [&field](const PerCall& given) { return given.name == field.name && given.size == field.size; };
        const PerCall* value = std::find_if(values.begin(), values.end(), fits);
        if (value == values.end()) return std::nullopt;
        std::memcpy(tiling.data.data() + field.offset, value->bytes, field.size);
    }
    if (logged) {
        std::fprintf(stderr, "tiletune: %s: key %llu, block dim %u; %s\n", entry->problem,
                     static_cast<unsigned long long>(entry->key), static_cast<unsigned>(entry->block_dim),
                     entry->evidence);
    }
    return tiling;
}

// The next three are templates over CANN's types, so that this file needs none of its headers.

// From a gert::Shape.
template <class GertShape>
Shape Dims(const GertShape& shape) {
    Shape dims;
    for (std::size_t axis = 0; axis < shape.GetDimNum(); ++axis) dims.push_back(shape.GetDim(axis));
    return dims;
}

// From a ge::DataType. It names the dtypes that some lookup tells apart; any other misses.
template <class GeDataType>
std::string_view DtypeName(GeDataType dtype) {
    if (dtype == GeDataType::DT_FLOAT16) return "float16";
    if (dtype == GeDataType::DT_BF16) return "bfloat16";
    if (dtype == GeDataType::DT_FLOAT) return "float32";
    if (dtype == GeDataType::DT_UINT8) return "uint8";
    if (dtype == GeDataType::DT_INT8) return "int8";
    if (dtype == GeDataType::DT_INT16) return "int16";
    if (dtype == GeDataType::DT_INT32) return "int32";
    return "other";
}

// Puts a hit into a gert::TilingContext. Returns false, with nothing changed, on a miss or if the data does not fit.
template <class TilingContext>
bool Apply(TilingContext* context, const std::optional<Tiling>& tiling) {
    if (!tiling) return false;
    auto* raw = context->GetRawTilingData();
    if (raw == nullptr || raw->GetCapacity() < tiling->data.size()) return false;
    auto* workspace = context->GetWorkspaceSizes(1);
    if (workspace == nullptr) return false;
    workspace[0] = tiling->workspace_bytes;
    std::memcpy(raw->GetData(), tiling->data.data(), tiling->data.size());
    raw->SetDataSize(tiling->data.size());
    context->SetTilingKey(tiling->key);
    context->SetBlockDim(tiling->block_dim);
    return true;
}

${operators}
}  // namespace table_${digest}
}  // namespace tiletune

#endif
