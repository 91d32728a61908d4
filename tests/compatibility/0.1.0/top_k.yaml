# The eight largest of some random integers. The expected positions are NumPy's.
machine: {preset: v5p, sparsecores_per_chip: 1, devices_per_chip: 1}
program:
  path: top_k.sct
  buffers:
    keys: {dtype: i32, fill: random, low: -1000000, high: 1000000}
    largest: {dtype: i32}
    positions: {dtype: i32, expect: [14532, 9419, 10891, 283, 5536, 6559, 12057, 2900]}
