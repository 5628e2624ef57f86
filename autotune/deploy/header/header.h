//
// ${summary}
// ${notice}
${releases}//
// Call an operator's Lookup function (at the end of this file) from its host tiling function, after the vendor's code
// has succeeded, and pass the result to Apply. An entry serves every chip with its core count and UB size, whichever
// it was tuned for. Two environment variables are read once per process:
//   TILETUNE_DISABLE=1  every lookup misses
//   TILETUNE_LOG=1      each miss, and what Apply did with each hit, goes to standard error as a line of JSON that
//                       `tiletune tune` reads; a value that ends in .jsonl names a file to append to

#ifndef TILETUNE_TABLE_${digest}
#define TILETUNE_TABLE_${digest}

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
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

// What the vendor's code leaves in the context, if it is the release that this header was made for.
struct VendorTiling {
    std::uint64_t key;
    std::size_t data_bytes;
};

struct Span {
    std::size_t begin, end;
};

struct Tiling {
    std::uint64_t key;
    std::uint32_t block_dim;
    std::size_t workspace_bytes;
    std::vector<std::uint8_t> data;
    std::vector<Knob> knobs;
    const char* evidence;
    Span replaces = {0, 0};        // in detail::kVendorTilings
    std::string logged_call = {};  // empty unless TILETUNE_LOG is set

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

struct TunedChip {
    const char* name;
    std::int64_t cores, ub_bytes, usable_ub_bytes;

    bool Is(Chip chip) const { return cores == chip.cores && (ub_bytes == chip.ub_bytes || usable_ub_bytes == chip.ub_bytes); }
};

// What an entry and a rule have in common.
struct Scope {
    std::size_t chip;  // in kChips
    const char* evidence;
    Span per_call, replaces;  // in kPerCallFields and kVendorTilings; a declared kernel replaces nothing
};

struct Entry {
    const char* problem;  // operator|kind|sizes; the table is sorted by it
    Scope scope;
    std::uint64_t key;
    std::uint32_t block_dim;  // 0 if the vendor's tiling stays, even though a rule covers the shape
    std::size_t workspace_bytes;
    Span knobs;       // in kKnobs
    const char* hex;  // the tiling data, with zeros in its per-call fields
};

${table}

${log}
inline const Entry* FindEntry(Chip chip, std::string_view op, std::string_view kind, const Shape& sizes) {
    std::string problem(op);
    problem.append("|").append(kind).append("|");
    for (std::size_t i = 0; i < sizes.size(); ++i) problem.append(i > 0 ? "x" : "").append(std::to_string(sizes[i]));
    const auto before = [](const Entry& entry, std::string_view wanted) { return entry.problem < wanted; };
    auto at = std::lower_bound(kTable.begin(), kTable.end(), problem, before);
    for (; at != kTable.end() && at->problem == problem; ++at) {
        if (kChips[at->scope.chip].Is(chip)) return &*at;
    }
    return nullptr;
}

// Unsigned, because the vendor builds with -ftrapv, which makes a call of each signed sum.
inline std::vector<std::uint8_t> Decode(std::string_view hex) {
    const auto digit = [](char letter) {
        const unsigned code = static_cast<unsigned char>(letter);
        return code % 16u + code / 64u * 9u;  // '0' is 48, and 'a' is 97
    };
    std::vector<std::uint8_t> data(hex.size() / 2);
    const char* next = hex.data();
    for (std::uint8_t& byte : data) {
        byte = static_cast<std::uint8_t>(16u * digit(next[0]) + digit(next[1]));
        next += 2;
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

inline std::string Json(std::string_view text) { return detail::Quoted(std::string(text)); }

inline std::string Json(std::int64_t number) { return std::to_string(number); }

template <class Item>
std::string Json(const std::vector<Item>& items) {
    std::string list = "[";
    for (const Item& item : items) list.append(list.size() > 1 ? "," : "").append(Json(item));
    return list + ']';
}

// For the log, where a lookup is told only the size of an element, and the tiling depends on no more.
inline std::string_view DtypeOfSize(std::int64_t bytes) {
    return bytes == 1 ? "int8" : bytes == 2 ? "float16" : bytes == 4 ? "float32" : bytes == 8 ? "int64" : "other";
}

// The shapes of a call's inputs. It refers to them, and copies none.
class Inputs {
public:
    Inputs() = default;
    Inputs(std::initializer_list<std::reference_wrapper<const Shape>> shapes) { Refer(shapes); }
    Inputs(const std::vector<Shape>& shapes) { Refer(shapes); }
    std::size_t size() const { return size_; }
    const Shape& operator[](std::size_t input) const { return *shapes_[input]; }

private:
    template <class Shapes>
    void Refer(const Shapes& shapes) {
        if (shapes.size() > shapes_.size()) return;
        for (const Shape& shape : shapes) shapes_[size_++] = &shape;
    }
    std::array<const Shape*, 8> shapes_{};
    std::size_t size_ = 0;
};

// An attribute of a call, for the log. An empty text is left out, and per-call values are not given at all.
struct Attr {
    Attr() = default;
    Attr(const char* attr, std::int64_t value) : name(attr), number(value) {}
    Attr(const char* attr, std::string_view value) : name(value.empty() ? nullptr : attr), text(value) {}
    Attr(const char* attr, std::reference_wrapper<const Shape> value) : name(attr), list(&value.get()) {}
    std::string Value() const { return list != nullptr ? Json(*list) : text.empty() ? Json(number) : Json(text); }

    const char* name = nullptr;
    std::int64_t number = 0;
    std::string_view text = {};
    const Shape* list = nullptr;
};

namespace detail {

// A tiling and its scope. With a scope alone, the vendor's tiling stays on purpose; with neither, it is a miss.
struct Answer {
    const Scope* scope = nullptr;
    std::optional<Tiling> tiling = {};
};

struct Rule {
    std::string_view op;
    std::size_t chip;  // in kChips
    bool (*match)(Answer& answer, const Inputs& shapes, std::string_view kind, const Shape& sizes);
};

${rules}

// An exact entry comes first, and then the first rule whose family has the call.
inline Answer Search(Chip chip, std::string_view op, std::string_view kind, const Shape& sizes,
                     const Inputs& shapes = {}) {
    const Entry* entry = FindEntry(chip, op, kind, sizes);
    if (entry == nullptr) {
        Answer answer;
        for (const Rule& rule : kRules) {
            if (rule.op == op && kChips[rule.chip].Is(chip) && rule.match(answer, shapes, kind, sizes)) break;
        }
        return answer;
    }
    if (entry->block_dim == 0) return {&entry->scope};
    const std::vector<Knob> knobs(kKnobs.data() + entry->knobs.begin, kKnobs.data() + entry->knobs.end);
    return {&entry->scope, Tiling{entry->key, entry->block_dim, entry->workspace_bytes, Decode(entry->hex), knobs, ""}};
}

// Whether `values` fill in every per-call field.
inline bool FillIn(Tiling& tiling, Span fields, std::initializer_list<PerCall> values) {
    for (std::size_t i = fields.begin; i < fields.end; ++i) {
        const Field& field = kPerCallFields[i];
        const auto fits = [&field](const PerCall& given) { return given.name == field.name && given.size == field.size; };
        const PerCall* value = std::find_if(values.begin(), values.end(), fits);
        if (value == values.end()) return false;
        std::memcpy(tiling.data.data() + field.offset, value->bytes, field.size);
    }
    return true;
}

}  // namespace detail

// One call of an operator, as a workload would state it.
class Query {
public:
    Query(Chip chip, std::string_view op, const Inputs& shapes, std::string_view dtype,
          std::initializer_list<Attr> attrs = {})
        : chip_(chip), op_(op), shapes_(shapes), dtype_(dtype) {
        std::copy_n(attrs.begin(), std::min(attrs.size(), attrs_.size()), attrs_.begin());
    }

    // By canonical kind and sizes. It misses unless `values` fill in every per-call field.
    std::optional<Tiling> Find(std::string_view kind, const Shape& sizes,
                               std::initializer_list<PerCall> values = {}) const {
        if (detail::Disabled()) return Nothing("miss", "TILETUNE_DISABLE is set");
        auto [scope, tiling] = detail::Search(chip_, op_, kind, sizes, shapes_);
        if (scope == nullptr) return Miss();
        if (!tiling) return Nothing("kept", scope->evidence);
        if (!detail::FillIn(*tiling, scope->per_call, values)) return Nothing("miss", "a per-call value is not given");
        tiling->evidence = scope->evidence;
        tiling->replaces = scope->replaces;
        if (detail::Logging()) {
            tiling->logged_call = Row();
            // Nobody applies a declared kernel's tiling, so it is logged here.
            if (scope->replaces.begin == scope->replaces.end) detail::Log(tiling->logged_call, "hit", scope->evidence);
        }
        return std::move(tiling);
    }

    // Whether this call's dtype has the form of an entry or a rule of this kind.
    bool DtypeFits(const std::string& kind) const {
        const std::string wanted = std::string(op_) + "|" + kind + "|" + std::string(dtype_);
        return std::find(detail::kDtypes.begin(), detail::kDtypes.end(), wanted) != detail::kDtypes.end();
    }

    std::optional<Tiling> Miss() const { return Nothing("miss", "no entry and no rule"); }

private:
    std::optional<Tiling> Nothing(const char* outcome, const char* why) const {
        if (detail::Logging()) {
            detail::Log(Row(), outcome, Json(chip_.cores) + " cores, " + Json(chip_.ub_bytes) + " B of UB: " + why);
        }
        return std::nullopt;
    }

    // The start of a line of the log. It names the chip only if something in this header was tuned for it.
    std::string Row() const {
        std::string row = "{\"op\":" + Json(op_), shapes, attrs;
        for (std::size_t i = 0; i < shapes_.size(); ++i) shapes += (i > 0 ? "," : "") + Json(shapes_[i]);
        if (!shapes.empty()) row += ",\"shapes\":[" + shapes + "],\"dtype\":" + Json(dtype_);
        for (const Attr& attr : attrs_) {
            if (attr.name != nullptr) attrs += (attrs.empty() ? "" : ",") + Json(attr.name) + ":" + attr.Value();
        }
        row += ",\"attrs\":{" + attrs + "},\"context\":\"in model\"";
        for (const detail::TunedChip& known : detail::kChips) {
            if (known.Is(chip_)) return row + ",\"platform\":" + Json(known.name);
        }
        return row;
    }

    Chip chip_;
    std::string_view op_;
    Inputs shapes_;
    std::string_view dtype_;
    std::array<Attr, 4> attrs_{};
};

// For any operator, by canonical kind and sizes. The log then has these in place of the shapes.
inline std::optional<Tiling> Lookup(Chip chip, std::string_view op, std::string_view kind, const Shape& sizes,
                                    std::initializer_list<PerCall> values = {}) {
    return Query(chip, op, {}, "", {{"kind", kind}, {"sizes", sizes}}).Find(kind, sizes, values);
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
    if (dtype == GeDataType::DT_INT64) return "int64";
    return "other";
}

// Puts a hit in place of the vendor's tiling in a gert::TilingContext. Returns false, with nothing changed, on a miss,
// if the data does not fit, or if the vendor's key and data size show another release than this header was made for.
template <class TilingContext>
bool Apply(TilingContext* context, const std::optional<Tiling>& tiling) {
    if (!tiling) return false;
    const auto report = [&tiling](bool applied, const auto& why) {
        if (!tiling->logged_call.empty()) detail::Log(tiling->logged_call, applied ? "applied" : "refused", why());
        return applied;
    };
    auto* raw = context->GetRawTilingData();
    if (raw == nullptr || raw->GetCapacity() < tiling->data.size()) {
        return report(false, [] { return "the host's buffer is too small for the tiling data"; });
    }
    const std::uint64_t key = context->GetTilingKey();
    const std::size_t bytes = raw->GetDataSize();
    const VendorTiling* const known = detail::kVendorTilings.data();
    const auto same = [&](const VendorTiling& each) { return each.key == key && each.data_bytes == bytes; };
    if (std::none_of(known + tiling->replaces.begin, known + tiling->replaces.end, same)) {
        return report(false, [&] {
            return "the host has key " + std::to_string(key) + " and " + std::to_string(bytes) +
                   " B of data, which this tiling was not made to replace";
        });
    }
    auto* workspace = context->GetWorkspaceSizes(1);
    if (workspace == nullptr) return report(false, [] { return "the host has no room for a workspace size"; });
    workspace[0] = std::max<std::size_t>(workspace[0], tiling->workspace_bytes);  // the host's kernel may need more
    std::memcpy(raw->GetData(), tiling->data.data(), tiling->data.size());
    raw->SetDataSize(tiling->data.size());
    context->SetTilingKey(tiling->key);
    context->SetBlockDim(tiling->block_dim);
    return report(true, [&tiling] {
        return "key " + std::to_string(tiling->key) + ", block dim " + std::to_string(tiling->block_dim) + "; " +
               tiling->evidence;
    });
}

${operators}
}  // namespace table_${digest}
}  // namespace tiletune

#endif

${contents}