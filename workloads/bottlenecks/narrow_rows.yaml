# Rows of two floats are padded to eight, and cost as much to look up as far wider ones.
# Try tables.items.width=16. Launches and the host are made fast, so that they do not hide this.
machine: {preset: v5p, chips: 1, launch_us: 5, host_link_gb_per_s: 128}
mode: inference
batch_size: 4096
max_ids_per_partition: auto
max_unique_ids_per_partition: auto
host: {threads: 128}

tables:
  - {name: items, vocab: 1000000, width: 2}

features:
  - name: history
    table: items
    generate: {distribution: uniform, ids_per_sample: 30}
