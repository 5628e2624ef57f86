// For a declared elementwise kernel, by its declared name. Its tiling data is tiletune's own layout, so do not Apply
// it: take block_dim and the knobs "tile_bytes" and "buffers". Give `dtype` if the operands' dtypes differ, and `to`
// if an attribute names one of them.
inline std::optional<Tiling> LookupElementwise(Chip chip, std::string_view name, const std::vector<Shape>& inputs,
                                               std::int64_t element_bytes, std::string_view dtype = "",
                                               std::string_view to = "") {
    const Query query(chip, name, inputs, dtype.empty() ? DtypeOfSize(element_bytes) : dtype, {{"to", to}});
    const auto axes = detail::MergeAxes(inputs);
    if (!axes) return std::nullopt;
    const std::string named = std::string(dtype.empty() && element_bytes == 2 ? "bfloat16" : dtype) + " " +
                              (to.empty() ? "" : std::string(to) + " ") + axes->pattern;
    const std::string sized = std::to_string(element_bytes) + " B " + axes->pattern;
    const auto holds = [&](const std::string& kind) { return query.Covered(kind, axes->sizes); };
    const bool by_name = dtype.empty() ? !holds(sized) : holds(named) || (!to.empty() && to != dtype);
    return query.Find(by_name ? named : sized, axes->sizes);
}
