// Compiles the row steps for this instruction set. Included by leaf_kernels.cpp.

template <class T>
struct StepRow : StepConstants<T> {
  const StepLeaf<T>& leaf;
  std::int64_t row;
  T (*lane_sums)[sum_lanes];
  int lane;

  [[nodiscard]] T load(int vector) const { return leaf.vectors[vector][row]; }
  void store(int vector, T value) const { leaf.vectors[vector][row] = value; }
  [[nodiscard]] T diagonal() const { return leaf.diagonal[row]; }
  [[nodiscard]] T weight() const { return leaf.weights[row]; }
  void add(int sum, T x, T y) const { lane_sums[sum][lane] = std::fma(x, y, lane_sums[sum][lane]); }
};

// Asks for the lines that a step will touch, for a group of lanes.
template <class T>
struct PrefetchedRow : StepConstants<T> {
  const StepLeaf<T>& leaf;
  std::int64_t row;

  [[nodiscard]] T load(int vector) const { return ask_for(leaf.vectors[vector]); }
  void store(int vector, T /*value*/) const { ask_for(leaf.vectors[vector]); }
  [[nodiscard]] T diagonal() const { return ask_for(leaf.diagonal); }
  [[nodiscard]] T weight() const { return 0; }
  void add(int /*sum*/, T /*x*/, T /*y*/) const {}

  T ask_for(const T* vector) const {
    prefetch_lines(vector + row, sum_lanes * sizeof(T));
    return 0;
  }
};

template <class T, class Step>
[[gnu::flatten]] LeafSums run_row_step(std::int64_t n, const StepLeaf<T>& given) {
  const StepLeaf<T> leaf = given;  // which no store can then change
  alignas(64) T lane_sums[std::max(Step::sums, 1)][sum_lanes] = {};
  for (std::int64_t first = 0; first < n; first += sum_lanes) {
    if (leaf.ahead != 0) Step::run(PrefetchedRow<T>{leaf.constants, leaf, first + leaf.ahead});
    OneThread().each(0, sum_lanes, [&](int lane) {
      Step::run(StepRow<T>{leaf.constants, leaf, first + lane, lane_sums, lane});
    });
  }
  LeafSums sums{};
  for (int sum = 0; sum < Step::sums; ++sum) {
    LaneSums<T> lanes_of_sum;
    for (int part = 0; part < lanes_of_sum.parts; ++part)
      lanes_of_sum.part[part] = hn::Load(Tag<T>(), lane_sums[sum] + part * lanes<T>);
    sums[sum] = lanes_of_sum.total();
  }
  return sums;
}

template <class T, class... Steps>
constexpr auto row_steps(std::variant<Steps...>* /*list*/) {
  return std::array{run_row_step<T, Steps>...};
}
