// For a declared elementwise kernel, by its declared name. Its tiling data is tiletune's own layout, so do not Apply
// it: take block_dim and the knobs "tile_bytes" and "buffers". Give `to` if an attribute names an operand's dtype.
inline std::optional<Tiling> LookupElementwise(Chip chip, std::string_view name, const std::vector<Shape>& inputs,
                                               std::int64_t element_bytes, std::string_view dtype,
                                               std::string_view to = "") {
    const Query query(chip, name, inputs, dtype, {{"to", to}});
    const auto axes = detail::MergeAxes(inputs);
    if (!axes) return std::nullopt;
    const std::string sized = std::to_string(element_bytes) + " B " + axes->pattern;
    if ((to.empty() || to == dtype) && query.DtypeFits(sized)) return query.Find(sized, axes->sizes);
    return query.Find(std::string(dtype) + " " + (to.empty() ? "" : std::string(to) + " ") + axes->pattern, axes->sizes);
}
