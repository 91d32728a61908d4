# Inference on one large table, with a row cache in front of HBM. tools/cache-study varies the
# cache's size and the histogram that the IDs follow; docs/cache-study.md has the results.
machine:
  preset: v5p
  cache: {bytes: 16777216, ways: 16, line_bytes: 512, policy: lru}
mode: inference
batch_size: 4096
steps: 8
max_ids_per_partition: auto
max_unique_ids_per_partition: auto
host: {threads: 256}  # so that the host never holds the chip back
tables:
  - {name: rows, vocab: 8388608, width: 128}
features:
  - name: ids
    table: rows
    generate: {histogram: cache_study_reuse.txt, section: medium, ids_per_sample: 32}
