// For a declared kernel that reduces along rows. Do not Apply its tiling data: take block_dim and the knobs "rows",
// "buffers" and, under key 1, "columns".
inline std::optional<Tiling> LookupRowReduction(Chip chip, std::string_view name, const std::vector<Shape>& inputs,
                                                std::string_view dtype) {
    const Query query(chip, name, inputs, dtype);
    if (inputs.empty() || inputs[0].empty() || inputs[0].back() < 1) return std::nullopt;
    const std::int64_t elements = detail::Count(inputs[0]), columns = inputs[0].back();
    std::string kind(dtype);
    for (const Shape& input : inputs) {
        const std::int64_t count = detail::Count(input), last = input.empty() ? 1 : input.back();
        kind += &input == &inputs[0] ? " " : ",";
        kind += input == inputs[0]                    ? "tile"
                : count == columns && last == columns ? "column"
                : count == elements / columns         ? "row"
                                                      : "scalar";
    }
    return query.Find(kind, {elements / columns, columns});
}
