// For a declared elementwise kernel, by its declared name. Its tiling data is tiletune's own layout, so do not Apply
// it: take block_dim and the knobs "tile_bytes" and "buffers".
inline std::optional<Tiling> LookupElementwise(Chip chip, std::string_view name, const std::vector<Shape>& inputs,
                                               std::int64_t element_bytes) {
    const Query query(chip, name, inputs, DtypeOfSize(element_bytes));
    const auto axes = detail::MergeAxes(inputs);
    if (!axes) return std::nullopt;
    return query.Find(std::to_string(element_bytes) + " B " + axes->pattern, axes->sizes);
}
